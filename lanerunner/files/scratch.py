"""Making and removing lanerunner's own folders."""

import os
from contextlib import suppress
from pathlib import Path


def make_ignored(folder: Path) -> Path:
    """Create a folder that ignores itself in git."""
    ignore = folder / ".gitignore"
    if not ignore.exists() or not ignore.stat().st_size:
        folder.mkdir(parents=True, exist_ok=True)
        ignore.write_bytes(b"*\n")
    return folder


def remove_tree(path: str | Path) -> None:
    """Remove a folder as far as possible, even if a command made parts of it read-only."""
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
