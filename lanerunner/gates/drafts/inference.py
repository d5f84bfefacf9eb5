"""Gates that hold a folder's imports as they stand: its layers, what it uses, and that it has no cycle."""

import fnmatch
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from lanerunner.checks.import_gate.gate_options import prefix_fault
from lanerunner.errors import LanerunnerError
from lanerunner.files import globs
from lanerunner.gates.drafts.draft import Code, Draft, layers_value
from lanerunner.gates.gaps import ignore_entry
from lanerunner.gates.gate import Findings
from lanerunner.gates.imports import COMPUTED, Edge, Link, Target
from lanerunner.gates.naming import split_specifier, stem_of

MOST_IGNORED = 30
"""With more upward imports than this, a baseline is easier to read than a list."""

_NO_LAYER = re.compile(r"index|__init__|conftest|.*\..*")
_TESTS = ("__tests__", "__mocks__", "tests", "test", "*.test.*", "*.spec.*", "*.stories.*", "test_*.py", "tests.py")
"""Tests may import any layer, so they say nothing about the order."""


def inferred(code: Code, folder: str, base: str, shared: dict[str, Any]) -> Iterator[Draft]:
    """Drafts the gates for a folder. A Python module's name starts at `base`, any other at the project's root."""

    def prefix(path: str) -> str:
        if all(file.endswith(".py") for file in code.files(path)):
            return os.path.relpath(stem_of(path), base).replace("/", ".")
        return code.name(stem_of(path))

    name = code.name(folder)
    if folder == code.root:
        name = "The project"
    prefixes = [each for each in dict.fromkeys(map(prefix, _parts(code, folder))) if not prefix_fault(each, "layers")]
    if len(prefixes) > 1:
        yield _layers(code, prefixes, shared | {"entry": [*shared["entry"], *_without_tests(code, folder)]})
    if folder == code.root or prefix(folder) == ".":  # no prefix stands for a root itself
        own = list(dict.fromkeys(re.split("[./]", each)[0] for each in prefixes))
    else:
        own = [prefix(folder)]
    yield _dependencies(code, name, own, shared)
    for keys in ({"acyclic": True}, {"acyclic": True, "type_checking": "ignore"}):
        if not code.check(shared | keys).violations:
            yield Draft("no_cycles", "No files import each other in a circle", shared | keys)
            break


def _parts(code: Code, folder: str) -> list[str]:
    """The modules and folders in `folder`, or in its only one."""
    files = (file for file in code.files(folder) if not (file == folder or file.endswith(".d.ts")))
    inside = [file.removeprefix(f"{folder}/").partition("/")[0] for file in files if not _as_test(folder, file)]
    paths = [f"{folder}/{name}" for name in dict.fromkeys(inside) if not _NO_LAYER.fullmatch(stem_of(name))]
    if len(paths) == 1 and os.path.isdir(paths[0]):
        return _parts(code, paths[0])
    return paths


def _as_test(folder: str, file: str) -> list[str]:
    """The patterns by which a file below `folder` is a test."""
    parts = file.removeprefix(f"{folder}/").split("/")
    return [pattern for pattern in _TESTS if fnmatch.filter(parts, pattern)]


def _without_tests(code: Code, folder: str) -> list[str]:
    """The globs that exclude the folder's tests."""
    used = {pattern for file in code.files(folder) for pattern in _as_test(folder, file)[:1]}
    start = f"{globs.escape(code.name(folder))}/".removeprefix("./")
    return [f"!{start}**/{pattern}" for pattern in _TESTS if pattern in used]


def _layers(code: Code, prefixes: list[str], shared: dict[str, Any]) -> Draft:
    crossings = code.check(shared | {"independent": prefixes}).violations
    ranked = _ranked(prefixes, Counter(violation.between for violation in crossings if violation.between))
    keys = shared | {"layers": layers_value(ranked)}
    findings = code.check(keys)
    gate = code.gate(keys)
    edges = [_edge_of(violation.chain[0], findings) for violation in findings.violations]
    upward = sorted({ignore_entry(edge, gate, findings).removesuffix("/index") for edge in edges})
    comments = ["Highest first. The members of an inner list don't import each other today, and may not."]
    if len(upward) > MOST_IGNORED or any(len(edge.split()) != 3 or "*" in edge for edge in upward):
        keys["baseline"] = True
        comments.append(f"{len(upward)} imports run upward today. The pin holds them, and no new one is accepted.")
    elif upward:
        keys["ignore_imports"] = upward
        comments.append("The ignored imports run upward today. Take each out when it is mended.")
    return Draft("layers", "No layer imports a higher one, or its siblings", keys, tuple(comments))


def _ranked(prefixes: list[str], imports: Counter[tuple[str, str]]) -> list[list[str]]:
    """Sorts prefixes into layers, highest first, by how often each imports each other."""
    heights: dict[str, int] = {}
    left = dict.fromkeys(sorted(prefixes))
    uses = {prefix: [used for user, used in imports if user == prefix] for prefix in prefixes}
    while left:
        ready = [prefix for prefix in left if left.keys().isdisjoint(uses[prefix])]
        if not ready:  # all import another, so the one that is imported most on balance is next
            ready = [min(left, key=lambda prefix: _outflow(prefix, left, imports))]
        for prefix in ready:
            heights[prefix] = max((heights[used] + 1 for used in uses[prefix] if used in heights), default=0)
            del left[prefix]
    layers: dict[int, list[str]] = {}
    for prefix in sorted(heights):
        layers.setdefault(heights[prefix], []).append(prefix)
    return [layers[height] for height in sorted(layers, reverse=True)]


def _outflow(prefix: str, left: dict[str, None], imports: Counter[tuple[str, str]]) -> float:
    """The share of its imports, to and from those that are left, that it makes itself."""
    made = sum(imports[prefix, other] for other in left)
    return made / (made + sum(imports[other, prefix] for other in left))


def _dependencies(code: Code, name: str, own: list[str], shared: dict[str, Any]) -> Draft:
    """A gate that allows the packages that the folder uses today."""
    keys = shared | {"allow": own, "transitive": False}
    findings = code.check(keys)
    refused = [_edge_of(violation.chain[-1], findings) for violation in findings.violations]
    outside = {_package_of(code, edge.file, edge.target) for edge in refused if edge.target is not COMPUTED}
    keys["allow"] = own + sorted(each for each in outside if each and not prefix_fault(each, "allow"))
    if any(edge.target is COMPUTED for edge in refused):
        keys["dynamic"] = "ignore"
    # Following imports is better if it reads no more today: it will read a file of a kind that `entry` lacks.
    followed = {key: value for key, value in keys.items() if key != "transitive"}
    with suppress(LanerunnerError):
        if code.check(followed).graph.imports.keys() <= findings.graph.imports.keys():
            keys = followed
    return Draft("dependencies", f"{name} imports only the standard library and the packages that it uses today", keys)


def _edge_of(link: Link, findings: Findings) -> Edge:
    return next(edge for edge in findings.graph.edges([link.file]) if edge.link == link)


def _package_of(code: Code, importer: str, target: Target) -> str:
    """The prefix that allows an import."""
    if importer.endswith(".py"):
        return target.label.partition(".")[0]
    if target.module:
        return split_specifier(target.module)[0]
    place = code.name(target.place or importer)
    return "/".join(stem_of(place).split("/")[:2])
