"""A case's second subject, an oracle or a file of texts: its strings, and that it is not the subject itself."""

import os
from collections.abc import Iterator, Sequence

from lanerunner.checks.common.base import Evidence
from lanerunner.data.views.paths import leaves, show_path
from lanerunner.data.views.view import format_for
from lanerunner.errors import NoVerdict
from lanerunner.lane import Role, Subject, ViewSpec
from lanerunner.model import Case, Spec, Unchecked


def written_strings(spec: Spec, key: str) -> Sequence[str]:
    """Gives the strings that the case itself lists under a key; none where the key holds a subject."""
    strings = spec.get(key)
    if isinstance(strings, list):
        return strings
    return ()


def unread(parts: Sequence[str]) -> Iterator[Unchecked]:
    """The gaps for the compressed parts of a subject that a search skipped."""
    return (Unchecked(part, "have a run unpack it, or exclude it with a `!` glob") for part in parts)


def strings_of(case: Case, evidence: Evidence, *, whole_texts: bool = False) -> Iterator[tuple[str, str]]:
    """Each string with its place. A text gives its lines, and with `whole_texts` itself too."""
    if case.second is None:
        return
    selected = ""
    if case.second.view.select:
        selected = f" {case.second.view.select} ->"
    for view in evidence.views(Role.SECOND, data=True):
        if view.kind == "text":
            yield from ((f"{view.name}:{n}", line) for n, line in enumerate(view.value.split("\n"), 1) if line.strip())
            if whole_texts:
                yield view.name, view.value
        else:
            for place, leaf in leaves(view.value):
                if isinstance(leaf, str) and leaf:
                    yield f"{view.name}{selected} {show_path(place)}", leaf


def refuse_own_oracle(case: Case, evidence: Evidence, key: str) -> None:
    """Raises NoVerdict if the oracle is the subject. Two runs may write one file, which is read as each ends."""
    own, oracle = case.subject, case.second
    if oracle is None or bool(own.patterns) != bool(oracle.patterns):
        return
    shared = own.run is not None and own.run.name is not None and own.run == oracle.run
    if own.patterns and (shared or not (own.run and oracle.run)):
        ours, theirs = (_files(case, evidence, role) for role in Role)
        what = evidence.documents()[0].name
        same = ours == theirs
    else:
        what = own.stream or "stdout"
        same = shared and what == (oracle.stream or "stdout") and _view(own, what) == _view(oracle, what)
    if same:
        raise NoVerdict(
            f"`{key}` is the subject itself, {what} in the same view, so the case can't fail",
            f"point `{key}` at a file or a run that is independent of the subject",
        )


def _files(case: Case, evidence: Evidence, role: Role) -> dict[str, ViewSpec]:
    def place(name: str) -> str:
        if name.startswith("$LANE_OUT"):
            return name
        return os.path.realpath(f"{evidence.places.root}/{name}")

    return {place(name): _view(case.subjects[role], name) for name, _ in evidence.documents(role)}


def _view(subject: Subject, name: str) -> ViewSpec:
    return subject.view._replace(format=format_for(subject.view, name, data=True), canonical=None)
