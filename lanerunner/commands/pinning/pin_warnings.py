"""What `pin` warns of once it has written a pin."""

import json
import os
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator

from lanerunner.checks.registry import check_named
from lanerunner.commands.lint import warnings_for_run
from lanerunner.commands.pinning.candidates import Candidate
from lanerunner.data.diff.advice import redacting, without_root
from lanerunner.data.diff.volatile import shapes_of_today
from lanerunner.data.formats.decode import loose_text
from lanerunner.data.formats.signatures import is_binary
from lanerunner.data.views.contents import parts_behind
from lanerunner.data.views.reshape import root_pattern
from lanerunner.data.views.show import bounded, listed
from lanerunner.lane import Subject
from lanerunner.model import Status
from lanerunner.pins.format import Pin
from lanerunner.pins.golden_files import golden_paths
from lanerunner.pins.store import PinStore
from lanerunner.pins.variants import store_of
from lanerunner.pins.waivers import excused
from lanerunner.trees import git


def warnings_of(candidate: Candidate, new: Pin, commit: str | None, *, reference: bool) -> Iterator[str]:
    lane = candidate.lane
    store = store_of(candidate.project, lane)
    yield from _unpinned(candidate, new, store)
    if reference:
        for name, judged in candidate.judged.items():
            if check_named(judged.result.check).measured and judged.result.status is not Status.PASS:
                yield f"{name} is {judged.result.status}, so its reference was not measured"
    yield from _machine_traces(candidate, commit)
    yield from _ignored_by_git(store, golden_paths([lane]))
    yield from warnings_for_run(lane)


def _unpinned(candidate: Candidate, new: Pin, store: PinStore) -> Iterator[str]:
    unpinned = [name for name, entry in new.entries.items() if not entry.pinned and name in candidate.judged]
    if unpinned and not new.frozen:
        waived = excused(store, candidate.lane)
        unpinned = [name for name in unpinned if name not in waived]
    if unpinned:
        step = "pin again"
        if new.frozen:
            step = f"the lane is frozen, so delete {store.pin_file} and pin"
        yield listed(f"`verify` refuses unpinned cases; {step} where these give a verdict:", unpinned)


def _ignored_by_git(store: PinStore, goldens: list[str]) -> Iterator[str]:
    """Names the files of the pin that a commit would leave behind."""
    root = store.project.root
    if not git.in_repository(root):
        return
    flags = ("--others", "--ignored", "--exclude-standard")
    ignored = sorted(git.records(root, "ls-files", *flags, "--", store.pin_file, store.lane_file, store.folder))
    if goldens:
        visible = set(git.visible_files(root))
        ignored += [file for file in goldens if file not in visible and os.path.isfile(root / file)]
    if ignored:
        yield (
            f"git ignores {', '.join(bounded(ignored, 3))}, so a commit would lack this pin or a part of it; "
            f"to see the rule: git check-ignore -v {shlex.quote(os.path.relpath(root / ignored[0]))}"
        )


def _machine_traces(candidate: Candidate, commit: str | None) -> Iterator[str]:
    """Pinned bytes that can't be the same in another folder, after the next commit, or in a later run."""
    root = str(candidate.project.root)
    traces: dict[str, list[str]] = defaultdict(list)
    for case in candidate.lane.cases:
        judged = candidate.judged.get(case.id)
        pinned = []
        if judged and judged.output:
            pinned = [judged.output.read(), *(part.data for part in parts_behind(judged.output))]
        if len(root) > 4 and (_holds(pinned, root) or _holds_as_url(pinned, root)):
            mend = without_root(case.subject, binary=any(map(is_binary, pinned)))
            traces[f"the project's own path, so the pin won't last; {mend}"].append(case.id)
        if commit and _holds(pinned, commit[:7]):
            mend = "`strip` or `redact` it"
            if any(map(is_binary, pinned)):
                mend = "keep it out of the output"
            traces[f"the current commit id, so the pin won't last; {mend}"].append(case.id)
        if case.subject.run and (rule := _without_today(pinned, case.subject)):
            traces[f"today's date, so the pin may not last; {rule}"].append(case.id)
    for trace, ids in traces.items():
        yield f"{', '.join(bounded(ids, 3))}: the pinned bytes hold {trace}"


def _without_today(outputs: list[bytes], subject: Subject) -> str | None:
    shapes = [shape for data in outputs if not is_binary(data) for shape in shapes_of_today(loose_text(data))]
    return redacting([shape._replace(kind="a time stamp") for shape in shapes], subject.view, keys=False)


def _holds_as_url(outputs: list[bytes], root: str) -> bool:
    return any(re.search(os.fsencode(root_pattern(root)), data) for data in outputs if b"%" in data)


def _holds(outputs: list[bytes], trace: str) -> bool:
    return any(form in data for data in outputs for form in (os.fsencode(trace), json.dumps(trace)[1:-1].encode()))
