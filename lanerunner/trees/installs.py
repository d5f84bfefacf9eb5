"""Finds the Python packages that were installed from this project, or from another work tree of it."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lanerunner.trees.redirect import Distribution, distributions, text_of
from lanerunner.trees.top import environment_around, top_of

_SITES = ("lib/py*/site-packages", "local/lib/py*/dist-packages", "versions/*/lib/py*/site-packages")
"""Where packages are installed: as a rule, by Debian's Python, and behind pyenv's shims."""


class Install(NamedTuple):
    name: str
    environment: Path
    origin: Path
    """The folder that it was installed from."""
    work_tree: Path
    """The top of the work tree that holds that folder."""
    needs_redirect: bool
    """Left alone, Python would import something other than the checkout's sources."""
    needs_build: bool = False
    """It is a copy that the sources can't replace: it is compiled, say."""
    programs: frozenset[str] = frozenset()
    """Those that were copied or compiled into the environment. An entry point's script is none: it holds no code."""
    installation: tuple[int, int] = (0, 0)
    """Differs each time that the package is installed."""

    def folder_in(self, top: Path) -> Path:
        """Where another work tree has the package."""
        return top / self.origin.relative_to(self.work_tree)


def installs_in(environment: Path, top: Path) -> Iterator[Install]:
    """The packages of the project at `top` that an environment has."""
    for site in sorted(site for pattern in _SITES for site in environment.glob(pattern)):
        for package in distributions(str(site), str(top)):
            name, origin = os.path.basename(package.record).partition("-")[0], Path(package.origin)
            work_tree = _work_tree_of(name, origin, top)
            if work_tree is None:
                continue
            programs = _programs_of(package)
            has_no_sources = package.modules and not package.sources
            needs_build = not package.editable and bool(package.compiled or programs or has_no_sources)
            needs_redirect = not needs_build and (work_tree != top or bool(package.modules))
            status = os.stat(f"{package.record}/direct_url.json")
            installation = status.st_ino, status.st_ctime_ns
            yield Install(name, environment, origin, work_tree, needs_redirect, needs_build, programs, installation)
        for name, origin in _egg_links(site):
            if work_tree := _work_tree_of(name, origin, top):
                yield Install(name, environment, origin, work_tree, needs_redirect=work_tree != top)


def _egg_links(site: Path) -> Iterator[tuple[str, Path]]:
    """The name and folder of each editable install that older versions of pip made by `setup.py develop`."""
    with suppress(OSError):
        for file in os.listdir(site):
            if file.endswith(".egg-link"):
                sources_and_project = text_of(f"{site}/{file}").splitlines()
                yield file.removesuffix(".egg-link").replace("-", "_"), Path(*sources_and_project).resolve()


def _work_tree_of(name: str, origin: Path, top: Path) -> Path | None:
    """The work tree that a package came from, if it is the project's. One may lie inside another, or be gone."""
    other = origin
    if origin.exists():
        other = top_of(origin)
    if other != top and _declares(top / origin.relative_to(other), name):
        return other
    if origin.is_relative_to(top) and not environment_around(origin, top):
        return top
    return None


def _declares(folder: Path, name: str) -> bool:
    """Whether this is the folder of that distribution."""
    spelled = "[-_.]+".join(map(re.escape, name.split("_")))
    named = re.compile(rf"""\bname\s*=\s*["']?{spelled}(?![\w.-])""", re.IGNORECASE)
    manifests = ("pyproject.toml", "setup.cfg", "setup.py")
    return any(named.search(text_of(str(folder / file))) for file in manifests)


def _programs_of(package: Distribution) -> frozenset[str]:
    installed = {os.path.basename(file) for file in package.files if os.path.dirname(file).endswith("../bin")}
    declared = re.findall(r"(?m)^(\S+?) *=", text_of(f"{package.record}/entry_points.txt"))
    return frozenset(installed.difference(declared))
