"""`format: jsonl`: an array of the rows."""

import io
from collections.abc import Iterable, Iterator
from functools import partial
from operator import itemgetter
from typing import Any

import webencodings

from lanerunner.files.blob import Blob
from lanerunner.formats.decode import characters
from lanerunner.formats.json import parse_rows
from lanerunner.formats.registry import Options


def read(blob: Blob, options: Options) -> Any:
    return list(json_lines(blob))


def json_lines(blob: Blob) -> Iterator[Any]:
    """The rows of a JSON Lines document, one at a time. Blank lines are no rows."""
    return map(itemgetter(1), lines_and_rows(blob))


def lines_and_rows(blob: Blob) -> Iterator[tuple[str, Any]]:
    with blob.open() as stream:
        try:
            chunks, _ = webencodings.iter_decode(iter(partial(stream.read, 1 << 20), b""), webencodings.UTF8, "strict")
            yield from parse_rows(_lines(chunks))
        except UnicodeDecodeError:
            characters(blob.read())  # raises the same error, with its line
            raise


def _lines(chunks: Iterable[str]) -> Iterator[str]:
    line_ends = io.IncrementalNewlineDecoder(None, translate=True)
    begun: list[str] = []
    for chunk in chunks:
        *whole, rest = line_ends.decode(chunk).split("\n")
        if whole:
            whole[0], begun = "".join(begun) + whole[0], []
        yield from whole
        begun.append(rest)
    yield "".join(begun)
