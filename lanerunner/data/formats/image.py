"""`format: image`: the size of a picture and the digest of its pixels, whatever its encoding and metadata."""

import hashlib
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from lanerunner.data.formats.decode import DecodeError, TooLarge, Unreadable
from lanerunner.errors import install_step
from lanerunner.files.blob import Blob
from lanerunner.lane import ViewSpec

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_PIXELS = 64_000_000
_TOO_MANY = f"has more than the limit of {MAX_PIXELS:,} pixels"
_KINDS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "PPM", "ICO")


def read(blob: Blob, view: ViewSpec) -> dict[str, Any]:
    digests = digests_of(blob.read())
    return {"width": digests.width, "height": digests.height, "sha256": digests.whole}


class Digests(NamedTuple):
    width: int
    height: int
    """Of the first frame."""
    whole: str
    """Of the pixels and, if there are several frames, of each one's size and duration."""
    pixels: str
    """Of the pixels alone. Release 0.2 pinned animations by this."""


def digests_of(data: bytes) -> Digests:
    pixels = hashlib.sha256()
    shapes = []
    for frame in frames(data):
        pixels.update(frame.tobytes())
        shapes.append((frame.width, frame.height, duration_of(frame)))
    whole = pixels.copy()
    if len(shapes) > 1:
        whole.update("".join(f"{width}x{height} {duration}\n" for width, height, duration in shapes).encode())
    width, height, _ = shapes[0]
    return Digests(width, height, whole.hexdigest(), pixels.hexdigest())


def duration_of(frame: "Image") -> str:
    """How many milliseconds a frame is shown; 0 in a format without durations. Digests hold this spelling."""
    return f"{frame.info.get('duration') or 0:.3f}".rstrip("0").removesuffix(".")


def is_animation(data: bytes) -> bool:
    """Whether an image that can be read has several frames. It decodes no pixels."""
    from PIL import Image

    with _errors_explained(), Image.open(io.BytesIO(data), formats=_KINDS) as image:
        return bool(getattr(image, "is_animated", False))


def frames(data: bytes) -> Iterator["Image"]:
    """Each frame as 8-bit RGBA. Deeper grey, which that would clip, stays 32-bit integers (I) or floats (F)."""
    try:
        from PIL import Image, ImageSequence
    except ImportError:
        raise Unreadable("can't be read without Pillow", next_step=install_step("image")) from None
    pixels = 0
    with _errors_explained(), Image.open(io.BytesIO(data), formats=_KINDS) as image:
        for frame in ImageSequence.Iterator(image):
            pixels += frame.width * frame.height
            if pixels > MAX_PIXELS:
                raise TooLarge(_TOO_MANY)
            depth = frame.mode[0]
            mode = depth if depth in ("I", "F") else "RGBA"
            yield frame.convert(mode)


@contextmanager
def _errors_explained() -> Iterator[None]:
    from PIL import Image, UnidentifiedImageError

    warnings.filterwarnings("ignore", module=r"PIL\.")
    try:
        yield
    except Image.DecompressionBombError:
        raise TooLarge(_TOO_MANY) from None
    except UnidentifiedImageError:
        raise DecodeError(f"it is none of {', '.join(_KINDS)}") from None
    except (DecodeError, MemoryError):
        raise
    except Exception as error:  # Pillow's decoders raise many kinds for a damaged file
        raise DecodeError(str(error)) from None
