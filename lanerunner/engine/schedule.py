"""Runs tasks in order on several threads, keeping apart those that claim the same thing or must be alone."""

import heapq
import threading
from collections import deque
from collections.abc import Callable, Hashable, Sequence

from lanerunner.engine.planning import Task
from lanerunner.process.tracker import GRACE


def run_tasks(tasks: Sequence[Task], work: Callable[[Task], None], jobs: int, halt: threading.Event) -> None:
    """The calling thread is one of the workers. If any worker raises, `halt` is set and all of them stop."""
    board = _Board(tasks, halt)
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

    threads = [threading.Thread(target=serve_beside, daemon=True) for _ in range(min(jobs, len(tasks)) - 1)]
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
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join(3 * GRACE)
    if failures and not board.complete:
        raise failures[0]


class _Board:
    """Who runs, and who waits for what. A task's number is held from the start until it ends: `after` waits on that."""

    def __init__(self, tasks: Sequence[Task], halt: threading.Event) -> None:
        self._tasks, self._halt = tasks, halt
        self._changed = threading.Condition()
        self._ready: list[tuple[int, Hashable]] = [(task.number, None) for task in tasks]
        self._parked: dict[Hashable, deque[int]] = {}
        self._held: set[Hashable] = {task.number for task in tasks}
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
            claims = task.claims()
            blocker = next((wanted for wanted in (*task.after, *claims) if wanted in self._held), None)
            if blocker is not None:
                heapq.heappop(self._ready)
                self._parked.setdefault(blocker, deque()).append(number)
                self._wake(woken_by)
                continue
            alone = task.alone()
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
            for freed in {task.number, *self._running.pop(task.number)}:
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
