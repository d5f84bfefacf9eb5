"""`lanerunner diff`."""

import argparse
import shlex
import sys
from collections.abc import Iterator, Sequence

from lanerunner.cli import options
from lanerunner.cli.console import Console
from lanerunner.cli.next_steps import NextSteps
from lanerunner.model import Project
from lanerunner.reports.json_report import dumps
from lanerunner.reports.templating import fenced, markdown_text
from lanerunner.reports.terminal import painted
from lanerunner.vcs import git
from lanerunner.workflows.release import history, pin_history

EXAMPLES = """\
  lanerunner diff public_demo
  lanerunner diff --since v1.4.0 >> release-notes.md"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="LANE[:CASE]", help="default: all")
    parser.add_argument("--since", metavar="REF", help="every pin, budget and reason that changed since, as Markdown")
    options.add_json(parser)


def execute(arguments: argparse.Namespace) -> int:
    project, console, ref = options.project_of(arguments), Console(sys.stdout), arguments.since
    lanes = (
        history.last_run(project, arguments.names) if ref is None else pin_history.since(project, ref, arguments.names)
    )
    warnings = [] if ref is None else list(_gaps(project, ref))
    if arguments.json:
        found = [
            {"lane": lane, "changes": None if items is None else [item._asdict() for item in items]}
            for lane, items in lanes.items()
        ]
        console.write(
            dumps({"version": 1, "since": ref, "lanes": found, **({"warnings": warnings} if warnings else {})})
        )
    elif ref:
        console.say(f"## Pins since {markdown_text(ref)}" + ("" if lanes else "\n\nNo pin has changed."))
        for warning in warnings:
            console.say(f"\nwarning: {markdown_text(warning)}")
        for lane, items in lanes.items():
            console.say(f"\n### {markdown_text(lane)}\n")
            for case_id, text, lines in items or ():
                console.say("- " + (f"**{markdown_text(case_id)}**: " if case_id else "") + markdown_text(text))
                for line in _as_markdown(lines):
                    console.say(f"  {line}")
    else:
        for lane, items in lanes.items():
            if not items:
                said = (
                    f"not run yet (lanerunner run {shlex.quote(lane)})"
                    if items is None
                    else "nothing differed in the last run"
                )
                console.say(f"{lane}: {NextSteps(arguments).as_typed(said)}")
            for case_id, text, lines in items or ():
                console.line(painted("\n  ".join([f"{lane}:{case_id}: {text}", *lines]), console.paint))
    return 0


def _as_markdown(lines: Sequence[str]) -> Iterator[str]:
    """Bullets, down to a diff of text: its signs and margins need a code block."""
    start = next((at for at, line in enumerate(lines) if line.lstrip().startswith("@@ ")), len(lines))
    yield from (f"- {markdown_text(line)}" for line in lines[:start])
    if lines[start:]:
        yield from fenced("\n".join(lines[start:])).split("\n")


def _gaps(project: Project, ref: str) -> Iterator[str]:
    if git.head(project.root) and git.history_is_cut(project.root, git.commit_of(project.root, ref), "HEAD"):
        yield f"this shallow clone lacks commits since {ref}, so reasons may be missing; run: git fetch --unshallow"
