"""Gives the other side of a race the Python bytecode that today's side has.

Under `-B` or PYTHONDONTWRITEBYTECODE no run writes any, so a fresh tree would compile its modules in every round, and
that would hide a slowdown of today's code.
"""

import glob
import os
import shutil
import struct
import sys
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from lanerunner.process.spawn import Command, observe
from lanerunner.vcs import trees


def match(tree: Path, today: Path, scratch: str, halt: threading.Event) -> None:
    """Compile the tree's modules whose namesakes are compiled today, with each Python version that is at hand."""
    wanted = defaultdict(list)
    for name in trees.files_under(tree, "."):
        if name.endswith(".py"):
            for version in set(_compiled_by(today / name)).difference(_compiled_by(tree / name)):
                wanted[version].append(tree / name)
    for version, files in wanted.items():
        if python := sys.executable if version == str(sys.version_info.minor) else shutil.which(f"python3.{version}"):
            listing = Path(scratch, "to-compile")
            listing.write_bytes(b"\n".join(map(bytes, files)))
            argv = (python, "-I", "-m", "compileall", "-qq", "-i", str(listing))
            observe(Command(argv, scratch, dict(os.environ), timeout=600), scratch, halt)


def _compiled_by(source: Path) -> Iterator[str]:
    """The minor versions of Python that have bytecode for a file as it is now."""
    for cached in (source.parent / "__pycache__").glob(f"{glob.escape(source.stem)}.cpython-3*.pyc"):
        with suppress(OSError, struct.error), cached.open("rb") as file:
            by_hash, changed, size = struct.unpack("<4x3I", file.read(16))
            if by_hash or (changed, size) == (int(source.stat().st_mtime), source.stat().st_size):
                yield cached.stem.rpartition("cpython-3")[2]
