"""Digests of views, and how they are held to the pin."""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice

from lanerunner.checks.common.base import Details, Evidence, Figure, Verdict
from lanerunner.errors import NotPinned
from lanerunner.files.blob import MAX_DIFFED, Blob
from lanerunner.formats.canonical import canonical
from lanerunner.formats.signatures import image_type
from lanerunner.lane import Subject
from lanerunner.model import Case, Cause, Status
from lanerunner.views.contents import by_digest, parts_behind, with_parts
from lanerunner.views.show import listed
from lanerunner.views.view import View

LABELS = ("pinned", "now")
_MAX_PICTURE = 1 << 20
_MAX_PICTURE_PAIRS = 3
Explain = Callable[[bytes, bytes], Iterable[str]]


def output_of(views: list[View], subject: Subject) -> Blob:
    """The bytes that a subject's digest is taken of; for `files`, a map from each path to its digest."""
    if subject.files:
        return with_parts(Blob(canonical({view.name: view.blob().sha256() for view in views})), views, files=True)
    return with_parts(views[0].blob(), views, files=False)


def digested(output: Blob) -> Verdict:
    """A pass that carries its output to the report and the pin."""
    details = {"sha256": output.sha256(), "bytes": output.size}
    return Verdict(details=details, pinned=details, output=output)


def hold_to_pin(
    case: Case, evidence: Evidence, output: Blob, explain: Explain | None = None, written: str | None = None
) -> Verdict:
    """Compare with the digest that is `written` in the case, or else with its entry in the pin.

    `explain` describes a difference, for an output that is not the view itself.
    """
    verdict = digested(output)
    try:
        expected = written.lower() if written else evidence.pinned_digest()
    except NotPinned as failure:
        message, step = str(failure), failure.next_step
        return verdict._replace(status=Status.ERROR, message=message, next_step=step, cause=Cause.PIN, repinnable=True)
    if output.sha256() == expected:
        return verdict
    stored, hint, details = evidence.pinned_output(expected), None, {**verdict.details, "expected_sha256": expected}
    if stored is None:
        lines: Iterable[str] = ["the bytes behind the expected digest are not stored, so there is no diff"]
    elif output.size > MAX_DIFFED:
        lines = [f"pinned {len(stored):,} bytes, now {output.size:,} bytes: too many to compare"]
    elif explain:
        lines = explain(stored, output.read())
    else:
        from lanerunner.diff.advice import advice
        from lanerunner.diff.outputs import describe_bytes

        now, contents = output.read(), by_digest(evidence.pinned_parts(), parts_behind(output))
        lines = describe_bytes(stored, now, LABELS, files=bool(case.subject.files), contents=contents)
        hint = advice(stored, now, case.subject, contents)
        details |= picture_details(stored, now, contents, LABELS)
    if written:
        headline = f"expected sha256 {expected}, got {output.sha256()}"
        next_step = f"if the change is meant, put the new digest in {case.location}"
    else:
        headline = f"the output differs from the pin (sha256 {expected[:12]}, now {output.sha256()[:12]})"
        next_step = (
            f"lanerunner diff {shlex.quote(case.lane)} shows all of it; if the change is meant, "
            f'lanerunner pin {shlex.quote(case.lane)} --reason "why"'
        )
    return verdict._replace(
        status=Status.REGRESSION,
        message=listed(headline, lines),
        next_step=f"{hint}\notherwise, {next_step}" if hint else next_step,
        details=details,
        repinnable=not written,
    )


def instability(first: Blob, second: Blob, subject: Subject) -> tuple[str, str]:
    """The message and next step for an output that two executions gave differently."""
    from lanerunner.diff.advice import STEADY, flake_advice
    from lanerunner.diff.outputs import describe_bytes

    headline = "the output differs between two executions, so it can't be pinned"
    if max(first.size, second.size) > MAX_DIFFED:
        return headline, STEADY
    old, new, contents = first.read(), second.read(), by_digest(parts_behind(first), parts_behind(second))
    lines = describe_bytes(old, new, ("first", "then"), files=bool(subject.files), contents=contents)
    return listed(headline, lines), flake_advice(old, new, subject, contents)


def picture_details(old: bytes, new: bytes, contents: Mapping[str, bytes], labels: tuple[str, str]) -> Details:
    """The `details` for differing images. They hold the images themselves, since a report is read anywhere."""
    if not any(map(image_type, (new, *contents.values()))):
        return {}
    from base64 import b64encode

    from lanerunner.diff.outputs import pictures

    small = ((name, pair) for name, *pair in pictures(old, new, contents) if max(map(len, pair)) <= _MAX_PICTURE)
    images = [
        {"caption": f"{name} {label}".strip(), "url": f"data:{image_type(data)};base64,{b64encode(data).decode()}"}
        for name, pair in islice(small, _MAX_PICTURE_PAIRS)
        for label, data in zip(labels, pair, strict=True)
    ]
    return {"images": images} if images else {}


def figures(details: Details) -> Iterator[Figure]:
    """Masking, or an edit to a merged report, may have left something else in an image's place."""
    images = details.get("images", [])
    for pair in zip(images[::2], images[1::2], strict=False):
        if all(re.fullmatch(r"data:image/(png|jpeg|gif|webp);base64,[\w+/=]+", image["url"]) for image in pair):
            yield Figure("images", {"images": pair})
