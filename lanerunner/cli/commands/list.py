"""`lanerunner list`."""

import argparse
import sys
from typing import Any

from lanerunner.cli import options
from lanerunner.cli.console import Console
from lanerunner.model import Lane, Project
from lanerunner.pins.variants import store_of
from lanerunner.reports.json_report import dumps
from lanerunner.reports.templating import markdown_text
from lanerunner.spec.lanes import load_lanes, require_variant
from lanerunner.spec.project import with_variant
from lanerunner.workflows.selection import lanes_of, tags_of

EXAMPLES = """\
  lanerunner list
  lanerunner list public_demo --json
  lanerunner list --markdown > CLAIMS.md"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="LANE", help="default: all")
    forms = parser.add_mutually_exclusive_group()
    options.add_json(forms)
    forms.add_argument("--markdown", action="store_true", help="a claims table: lane, invariants, pin digest")


def execute(arguments: argparse.Namespace) -> int:
    project, console = options.project_of(arguments), Console(sys.stdout)
    lanes = [_describe(project, one) for lane in lanes_of(project, arguments.names) for one in _variants(project, lane)]
    if arguments.json:
        console.write(dumps({"version": 1, "lanes": lanes}))
    elif arguments.markdown:
        console.say("| lane | invariants | pin (sha256) |\n| --- | --- | --- |")
        for lane in lanes:
            digest = f"`{lane['pin_sha256']}`" if lane["pin_sha256"] else "not pinned"
            console.say(
                f"| {markdown_text(_title(lane))} | {markdown_text(', '.join(lane['invariants']))} | {digest} |"
            )
    else:
        console.table(["lane:case", "check", "pin", "tags"], [row for lane in lanes for row in _rows(lane)])
    return 0


def _variants(project: Project, lane: Lane) -> list[Lane]:
    """The lane as the chosen variant; if none is chosen, as each."""
    require_variant(lane)
    others = () if project.settings.variant else lane.variants[1:]
    return [lane, *(load_lanes(with_variant(project, variant), [lane.name])[0] for variant in others)]


def _describe(project: Project, lane: Lane) -> dict[str, Any]:
    store = store_of(project, lane)
    entries = store.entries
    cases = [
        {
            "case_id": case.id,
            "check": case.check,
            "invariant": case.invariant,
            "tags": sorted(tags_of(lane, case)),
            "location": case.location._asdict(),
            "pinned": case.id in entries and entries[case.id].pinned,
            **({"waive": case.waiver._asdict()} if case.waiver else {}),
            "sha256": store.pin.digest_of(case.id) if store.pin else None,
        }
        for case in lane.cases
    ]
    return {
        "lane": lane.name,
        **({"variant": lane.variant, "variants": list(lane.variants)} if lane.variant else {}),
        "opt_in": lane.opt_in,
        "frozen": lane.frozen,
        "pin_sha256": store.sha256 if store.pin else None,
        "pin_fault": str(store.fault) if store.fault else None,
        "invariants": list(dict.fromkeys(name for case in lane.cases for name in case.invariants)),
        "cases": cases,
    }


def _title(lane: dict[str, Any]) -> str:
    return "@".join(lane[key] for key in ("lane", "variant") if key in lane)


def _rows(lane: dict[str, Any]) -> list[list[str]]:
    marks = ", ".join(mark for key, mark in (("opt_in", "opt-in"), ("frozen", "frozen")) if lane[key])
    pin = lane["pin_fault"] or (lane["pin_sha256"] or "not pinned")[:12]
    rows = [[_title(lane) + (f" ({marks})" if marks else ""), "", pin, ""]]
    for case in lane["cases"]:
        pinned = (case["sha256"] or "pinned")[:12] if case["pinned"] else "not pinned"
        pinned += f", waived until {case['waive']['until']}" if "waive" in case else ""
        rows.append([f"{lane['lane']}:{case['case_id']}", case["check"], pinned, " ".join(case["tags"])])
    return rows
