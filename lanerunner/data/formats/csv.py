"""`format: csv`: an array of objects, one for each row, whose members are cells."""

import csv
import re
from collections import Counter
from contextlib import suppress
from typing import Any, NamedTuple

from lanerunner.data.formats.decode import AmbiguousDelimiter, DecodeError, Unexpected, text_of
from lanerunner.data.formats.values import Cell, DecimalCommaCell
from lanerunner.files.blob import Blob
from lanerunner.lane import ViewSpec
from lanerunner.units import plural

_USUAL_SEPARATORS = ",;\t"


class _Table(NamedTuple):
    delimiter: str
    header: list[str]
    rows: list[dict[str, Any]]
    lines: list[int]
    """The line on which each row ends."""


def read(blob: Blob, view: ViewSpec) -> list[dict[str, Any]]:
    table = _table_of(blob, view.delimiter)
    if view.numbers:
        _read_numbers(table, view)
    return table.rows


def cell_type(blob: Blob, delimiter: str | None) -> type[Cell]:
    """The type of a table's cells, which follows from its separator."""
    return _cell_type(_table_of(blob, delimiter).delimiter)


def read_numbers(rows: list[dict[str, Any]], view: ViewSpec) -> None:
    """Applies `numbers` to rows of cells that came in another document, one on each line."""
    _read_numbers(_Table(",", list(rows[0]), rows, list(range(1, len(rows) + 1))), view)


def _cell_type(delimiter: str) -> type[Cell]:
    return Cell if delimiter[0] == "," else DecimalCommaCell


def _table_of(blob: Blob, delimiter: str | None) -> _Table:
    """Parses a table. Its separator is `delimiter`, else that of a first line `sep=;`, else the one that fits."""
    text = text_of(blob.read())
    declared = re.match(r"sep=([,;:|\t])\n", text)
    if declared:
        delimiter = delimiter or declared[1]
        text = text[declared.end() - 1 :]  # an empty line stays, so that line numbers hold
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    lines = re.findall(r".*\n|.+", text)
    if delimiter:
        return _table(lines, delimiter)
    return _table_by_usual_separator(lines)


def _table_by_usual_separator(lines: list[str]) -> _Table:
    """The table under the one usual separator with which it parses. Raises AmbiguousDelimiter if there are several."""
    widths = {delimiter: _header_width(lines, delimiter) for delimiter in _USUAL_SEPARATORS}
    widest_first = sorted(widths, key=lambda delimiter: -widths[delimiter])
    candidates = [delimiter for delimiter in widest_first if widths[delimiter] > 1] or [","]
    tables, faults = [], []
    for delimiter in candidates:
        try:
            tables.append(_table(lines, delimiter))
        except DecodeError as fault:
            faults.append(fault)
    if not tables:
        raise faults[0]
    tables = [table for table in tables if not _only_trails_header(table, lines)] or tables
    if len(tables) > 1 and any(table.rows for table in tables):
        ways = [f"as {plural(len(table.header), 'column')} with {_quoted(table.delimiter)}" for table in tables]
        keys = [f"`delimiter: {_quoted(table.delimiter)}`" for table in tables]
        problem = f"reads {' and '.join(ways)}, and no `delimiter` says which"
        raise AmbiguousDelimiter(problem, next_step=f"add {' or '.join(keys)}")
    return tables[0]


def _only_trails_header(table: _Table, lines: list[str]) -> bool:
    """Whether the separator stands only at the end of the header, and in no row."""
    return len(table.header) == 1 and not any(table.delimiter in lines[end - 1] for end in table.lines)


def _header_width(lines: list[str], delimiter: str) -> int:
    """The most cells in the header, or in an empty row above it."""
    width = 0
    with suppress(csv.Error):
        for cells in csv.reader(lines, delimiter=delimiter):
            width = max(width, len(cells))
            if "".join(cells).strip():
                break
    return width


def _table(lines: list[str], delimiter: str) -> _Table:
    reader = csv.reader(lines, delimiter=delimiter[0], skipinitialspace=len(delimiter) > 1, strict=True)
    cell = _cell_type(delimiter)
    table = _Table(delimiter, [], [], [])
    header = table.header
    try:
        for cells in reader:
            line = lines[reader.line_num - 1]
            is_blank = not "".join(cells).strip()
            if is_blank and not (header and len(cells) == 1 and '"' in line):  # a lone "" is a row
                continue
            if not header:
                header += _header(cells, reader.line_num)
            elif len(cells) < len(header) or any(cells[len(header) :]):
                problem = f"a row of {len(cells)} cells under a header of {len(header)}"
                raise DecodeError(problem, reader.line_num, next_step=_remedy(table, line))
            else:
                table.rows.append(dict(zip(header, map(cell, cells), strict=False)))
                table.lines.append(reader.line_num)
    except csv.Error as error:
        problem = str(error)
        if "expected after" in problem:
            problem = "a space or other text follows the closing quote of a cell"
        raise DecodeError(problem, reader.line_num) from None
    return table


def _header(cells: list[str], line: int) -> list[str]:
    """The names of the columns, without the empty ones that spreadsheets add at the right."""
    while not cells[-1]:
        cells.pop()
    name, times = Counter(cells).most_common(1)[0]
    if times > 1:
        if not name:
            raise DecodeError("the header has columns with no name", line)
        raise DecodeError(f'duplicate column "{name}"', line)
    return cells


def _remedy(table: _Table, line: str) -> str | None:
    """The next step for a row with the wrong number of cells."""
    if table.delimiter + ' "' in line:
        return f"if a space follows each separator, add `delimiter: {_quoted(table.delimiter + ' ')}`"
    if len(table.header) == 1:
        return "the first line must be the header, with no title above it; `delimiter` states another separator"
    return None


def _read_numbers(table: _Table, view: ViewSpec) -> None:
    """Converts cells to numbers: with `numbers: true` those that spell one, with a list all in its columns."""
    listed = view.numbers if isinstance(view.numbers, tuple) else ()
    for column in dict.fromkeys(listed) or table.header:
        if column not in table.header:
            raise _no_such_column(table, column)
        cells = [row[column] for row in table.rows]
        numbers = [cell.number() for cell in cells]
        if not listed and all(number is None for number in numbers) and "".join(cells).strip():
            continue
        for row, line, cell, number in zip(table.rows, table.lines, cells, numbers, strict=True):
            if number is None and listed:
                problem = f"has no number in the column {_quoted(column)}"
                raise Unexpected(problem, line, quote=f", but {_quoted(cell[:100])}")
            if number is not None:
                row[column] = number
            elif not re.search(r"\d", cell):  # `1,200` stays a cell, which a filter refuses to compare with a number
                row[column] = str(cell)


def _no_such_column(table: _Table, column: str) -> Unexpected:
    known = ", ".join(map(_quoted, table.header)) or "none"
    step = None
    if f" {column}" in table.header:
        step = f"add `delimiter: {_quoted(table.delimiter + ' ')}`"
    problem = f"has no column {_quoted(column)}, which `numbers` lists"
    return Unexpected(problem, next_step=step, quote=f"; its columns are {known}")


def _quoted(text: str) -> str:
    return '"' + text.replace("\t", "\\t").replace("\n", "\\n") + '"'
