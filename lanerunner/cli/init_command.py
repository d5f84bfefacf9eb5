"""`lanerunner init`."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

from lanerunner.cli import options
from lanerunner.cli.console import Console
from lanerunner.commands.init import scaffold
from lanerunner.commands.init.gate_lane import from_imports
from lanerunner.errors import LanerunnerError
from lanerunner.model import Project
from lanerunner.process.tracker import TRACKER
from lanerunner.spec.project import find_project, folder_for_new_lane, load_project
from lanerunner.trees import git
from lanerunner.units import plural

EXAMPLES = """\
  lanerunner init report -- python3 report.py --json
  lanerunner init findings --exit 1 -- ruff check --output-format json src
  lanerunner init architecture --imports src/shop
  lanerunner init --example public_demo"""
FORMS = ("NAME [--exit N] -- COMMAND...", "NAME --imports PATH", "--example public_demo")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "\n       ".join(f"%(prog)s {form}" for form in FORMS)
    parser.add_argument(
        "name", nargs="?", metavar="NAME", help="the new lane; COMMAND is run three times, from the root"
    )
    parser.add_argument("--exit", type=int, action="append", default=[], metavar="N", help="an accepted exit status")
    parser.add_argument("--imports", metavar="PATH", help="write import gates for this package or folder")
    parser.add_argument("--example", choices=scaffold.EXAMPLES, help="copy a bundled lane, with its pin")
    parser.set_defaults(command=[])


def execute(arguments: argparse.Namespace) -> int:
    name = arguments.example or arguments.name
    console = Console(sys.stdout)
    chosen = [arguments.command, arguments.imports, arguments.example]
    if sum(map(bool, chosen)) != 1 or bool(arguments.name) == bool(arguments.example):
        raise LanerunnerError(
            "write either `init NAME -- COMMAND...`, `init NAME --imports PATH` or `init --example public_demo`"
        )
    project = _project(arguments.root, console)._replace(typed_root=arguments.typed_root)
    place = project.root / folder_for_new_lane(project, name)
    if place.is_relative_to(Path.cwd()):
        place = place.relative_to(Path.cwd())
    if arguments.example:
        scaffold.from_example(project, name)
        console.say(f"wrote {place}/ and its pin\nnext: {project.advised('run', name)}")
        return 0
    if arguments.imports:
        console.say("\n".join(_gates(project, name, arguments.imports, place)))
        return 0
    TRACKER.adopt_orphans()
    recording = scaffold.from_command(project, name, arguments.command, arguments.exit)
    console.say(f"wrote {place}/cases.yaml and contract.md")
    if recording.view.get("format") == "archive":
        console.say("  the command makes an archive, which is pinned by its members (`format: archive`)")
    for rule, reason in recording.why.items():
        console.say(f"  {rule} {reason}")
    if "stream" in recording.view:
        console.say("stdout was empty, so the lane pins stderr")
    if recording.unpinned:
        console.say(f"the command {recording.unpinned}; cases.yaml offers `stream: all`, to pin it all")
    console.say(f"next: read them, then: {project.advised('pin', name)}")
    return 0


def _project(root: str | None, console: Console) -> Project:
    """The project that `--root` names or that holds this folder; else a new one here."""
    existing = _existing_project(root)
    project = existing or Project(Path.cwd())
    options.mask_secrets_of(project)
    if not existing:
        top = git.top_of(project.root)
        if top != project.root:
            console.say(f"warning: this starts a project in this folder, which lanerunner won't find from {top}")
    return project


def _existing_project(root: str | None) -> Project | None:
    if root:
        return load_project(root)
    return find_project(Path.cwd())


def _gates(project: Project, name: str, path: str, place: Path) -> Iterator[str]:
    lane = from_imports(project, name, path)
    origin = "the imports as they stand"
    if lane.origin:
        origin = f"import-linter's contracts in {lane.origin}"
    yield f"wrote {place}/cases.yaml and contract.md: {plural(len(lane.drafts), 'gate')}, from {origin}"
    yield from (f"  {note}" for note in lane.notes)
    yield from (f"warning: {gate} is red now, with {plural(count, 'finding')}" for gate, count in lane.red.items())
    if lane.red:
        yield f"next: {project.advised('run', name)}"
    elif lane.needs_reason:
        yield f'next: read them, then: {project.advised("pin", name)} --reason "known violations"'
    else:
        yield f"next: read them, then: {project.advised('pin', name)}"
