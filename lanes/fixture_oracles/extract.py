"""A small example extractor of typed shipment fields from text, HTML and WebVTT: extract.py SOURCE

Each proposal cites its source by an excerpt and a locator in code points, end exclusive. A source that
can't be read as a whole gives an error, no proposals, and exit status 3.
"""

import html
import json
import math
import re
import sys
from collections.abc import Callable, Iterator
from datetime import date
from pathlib import Path
from typing import NamedTuple, TextIO

CHUNK = 4096
FIELDS = {
    "Reference": ("shipment.reference", "string"),
    "Destination": ("shipment.destination", "string"),
    "Due": ("shipment.due", "date"),
    "Crates": ("cargo.crates", "integer"),
    "Weight (kg)": ("cargo.weight_kg", "number"),
    "Fragile": ("cargo.fragile", "boolean"),
    "Marking": ("cargo.marking", "string"),
}
PARSERS: dict[str, Callable[[str], object]] = {
    "string": str,
    "date": lambda text: date.fromisoformat(text).isoformat(),
    "integer": int,
    "number": float,
    "boolean": {"yes": True, "no": False}.__getitem__,
}
LABELLED = re.compile(r"(?P<label>[^:<>]+): +(?P<value>\S(?:.*\S)?)")
DEFINITION = re.compile(r"<!--.*?-->|<dt>(?P<label>[^<]+)</dt>\s*<dd>(?P<value>[^<]+)</dd>", re.DOTALL)
VOICE = re.compile(r"(?:<v [^>]*>)?")


class Refusal(Exception):
    """Its arguments are a code, and what the code is about."""


class Mention(NamedTuple):
    label: str
    text: str
    start: int
    excerpt: str


def lines(source: TextIO) -> Iterator[tuple[int, str]]:
    """Each line with its offset. The source is read in chunks, and a line may begin in an earlier one."""
    offset, carry = 0, ""
    while chunk := source.read(CHUNK):
        *whole, carry = (carry + chunk).split("\n")
        for line in whole:
            yield offset, line
            offset += len(line) + 1
    yield offset, carry


def labelled(offset: int, line: str, skip: int = 0) -> Iterator[Mention]:
    if found := LABELLED.match(line, skip):
        yield Mention(found["label"], found["value"], offset + found.start(), found[0])


def from_text(source: TextIO) -> Iterator[Mention]:
    for offset, line in lines(source):
        yield from labelled(offset, line)


def from_html(source: TextIO) -> Iterator[Mention]:
    for found in DEFINITION.finditer(source.read()):
        if found["label"]:
            yield Mention(found["label"], html.unescape(found["value"]), found.start(), found[0])


def from_webvtt(source: TextIO) -> Iterator[Mention]:
    numbered = lines(source)
    if not next(numbered)[1].startswith("WEBVTT"):
        raise Refusal("bad_header", "WEBVTT")
    in_cue = False
    for offset, line in numbered:
        if in_cue and line.strip():
            yield from labelled(offset, line, VOICE.match(line).end())
        else:
            in_cue = "-->" in line


READERS = {".txt": from_text, ".html": from_html, ".vtt": from_webvtt}


def typed(field: str, kind: str, text: str) -> object:
    try:
        value = PARSERS[kind](text)
    except (KeyError, ValueError):
        raise Refusal("wrong_type", field) from None
    if isinstance(value, float) and not math.isfinite(value):
        raise Refusal("wrong_type", field)
    return value


def proposals(path: Path) -> Iterator[dict[str, object]]:
    if path.suffix not in READERS:
        raise Refusal("unknown_format", path.suffix)
    seen = set()
    with path.open(encoding="utf-8", newline="") as source:
        for mention in READERS[path.suffix](source):
            if mention.label not in FIELDS:
                continue
            field, kind = FIELDS[mention.label]
            if field in seen:
                raise Refusal("duplicate_path", field)
            seen.add(field)
            start, end = mention.start, mention.start + len(mention.excerpt)
            yield {
                "field": field,
                "type": kind,
                "candidate": typed(field, kind, mention.text),
                "source": {"excerpt": mention.excerpt, "locator": f"chars:{start}-{end}"},
                "chunks": {"first": start // CHUNK, "last": (end - 1) // CHUNK},
            }


def main(path: Path) -> int:
    try:
        result: dict[str, object] = {"proposals": list(proposals(path))}
    except Refusal as refusal:
        result = {"error": {"code": refusal.args[0], "about": refusal.args[1]}}
    except UnicodeDecodeError:
        result = {"error": {"code": "bad_encoding", "about": "UTF-8"}}
    print(json.dumps(result, indent=2))
    return 3 if "error" in result else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
