"""Lanes as pytest items. A lane's selected cases run together when the first is reached, so runs stay shared."""

import os
import pickle
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pytest

from lanerunner.commands.run import building_first, run, with_missing_lanes
from lanerunner.commands.selection import select, select_in
from lanerunner.engine.engine import Options
from lanerunner.engine.oracle_digests import Digests, oracles_of
from lanerunner.engine.plan import Selected
from lanerunner.errors import LanerunnerError
from lanerunner.files.disk import slug
from lanerunner.model import Location, Problem, Project, Report, Status
from lanerunner.process.scratch import locked, own_temp_folder, runs_folder, scratch_folder
from lanerunner.process.signals import deferred_death
from lanerunner.reports.common import Finding, everything, inert
from lanerunner.spec.project import SPEC_NAMES, find_project, lane_folders, load_project
from lanerunner.trees.trees import SetupFailed, Tree

_NOTES = ("unchecked", "warning")
_TREES = pytest.StashKey[dict[Path, Tree]]()
_BUILDS = "lanerunner_builds"
"""The key under which an xdist worker gets the folder of `SharedBuilds`."""


class SharedBuilds:
    """Gives all xdist workers one folder, which lasts for the session."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config

    @cached_property
    def _folder(self) -> Path:
        return _session_folder(self._config, own_temp_folder() / "runs")

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[_BUILDS] = str(self._folder)


class _WorkerTree(Tree):
    """The checkout, in an xdist worker. The first worker runs `build`; the others wait, and take its outcome."""

    def __init__(self, project: Project, folder: Path, builds: Path) -> None:
        super().__init__(project, folder)
        self._outcome_file = builds / slug(str(project.root)) / "outcome"

    def _build(self) -> None:
        self._outcome_file.parent.mkdir(parents=True, exist_ok=True)
        with locked(self._outcome_file.parent):
            if not self._outcome_file.exists():
                failure = None
                try:
                    super()._build()
                except SetupFailed as error:
                    failure = str(error)
                self._outcome_file.write_bytes(pickle.dumps((failure, self._built)))
        failure, self._built = pickle.loads(self._outcome_file.read_bytes())
        if failure:
            raise SetupFailed(failure)


def _session_folder(config: pytest.Config, parent: Path) -> Path:
    stack = ExitStack()
    config.add_cleanup(stack.close)
    return stack.enter_context(scratch_folder(parent))


@contextmanager
def _as_usage_errors(config: pytest.Config) -> Iterator[None]:
    """Turns our errors into pytest's. An xdist worker reports a collection error, since raising loses the message."""
    try:
        yield
    except LanerunnerError as error:
        message = inert(f"--lanes: {error}")
        if not hasattr(config, "workerinput"):
            raise pytest.UsageError(message) from None
        config.hook.pytest_collectreport(report=pytest.CollectReport("--lanes", "failed", message, []))


def _tree_of(config: pytest.Config, project: Project) -> Tree:
    """One for all of a project's lanes, so that `build` runs once."""
    trees = config.stash.setdefault(_TREES, {})
    if project.root not in trees:
        folder = _session_folder(config, runs_folder(project))
        if hasattr(config, "workerinput"):
            trees[project.root] = _WorkerTree(project, folder, Path(config.workerinput[_BUILDS]))
        else:
            trees[project.root] = Tree(project, folder)
    return trees[project.root]


def _select_built(config: pytest.Config, project: Project, *names: str) -> list[Selected]:
    choose = partial(select, project, names)
    with building_first(project, Options(tree=_tree_of(config, project)), choose):
        return choose()


def collect(session: pytest.Session) -> Iterator[pytest.Item]:
    """The items of `lanerunner run` without names."""
    with _as_usage_errors(session.config):
        project = find_project(session.config.invocation_params.dir) or load_project(session.config.rootpath)
        for selected in _select_built(session.config, project):
            yield from session.genitems(LaneFile.of(session, project, selected))
        missing = with_missing_lanes(project, Report(0, ()))
        for warning in missing.warnings:
            warnings.warn(pytest.PytestCollectionWarning(inert(warning)), stacklevel=1)
        for problem in missing.problems:
            item = GoneLaneItem.from_parent(session, name=problem.lane, nodeid=problem.location.file)
            item.problem = problem
            yield item


def collect_dropped(session: pytest.Session, arguments: list[str]) -> list[pytest.Item]:
    """The items of named specs that pytest left out: from version 9, it drops an argument that lies inside another."""
    dropped: dict[str, pytest.Item] = {}
    files: dict[Path, LaneFile | None] = {}
    for argument in arguments:
        name, _, case = argument.partition("::")
        path = Path(os.path.abspath(session.config.invocation_params.dir / name))
        if session.isinitpath(path):
            continue
        if path not in files:
            files[path] = named_lane(path, session)
        file = files[path]
        if file is None:
            raise pytest.UsageError(inert(f"--lanes: {name} is no lane's spec"))
        items = {item.nodeid: item for item in session.genitems(file) if case in ("", item.name)}
        if not items:
            raise pytest.UsageError(inert(f"not found: {argument}"))
        dropped |= items
    return list(dropped.values())


def named_lane(file: Path, parent: pytest.Collector) -> "LaneFile | None":
    with _as_usage_errors(parent.config):
        project = find_project(file.parent)
        if project:
            for folder, name in lane_folders(project).items():
                if file.name in SPEC_NAMES and file.resolve() == (project.root / folder / file.name).resolve():
                    return LaneFile.of(parent, project, _select_built(parent.config, project, name)[0], file)
    return None


class LaneFile(pytest.File):
    project: Project
    selected: Selected
    oracles: Digests
    """As they were at collection, since another lane may run before this one."""

    @classmethod
    def of(cls, parent: pytest.Collector, project: Project, selected: Selected, path: Path | None = None) -> "LaneFile":
        path = path or project.root / selected.lane.spec_file
        file = cls.from_parent(parent, path=path, nodeid=os.path.relpath(path, parent.config.rootpath))
        file.project = project
        file.selected = selected
        file.oracles = oracles_of(project, selected)
        return file

    def collect(self) -> Iterator[pytest.Item]:
        lines = {case.id: case.location.line for case in self.selected.cases} | dict.fromkeys(self.selected.gone, 1)
        for name, line in lines.items():
            item = CaseItem.from_parent(self, name=name)
            item.file = self
            item.line = line
            yield item

    @cached_property
    def chosen(self) -> set[str]:
        return {item.name for item in self.session.items if item.path == self.path}

    @cached_property
    def findings(self) -> dict[str, Finding]:
        gone = tuple(name for name in self.selected.gone if name in self.chosen)
        selected = select_in(self.project, self.selected.lane, self.chosen - set(gone))._replace(gone=gone)
        with deferred_death():
            report = run(
                self.project, [selected], Options(oracles=self.oracles, tree=_tree_of(self.config, self.project))
            )
        if report.interrupted:
            raise KeyboardInterrupt
        return {finding.case.case_id: finding for finding in everything(report)}

    @cached_property
    def _without_item(self) -> list[Finding]:
        """What is red and has no item to say so: a problem of the pin, or a deselected case under `after`."""
        return [finding for name, finding in self.findings.items() if name not in self.chosen and finding.red]

    def problems_of(self, item: "CaseItem") -> list[Finding]:
        """The reds without an item that fail this one: all but those that point at another chosen case."""
        own = Location(self.selected.lane.spec_file, item.line)
        return [
            finding
            for finding in self._without_item
            if finding.case.location == own or finding.case.location not in self._chosen_places
        ]

    @cached_property
    def _chosen_places(self) -> set[Location]:
        return {case.location for case in self.selected.cases if case.id in self.chosen}


class CaseItem(pytest.Item):
    file: LaneFile
    line: int

    def runtest(self) -> None:
        if self.name not in self.file.findings:  # `build` failed, so no case ran
            pytest.fail(inert("\n".join(other.text for other in self.file.problems_of(self))), pytrace=False)
        finding = self.file.findings[self.name]
        status = finding.case.status
        text = inert(f"{status}: {finding.text}")
        if finding.score:
            self.user_properties.append(("score", finding.score))
        for warning in finding.case.warnings:
            self.user_properties.append(("warning", inert(f"{finding.address}: {warning}")))
        if status is Status.PASS:
            for unchecked in finding.case.unchecked:
                self.user_properties.append(("unchecked", inert(f"{finding.address}: {unchecked}")))
        if finding.red:
            pytest.fail(text, pytrace=False)
        for other in self.file.problems_of(self):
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
    """Fails a session whose cases were all skipped, and shows cases' notes, which `-W error` must not turn red.

    It reads reports, since under xdist no worker sees every item.
    """

    def __init__(self) -> None:
        self._some_skipped = False
        self._some_judged = False
        self._notes: list[str] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        counts = report.when == "call" and "waived" not in dict(report.user_properties)
        if counts and report.location[0].endswith(SPEC_NAMES):
            self._notes += [f"{kind}: {text}" for kind, text in report.user_properties if kind in _NOTES]
            if report.skipped and not hasattr(report, "wasxfail"):
                self._some_skipped = True
            else:
                self._some_judged = True

    @property
    def _all_skipped(self) -> bool:
        return self._some_skipped and not self._some_judged

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._all_skipped and not session.exitstatus and not hasattr(session.config, "workerinput"):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for note in self._notes:
            terminalreporter.write_line(f"--lanes: {note}", yellow=True)
        if self._all_skipped:
            terminalreporter.write_line("--lanes: every case was skipped, so nothing is proven", red=True)


class GoneLaneItem(pytest.Item):
    """Stands for a pin whose lane is gone."""

    problem: Problem

    def runtest(self) -> None:
        pytest.fail(inert(f"{self.problem.message}\nnext: {self.problem.next_step}"), pytrace=False)
