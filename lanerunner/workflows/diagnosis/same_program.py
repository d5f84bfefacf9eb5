"""Signs that the other side of a race would run today's program, which would race it against itself."""

import glob
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from lanerunner.model import Project
from lanerunner.process.python_path import HOOK
from lanerunner.process.spawn import Command
from lanerunner.vcs.search_paths import BUILD_PATHS

_INSTALLED = ("pyvenv.cfg", "conda-meta")
_LIBRARY = re.compile(r"\.(?:so[.\d]*|jar|class)$")


def program_of(command: Command) -> str:
    """The real path of the program that a command starts first."""
    program = command.executable or command.argv[0]
    found = shutil.which(program, path=command.env.get("PATH", os.defpath)) if "/" not in program else program
    return os.path.realpath(os.path.join(command.cwd, found or program))


def libraries_of(command: Command) -> Iterator[str]:
    """The real paths of the compiled code that its environment points to."""
    for entry in (entry for name in BUILD_PATHS for entry in command.env.get(name, "").split(os.pathsep)):
        if os.path.isabs(entry):
            place = entry.removesuffix("*")
            files = glob.glob(f"{glob.escape(place)}/*") or [place]
            yield from map(os.path.realpath, filter(_LIBRARY.search, files))


def from_checkout(programs: Iterable[str], top: Path, own: Iterable[Path]) -> str | None:
    """A program that lies in the checkout, and is no installed dependency. `own` are lanerunner's folders."""
    top, own = top.resolve(), [folder.resolve() for folder in own]
    for program in map(Path, sorted(programs)):
        if not program.is_relative_to(top) or not program.is_file() or any(map(program.is_relative_to, own)):
            continue
        inside = program.relative_to(top)
        folders = [top / parent for parent in inside.parents[:-1]]
        installed = any((folder / mark).exists() for folder in folders for mark in _INSTALLED)
        if not installed and "node_modules" not in inside.parts:
            return str(inside)
    return None


def shadow_modules(empty: Project, tree: Project) -> None:
    """Give an empty tree a module that exits, for each one that the commit's tree puts first on Python's path.

    Without them, an editable install would lead a run in the empty tree to the checkout, as it doesn't in the other.
    """
    for source, target in zip(map(Path, tree.python_path), map(Path, empty.python_path), strict=True):
        for module in (*source.glob("*.py"), *source.glob("*/__init__.py")) if source.name != HOOK else ():
            stub = target / module.relative_to(source)
            stub.parent.mkdir(parents=True, exist_ok=True)
            stub.write_text("raise SystemExit(97)\n")
