"""`tolerance` for what is no JSON number: the numbers in a text, and the channels of an image."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from lanerunner.data.formats.values import Tolerance, equal, read_decimal
from lanerunner.data.views.view import View, format_for
from lanerunner.model import Unchecked

_NUMBER = re.compile(
    r"""(?x)
    (?<![\w.])                                                        # not the end of a name or of a version
    ((?>[-+]?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:\.?[eE][-+]?[0-9]+)?))
    (?![A-Za-z_]*[0-9]|\.[0-9])                                       # a unit may follow, but no more digits
    """
)


def is_picture(view: View) -> bool:
    """Whether the view is of an image, and holds the digest of its pixels."""
    is_image = format_for(view.spec, view.name, data=True) == "image"
    return is_image and type(view.value) is dict and "sha256" in view.value


def has_text_with_number(view: View) -> bool:
    return view.kind == "text" and _NUMBER.search(view.value) is not None


def idle_parts(tolerance: Tolerance, views: list[View]) -> Iterator[Unchecked]:
    """The keys of a tolerance that have nothing to apply to."""
    pictures = sum(map(is_picture, views))
    if tolerance.pixels and not pictures:
        yield Unchecked("`pixels` has no image to apply to", "remove it, or give the case `format: image`")
    if tolerance.pixels >= 100:
        yield Unchecked("`pixels` lets every pixel differ", "give a share under 100%")
    if tolerance.rel and pictures == len(views):
        yield Unchecked("`rel` doesn't apply to an image's channels", "give `abs`, in steps of which there are 255")


def as_expected(
    view: View, expected: Any, tolerance: Tolerance, pictures: Mapping[str, bytes]
) -> tuple[Any, str | None]:
    """Gives the view's value, in which each line that is within the tolerance is replaced by the expected one.

    An exact comparison then finds only the other lines. A picture is compared here, and the second result says how it
    differs, if it does. `pictures` has the expected ones, by the digests of their pixels.
    """
    if view.kind == "text" and isinstance(expected, str):
        return _text_as_expected(view.value, expected, tolerance), None
    if not is_picture(view) or type(expected) is not dict or expected == view.value or view.source is None:
        return view.value, None
    picture = pictures.get(str(expected.get("sha256")))
    if picture is None:
        return view.value, "the expected picture is not at hand, so `tolerance` can't apply to its pixels"
    from lanerunner.data.diff.images import beyond_tolerance

    fault = beyond_tolerance(picture, view.source.read(), tolerance, ("expected", "got"))
    return expected, fault


def _text_as_expected(found: str, expected: str, tolerance: Tolerance) -> str:
    """Pairs the lines from both ends, so that a line that came or went doesn't put all behind it in the diff."""
    lines, wanted = found.split("\n"), expected.split("\n")
    common = min(len(lines), len(wanted))
    for index in range(common):
        if _is_near(wanted[index], lines[index], tolerance):
            lines[index] = wanted[index]
    if len(lines) == len(wanted):
        return "\n".join(lines)
    for index in range(-1, -common - 1, -1):
        if not _is_near(wanted[index], lines[index], tolerance):
            break
        lines[index] = wanted[index]
    return "\n".join(lines)


def _is_near(expected: str, line: str, tolerance: Tolerance) -> bool:
    """Whether two lines have the same words, and numbers within the tolerance between them."""
    if expected == line:
        return True
    wanted, found = _NUMBER.split(expected), _NUMBER.split(line)
    if wanted[::2] != found[::2]:
        return False
    numbers = zip(map(read_decimal, wanted[1::2]), map(read_decimal, found[1::2]), strict=True)
    return all(equal(left, right, tolerance) for left, right in numbers)
