"""Durations, sizes and counts, read as people type them and written as people read them."""

import re
from collections.abc import Mapping

CUT = "…"
"""Marks each place where a value was cut; masking looks for the halves of secrets beside it."""
MASK = "***"
"""Stands for a secret or a needle."""

SECONDS_IN = {
    **dict.fromkeys(("ms", "msec", "millisecond", "milliseconds"), 0.001),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60.0),
    **dict.fromkeys(("h", "hr", "hour", "hours"), 3600.0),
}
_BYTES_IN: dict[str, int] = {
    "b": 1,
    **{f"{prefix}b": 1000**power for power, prefix in enumerate("kmgt", 1)},
    **{f"{prefix}ib": 1024**power for power, prefix in enumerate("kmgt", 1)},
}
_QUANTITY = r"\s*([0-9]{1,15}(?:\.[0-9]+)?|\.[0-9]+)\s*([A-Za-z]*)\s*"


def parse_duration(text: str) -> float:
    """Seconds. A bare number is seconds."""
    return round(_parse_quantity(text, SECONDS_IN, "a duration such as 500ms, 30s, 2m or 1h"), 9)


def parse_size(text: str) -> int:
    """Bytes. A bare number is bytes."""
    return round(_parse_quantity(text, _BYTES_IN, "a size such as 512MiB or 2GB"))


def _parse_quantity(text: str, units: Mapping[str, float], expected: str) -> float:
    match = re.fullmatch(_QUANTITY, text)
    if not match or (match[2] and match[2].lower() not in units):
        raise ValueError(f"{text!r} is not {expected}")
    return float(match[1]) * units.get(match[2].lower(), 1)


def parse_percentage(text: str) -> float:
    """In percent. The sign is needed, since a bare 0.5 could mean two things."""
    match = re.fullmatch(r"\s*([0-9]{1,9}(?:\.[0-9]+)?|\.[0-9]+)\s*%\s*", text)
    if not match:
        raise ValueError(f"{text!r} is not a percentage such as 5% or 2.5%")
    return float(match[1])


def show_duration(seconds: float) -> str:
    if seconds < 0.01:
        return f"{round(seconds * 1000, 1):g}ms"
    if seconds < 0.9995:
        return f"{round(seconds * 1000, 0):g}ms"
    digits = 2 if seconds < 10 else 1
    return f"{round(seconds, digits):.12g}s"


def show_size(size: float) -> str:
    for unit, scale in (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
        if size >= scale:
            return f"{round(size / scale, 1):g}{unit}"
    return f"{size:.0f}B"


def plural(count: int, noun: str) -> str:
    if count == 1:
        return f"{count:,} {noun}"
    return f"{count:,} {noun}s"
