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
from lanerunner.data.formats.decode import DecodeError, characters
from lanerunner.data.views.paths import MISSING, Query, query
from lanerunner.data.views.show import joined, outline, show, show_pair
from lanerunner.data.views.view import read_whole
from lanerunner.errors import Mismatch, NoVerdict, explain
from lanerunner.files.places import Places
from lanerunner.model import Case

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
        document = evidence.file(file)
        if document is None:
            raise NoVerdict(f"can't read the source {name}: there is no such file")
        raw = read_whole(document)
        encoding, _ = _ENCODINGS[spec.unit]
        source = raw
        if spec.unit != "bytes":
            source = characters(raw).encode(encoding)
    except OSError as error:
        raise NoVerdict(f"can't read the source {explain(error, name)}") from None
    except DecodeError as error:
        raise NoVerdict(f"can't read the source {name}: {error}") from None
    findings = []
    count = 0
    for view in evidence.views(data=True):
        if type(view.value) is not list or not view.value:
            raise Mismatch(f"{view.name}: expected a list of spans, got {outline(view.value)}")
        findings += named(view, case.subject, _faults(spec, view.value, source, evidence.places))
        count += len(view.value)
    if findings:
        raise Mismatch(joined(findings, "fault"), _caveat(raw, name))
    return Verdict(details={"spans": count})


def _faults(spec: Options, elements: list[Any], source: bytes, places: Places) -> Iterator[str]:
    encoding, width = _ENCODINGS[spec.unit]
    length = len(source) // width
    spans = []
    for position, element in enumerate(elements):
        try:
            span = Span(*_bounds(spec, element, places), position, element)
        except ValueError as error:
            yield f"$[{position}]: {error}"
            continue
        spans.append(span)
        excerpt = query(spec.excerpt, places).get(element)
        piece = source[span.start * width : span.end * width]
        if not 0 <= span.start <= span.end <= length:
            yield f"{span}: not a slice of the source, whose length is {length} ({spec.unit})"
        elif not isinstance(excerpt, str) or excerpt.encode(encoding, "surrogatepass") != piece:
            in_source, quoted = show_pair(piece.decode(encoding, "replace"), excerpt)
            yield f"{span}: the source has {in_source}, the excerpt is {quoted}"
    if spec.ordered:
        tie_breakers = spec.ordered if isinstance(spec.ordered, list) else []
        yield from _out_of_order(spans, [query(text, places) for text in tie_breakers])
    if not spec.overlap:
        yield from _overlaps(spans)


def _out_of_order(spans: list[Span], tie_breakers: list[Query]) -> Iterator[str]:
    def rank(span: Span) -> list[Any]:
        return [span.start, span.end, *(tie.get(span.element) for tie in tie_breakers)]

    for tie in tie_breakers:
        if spans and all(tie.get(span.element) is MISSING for span in spans):
            yield f"ordered: {tie.text} matches nothing in any span, so it breaks no tie"
    for before, after in pairwise(spans):
        if not ascending(rank(before), rank(after)):
            yield f"{after}: out of order after {before}"


def _overlaps(spans: list[Span]) -> Iterator[str]:
    furthest = None
    for span in sorted(spans):
        if furthest and span.start < furthest.end:
            yield f"{span}: overlaps {furthest}"
        if furthest is None or span.end > furthest.end:
            furthest = span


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
    if not raw.isascii():
        return f"{name} is not ASCII: see that `unit` is the one that the subject counts in"
    return None


def complaints(case: Case[Options]) -> Complaints:
    spec = case.options
    given = [key for key in ("locator", "start", "end") if getattr(spec, key)]
    if given not in (["locator"], ["start", "end"]):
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
