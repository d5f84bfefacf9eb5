"""Writing files so that a reader sees the old one or the new one, and naming them safely."""

import os
import re
import stat
from contextlib import suppress
from pathlib import Path

from lanerunner.files.blob import sha256


def write_atomically(path: Path, data: bytes) -> None:
    """Write beside the file, then rename. A device or a pipe, such as /dev/stdout, is written directly."""
    with suppress(FileNotFoundError):
        if not stat.S_ISREG(path.lstat().st_mode):
            path.write_bytes(data)
            return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.urandom(4).hex()}.partial")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


def slug(name: str) -> str:
    """A file name for any id: readable, short, and distinct even where the file system ignores case."""
    readable = re.sub(r"[^a-z0-9_]+", "-", name.lower()).strip("-")[:60] or "case"
    return f"{readable}-{sha256(name.encode('utf-8', 'surrogatepass'))[:8]}"
