"""What may stand in the last word of a command line: a command, a flag, its value, a lane or a case."""

import argparse
import os
from collections.abc import Iterable
from contextlib import suppress
from itertools import pairwise

from lanerunner.cli.arguments import COMMANDS, parser_for, split_command
from lanerunner.errors import LanerunnerError
from lanerunner.model import Project
from lanerunner.reports.registry import MODULES
from lanerunner.spec.lanes import load_lanes
from lanerunner.spec.project import lane_names, load_project
from lanerunner.workflows.selection import tags_of


def candidates(words: list[str]) -> list[str]:
    """Nothing leaves it to the shell, which offers files."""
    *typed, current = words
    with suppress(LanerunnerError, OSError):
        return [one for one in dict.fromkeys(_choices(typed, current)) if one.startswith(current)]
    return []


def _choices(typed: list[str], current: str) -> Iterable[str]:
    name, rest = split_command(typed)
    if not name and typed[-1:] != ["--root"]:
        return ["--help", "--root", "--version"] if current.startswith("-") else COMMANDS
    if name not in COMMANDS or "--" in rest:
        return ()
    actions = parser_for(name)._actions
    flags = {flag: action for action in actions for flag in action.option_strings}
    flag, equals, _ = current.partition("=")
    if equals and flag in flags:
        return [f"{flag}={value}" for value in _values(flags[flag], typed, current)]
    if rest and rest[-1] in flags and flags[rest[-1]].nargs != 0:
        return _values(flags[rest[-1]], typed, current)
    if current.startswith("-"):
        return flags
    return [value for action in actions if not action.option_strings for value in _values(action, typed, current)]


def _values(action: argparse.Action, typed: list[str], current: str) -> Iterable[str]:
    if action.choices:
        return map(str, action.choices)
    if action.dest == "report":
        return [] if current.removeprefix("--report=").count("=") else [f"{kind}=" for kind in MODULES]
    if action.dest == "tag":
        lanes = load_lanes(project := _project(typed), lane_names(project))
        return sorted({tag for lane in lanes for case in lane.cases for tag in tags_of(lane, case)})
    if str(action.metavar).startswith("LANE"):
        return _names(_project(typed), current, cases="CASE" in str(action.metavar))
    return ()


def _names(project: Project, current: str, *, cases: bool) -> list[str]:
    """Cases are offered once only one lane fits."""
    lane, colon, _ = current.partition(":")
    names = [name for name in lane_names(project) if (name == lane if colon else name.startswith(lane))]
    if cases and len(names) == 1 and current:
        with suppress(LanerunnerError):
            ids = (one for case in load_lanes(project, names)[0].cases for one in (case.written_id, case.id))
            return [*names, *(f"{names[0]}:{one}" for one in ids)]
    return names


def _project(typed: list[str]) -> Project:
    words = [part for word in typed for part in (word.split("=", 1) if word.startswith("--root=") else [word])]
    root = dict(pairwise(words)).get("--root")
    return load_project(root and os.path.expanduser(root))
