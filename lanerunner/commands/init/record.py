"""Runs a command a few times, and works out the view under which it repeats itself."""

import glob
import os
import re
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from lanerunner.checks.common.base import FIRST
from lanerunner.commands.init.view_inference import InferredView, infer_archive_view, infer_view
from lanerunner.data.diff.volatile import Shape, todays_dates
from lanerunner.data.formats.signatures import HEAD, is_archive
from lanerunner.engine.commands import command_for, last_words
from lanerunner.errors import NoVerdict, Refusal, explain
from lanerunner.files.blob import Blob, Document
from lanerunner.files.places import Places
from lanerunner.lane import RunSpec
from lanerunner.model import Project
from lanerunner.process.scratch import own_temp_folder, scratch_folder
from lanerunner.process.spawn import Observation, StartError, observe
from lanerunner.spec.building import Runs, build_run, merged_defaults
from lanerunner.spec.coherence import shell_word_in
from lanerunner.trees import git
from lanerunner.trees.trees import Tree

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
    unpinned: str
    """Why a transcript would pin more than this view does, if it would."""


class _Trial(NamedTuple):
    observation: Observation
    archives: list[Document]


def is_script(command: Sequence[str]) -> bool:
    """Whether what was typed is one string of shell code, and not a program with its arguments."""
    return len(command) == 1 and " " in command[0]


def record(project: Project, lane_folder: str, command: Sequence[str], exits: Sequence[int]) -> Recording:
    """Runs the command and infers its view. Raises Refusal if it fails, says nothing, or has nothing steady to pin."""
    run: dict[str, Any] = {"command": list(command)}
    if is_script(command):
        run["command"] = command[0]
    elif shell_word_in(command) is not None:
        run["shell"] = "sh"  # the user's own shell has passed that word on, so it is meant for the program
    if exits:
        run["exit"] = list(exits)
    with scratch_folder(own_temp_folder() / "runs") as scratch:
        try:
            spec = build_run(merged_defaults(project.defaults, run), Runs({}))
            trials = list(_trials(project, lane_folder, spec, str(scratch)))
            if trials[0].archives:
                view, why = _of_archives(trials)
            else:
                view, why = _of_a_stream(trials, project)
        except NoVerdict as failure:
            raise Refusal(str(failure), failure.next_step) from None
    slowest = max(trial.observation.seconds for trial in trials)
    return Recording(run, view, why, slowest, _left_unpinned(trials[0]))


def _left_unpinned(trial: _Trial) -> str:
    """What the command does that only a transcript would pin, if anything."""
    observation = trial.observation
    if trial.archives:
        return ""
    if observation.exit_status:
        return f"exits with {observation.exit_status}"
    if observation.stdout.size and observation.stderr.size:
        return "writes to both streams"
    return ""


def _of_a_stream(trials: list[_Trial], project: Project) -> InferredView:
    first = trials[0].observation
    stream = "stdout"
    if first.stderr.size and not first.stdout.size:
        stream = "stderr"
    outputs = [Document(stream, getattr(trial.observation, stream)) for trial in trials]
    if not outputs[0].blob.size:
        raise Refusal("the command printed nothing to pin (it gets no stdin); have it print its result")
    view, why = infer_view(outputs, str(project.root), _traces(project))
    if stream == "stderr":
        view = {"stream": stream, **view}
    return view, why


def _of_archives(trials: list[_Trial]) -> InferredView:
    names, *later = ([archive.name for archive in trial.archives] for trial in trials)
    for other in later:
        if other != names:
            wrote = f"{', '.join(names)}, and then {', '.join(other) or 'no archive'}"
            raise Refusal(f"the command wrote {wrote}; it must write the same files each time")
    view, why = infer_archive_view([trial.archives for trial in trials])
    if names == ["stdout"]:
        return view, why
    if len(names) == 1:
        return {"file": names[0], **view}, why
    return {"files": list(map(glob.escape, names)), **view}, why


def _trials(project: Project, lane_folder: str, spec: RunSpec, scratch: str) -> Iterator[_Trial]:
    tree = Tree(project, Path(scratch, "tree"))
    tree.prepare()
    began = time.monotonic()
    for number in range(EXECUTIONS):
        if number == EXECUTIONS - 1:
            time.sleep(max(0.0, began + _SPACING - time.monotonic()))
        with scratch_folder(own_temp_folder() / "runs") as out:
            places = Places.of(str(project.root), lane_folder).including({"LANE_OUT": str(out)})
            before = _named_files(spec, places)
            observation = _observed(spec, places, tree, scratch)
            written = [path for path, stamp in _named_files(spec, places).items() if before.get(path) != stamp]
            written += sorted(str(path) for path in out.rglob("*") if path.is_file())
            documents = [Document(places.name(path), Blob(path)) for path in dict.fromkeys(written)]
            printed = [Document("stdout", observation.stdout)]
            archives = list(filter(_is_archive, printed)) or list(filter(_is_archive, documents))
            yield _Trial(observation, [Document(name, blob.detached(scratch)) for name, blob in archives])


def _named_files(spec: RunSpec, places: Places) -> dict[str, int]:
    """When each file last changed that a word of the command names."""
    words: Sequence[str] = spec.command[1:]
    if isinstance(spec.command, str):
        words = re.findall(r"[\w./-]+", spec.command)
    paths = (places.path(word.rpartition("=")[2]) for word in words if "$" not in word.replace("$LANE_ROOT", ""))
    return {path: os.stat(path).st_ctime_ns for path in paths if path.startswith(places.root) and os.path.isfile(path)}


def _is_archive(document: Document) -> bool:
    return is_archive(document.blob.head(HEAD))


def _observed(spec: RunSpec, places: Places, tree: Tree, scratch: str) -> Observation:
    project = tree.project
    try:
        observation = observe(command_for(spec, places, tree, FIRST), scratch)
    except StartError as error:
        message = f"the command can't start in {project.root}: {explain(error)}"
        raise Refusal(message, _paths_from_root(spec, project)) from None
    if observation.stopped_by:
        raise Refusal(f"the command was stopped at its {observation.stopped_by}{last_words(observation)}")
    if observation.exit_status not in spec.exit:
        step = _paths_from_root(spec, project) or (
            f"mend it; if that status is right, add --exit {observation.exit_status}. "
            "`stream: all` can then pin the status with both streams"
        )
        raise Refusal(
            f"the command exited with {observation.exit_status} in {project.root}{last_words(observation)}", step
        )
    return observation


def _paths_from_root(spec: RunSpec, project: Project) -> str | None:
    """The next step for a command that was typed in a subfolder, and names a file there."""
    words: Sequence[str] = spec.command
    if isinstance(spec.command, str):
        words = spec.command.split()
    for word in words:
        if os.path.exists(word) and not os.path.exists(project.root / word):
            return f"commands start at the root, so for {word} write {os.path.relpath(word, project.root)}"
    return None


def _traces(project: Project) -> dict[str, Shape]:
    """Texts that are the same in every execution today, and won't be tomorrow or after the next commit."""
    traces = todays_dates()
    commit = git.head(project.root)
    if commit:
        traces[commit[:7]] = Shape("the git revision", "[0-9a-f]{7,40}", "<revision>")
    return traces
