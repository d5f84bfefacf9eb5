"""Runs tasks in order on several threads, keeping apart those that claim the same thing or must be alone."""

import heapq
import threading
from collections import deque
from collections.abc import Callable, Hashable

from lanerunner.engine.executions import Executions
from lanerunner.engine.plan import Task
from lanerunner.process.regex_workers import stop_workers
from lanerunner.process.tracker import GRACE
from lanerunner.process.turns import TURN


def run_tasks(executions: Executions, work: Callable[[Task], None], jobs: int, halt: threading.Event) -> None:
    """The calling thread is one of the workers. If any worker raises, `halt` is set and all of them stop."""
    board = _Board(executions, halt)
    jobs = min(jobs, len(executions.plan.tasks))
    failures: list[BaseException] = []

    def serve() -> None:
        while task := board.take():
            work(task)
            board.finish(task)
        TURN.give()

    def serve_beside() -> None:
        try:
            serve()
        except BaseException as failure:
            failures.append(failure)
            board.abandon()

    threads = [threading.Thread(target=serve_beside, daemon=True) for _ in range(jobs - 1)]
    try:
        for thread in threads:
            thread.start()
        serve()
        board.wait_until_idle()
    except KeyboardInterrupt:
        if not failures:
            raise
    finally:
        board.abandon()
        if not board.complete:
            stop_workers()
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join(3 * GRACE)
    if failures and not board.complete:
        raise failures[0]


class _Board:
    """Which tasks run, and what the others wait for. A name under `after` is held until its last task has ended."""

    def __init__(self, executions: Executions, halt: threading.Event) -> None:
        tasks, gates = executions.plan.tasks, executions.plan.gates
        self._executions, self._tasks, self._halt = executions, tasks, halt
        self._open = {gate: set(numbers) for gate, numbers in gates.items() if numbers}
        self._changed = threading.Condition()
        self._ready: list[tuple[int, Hashable]] = [(task.number, None) for task in tasks]
        self._parked: dict[Hashable, deque[int]] = {}
        self._held: set[Hashable] = set(self._open)
        self._running: dict[int, list[Hashable]] = {}
        self._unstarted = len(tasks)
        self._exclusive = False

    @property
    def complete(self) -> bool:
        return not self._unstarted and not self._running

    def take(self) -> Task | None:
        with self._changed:
            while self._unstarted and not self._halt.is_set():
                if not self._exclusive and (task := self._next()):
                    self._unstarted -= 1
                    self._changed.notify_all()
                    return task
                TURN.give()
                self._changed.wait()
        return None

    def _next(self) -> Task | None:
        while self._ready:
            number, woken_by = self._ready[0]
            task = self._tasks[number]
            runs = self._executions.pending(task)
            claims = [claim for run in runs for claim in self._executions.claims(run)]
            blocker = next((wanted for wanted in (*task.after, *claims) if wanted in self._held), None)
            if blocker is not None:
                heapq.heappop(self._ready)
                self._parked.setdefault(blocker, deque()).append(number)
                self._wake(woken_by)
                continue
            alone = task.demands.measured or any(run.alone for run in runs)
            if alone and self._running:
                return None
            heapq.heappop(self._ready)
            self._exclusive, self._running[number] = alone, claims
            self._held.update(claims)
            self._wake(woken_by)
            return task
        return None

    def _wake(self, freed: Hashable) -> None:
        """One waiter at a time, each waking the next: waking all would be quadratic under a common lock."""
        if freed not in self._held and (waiters := self._parked.get(freed)):
            heapq.heappush(self._ready, (waiters.popleft(), freed))

    def finish(self, task: Task) -> None:
        with self._changed:
            self._exclusive = False
            claims = set(self._running.pop(task.number))
            for gate in self._open.keys() & {(task.lane.name, task.case.id), (task.lane.name, task.case.written_id)}:
                self._open[gate].remove(task.number)
                claims.update(() if self._open[gate] else [gate])
            for freed in claims:
                self._held.discard(freed)
                self._wake(freed)
            self._changed.notify_all()

    def wait_until_idle(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._running or self._halt.is_set())

    def abandon(self) -> None:
        with self._changed:
            self._halt.set()
            self._changed.notify_all()
