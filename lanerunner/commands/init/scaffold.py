"""`init`: writes a new lane, from a command or from the bundled example."""

import math
import os
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from lanerunner.commands.init.record import Recording, is_script, record
from lanerunner.commands.lint import SCHEMA_FILE, refresh_schema
from lanerunner.data.diff.volatile import quoted
from lanerunner.data.views.reshape import root_pattern
from lanerunner.engine.masking import ProjectSecrets
from lanerunner.errors import LanerunnerError
from lanerunner.files.disk import write_atomically
from lanerunner.model import Project
from lanerunner.pins.store import PinStore
from lanerunner.pins.writing import write_results
from lanerunner.process.scratch import locked
from lanerunner.reports.templating import fill
from lanerunner.spec.project import SPEC_NAMES, folder_for_new_lane
from lanerunner.trees.copying import files_under

EXAMPLES = ("public_demo",)
HEADROOM = 3
_SHORTEST_SECRET = 8
"""A shorter value may be part of a command by chance."""


def from_command(project: Project, name: str, command: Sequence[str], exits: Sequence[int]) -> Recording:
    """Writes a lane that pins what a command prints."""
    folder = new_folder(project, name)
    if not is_script(command):
        command = [_portable(word, project) for word in command]
    secrets = ProjectSecrets.of(project)
    command = [_without_secrets(word, secrets.variables()) for word in command]
    recording = record(project, folder, command, exits)
    recording = recording._replace(why=secrets.sinks().text.hide(recording.why))
    typed = shlex.join(command)
    if is_script(command):
        typed = command[0]
    values = {
        "typed": typed,
        "wall": max(2, math.ceil(HEADROOM * recording.seconds)),
        "headroom": HEADROOM,
        "quoted": quoted,
        **recording._asdict(),
    }
    write_lane(project, name, "lanerunner.commands.init", values)
    return recording


def write_lane(project: Project, name: str, package: str, values: Mapping[str, Any]) -> None:
    """Writes a lane's contract and spec from the templates of `package`."""
    folder = new_folder(project, name)  # again: a command, or its user, may have written there meanwhile
    schema = os.path.relpath(SCHEMA_FILE, folder)
    for file in ("contract.md", "cases.yaml"):
        text = fill(package, f"{file}.j2", name=name, schema=schema, **values)
        write_atomically(project.root / folder / file, text.encode())
    refresh_schema(project)


def _without_secrets(word: str, variables: Iterable[str]) -> str:
    """Names each secret in place of its value, which the user's shell has filled in."""
    for name in sorted(variables):
        value = os.environ.get(name, "")
        if len(value) >= _SHORTEST_SECRET:
            word = word.replace(value, f"${{env:{name}}}")
    return word


def _portable(word: str, project: Project) -> str:
    """Writes `$LANE_ROOT` for the root's own path, which would lead every other checkout back to this one."""
    return re.sub(rf"(^|=|file:(?://)?){root_pattern(str(project.root))}(?=/|$)", r"\1$LANE_ROOT", word)


def from_example(project: Project, name: str) -> None:
    """Copies a bundled lane with its pin. A wheel holds them in the package; in a checkout they are its own lanes."""
    package = Path(__file__).parents[2]
    source = Project(package.parent)
    if (package / "examples").is_dir():
        source = Project(package / "examples")
    folder = new_folder(project, name)
    theirs, ours = PinStore(source, name), PinStore(project, name)
    files = list(files_under(source.root / source.lanes / name, "."))
    pinned = {
        project.results + file.removeprefix(source.results): file
        for file in (theirs.pin_file, *files_under(source.root, theirs.folder))
    }
    _refuse_existing(project, (*(f"{folder}/{file}" for file in files), *pinned))
    for file in files:
        data = (source.root / source.lanes / name / file).read_bytes()
        if file in SPEC_NAMES:
            data = re.sub(rb"(?<=\$schema=).*", os.fsencode(os.path.relpath(SCHEMA_FILE, folder)), data, count=1)
        write_atomically(project.root / folder / file, data)
    with locked(project.root):
        write_results(ours, {target: theirs.read(file) for target, file in pinned.items()})
    refresh_schema(project)


def new_folder(project: Project, name: str) -> str:
    """The folder for a new lane. Raises LanerunnerError if the name is no good, or is taken."""
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise LanerunnerError(f"{name!r} can't name a lane: use letters, digits, _, - and .")
    folder = folder_for_new_lane(project, name)
    own = (f"{folder}/{file}" for file in (*SPEC_NAMES, "contract.md"))
    _refuse_existing(project, (*own, PinStore(project, name).pin_file))
    return folder


def _refuse_existing(project: Project, paths: Iterable[str]) -> None:
    for path in paths:
        if os.path.lexists(project.root / path):
            raise LanerunnerError(f"{path} already exists, and init never overwrites; choose another name")
