"""Ways in which a gate that holds may be looking at the wrong thing."""

import difflib
import glob
import os
import sys
from collections.abc import Iterator

from lanerunner.imports.gate import Gate


def doubts(gate: Gate, imported: frozenset[str]) -> Iterator[str]:
    for root in gate.roots:
        if root != gate.root and os.path.isfile(f"{root}/__init__.py"):
            name = os.path.relpath(root, gate.root)
            yield f"the root {name} is itself a package; its modules are found from the folder above it"
    packages = sorted(top for top in {name.partition(".")[0] for name in imported} if top and _folders(gate, top))
    for prefix in gate.forbid:
        top, _, rest = prefix.partition(".")
        if folders := _folders(gate, top):
            part = rest.partition(".")[0]
            if part and not any(glob.glob(f"{glob.escape(folder)}/{glob.escape(part)}*") for folder in folders):
                name = os.path.relpath(folders[0], gate.root)
                yield f"forbid: {name} has no module {part}; see that {prefix} is spelled right"
        elif top not in sys.stdlib_module_names:
            for meant in _readings(gate, prefix, packages):
                if any(f"{name}.".startswith(f"{meant}.") for name in imported):
                    yield f"forbid: nothing imports {prefix}, but {meant} is imported; see that you didn't mean that"


def _readings(gate: Gate, prefix: str, packages: list[str]) -> Iterator[str]:
    """What a prefix may have been meant as, if the name of one of the project's packages is misspelled or left out."""
    top, dot, rest = prefix.partition(".")
    for package in packages:
        if difflib.SequenceMatcher(None, top.lower(), package.lower()).ratio() >= 0.75:
            yield f"{package}{dot}{rest}"
        elif _folders(gate, f"{package}/{top}"):
            yield f"{package}.{prefix}"


def _folders(gate: Gate, path: str) -> list[str]:
    return [f"{root}/{path}" for root in gate.roots if os.path.isdir(f"{root}/{path}")]
