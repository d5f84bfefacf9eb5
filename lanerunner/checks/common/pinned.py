"""Digests of views, and how they are held to the pin."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice

from lanerunner.checks.common.base import Details, Evidence, Figure, Verdict
from lanerunner.checks.common.goldens import ready_to_write
from lanerunner.checks.registry import check_named
from lanerunner.data.formats.canonical import canonical
from lanerunner.data.formats.signatures import image_type
from lanerunner.data.views.contents import by_digest, parts_behind, with_parts
from lanerunner.data.views.show import listed
from lanerunner.data.views.view import View, format_for
from lanerunner.errors import NotPinned
from lanerunner.files.blob import MAX_DIFFED, Blob
from lanerunner.lane import Subject
from lanerunner.model import Case, Status, Unchecked

LABELS = ("pinned", "now")
NO_COPY = Unchecked(
    "`tolerance` can't apply: the pin holds only the output's digest, and no copy",
    "pin the lane again: it stores the copy, or says why it won't",
)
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
    """Compares with the digest that is `written` in the case, or else with its golden or its entry in the pin.

    `explain` describes a difference, for an output that is not the view itself.
    """
    if case.golden:
        output = ready_to_write(output, case, evidence)
    verdict = digested(output)
    earlier_digest = _digest_in_0_2(case, evidence, output)
    if earlier_digest:
        verdict = verdict._replace(pinned={**verdict.pinned, "sha256_in_0_2": earlier_digest})
    try:
        expected = written.lower() if written else evidence.pinned_digest()
    except NotPinned as failure:
        return verdict.as_unpinned(failure)
    if expected in (output.sha256(), earlier_digest):
        return verdict
    return _as_regression(verdict, case, evidence, output, expected, explain, written=bool(written))


def _as_regression(
    verdict: Verdict,
    case: Case,
    evidence: Evidence,
    output: Blob,
    expected: str,
    explain: Explain | None,
    *,
    written: bool,
) -> Verdict:
    """Turns the verdict red, and describes how the output differs from the one with the `expected` digest."""
    details = {**verdict.details, "expected_sha256": expected}
    stored = evidence.pinned_output(expected)
    hint = change = None
    if stored is None:
        lines: Iterable[str] = ["the bytes behind the expected digest are not stored, so there is no diff"]
    elif output.size > MAX_DIFFED:
        lines = [f"pinned {len(stored):,} bytes, now {output.size:,} bytes: too many to compare"]
    else:
        from lanerunner.data.diff.advice import advice
        from lanerunner.data.diff.likeness import change_key
        from lanerunner.data.diff.outputs import describe_bytes

        now = output.read()
        contents = by_digest(evidence.pinned_parts(), parts_behind(output))
        if explain:
            lines = explain(stored, now)
        else:
            lines = describe_bytes(stored, now, LABELS, files=bool(case.subject.files), contents=contents)
            hint = advice(stored, now, case.subject, contents)
        details |= picture_details(stored, now, contents, LABELS)
        change = change_key(stored, now, contents)
    if written:
        headline = f"expected sha256 {expected}, got {output.sha256()}"
        next_step = f"if the change is meant, put the new digest in {case.location}"
    else:
        headline = f"the output differs from the pin (sha256 {expected[:12]}, now {output.sha256()[:12]})"
        if case.golden:
            headline = f"the output differs from its golden, {case.golden.path}"
        next_step = (
            f"{evidence.advised('diff', case.lane)} shows all of it; if the change is meant, "
            f'{evidence.advised("pin", case.lane)} --reason "why"'
        )
    if hint:
        next_step = f"{hint}\notherwise, {next_step}"
    return verdict._replace(
        status=Status.REGRESSION,
        message=listed(headline, lines),
        next_step=next_step,
        details=details,
        only_pin_differs=not written,
        change=change,
    )


def _digest_in_0_2(case: Case, evidence: Evidence, output: Blob) -> str | None:
    """The digest that release 0.2 gave this output, if it differs: it left out the sizes and durations of frames."""
    spec = case.subject.view
    data = not check_named(case.check).pins_bytes
    if case.golden or spec.format not in (None, "image") or not (spec.format or spec.needs_data or data):
        return None
    images = [blob for name, blob in evidence.documents() if format_for(spec, name, data=data) == "image"]
    if not images:
        return None
    from lanerunner.data.formats.image import digests_of, is_animation

    animations = [digests_of(blob.read()) for blob in images if is_animation(blob.read())]
    if not animations:
        return None

    def as_in_0_2(view: Blob) -> Blob:
        text = view.read()
        for digests in animations:
            text = text.replace(digests.whole.encode(), digests.pixels.encode())
        return Blob(text)

    if case.subject.files and not data:
        earlier = Blob(canonical({view.name: as_in_0_2(view.blob()).sha256() for view in evidence.views()}))
    else:
        earlier = as_in_0_2(output)
    if earlier.sha256() == output.sha256():
        return None
    return earlier.sha256()


def instability(first: Blob, second: Blob, subject: Subject) -> tuple[str, str]:
    """The message and next step for an output that two executions gave differently."""
    from lanerunner.data.diff.advice import STEADY, flake_advice
    from lanerunner.data.diff.outputs import describe_bytes

    headline = "the output differs between two executions, so it can't be pinned"
    if max(first.size, second.size) > MAX_DIFFED:
        return headline, STEADY
    old, new = first.read(), second.read()
    contents = by_digest(parts_behind(first), parts_behind(second))
    lines = describe_bytes(old, new, ("first", "then"), files=bool(subject.files), contents=contents)
    return listed(headline, lines), flake_advice(old, new, subject, contents)


def picture_details(old: bytes, new: bytes, contents: Mapping[str, bytes], labels: tuple[str, str]) -> Details:
    """The `details` for differing images. They hold the images themselves, since a report is read anywhere."""
    if not any(map(image_type, (new, *contents.values()))):
        return {}
    from base64 import b64encode

    from lanerunner.data.diff.outputs import pictures

    pairs = ((name, pair) for name, *pair in pictures(old, new, contents) if max(map(len, pair)) <= _MAX_PICTURE)
    images = []
    for name, pair in islice(pairs, _MAX_PICTURE_PAIRS):
        for label, data in zip(labels, pair, strict=True):
            url = f"data:{image_type(data)};base64,{b64encode(data).decode()}"
            images.append({"caption": f"{name} {label}".strip(), "url": url})
    if not images:
        return {}
    return {"images": images}


def figures(details: Details) -> Iterator[Figure]:
    """Gives a figure for each pair of images, unless masking or an edit has left something else in their place."""
    images = details.get("images", [])
    for pair in zip(images[::2], images[1::2], strict=False):
        if all(re.fullmatch(r"data:image/(png|jpeg|gif|webp);base64,[\w+/=]+", image["url"]) for image in pair):
            yield Figure("images", {"images": pair})
