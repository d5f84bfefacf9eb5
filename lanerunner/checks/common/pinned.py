"""Digests of views, and how they are held to the pin."""

from collections.abc import Callable, Iterable, Iterator

from lanerunner.checks.common.base import Evidence, Verdict
from lanerunner.errors import NotPinned
from lanerunner.files.blob import Blob
from lanerunner.formats.canonical import canonical
from lanerunner.lane import Subject
from lanerunner.model import Case, Cause, Spec, Status
from lanerunner.views.show import listed
from lanerunner.views.view import View

LABELS = ("pinned", "now")
MAX_DIFFED = 64 << 20
STEADY = "make the output deterministic, or leave those parts out with `strip`, `redact` or `unordered`"
Explain = Callable[[bytes, bytes], Iterable[str]]


def output_of(views: list[View], subject: Subject) -> Blob:
    """The bytes that a subject's digest is taken of; for `files`, a map from each path to its digest."""
    if subject.files:
        return Blob(canonical({view.name: view.blob().sha256() for view in views}))
    return views[0].blob()


def explainer(subject: Subject) -> Explain:
    def explain(old: bytes, new: bytes) -> Iterable[str]:
        from lanerunner.diff.differences import as_json, describe_bytes

        if subject.files and (digests := as_json(old, new)) and isinstance(digests[0], dict):
            return changed_files(*digests)
        return describe_bytes(old, new, LABELS)

    return explain


def changed_files(before: Spec, after: Spec) -> Iterator[str]:
    for name in sorted(before.keys() | after.keys()):
        if before.get(name) != after.get(name):
            yield f"{'added' if name not in before else 'removed' if name not in after else 'changed'}: {name}"


def digested(output: Blob) -> Verdict:
    """A pass that carries its output to the report and the pin."""
    details = {"sha256": output.sha256(), "bytes": output.size}
    return Verdict(details=details, pinned=details, output=output)


def hold_to_pin(case: Case, evidence: Evidence, output: Blob, explain: Explain, written: str | None = None) -> Verdict:
    """Compare with the digest that is `written` in the case, or else with its entry in the pin."""
    verdict = digested(output)
    try:
        expected = written.lower() if written else evidence.pinned_digest()
    except NotPinned as failure:
        message, step = str(failure), failure.next_step
        return verdict._replace(status=Status.ERROR, message=message, next_step=step, cause=Cause.PIN, repinnable=True)
    if output.sha256() == expected:
        return verdict
    stored = evidence.pinned_output(expected)
    if stored is None:
        lines: Iterable[str] = ["the bytes behind the expected digest are not stored, so there is no diff"]
    elif output.size > MAX_DIFFED:
        lines = [f"pinned {len(stored):,} bytes, now {output.size:,} bytes: too many to compare"]
    else:
        lines = explain(stored, output.read())
    if written:
        headline = f"expected sha256 {expected}, got {output.sha256()}"
        next_step = f"if the change is meant, put the new digest in {case.location}"
    else:
        headline = f"the output differs from the pin (sha256 {expected[:12]}, now {output.sha256()[:12]})"
        next_step = (
            f"lanerunner diff {case.lane} shows all of it; if the change is meant, "
            f'lanerunner pin {case.lane} --reason "why"'
        )
    return verdict._replace(
        status=Status.REGRESSION,
        message=listed(headline, lines),
        next_step=next_step,
        details={**verdict.details, "expected_sha256": expected},
        repinnable=not written,
    )


def instability(first: Blob, second: Blob, subject: Subject) -> tuple[str, str]:
    """The message and next step for an output that two executions gave differently."""
    from lanerunner.diff.differences import describe_bytes
    from lanerunner.diff.volatile import advice

    headline = "the output differs between two executions, so it can't be pinned"
    if max(first.size, second.size) > MAX_DIFFED:
        return headline, STEADY
    old, new = first.read(), second.read()
    hint = None if subject.files else advice(old, new, subject)
    return listed(headline, describe_bytes(old, new, ("first", "then"))), hint or STEADY
