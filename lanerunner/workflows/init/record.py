"""Runs a command a few times, and works out the view under which it repeats itself."""

import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from lanerunner.checks.common.base import FIRST
from lanerunner.engine.commands import command_for, inherited_environment, last_words
from lanerunner.errors import NoVerdict, Refusal, explain
from lanerunner.files.blob import Document
from lanerunner.files.places import Places
from lanerunner.files.scratch import own_temp_folder, scratch_folder
from lanerunner.model import Project
from lanerunner.process.spawn import Observation, StartError, observe
from lanerunner.spec.building import Runs, build_run
from lanerunner.vcs import git
from lanerunner.workflows.init.view_inference import infer_view

EXECUTIONS = 3
_SPACING = 1.05
"""The first and last executions start this far apart, so that a clock that counts seconds has moved."""


class Recording(NamedTuple):
    run: dict[str, Any]
    view: dict[str, Any]
    """The keys of a byte_equality case under which the executions agree."""
    why: dict[str, str]
    """For each rule in `view`, what was seen."""
    seconds: float
    complaint: str
    """A clause with the end of stderr, if there is any: an early part of a pipeline may have failed."""


def record(project: Project, lane_folder: str, command: Sequence[str], exits: Sequence[int]) -> Recording:
    """Raises Refusal if the command fails, says nothing, or has nothing steady to pin."""
    run: dict[str, Any] = {"command": command[0] if len(command) == 1 and " " in command[0] else list(command)}
    run |= {"exit": list(exits)} if exits else {}
    with scratch_folder(own_temp_folder() / "runs") as scratch:
        try:
            observations = list(_observe(project, lane_folder, run, str(scratch)))
            stream = "stdout" if observations[0].stdout.size or not observations[0].stderr.size else "stderr"
            outputs = [Document(stream, getattr(observation, stream)) for observation in observations]
            if not outputs[0].blob.size:
                raise Refusal("the command printed nothing to pin (it gets no stdin); have it print its result")
            view, why = infer_view(outputs, str(project.root), _traces(project))
        except NoVerdict as failure:
            raise Refusal(str(failure)) from None
    view = {"stream": stream, **view} if stream == "stderr" else view
    complaint = last_words(observations[0]) if observations[0].stderr.size else ""
    return Recording(run, view, why, max(observation.seconds for observation in observations), complaint)


def _observe(project: Project, lane_folder: str, run: dict[str, Any], scratch: str) -> Iterator[Observation]:
    began, spec = time.monotonic(), build_run(run, Runs({}))
    for number in range(EXECUTIONS):
        if number == EXECUTIONS - 1:
            time.sleep(max(0.0, began + _SPACING - time.monotonic()))
        with scratch_folder(own_temp_folder() / "runs") as out:
            places = Places.of(str(project.root), lane_folder).including({"LANE_OUT": str(out)})
            try:
                observation = observe(command_for(spec, places, project, inherited_environment(), FIRST), scratch)
            except StartError as error:
                raise Refusal(f"the command can't start in {project.root}: {explain(error)}") from None
        if observation.stopped_by:
            raise Refusal(f"the command was stopped at its {observation.stopped_by}{last_words(observation)}")
        if observation.exit_status not in spec.exit:
            raise Refusal(
                f"the command exited with {observation.exit_status} in {project.root}{last_words(observation)}\n"
                f"next: mend it; if that status is right, add --exit {observation.exit_status}"
            )
        yield observation


def _traces(project: Project) -> dict[str, str]:
    """Texts that are the same in every execution today, and won't be tomorrow or after the next commit."""
    commit = git.head(project.root)
    traces = {time.strftime("%Y-%m-%d"): "today's date"}
    return traces | ({commit[:7]: "the git revision"} if commit else {})
