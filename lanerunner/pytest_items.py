"""Lanes as pytest items. A lane's selected cases run together when the first is reached, so runs stay shared."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from lanerunner.engine.engine import Options
from lanerunner.errors import LanerunnerError
from lanerunner.model import Project, Report, Selected, Status
from lanerunner.reports.common import Finding, inert
from lanerunner.spec.project import find_project, load_project
from lanerunner.workflows.run import run
from lanerunner.workflows.selection import select, select_in


def collect(session: pytest.Session) -> Iterator[pytest.Item]:
    try:
        project = find_project(session.config.invocation_params.dir) or load_project(session.config.rootpath)
        selection = select(project)
    except LanerunnerError as error:
        raise pytest.UsageError(f"--lanes: {error}") from None
    for selected in selection:
        file = LaneFile.from_parent(session, path=project.root / selected.lane.spec_file)
        file.project, file.selected = project, selected
        yield from session.genitems(file)


class LaneFile(pytest.File):
    project: Project
    selected: Selected

    def collect(self) -> Iterator[pytest.Item]:
        lines = {case.id: case.location.line for case in self.selected.cases} | dict.fromkeys(self.selected.gone, 1)
        for name, line in lines.items():
            item = CaseItem.from_parent(self, name=name)
            item.file, item.line = self, line
            yield item

    @cached_property
    def report(self) -> Report:
        names = {item.name for item in self.session.items if item.parent is self} - set(self.selected.gone)
        chosen = select_in(self.project, self.selected.lane, names)._replace(gone=self.selected.gone)
        report = run(self.project, [chosen], Options())
        if report.interrupted:
            raise KeyboardInterrupt
        return report

    @cached_property
    def findings(self) -> dict[str, Finding]:
        return {case.case_id: Finding(lane, case) for lane, case in self.report.results()}


class CaseItem(pytest.Item):
    file: LaneFile
    line: int
    skipped = False

    def runtest(self) -> None:
        finding = self.file.findings[self.name]
        status, text = finding.case.status, inert(f"{finding.case.status}: {finding.text}")
        if status is Status.SKIPPED:
            self.skipped = True
            if all(item.skipped for item in reversed(self.session.items) if isinstance(item, CaseItem)):
                pytest.fail(f"every case was skipped, so nothing is proven; the last: {text}", pytrace=False)
            pytest.skip(inert(finding.headline))
        if status is Status.INFRA and self.config.getoption("--lanes-allow-infra"):
            pytest.xfail(text)
        if status is not Status.PASS:
            pytest.fail(text, pytrace=False)
        for problem in self.file.report.problems:
            pytest.fail(inert(problem.message), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, Any]:
        return self.path, self.line - 1, f"{self.file.selected.lane.name}:{self.name}"
