"""Finds the project's own Python packages that are installed with other code than the checkout has."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lanerunner.caller import redirect
from lanerunner.process.python_path import Origins, hook_for
from lanerunner.vcs.top import top_of


class Install(NamedTuple):
    """A package from another checkout of the project, or a copy from this one that has grown old."""

    name: str
    environment: str
    checkout: Path
    """The top of the one that it was installed from."""
    compiled_copy: bool


def warnings(installs: list[Install], *, red: bool) -> Iterator[str]:
    """What was put right is told only if it may explain a red."""
    names: dict[tuple[str, Path, bool], list[str]] = {}
    for one in sorted(installs):
        if red or one.compiled_copy:
            names.setdefault((one.environment, one.checkout, one.compiled_copy), []).append(one.name)
    for (environment, checkout, compiled), group in names.items():
        fact = f"what {environment} has of {', '.join(group)} was installed from {checkout}, and is not today's code"
        effect = "it is compiled, so runs still load it" if compiled else "runs load this checkout's sources instead"
        yield f"{fact}; {effect}. For what a build makes, install it again from here"


def outdated_installs(root: Path) -> list[Install]:
    """In the environment of the `python3` on PATH. Any other may be meant to hold another version."""
    folder = next((one for one in os.get_exec_path() if os.path.exists(f"{one}/python3")), None)
    if folder is None:
        return []
    prefix, top, found = os.path.realpath(os.path.dirname(folder)), top_of(root).resolve(), []
    for python in sorted(os.listdir(f"{prefix}/lib")) if os.access(f"{prefix}/lib", os.R_OK | os.X_OK) else ():
        for record in redirect.distributions(f"{prefix}/lib/{python}/site-packages") if "python" in python else ():
            if not (origin := redirect.origin_of(record)):
                continue
            name, own = os.path.basename(record).partition("-")[0], Path(origin).is_relative_to(top)
            checkout, copy = top if own else top_of(Path(origin)), redirect.copy_of(record, origin)
            if _edited_since(record, copy) if own else _declares(top / Path(origin).relative_to(checkout), name):
                found.append(Install(name, prefix, checkout, bool(copy and copy[2])))
    return found


def origins(installs: list[Install], folder: Path) -> Origins:
    """For each, the environment, and what `folder` is in the checkout that it came from."""
    inside = folder.resolve().relative_to(top_of(folder.resolve()))
    return tuple(dict.fromkeys((one.environment, str(one.checkout / inside)) for one in installs))


def hook(installs: list[Install], root: Path, scratch: Path) -> tuple[str, ...]:
    """The folders for PYTHONPATH that put the checkout's own code in their place."""
    top = top_of(root)
    return (hook_for(origins(installs, top), top, scratch),) if installs else ()


def _edited_since(record: str, copy: tuple[str, list[str], bool] | None) -> bool:
    """Times come first, since a build may rewrite a module."""
    if copy is None:
        return False
    source, site, installed_at = Path(copy[0]), Path(record).parent, os.path.getmtime(f"{record}/RECORD")
    newer = (file for file in copy[1] if (source / file).is_file() and (source / file).stat().st_mtime >= installed_at)
    return any(redirect.text_of(str(source / file)) != redirect.text_of(str(site / file)) for file in newer)


def _declares(folder: Path, name: str) -> bool:
    """Whether this is the folder of that distribution."""
    spelled = "[-_.]+".join(map(re.escape, name.split("_")))
    named = re.compile(rf"""\bname\s*=\s*["']?{spelled}(?![\w.-])""", re.IGNORECASE)
    manifests = ("pyproject.toml", "setup.cfg", "setup.py")
    return any(named.search(redirect.text_of(str(folder / file))) for file in manifests)
