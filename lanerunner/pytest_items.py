"""Lanes as pytest items. A lane's selected cases run together when the first is reached, so runs stay shared."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from lanerunner.engine.engine import Options
from lanerunner.engine.plan import Selected
from lanerunner.errors import LanerunnerError
from lanerunner.model import Problem, Project, Report, Status
from lanerunner.process.signals import deferred_death
from lanerunner.reports.common import Finding, everything, inert
from lanerunner.spec.project import SPEC_NAMES, find_project, lane_folders, load_project
from lanerunner.workflows.run import run, with_missing_lanes
from lanerunner.workflows.selection import select, select_in


@contextmanager
def _mistakes(config: pytest.Config) -> Iterator[None]:
    """An xdist worker that raises a usage error dies without its message, so it reports a collection error."""
    try:
        yield
    except LanerunnerError as error:
        message = inert(f"--lanes: {error}")
        if not hasattr(config, "workerinput"):
            raise pytest.UsageError(message) from None
        config.hook.pytest_collectreport(report=pytest.CollectReport("--lanes", "failed", message, []))


def collect(session: pytest.Session) -> Iterator[pytest.Item]:
    """The items of `lanerunner run` without names."""
    with _mistakes(session.config):
        project = find_project(session.config.invocation_params.dir) or load_project(session.config.rootpath)
        for selected in select(project):
            yield from session.genitems(LaneFile.of(session, project, selected))
        missing = with_missing_lanes(project, Report(0, ()))
        for warning in missing.warnings:
            warnings.warn(pytest.PytestCollectionWarning(inert(warning)), stacklevel=1)
        for problem in missing.problems:
            item = GoneLaneItem.from_parent(session, name=problem.lane, nodeid=problem.location.file)
            item.problem = problem
            yield item


def named_lane(file: Path, parent: pytest.Collector) -> "LaneFile | None":
    with _mistakes(parent.config):
        if project := find_project(file.parent):
            for folder, name in lane_folders(project).items():
                if file.name in SPEC_NAMES and file.resolve() == (project.root / folder / file.name).resolve():
                    return LaneFile.of(parent, project, select(project, [name])[0], file)
    return None


class LaneFile(pytest.File):
    project: Project
    selected: Selected

    @classmethod
    def of(cls, parent: pytest.Collector, project: Project, selected: Selected, path: Path | None = None) -> "LaneFile":
        path = path or project.root / selected.lane.spec_file
        file = cls.from_parent(parent, path=path, nodeid=os.path.relpath(path, parent.config.rootpath))
        file.project, file.selected = project, selected
        return file

    def collect(self) -> Iterator[pytest.Item]:
        lines = {case.id: case.location.line for case in self.selected.cases} | dict.fromkeys(self.selected.gone, 1)
        for name, line in lines.items():
            item = CaseItem.from_parent(self, name=name)
            item.file, item.line = self, line
            yield item

    @cached_property
    def chosen(self) -> set[str]:
        return {item.name for item in self.session.items if item.path == self.path}

    @cached_property
    def findings(self) -> dict[str, Finding]:
        gone = tuple(name for name in self.selected.gone if name in self.chosen)
        selected = select_in(self.project, self.selected.lane, self.chosen - set(gone))._replace(gone=gone)
        with deferred_death():
            report = run(self.project, [selected], Options())
        if report.interrupted:
            raise KeyboardInterrupt
        return {finding.case.case_id: finding for finding in everything(report)}

    @cached_property
    def without_item(self) -> list[Finding]:
        """What is red and has no item to say so: a problem of the pin, or a deselected case under `after`."""
        return [one for name, one in self.findings.items() if name not in self.chosen and one.red]


class CaseItem(pytest.Item):
    file: LaneFile
    line: int

    def runtest(self) -> None:
        finding = self.file.findings[self.name]
        status, text = finding.case.status, inert(f"{finding.case.status}: {finding.text}")
        if finding.score:
            self.user_properties.append(("score", finding.score))
        self.user_properties += [("warning", inert(f"{finding.address}: {one}")) for one in finding.case.warnings]
        if finding.red:
            pytest.fail(text, pytrace=False)
        for other in self.file.without_item:
            pytest.fail(inert(f"{other.case.status} {other.address}: {other.text}"), pytrace=False)
        if finding.waiver:
            self.user_properties.append(("waived", finding.waiver.until))
            pytest.xfail(inert(finding.headline))
        if status is Status.SKIPPED:
            pytest.skip(inert(finding.headline))
        if status is Status.INFRA and self.config.getoption("--lanes-allow-infra"):
            pytest.xfail(text)
        if status is Status.INFRA:
            pytest.fail(text, pytrace=False)

    def reportinfo(self) -> tuple[Path, int, Any]:
        return self.path, self.line - 1, f"{self.file.selected.lane.name}:{self.name}"


class SkipGuard:
    """Fails a session whose cases were all skipped, and shows cases' warnings, which `-W error` must not turn red.

    It reads reports, since under xdist no worker sees every item.
    """

    def __init__(self) -> None:
        self._skipped: set[bool] = set()
        self._warnings: list[object] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        counts = report.when == "call" and "waived" not in dict(report.user_properties)
        if counts and report.location[0].endswith(SPEC_NAMES):
            self._warnings += [text for name, text in report.user_properties if name == "warning"]
            self._skipped.add(report.skipped and not hasattr(report, "wasxfail"))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._skipped == {True} and not session.exitstatus and not hasattr(session.config, "workerinput"):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for warning in self._warnings:
            terminalreporter.write_line(f"--lanes: warning: {warning}", yellow=True)
        if self._skipped == {True}:
            terminalreporter.write_line("--lanes: every case was skipped, so nothing is proven", red=True)


class GoneLaneItem(pytest.Item):
    """Stands for a pin whose lane is gone."""

    problem: Problem

    def runtest(self) -> None:
        pytest.fail(inert(f"{self.problem.message}\nnext: {self.problem.next_step}"), pytrace=False)
