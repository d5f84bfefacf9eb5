"""`format: archive`: the members of a zip or a tar, read in a stream and never extracted."""

import bz2
import gzip
import hashlib
import lzma
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from typing import IO, Any, NamedTuple, cast

from lanerunner.files.blob import Blob
from lanerunner.formats.decode import DecodeError, TooLarge, Unexpected, Unreadable
from lanerunner.formats.registry import Options
from lanerunner.units import show_size

MAX_MEMBERS = 100_000
ALWAYS_UNPACKED = 256 << 20
MAX_RATIO = 100
"""Beyond ALWAYS_UNPACKED, an archive may unpack to this many times its own size."""
MAX_HEADER = 16 << 20
_CHUNK = 1 << 20
_COMPRESSIONS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\0": lzma.open,
}
_SPECIAL = {
    tarfile.LNKTYPE: "hard link",
    tarfile.FIFOTYPE: "fifo",
    tarfile.CHRTYPE: "character device",
    tarfile.BLKTYPE: "block device",
}


class Member(NamedTuple):
    name: str
    fields: dict[str, Any]
    open: Callable[[], IO[bytes] | None] | None
    """For a regular file. It can be read only until the next member is taken."""


def read(blob: Blob, options: Options) -> dict[str, dict[str, Any]]:
    if not (members := listing(blob)):
        options.warn("the archive has no members")
    return dict(sorted(members.items()))


def listing(
    blob: Blob, keep: Callable[[str, bytes], None] | None = None, largest: int = _CHUNK
) -> dict[str, dict[str, Any]]:
    """Each member's fields, in the archive's order. `keep` gets the name and content of each file up to `largest`."""
    found: dict[str, dict[str, Any]] = {}
    limits = _Limits(blob.size)
    try:
        with blob.open() as stream:
            for member in _members(stream, limits):
                if member.name in found:
                    raise Unexpected(f"has two members named {member.name}")
                found[member.name] = {"sha256": None, "bytes": None, **member.fields}
                if member.open and (content := member.open()):
                    found[member.name] |= _digested(content, partial(keep, member.name) if keep else None, largest)
    except DecodeError:
        raise
    except (NotImplementedError, RuntimeError) as error:
        raise Unreadable(f"can't be unpacked: {error}") from None
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, ValueError) as error:
        raise DecodeError(str(error) or "it is cut short") from None
    return found


def _digested(content: IO[bytes], keep: Callable[[bytes], None] | None, largest: int) -> dict[str, Any]:
    digest, size, chunks = hashlib.sha256(), 0, []
    while chunk := content.read(_CHUNK):
        digest.update(chunk)
        size += len(chunk)
        if keep and size <= largest:
            chunks.append(chunk)
    if keep and size <= largest:
        keep(b"".join(chunks))
    return {"sha256": digest.hexdigest(), "bytes": size}


class _Limits:
    """Holds an archive to the sizes that it declares, before they are unpacked."""

    def __init__(self, packed: int) -> None:
        self.most = max(ALWAYS_UNPACKED, MAX_RATIO * packed)
        self._members = self._bytes = 0

    def admit(self, size: int) -> None:
        self._members += 1
        self._bytes += max(size, 0)
        if self._members > MAX_MEMBERS:
            raise TooLarge(f"has more than the limit of {MAX_MEMBERS:,} members")
        self.check(self._bytes)

    def check(self, size: int) -> None:
        if size > self.most:
            limit = f"{show_size(ALWAYS_UNPACKED)} or {MAX_RATIO} times its own size"
            raise TooLarge(f"unpacks to more than the limit of {limit}", next_step="pin its raw bytes with sha_pin")


class _Guarded:
    """A stream that refuses a huge header or index, which the libraries would hold in memory."""

    def __init__(self, stream: IO[bytes], limits: _Limits) -> None:
        self._stream, self._limits = stream, limits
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
    head = stream.read(512)
    unpack = next((unpack for start, unpack in _COMPRESSIONS.items() if head.startswith(start)), None)
    is_tar = head[257:262] == b"ustar"
    is_zip = not is_tar and not unpack and (head.startswith(b"PK\3\4") or zipfile.is_zipfile(stream))
    if head.startswith(b"\x28\xb5\x2f\xfd"):
        raise Unreadable("is compressed with zstd; only gzip, bzip2 and xz are read")
    stream.seek(0)
    guarded = _Guarded(unpack(stream) if unpack and not is_tar else stream, limits)
    return _of_zip(guarded, limits) if is_zip else _of_tar(guarded, limits)


def _of_zip(stream: _Guarded, limits: _Limits) -> Iterator[Member]:
    with zipfile.ZipFile(cast(IO[bytes], stream)) as archive:
        for info in archive.infolist():
            limits.admit(info.file_size)
        for info in archive.infolist():
            if info.flag_bits & 1:
                raise Unreadable(f"has an encrypted member, {info.orig_filename}")
            mode = info.external_attr >> 16 if info.create_system == 3 else 0
            fields = {
                "mode": f"{stat.S_IMODE(mode):04o}" if mode else None,
                "mtime": "{:04}-{:02}-{:02}T{:02}:{:02}:{:02}".format(*info.date_time),
                "owner": None,
            }
            is_link = stat.S_ISLNK(mode) and info.file_size <= _CHUNK
            if is_link:
                with archive.open(info) as target:
                    fields["target"] = target.read(_CHUNK).decode("utf-8", "surrogateescape")
            is_folder = info.orig_filename.endswith("/") and not info.file_size
            opener = None if is_link or is_folder else partial(archive.open, info)
            yield Member(info.orig_filename, fields, opener)


def _of_tar(stream: _Guarded, limits: _Limits) -> Iterator[Member]:
    def next_header() -> tarfile.TarInfo | None:
        with stream.one_header():
            return archive.next()

    with ExitStack() as stack:
        with stream.one_header():
            archive = stack.enter_context(tarfile.TarFile(fileobj=cast(IO[bytes], stream), encoding="utf-8"))
        while info := next_header():
            limits.admit(info.size)
            names = f" ({info.uname}:{info.gname})" if info.uname or info.gname else ""
            fields = {
                "mode": f"{stat.S_IMODE(info.mode):04o}",
                "mtime": _moment(info.mtime),
                "owner": f"{info.uid}:{info.gid}{names}",
            }
            if info.issym() or info.islnk():
                fields["target"] = info.linkname
            if info.type in _SPECIAL:
                numbers = f" {info.devmajor},{info.devminor}" if info.ischr() or info.isblk() else ""
                fields["type"] = _SPECIAL[info.type] + numbers
            is_file = not (info.isdir() or info.issym() or info.type in _SPECIAL)
            opener = partial(archive.extractfile, info) if is_file else None
            yield Member(info.name + "/" * info.isdir(), fields, opener)
    # tarfile takes a damaged or missing header for the end. Reading on also verifies the compression's checksum.
    if stream.last != bytes(512):
        raise DecodeError("it is cut short, or a member's header is damaged")
    while rest := stream.read(_CHUNK):
        if rest.count(0) != len(rest):
            raise DecodeError("more data follows its end")


def _moment(seconds: float) -> str:
    with suppress(OverflowError, OSError, ValueError):
        return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")
    return str(seconds)
