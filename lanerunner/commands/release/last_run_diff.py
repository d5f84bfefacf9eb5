"""`diff`: the last run against the pins."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from lanerunner.commands.pinning.from_last import changed_since
from lanerunner.commands.release.diff_items import Item, ids_in
from lanerunner.commands.selection import cases_by_lane, ids_named, lanes_of, select_in
from lanerunner.data.diff.likeness import change_key, joint_key
from lanerunner.data.diff.outputs import describe_bytes
from lanerunner.data.views.contents import by_digest, parts_behind
from lanerunner.data.views.show import bounded
from lanerunner.errors import CaseFailure
from lanerunner.files.blob import sha256
from lanerunner.model import Case, Project, Status
from lanerunner.pins.golden_files import golden_output
from lanerunner.pins.score_record import distinct
from lanerunner.pins.store import PinStore
from lanerunner.pins.variants import store_of
from lanerunner.reports.groups import first_names, without_item
from lanerunner.reports.scores import described
from lanerunner.state.last_run import CaseRun, LastRun
from lanerunner.trees import git
from lanerunner.trees.snapshot import Snapshot

MAX_LINES = 2000


def last_run(project: Project, names: Sequence[str]) -> dict[str, list[Item] | None]:
    """By lane: what differed in its last run; None if it has had none."""
    wanted = cases_by_lane(project, names)
    by_lane: dict[str, list[Item] | None] = {}
    for lane in lanes_of(project, list(wanted)):
        store = store_of(project, lane)
        cases = wanted.get(lane.name, [""])
        last = LastRun(project, store.name)
        results = last.read().cases
        select_in(project, lane, [name for name in cases if not ids_named(name, results)])  # refuses an unknown case
        chosen = [results[name] for name in ids_in(results, cases)]
        if not chosen:
            by_lane[lane.name] = None
            continue
        by_id = {case.id: case for case in lane.cases}
        items = [_against_pin(run, store, last, by_id.get(run.case_id)) for run in chosen]
        by_lane[lane.name] = [item for item in items if item]
    return by_lane


def outdated_runs(project: Project, names: Sequence[str]) -> Iterator[str]:
    """A warning for each lane whose last run was of other files than today's. Only git can tell."""
    if not git.in_repository(project.root):
        return
    wanted = cases_by_lane(project, names)
    now = Snapshot.take(project.root)
    for lane in lanes_of(project, list(wanted)):
        runs, snapshots = LastRun(project, store_of(project, lane).name).read()
        chosen = [runs[name] for name in ids_in(runs, wanted.get(lane.name, [""]))]
        spans = {run.began: run.ended or run.began for run in chosen}
        try:
            changed = first_names(changed_since(project, now, spans, snapshots), 3)
        except git.GitError as error:
            yield (
                f"git can't tell whether the last run of {lane.name} was of today's code ({error}); "
                f"run again: {project.advised('run', lane.name)}"
            )
            continue
        if changed:
            yield (
                f"the last run of {lane.name} was of other code: {changed} changed since; "
                f"run again: {project.advised('run', lane.name)}"
            )


def _against_pin(result: CaseRun, store: PinStore, last: LastRun, case: Case | None) -> Item | None:
    """How a case's last output differs from the pinned one; None if nothing differed."""
    name = result.case_id
    pinned = store.merged and store.merged.digest_of(name)
    file = store.output_file(name)
    golden = None
    if case and case.golden:
        pinned = None
        file = case.golden.path
        with suppress(CaseFailure):
            golden = golden_output(store.project, case)
        if golden:
            pinned = golden.sha256()
    if not pinned or not result.sha256 or pinned == result.sha256:
        return _without_new_output(result)
    headline = f"sha256 {pinned[:12]} is pinned, the last run gave {result.sha256[:12]}"
    old = golden.read() if golden else store.output(name, pinned)
    new = store.read(last.output_file(name))
    if old is None or new is None or sha256(new) != result.sha256:
        said = _message_lines(result) or ["one of the two outputs is not stored, so there is no diff"]
        return Item(name, headline, said, result.change)
    files = bool(case and case.subject.files)
    contents = by_digest(parts_behind(golden), store.parts(name), last.parts(name))
    lines = bounded(describe_bytes(old, new, ("pinned", "now"), whole=True, files=files, contents=contents), MAX_LINES)
    lines.append(f"both: {file} {last.output_file(name)}")
    return Item(name, headline, lines, change_key(old, new, contents))


def _without_new_output(result: CaseRun) -> Item | None:
    """The failure of a case whose output isn't what differs, or else the scores that moved."""
    name = result.case_id
    moved = [described(score) for score in distinct(result.scores) if score.moved]
    if result.status == Status.PASS:
        if not moved:
            return None
        return Item(name, "its scores differ from the pinned ones", moved)
    likeness = joint_key(result.status, result.change or without_item(result.divergence or "", name), moved)
    return Item(name, str(result.status), [*_message_lines(result), *moved], likeness, is_error=not result.change)


def _message_lines(result: CaseRun) -> list[str]:
    if not result.divergence:
        return []
    return result.divergence.split("\n")
