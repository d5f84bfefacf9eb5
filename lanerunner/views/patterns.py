"""Users' regular expressions, under a time limit.

`re` can't be stopped from another thread, and no other library matches exactly as it does. So a text on which a pattern
could backtrack for long goes to a worker process, which runs the same `re` and can be killed.
"""

import re
from collections.abc import Iterable
from functools import lru_cache

from lanerunner.errors import NoVerdict
from lanerunner.files.places import Places
from lanerunner.process import regex_worker
from lanerunner.views.variables import pattern_readings

SECONDS = 10.0
_STEPS_IN_PROCESS = 10**9


def too_slow(pattern: str) -> NoVerdict:
    return NoVerdict(
        f"the regular expression /{pattern}/ took over {SECONDS:g} s on one text",
        "rewrite it so that a text can match in only one way: a repeat inside a repeat, as in (a+)+, tries them all",
    )


class Pattern:
    """Is found where one of its readings is. Messages call it by `name`."""

    def __init__(self, name: str, readings: Iterable[str], flags: int = 0) -> None:
        self.name = name
        try:
            self._readings = [(re.compile(reading, flags), _longest_safe_text(reading)) for reading in readings]
        except re.error as error:
            raise NoVerdict(f"/{name}/ is no regular expression once its variables are replaced: {error}") from None

    @classmethod
    def of(cls, written: str, places: Places, flags: int = 0) -> "Pattern":
        return cls(written, pattern_readings(written, places), flags)

    def found_in(self, text: str) -> bool:
        for compiled, safe in self._readings:
            if compiled.search(text) if len(text) <= safe else self._ask(compiled, None, [text]) != [None]:
                return True
        return False

    def replacements(self, replacement: str, texts: Iterable[str]) -> dict[str, str]:
        """What the first reading makes of each text in which it is found."""
        compiled, safe = self._readings[0]
        distinct = set(texts)
        changed = {text: regex_worker.answer(compiled, replacement, text) for text in distinct if len(text) <= safe}
        if long := [text for text in distinct if len(text) > safe]:
            changed.update(zip(long, self._ask(compiled, replacement, long), strict=True))
        return {old: new for old, new in changed.items() if new is not None}

    def _ask(self, compiled: re.Pattern[str], replacement: str | None, texts: list[str]) -> list[str | None]:
        from lanerunner.process.regex_workers import ask

        try:
            return ask(compiled, replacement, texts, SECONDS)
        except TimeoutError:
            raise too_slow(self.name) from None
        except ChildProcessError:
            raise NoVerdict(f"the process that ran the regular expression /{self.name}/ was killed") from None


@lru_cache(maxsize=1024)
def _longest_safe_text(pattern: str) -> int:
    """The length up to which backtracking is sure to end soon, from a count of the pattern's choices that errs high."""
    if re.search(r"\)[*+{]|\(\?[a-zA-Z]*x", pattern):  # a repeated group, or verbose mode, which may hide one
        return 0
    repeats = len(re.findall(r"[*+]|\{\d*,|\\[1-9]|\(\?P=", pattern))
    branches = len(re.findall(r"\||(?<![(])\?|\\\(\?", pattern))
    size = len(pattern) + sum(int(times) for times in re.findall(r"\{(\d+)", pattern)) + 1
    return int((_STEPS_IN_PROCESS // size >> branches) ** (1 / (repeats + 1)))
