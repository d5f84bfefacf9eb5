"""Makes the commands that messages advise work as typed: from this folder, and for this variant."""

import argparse
import os
import re
import shlex
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from lanerunner.cli.arguments import COMMANDS, parser_for
from lanerunner.errors import LanerunnerError
from lanerunner.model import CaseResult, Report
from lanerunner.reports.common import Finding
from lanerunner.spec.project import lane_names, load_project

_WORD = r"""(?:'[^']*'|"[^"]*"|[^\s'",;)`])+"""
_COMMAND = rf"(?<![\w/-])lanerunner ({'|'.join(COMMANDS)})(?![\w-])((?: {_WORD})*)"


class NextSteps:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self._root = arguments.root
        given = {
            "--root": self._root if self._root and os.path.realpath(self._root) != os.path.realpath(".") else None,
            "--variant": getattr(arguments, "variant", None) or os.environ.get("LANE_VARIANT"),
        }
        self._flags = {flag: value for flag, value in given.items() if value}

    def as_typed(self, text: str) -> str:
        return re.sub(_COMMAND, self._with_flags, text) if self._flags else text

    def in_report(self, report: Report) -> Report:
        if not self._flags:
            return report
        lanes = (
            lane._replace(cases=tuple(self._in_case(Finding(lane.lane, case)) for case in lane.cases))
            for lane in report.lanes
        )
        problems = (one._replace(next_step=one.next_step and self.as_typed(one.next_step)) for one in report.problems)
        return report._replace(lanes=tuple(lanes), problems=tuple(problems))

    def _in_case(self, finding: Finding) -> CaseResult:
        return finding.case._replace(next_step=finding.next_step and self.as_typed(finding.next_step))

    def _with_flags(self, command: re.Match[str]) -> str:
        """They go after the lane, if one is named: the words that follow may be prose."""
        name, rest = command.groups()
        takes = parser_for(name).format_usage()
        flags = "".join(
            f" {flag}{'=' if value.startswith('-') else ' '}{shlex.quote(value)}"
            for flag, value in self._flags.items()
            if flag in takes and flag not in rest
        )
        first = re.match(f" {_WORD}", rest)
        at = first.end() if first and first[0].strip(" '").partition(":")[0] in self._lanes else 0
        return f"lanerunner {name}{rest[:at]}{flags}{rest[at:]}"

    @cached_property
    def _lanes(self) -> Collection[str]:
        with suppress(LanerunnerError, OSError):
            return set(lane_names(load_project(self._root)))
        return ()


def kept_from_here(report: Report, root: Path) -> Report:
    """With the places of kept outputs as they are reached from the working directory, and not from the root."""
    if (prefix := os.path.relpath(root)) == ".":
        return report

    def moved(case: CaseResult) -> CaseResult:
        return case._replace(kept={kind: f"{prefix}/{place}" for kind, place in case.kept.items()})

    return report._replace(lanes=tuple(lane._replace(cases=tuple(map(moved, lane.cases))) for lane in report.lanes))
