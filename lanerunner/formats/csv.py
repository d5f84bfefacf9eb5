"""`format: csv`: an array of objects, one for each row, whose members are cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from lanerunner.files.blob import Blob
from lanerunner.formats.decode import DecodeError, Unexpected, Unreadable, text_of
from lanerunner.formats.registry import Options
from lanerunner.formats.values import Cell, DecimalCommaCell
from lanerunner.units import plural

_GUESSED = ",;\t"
_NEARLY_A_NUMBER = re.compile(r"\s*[-+\u2212(]?[$€£¥]?\s?\d[\d.,'\s]*(?:[%$€£¥)]|-)?\s*")
_MAYBE_THOUSANDS = re.compile(r"\s*[-+]?[1-9]\d{0,2}[.,]\d{3}\s*")


class _Table(NamedTuple):
    delimiter: str
    header: list[str]
    rows: list[dict[str, Any]]
    lines: list[int]
    """The line on which each row ends."""


def read(blob: Blob, options: Options) -> list[dict[str, Any]]:
    table, text = _table_of(blob, options.delimiter)
    for warning in _warnings(table, text):
        options.warn(warning)
    if options.numbers:
        _read_numbers(table, options)
    return table.rows


def cell_type(blob: Blob) -> type[Cell]:
    return _cell_type(_table_of(blob, None)[0].delimiter)


def read_numbers(rows: list[dict[str, Any]], options: Options) -> None:
    """Applies `numbers` to rows of cells that came in another document, one on each line."""
    _read_numbers(_Table(",", list(rows[0]), rows, list(range(1, len(rows) + 1))), options)


def _cell_type(delimiter: str) -> type[Cell]:
    return Cell if delimiter[0] == "," else DecimalCommaCell


def _table_of(blob: Blob, delimiter: str | None) -> tuple[_Table, str]:
    """`delimiter` settles the separator, else a first line `sep=;`, else the one separator under which it parses."""
    text = text_of(blob.read())
    declared = re.match(r"sep=([,;:|\t])\n", text)
    text = text[declared.end() - 1 :] if declared else text
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    lines = re.findall(r".*\n|.+", text)
    stated = delimiter or (declared[1] if declared else None)
    return _table(lines, stated) if stated else _only_reading(lines), text


def _only_reading(lines: list[str]) -> _Table:
    widths = {delimiter: _header_width(lines, delimiter) for delimiter in _GUESSED}
    candidates = [delimiter for delimiter in sorted(widths, key=lambda one: -widths[one]) if widths[delimiter] > 1]
    tables, faults = [], []
    for delimiter in candidates or ",":
        try:
            tables.append(_table(lines, delimiter))
        except DecodeError as fault:
            faults.append(fault)
    tables = [table for table in tables if not _is_stray(table, lines)] or tables
    if len(tables) > 1 and any(table.rows for table in tables):
        ways = " and ".join(
            f"as {plural(len(table.header), 'column')} with {_quoted(table.delimiter)}" for table in tables
        )
        keys = " or ".join(f"`delimiter: {_quoted(table.delimiter)}`" for table in tables)
        raise Unreadable(f"reads {ways}, and no `delimiter` says which", next_step=f"add {keys}")
    if not tables:
        raise faults[0]
    return tables[0]


def _is_stray(table: _Table, lines: list[str]) -> bool:
    """Whether the separator only trails the header, and stands in no row."""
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
            if not "".join(cells).strip() and not (header and len(cells) == 1 and '"' in lines[reader.line_num - 1]):
                continue
            if not header:
                header += _header(cells, reader.line_num)
            elif len(cells) < len(header) or any(cells[len(header) :]):
                problem = f"a row of {len(cells)} cells under a header of {len(header)}"
                raise DecodeError(problem, reader.line_num, next_step=_remedy(table, lines[reader.line_num - 1]))
            else:
                table.rows.append(dict(zip(header, map(cell, cells), strict=False)))
                table.lines.append(reader.line_num)
    except csv.Error as error:
        stray = "a space or other text follows the closing quote of a cell"
        raise DecodeError(stray if "expected after" in str(error) else str(error), reader.line_num) from None
    return table


def _header(cells: list[str], line: int) -> list[str]:
    """Spreadsheets add empty columns at the right; they are no columns."""
    while not cells[-1]:
        cells.pop()
    name, times = Counter(cells).most_common(1)[0]
    if times > 1:
        raise DecodeError(f'duplicate column "{name}"' if name else "the header has columns with no name", line)
    return cells


def _remedy(table: _Table, line: str) -> str | None:
    if table.delimiter + ' "' in line:
        return f"if a space follows each separator, add `delimiter: {_quoted(table.delimiter + ' ')}`"
    if len(table.header) == 1:
        return "the first line must be the header, with no title above it; `delimiter` states another separator"
    return None


def _warnings(table: _Table, text: str) -> Iterator[str]:
    spaced = table.delimiter + " "
    if len(table.header) > 1 and spaced in text and spaced in re.sub(r'"[^"]*"', '""', text):
        yield f"spaces after a separator are kept in its cells; `delimiter: {_quoted(spaced)}` drops them"
    elif padded := [name for name in table.header if name != name.strip()]:
        yield f"the heading {_quoted(padded[0])} keeps the white space around it, so a path must have that too"
    if len(table.header) == 1 and table.rows:
        for other in (other for other in ",;\t|" if other != table.delimiter[0]):
            if all(other in cell for row in table.rows for cell in row.values()):
                yield (
                    f"it is read as one column, though every row holds {_quoted(other)}; "
                    "state the separator with `delimiter`, and put no title above the header"
                )


def _read_numbers(table: _Table, options: Options) -> None:
    """`numbers: true` takes the cells that are numbers. A list wants every cell of its columns to be one."""
    listed = options.numbers if isinstance(options.numbers, tuple) else ()
    for column in dict.fromkeys(listed) or table.header:
        if column not in table.header:
            known = ", ".join(map(_quoted, table.header)) or "none"
            step = f"add `delimiter: {_quoted(table.delimiter + ' ')}`" if f" {column}" in table.header else None
            problem = f"has no column {_quoted(column)}, which `numbers` lists; its columns are {known}"
            raise Unexpected(problem, next_step=step)
        cells = [row[column] for row in table.rows]
        numbers = [cell.number() for cell in cells]
        if not listed and all(number is None for number in numbers) and "".join(cells).strip():
            continue
        for row, line, cell, number in zip(table.rows, table.lines, cells, numbers, strict=True):
            if number is None and listed:
                raise Unexpected(f"has no number in the column {_quoted(column)}, but {_quoted(cell[:100])}", line)
            row[column] = str(cell) if number is None else number
        if doubt := _doubt_of_numbers(cells, numbers):
            options.warn(f"the column {_quoted(column)} {doubt}")


def _doubt_of_numbers(cells: list[Cell], numbers: list[Any]) -> str | None:
    if any(number is None and _NEARLY_A_NUMBER.fullmatch(cell) for cell, number in zip(cells, numbers, strict=True)):
        return "has cells with a unit or a thousands separator, which stay text"
    written = "".join(cell for cell, number in zip(cells, numbers, strict=True) if number is not None)
    if "." in written and "," in written and any(map(_MAYBE_THOUSANDS.fullmatch, cells)):
        return "has both points and commas; each is read as a decimal mark, never as a thousands separator"
    return None


def _quoted(text: str) -> str:
    return '"' + text.replace("\t", "\\t").replace("\n", "\\n") + '"'
