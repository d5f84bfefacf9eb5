"""Runs tasks in order on several threads, keeping apart those that claim the same thing or must be alone."""

import heapq
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable, Sequence

from lanerunner.engine.executions import Executions
from lanerunner.engine.plan import Task
from lanerunner.process.tracker import GRACE


def run_tasks(
    executions: Executions, tasks: Sequence[Task], work: Callable[[Task], None], jobs: int, halt: threading.Event
) -> None:
    """The calling thread is one of the workers. If any worker raises, `halt` is set and all of them stop."""
    board = _Board(executions, tasks, halt)
    jobs = min(jobs, len(tasks))
    failures: list[BaseException] = []

    def serve() -> None:
        while task := board.take():
            work(task)
            board.finish(task)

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
        if not board.complete:
            board.abandon()
        deadline = time.monotonic() + 3 * GRACE
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join(deadline - time.monotonic())
    if failures and not board.complete:
        raise failures[0]


class _Board:
    """Which tasks run, and what the others wait for. A name under `after` is held until its last task has ended."""

    def __init__(self, executions: Executions, tasks: Sequence[Task], halt: threading.Event) -> None:
        self._executions = executions
        self._tasks = executions.plan.tasks
        self._halt = halt
        self._open = {gate: set(numbers) for gate, numbers in executions.plan.gates.items() if numbers}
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
            self._exclusive = alone
            self._running[number] = claims
            self._held.update(claims)
            self._wake(woken_by)
            return task
        return None

    def _wake(self, freed: Hashable) -> None:
        """Readies the first task that waits for a claim. Each wakes the next: all at once would be quadratic."""
        waiters = self._parked.get(freed)
        if waiters and freed not in self._held:
            heapq.heappush(self._ready, (waiters.popleft(), freed))

    def finish(self, task: Task) -> None:
        with self._changed:
            self._exclusive = False
            claims = set(self._running.pop(task.number))
            for gate in self._open.keys() & {(task.lane.name, task.case.id), (task.lane.name, task.case.written_id)}:
                self._open[gate].remove(task.number)
                if not self._open[gate]:
                    claims.add(gate)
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
