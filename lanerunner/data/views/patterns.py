"""Users' regular expressions, under a time limit.

They are written for Python's `re`, which can't be stopped in the middle of a match. The library `regex` can, so it runs
them.
"""

import re
import time
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

from lanerunner.data.views.variables import filled_pattern
from lanerunner.errors import NoVerdict
from lanerunner.files.places import Places

SECONDS = 10.0
_FIRST_TRY = 0.02

_WORD = r"[\p{L}\p{N}_]"
_CLASSES = {r"\w": _WORD, r"\W": r"[^\p{L}\p{N}_]", r"\s": r"[\s\x1c-\x1f]", r"\S": r"[^\s\x1c-\x1f]"}
_IN_SET = {**_CLASSES, "[": r"\[", "&": r"\&", "|": r"\|", "~": r"\~", "--": r"-\-"}
_OUTSIDE_SET = {
    **_CLASSES,
    r"\b": rf"(?(?<={_WORD})(?!{_WORD})|(?={_WORD}))",
    r"\B": rf"(?(?<={_WORD})(?={_WORD})|(?!{_WORD}))",
    "{": r"\{",
}
_TOKEN = r"\\N\{[^}]*\}|\\.|\(\?#[^)]*\)|\[(?P<set>\^?\]?(?:\\.|[^\]\\])*)\]|\{(?:\d+|\d*,\d*)\}|\{"


class Pattern:
    """A regular expression with its variables replaced. Messages call it by `name`, which is how it was written."""

    def __init__(self, name: str, pattern: str, flags: int = 0) -> None:
        self.name = name
        try:
            self._compiled = _compile(pattern, flags)
        except re.error as error:
            raise NoVerdict(f"/{name}/ is no regular expression once its variables are replaced: {error}") from None

    @classmethod
    def of(cls, written: str, places: Places, flags: int = 0) -> "Pattern":
        return cls(written, filled_pattern(written, places), flags)

    def found_in(self, text: str) -> bool:
        return within_limit(self.name, self._compiled.search, text) is not None

    def replacements(self, replacement: str, texts: Iterable[str]) -> dict[str, str]:
        """Each text in which the pattern is found, and what it becomes."""
        changed = {}
        for text in set(texts):
            new, hits = within_limit(self.name, self._compiled.subn, replacement, text)
            if hits:
                changed[text] = new
        return changed


def within_limit(pattern: str, function: Callable[..., Any], *arguments: Any) -> Any:
    """Calls a function of `regex`. Raises NoVerdict once this thread has spent `SECONDS` of CPU time in one call."""
    try:
        # Most matches are brief, and would spend longer waiting to get the interpreter's lock back.
        return function(*arguments, concurrent=False, timeout=_FIRST_TRY)
    except TimeoutError:
        timeout = 1.1 * SECONDS
    while True:
        began = time.thread_time()
        try:
            return function(*arguments, concurrent=True, timeout=timeout)
        except TimeoutError:
            spent = time.thread_time() - began
        if spent >= SECONDS:
            raise NoVerdict(
                f"the regular expression /{pattern}/ took over {SECONDS:g} s on one text",
                "rewrite it so that a text can match in only one way: a repeat inside a repeat, as in (a+)+, "
                "tries them all",
            )
        # The library's clock also counts the time of other threads, so allow for this one's share.
        timeout *= 1.25 * SECONDS / max(spent, SECONDS / 100)


@lru_cache(maxsize=1024)
def _compile(pattern: str, flags: int) -> Any:
    r"""Compiles a pattern with `regex`, so that it means what it does to `re`.

    Left alone, the library reads `a{e}` as a fuzzy match and `[[:alpha:]]` as a class, and has a `\w` of its own.
    """
    import regex

    is_verbose = re.compile(pattern, flags).flags & re.VERBOSE
    tokens = rf"{_TOKEN}|#[^\n]*" if is_verbose else _TOKEN
    # Version 1 has sets inside sets. It would also fold ß to ss, which (?-f) turns off.
    return regex.compile("(?-f)" + re.sub(tokens, _translate, pattern, flags=re.DOTALL), flags | regex.VERSION1)


def _translate(token: re.Match[str]) -> str:
    if token["set"] is None:
        return _OUTSIDE_SET.get(token[0], token[0])
    members = re.findall(r"\\.|--|.", token["set"], re.DOTALL)
    return "[" + "".join(_IN_SET.get(member, member) for member in members) + "]"
