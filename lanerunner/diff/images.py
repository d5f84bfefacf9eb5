"""How two images differ."""

from collections.abc import Iterator
from functools import reduce

from lanerunner.diff.values import Labels
from lanerunner.formats.decode import DecodeError
from lanerunner.formats.image import frames
from lanerunner.formats.registry import parse


def of_images(old: bytes, new: bytes, labels: Labels) -> Iterator[str]:
    """Nothing, if one of the two can't be read."""
    try:
        before, after = list(frames(old)), list(frames(new))
    except DecodeError:
        return
    if len(before) != len(after):
        yield f"image: {labels[0]} {len(before):,} frames, {labels[1]} {len(after):,}"
        return
    from PIL import ImageChops

    for number, (left, right) in enumerate(zip(before, after, strict=True), 1):
        title = "image" if len(before) == 1 else f"image, frame {number}"
        if left.size != right.size:
            yield f"{title}: {labels[0]} {left.width}x{left.height} pixels, {labels[1]} {right.width}x{right.height}"
        elif left.tobytes() == right.tobytes():
            continue
        elif left.mode == right.mode == "RGBA":
            apart = reduce(ImageChops.lighter, ImageChops.difference(left, right).split())
            counts, (x, y, x_end, y_end) = apart.histogram(), apart.getbbox() or (0, 0, 0, 0)
            most = max(level for level, count in enumerate(counts) if count)
            yield (
                f"{title}: {sum(counts[1:]):,} of {sum(counts):,} pixels differ, by up to {most} of 255, "
                f"within x {x} to {x_end - 1} and y {y} to {y_end - 1}"
            )
        else:
            yield f"{title}: the pixels differ"
        return
    yield "image: the same pixels, in another encoding or with other metadata (`format: image` would ignore that)"


def same_pixels(old: bytes, new: bytes) -> bool:
    try:
        return bool(parse(old, "image") == parse(new, "image"))
    except DecodeError:
        return False
