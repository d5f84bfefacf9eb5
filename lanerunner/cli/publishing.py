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
from lanerunner.model import Location, Problem, Project, Report, Status
from lanerunner.reports import registry, terminal


class Publisher:
    def __init__(self, arguments: argparse.Namespace, project: Project) -> None:
        self.console = Console(sys.stderr if arguments.json else sys.stdout)
        self._arguments = arguments
        self._json, self._root, self._lanes = arguments.json, project.root, project.lanes
        self._reports: Sequence[tuple[str, Path]] = arguments.report
        self._annotate = arguments.annotate or ci_system()
        self.files = [path.resolve() for _, path in self._reports]
        self.places = [place_of(path) for _, path in self._reports if not is_log(path)]
        if len(set(self.places)) < len(self.places):
            raise LanerunnerError("--report: two reports would be written to the same file")
        for _, path in self._reports:
            check_destination(project, path, "--report")

    def publish(self, report: Report) -> int:
        """All but the closing words, which are the command's. Returns the exit code."""
        shown = report
        if report.problems or any(case.status is not Status.PASS for _, case in report.results()):
            from lanerunner.cli.next_steps import NextSteps, kept_from_here

            report = NextSteps(self._arguments).in_report(report)
            shown = kept_from_here(report, self._root)
        if lines := list(terminal.details(shown, self.console.paint, quiet=self._arguments.quiet)):
            self.console.line("\n".join(lines))
        self._tell_ci(report)
        failed = False
        for kind, path in self._reports:
            try:
                deliver(path, rendered(kind, report, self._root))
            except OSError as error:
                Console(sys.stderr).say(f"lanerunner: can't write the report {explain(error, str(path))}")
                failed = True
        if self._json:
            Console(sys.stdout).write(registry.render("json", report))
        return 1 if failed and report.exit_code in (0, 75) else report.exit_code

    def close(self, report: Report) -> None:
        gap = "" if self._arguments.quiet and not report.exit_code else "\n"
        self.console.line(gap + terminal.closing_line(report, self.console.paint))

    def progress(self) -> Progress:
        """For a run that starts now. If it is killed, no earlier report may pass for its own."""
        problem = Problem(None, "the run has not ended, or was killed", Location(self._lanes))
        for kind, path in self._reports:
            if path.is_file() and not is_log(path):
                deliver(path, rendered(kind, Report(1, (), (problem,)), self._root))
        return Progress(self.console, verbose=self._arguments.verbose, quiet=self._arguments.quiet)

    def _tell_ci(self, report: Report) -> None:
        for line in annotations_of(report, self._annotate, self._root):
            self.console.line(line)
        if self._annotate == "github" and (file := os.environ.get("GITHUB_STEP_SUMMARY")):
            from lanerunner.reports.markdown import SUMMARY_LIMIT, summary

            try:
                with open(file, "ab") as stream:
                    stream.write(summary(report, SUMMARY_LIMIT - stream.tell() - 1) + b"\n")
            except OSError as error:
                self.console.say(f"warning: can't write the step summary {explain(error)}")


def rendered(kind: str, report: Report, root: Path) -> str:
    return registry.render(kind, _relocated(report, root) if kind in registry.FROM_REPOSITORY else report)


def annotations_of(report: Report, system: str, root: Path) -> Iterable[str]:
    if system not in ("github", "azure"):
        return ()
    from lanerunner.reports import annotations

    return (annotations.github if system == "github" else annotations.azure)(_relocated(report, root))


def _relocated(report: Report, root: Path) -> Report:
    from lanerunner.vcs.git import top_of

    return registry.relocated(report, os.path.relpath(root, top_of(root)))


def ci_system() -> str:
    for variable, kind in (("GITHUB_ACTIONS", "github"), ("TF_BUILD", "azure")):
        if os.environ.get(variable, "").lower() not in ("", "0", "false"):
            return kind
    return "none"
