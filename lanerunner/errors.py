"""What can go wrong: with a request as a whole, or with one case."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple


class LanerunnerError(Exception):
    """A request that can't be carried out. The message names the cause and the place."""

    exit_code = 2

    def __init__(self, message: str, next_step: str | None = None) -> None:
        super().__init__(message)
        self.message, self.next_step = message, next_step

    def __str__(self) -> str:
        if self.next_step:
            return f"{self.message}\nnext: {self.next_step}"
        return self.message


class Mistake(NamedTuple):
    """Something wrong at one place of a spec or a contract."""

    message: str
    file: str
    line: int = 1
    column: int = 1

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}: {self.message}"


class SpecError(LanerunnerError):
    """Every mistake found in the specs. `problems` has each as `file:line:column: message`."""

    def __init__(self, mistakes: Sequence[Mistake]) -> None:
        self.mistakes = list(mistakes)
        self.problems = [str(mistake) for mistake in mistakes]
        super().__init__("\n".join(self.problems))

    def __reduce__(self) -> tuple[type, tuple[list[Mistake]]]:
        """Lets it be pickled, as when a cluster's worker raises it."""
        return type(self), (self.mistakes,)


class SettingsError(LanerunnerError):
    """A mistake in lanerunner.toml or pyproject.toml."""

    def __init__(self, message: str, file: Path | None = None) -> None:
        super().__init__(message)
        self.file = file


class Refusal(LanerunnerError):
    """A well-formed request that failed on what it found."""

    exit_code = 1


class Interrupted(KeyboardInterrupt):
    """A signal asked lanerunner to stop."""

    def __init__(self, signal: int) -> None:
        super().__init__()
        self.exit_code = 128 + signal


class CaseFailure(Exception):
    """Ends the judging of one case; the engine turns it into a verdict.

    A message that quotes a document comes with `without_content`, which says the same and quotes nothing.
    """

    def __init__(self, message: str, next_step: str | None = None, *, without_content: str | None = None) -> None:
        super().__init__(message)
        self.next_step = next_step
        self.without_content = without_content or message


class Mismatch(CaseFailure):
    """The subject is not what the case promises."""


class NotWritten(Mismatch):
    """The run didn't write its subject, so the check had nothing to look at."""


class Crash(CaseFailure):
    """A command ended with an exit status that its run doesn't accept."""


class NoVerdict(CaseFailure):
    """There is nothing to judge: an input is missing, or a command can't start."""


class TimedOut(NoVerdict):
    """A command was stopped at its timeout."""


class NotPinned(NoVerdict):
    """The case compares with a pin that isn't there."""


def suggest(word: str, known: Iterable[str]) -> str:
    """A clause that offers the nearest known word, if the word may be a typo of it."""
    from difflib import SequenceMatcher, get_close_matches

    typed = word.lower()
    spellings = {name.lower(): name for name in known}
    for near in get_close_matches(typed, spellings):
        enough = 0.75 if len(near) == len(typed) else 0.8  # 0.75 is one wrong letter in four
        if SequenceMatcher(None, near, typed).ratio() >= enough or sorted(near) == sorted(typed):
            return f"; did you mean {spellings[near]}?"
    return ""


def install_step(extra: str) -> str:
    """How to install an extra. On PyPI the bare name is not this project's."""
    return f"in your copy of lanerunner's source, run: pip install '.[{extra}]'"


def explain(error: OSError, name: str | None = None) -> str:
    """An operating-system error without its number, about `name` or else the file that it carries."""
    place = name or error.filename
    reason = error.strerror or str(error)
    if place:
        return f"{place}: {reason}"
    return reason


def headline(message: str) -> str:
    """A message as one line: its first, and its last too if the first ends in a colon and so leads up to the rest."""
    first, *rest = message.split("\n")
    if rest and first.endswith(":"):
        return f"{first} {rest[-1].strip()}"
    return first
