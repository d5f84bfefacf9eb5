"""Signals that this process receives."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from lanerunner.errors import Interrupted

_FATAL = (signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_OF_SCHEDULERS = (signal.SIGUSR1, signal.SIGUSR2, signal.SIGXCPU, signal.SIGALRM)


def trap_interrupts() -> None:
    """Raises Interrupted for INT, TERM, HUP, QUIT, and the signals by which batch systems end a job.

    Only the first signal interrupts: a second would cut short the stopping of commands, which takes 2 s at most.
    """
    wanted = (signal.SIGINT, *_FATAL, *_OF_SCHEDULERS)
    trapped = [number for number in wanted if signal.getsignal(number) != signal.SIG_IGN]

    def interrupt(number: int, _frame: object) -> None:
        for trapped_signal in trapped:
            signal.signal(trapped_signal, lambda *_: None)
        raise Interrupted(number)

    def arm() -> None:
        for trapped_signal in trapped:
            signal.signal(trapped_signal, interrupt)

    def sent_later(number: int) -> bool:
        """Has the signal come again in a moment. Returns False if it came too soon."""
        try:
            arm()
            threading.Timer(0.005, os.kill, (os.getpid(), number)).start()
        except Interrupted:  # on a busy machine it may come back before the hook has ended, and would be dropped again
            return False
        return True

    def send_again(unraisable: "sys.UnraisableHookArgs") -> None:
        """Repeats a signal that interrupted a finalizer, since Python drops an exception that is raised in one."""
        if isinstance(unraisable.exc_value, Interrupted):
            while not sent_later(unraisable.exc_value.exit_code - 128):
                pass
        else:
            sys.__unraisablehook__(unraisable)

    arm()
    sys.unraisablehook = send_again
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if it came ignored, no exit status could be had


@contextmanager
def deferred_death() -> Iterator[None]:
    """Turns a signal that would kill the process into Interrupted, and raises it again once the block has ended.

    So a program that uses the API still dies of it, but its commands are stopped first.
    """
    on_main_thread = threading.current_thread() is threading.main_thread()
    trapped = [number for number in _FATAL if on_main_thread and signal.getsignal(number) == signal.SIG_DFL]
    received: list[int] = []

    def interrupt(number: int, _frame: object) -> None:
        received.append(number)
        if len(received) == 1:
            raise Interrupted(number)

    try:
        for trapped_signal in trapped:
            signal.signal(trapped_signal, interrupt)
        yield
    finally:
        for trapped_signal in trapped:
            signal.signal(trapped_signal, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])


@contextmanager
def alarm(seconds: float, expire: Callable[[], object]) -> Iterator[None]:
    """Calls `expire` after so long, even in the middle of a blocking call. Main thread only."""
    previous = signal.signal(signal.SIGALRM, lambda *_: expire())
    signal.setitimer(signal.ITIMER_REAL, min(seconds, 1e8))
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
