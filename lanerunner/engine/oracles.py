"""Oracles as they were before a lane's commands ran: a run that rewrites its oracle would always agree with it."""

import os
from collections.abc import Sequence
from contextlib import suppress

from lanerunner.checks.common.base import files_at_rest
from lanerunner.engine.plan import Task
from lanerunner.errors import CaseFailure
from lanerunner.files.blob import Blob
from lanerunner.views.show import listed


class Oracles:
    """Of one lane. A file that a case names as written by a run is no oracle at rest."""

    def __init__(self, tasks: Sequence[Task]) -> None:
        self._tasks = tasks
        self._files = {task.number: _oracles(task) for task in tasks}
        self._digests = {file: _digest(file) for files in self._files.values() for file in files}

    def changed(self, task: Task) -> str | None:
        """A message, if an oracle of this case is no longer what it was."""
        if not (files := dict.fromkeys([*self._files[task.number], *_oracles(task)])):
            return None
        changed = [file for file in files if _digest(file) != self._digests.get(file) and not self._written(task, file)]
        names = [task.places.name(file) for file in changed]
        headline = "a run changed what this case compares with, so the case proves nothing:"
        return (f"{headline} {names[0]}" if len(names) == 1 else listed(headline, names)) if names else None

    def _written(self, task: Task, file: str) -> bool:
        for other in self._tasks:
            for subject in (subject for subject in other.case.subjects.values() if subject.run):
                with suppress(CaseFailure):
                    if file in files_at_rest(subject._replace(run=None), other.places):
                        return other is not task or subject.view != (task.case.second or subject).view
        return False


def _oracles(task: Task) -> list[str]:
    """Needles are left out: a run may well make the token that must not leak."""
    if task.check.hides or not (task.runs or task.case.second):
        return []
    with suppress(CaseFailure, OSError):
        return list(task.check.inputs(task.case, task.places))
    return []


def _digest(file: str) -> str | None:
    with suppress(OSError):
        return Blob(file).sha256() if os.path.isfile(file) else None
    return None
