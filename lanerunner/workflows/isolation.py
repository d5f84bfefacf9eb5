"""Keeps commands in a scratch tree from finding what only the user's checkout has."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lanerunner.model import Project
from lanerunner.vcs import git, trees
from lanerunner.vcs.search_paths import LIBRARY_PATHS

_SEARCH_PATHS = ("PATH", *LIBRARY_PATHS)


@contextmanager
def cut_off(scratch: Project, project: Project) -> Iterator[None]:
    """Folders of the checkout on PATH and the like become the tree's. A virtual environment also stays."""
    checkout, tree = git.top_of(project.root), trees.top_of(scratch.root)

    def moved(entry: str) -> list[str]:
        folder = Path(os.path.realpath(entry))
        if not os.path.isabs(entry) or not folder.is_relative_to(checkout):
            return [entry]
        return [str(tree / folder.relative_to(checkout)), *([entry] if (folder.parent / "pyvenv.cfg").exists() else [])]

    before = {name: os.environ[name] for name in _SEARCH_PATHS if name in os.environ}
    for name, value in before.items():
        os.environ[name] = os.pathsep.join(new for entry in value.split(os.pathsep) for new in moved(entry))
    try:
        yield
    finally:
        os.environ.update(before)


def without_lost_modules(scratch: Project, project: Project) -> Project:
    """Python modules that the tree lacks can't be imported, although an editable install leads to the checkout's."""
    stubs = trees.top_of(scratch.root).parent.parent / "lost-modules"
    stubs.mkdir(exist_ok=True)
    for name in _modules(project.root) - _modules(scratch.root) - sys.stdlib_module_names:
        if not any((scratch.root / folder / name).is_dir() for folder in (".", "src")):
            message = f"No module named {name!r} in this tree; only the checkout has it"
            (stubs / f"{name}.py").write_text(f"raise ModuleNotFoundError({message!a}, name={name!a})\n")
    return scratch._replace(python_path=(*scratch.python_path, str(stubs)))


def _modules(root: Path) -> set[str]:
    folders = (root, root / "src")
    packages = (file.parent.name for folder in folders for file in folder.glob("*/__init__.py"))
    return {*packages, *(file.stem for folder in folders for file in folder.glob("*.py"))}
