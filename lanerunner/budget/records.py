"""What is known about the time that a run took, and about the machine that it ran on."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

Clock = Literal["wall", "cpu", "reported", "memory"]
"""The figure of a run that a race compares."""


class Measurement(NamedTuple):
    """One execution of a process tree. Times are seconds; None is evidence that the system didn't give."""

    wall: float
    cpu: float
    cores: int
    memory: int | None = None
    asleep: float | None = None
    """Wall time in which no thread could run and none waited for the disk."""
    disk: float = 0.0
    runnable: Sequence[float] = ()
    """Wall time in which 1, 2, 3... threads were running or waiting for a core."""
    processes: int = 1
    """How many were seen; brief ones are missed."""
    started: int | None = None
    """How many processes and threads the whole system started meanwhile; the tree's were no more."""
    pace: float | None = None
    """The calibration's `interpreted` workload, as timed on the run's cores while it ran."""
    io_bytes: int | None = None
    io_operations: int | None = None
    bounds: Sequence[str] = ()
    """Those of `cpu` and `memory` that are only upper bounds: children went uncounted, or no sample was in time."""
    gap: float = 0.0
    """The longest time between two samples. That much of a sleep can go unseen."""

    @property
    def active(self) -> float:
        """Wall time in which some thread wanted a core."""
        return max(self.wall - (self.asleep or 0.0) - self.disk, 1e-6)

    def parallelism(self, cores: int) -> float:
        """How many of this many cores the run would have kept busy while active, had it had them to itself."""
        shares = sum(seconds / min(threads, cores) for threads, seconds in enumerate(self.runnable, 1))
        if not shares:
            return 1.0
        return sum(self.runnable) / shares

    @property
    def achieved(self) -> float:
        """How many cores the run did keep busy while active."""
        return min(max(self.cpu / self.active, 1.0), self.cores)

    @property
    def waiting(self) -> float:
        """Wall time lost to waiting for a core that something outside the tree had."""
        if self.asleep is None:
            return 0.0
        return max(self.active - self.cpu / self.parallelism(self.cores), 0.0)


class ProgramTimes(NamedTuple):
    """Where the time of one run went, by program."""

    working: Mapping[str, float] = {}
    """Seconds for which its threads could run."""
    sleeping: Mapping[str, float] = {}
    """Seconds for which the whole tree slept, and it was the newest process."""
    longest_sleep: tuple[float, str] = (0.0, "")
    """The longest timed sleep that a process finished, whatever the others did meanwhile, and its program."""


class Calibration(NamedTuple):
    """CPU seconds of three fixed workloads."""

    native: float
    interpreted: float
    start: float
    interpreter: str
    """A digest of the Python build; `interpreted` compares only between equal ones."""


class Reference(NamedTuple):
    """A budget's run on the machine where it was pinned."""

    measurement: Measurement
    calibration: Calibration

    def as_data(self) -> dict[str, Any]:
        return {"measurement": self.measurement._asdict(), "calibration": self.calibration._asdict()}

    @classmethod
    def from_data(cls, data: Any) -> "Reference":
        """Raises ValueError, KeyError, TypeError or AttributeError unless `data` came from `as_data`."""
        reference = cls(Measurement(**data["measurement"]), Calibration(**data["calibration"]))
        measured = reference.measurement
        optional = (measured.asleep, measured.started, measured.pace, measured.io_bytes, measured.io_operations)
        if min(measured.wall, measured.cores, *reference.calibration[:3]) <= 0:
            raise ValueError("a figure is not positive")
        if min(measured.cpu, measured.disk, *measured.runnable, *(figure or 0 for figure in optional)) < 0:
            raise ValueError("a figure is negative")
        _check_base(data)
        return reference


def _check_base(data: Any) -> None:
    """Checks the keys by which `bases.py` finds the commit to race."""
    if "commit" in data and not re.fullmatch(r"[0-9a-f]{40,64}", data["commit"]):
        raise ValueError("`commit` is no commit id")
    if not all(0 < factor < math.inf for factor in data.get("factors", {}).values()):
        raise ValueError("a factor is not positive")
    if not isinstance(data.get("lock_files", {}), dict) or not isinstance(data.get("code", []), list):
        raise TypeError("a digest is of the wrong type")
