"""`pin --from-last`: takes verdicts and outputs from `.lanerunner/last/`, and executes only what needs confirming."""

import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from lanerunner.checks.common.base import Verdict
from lanerunner.checks.registry import check_named
from lanerunner.commands.pinning.candidates import Target
from lanerunner.commands.pinning.pin_verdicts import holds_times
from lanerunner.data.views.contents import Output, parts_behind
from lanerunner.data.views.show import listed
from lanerunner.engine.lane_state import CaseRecord, result_of
from lanerunner.engine.variation import APART
from lanerunner.errors import LanerunnerError, Refusal
from lanerunner.files.blob import sha256
from lanerunner.model import NEW, Case, Lane, Project, Status
from lanerunner.pins.entries import Inputs
from lanerunner.pins.store import PinStore
from lanerunner.pins.variants import store_of
from lanerunner.state.last_run import CaseRun, LastRun
from lanerunner.state.written_goldens import WrittenGoldens
from lanerunner.trees import git
from lanerunner.trees.snapshot import GONE, Snapshot

_FILE_OF_A_PIN = (
    r"(?P<store>[^/]+)(\.json|/(\.gitattributes|(lane|reference|removed|scores)\.json|(outputs|reasons)/[^/]+))"
)


class LastVerdicts(NamedTuple):
    verdicts: Mapping[str, Verdict]
    """As `pin` would have judged them."""
    runs: Mapping[str, CaseRun]
    unconfirmed: tuple[Case, ...]
    """Those whose entry would move on the word of one execution."""

    def records(self, lane: Lane) -> dict[str, CaseRecord]:
        records = {}
        for case in lane.cases:
            verdict = self.verdicts.get(case.id)
            if verdict:
                run = self.runs[case.id]
                records[case.id] = CaseRecord(
                    result_of(case, verdict._replace(scores=run.scores)), run.entry, verdict.output
                )
        return records

    def wait(self) -> None:
        """Waits until an archive's clock has moved on, since two executions within one of its steps prove nothing."""
        if any(self.verdicts[case.id].output for case in self.unconfirmed):
            ended = max(self.runs[name].ended for name in self.verdicts)
            time.sleep(min(APART, max(0.0, APART - (time.time_ns() - ended) / 1e9)))


def last_verdicts(project: Project, target: Target) -> LastVerdicts:
    """The verdicts of the target's last run. Raises LanerunnerError unless that run still speaks for the tree."""
    lane, store = target.selected.lane, target.selected.store
    cases = [case for case in target.selected.cases if target.named is None or case.id in target.named]
    last = LastRun(project, store.name)
    runs, snapshots = last.read()
    try:
        _require_latest_variant(project, lane, runs)
        missing = [case.id for case in cases if case.id not in runs or not runs[case.id].ended]
        if missing:
            raise LanerunnerError(listed("these cases have no last run here:", missing))
        spans = {runs[case.id].began: runs[case.id].ended for case in cases}
        steady = _require_same_tree(project, lane, spans, snapshots)
        verdicts = {case.id: _verdict(case, runs[case.id], last, store) for case in cases}
    except LanerunnerError as error:
        raise LanerunnerError(error.message, f"{project.advised('run', lane.name)}, or leave out --from-last") from None
    red = [case.id for case in cases if verdicts[case.id].status.red and not case.is_waived]
    if red:
        raise Refusal(listed("a pin comes only from a green run, and these were red for more than their pin:", red))
    inputs = Inputs(project, lane)
    unconfirmed = []
    for case in cases:
        run, verdict = runs[case.id], verdicts[case.id]
        if verdict.status is not Status.PASS:
            continue
        is_noisy = check_named(case.check).demands(case).noisy
        is_confirmed = run.began in steady and _is_confirmed(case, run, verdict)
        if is_noisy or (not is_confirmed and _would_move(case, run, verdict, store, inputs)):
            unconfirmed.append(case)
    return LastVerdicts(verdicts, runs, tuple(unconfirmed))


def _would_move(case: Case, run: CaseRun, verdict: Verdict, store: PinStore, inputs: Inputs) -> bool:
    """Whether pinning this verdict would change the case's golden or its entry."""
    before = store.entries.get(case.entry_id)
    if before is None or (case.golden and verdict.only_pin_differs):
        return True
    return before._replace(reason=None) != inputs.entry(case, verdict.pinned, run.entry.row_digests)


def _require_latest_variant(project: Project, lane: Lane, runs: Mapping[str, CaseRun]) -> None:
    latest = max((run.ended for run in runs.values()), default=0)
    for variant in lane.variants:
        last = LastRun(project, store_of(project, lane._replace(variant=variant)).name)
        if any(run.ended > latest for run in last.read().cases.values()):
            raise LanerunnerError(f"the last run was of the variant {variant}, and not of {lane.variant}")


def _require_same_tree(
    project: Project, lane: Lane, spans: Mapping[int, int], snapshots: Mapping[int, str]
) -> set[int]:
    """Raises LanerunnerError if a file has changed since one of these runs, each given by its beginning and end.

    Gives the beginnings of those during which no tracked file changed either.
    """
    steady = set()
    try:
        if not git.visible_files(project.root / lane.folder):
            raise git.GitError(f"git ignores {lane.folder}")
        now = Snapshot.take(project.root)
        changed = changed_since(project, now, spans, snapshots)
        tracked = {entry.name for entry in git.index(now.top)}
        for began in spans.keys() & snapshots.keys():
            then = Snapshot.from_json(project.root, snapshots[began])
            edited = [name for name in then.uncommitted if name in tracked and then.uncommitted[name] != GONE]
            if not any(_not_of_a_pin(project, _written_since(now.top, edited, began))):
                steady.add(began)
    except git.GitError as error:
        raise LanerunnerError(f"--from-last needs git, to see that no file has changed since: {error}") from None
    if changed:
        raise LanerunnerError(listed("these files have changed since the last run:", changed))
    return steady


def changed_since(project: Project, now: Snapshot, spans: Mapping[int, int], snapshots: Mapping[int, str]) -> list[str]:
    """The files, other than pins, that have changed since one of these runs, each given by its beginning and end.

    A snapshot is taken as a run ends, and only if it has something to show, so that a green run needn't wait for git.
    Where there is none to compare with, a file that was written counts as changed.
    """
    changed: set[Path] = set()
    for began in spans.keys() & snapshots.keys():
        changed.update(Snapshot.from_json(project.root, snapshots[began]).differences(now))
    ends = [ended for began, ended in spans.items() if began not in snapshots]
    if ends:
        changed |= _written_since(now.top, git.visible_files(now.top), min(ends))
    return sorted(_not_of_a_pin(project, changed))


def _written_since(top: Path, names: Iterable[str], time_ns: int) -> set[Path]:
    """Those of these files whose status changed after that time. A missing file has the time of its folder."""
    written = set()
    for path in (top / name for name in names):
        nearest = next(place for place in (path, *path.parents) if os.path.lexists(place))
        if nearest.lstat().st_ctime_ns > time_ns:
            written.add(path)
    return written


def _not_of_a_pin(project: Project, paths: set[Path]) -> Iterator[str]:
    """Leaves out the files of pins: pinning one lane or case from the last run must not hinder the next."""
    top = git.top_of(project.root)
    written = WrittenGoldens(project)
    for path in paths:
        if os.path.relpath(path, project.root) not in written and not _belongs_to_a_pin(project, path):
            yield str(path.relative_to(top))


def _belongs_to_a_pin(project: Project, path: Path) -> bool:
    name = os.path.relpath(path, project.root / project.results)
    match = re.fullmatch(_FILE_OF_A_PIN, name)
    if match is None or name.startswith("../"):
        return name == ".gitattributes"
    store = PinStore.named(project, match["store"])
    return not path.exists() or store.is_pin or store.record is not None


def _verdict(case: Case, result: CaseRun, last: LastRun, store: PinStore) -> Verdict:
    status = Status(result.status)
    if status is not Status.PASS and case.is_waived:
        return Verdict(status, result.divergence, waiver=case.waiver)
    if status is not Status.PASS and not result.entry.only_pin_differs:
        return Verdict(status, result.divergence)
    pinned = result.entry.details
    digest = pinned.get("sha256")
    entry = store.entries.get(case.id)
    is_pinned = entry is not None and entry.digest == digest
    if case.golden:
        is_pinned = not result.entry.only_pin_differs
    if digest is None or is_pinned:
        return Verdict(pinned=pinned)
    data = store.read(last.output_file(case.id))
    if data is not None and sha256(data) == digest:
        default_change = digest if entry else NEW
        change = result.change or default_change
        return Verdict(pinned=pinned, output=Output(data, last.parts(case.id)), only_pin_differs=True, change=change)
    if result.entry.only_pin_differs or result.confirmed:
        raise LanerunnerError(f"the output of {case.id} was not kept: it may hold a secret, or is too large")
    return Verdict(pinned=pinned)


def _is_confirmed(case: Case, result: CaseRun, verdict: Verdict) -> bool:
    """Whether the last run executed the case as often as `pin` does."""
    demands = check_named(case.check).demands(case)
    if demands.measured or (demands.digested and verdict.output is None):
        return False
    if result.confirmed or not case.runs():
        return True
    return demands.repeats and not _may_hold_times(case, verdict)


def _may_hold_times(case: Case, verdict: Verdict) -> bool:
    """Whether two quick executions may agree only since the times in an archive are coarse."""
    if case.subject.view.format == "archive" or case.subject.files:
        return True
    if verdict.output and holds_times(verdict.output.read()):
        return True
    return any(holds_times(part.data) for part in parts_behind(verdict.output))
