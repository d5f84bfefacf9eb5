"""JSON values with every digit kept, and how they compare.

A number is an `int`, a `float` whose `repr` is its spelling, or else a `Spelled`.
"""

import re
from typing import TYPE_CHECKING, Any, NamedTuple, Self

if TYPE_CHECKING:
    from decimal import Decimal

MAX_DEPTH = 200
TOO_DEEP = f"is nested deeper than the limit of {MAX_DEPTH} levels"
_DECIMAL = re.compile(r"([-+]?)(?=\.?[0-9])([0-9]*)(\.[0-9]*)?([eE][-+]?[0-9]+)?")


class Spelled(float):
    """A number that a plain float would respell or round: `1e5`, `0.10`, `-0`, `NaN`."""

    __slots__ = ("text",)
    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = text
        return number

    def __repr__(self) -> str:
        return self.text


class Cell(str):
    """The text of a CSV cell. A table has no types, so one that spells a number may be compared as that number."""

    __slots__ = ()

    def number(self) -> int | float | None:
        return read_decimal(self.strip())


class DecimalCommaCell(Cell):
    """A cell of a table whose separator is no comma, where `2,5` is a number too."""

    __slots__ = ()

    def number(self) -> int | float | None:
        return read_decimal(self.strip().replace(",", "."))


def read_float(text: str) -> float:
    number = float(text)
    return number if repr(number) == text else Spelled(text)


def read_int(text: str) -> int | float:
    return Spelled(text) if text == "-0" or len(text) > 600 else int(text)


def read_decimal(text: str) -> int | float | None:
    """A number as people write it (`+1`, `007`, `.5`), in the nearest spelling that JSON has; None for other text."""
    match = _DECIMAL.fullmatch(text)
    if not match:
        return None
    sign, whole, fraction, exponent = match.groups()
    digits = sign.strip("+") + (whole.lstrip("0") or "0")
    if fraction is None and exponent is None:
        return read_int(digits)
    return read_float(digits + (".0" if fraction == "." else fraction or "") + (exponent or ""))


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def as_number(value: Any) -> int | float | None:
    """A number itself, or the one that a CSV cell spells; None for all else."""
    return value.number() if isinstance(value, Cell) else value if is_number(value) else None


def exact(number: float) -> "Decimal":
    """A number's value as it was spelled, unrounded."""
    from decimal import Decimal, InvalidOperation

    try:
        return Decimal(repr(number))
    except InvalidOperation:  # an exponent of twenty digits
        return Decimal("NaN")


class Tolerance(NamedTuple):
    """Either suffices. `rel` is a share of the expected number."""

    abs: float = 0
    rel: float = 0

    def __str__(self) -> str:
        amounts = [f"{self.abs!r}"] * bool(self.abs or not self.rel) + [f"{self.rel * 100:g}%"] * bool(self.rel)
        return f"within {' or '.join(amounts)}"


def equal(left: Any, right: Any, tolerance: Tolerance | None = None, *, cells: bool = False) -> bool:
    """Numbers compare by exact value; `true`, `1` and `"1"` all differ. `left` is the expected value.

    With `cells` or a tolerance, a CSV cell equals the number that it spells. Only a tolerance holds it to a text
    that spells a number, as another cell or one in a pin does: without one, `007` and `7` are different names.
    """
    if isinstance(left, Cell) or isinstance(right, Cell):
        return left == right or ((cells or bool(tolerance)) and _spells(left, right, tolerance))
    kind = type(left)
    if kind is not type(right) or kind is Spelled or (tolerance and kind in (int, float)):
        return is_number(left) and is_number(right) and _same_number(left, right, tolerance)
    if kind is dict:
        return left.keys() == right.keys() and all(equal(left[key], right[key], tolerance, cells=cells) for key in left)
    if kind is list:
        pairs = zip(left, right, strict=False)
        return len(left) == len(right) and all(equal(*pair, tolerance, cells=cells) for pair in pairs)
    return bool(left == right)


def _spells(left: Any, right: Any, tolerance: Tolerance | None) -> bool:
    if isinstance(left, str) and isinstance(right, str) and not tolerance:
        return False
    cell = type(left) if isinstance(left, Cell) else type(right)
    expected, found = (as_number(cell(side) if type(side) is str else side) for side in (left, right))
    return expected is not None and found is not None and _same_number(expected, found, tolerance)


def _same_number(expected: float, found: float, tolerance: Tolerance | None) -> bool:
    if repr(expected) == repr(found) or (left := exact(expected)) == (right := exact(found)):
        return True
    if tolerance is None or not (left.is_finite() and right.is_finite()):
        return False
    try:
        return abs(left - right) <= max(exact(tolerance.abs), exact(tolerance.rel) * abs(left))
    except ArithmeticError:
        return False


def identity(value: Any) -> Any:
    """A hashable stand-in that two values share exactly when they are `equal`."""
    kind = type(value)
    if kind is dict:
        return frozenset((key, identity(member)) for key, member in value.items())
    if kind is list:
        return tuple(map(identity, value))
    if kind is bool:
        return ("boolean", ..., value)
    if isinstance(value, float):
        number = exact(value)
        return ("number", ..., repr(value)) if number.is_nan() else number
    return value


def too_deep(value: Any) -> bool:
    level = [value] if type(value) in (dict, list) else []
    for _ in range(MAX_DEPTH):
        if not level:
            break
        level = [
            member
            for holder in level
            for member in (holder.values() if type(holder) is dict else holder)
            if type(member) is dict or type(member) is list
        ]
    return bool(level)
