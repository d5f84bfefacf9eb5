"""`lanerunner init`."""

import argparse
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from lanerunner.cli.console import Console
from lanerunner.cli.next_steps import NextSteps
from lanerunner.errors import LanerunnerError
from lanerunner.model import Project
from lanerunner.process.tracker import TRACKER
from lanerunner.spec.project import find_project, folder_for_new_lane, load_project
from lanerunner.units import plural
from lanerunner.vcs import git
from lanerunner.workflows.init import scaffold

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
    name, console = arguments.example or arguments.name, Console(sys.stdout)
    chosen = [arguments.command, arguments.imports, arguments.example]
    if sum(map(bool, chosen)) != 1 or bool(arguments.name) == bool(arguments.example):
        raise LanerunnerError(
            "write either `init NAME -- COMMAND...`, `init NAME --imports PATH` or `init --example public_demo`"
        )
    found = load_project(arguments.root) if arguments.root else find_project(Path.cwd())
    project = found or Project(Path.cwd())
    if not found and (top := git.top_of(project.root)) != project.root:
        console.say(f"warning: this starts a project in this folder, which lanerunner won't find from {top}")
    folder = project.root / folder_for_new_lane(project, name)
    place = folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder
    if arguments.example:
        scaffold.from_example(project, name)
        console.say(
            NextSteps(arguments).as_typed(f"wrote {place}/ and its pin\nnext: lanerunner run {shlex.quote(name)}")
        )
        return 0
    if arguments.imports:
        console.say(NextSteps(arguments).as_typed("\n".join(_gates(project, name, arguments.imports, place))))
        return 0
    TRACKER.adopt_orphans()
    recording = scaffold.from_command(project, name, arguments.command, arguments.exit)
    console.say(f"wrote {place}/cases.yaml and contract.md")
    if recording.view.get("format") == "archive":
        console.say("  the command makes an archive, which is pinned by its members (`format: archive`)")
    for rule, reason in recording.why.items():
        console.say(f"  {rule} {reason}")
    if "stream" in recording.view:
        console.say("warning: stdout was empty, so the lane pins stderr, which may be only an error message")
    if recording.complaint:
        console.say(f"warning: see that the command did its work before you pin it{recording.complaint}")
    if recording.unpinned:
        console.say(f"the command {recording.unpinned}; cases.yaml offers `stream: all`, to pin it all")
    console.say(NextSteps(arguments).as_typed(f"next: read them, then: lanerunner pin {shlex.quote(name)}"))
    return 0


def _gates(project: Project, name: str, path: str, place: Path) -> Iterator[str]:
    from lanerunner.workflows.init.gates.scaffold import from_imports

    lane = from_imports(project, name, path)
    origin = f"import-linter's contracts in {lane.origin}" if lane.origin else "the imports as they stand"
    yield f"wrote {place}/cases.yaml and contract.md: {plural(len(lane.drafts), 'gate')}, from {origin}"
    yield from (f"  {note}" for note in lane.notes)
    yield from (f"warning: {gate} is red now, with {plural(count, 'finding')}" for gate, count in lane.red.items())
    pin = f"lanerunner pin {shlex.quote(name)}" + ' --reason "known violations"' * lane.needs_reason
    yield f"next: lanerunner run {shlex.quote(name)}" if lane.red else f"next: read them, then: {pin}"
