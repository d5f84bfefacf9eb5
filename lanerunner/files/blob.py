"""Bytes of any size: in memory while small, in a file when large."""

import io
import itertools
import os
from contextlib import suppress
from typing import BinaryIO, NamedTuple

IN_MEMORY = 1 << 20
MAX_STORED = 4 << 20
"""The largest output of which a pin holds a copy."""
MAX_DIFFED = 64 << 20
_spill_numbers = itertools.count()


def sha256(data: bytes) -> str:
    import hashlib

    return hashlib.sha256(data).hexdigest()


class Blob:
    """Bytes, or the path of a file that holds them. A file that the blob owns goes when the blob does."""

    __slots__ = ("_digest", "_source", "owned", "size")

    def __init__(self, source: bytes | str, *, owned: bool = False) -> None:
        self._source = source
        self.owned = owned
        self._digest: str | None = None
        if isinstance(source, bytes):
            self.size = len(source)
        else:
            self.size = os.path.getsize(source)

    def __del__(self) -> None:
        if self.owned:
            with suppress(OSError):
                os.unlink(self._source)

    def open(self) -> BinaryIO:
        if isinstance(self._source, bytes):
            return io.BytesIO(self._source)
        return open(self._source, "rb")

    def read(self) -> bytes:
        if isinstance(self._source, bytes):
            return self._source
        with self.open() as stream:
            return stream.read()

    def head(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def tail(self, size: int) -> bytes:
        with self.open() as stream:
            stream.seek(max(0, self.size - size))
            return stream.read()

    def sha256(self) -> str:
        if self._digest is None:
            if isinstance(self._source, bytes):
                self._digest = sha256(self._source)
            else:
                import hashlib

                with open(self._source, "rb", buffering=0) as stream:
                    self._digest = hashlib.file_digest(stream, "sha256").hexdigest()
        return self._digest

    def detached(self, scratch: str) -> "Blob":
        """The same bytes, safe from later changes to the file that they came from."""
        if self.owned or isinstance(self._source, bytes):
            return self
        if self.size <= IN_MEMORY:
            return Blob(self.read())
        path = _spill_path(scratch)
        self.save(path)
        return Blob(path, owned=True)

    def save(self, path: str) -> None:
        if isinstance(self._source, str):
            import shutil

            shutil.copyfile(self._source, path)
        else:
            with open(path, "wb") as stream:
                stream.write(self._source)


class BlobWriter:
    """Collects chunks into a Blob, moving to a file in `scratch` once they outgrow memory."""

    __slots__ = ("_chunks", "_file", "_scratch", "size")

    def __init__(self, scratch: str) -> None:
        self._scratch = scratch
        self._chunks: list[bytes] = []
        self._file: BinaryIO | None = None
        self.size = 0

    def write(self, chunk: bytes) -> None:
        self.size += len(chunk)
        self._chunks.append(chunk)
        if self.size > IN_MEMORY:
            if self._file is None:
                self._file = open(_spill_path(self._scratch), "wb")  # noqa: SIM115 - closed by finish
            self._file.writelines(self._chunks)
            self._chunks.clear()

    def finish(self) -> Blob:
        if self._file is None:
            return Blob(b"".join(self._chunks))
        self._file.close()
        return Blob(self._file.name, owned=True)


class Document(NamedTuple):
    """One piece of a subject: a stream or a file."""

    name: str
    """`stdout`, `stderr`, a path from the root, or one that starts with `$LANE_OUT/`."""
    blob: Blob


def _spill_path(scratch: str) -> str:
    return f"{scratch}/blob-{next(_spill_numbers)}"
