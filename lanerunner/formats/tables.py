"""The flat formats: CSV and dotenv."""

import csv
import io
import re
from collections import Counter

from lanerunner.formats.decode import DecodeError

_ASSIGNMENT = re.compile(
    r"""[ \t]*(?:export[ \t]+)?(?P<name>[^\s=#]+)[ \t]*=[ \t]*+
        (?:"(?P<double>(?:[^"\\]|\\.)*+)"[ \t]*(?:\#[^\n]*)?
          |'(?P<single>[^']*)'[ \t]*(?:\#[^\n]*)?
          |(?P<bare>(?!["'])[^\n]*))(?:\n|\Z)
       |[ \t]*(?:\#[^\n]*)?(?:\n|\Z)""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", '"': '"', "\\": "\\"}


def parse_csv(text: str) -> list[dict[str, str]]:
    """Rows as objects of text. The header settles the delimiter, unless a first line `sep=;` does."""
    declared = re.match(r"sep=([,;:|\t])\n", text)
    if declared:
        text = text[declared.end() - 1 :]
    header_line = re.sub(r'"[^"]*"', "", text.lstrip("\n ").partition("\n")[0])
    delimiter = declared[1] if declared else max(",;\t", key=header_line.count)
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, strict=True)
    header: list[str] = []
    rows = []
    try:
        for cells in reader:
            if not any(cell.strip() for cell in cells):
                continue
            if not header:
                header = _header(cells, reader.line_num)
            elif len(cells) < len(header) or any(cells[len(header) :]):
                raise DecodeError(f"a row of {len(cells)} cells under a header of {len(header)}", reader.line_num)
            else:
                rows.append(dict(zip(header, cells, strict=False)))
    except csv.Error as error:
        raise DecodeError(str(error), reader.line_num) from None
    return rows


def _header(cells: list[str], line: int) -> list[str]:
    """Spreadsheets add empty columns at the right; they are no columns."""
    while not cells[-1]:
        cells.pop()
    name, times = Counter(cells).most_common(1)[0]
    if times > 1:
        raise DecodeError(f'duplicate column "{name}"' if name else "the header has columns with no name", line)
    return cells


def parse_dotenv(text: str) -> dict[str, str]:
    """`NAME=value` lines, with `export`, quotes and comments. Nothing is interpolated, and no error quotes a value."""
    values: dict[str, str] = {}
    at = 0
    while at < len(text):
        match = _ASSIGNMENT.match(text, at)
        if not match or match["name"] in values:
            problem = f'duplicate key "{match["name"]}"' if match else "expected NAME=value"
            raise DecodeError(problem, text.count("\n", 0, at) + 1)
        if match["double"] is not None:
            values[match["name"]] = re.sub(r"\\(.)", lambda pair: _ESCAPES.get(pair[1], pair[0]), match["double"])
        elif match["single"] is not None:
            values[match["name"]] = match["single"]
        elif match["name"]:
            before = text[match.start("bare") - 1]
            values[match["name"]] = re.split(r"[ \t]#", before + match["bare"])[0][1:].strip()
        at = match.end()
    return values
