"""What can go wrong: with a request as a whole, or with one case."""

from collections.abc import Iterable, Sequence


class LanerunnerError(Exception):
    """A request that can't be carried out. The message names the cause and the place."""

    exit_code = 2


class SpecError(LanerunnerError):
    """Every mistake found in the specs, each as `file:line:column: message`."""

    def __init__(self, problems: Sequence[str]) -> None:
        super().__init__("\n".join(problems))
        self.problems = list(problems)


class Refusal(LanerunnerError):
    """A well-formed request that failed on what it found."""

    exit_code = 1


class Interrupted(KeyboardInterrupt):
    """A signal asked lanerunner to stop."""

    def __init__(self, signal: int) -> None:
        super().__init__()
        self.exit_code = 128 + signal


class CaseFailure(Exception):
    """Ends the judging of one case; the engine turns it into a verdict."""

    def __init__(self, message: str, next_step: str | None = None) -> None:
        super().__init__(message)
        self.next_step = next_step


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
    """A clause that offers the nearest known word, if that is only a slip of the hand away."""
    from difflib import SequenceMatcher, get_close_matches

    typed, spellings = word.lower(), {name.lower(): name for name in known}
    for near in get_close_matches(typed, spellings):
        enough = 0.75 if len(near) == len(typed) else 0.8  # 0.75 is one wrong letter in four
        if SequenceMatcher(None, near, typed).ratio() >= enough or sorted(near) == sorted(typed):
            return f"; did you mean {spellings[near]}?"
    return ""


def explain(error: OSError, name: str | None = None) -> str:
    """An operating-system error without its number, about `name` or else the file that it carries."""
    place = name or error.filename
    return f"{f'{place}: ' if place else ''}{error.strerror or error}"


def headline(message: str) -> str:
    """A message as one line: its first, and its last too if the first only leads up to quoted output.

    Where that output ends in a stack, as Node's does, the line above the stack says more.
    """
    first, *rest = message.split("\n")
    frames = [line.startswith("   ") and line.lstrip().startswith("at ") for line in rest]
    above = [line for line, frame, below in zip(rest, frames, frames[1:], strict=False) if below and not frame]
    return f"{first} {(above or rest)[-1].strip()}" if rest and first.endswith(":") else first
