"""What kind of file some bytes are, by their start, without loading its reader."""

from contextlib import suppress

UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")
HEAD = 4096
"""So many bytes are enough to tell."""
LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_IMAGES = {b"\x89PNG": "image/png", b"\xff\xd8\xff": "image/jpeg", b"GIF8": "image/gif"}


def is_archive(data: bytes) -> bool:
    """A zip, or a tar. bzip2 and xz can't be looked into so cheaply, and are taken to hold one."""
    if data.startswith(b"\x1f\x8b"):
        import zlib

        with suppress(zlib.error):
            data = zlib.decompressobj(wbits=31).decompress(data[:HEAD], 512)
    bzip2 = data.startswith(b"BZh") and data[4:10] == b"1AY&SY"
    tar = data[257:262] == b"ustar" and b"\0" in data[:257]
    return bzip2 or tar or data.startswith((b"PK\3\4", b"PK\5\6", b"\xfd7zXZ\0"))


def image_type(data: bytes) -> str | None:
    """The media type of an image that every browser shows."""
    if data.startswith(b"RIFF") and data[8:12] == b"WEBP":
        return "image/webp"
    return next((kind for start, kind in _IMAGES.items() if data.startswith(start) and b"\0" in data[:HEAD]), None)


def is_binary(data: bytes) -> bool:
    """Text has no NUL, unless it is UTF-16 with a byte-order mark."""
    return b"\0" in data and not data.startswith(UTF16_MARKS)
