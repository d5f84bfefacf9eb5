"""`golden`: a file of the project's own that holds a case's pinned output. Its key, its path, and its form."""

import os
import re

from lanerunner.checks.common.base import Complaints, Evidence
from lanerunner.checks.common.rules import Rules, either, record, text
from lanerunner.checks.registry import check_named
from lanerunner.data.formats.canonical import canonical
from lanerunner.data.formats.decode import DecodeError, text_bytes, text_of
from lanerunner.data.formats.json import parse_json
from lanerunner.data.formats.readers import format_of
from lanerunner.data.views.contents import PICTURE, Output, Part, parts_behind
from lanerunner.data.views.view import format_for, read_whole, view_of
from lanerunner.errors import Mismatch
from lanerunner.files.blob import Blob, Document
from lanerunner.files.places import Places
from lanerunner.lane import CanonicalSpec
from lanerunner.model import Case

GOLDEN: Rules = {
    "golden": either(
        "A file of the project that holds the pinned output, and that `pin` writes.",
        text(like="golden"),
        record(
            "",
            {
                "file": text(like="golden", required=True),
                "default": text("The text that a missing file stands for.", empty=True),
            },
        ),
    )
}
WITHOUT_ENDING = re.compile(r"\$\{LANE_ITEM%([^{}$*?\[]+)\}")
"""As in a shell, `${LANE_ITEM%.src}` is the item without that ending."""
_VIEW_FORMS = ("bytes", "text", "json")


def golden_complaints(case: Case) -> Complaints:
    if case.golden is None:
        return
    for key in ("sha256", "store", "pin", "value", "expected"):
        if key in case.spec:
            yield (key,), f"`{key}` can't stand beside `golden`, which holds the expected output"


def golden_path(written: str, places: Places) -> str:
    """The path of a golden, from the root. Raises NoVerdict if a variable in it is not set."""
    literal, *rest = WITHOUT_ENDING.split(written)
    path = places.expand(literal)
    for ending, literal in zip(rest[::2], rest[1::2], strict=True):
        path += places.expand("$LANE_ITEM").removesuffix(ending) + places.expand(literal)
    return places.name(os.path.normpath(os.path.join(places.root, path)))


def expects_nothing(case: Case, evidence: Evidence) -> bool:
    """Whether the case's golden or its `default` is empty, and so says that a subject of no bytes may be right."""
    if case.golden is None:
        return False
    golden = evidence.file(f"{evidence.places.root}/{case.golden.path}")
    return case.golden.default == "" or (golden is not None and golden.blob.size == 0)


def form_of(case: Case) -> str:
    """What the case's golden holds: its view as `bytes`, `text` or `json`, or else a document in the format named.

    A golden is a document, such as a picture or a table, if its name says so and the view leaves nothing out.
    """
    assert case.golden
    subject, view = case.subject, case.subject.view
    if subject.files:
        return "json"
    name = re.sub(r"\$LANE_ITEM\b|\$\{LANE_ITEM\}", lambda _: case.item or "", subject.file or "")
    format = format_for(view, name, data=not check_named(case.check).pins_bytes)
    if format in _VIEW_FORMS:
        return format
    if format == "archive" or view.select or view.fields or view.strip or view.redact:
        return "json"
    named = format_of(case.golden.path, "image")  # a picture needs no particular ending
    return format if named == format else "json"


def output_in(golden: Document, case: Case) -> Blob:
    """The output that a golden stands for, as the case's check would give it. Raises Mismatch if it doesn't parse."""
    form = form_of(case)
    if form == "bytes":
        return golden.blob
    if form == "text":
        return Blob(text_bytes(text_of(read_whole(golden), "surrogateescape")))
    if form != "json":
        view = view_of(golden, case.subject.view._replace(format=form))
        return _with_document(view.blob(), golden, form)
    try:
        value = parse_json(text_of(read_whole(golden)), limit_depth=False)
    except DecodeError as error:
        raise Mismatch(f"{golden.name} is to hold the case's view as JSON, and doesn't parse: {error}") from None
    style = case.subject.view.canonical
    if case.subject.files or not style:
        style = CanonicalSpec()
    return Blob(canonical(value, **style._asdict()))


def ready_to_write(output: Blob, case: Case, evidence: Evidence) -> Blob:
    """The output, with the document behind it if that is what its golden holds."""
    form = form_of(case)
    if form in _VIEW_FORMS:
        return output
    return _with_document(output, evidence.documents()[0], form)


def _with_document(output: Blob, document: Document, form: str) -> Output:
    view = output.read()
    if form == "image":
        return Output(view, [Part(document.name + PICTURE, parse_json(view.decode())["sha256"], document.blob.read())])
    return Output(view, [Part(document.name, document.blob.sha256(), document.blob.read())])


def content_for(output: Blob, case: Case) -> bytes | None:
    """The bytes of a golden that stands for this output. None if the document behind it was not kept."""
    if form_of(case) in _VIEW_FORMS:
        return output.read()
    return next((part.data for part in parts_behind(output)), None)
