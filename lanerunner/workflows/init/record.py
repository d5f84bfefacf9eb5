"""Runs a command a few times, and works out the view under which it repeats itself."""

import glob
import os
import re
import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from lanerunner.checks.common.base import FIRST
from lanerunner.diff.volatile import Shape, todays_dates
from lanerunner.engine.commands import command_for, inherited_environment, last_words
from lanerunner.errors import NoVerdict, Refusal, explain
from lanerunner.files.blob import Blob, Document
from lanerunner.files.places import Places
from lanerunner.formats.signatures import HEAD, is_archive
from lanerunner.lane import RunSpec
from lanerunner.model import Project
from lanerunner.process.scratch import own_temp_folder, scratch_folder
from lanerunner.process.spawn import Observation, StartError, observe
from lanerunner.spec.building import Runs, build_run
from lanerunner.spec.defaults import merged
from lanerunner.vcs import git
from lanerunner.workflows.init.view_inference import InferredView, infer_archive_view, infer_view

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
    """A clause with the end of stderr, if there is any."""
    unpinned: str
    """Why a transcript would pin more than this view does, if it would."""


class _Trial(NamedTuple):
    observation: Observation
    archives: list[Document]


def record(project: Project, lane_folder: str, command: Sequence[str], exits: Sequence[int]) -> Recording:
    """Raises Refusal if the command fails, says nothing, or has nothing steady to pin."""
    is_script = len(command) == 1 and " " in command[0]
    run: dict[str, Any] = {"command": command[0], "shell": "bash"} if is_script else {"command": list(command)}
    run |= {"exit": list(exits)} if exits else {}
    with scratch_folder(own_temp_folder() / "runs") as scratch:
        try:
            spec = build_run(merged(project.settings.defaults, run), Runs({}))
            trials = list(_trials(project, lane_folder, spec, str(scratch)))
            view, why = _of_archives(trials) if trials[0].archives else _of_a_stream(trials, project)
        except NoVerdict as failure:
            raise Refusal(str(failure)) from None
        first = trials[0].observation
        complaint = last_words(first) if first.stderr.size else ""
    both = "writes to both streams" if first.stdout.size and first.stderr.size else ""
    unpinned = "" if trials[0].archives else f"exits with {first.exit_status}" if first.exit_status else both
    return Recording(run, view, why, max(trial.observation.seconds for trial in trials), complaint, unpinned)


def _of_a_stream(trials: list[_Trial], project: Project) -> InferredView:
    first = trials[0].observation
    stream = "stdout" if first.stdout.size or not first.stderr.size else "stderr"
    outputs = [Document(stream, getattr(trial.observation, stream)) for trial in trials]
    if not outputs[0].blob.size:
        raise Refusal("the command printed nothing to pin (it gets no stdin); have it print its result")
    view, why = infer_view(outputs, str(project.root), _traces(project))
    return {"stream": stream, **view} if stream == "stderr" else view, why


def _of_archives(trials: list[_Trial]) -> InferredView:
    names, *later = ([archive.name for archive in trial.archives] for trial in trials)
    for other in later:
        if other != names:
            wrote = f"{', '.join(names)}, and then {', '.join(other) or 'no archive'}"
            raise Refusal(f"the command wrote {wrote}; it must write the same files each time")
    view, why = infer_archive_view([trial.archives for trial in trials])
    subject: dict[str, Any] = {"file": names[0]} if len(names) == 1 else {"files": list(map(glob.escape, names))}
    return view if names == ["stdout"] else subject | view, why


def _trials(project: Project, lane_folder: str, spec: RunSpec, scratch: str) -> Iterator[_Trial]:
    began = time.monotonic()
    for number in range(EXECUTIONS):
        if number == EXECUTIONS - 1:
            time.sleep(max(0.0, began + _SPACING - time.monotonic()))
        with scratch_folder(own_temp_folder() / "runs") as out:
            places = Places.of(str(project.root), lane_folder).including({"LANE_OUT": str(out)})
            before = _named_files(spec, places)
            observation = _observed(spec, places, project, scratch)
            written = [path for path, stamp in _named_files(spec, places).items() if before.get(path) != stamp]
            written += sorted(str(path) for path in out.rglob("*") if path.is_file())
            documents = [Document(places.name(path), Blob(path)) for path in dict.fromkeys(written)]
            printed = [Document("stdout", observation.stdout)]
            archives = list(filter(_is_archive, printed)) or list(filter(_is_archive, documents))
            yield _Trial(observation, [Document(name, blob.detached(scratch)) for name, blob in archives])


def _named_files(spec: RunSpec, places: Places) -> dict[str, int]:
    """When each file last changed that a word of the command names."""
    words = re.findall(r"[\w./-]+", spec.command) if isinstance(spec.command, str) else spec.command[1:]
    paths = (places.path(word.rpartition("=")[2]) for word in words if "$" not in word.replace("$LANE_ROOT", ""))
    return {path: os.stat(path).st_ctime_ns for path in paths if path.startswith(places.root) and os.path.isfile(path)}


def _is_archive(document: Document) -> bool:
    return is_archive(document.blob.head(HEAD))


def _observed(spec: RunSpec, places: Places, project: Project, scratch: str) -> Observation:
    try:
        observation = observe(command_for(spec, places, project, inherited_environment(), FIRST), scratch)
    except StartError as error:
        hint = f"\nnext: {step}" if (step := _paths_from_root(spec, project)) else ""
        raise Refusal(f"the command can't start in {project.root}: {explain(error)}{hint}") from None
    if observation.stopped_by:
        raise Refusal(f"the command was stopped at its {observation.stopped_by}{last_words(observation)}")
    if observation.exit_status not in spec.exit:
        step = _paths_from_root(spec, project) or (
            f"mend it; if that status is right, add --exit {observation.exit_status}. "
            "`stream: all` can then pin the status with both streams"
        )
        raise Refusal(
            f"the command exited with {observation.exit_status} in {project.root}{last_words(observation)}\n"
            f"next: {step}"
        )
    return observation


def _paths_from_root(spec: RunSpec, project: Project) -> str | None:
    """The next step for a command that was typed in a subfolder, and names a file there."""
    for word in spec.command.split() if isinstance(spec.command, str) else spec.command:
        if os.path.exists(word) and not os.path.exists(project.root / word):
            return f"commands start at the root, so for {word} write {os.path.relpath(word, project.root)}"
    return None


def _traces(project: Project) -> dict[str, Shape]:
    """Texts that are the same in every execution today, and won't be tomorrow or after the next commit."""
    commit = git.head(project.root)
    return todays_dates() | ({commit[:7]: Shape("the git revision", "[0-9a-f]{7,40}", "<revision>")} if commit else {})
