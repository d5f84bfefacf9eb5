"""`format: archive`: the members of a zip or a tar, read in a stream and never extracted."""

import bz2
import gzip
import hashlib
import io
import lzma
import stat
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from typing import IO, Any, NamedTuple, cast

from lanerunner.data.formats.decode import DecodeError, TooLarge, Unexpected, Unreadable
from lanerunner.data.formats.signatures import GZIP
from lanerunner.files.blob import Blob
from lanerunner.lane import ViewSpec
from lanerunner.units import show_size

MAX_MEMBERS = 100_000
ALWAYS_UNPACKED = 256 << 20
MAX_RATIO = 100
"""Beyond ALWAYS_UNPACKED, an archive may unpack to this many times its own size."""
MAX_HEADER = 16 << 20
MAX_DICTIONARY = 256 << 20
"""What an LZMA member may keep in memory of the bytes that it has given."""
_CHUNK = 1 << 20
_TAR_BLOCK = 512
_ZIP_MADE_ON_UNIX = 3
_ZIP_ENCRYPTED = 1
_COMPRESSIONS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    GZIP: gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\0": lzma.open,
}
_SPECIAL = {
    tarfile.LNKTYPE: "hard link",
    tarfile.FIFOTYPE: "fifo",
    tarfile.CHRTYPE: "character device",
    tarfile.BLKTYPE: "block device",
}

Keep = Callable[[str, bytes], None]


class Member(NamedTuple):
    name: str
    fields: dict[str, Any]
    content: Iterator[bytes] | None
    """The chunks of a regular file. They can be read only until the next member is taken."""


def read(blob: Blob, view: ViewSpec) -> dict[str, dict[str, Any]]:
    return dict(sorted(listing(blob).items()))


def listing(blob: Blob, keep: Keep | None = None, largest: int = _CHUNK) -> dict[str, dict[str, Any]]:
    """Each member's fields, in the archive's order. `keep` gets the name and content of each file up to `largest`."""
    members: dict[str, dict[str, Any]] = {}
    limits = _Limits(blob.size)
    try:
        with blob.open() as stream:
            for member in _members(stream, limits):
                if member.name in members:
                    raise Unexpected(f"has two members named {member.name}")
                members[member.name] = {"sha256": None, "bytes": None, **member.fields}
                if member.content is not None:
                    members[member.name] |= _digested(member.name, member.content, keep, largest)
    except (DecodeError, PermissionError):
        raise
    except (NotImplementedError, RuntimeError) as error:
        raise Unreadable(f"can't be unpacked: {error}") from None
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, ValueError) as error:
        raise DecodeError(str(error) or "it is cut short") from None
    return members


def gunzipped(data: bytes, most: int) -> bytes | None:
    """The content of a lone gzip file. None if it is damaged, or has more than `most` bytes."""
    try:
        with gzip.open(io.BytesIO(data)) as stream:
            content = stream.read(most + 1)
    except (OSError, EOFError, zlib.error):
        return None
    return content if len(content) <= most else None


def _digested(name: str, content: Iterator[bytes], keep: Keep | None, largest: int) -> dict[str, Any]:
    """The fields `sha256` and `bytes` of a file."""
    digest = hashlib.sha256()
    size = 0
    chunks = []
    for chunk in content:
        digest.update(chunk)
        size += len(chunk)
        if keep and size <= largest:
            chunks.append(chunk)
    if keep and size <= largest:
        keep(name, b"".join(chunks))
    return {"sha256": digest.hexdigest(), "bytes": size}


class _Limits:
    """Holds an archive to the sizes that it declares, before they are unpacked."""

    def __init__(self, packed: int) -> None:
        self.most = max(ALWAYS_UNPACKED, MAX_RATIO * packed)
        self._members = self._bytes = 0

    def admit(self, size: int) -> None:
        """Counts a member of this size. Raises TooLarge once the archive is past a limit."""
        self._members += 1
        self._bytes += max(size, 0)
        if self._members > MAX_MEMBERS:
            raise TooLarge(f"has more than the limit of {MAX_MEMBERS:,} members")
        self.check(self._bytes)

    def check(self, size: int) -> None:
        if size > self.most:
            limit = f"{show_size(ALWAYS_UNPACKED)} or {MAX_RATIO} times its own size"
            raise TooLarge(f"unpacks to more than the limit of {limit}", next_step="pin its raw bytes with sha_pin")


class _BoundedStream:
    """A stream that refuses a huge header or index, which the libraries would hold in memory."""

    def __init__(self, stream: IO[bytes], limits: _Limits) -> None:
        self._stream = stream
        self._limits = limits
        self.last = b""
        self._header_bytes: int | None = None

    @contextmanager
    def one_header(self) -> Iterator[None]:
        """The reads in this block count together: newer Pythons take a long tar header in pieces."""
        self._header_bytes = 0
        yield
        self._header_bytes = None

    def read(self, size: int = -1) -> bytes:
        self._limits.check(self._stream.tell())
        if size + (self._header_bytes or 0) > MAX_HEADER:
            raise TooLarge(f"has a header or an index of more than the limit of {show_size(MAX_HEADER)}")
        self.last = self._stream.read(MAX_HEADER if size < 0 else size)
        if self._header_bytes is not None:
            self._header_bytes += len(self.last)
        return self.last

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def _members(stream: IO[bytes], limits: _Limits) -> Iterator[Member]:
    head = stream.read(_TAR_BLOCK)
    if head.startswith(b"\x28\xb5\x2f\xfd"):
        raise Unreadable("is compressed with zstd; only gzip, bzip2 and xz are read")
    stream.seek(0)
    if head[257:262] == b"ustar":
        return _of_tar(_BoundedStream(stream, limits), limits)
    for start, unpack in _COMPRESSIONS.items():
        if head.startswith(start):
            return _of_tar(_BoundedStream(unpack(stream), limits), limits)
    if head.startswith(b"PK\3\4") or zipfile.is_zipfile(stream):
        return _of_zip(cast(IO[bytes], _BoundedStream(stream, limits)), limits)
    stream.seek(0)
    return _of_tar(_BoundedStream(stream, limits), limits)


def _of_zip(stream: IO[bytes], limits: _Limits) -> Iterator[Member]:
    with zipfile.ZipFile(stream) as archive:
        for info in archive.infolist():
            limits.admit(info.file_size)
        for info in archive.infolist():
            name = info.orig_filename
            if info.flag_bits & _ZIP_ENCRYPTED:
                raise Unreadable(f"has an encrypted member, {name}")
            mode = _unix_mode(info)
            fields: dict[str, Any] = {
                "mode": None,
                "mtime": "{:04}-{:02}-{:02}T{:02}:{:02}:{:02}".format(*info.date_time),
                "owner": None,
            }
            if mode:
                fields["mode"] = f"{stat.S_IMODE(mode):04o}"
            content = _zip_content(archive, stream, info)
            if stat.S_ISLNK(mode) and info.file_size <= _CHUNK:
                fields["target"] = b"".join(content).decode("utf-8", "surrogateescape")
                yield Member(name, fields, None)
            elif name.endswith("/") and not info.file_size:
                yield Member(name, fields, None)
            else:
                yield Member(name, fields, content)


def _unix_mode(info: zipfile.ZipInfo) -> int:
    """A member's file type and permissions; 0 if the archive wasn't made on Unix."""
    if info.create_system != _ZIP_MADE_ON_UNIX:
        return 0
    return info.external_attr >> 16


def _zip_content(archive: zipfile.ZipFile, stream: IO[bytes], info: zipfile.ZipInfo) -> Iterator[bytes]:
    """A member's chunks. zipfile unpacks bzip2 and LZMA without a bound on each step, so those are unpacked here."""
    with archive.open(info) as member:  # this checks the local header
        if info.compress_type not in (zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA):
            yield from _chunks(member)
            return
    stream.seek(info.header_offset + 26)  # the last two fields of the local header
    name_length, extra_length = struct.unpack("<HH", stream.read(4))
    end = stream.seek(name_length + extra_length, io.SEEK_CUR) + info.compress_size

    unpacker = bz2.BZ2Decompressor() if info.compress_type == zipfile.ZIP_BZIP2 else _lzma_unpacker(stream, info)
    left = info.file_size
    checksum = 0
    while left and not unpacker.eof:
        packed = b""
        if unpacker.needs_input:
            packed = stream.read(max(0, min(_CHUNK, end - stream.tell())))
            if not packed:
                raise EOFError
        chunk = unpacker.decompress(packed, min(_CHUNK, left))
        left -= len(chunk)
        checksum = zlib.crc32(chunk, checksum)
        yield chunk
    if checksum != info.CRC:
        raise DecodeError(f"the member {info.orig_filename} doesn't match its checksum")


def _lzma_unpacker(stream: IO[bytes], info: zipfile.ZipInfo) -> lzma.LZMADecompressor:
    """Reads the nine bytes before LZMA data in a zip: a version, a length, and the coder's properties."""
    header = stream.read(9).ljust(9, b"\0")
    _, length, properties, dictionary = struct.unpack("<HHBI", header)
    if length != 5:
        raise DecodeError(f"the member {info.orig_filename} has a damaged LZMA header")
    dictionary = max(4096, min(dictionary, info.file_size))
    if dictionary > MAX_DICTIONARY:
        raise TooLarge(f"has an LZMA dictionary of more than the limit of {show_size(MAX_DICTIONARY)}")
    settings = {"lc": properties % 9, "lp": properties // 9 % 5, "pb": properties // 45, "dict_size": dictionary}
    return lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=[{"id": lzma.FILTER_LZMA1, **settings}])


def _chunks(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(stream.read, _CHUNK), b"")


def _of_tar(stream: _BoundedStream, limits: _Limits) -> Iterator[Member]:
    with ExitStack() as stack:
        with stream.one_header():
            archive = stack.enter_context(tarfile.TarFile(fileobj=cast(IO[bytes], stream), encoding="utf-8"))
        while True:
            with stream.one_header():
                info = archive.next()
            if info is None:
                break
            limits.admit(info.size)
            yield _tar_member(archive, info)
    # tarfile takes a damaged or missing header for the end. Reading on also verifies the compression's checksum.
    if stream.last != bytes(_TAR_BLOCK):
        raise DecodeError("it is cut short, or a member's header is damaged")
    for rest in _chunks(cast(IO[bytes], stream)):
        if rest.count(0) != len(rest):
            raise DecodeError("more data follows its end")


def _tar_member(archive: tarfile.TarFile, info: tarfile.TarInfo) -> Member:
    fields = {
        "mode": f"{stat.S_IMODE(info.mode):04o}",
        "mtime": _iso_time(info.mtime),
        "owner": f"{info.uid}:{info.gid}",
    }
    if info.uname or info.gname:
        fields["owner"] += f" ({info.uname}:{info.gname})"
    if info.issym() or info.islnk():
        fields["target"] = info.linkname
    if info.type in _SPECIAL:
        fields["type"] = _SPECIAL[info.type]
    if info.ischr() or info.isblk():
        fields["type"] += f" {info.devmajor},{info.devminor}"
    if info.isdir():
        return Member(info.name + "/", fields, None)
    if info.issym() or info.type in _SPECIAL:
        return Member(info.name, fields, None)
    content = archive.extractfile(info)
    if not content:
        return Member(info.name, fields, None)
    return Member(info.name, fields, _chunks(content))


def _iso_time(seconds: float) -> str:
    with suppress(OverflowError, OSError, ValueError):
        return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")
    return str(seconds)
