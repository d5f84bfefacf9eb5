"""For `diff --since`: the goldens that differ from those of a commit, as git tells, with the reasons."""

import os
from collections.abc import Iterator
from contextlib import suppress

from lanerunner.commands.release.diff_items import Item
from lanerunner.commands.release.pins_in_git import Reasons, StoreAt
from lanerunner.data.diff.likeness import change_key, joint_key
from lanerunner.data.diff.outputs import describe_bytes
from lanerunner.data.formats.decode import text_bytes
from lanerunner.data.views.show import bounded
from lanerunner.engine.masking import may_hide
from lanerunner.errors import LanerunnerError
from lanerunner.model import Case, Lane
from lanerunner.pins.golden_files import GoldensOfGlob
from lanerunner.pins.store import PinStore
from lanerunner.spec.lanes import lane_as_written, load_lanes
from lanerunner.spec.project import with_variant
from lanerunner.trees import git


def golden_items(earlier: StoreAt, store: PinStore, reasons: Reasons) -> Iterator[Item]:
    """An item for each golden that changed or went, or whose input went; unless the lane is new, for a new one too."""
    lane = _lane_with_goldens(store)
    if lane is None:
        return
    root = store.project.root
    cases = {case.golden.path: case for case in lane.cases if case.golden and case.golden.path}
    globs = list(GoldensOfGlob.in_lane(store.project, lane))
    commit = earlier.commit
    changed = git.records(root, "diff", "--name-only", "--relative", "--no-renames", commit.digest, "--")
    quote = not may_hide(lane) and not _had_secrets(earlier, lane)
    added = [file for file in cases if not commit.entry(file) and os.path.isfile(root / file)]
    gone = {glob.golden_of(file): file for glob in globs for file in changed if not os.path.lexists(root / file)}
    for file in sorted({*changed, *added, *gone}):
        case = cases.get(file)
        case_id = _case_id(file, case, globs)
        if case_id is None:
            continue
        after = store.read(file)
        if case is None and after is not None:
            continue
        before = commit.read(file)
        if case is None and before is None and file in gone:  # its output was the default
            yield Item(case_id, f"{gone[file]} was removed", likeness=joint_key("input removed"))
        if case and case.golden and case.golden.default is not None:
            default = text_bytes(case.golden.default)
            if before is None and case.item and commit.entry(case.item):
                before = default
            if after is None:
                after = default
        if before != after and (earlier.is_pin or before is not None):
            yield _item(case_id, file, before, after, reasons.of_golden(file), quote=quote)


def _case_id(file: str, case: Case | None, globs: list[GoldensOfGlob]) -> str | None:
    """The id of the case that has this golden, or else of the item of a glob that would."""
    if case:
        return case.id
    for glob in globs:
        case_id = glob.case_id(file)
        if case_id:
            return str(case_id)
    return None


def _had_secrets(earlier: StoreAt, lane: Lane) -> bool:
    with suppress(LanerunnerError):
        return may_hide(lane_as_written(earlier.project, lane, earlier.read(lane.spec_file) or b""))
    return False


def _item(
    case_id: str, file: str, before: bytes | None, after: bytes | None, reasons: list[str], *, quote: bool
) -> Item:
    """A lane with secrets gets no diff: those of that time can't be known, and so can't be masked."""
    if before is None:
        return Item(case_id, f"{file} is new", [f"reason: {reason}" for reason in reasons], joint_key("new", reasons))
    lines = [f"reason: {reason}" for reason in reasons or ["none recorded"]]
    if after is None:
        return Item(case_id, f"{file} was removed", lines, joint_key("removed", reasons))
    if quote:
        lines += bounded(describe_bytes(before, after, ("was", "now")))
    return Item(case_id, f"{file} changed", lines, joint_key(change_key(before, after), reasons))


def _lane_with_goldens(store: PinStore) -> Lane | None:
    with suppress(LanerunnerError):
        [lane] = load_lanes(with_variant(store.project, store.variant), [store.lane])
        if any(case.golden for case in lane.cases):
            return lane
    return None
