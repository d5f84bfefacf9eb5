"""What `pin` warns of once it has written a pin."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator

from lanerunner.checks.registry import check_named
from lanerunner.formats.decode import loose_text
from lanerunner.formats.signatures import is_binary
from lanerunner.lane import Subject
from lanerunner.model import Status
from lanerunner.pins.format import Pin
from lanerunner.pins.store import PinStore
from lanerunner.pins.variants import store_of
from lanerunner.pins.waivers import excused
from lanerunner.vcs import git
from lanerunner.views.contents import parts_behind
from lanerunner.views.show import bounded, listed
from lanerunner.workflows.lint import warnings_for_pin
from lanerunner.workflows.pinning.candidates import Candidate


def warnings_of(candidate: Candidate, new: Pin, commit: str | None, *, reference: bool) -> Iterator[str]:
    lane = candidate.lane
    yield from _unpinned(candidate, new, store_of(candidate.project, lane))
    for name, judged in candidate.judged.items() if reference else ():
        if check_named(judged.result.check).measured and judged.result.status is not Status.PASS:
            yield f"{name} is {judged.result.status}, so its reference was not measured"
    yield from _machine_traces(candidate, commit)
    yield from _ignored_contents(candidate) if commit else ()
    yield from warnings_for_pin(lane)


def _unpinned(candidate: Candidate, new: Pin, store: PinStore) -> Iterator[str]:
    unpinned = [name for name, entry in new.entries.items() if not entry.pinned and name in candidate.judged]
    if unpinned and not new.frozen:
        waived = excused(store, candidate.lane)
        unpinned = [name for name in unpinned if name not in waived]
    if unpinned:
        step = f"the lane is frozen, so delete {store.pin_file} and pin" if new.frozen else "pin again"
        yield listed(f"`verify` refuses unpinned cases; {step} where these give a verdict:", unpinned)


def _ignored_contents(candidate: Candidate) -> Iterator[str]:
    """Data that is kept out of git on purpose would be committed with the pin."""
    stored = {
        part.name: case.written_id
        for case in candidate.lane.cases
        if case.store and case.subject.files and case.subject.at_rest and case.id in candidate.judged
        for part in parts_behind(candidate.judged[case.id].output)
        if (candidate.project.root / part.name).is_file()
    }
    if stored and (ignored := sorted(stored.keys() - git.visible_files(candidate.project.root))):
        yield (
            f"{stored[ignored[0]]}: git ignores {', '.join(bounded(ignored, 3))}, and the pin stores a copy; "
            "to keep that out of the repository, add `store: false`"
        )


def _machine_traces(candidate: Candidate, commit: str | None) -> Iterator[str]:
    """Pinned bytes that can't be the same in another folder, after the next commit, or in a later run."""
    root, traces = str(candidate.project.root), defaultdict[str, list[str]](list)
    for case in candidate.lane.cases:
        output = candidate.judged[case.id].output if case.id in candidate.judged else None
        pinned = [output.read(), *(part.data for part in parts_behind(output))] if output else []
        if len(root) > 4 and _holds(pinned, root):
            from lanerunner.diff.advice import without_root

            mend = without_root(case.subject, binary=any(map(is_binary, pinned)))
            traces[f"the project's own path, so the pin won't last; {mend}"].append(case.id)
        if commit and _holds(pinned, commit[:7]):
            mend = "`strip` or `redact` it" if not any(map(is_binary, pinned)) else "keep it out of the output"
            traces[f"the current commit id, so the pin won't last; {mend}"].append(case.id)
        if case.subject.run and (rule := _without_today(pinned, case.subject)):
            traces[f"today's date, so the pin may not last; {rule}"].append(case.id)
        if case.subject.run and case.subject.run.needs and (rule := _without_port(pinned, case.subject)):
            traces[f"a loopback port, and a service gets a new one in each run; {rule}"].append(case.id)
    for trace, ids in traces.items():
        yield f"{', '.join(bounded(ids, 3))}: the pinned bytes hold {trace}"


def _without_today(outputs: list[bytes], subject: Subject) -> str | None:
    from lanerunner.diff.advice import redacting
    from lanerunner.diff.volatile import shapes_of_today

    shapes = [shape for data in outputs if not is_binary(data) for shape in shapes_of_today(loose_text(data))]
    return redacting([shape._replace(kind="a time stamp") for shape in shapes], subject.view, keys=False)


def _without_port(outputs: list[bytes], subject: Subject) -> str | None:
    from lanerunner.diff.advice import redacting, services_of
    from lanerunner.diff.volatile import PORT

    held = services_of(subject) and any(re.search(PORT.pattern.encode(), data) for data in outputs)
    return redacting([PORT], subject.view, keys=False) if held else None


def _holds(outputs: list[bytes], trace: str) -> bool:
    return any(form in data for data in outputs for form in (os.fsencode(trace), json.dumps(trace)[1:-1].encode()))
