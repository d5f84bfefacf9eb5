"""What kind of file some bytes are, by their start, without loading its reader."""

import re
from contextlib import suppress

UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")
GZIP = b"\x1f\x8b"
HEAD = 4096
"""So many bytes are enough to tell."""
LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_IMAGES = {b"\x89PNG": "image/png", b"\xff\xd8\xff": "image/jpeg", b"GIF8": "image/gif"}
_KEY_MARKS = (
    b"PRIVATE KEY----",
    b"PRIVATE KEY ----",
    b"PRIVATE KEY BLOCK-",
    b"PuTTY-User-Key-File-",
    b"AGE-SECRET-KEY-1",
)
"""PEM and OpenSSH, SSH2, OpenPGP, PuTTY, and age."""
_BINARY_KEY = rb"(?s)\x30(?:[\x20-\x80]|\x81.|\x82..)\x02\x01[\x00\x01\x03][\x02\x04\x30]|\xfe\xed\xfe\xed"
"""How a key in DER starts (PKCS #1, #8 and #12, and SEC 1), and a Java key store."""


def is_archive(data: bytes) -> bool:
    """Whether the bytes start a zip or a tar. bzip2 and xz are costly to look into, and are taken to hold one."""
    if data.startswith(GZIP):
        import zlib

        with suppress(zlib.error):
            data = zlib.decompressobj(wbits=31).decompress(data[:HEAD], 512)
    bzip2 = data.startswith(b"BZh") and data[4:10] == b"1AY&SY"
    tar = data[257:262] == b"ustar" and b"\0" in data[:257]
    return bzip2 or tar or data.startswith((b"PK\3\4", b"PK\5\6", b"\xfd7zXZ\0"))


def gzip_time(data: bytes) -> int:
    """The time in a gzip header, in seconds since 1970. 0 if it has none, or if this is no gzip file."""
    if data.startswith(GZIP):
        return int.from_bytes(data[4:8], "little")
    return 0


def image_type(data: bytes) -> str | None:
    """The media type of an image that every browser shows."""
    if data.startswith(b"RIFF") and data[8:12] == b"WEBP":
        return "image/webp"
    return next((kind for start, kind in _IMAGES.items() if data.startswith(start) and b"\0" in data[:HEAD]), None)


def is_binary(data: bytes) -> bool:
    """Text has no NUL, unless it is UTF-16 with a byte-order mark."""
    return b"\0" in data and not data.startswith(UTF16_MARKS)


def holds_private_key(data: bytes) -> bool:
    return any(mark in data for mark in _KEY_MARKS) or bool(re.match(_BINARY_KEY, data))


def is_dotenv(path: str) -> bool:
    """Whether a file has the name of a dotenv file: `.env`, `.env.local`, `prod.env` or `.envrc`."""
    name = path.rpartition("/")[2].lower()
    return name.endswith(".env") or name.startswith(".env.") or name == ".envrc"
