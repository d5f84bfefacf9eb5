"""What is known about the time that a run took, and about the machine that it ran on."""

from collections.abc import Sequence
from typing import Any, NamedTuple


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
        return sum(self.runnable) / shares if shares else 1.0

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
        """Without `gap`, which no reference needs and earlier releases can't read."""
        measured = {name: value for name, value in self.measurement._asdict().items() if name != "gap"}
        return {"measurement": measured, "calibration": self.calibration._asdict()}

    @classmethod
    def from_data(cls, data: Any) -> "Reference":
        """Raises ValueError, KeyError or TypeError unless `data` came from `as_data`."""
        reference = cls(Measurement(**data["measurement"]), Calibration(**data["calibration"]))
        measured = reference.measurement
        optional = (measured.asleep, measured.started, measured.pace, measured.io_bytes, measured.io_operations)
        if min(measured.wall, measured.cores, *reference.calibration[:3]) <= 0:
            raise ValueError("a figure is not positive")
        if min(measured.cpu, measured.disk, *measured.runnable, *(figure or 0 for figure in optional)) < 0:
            raise ValueError("a figure is negative")
        return reference
