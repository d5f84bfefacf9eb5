"""JSON values with every digit kept, and how they compare.

A number is an `int`, a `float` whose `repr` is its spelling, or else a `Spelled`.
"""

from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from decimal import Decimal

MAX_DEPTH = 200
TOO_DEEP = f"is nested deeper than the limit of {MAX_DEPTH} levels"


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


def read_float(text: str) -> float:
    number = float(text)
    return number if repr(number) == text else Spelled(text)


def read_int(text: str) -> int | float:
    return Spelled(text) if text == "-0" or len(text) > 600 else int(text)


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def exact(number: float) -> "Decimal":
    """A number's value as it was spelled, unrounded."""
    from decimal import Decimal, InvalidOperation

    try:
        return Decimal(repr(number))
    except InvalidOperation:  # an exponent of twenty digits
        return Decimal("NaN")


def equal(left: Any, right: Any, tolerance: float = 0) -> bool:
    """Numbers compare by exact value; `true`, `1` and `"1"` all differ."""
    kind = type(left)
    if kind is not type(right) or kind is Spelled or (tolerance and kind in (int, float)):
        return is_number(left) and is_number(right) and _same_number(left, right, tolerance)
    if kind is dict:
        return left.keys() == right.keys() and all(equal(left[key], right[key], tolerance) for key in left)
    if kind is list:
        return len(left) == len(right) and all(equal(*pair, tolerance) for pair in zip(left, right, strict=True))
    return bool(left == right)


def _same_number(left: float, right: float, tolerance: float) -> bool:
    if repr(left) == repr(right) or exact(left) == exact(right):
        return True
    try:
        return bool(tolerance) and abs(exact(left) - exact(right)) <= exact(tolerance)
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
