"""The JSONPath library, with filters that refuse to compare a CSV cell with a number: that could never match."""

from functools import lru_cache
from typing import Any

import regex
from jsonpath_rfc9535 import JSONPathEnvironment, JSONPathNodeList
from jsonpath_rfc9535.filter_expressions import ComparisonExpression, Expression, FilterContext
from jsonpath_rfc9535.function_extensions import Match
from jsonpath_rfc9535.parse import Parser
from jsonpath_rfc9535.tokens import TokenStream

from lanerunner.data.formats.values import MAX_DEPTH, Cell, is_number
from lanerunner.data.views.patterns import within_limit
from lanerunner.errors import NoVerdict


class _Comparison(ComparisonExpression):
    def evaluate(self, context: FilterContext) -> bool:
        holds = super().evaluate(context)
        if holds == (self.operator == "!="):  # what comparing a text with a number always gives
            left, right = _operand(self.left, context), _operand(self.right, context)
            for side, cell, other in ((self.left, left, right), (self.right, right, left)):
                # A bare @ meets every column, those of text too.
                if isinstance(cell, Cell) and is_number(other) and (str(side) != "@" or cell.number() is not None):
                    raise NoVerdict(
                        f"the filter {self} compares a number with CSV cells, which are text without `numbers`",
                        "list that column under `numbers`; to compare text, put the number in quotes",
                    )
        return holds


def _operand(expression: Expression, context: FilterContext) -> Any:
    value = expression.evaluate(context)
    if isinstance(value, JSONPathNodeList) and len(value) == 1:
        return value[0].value
    return value


class _Parser(Parser):
    def parse_infix_expression(self, stream: TokenStream, left: Expression) -> Expression:
        parsed = super().parse_infix_expression(stream, left)
        if isinstance(parsed, ComparisonExpression):
            return _Comparison(parsed.token, parsed.left, parsed.operator, parsed.right)
        return parsed


@lru_cache(maxsize=256)
def _is_i_regexp(pattern: str) -> bool:
    """Whether the library accepts a pattern. If it does, `(pattern)?` matches the empty text."""
    return Match()("", f"({pattern})?")


@lru_cache(maxsize=256)
def _translated(pattern: str) -> str:
    """An I-Regexp as Python reads patterns. They differ in the dot, which here matches no carriage return either."""
    escape_or_set_or_dot = r"(?s)\\.|\[(?:\\.|[^\]\\])*\]|\."
    return str(regex.sub(escape_or_set_or_dot, lambda token: r"[^\r\n]" if token[0] == "." else token[0], pattern))


class _TimedPattern(Match):
    """The library's `match` and `search`, which set no time limit and keep other threads from running."""

    def __init__(self, *, whole: bool) -> None:
        self._whole = whole

    def __call__(self, string: str, pattern: object) -> bool:
        if not isinstance(pattern, str) or not isinstance(string, str):
            return False
        if not _is_i_regexp(pattern):
            raise NoVerdict(
                f"the filter's pattern /{pattern}/ is not an I-Regexp (RFC 9485), so it could never match",
                r"write [0-9] for \d, [A-Za-z0-9_] for \w, and (...) for (?:...); there are no flags",
            )
        find: Any
        if self._whole:
            find, flags = regex.fullmatch, 0
        else:
            find, flags = regex.search, regex.VERSION1
        try:
            return bool(within_limit(pattern, find, _translated(pattern), string, flags))
        except regex.error:
            return False


class _Environment(JSONPathEnvironment):
    parser_class = _Parser
    max_recursion_depth = MAX_DEPTH + 2

    def setup_function_extensions(self) -> None:
        super().setup_function_extensions()
        self.function_extensions |= {"match": _TimedPattern(whole=True), "search": _TimedPattern(whole=False)}


ENVIRONMENT = _Environment()
