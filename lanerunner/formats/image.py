"""`format: image`: the size of a picture and the digest of its pixels, whatever its encoding and metadata."""

import hashlib
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from lanerunner.files.blob import Blob
from lanerunner.formats.decode import DecodeError, TooLarge, Unreadable
from lanerunner.formats.registry import Options

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_PIXELS = 64_000_000
_TOO_MANY = f"has more than the limit of {MAX_PIXELS:,} pixels"
_KINDS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "PPM", "ICO")


def read(blob: Blob, options: Options) -> dict[str, Any]:
    digest, sizes = hashlib.sha256(), []
    for frame in frames(blob.read()):
        digest.update(frame.tobytes())
        sizes.append(frame.size)
    return {"width": sizes[0][0], "height": sizes[0][1], "sha256": digest.hexdigest()}


def frames(data: bytes) -> Iterator["Image"]:
    """Each frame as 8-bit RGBA. Deeper grey values, which that would clip, stay 32-bit integers or floats."""
    try:
        from PIL import Image, ImageSequence
    except ImportError:
        raise Unreadable("can't be read without Pillow", next_step="pip install 'lanerunner[image]'") from None
    pixels = 0
    with _errors_explained(), Image.open(io.BytesIO(data), formats=_KINDS) as image:
        for frame in ImageSequence.Iterator(image):
            pixels += frame.width * frame.height
            if pixels > MAX_PIXELS:
                raise TooLarge(_TOO_MANY)
            yield frame.convert(frame.mode[0] if frame.mode[0] in "IF" else "RGBA")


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
