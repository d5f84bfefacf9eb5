"""Oracles as they were before any lane started: a run that rewrites its oracle would always agree with it."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress

from lanerunner.checks.case_files import oracle_files
from lanerunner.checks.common.base import files_at_rest
from lanerunner.data.views.show import listed
from lanerunner.engine.plan import Selected, Task, make_plan
from lanerunner.errors import CaseFailure
from lanerunner.files.blob import Blob
from lanerunner.files.stamps import Stamp, stamp, stamps_of
from lanerunner.lane import EMPTY
from lanerunner.model import Project

Digests = Mapping[str, str | None]
"""By absolute path; None for a file that can't be read."""


class Oracles:
    """The digests of one lane's oracles, to tell whether a run changed one.

    A file that a case names as written by a run is left out.
    """

    def __init__(self, tasks: Sequence[Task], earlier: Digests = EMPTY) -> None:
        """Reads the oracles, but for those whose digests were taken `earlier`."""
        self._tasks = tasks
        self._files = {task.number: _oracles(task) for task in tasks}
        files = {file for files in self._files.values() for file in files}
        self.digests: dict[str, str | None] = {}
        for file in files:
            if file in earlier:
                self.digests[file] = earlier[file]
            else:
                self.digests[file] = _digest(file)
        goldens = filter(None, map(_golden, tasks))
        self._stamps = stamps_of(filter(os.path.exists, goldens))

    def written_golden(self, task: Task) -> str | None:
        """A message, if this case's golden has been written, even with the bytes that it had."""
        file = _golden(task)
        if file is None or _stamp(file) == self._stamps.get(file):
            return None
        return f"a run wrote the golden {task.places.name(file)}, so the case proves nothing"

    def changed(self, task: Task) -> str | None:
        """A message, if an oracle of this case is no longer what it was."""
        files = dict.fromkeys([*self._files[task.number], *_oracles(task)])
        if not files:
            return None
        changed = [file for file in files if _digest(file) != self.digests.get(file) and not self._written(task, file)]
        names = [task.places.name(file) for file in changed]
        headline = "a run changed what this case compares with, so the case proves nothing:"
        if not names:
            return None
        if len(names) == 1:
            return f"{headline} {names[0]}"
        return listed(headline, names)

    def _written(self, task: Task, file: str) -> bool:
        for other in self._tasks:
            for subject in (subject for subject in other.case.subjects.values() if subject.run):
                with suppress(CaseFailure):
                    if file in files_at_rest(subject._replace(run=None), other.places):
                        return other is not task or subject.view != (task.case.second or subject).view
        return False


def oracles_of(project: Project, selected: Selected) -> Digests:
    """The digests of a lane's oracles as they are now."""
    return Oracles(make_plan(str(project.root), [selected]).tasks).digests


def _oracles(task: Task) -> list[str]:
    """The files that a case compares with. Needles are left out: a run may well make the token that must not leak."""
    if task.check.hides or not (task.runs or task.case.second):
        return []
    return oracle_files(task.case, task.places)


def _golden(task: Task) -> str | None:
    golden = task.case.golden
    if not golden or not golden.path:
        return None
    return f"{task.places.root}/{golden.path}"


def _stamp(file: str) -> Stamp | None:
    with suppress(OSError):
        return stamp(file)
    return None


def _digest(file: str) -> str | None:
    with suppress(OSError):
        if os.path.isfile(file):
            return Blob(file).sha256()
    return None
