"""`lanerunner audit`."""

import argparse
import sys
from typing import Any

from lanerunner.cli import options
from lanerunner.cli.console import Console
from lanerunner.reports.common import inert
from lanerunner.reports.json_report import dumps
from lanerunner.units import plural, show_size
from lanerunner.views.show import listed
from lanerunner.workflows.diagnosis.audit import LaneAudit, audit
from lanerunner.workflows.diagnosis.blind_spots import MAX_BYTES, Coverage

EXAMPLES = """\
  lanerunner audit
  lanerunner audit public_demo --json"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="LANE", help="default: all but the opt-in lanes")
    options.add_json(parser)


def execute(arguments: argparse.Namespace) -> int:
    console = Console(sys.stderr if arguments.json else sys.stdout)
    lanes = []
    for lane in audit(options.project_of(arguments), arguments.names):
        lanes.append(lane)
        _show(console, lane)
    controls = [control for lane in lanes for control in lane.controls]
    failed = sum(bool(control.faults) for control in controls)
    if failed:
        console.line(console.paint(f"Red: {failed} of {plural(len(controls), 'control')} proved nothing", "red"))
        console.line("next: make the case notice the edit, or mend the control")
    if narrow := [lane.lane for lane in lanes if lane.paths]:
        console.line(console.paint(inert(f"Red: `paths` lacks something that is needed by {', '.join(narrow)}"), "red"))
        console.line("next: add what the messages name to `paths`; until then, run --changed may miss a failure")
    exit_code = int(bool(failed or narrow))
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
        status = console.paint("FAILED ", "red") if control.faults else console.paint("caught ", "green")
        console.line(f"  {status} {inert(listed(control.id, control.faults).replace(chr(10), chr(10) + '  '))}")
    if lane.paths is not None:
        status = console.paint("FAILED ", "red") if lane.paths else console.paint("enough ", "green")
        headline = f"paths: {'not ' if lane.paths else ''}green in a tree of only the files that reach the lane"
        console.line(f"  {status} {inert(listed(headline, lane.paths).replace(chr(10), chr(10) + '  '))}")
    if lane.without_control:
        console.say(f"  no control for: {', '.join(lane.without_control)}")
    for output in lane.outputs:
        lines = (f"  unnoticed: {name}" for name in output.unnoticed)
        console.say("  " + listed(f"{output.output}: {_noticed(output)}", lines))
    console.line()


def _noticed(output: Coverage) -> str:
    if not output.fields:
        return f"not altered: it has no field, is binary, or is over {show_size(MAX_BYTES)}"
    sample = f" (a sample of {output.fields:,})" if output.altered < output.fields else ""
    return f"some case notices {output.noticed} of {plural(output.altered, 'altered field')}{sample}"


def _data(lane: LaneAudit) -> dict[str, Any]:
    controls = [{**control._asdict(), "caught": not control.faults} for control in lane.controls]
    return {**lane._asdict(), "controls": controls, "outputs": [output._asdict() for output in lane.outputs]}
