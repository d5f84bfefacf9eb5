"""`lanerunner diff`."""

import argparse
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from lanerunner.cli import options
from lanerunner.cli.console import Console
from lanerunner.commands.release import last_run_diff, pins_since
from lanerunner.commands.release.diff_items import Item
from lanerunner.data.diff.likeness import grouped
from lanerunner.data.diff.lines import hunk_header
from lanerunner.model import Project
from lanerunner.reports.groups import count_line
from lanerunner.reports.json_report import dumps
from lanerunner.reports.templating import fenced, markdown_text
from lanerunner.reports.terminal import painted
from lanerunner.trees import git

Lanes = Mapping[str, list[Item] | None]

EXAMPLES = """\
  lanerunner diff public_demo
  lanerunner diff --since v1.4.0 >> release-notes.md"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="LANE[:CASE]", help="default: all")
    parser.add_argument("--since", metavar="REF", help="every pin, budget and reason that changed since, as Markdown")
    options.add_json(parser)


def execute(arguments: argparse.Namespace) -> int:
    project = options.project_of(arguments)
    console = Console(sys.stdout)
    ref = arguments.since
    lanes: Lanes
    if ref is None:
        lanes = last_run_diff.last_run(project, arguments.names)
        warnings = list(last_run_diff.outdated_runs(project, arguments.names))
    else:
        lanes = pins_since.since(project, ref, arguments.names)
        warnings = list(_gaps(project, ref))
    lanes = Console.hide(lanes)
    warnings = Console.hide(warnings)
    if arguments.json:
        console.write(dumps(_as_data(ref, lanes, warnings)))
    elif ref:
        _print_since(console, ref, lanes, warnings)
    else:
        _print_last_run(console, project, lanes, warnings)
    return 0


def _as_data(ref: str | None, lanes: Lanes, warnings: list[str]) -> dict[str, Any]:
    described = []
    for lane, items in lanes.items():
        changes = None
        if items is not None:
            changes = [{"case_id": item.case_id, "text": item.text, "lines": item.lines} for item in items]
        described.append({"lane": lane, "changes": changes})
    data: dict[str, Any] = {"version": 1, "since": ref, "lanes": described}
    if warnings:
        data["warnings"] = warnings
    return data


def _print_since(console: Console, ref: str, lanes: Lanes, warnings: list[str]) -> None:
    console.say(f"## Pins since {markdown_text(ref)}")
    if not lanes:
        console.say("\nNo pin has changed.")
    for warning in warnings:
        console.say(f"\nwarning: {markdown_text(warning)}")
    for lane, items in lanes.items():
        console.say(f"\n### {markdown_text(lane)}\n")
        for item in _each_change_once(items or []):
            text = markdown_text(item.text)
            if item.case_id:
                text = f"**{markdown_text(item.case_id)}**: {text}"
            console.say(f"- {text}")
            for line in _as_markdown(item.lines):
                console.say(f"  {line}")


def _print_last_run(console: Console, project: Project, lanes: Lanes, warnings: list[str]) -> None:
    for warning in warnings:
        console.say(f"warning: {warning}")
    for lane, items in lanes.items():
        if items is None:
            console.say(f"{lane}: not run yet ({project.advised('run', lane)})")
        elif not items:
            console.say(f"{lane}: nothing differed in the last run")
        for item in _each_change_once(items or []):
            console.line(painted("\n  ".join([f"{lane}:{item.case_id}: {item.text}", *item.lines]), console.paint))


def _each_change_once(items: list[Item]) -> Iterator[Item]:
    """One item for each group of like ones, with the names of all its cases. The odd ones come first."""
    for group in grouped(items, lambda item: item.likeness):
        item = group[0]
        if len(group) > 1:
            names = [str(member.case_id) for member in group]
            noun = "error" if item.is_error else "change"
            members = count_line(names, noun, limit=len(names))
            item = item._replace(lines=[members, *item.lines])
        yield item


def _as_markdown(lines: Sequence[str]) -> Iterator[str]:
    """Bullets, down to a diff of text: its signs and margins need a code block."""
    start = next((at for at, line in enumerate(lines) if hunk_header(line)), len(lines))
    yield from (f"- {markdown_text(line)}" for line in lines[:start])
    if lines[start:]:
        yield from fenced("\n".join(lines[start:])).split("\n")


def _gaps(project: Project, ref: str) -> Iterator[str]:
    if git.head(project.root) and git.history_is_cut(project.root, git.commit_of(project.root, ref), "HEAD"):
        yield f"this shallow clone lacks commits since {ref}, so reasons may be missing; run: git fetch --unshallow"
