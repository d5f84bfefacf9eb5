"""`vary`: which executions to ask for, and which factor is at fault when they differ."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from lanerunner.checks.common.base import Attempt, Evidence
from lanerunner.errors import CaseFailure
from lanerunner.lane import Role
from lanerunner.model import Unchecked

ALL = "all"
FAKETIME = "faketime"
"""A setting beside the factors: libfaketime is loaded, and with 1 it moves the monotonic clock too."""
_AGAIN, _AT_THE_END, _CONFIRMING, _CONTROL = -1, -2, -3, -4
"""Numbers of attempts that only trace a difference. Each gives an execution that no ordinary repeat shares."""


class Factor(NamedTuple):
    mend: str
    settings: int = 2
    """How many are tried when looking for the factor at fault."""


FACTORS = {
    "hash_seed": Factor("sort sets, and whatever is built from them, before they are written", 8),
    "timezone": Factor("write times in UTC, or fix TZ in the run's `env` and take timezone out of `vary`"),
    "locale": Factor("format and sort without the locale, or fix LC_ALL in the run's `env` and take it out of `vary`"),
    "clock": Factor("leave the date out, take it from an input such as SOURCE_DATE_EPOCH, or `strip` or `redact` it"),
    "path": Factor("write paths from the project's root, or add `redact: [{pattern: $LANE_ROOT}]`"),
    "umask": Factor("give the files that it creates a fixed mode"),
    "home": Factor("keep it from reading or naming the home folder, or take home out of `vary`"),
    "cores": Factor("use a fixed number of workers, and put their results in a fixed order"),
}


class Varied(NamedTuple):
    factors: tuple[str, ...]
    """The factors that can be applied here."""
    unchecked: tuple[Unchecked, ...]
    """A gap for each factor that the case names and that can't be applied."""
    faketime: tuple[tuple[str, int], ...] = ()

    def attempt(self, number: int) -> Attempt:
        """The varied attempt with this number. Numbers start at 1, since execution 0 is never varied."""
        return Attempt(number, (*((factor, number - 1) for factor in self.factors), *self.faketime))


def plan_variation(written: Sequence[str], evidence: Evidence) -> Varied:
    """Chooses the factors that can be varied here, and a mode of libfaketime under which the command works."""
    wanted = FACTORS if ALL in written else written
    obstacles = {factor: evidence.obstacle(factor) for factor in wanted}
    gaps = tuple(_not_varied(factor, why) for factor, why in obstacles.items() if why and factor in written)
    varied = Varied(tuple(factor for factor, why in obstacles.items() if not why), gaps)
    if "clock" not in varied.factors:
        return varied
    why = evidence.obstacle(FAKETIME)
    if not why:
        # libfaketime 0.9.10 breaks Python's sleep in one mode, and its timed waits in the other.
        for loaded in (((FAKETIME, 0),), ((FAKETIME, 1),)):
            faked = varied._replace(faketime=loaded)
            if _ends_well(evidence, faked.attempt(1)) or _ends_well(evidence, Attempt(_CONTROL, loaded)):
                return faked
        why = "the command fails under libfaketime even with today's date"
    if "clock" not in written:
        return varied
    return varied._replace(unchecked=(*gaps, _not_varied("clock", f"{why}, so the date stayed the same")))


def _not_varied(factor: str, why: str) -> Unchecked:
    return Unchecked(f"{factor} was not varied: {why}", f"take {factor} out of `vary`; `vary: all` takes what it can")


def _ends_well(evidence: Evidence, attempt: Attempt) -> bool:
    try:
        evidence.documents(Role.OWN, attempt)
    except CaseFailure:
        return False
    return True


def factors_at_fault(attempt: Attempt, differs: Callable[[Attempt], bool]) -> list[str]:
    """The factors whose change alone changes an attempt's output; none if it changes by itself.

    `differs` says whether another attempt's output is not this one's.
    """
    held = dict(attempt.settings)

    def changes(settings: dict[str, int], number: int = attempt.number) -> bool:
        return differs(Attempt(number, tuple(settings.items())))

    def matters(factor: str) -> bool:
        others = [{**held, factor: held[factor] + step} for step in range(1, FACTORS[factor].settings)]
        unset = {name: setting for name, setting in held.items() if name != factor}
        return any(changes(settings) and changes(settings, _CONFIRMING) for settings in (*others, unset))

    if changes(held, _AGAIN):
        return []
    if FAKETIME not in held:  # the clock's only setting is then a wait, and that has just changed nothing
        held.pop("clock", None)
    suspects = [factor for factor in held if factor in FACTORS]
    factors = [factor for factor in suspects if matters(factor)]
    # Output that changes only now and then would be blamed on whichever factor was being tried.
    if changes(held, _AT_THE_END):
        return []
    if factors:
        return factors
    # With no one factor at fault, it is either all of them together or the first execution, as with a cold cache.
    if changes({}, _AT_THE_END):
        return suspects
    return []
