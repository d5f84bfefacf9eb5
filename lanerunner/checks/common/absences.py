"""Whether a check for an absence could have found anything, judged by the data that it has seen."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from lanerunner.checks.common.expect_spec import Comparison
from lanerunner.errors import suggest
from lanerunner.files.places import Places
from lanerunner.formats.values import as_number
from lanerunner.views.paths import MISSING, query
from lanerunner.views.show import show
from lanerunner.views.variables import strings_in, unreplaced

_MAX_KEYS = 2000
_STRING = r"""'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+\""""
_NAME_STEP = r"""\.{1,2}([^.\[*]+)|\.{0,2}\[\s*(?:'([^'\\]*)'|"([^"\\]*)")\s*\]"""
_FIELD = rf"@(?:\.\w+|\[(?:{_STRING}|\d+)\])*+"
_LITERAL = rf"{_STRING}|-?\d[\d.eE+-]*|true|false"
_IN_FILTER = (
    rf"(?P<literal>{_LITERAL})\s*(?:==|[<>]=?)\s*(?P<field>{_FIELD})|{_STRING}"
    rf"|(?P<call>(?:match|search)\(\s*)?(?P<left>{_FIELD})(?:\s*(?:==|[<>]=?)\s*(?P<right>{_LITERAL}))?"
)


def kinds_of(value: Any) -> set[str]:
    """What a value can equal: a CSV cell is text, and may be a number too."""
    names = {dict: "an object", list: "a list", bool: "true or false", type(None): "null"}
    if type(value) in names:
        return {names[type(value)]}
    return ({"text"} if isinstance(value, str) else set()) | ({"a number"} if as_number(value) is not None else set())


def _either(kinds: Iterable[str]) -> str:
    return " or ".join(sorted(kinds))


class OperandWatch:
    """For `not_equals` and `not_contains`: the operand must be of a kind that the data has."""

    def __init__(self, path: str, comparison: Comparison, places: Places) -> None:
        self._title = f"{path}: `{comparison.key}`"
        self._in_list = comparison.matcher == "not_contains"
        self._unreplaced = [slip for text in strings_in(comparison.operand) for slip in unreplaced(text, places)]
        self._wanted: set[str] = set()
        self._found: set[str] = set()
        self._met = self._used = self._has_operand = False

    def see(self, found: Any, operands: Sequence[Sequence[Any]]) -> None:
        if self._met:
            return
        self._used, self._has_operand = True, self._has_operand or bool(operands)
        wanted = [kinds_of(readings[0]) for readings in operands]
        if self._in_list and isinstance(found, str):
            self._met = any(kinds & {"text", "a number", "true or false"} for kinds in wanted)
        for value in found if self._in_list and type(found) is list else [found]:
            self._found |= kinds_of(value) - {"null"}
        self._wanted.update(*wanted)
        self._met = self._met or "null" in self._wanted or bool(self._wanted & self._found)

    def warnings(self) -> Iterator[str]:
        yield from (f"{self._title}: {slip}" for slip in self._unreplaced)
        if self._used and not self._has_operand:
            yield f"{self._title} had only an empty list of things to look for"
        elif not self._met and self._found:
            wanted, found = _either(self._wanted), _either(self._found)
            yield f"{self._title} can't fail: it looks for {wanted}, and the data has {found}"


class PathWatch:
    """For `absent` and `count: 0`: each step of the path must fit the values that the steps before it lead to."""

    def __init__(self, path: str, places: Places) -> None:
        self._text, self._slips = query(path, places).text, list(unreplaced(path, places))
        self._probes = list(_probes(self._text))
        self._matched = False
        self._searching = query(self._text.replace("match(", "search(")) if "match(" in self._text else None

    def see(self, value: Any, matched: bool) -> None:
        if matched or self._matched:
            self._matched = True
            return
        for probe in self._probes:
            probe.see(value)
        if self._searching and self._searching.find(value):
            self._slips.append("match() takes only a whole text; search() would find a part")
            self._searching = None

    def warnings(self) -> Iterator[str]:
        if not self._matched and any(probe.kinds for probe in self._probes):
            slips = [*self._slips, *filter(None, (probe.slip() for probe in self._probes))]
            yield from (f"{self._text} could not have been found: {slip}" for slip in slips[:1])


def _segments(path: str) -> Iterator[str]:
    """`$.a[0]..b` has `.a`, `[0]` and `..b`."""
    depth, start = 0, 1
    for token in re.finditer(rf"{_STRING}|\.\.\[|\.{{1,2}}|[\[\]]", path):
        if not depth and token[0][0] in ".[" and token.start() > start:
            yield path[start : token.start()].strip()
            start = token.start()
        depth += token[0].endswith("[") - (token[0] == "]")
    yield path[start:].strip()


def _probes(path: str) -> Iterator["_Probe"]:
    prefix, steps = "$", list(filter(None, _segments(path)))
    for position, step in enumerate(steps, 1):
        yield _Probe(prefix, step, must_exist=position < len(steps))
        if re.match(r"\.{0,2}\[\s*\?", step) and step.count("[?") < 2:
            yield from _filter_probes(prefix + ("..*" if step.startswith("..") else "[*]"), step)
        prefix += step


def _filter_probes(elements: str, step: str) -> Iterator["_Probe"]:
    for use in re.finditer(_IN_FILTER, step):
        if field := use["field"] or use["left"]:
            literal = use["literal"] or use["right"] or ("''" if use["call"] else "")
            compared = (
                literal
                or re.search(r"(==|[<>]=?)\s*$", step[: use.start()])
                or re.match(r"\s*(==|[<>])", step[use.end() :])
            )
            prefix = elements
            for inner in filter(None, _segments(field)):
                yield _Probe(prefix, inner, must_exist=bool(compared))
                prefix += inner
            if literal:
                kind = "text" if literal[0] in "'\"" else "true or false" if literal[0] in "tf" else "a number"
                yield _Probe(prefix, "", compared_with=kind, text=literal[1:-1] if kind == "text" else "")


class _Probe:
    """What has stood at `prefix`, to which `step` is applied."""

    def __init__(
        self, prefix: str, step: str, *, must_exist: bool = False, compared_with: str = "", text: str = ""
    ) -> None:
        """`text` is what a filter compares with."""
        self._text, self._near_text = text, ""
        self._prefix, self._step, self._must_exist, self._compared_with = prefix, step, must_exist, compared_with
        self._query = query(prefix)
        self._deep = step.startswith("..")
        name = re.fullmatch(_NAME_STEP, step)
        self._name = name and (name[1] or name[2] or name[3])
        self.kinds: set[str] = set()
        self._keys: set[str] = set()
        self._last: Any = None

    def see(self, value: Any) -> None:
        if self._query.singular and not self._deep:
            holder = self._query.get(value)
            if type(holder) is dict and holder.keys() == self._last:  # most rows have the keys of the one before
                return
            holders = [] if holder is MISSING else [holder]
        else:
            holders = [found for _, found in self._query.find(value)]
        for holder in holders:
            self.kinds |= kinds_of(holder)
            if self._text and isinstance(holder, str) and holder != self._text:
                self._near_text = holder if holder.strip().casefold() == self._text.casefold() else self._near_text
            if type(holder) is dict and len(self._keys) < _MAX_KEYS:
                self._keys.update(holder)
                self._last = holder.keys()
            if self._deep and type(holder) in (dict, list):
                holders += holder.values() if type(holder) is dict else holder

    def slip(self) -> str | None:
        place, name, kinds = self._prefix, self._name, self.kinds - {"null"}
        if not kinds:
            return None
        if self._near_text:
            return f"its filter compares with {show(self._text)}, and {place} has {show(self._near_text)}"
        if self._compared_with:
            fits = self._compared_with in kinds
            return None if fits else f"its filter compares with {self._compared_with}, and {place} is {_either(kinds)}"
        needed = {"an object"} if name else {"a list"} if re.fullmatch(r"\[[-\d:\s]+\]", self._step) else _HOLDERS
        if not kinds & needed and not self._deep:
            hint = f"; for its elements write {place}[*]{self._step}" if name and "a list" in kinds else ""
            return f"{place} is {_either(kinds)}, which has no {self._step}{hint}"
        if name and name not in self._keys:
            near = suggest(name, self._keys)
            return f"nothing at {place} has the key {name}{near}" if near or self._must_exist else None
        return None


_HOLDERS = {"an object", "a list"}
