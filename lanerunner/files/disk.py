"""Whole files: reading them, atomic writes, safe names, and making and removing lanerunner's own folders."""

import os
import re
import stat
from contextlib import suppress
from pathlib import Path

from lanerunner.files.blob import sha256


def content_of(file: Path) -> bytes | None:
    """A file's bytes; None if no regular file is there."""
    if not file.is_file():
        return None
    return file.read_bytes()


def write_atomically(path: Path, data: bytes) -> None:
    """Writes so that a reader sees the old file or the new one. A device or a pipe is written directly."""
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


def make_ignored(folder: Path) -> Path:
    """Creates a folder that ignores itself in git."""
    ignore = folder / ".gitignore"
    if not ignore.exists() or not ignore.stat().st_size:
        folder.mkdir(parents=True, exist_ok=True)
        ignore.write_bytes(b"*\n")
    return folder


def remove_tree(path: str | Path) -> None:
    """Removes a folder as far as possible, even if a command made parts of it read-only."""
    try:
        os.rmdir(path)
    except FileNotFoundError:
        pass
    except OSError:
        import shutil

        shutil.rmtree(path, ignore_errors=True)
        if os.path.isdir(path) and not os.path.islink(path):
            _make_writable(str(path))
            shutil.rmtree(path, ignore_errors=True)


def _make_writable(folder: str) -> None:
    with suppress(OSError):
        os.chmod(folder, 0o700)
        for entry in list(os.scandir(folder)):
            if entry.is_dir(follow_symlinks=False):
                _make_writable(entry.path)
