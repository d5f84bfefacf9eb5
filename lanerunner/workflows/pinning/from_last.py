"""`pin --from-last`: takes verdicts and outputs from `.lanerunner/last/`, and executes only what needs confirming."""

import re
import shlex
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from lanerunner.checks.common.base import Verdict
from lanerunner.checks.registry import check_named
from lanerunner.engine.lane_state import CaseRecord, result_of
from lanerunner.engine.last_run import LastRun, Remembered
from lanerunner.engine.variation import APART
from lanerunner.errors import LanerunnerError, Refusal
from lanerunner.files.blob import sha256
from lanerunner.formats.json import parse_json
from lanerunner.formats.signatures import is_archive
from lanerunner.model import Case, Lane, Project, Status
from lanerunner.pins.entries import entry_for
from lanerunner.pins.store import PinStore
from lanerunner.pins.variants import store_of
from lanerunner.vcs import git
from lanerunner.vcs.tree_state import TreeState, changed_since, touched_since
from lanerunner.views.contents import Output, parts_behind
from lanerunner.views.show import listed
from lanerunner.workflows.pinning.candidates import Target
from lanerunner.workflows.pinning.last_tree import recall_trees

_ARCHIVE_NAME = rb'\.(whl|zip|jar|tar|t?gz|bz2|xz|zst)"'


class Recalled(NamedTuple):
    verdicts: Mapping[str, Verdict]
    """As `pin` would have judged them."""
    unconfirmed: tuple[Case, ...]
    """Those whose entry would move on the word of one execution."""
    ended: int = 0

    def records(self, lane: Lane) -> dict[str, CaseRecord]:
        verdicts = ((case, self.verdicts[case.id]) for case in lane.cases if case.id in self.verdicts)
        return {case.id: CaseRecord(result_of(case, one), one.pinned, one.output) for case, one in verdicts}

    def wait(self) -> None:
        """Two executions within one step of an archive's clock prove nothing."""
        if any(self.verdicts[case.id].output for case in self.unconfirmed):
            time.sleep(min(APART, max(0.0, APART - (time.time_ns() - self.ended) / 1e9)))


def recall(project: Project, target: Target) -> Recalled:
    """Raises LanerunnerError unless the last run still speaks for the tree."""
    lane, store = target.selected.lane, target.selected.store
    cases = [case for case in target.selected.cases if target.named is None or case.id in target.named]
    last = LastRun(project, store.name)
    results = {one.case_id: one for one in last.recall() or ()}
    try:
        _require_latest_variant(project, lane, results)
        if missing := [case.id for case in cases if case.id not in results or not results[case.id].ended]:
            raise LanerunnerError(listed("these cases have no last run here:", missing))
        trees = recall_trees(project, last)
        _require_same_tree(project, lane, {results[case.id].began: results[case.id].ended for case in cases}, trees)
        verdicts = {case.id: _verdict(case, results[case.id], last, store) for case in cases}
    except LanerunnerError as error:
        raise LanerunnerError(
            f"{error}\nnext: lanerunner run {shlex.quote(lane.name)}, or leave out --from-last"
        ) from None
    if red := [case.id for case in cases if verdicts[case.id].status.red and not case.is_waived]:
        raise Refusal(listed("a pin comes only from a green run, and these were red for more than their pin:", red))
    steady = {began for began, tree in trees.items() if not _edited_meanwhile(project, began, tree)}
    unconfirmed = tuple(
        case
        for case in cases
        if _would_move(case, verdicts[case.id], lane, store)
        and not (results[case.id].began in steady and _is_confirmed(case, results[case.id], verdicts[case.id]))
    )
    return Recalled(verdicts, unconfirmed, max((results[case.id].ended for case in cases), default=0))


def _require_latest_variant(project: Project, lane: Lane, results: Mapping[str, Remembered]) -> None:
    latest = max((one.ended for one in results.values()), default=0)
    for variant in lane.variants:
        last = LastRun(project, store_of(project, lane._replace(variant=variant)).name)
        if any(one.ended > latest for one in last.recall() or ()):
            raise LanerunnerError(f"the last run was of the variant {variant}, and not of {lane.variant}")


def _require_same_tree(project: Project, lane: Lane, runs: dict[int, int], trees: Mapping[int, TreeState]) -> None:
    """`runs` has the time at which each ended, by that at which it began."""
    root = project.root
    try:
        if not git.visible_files(root / lane.folder):
            raise git.GitError(f"git ignores {lane.folder}")
        changed = {
            path
            for began, ended in runs.items()
            for path in (changed_since(root, trees[began]) if began in trees else touched_since(root, ended))
        }
    except git.GitError as error:
        raise LanerunnerError(f"--from-last needs git, to see that no file has changed since: {error}") from None
    if names := sorted(_not_of_a_pin(project, changed)):
        raise LanerunnerError(listed("these files have changed since the last run:", names))


def _not_of_a_pin(project: Project, paths: set[Path]) -> Iterator[str]:
    """Pinning one lane or case from the last run must not stand in the way of the next."""
    top, results = git.top_of(project.root), project.root / project.results
    own = r"\.gitattributes|([^/]+)(\.json|/(\.gitattributes|(lane|reference|removed)\.json|outputs/[^/]+))"
    for path in paths:
        match = re.fullmatch(own, str(path.relative_to(results))) if path.is_relative_to(results) else None
        store = PinStore.named(project, match[1]) if match and match[1] else None
        if not match or (store and path.exists() and not store.is_pin and not store.record):
            yield str(path.relative_to(top))


def _edited_meanwhile(project: Project, began: int, tree: TreeState) -> bool:
    """The tree was noted when the run ended. A tracked file that changed while it ran may have come too late for it."""
    top = git.top_of(project.root)
    paths = {top / entry.name for entry in git.index(top) if entry.name in tree.uncommitted}
    late = {path for path in paths if path.exists() and path.stat().st_ctime_ns > began}
    return any(_not_of_a_pin(project, late))


def _verdict(case: Case, result: Remembered, last: LastRun, store: PinStore) -> Verdict:
    status = Status(result.status)
    if status is not Status.PASS and (case.is_waived or not result.repinnable):
        waived = {"waived": case.waiver._asdict()} if case.waiver and case.is_waived else {}
        return Verdict(status, result.divergence, details=waived)
    pinned = parse_json(result.pinned or "{}", limit_depth=False)
    digest, entry = pinned.get("sha256"), store.entries.get(case.id)
    if digest is None or (entry and entry.digest == digest):
        return Verdict(pinned=pinned)
    data = store.read(last.output_file(case.id))
    if data is not None and sha256(data) == digest:
        return Verdict(pinned=pinned, output=Output(data, last.parts(case.id)), repinnable=True)
    if result.repinnable or result.confirmed:
        raise LanerunnerError(f"the output of {case.id} was not kept: it may hold a secret, or is too large")
    return Verdict(pinned=pinned)


def _would_move(case: Case, verdict: Verdict, lane: Lane, store: PinStore) -> bool:
    if verdict.status is not Status.PASS:
        return False
    before = store.entries.get(case.id)
    return before is None or before._replace(reason=None) != entry_for(store.project, lane, case, verdict.pinned)


def _is_confirmed(case: Case, result: Remembered, verdict: Verdict) -> bool:
    """Whether the last run executed the case as often as `pin` does."""
    demands = check_named(case.check).demands(case)
    if demands.measured or (demands.digested and verdict.output is None):
        return False
    if result.confirmed or not case.runs():
        return True
    return demands.repeats and not _holds_archive(case, verdict)


def _holds_archive(case: Case, verdict: Verdict) -> bool:
    data = verdict.output.read() if verdict.output else b""
    named = case.subject.view.format == "archive" or (case.subject.files and re.search(_ARCHIVE_NAME, data))
    return bool(named) or is_archive(data) or any(is_archive(part.data) for part in parts_behind(verdict.output))
