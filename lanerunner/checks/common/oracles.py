"""An oracle must be something else than the subject."""

from lanerunner.checks.common.base import Evidence
from lanerunner.errors import NoVerdict
from lanerunner.lane import Role, Subject, ViewSpec
from lanerunner.model import Case
from lanerunner.views.view import format_for


def refuse_own_oracle(case: Case, evidence: Evidence, key: str) -> None:
    """Two runs may write the same file, since each one's is taken as it ends."""
    own, oracle = case.subject, case.second
    if oracle is None or bool(own.patterns) != bool(oracle.patterns):
        return
    shared = own.run is not None and own.run.name is not None and own.run == oracle.run
    if own.patterns and (shared or not (own.run and oracle.run)):
        ours, theirs = (_files(case, evidence, role) for role in Role)
        same, what = ours == theirs, evidence.documents()[0].name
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
        return name if name.startswith("$LANE_OUT") else evidence.real_path(f"{evidence.places.root}/{name}")

    return {place(name): _view(case.subjects[role], name) for name, _ in evidence.documents(role)}


def _view(subject: Subject, name: str) -> ViewSpec:
    return subject.view._replace(format=format_for(subject.view, name, data=True), canonical=None)
