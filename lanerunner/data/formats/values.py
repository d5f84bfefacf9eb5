"""JSON values with every digit kept, and how they compare.

A number is an `int`, a `float` whose `repr` is its spelling, or else a `Spelled`.
"""

import re
from typing import TYPE_CHECKING, Any, NamedTuple, Self

if TYPE_CHECKING:
    from decimal import Decimal

MAX_DEPTH = 200
TOO_DEEP = f"is nested deeper than the limit of {MAX_DEPTH} levels"
_MAX_INT_DIGITS = 600
"""Python may be set to convert no more than 640."""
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
    """A JSON number with a fraction or an exponent."""
    number = float(text)
    if repr(number) == text:
        return number
    return Spelled(text)


def read_int(text: str) -> int | float:
    """Reads a JSON number that has no fraction and no exponent."""
    if text == "-0" or len(text) > _MAX_INT_DIGITS:
        return Spelled(text)
    return int(text)


def read_decimal(text: str) -> int | float | None:
    """A number as people write it (`+1`, `007`, `.5`), in the nearest spelling that JSON has; None for other text."""
    match = _DECIMAL.fullmatch(text)
    if not match:
        return None
    sign, whole, fraction, exponent = match.groups()
    digits = sign.strip("+") + (whole.lstrip("0") or "0")
    if fraction is None and exponent is None:
        return read_int(digits)
    if fraction == ".":
        fraction = ".0"
    return read_float(digits + (fraction or "") + (exponent or ""))


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def as_number(value: Any) -> int | float | None:
    """A number itself, or the one that a CSV cell spells; None for all else."""
    if isinstance(value, Cell):
        return value.number()
    return value if is_number(value) else None


def exact(number: float) -> "Decimal":
    """A number's value as it was spelled, unrounded."""
    from decimal import Decimal, InvalidOperation

    try:
        return Decimal(repr(number))
    except InvalidOperation:  # an exponent of twenty digits
        return Decimal("NaN")


class Tolerance(NamedTuple):
    """How far a number may be off: by `abs`, or by the share `rel` of the expected number. Either suffices."""

    abs: float = 0
    rel: float = 0
    pixels: float = 0
    """The percentage of an image's pixels that may differ by more than `abs`."""

    def __str__(self) -> str:
        amounts = []
        if self.abs or not self.rel:
            amounts.append(repr(self.abs))
        if self.rel:
            amounts.append(f"{self.rel * 100:g}%")
        return f"within {' or '.join(amounts)}"


def equal(left: Any, right: Any, tolerance: Tolerance | None = None, *, cells: bool = False) -> bool:
    """Whether two values are equal. `left` is the expected one.

    Numbers compare by exact value; `true`, `1` and `"1"` all differ.

    With `cells` or a tolerance, a CSV cell equals the number that it spells. Only a tolerance holds it to a text
    that spells a number, as another cell or one in a pin does: without one, `007` and `7` are different names.
    """
    if isinstance(left, Cell) or isinstance(right, Cell):
        if left == right:
            return True
        return bool(cells or tolerance) and _same_number_in_cell(left, right, tolerance)
    kind = type(left)
    if kind is not type(right) or kind is Spelled or (tolerance and kind in (int, float)):
        return is_number(left) and is_number(right) and _same_number(left, right, tolerance)
    if kind is dict:
        if left.keys() != right.keys():
            return False
        return all(equal(left[key], right[key], tolerance, cells=cells) for key in left)
    if kind is list:
        if len(left) != len(right):
            return False
        return all(equal(*pair, tolerance, cells=cells) for pair in zip(left, right, strict=True))
    return bool(left == right)


def _same_number_in_cell(left: Any, right: Any, tolerance: Tolerance | None) -> bool:
    """Compares two values as numbers. One is a cell, and a text on the other side is read as such a cell."""
    if isinstance(left, str) and isinstance(right, str) and not tolerance:
        return False
    cell = type(right)
    if isinstance(left, Cell):
        cell = type(left)
    if type(left) is str:
        left = cell(left)
    if type(right) is str:
        right = cell(right)
    expected = as_number(left)
    found = as_number(right)
    if expected is None or found is None:
        return False
    return _same_number(expected, found, tolerance)


def _same_number(expected: float, found: float, tolerance: Tolerance | None) -> bool:
    if repr(expected) == repr(found):
        return True
    left, right = exact(expected), exact(found)
    if left == right:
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
        if number.is_nan():
            return ("number", ..., repr(value))
        return number
    return value


def too_deep(value: Any) -> bool:
    """Whether a value is nested deeper than MAX_DEPTH. It goes level by level, so it can't overflow the stack."""
    if type(value) not in (dict, list):
        return False
    level = [value]
    for _ in range(MAX_DEPTH):
        if not level:
            break
        deeper = []
        for holder in level:
            if type(holder) is dict:
                holder = holder.values()
            for member in holder:
                if type(member) is dict or type(member) is list:
                    deeper.append(member)
        level = deeper
    return bool(level)
