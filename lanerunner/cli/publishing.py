"""Sends a report everywhere that was asked for: the terminal, stdout as JSON, files, and the CI system."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from lanerunner.cli.console import Console
from lanerunner.cli.destinations import check_destination
from lanerunner.errors import LanerunnerError, explain
from lanerunner.files.writing import write_atomically
from lanerunner.model import Project, Report
from lanerunner.reports import registry, terminal


class Publisher:
    def __init__(self, arguments: argparse.Namespace, project: Project) -> None:
        self.console = Console(sys.stderr if arguments.json else sys.stdout)
        self._json, self._root = arguments.json, project.root
        self._reports: Sequence[tuple[str, Path]] = arguments.report
        self._annotate = arguments.annotate or _ci_system()
        self.files = [path.resolve() for _, path in self._reports]
        if len(set(self.files)) < len(self.files):
            raise LanerunnerError("--report: two reports would be written to the same file")
        for _, path in self._reports:
            check_destination(project, path, "--report")

    def publish(self, report: Report) -> int:
        """All but the closing words, which are the command's. Returns the exit code."""
        if lines := list(terminal.details(report, self.console.paint)):
            self.console.line("\n".join(lines))
        if self._annotate != "none":
            self._tell_ci(report)
        failed = False
        for kind, path in self._reports:
            text = registry.render(kind, self._relocated(report) if kind in registry.FROM_REPOSITORY else report)
            try:
                write_atomically(path, text.encode())
            except OSError as error:
                Console(sys.stderr).say(f"lanerunner: can't write the report {explain(error, str(path))}")
                failed = True
        if self._json:
            Console(sys.stdout).write(registry.render("json", report))
        return 1 if failed and report.exit_code in (0, 75) else report.exit_code

    def close(self, report: Report) -> None:
        self.console.line("\n" + terminal.closing_line(report, self.console.paint))

    def _relocated(self, report: Report) -> Report:
        from lanerunner.vcs.git import top_of

        return registry.relocated(report, os.path.relpath(self._root, top_of(self._root)))

    def _tell_ci(self, report: Report) -> None:
        from lanerunner.reports import annotations

        for line in (annotations.github if self._annotate == "github" else annotations.azure)(self._relocated(report)):
            self.console.line(line)
        if self._annotate == "github" and (file := os.environ.get("GITHUB_STEP_SUMMARY")):
            from lanerunner.reports.markdown import SUMMARY_LIMIT, summary

            try:
                with open(file, "ab") as stream:
                    stream.write(summary(report, SUMMARY_LIMIT - stream.tell() - 1) + b"\n")
            except OSError as error:
                self.console.say(f"warning: can't write the step summary {explain(error)}")


def _ci_system() -> str:
    for variable, kind in (("GITHUB_ACTIONS", "github"), ("TF_BUILD", "azure")):
        if os.environ.get(variable, "").lower() not in ("", "0", "false"):
            return kind
    return "none"
