"""Whether a path that matches nothing could have matched: the data must have the steps that lead up to its last."""

import re
from collections.abc import Iterator, Set
from typing import Any, NamedTuple

from lanerunner.data.formats.values import as_number
from lanerunner.data.views.paths import MISSING, Query
from lanerunner.data.views.show import outline
from lanerunner.data.views.variables import QUOTED

OBJECT, LIST, TEXT, NUMBER, BOOLEAN, NULL = "an object", "a list", "text", "a number", "true or false", "null"
_ANY = frozenset({OBJECT, LIST, TEXT, NUMBER, BOOLEAN, NULL})
_KINDS = {dict: OBJECT, list: LIST, bool: BOOLEAN, type(None): NULL}


def kinds_of(value: Any) -> set[str]:
    """The types that a value can equal. A CSV cell is text, and may be a number too."""
    if type(value) in _KINDS:
        return {_KINDS[type(value)]}
    if not isinstance(value, str):
        return {NUMBER}
    if as_number(value) is None:
        return {TEXT}
    return {TEXT, NUMBER}


def either(kinds: Set[str]) -> str:
    return " or ".join(sorted(kinds))


class Anchors:
    """Sees documents or rows one by one, and then says what keeps a path from matching in all of them.

    A path in a filter has the elements that are filtered as its `start`. If the filter compares it, its last step
    must exist too, with one of the `compared` types, or with one that the `compared` query finds.
    """

    def __init__(self, path: str, start: str = "$", compared: Set[str] | Query | None = None) -> None:
        self._steps: list[_Step] = []
        for text in _steps_of(path):
            self._steps.append(_Step(start, text))
            start += text
        if compared is not None:
            self._steps.append(_Step(start, "", compared))

    def see(self, document: Any) -> None:
        for step in self._steps:
            step.see(document)

    def gap(self) -> str | None:
        """The first step without an anchor, in words; None if there is none, or if no document was seen."""
        before = None
        for step in self._steps:
            if not step.found:
                if before is None or before.selects:
                    return None
                return f"there is no {step.holder}, and {before.holder} is {outline(before.example)}"
            if step.example is MISSING:
                return step.misfit()
            if step.example == [] or (step.example == {} and not step.is_name):
                return None
            for inner in step.filter_paths:
                gap = inner.gap()
                if gap:
                    return gap
            before = step
        return None


class _Step:
    """One step of a path, with what the data has had at `holder`, the path before it."""

    def __init__(self, holder: str, text: str, compared: Set[str] | Query = frozenset()) -> None:
        self.holder = holder
        self._text = text
        self._query = Query(holder)
        bare = re.sub(rf"{QUOTED}|\s", "", text)
        self.is_name = bool(re.fullmatch(r"\.*([^.\[*]+|\[,*\])", bare))
        self.selects = "?" in bare or ":" in bare
        """It is a filter or a slice, which may well select nothing."""
        self._other_side: Query | None = None
        self._reads: set[str] = set()
        if text:
            self._reads = _types_read(bare, self.is_name)
        if isinstance(compared, Query):
            self._other_side = compared
        else:
            self._reads.update(compared)
        self.found: set[str] = set()
        self.example: Any = MISSING
        """A value of a type that the step reads; an empty one only if there was no other."""
        self._anchored = False
        self.filter_paths: list[Anchors] = []
        if "?" in bare:
            self.filter_paths = list(_anchors_in_filter(holder, text))

    def see(self, document: Any) -> None:
        for inner in self.filter_paths:
            inner.see(document)
        if self._anchored:
            return
        if self._other_side:
            self._reads.update(*(kinds_of(value) for _, value in self._other_side.find(document)))
        for _, value in self._query.find(document):
            kinds = kinds_of(value)
            self.found |= kinds
            if not kinds.isdisjoint(self._reads):
                self.example = value
                if value not in ([], {}):
                    self._anchored = True
                    return

    def misfit(self) -> str | None:
        """Says why the step can't apply to the types that the data has at `holder`."""
        if not self._reads:
            return None  # the other side of the comparison is missing, and says so itself
        found = f"{self.holder} is {either(self.found)}"
        if not self._text:
            return f"{found}, and the filter compares it with {either(self._reads)}"
        if self.is_name and LIST in self.found:
            return f"{found}, which has no {self._text}; for its elements write {self.holder}[*]{self._text}"
        return f"{found}, which has no {self._text}"


def _anchors_in_filter(holder: str, step: str) -> Iterator[Anchors]:
    """Makes the anchors of each path in a filter step, which follows the path `holder`."""
    wildcard = "..*" if step.startswith("..") else "[*]"
    elements = holder + wildcard
    for path, operand in _filter_paths(step):
        start = _start_of(path, elements)
        if isinstance(operand, str):
            yield Anchors(path, start, Query(_start_of(operand, elements) + operand[1:]))
        else:
            yield Anchors(path, start, operand)


def _start_of(path: str, elements: str) -> str:
    return elements if path.startswith("@") else "$"


def _types_read(step: str, is_name: bool) -> set[str]:
    if step.startswith(".."):
        return {OBJECT, LIST}
    if is_name:
        return {OBJECT}
    if re.fullmatch(r"\[[-\d:,]+\]", step):
        return {LIST}
    return {OBJECT, LIST}


def _steps_of(path: str) -> list[str]:
    """Splits a path into its steps: `$.a[0]..b` has `.a`, `[0]` and `..b`."""
    depth = 0
    starts = []
    for token in re.finditer(rf"{QUOTED}|\.\.\[|\.{{1,2}}|[\[\]]", path):
        if depth == 0 and token[0][0] in ".[":
            starts.append(token.start())
        if token[0].endswith("["):
            depth += 1
        elif token[0] == "]":
            depth -= 1
    return [path[start:end].strip() for start, end in zip(starts, [*starts[1:], len(path)], strict=False)]


class _FilterPath(NamedTuple):
    text: str
    compared: Set[str] | str | None
    """The types, or the path, that it is compared with; None if the filter only asks whether it exists."""


def _filter_paths(step: str) -> Iterator[_FilterPath]:
    from jsonpath_rfc9535.selectors import FilterSelector

    from lanerunner.data.views.filters import ENVIRONMENT

    for selector in ENVIRONMENT.compile("$" + step).segments[0].selectors:
        if isinstance(selector, FilterSelector):
            yield from _paths_in(selector.expression.expression, None)


def _paths_in(expression: Any, compared: Set[str] | str | None) -> Iterator[_FilterPath]:
    from jsonpath_rfc9535 import filter_expressions as syntax

    if isinstance(expression, syntax.FilterQuery):
        yield _FilterPath(_dotted(str(expression)), compared)
    elif isinstance(expression, syntax.PrefixExpression):
        yield from _paths_in(expression.right, None)
    elif isinstance(expression, syntax.LogicalExpression):
        yield from _paths_in(expression.left, None)
        yield from _paths_in(expression.right, None)
    elif isinstance(expression, syntax.ComparisonExpression):
        for side, other in ((expression.left, expression.right), (expression.right, expression.left)):
            if isinstance(other, syntax.FilterQuery):
                yield from _paths_in(side, _dotted(str(other)))
            elif isinstance(other, syntax.FilterExpressionLiteral) and other.value is not None:
                yield from _paths_in(side, kinds_of(other.value))
            else:
                yield from _paths_in(side, _ANY)
    elif isinstance(expression, syntax.FunctionExtension):
        takes = {"match": {TEXT}, "search": {TEXT}, "length": {TEXT, LIST, OBJECT}, "value": compared}
        for argument in expression.args:
            yield from _paths_in(argument, takes.get(expression.name))


def _dotted(path: str) -> str:
    """Rewrites names in brackets with dots: `@['a']` becomes `@.a`."""
    return re.sub(r"(?<!\.)\['([A-Za-z_][A-Za-z0-9_]*)'\]", r".\1", path)
