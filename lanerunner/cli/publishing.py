"""Sends a report everywhere that was asked for: the terminal, stdout as JSON, files, and the CI system."""

import argparse
import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from lanerunner.cli.console import Console
from lanerunner.cli.destinations import check_destination, deliver, is_log, place_of
from lanerunner.cli.progress import Progress
from lanerunner.errors import LanerunnerError, explain
from lanerunner.model import EXIT_INFRA, CaseResult, Location, Problem, Project, Report
from lanerunner.reports import kinds, terminal


class Publisher:
    def __init__(self, arguments: argparse.Namespace, project: Project) -> None:
        self.console = Console.for_messages(json=arguments.json)
        self._arguments = arguments
        self._root = project.root
        self._invocation = project.invocation
        self._lanes = project.lanes
        self._reports: Sequence[tuple[str, Path]] = arguments.report
        self._annotate = arguments.annotate or ci_system()
        paths = [path for _, path in self._reports]
        self.files = [path.resolve() for path in (*paths, Path("/dev/stdout"), Path("/dev/stderr"))]
        """The files that this command itself writes, which are no change to the project."""
        self.places = [place_of(path) for path in paths if not is_log(path)]
        if len(set(self.places)) < len(self.places):
            raise LanerunnerError("--report: two reports would be written to the same file")
        for path in paths:
            check_destination(project, path, "--report")

    def publish(self, report: Report) -> int:
        """Shows and writes the report, but for its closing line. Returns the exit code."""
        report = Console.hide(report)._replace(invocation=self._invocation)
        shown = seen_from_here(report, self._root)
        lines = list(terminal.details(shown, self.console.paint, quiet=self._arguments.quiet))
        if lines:
            self.console.line("\n".join(lines))
        self._tell_ci(report)
        failed = False
        for kind, path in self._reports:
            try:
                deliver(path, rendered(kind, report, self._root))
            except OSError as error:
                Console(sys.stderr).say(f"lanerunner: can't write the report {explain(error, str(path))}")
                failed = True
        if self._arguments.json:
            Console(sys.stdout).write(kinds.render("json", report))
        if failed and report.exit_code in (0, EXIT_INFRA):
            return 1
        return report.exit_code

    def close(self, report: Report) -> None:
        if report.exit_code or not self._arguments.quiet:
            self.console.line()
        self.console.line(terminal.closing_line(report, self.console.paint))

    def progress(self) -> Progress:
        """The listener for a run that starts now. Earlier reports are replaced by a red one, in case it is killed."""
        problem = Problem(None, "the run has not ended, or was killed", Location(self._lanes))
        for kind, path in self._reports:
            if path.is_file() and not is_log(path):
                deliver(path, rendered(kind, Report(1, (), (problem,)), self._root))
        return Progress(self.console, verbose=self._arguments.verbose, quiet=self._arguments.quiet)

    def _tell_ci(self, report: Report) -> None:
        for line in annotations_of(report, self._annotate, self._root):
            self.console.line(line)
        file = os.environ.get("GITHUB_STEP_SUMMARY")
        if self._annotate == "github" and file:
            from lanerunner.reports.markdown import SUMMARY_LIMIT, summary

            try:
                with open(file, "ab") as stream:
                    stream.write(summary(report, SUMMARY_LIMIT - stream.tell() - 1) + b"\n")
            except OSError as error:
                self.console.say(f"warning: can't write the step summary {explain(error)}")


def seen_from_here(report: Report, root: Path) -> Report:
    """Makes the places of kept outputs, and the commands to run by hand, start at the working directory."""
    prefix = os.path.relpath(root)
    if prefix == ".":
        return report
    from lanerunner.engine.by_hand import from_folder

    def moved(case: CaseResult) -> CaseResult:
        kept = {kind: f"{prefix}/{place}" for kind, place in case.kept.items()}
        return case._replace(kept=kept, command=case.command and from_folder(case.command, prefix))

    lanes = [lane._replace(cases=tuple(map(moved, lane.cases))) for lane in report.lanes]
    return report._replace(lanes=tuple(lanes))


def rendered(kind: str, report: Report, root: Path) -> str:
    if kind in kinds.FROM_REPOSITORY:
        report = _relocated(report, root)
    return kinds.render(kind, report)


def annotations_of(report: Report, system: str, root: Path) -> Iterable[str]:
    if system not in ("github", "azure"):
        return ()
    from lanerunner.reports import annotations

    if system == "github":
        return annotations.github(_relocated(report, root))
    return annotations.azure(_relocated(report, root))


def _relocated(report: Report, root: Path) -> Report:
    """The report with its paths starting at the repository's top, as CI systems want them."""
    from lanerunner.trees.git import top_of

    return kinds.relocated(report, os.path.relpath(root, top_of(root)))


def ci_system() -> str:
    for variable, kind in (("GITHUB_ACTIONS", "github"), ("TF_BUILD", "azure")):
        if os.environ.get(variable, "").lower() not in ("", "0", "false"):
            return kind
    return "none"
