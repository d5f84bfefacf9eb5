"""`lanerunner audit`."""

import argparse
import sys
from collections.abc import Sequence
from typing import Any

from lanerunner.cli import options
from lanerunner.cli.console import Console
from lanerunner.commands.diagnosis.audit import LaneAudit, audit
from lanerunner.commands.diagnosis.blind_spots import MAX_BYTES, Coverage
from lanerunner.data.views.show import listed
from lanerunner.reports.common import inert
from lanerunner.reports.json_report import dumps
from lanerunner.units import plural, show_size

EXAMPLES = """\
  lanerunner audit
  lanerunner audit public_demo --json"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="LANE", help="default: all but the opt-in lanes")
    options.add_json(parser)


def execute(arguments: argparse.Namespace) -> int:
    console = Console.for_messages(json=arguments.json)
    lanes = []
    for lane in map(Console.hide, audit(options.project_of(arguments), arguments.names)):
        lanes.append(lane)
        _show(console, lane)
    controls = [control for lane in lanes for control in lane.controls]
    failed = sum(bool(control.faults) for control in controls)
    if failed:
        console.line(console.paint(f"Red: {failed} of {plural(len(controls), 'control')} proved nothing", "red"))
        console.line("next: make the case notice the edit, or mend the control")
    narrow = [lane.lane for lane in lanes if lane.paths]
    if narrow:
        console.line(console.paint(inert(f"Red: `paths` lacks something that is needed by {', '.join(narrow)}"), "red"))
        console.line("next: add what the messages name to `paths`; until then, run --changed may miss a failure")
    exit_code = 1 if failed or narrow else 0
    if controls and not exit_code:
        console.line(console.paint(f"Green: {plural(len(controls), 'control')}, each caught", "green"))
    elif not exit_code:
        console.line("No controls to try: add `controls` to prove that the cases can go red")
    if arguments.json:
        Console(sys.stdout).write(dumps({"version": 1, "exit_code": exit_code, "lanes": list(map(_data, lanes))}))
    return exit_code


def _show(console: Console, lane: LaneAudit) -> None:
    console.line(console.paint(inert(lane.lane), "bold"))
    for control in lane.controls:
        _show_outcome(console, "caught", control.id, control.faults)
    if lane.paths is not None:
        outcome = "not green" if lane.paths else "green"
        _show_outcome(
            console, "enough", f"paths: {outcome} in a tree of only the files that reach the lane", lane.paths
        )
    if lane.without_control:
        console.say(f"  no control for: {', '.join(lane.without_control)}")
    for output in lane.outputs:
        lines = (f"  unnoticed: {name}" for name in output.unnoticed)
        console.say("  " + listed(f"{output.output}: {_noticed(output)}", lines))
    console.line()


def _show_outcome(console: Console, success: str, headline: str, faults: Sequence[str]) -> None:
    status = console.paint(f"{success} ", "green")
    if faults:
        status = console.paint("FAILED ", "red")
    text = listed(headline, faults).replace("\n", "\n  ")
    console.line(f"  {status} {inert(text)}")


def _noticed(output: Coverage) -> str:
    if not output.fields:
        return f"not altered: it has no field, is binary, or is over {show_size(MAX_BYTES)}"
    text = f"some case notices {output.noticed} of {plural(output.altered, 'altered field')}"
    if output.altered < output.fields:
        text += f" (a sample of {output.fields:,})"
    return text


def _data(lane: LaneAudit) -> dict[str, Any]:
    controls = [{**control._asdict(), "caught": not control.faults} for control in lane.controls]
    return {**lane._asdict(), "controls": controls, "outputs": [output._asdict() for output in lane.outputs]}
