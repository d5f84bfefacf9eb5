"""Which runs keep their answers, and when those may be reused."""

import os
import re
import threading
from collections.abc import Collection, Iterator
from pathlib import Path

from lanerunner.checks.case_files import lane_reads, run_files
from lanerunner.checks.common.reads import Use
from lanerunner.checks.registry import check_named
from lanerunner.data.formats.canonical import canonical
from lanerunner.data.views.show import bounded
from lanerunner.data.views.variables import strings_in
from lanerunner.engine.plan import Plan, Run, reach
from lanerunner.files.blob import Blob, sha256
from lanerunner.files.places import Places
from lanerunner.masking.sinks import FileSink
from lanerunner.model import Lane, Project
from lanerunner.pins.store import PinStore
from lanerunner.pins.variants import places_of
from lanerunner.state.kept_answers import KeptAnswers, Origin
from lanerunner.trees.git import GitError, in_repository
from lanerunner.trees.snapshot import Snapshot

_NO_PART_OF_AN_ANSWER = ("each", "scorer", "parallel", "retry", "timeout", "on_timeout", "max_output", "lock")
_VARIABLE = re.compile(r"\$(?:\{env:([^}]+)|\{?(?!LANE_)(\w+))")
"""`${env:NAME}`, or a variable of the shell."""
_LARGEST_HASHED = 16 << 20


class AnswerStore:
    """Opens the kept answers of a plan's runs."""

    def __init__(self, plan: Plan, project: Project, kept_in: Project, *, reuse: bool) -> None:
        self._plan, self._project, self._kept_in, self._reuse = plan, project, kept_in, reuse
        self._lock = threading.Lock()
        self._snapshots: dict[str, Snapshot | str] = {}

    def open(self, run: Run, repeat: int, store: PinStore, sink: FileSink) -> KeptAnswers:
        """Opens the answers of an execution that is about to start: 0 is the run's first. The caller closes them."""
        snapshot = self._snapshot(run.lane)
        files = None
        if isinstance(snapshot, Snapshot):
            files = snapshot.to_json()
        origin = Origin(self._digest(run), files)
        kept = KeptAnswers(self._kept_in, store.name, run.label, repeat, origin, sink)
        if self._reuse:
            kept.why_none = _needs_execution(run) or self._lapse(run, store, kept.earlier_origin(), origin)
            if kept.why_none is None:
                kept.load()
        return kept

    def _snapshot(self, lane: Lane) -> Snapshot | str:
        """Gives the project's files as they were before the lane's first rows, or why they are not known."""
        root = self._project.root
        with self._lock:
            if lane.name not in self._snapshots:
                try:
                    if in_repository(root):
                        self._snapshots[lane.name] = Snapshot.take(root)
                    else:
                        self._snapshots[lane.name] = Snapshot.of_folder(root)
                except (GitError, OSError) as error:
                    self._snapshots[lane.name] = f"it is not known what has changed: {error}"
            return self._snapshots[lane.name]

    def _digest(self, run: Run) -> str:
        """Digests the run and its needs, with the variables and the files that they name."""
        needs = [self._plan.runs[number] for number in reach(self._plan.runs, run.needs)]
        own = {key: value for key, value in run.spec.written.items() if key not in _NO_PART_OF_AN_ANSWER}
        written = [own, *(need.spec.written for need in needs)]
        names = {ours or shells for text in strings_in(written) for ours, shells in _VARIABLE.findall(text)}
        for reached in (run, *needs):
            names.update(reached.spec.inherit_env or ())
        for requires in filter(None, (run.lane.requires, *(case.requires for case in run.lane.cases))):
            names.update(requires.env)
        values = {name: os.environ.get(name) for name in names.difference(run.lane.secrets)}
        files = dict(self._file_digests(run, {Use.PROGRAM}))
        for need in needs:
            files.update(self._file_digests(need, {Use.PROGRAM, Use.STDIN, Use.ROWS, Use.SCORER}))
        return sha256(canonical([written, run.item, values, files]))

    def _file_digests(self, run: Run, uses: Collection[Use]) -> Iterator[tuple[str, str]]:
        """Digests the files that a run names, if git ignores them too. A large one is known by its size and time."""
        places = Places.of(str(self._project.root), run.lane.folder, run.item, run.lane.variant)
        for file in run_files(run.spec, places, uses):
            status = os.stat(file)
            if status.st_size > _LARGEST_HASHED:
                yield places.name(file), f"{status.st_size} {status.st_ctime_ns}"
            else:
                yield places.name(file), Blob(file).sha256()

    def _lapse(self, run: Run, store: PinStore, earlier: Origin | None, now: Origin) -> str | None:
        """Says why the earlier answers don't count, if they don't."""
        snapshot = self._snapshots[run.lane.name]
        if isinstance(snapshot, str):
            return snapshot
        if earlier is None or earlier.snapshot is None:
            return "none are kept"
        try:
            changed = snapshot.differences(Snapshot.from_json(self._project.root, earlier.snapshot))
        except (GitError, ValueError, TypeError, KeyError) as error:
            return f"the code that they came from can't be read: {error}"
        names = []
        if changed:
            names = self._code_among(changed, run.lane, store)
        if names:
            return f"{', '.join(bounded(names, 3))} changed since they were kept"
        if earlier.run != now.run:
            return "the run, or a variable or file that it names, has changed since they were kept"
        return None

    def _code_among(self, changed: Collection[Path], lane: Lane, store: PinStore) -> list[str]:
        """Names these files, but for bytecode and the lane's spec, contract, pins, goldens, rows and scorers."""
        project = self._project
        root = os.path.realpath(project.root)
        reads = lane_reads(project, lane, {Use.ROWS, Use.SCORER, Use.GOLDEN})
        of_the_test = {os.path.realpath(file) for _, read in reads for file in read.existing()}
        own = [lane.spec_file, lane.contract_file, f"{project.results}/.gitattributes", store.pin_file, store.folder]
        own += places_of(project, lane.name)
        names = []
        for path in changed:
            name = os.path.relpath(Path(os.path.realpath(path.parent), path.name), root)
            is_own = any(Path(name).is_relative_to(place) for place in own)
            if not (is_own or os.path.realpath(path) in of_the_test or path.parent.name == "__pycache__"):
                names.append(name)
        return names


def _needs_execution(run: Run) -> str | None:
    """Says why kept answers can't stand for the run, if more is wanted of it than its answers."""
    if run.measured:
        return "a budget measures it"
    if run.needed:
        return "another run needs it"
    looks_at_folders = any("stream" not in check_named(case.check).schema for case in run.cases)
    if run.watched or run.snapshots or run.stderr_is_read or looks_at_folders:
        return "a case reads its files or its stderr"
    return None
