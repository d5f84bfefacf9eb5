"""How two images differ."""

from collections.abc import Iterator
from functools import reduce
from typing import TYPE_CHECKING, Literal

from lanerunner.data.diff.differences import Labels
from lanerunner.data.formats.decode import DecodeError
from lanerunner.data.formats.image import digests_of, duration_of, frames
from lanerunner.data.formats.values import Tolerance, exact

if TYPE_CHECKING:
    from PIL.Image import Image


def of_images(old: bytes, new: bytes, labels: Labels) -> Iterator[str]:
    """Describes the first frame that differs. Gives nothing if one of the images can't be read."""
    try:
        difference = beyond_tolerance(old, new, None, labels)
    except DecodeError:
        return
    yield (
        difference
        or "image: the same pixels, in another encoding or with other metadata (`format: image` would ignore that)"
    )


def _of_pixels(left: "Image", right: "Image", labels: Labels) -> str | None:
    if left.size != right.size:
        return f"{labels[0]} {left.width}x{left.height} pixels, {labels[1]} {right.width}x{right.height}"
    if left.tobytes() == right.tobytes():
        return None
    if left.mode != "RGBA" or right.mode != "RGBA":
        return "the pixels differ"
    largest_by_pixel = _largest_by_pixel(left, right)
    counts = largest_by_pixel.histogram()
    largest = max(level for level, count in enumerate(counts) if count)
    x, y, x_end, y_end = largest_by_pixel.getbbox() or (0, 0, 0, 0)
    return (
        f"{sum(counts[1:]):,} of {sum(counts):,} pixels differ, by up to {largest} of 255, "
        f"within x {x} to {x_end - 1} and y {y} to {y_end - 1}"
    )


def same_pixels(old: bytes, new: bytes) -> bool:
    """Whether `format: image` would give the same for both."""
    try:
        return digests_of(old) == digests_of(new)
    except DecodeError:
        return False


def beyond_tolerance(old: bytes, new: bytes, tolerance: Tolerance | None, labels: Labels) -> str | None:
    """Describes the first frame that differs by more than the tolerance, if one does. Raises DecodeError."""
    before, after = list(frames(old)), list(frames(new))
    if len(before) != len(after):
        return f"image: {labels[0]} {len(before):,} frames, {labels[1]} {len(after):,}"
    animated = len(before) > 1
    for number, (left, right) in enumerate(zip(before, after, strict=True), 1):
        difference = _beyond_in_frame(left, right, tolerance, labels)
        if not difference and animated and duration_of(left) != duration_of(right):
            difference = f"{labels[0]} {duration_of(left)} ms, {labels[1]} {duration_of(right)} ms"
        if difference:
            if animated:
                return f"image, frame {number}: {difference}"
            return f"image: {difference}"
    return None


def _beyond_in_frame(left: "Image", right: "Image", tolerance: Tolerance | None, labels: Labels) -> str | None:
    difference = _of_pixels(left, right, labels)
    if difference is None or tolerance is None or left.size != right.size or left.mode != right.mode:
        return difference
    if left.mode == "RGBA":
        counts = _largest_by_pixel(left, right).histogram()
        beyond = sum(count for level, count in enumerate(counts) if level > tolerance.abs)
    else:
        kind: Literal["i", "f"] = "i" if left.mode == "I" else "f"
        levels = zip(memoryview(left.tobytes()).cast(kind), memoryview(right.tobytes()).cast(kind), strict=True)
        # Written with `not`, so that a NaN counts as beyond the tolerance.
        beyond = sum(not abs(old_level - new_level) <= tolerance.abs for old_level, new_level in levels)
    allowed = int(exact(tolerance.pixels) * left.width * left.height / 100)
    if beyond <= allowed:
        return None
    return f"{difference}; {beyond:,} of them by more than {tolerance.abs:g}, where the tolerance allows {allowed:,}"


def _largest_by_pixel(left: "Image", right: "Image") -> "Image":
    """For each pixel, the largest difference in one of its channels."""
    from PIL import ImageChops

    return reduce(ImageChops.lighter, ImageChops.difference(left, right).split())
