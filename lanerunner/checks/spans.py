"""`spans`: each excerpt is exactly the slice of the source that it says it is."""

import codecs
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from lanerunner.checks.common.base import Check, Complaints, Evidence, Verdict, named, options_from
from lanerunner.checks.common.matchers import ascending
from lanerunner.checks.common.reads import Read, Use
from lanerunner.checks.common.rules import DATA_SUBJECT, choice, either, flag, jsonpath, list_of, path
from lanerunner.errors import Mismatch, NoVerdict, explain
from lanerunner.files.places import Places
from lanerunner.formats.decode import DecodeError, characters
from lanerunner.model import Case
from lanerunner.views.paths import MISSING, query
from lanerunner.views.show import joined, outline, show, show_pair
from lanerunner.views.view import read_whole

_ENCODINGS = {"codepoints": ("utf-32-le", 4), "utf16": ("utf-16-le", 2), "bytes": ("utf-8", 1)}


class Options(NamedTuple):
    source: str
    excerpt: str
    locator: str = ""
    start: str = ""
    end: str = ""
    unit: str = "codepoints"
    ordered: bool | Sequence[str] = False
    overlap: bool = True


class Span(NamedTuple):
    start: int
    end: int
    position: int
    element: Any

    def __str__(self) -> str:
        return f"$[{self.position}] ({self.start}-{self.end})"


def judge(case: Case[Options], evidence: Evidence) -> Verdict:
    spec = case.options
    file = evidence.places.path(spec.source)
    name = evidence.places.name(file)
    try:
        if (document := evidence.file(file)) is None:
            raise NoVerdict(f"can't read the source {name}: there is no such file")
        raw = read_whole(document)
        encoding, _ = _ENCODINGS[spec.unit]
        source = raw if spec.unit == "bytes" else characters(raw).encode(encoding)
    except OSError as error:
        raise NoVerdict(f"can't read the source {explain(error, name)}") from None
    except DecodeError as error:
        raise NoVerdict(f"can't read the source {name}: {error}") from None
    findings, count = [], 0
    for view in evidence.views(data=True):
        if type(view.value) is not list or not view.value:
            raise Mismatch(f"{view.name}: expected a list of spans, got {outline(view.value)}")
        findings += named(view, case.subject, _faults(spec, view.value, source, evidence.places))
        count += len(view.value)
    if findings:
        raise Mismatch(joined(findings, "fault"), _caveat(raw, name))
    return Verdict(details={"spans": count})


def _faults(spec: Options, elements: list[Any], source: bytes, places: Places) -> Iterator[str]:
    unit = spec.unit
    encoding, width = _ENCODINGS[unit]
    spans = []
    for position, element in enumerate(elements):
        try:
            span = Span(*_bounds(spec, element, places), position, element)
        except ValueError as error:
            yield f"$[{position}]: {error}"
            continue
        spans.append(span)
        excerpt, piece = query(spec.excerpt, places).get(element), source[span.start * width : span.end * width]
        if not 0 <= span.start <= span.end <= len(source) // width:
            yield f"{span}: not a slice of the source, whose length is {len(source) // width} ({unit})"
        elif not isinstance(excerpt, str) or excerpt.encode(encoding, "surrogatepass") != piece:
            yield "{}: the source has {}, the excerpt is {}".format(
                span, *show_pair(piece.decode(encoding, "replace"), excerpt)
            )
    if ordered := spec.ordered:
        ties = [query(tie, places) for tie in ordered] if isinstance(ordered, list) else []
        for tie in ties:
            if spans and all(tie.get(span.element) is MISSING for span in spans):
                yield f"ordered: {tie.text} matches nothing in any span, so it breaks no tie"
        for pair in pairwise(spans):
            if not ascending(*([span.start, span.end, *(tie.get(span.element) for tie in ties)] for span in pair)):
                yield f"{pair[1]}: out of order after {pair[0]}"
    if not spec.overlap:
        furthest = None
        for span in sorted(spans, key=lambda span: span[:3]):
            if furthest and span.start < furthest.end:
                yield f"{span}: overlaps {furthest}"
            furthest = span if furthest is None or span.end > furthest.end else furthest


def _bounds(spec: Options, element: Any, places: Places) -> tuple[int, int]:
    if spec.locator:
        locator = query(spec.locator, places).get(element)
        match = isinstance(locator, str) and re.fullmatch(r"chars:([0-9]{1,18})-([0-9]{1,18})", locator)
        if not match:
            raise ValueError(f"expected a locator such as chars:3-17 at {spec.locator}, got {show(locator)}")
        return int(match[1]), int(match[2])
    start, end = (query(path, places).get(element) for path in (spec.start, spec.end))
    if type(start) is not int or type(end) is not int:
        raise ValueError(f"expected whole numbers at {spec.start} and {spec.end}, got {show(start)} and {show(end)}")
    return start, end


def _caveat(raw: bytes, name: str) -> str | None:
    """What about the source commonly shifts offsets."""
    if b"\r" in raw:
        return f"{name} has CRLF line ends, and each CR counts; see whether the subject, or git, converted them"
    if raw.startswith(codecs.BOM_UTF8):
        return f"{name} starts with a BOM, which counts only under `unit: bytes`"
    return None if raw.isascii() else f"{name} is not ASCII: see that `unit` is the one that the subject counts in"


def complaints(case: Case[Options]) -> Complaints:
    spec = case.options
    if not bool(spec.start) == bool(spec.end) != bool(spec.locator):
        yield (), "give either `locator`, or both `start` and `end`"


CHECK: Check[Options] = Check(
    summary="Each excerpt is exactly its slice of the source.",
    schema={
        **DATA_SUBJECT,
        "source": path("The file that the spans point into.", required=True),
        "excerpt": jsonpath("In each element: the quoted text.", required=True),
        "locator": jsonpath("In each element: a string such as chars:3-17, end exclusive."),
        "start": jsonpath("In each element: the first offset."),
        "end": jsonpath("In each element: the offset after the last."),
        "unit": choice("What offsets count; default codepoints.", list(_ENCODINGS)),
        "ordered": either(
            "Ascending by start, then end; a list of paths breaks ties.", flag(), list_of("", jsonpath())
        ),
        "overlap": flag("false forbids overlaps."),
    },
    parse=lambda spec: options_from(Options, spec),
    judge=judge,
    reads=lambda case, places: [Read(Use.INPUT, [case.options.source])],
    complaints=complaints,
)
