"""`init --imports`: chooses between import-linter's contracts and the graph, and writes the lane."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from lanerunner.commands.init.scaffold import new_folder, write_lane
from lanerunner.errors import LanerunnerError
from lanerunner.gates.drafts.draft import Code, Draft
from lanerunner.gates.drafts.import_linter import LinterSettings, Translator, find_settings
from lanerunner.gates.drafts.inference import inferred
from lanerunner.gates.sources import LANGUAGES
from lanerunner.model import Project

_WIDTH = 100


class GateLane(NamedTuple):
    origin: str | None  # the file of import-linter's settings, if the gates come from one
    drafts: list[Draft]
    notes: list[str]  # what was not carried over, or left out
    red: dict[str, int]  # for each gate that is red now, how many findings it has

    @property
    def needs_reason(self) -> bool:
        return any(draft.keys.get("baseline") for draft in self.drafts)


def from_imports(project: Project, name: str, given: str) -> GateLane:
    new_folder(project, name)
    code = Code(str(project.root))
    path = _located(code, given)
    if not code.files(path):
        why = "".join(f"\n  {code.name(file)}: {reason}" for file, reason in list(code.left_out.items())[:10])
        raise LanerunnerError(f"{given} holds no Python, JavaScript or TypeScript source{why}")
    around = [str(each) for each in (Path(path), *Path(path).parents) if each.is_relative_to(code.root)]
    settings = find_settings(around)
    origin = None
    notes: list[str] = []
    drafts: list[Draft] = []
    if settings:
        shared, drafts, notes = _translated(code, settings, path, around)
        if drafts:
            origin = code.name(settings.file)
    if not drafts:
        shared, drafts = _as_it_stands(code, path)
        if not any(draft.keys.get("acyclic") for draft in drafts):
            notes.append("there are import cycles; `acyclic: true` with `baseline: true` would refuse new ones")
    drafts = list(_with_unique_ids(drafts))
    notes += code.omissions(path)
    faults = {draft.id: code.count_faults(draft.keys) for draft in drafts}
    red = {name: count for name, count in faults.items() if count}
    values = {"origin": origin, "shared": shared, "drafts": drafts, "notes": notes, "path": code.name(path)}
    write_lane(project, name, "lanerunner.gates.drafts", {**values, "lines": _lines})
    return GateLane(origin, drafts, notes, red)


def _located(code: Code, given: str) -> str:
    """The absolute path for a path from here or from the root, or for the name of a package."""
    package = given.replace(".", "/")
    spellings = (given, f"{code.root}/{given}", f"{code.root}/{package}", f"{code.root}/src/{package}")
    path = next(filter(os.path.exists, spellings), None)
    if not path:
        raise LanerunnerError(f"--imports: there is no package or folder {given}")
    inside = os.path.relpath(os.path.realpath(path), os.path.realpath(code.root))
    if inside.split("/")[0] == "..":
        raise LanerunnerError(f"--imports: {given} is outside the project {code.root}")
    if os.path.isfile(path) and os.path.splitext(path)[1] not in LANGUAGES:
        raise LanerunnerError(f"--imports takes a package or a folder of sources, which {given} is not")
    return os.path.normpath(f"{code.root}/{inside}")


def _translated(
    code: Code, settings: LinterSettings, path: str, around: list[str]
) -> tuple[dict[str, Any], list[Draft], list[str]]:
    """The keys that all gates share, the drafts and the notes, from import-linter's contracts."""
    origin = code.name(settings.file)
    bases = [base for folder in around for base in (folder, f"{folder}/src")]
    folders = {}
    homes = []
    for package in settings.packages:
        inner = package.replace(".", "/")
        holders = [base for base in bases if os.path.isdir(f"{base}/{inner}")]
        if not holders:
            return {}, [], [f"{origin} is not carried over: its root package {package} was not found"]
        home = next((base for base in holders if os.path.isfile(f"{base}/{inner}/__init__.py")), holders[0])
        folders[package] = f"{home}/{inner}"
        homes.append(code.name(home))
    if not any(os.path.commonpath([path, top]) in (path, top) for top in folders.values()):
        return {}, [], [f"{origin} is not carried over: {code.name(path)} is in none of its root packages"]
    roots = None
    if not {".", "src"}.issuperset(homes):
        roots = sorted(set(homes))
    translator = Translator(code, settings, folders, roots)
    drafts = [draft for contract in settings.contracts for draft in translator.drafts(contract)]
    return translator.shared, drafts, translator.notes


def _as_it_stands(code: Code, path: str) -> tuple[dict[str, Any], list[Draft]]:
    """The keys that all gates share, and the drafts, from the imports of today."""
    base = path
    if not os.path.isdir(path):
        base = os.path.dirname(path)
    while base != code.root and os.path.isfile(f"{base}/__init__.py"):
        base = os.path.dirname(base)
    if base == path and path != f"{code.root}/src":  # no package, so its files are named from a root
        base = code.root
        if path.startswith(f"{code.root}/src/"):
            base = f"{code.root}/src"
    shared = {"entry": code.globs([path], [extension for extension in LANGUAGES if extension != ".pyi"])}
    return shared, list(inferred(code, path, base, shared))


def _with_unique_ids(drafts: list[Draft]) -> Iterator[Draft]:
    seen: Counter[str] = Counter()
    for draft in drafts:
        seen[draft.id] += 1
        if seen[draft.id] > 1:
            yield draft._replace(id=f"{draft.id}-{seen[draft.id]}")
        else:
            yield draft


def _lines(key: str, value: Any) -> list[str]:
    """One key as YAML. Layers, edges and long lists get a line for each item."""

    def flow(part: Any) -> str:
        return yaml.safe_dump([part], default_flow_style=True, width=1 << 30, allow_unicode=True).strip()[1:-1]

    if isinstance(value, list) and (key in ("layers", "ignore_imports", "forbidden") or len(flow(value)) > _WIDTH):
        return [f"{key}:", *(f"  - {flow(item)}" for item in value)]
    return [f"{key}: {flow(value)}"]
