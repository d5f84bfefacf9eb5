"""`lanerunner list`."""

import argparse
import sys
from typing import Any

from lanerunner.cli import options
from lanerunner.cli.console import Console
from lanerunner.commands.selection import lanes_of, tags_of
from lanerunner.model import Case, Lane, Project
from lanerunner.pins.entries import entry_of
from lanerunner.pins.store import PinStore
from lanerunner.pins.variants import store_of
from lanerunner.reports.claims import claims_of, claims_table
from lanerunner.reports.json_report import dumps
from lanerunner.spec.lanes import load_lanes, require_variant
from lanerunner.spec.project import with_variant

EXAMPLES = """\
  lanerunner list
  lanerunner list public_demo --json
  lanerunner list --markdown > CLAIMS.md"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="LANE", help="default: all")
    forms = parser.add_mutually_exclusive_group()
    forms.add_argument("--json", action="store_true", help=options.JSON_HELP)
    forms.add_argument(
        "--markdown", action="store_true", help="a table of claims: invariants, meta, scores, waivers, pin"
    )


def execute(arguments: argparse.Namespace) -> int:
    project = options.project_of(arguments)
    console = Console(sys.stdout)
    lanes = [variant for lane in lanes_of(project, arguments.names) for variant in _variants(project, lane)]
    if arguments.markdown:
        console.say(claims_table(Console.hide([claims_of(lane, store_of(project, lane)) for lane in lanes])))
        return 0
    described = [_describe(project, lane) for lane in lanes]
    if arguments.json:
        console.write(dumps({"version": 1, "lanes": described}))
    else:
        console.table(["lane:case", "check", "pin", "tags"], [row for lane in described for row in _rows(lane)])
    return 0


def _variants(project: Project, lane: Lane) -> list[Lane]:
    """The lane as the chosen variant; if none is chosen, as each."""
    require_variant(lane)
    if project.variant:
        return [lane]
    return [lane, *(load_lanes(with_variant(project, variant), [lane.name])[0] for variant in lane.variants[1:])]


def _describe(project: Project, lane: Lane) -> dict[str, Any]:
    """A lane as `--json` gives it."""
    store = store_of(project, lane)
    data: dict[str, Any] = {"lane": lane.name}
    if lane.variant:
        data |= {"variant": lane.variant, "variants": list(lane.variants)}
    data |= {"opt_in": lane.opt_in, "frozen": lane.frozen, "pin_sha256": None, "pin_fault": None}
    if store.pin:
        data["pin_sha256"] = store.sha256
    if store.fault:
        data["pin_fault"] = str(store.fault)
    data["invariants"] = list(dict.fromkeys(name for case in lane.cases for name in case.invariants))
    data["cases"] = [_describe_case(lane, case, store) for case in lane.cases]
    return data


def _describe_case(lane: Lane, case: Case, store: PinStore) -> dict[str, Any]:
    entry = entry_of(store.entries, case)
    data: dict[str, Any] = {
        "case_id": case.id,
        "check": case.check,
        "invariant": case.invariant,
        "tags": sorted(tags_of(lane, case)),
        "location": case.location._asdict(),
        "pinned": entry is not None and entry.pinned,
    }
    if case.waiver:
        data["waive"] = case.waiver.as_data()
    data["sha256"] = None
    if store.pin:
        data["sha256"] = store.pin.digest_of(case.id)
    return data


def _rows(lane: dict[str, Any]) -> list[list[str]]:
    title = lane["lane"]
    if "variant" in lane:
        title += f"@{lane['variant']}"
    marks = [mark for key, mark in (("opt_in", "opt-in"), ("frozen", "frozen")) if lane[key]]
    if marks:
        title += f" ({', '.join(marks)})"
    pin = lane["pin_fault"] or (lane["pin_sha256"] or "not pinned")[:12]
    rows = [[title, "", pin, ""]]
    for case in lane["cases"]:
        pinned = "not pinned"
        if case["pinned"]:
            pinned = (case["sha256"] or "pinned")[:12]
        if "waive" in case:
            pinned += f", waived until {case['waive']['until']}"
        rows.append([f"{lane['lane']}:{case['case_id']}", case["check"], pinned, " ".join(case["tags"])])
    return rows
