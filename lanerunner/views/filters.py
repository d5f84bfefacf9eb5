"""The JSONPath library, with filters that refuse to compare a CSV cell with a number: that could never match."""

from typing import Any

from jsonpath_rfc9535 import JSONPathEnvironment, JSONPathNodeList
from jsonpath_rfc9535.filter_expressions import ComparisonExpression, Expression, FilterContext
from jsonpath_rfc9535.parse import Parser
from jsonpath_rfc9535.tokens import TokenStream

from lanerunner.errors import NoVerdict
from lanerunner.formats.values import MAX_DEPTH, Cell, is_number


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
    return value[0].value if isinstance(value, JSONPathNodeList) and len(value) == 1 else value


class _Parser(Parser):
    def parse_infix_expression(self, stream: TokenStream, left: Expression) -> Expression:
        parsed = super().parse_infix_expression(stream, left)
        if isinstance(parsed, ComparisonExpression):
            return _Comparison(parsed.token, parsed.left, parsed.operator, parsed.right)
        return parsed


class _Environment(JSONPathEnvironment):
    parser_class = _Parser
    max_recursion_depth = MAX_DEPTH + 2


ENVIRONMENT = _Environment()
