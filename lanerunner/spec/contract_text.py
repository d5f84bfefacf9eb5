"""Reads the cases and invariants that a contract.md lists."""

import re
from collections.abc import Collection, Iterator
from itertools import takewhile
from typing import NamedTuple

from lanerunner.model import CaseId

_BULLET = r"([ \t]*)([-*]\s|•)\s*(\S.*)"
_ANY_ITEM = r"([ \t]*)([-*+]\s|•|\d{1,9}[.)]\s)\s*(\S.*)"
_TASK = r"\[[ xX]\]\s+"
_LINK = r"([*_]{0,2})\[((?:[^\[\]]|\[[^\[\]]*\])+)\](?:\([^()]*\)|\[[^\[\]]*\])"
_TABLE_RULE = r"\s*\|?(?:\s*:?-+:?\s*\|)+(?:\s*:?-+:?)?"
_CASES = r"(?i) {0,3}(?:#{1,6}[ \t]+)?[*_]{0,2}cases[*_]{0,2}(?: ?\([^)]*\))?:?[*_]{0,2}:?(?: #+)?"
_ID = (
    r"\*\*`{0,2}([^*`]+?):?`{0,2}\*\*|__`?([^\s`]+?):?`?__(?!\w)|`{1,2}([^`]+)`"
    r"|([^\s*`]+?)(?::(?:\s|$)|\s+-{1,2}(?:\s|$)|\s*[\u2013\u2014]|$)"
)
_HEADING = r" {0,3}(#{1,6})(\s|$)"
_UNDERLINE = r"-{3,}|={3,}"
_INVARIANTS = r"\bInvariants?[*_]{0,2}:[*_]{0,2}"
_INVARIANTS_BELOW = r"\bInvariants?[*_:]{0,5}$"
_PLAIN = "-"


class Mention(NamedTuple):
    name: str
    line: int
    text: str = ""


class Promises(NamedTuple):
    cases: list[Mention]
    invariants: list[Mention]
    rows: list[Mention]
    """The rows of cases in the tables outside a `Cases` section."""


class _Item(NamedTuple):
    line: int
    mark: str
    text: str


class _Column(NamedTuple):
    title: str
    mentions: list[Mention]


def read_contract(text: str, ids: Collection[str] = ()) -> Promises:
    """Finds the cases and invariants that a contract lists. The spec's `ids` tell a list of cases from prose."""
    promises = Promises([], [], [])
    if "cases" not in text.lower() and "Invariant" not in text and "|" not in text:
        return promises
    lines = list(_prose(text))
    section = range(0)
    for index, line in enumerate(lines):
        if index not in section and re.fullmatch(_CASES, line):
            section = _section_below(lines, index)
            promises.cases.extend(_cases_in(lines, section, ids))
        elif label := re.search(_INVARIANTS, line):
            promises.invariants.extend(_invariants(lines, index, line[label.end() :]))
    listed = {mention.line for mention in promises.cases}
    promises.rows.extend(row for row in _tabled_cases(lines, range(len(lines)), ids) if row.line not in listed)
    return promises


def _prose(text: str) -> Iterator[str]:
    """The lines, with those of fenced code blank."""
    fence = ""
    for line in text.split("\n"):
        mark = re.match(r"\s*(`{3,}(?=[^`]*$)|~{3,})", line[:200])
        if mark and not fence:
            fence = mark[1]
        elif mark and mark[1].startswith(fence):
            fence = ""
        if fence or mark:
            yield ""
        else:
            yield line.rstrip()


def _heading_level(lines: list[str], index: int) -> int:
    """From 1 to 6, or 0 for a line that is no heading."""
    line = lines[index]
    hashes = re.match(_HEADING, line)
    if hashes:
        return len(hashes[1])
    if index + 1 >= len(lines):
        return 0
    below = lines[index + 1]
    if not line or _indent(line) or re.fullmatch(_ANY_ITEM, line) or not re.fullmatch(_UNDERLINE, below):
        return 0
    return 1 if below.startswith("=") else 2


def _section_below(lines: list[str], title: int) -> range:
    """The lines up to the next heading of the title's level; below a plain title, up to any heading or `Cases`."""
    level = _heading_level(lines, title)
    for index in range(title + 1, len(lines)):
        if 0 < _heading_level(lines, index) <= (level or 6):
            return range(title + 1, index)
        if not level and re.fullmatch(_CASES, lines[index]):
            return range(title + 1, index)
    return range(title + 1, len(lines))


def _cases_in(lines: list[str], section: range, ids: Collection[str]) -> list[Mention]:
    """The cases that a section lists, in lists and tables or else as its subheadings."""
    end = section.stop
    if not _heading_level(lines, section.start - 1):  # in plain text, nothing marks the next title
        _, end = _items(lines[:end], section.start, section.start, _BULLET, of_cases=True)
    mentions = [*_listed_cases(lines[:end], section.start, ids), *_tabled_cases(lines, section, ids)]
    headings = list(_subheadings(lines, section, ids))
    if _name_an_id(headings, ids) and not _name_an_id(mentions, ids):
        return headings
    return sorted(mentions, key=lambda mention: mention.line)


def _subheadings(lines: list[str], section: range, ids: Collection[str]) -> Iterator[Mention]:
    for index in section:
        title = lines[index].strip("# ")
        if not re.match(_HEADING, lines[index]):
            continue
        name = _case_id(title, ids)
        if name:
            yield Mention(name, index + 1, title)


def _listed_cases(lines: list[str], start: int, ids: Collection[str]) -> Iterator[Mention]:
    """The cases in every list from `start` on.

    Plain bullets always count. Items of another form (numbers, `+`, tasks) count if one of that form in their list
    names an id of the spec. If that is so only in another list, the items count whose id is in backticks.
    """
    lists = [(_by_form(items, ids), extent) for items, extent in _lists(lines, start)]
    forms_of_cases = {form for forms, _ in lists for form, mentions in forms.items() if _name_an_id(mentions, ids)}
    for forms, extent in lists:
        for form, mentions in forms.items():
            if _name_an_id(mentions, ids):
                yield from mentions
            elif form == _PLAIN:
                yield from (mention for mention in mentions if not re.match(_LINK, mention.text))
            elif form in forms_of_cases:
                yield from (mention for mention in mentions if mention.text.startswith("`"))
        if _PLAIN not in forms and not any(_name_an_id(mentions, ids) for mentions in forms.values()):
            nested, _ = _items(lines[: extent.stop], start, extent.start, _BULLET, of_cases=True)
            bullets = _by_form(nested, ids).get(_PLAIN, [])
            if _name_an_id(bullets, ids):
                yield from bullets


def _lists(lines: list[str], start: int) -> Iterator[tuple[list[_Item], range]]:
    """The items of each list from `start` on, with the lines that it spans. A list of invariants is passed over."""
    index = start
    while index < len(lines):
        items, end = _items(lines, start, index, _ANY_ITEM, of_cases=True)
        if items:
            yield items, range(index, end)
        if end < len(lines) and re.search(_INVARIANTS_BELOW, lines[end]):
            _, end = _items(lines, start, end + 1, _BULLET, of_cases=False)
        index = max(end, index + 1)


def _by_form(items: list[_Item], ids: Collection[str]) -> dict[str, list[Mention]]:
    """The items that start with something like an id, by their kind of mark."""
    forms: dict[str, list[Mention]] = {}
    for line, mark, text in items:
        form = re.sub("[*•]", _PLAIN, mark[0])
        if form.isdigit():
            form = "1."
        task = re.match(_TASK, text)
        if task:
            form += " [ ]"
            text = text[task.end() :]
        name = _case_id(text, ids)
        if name:
            forms.setdefault(form, []).append(Mention(name, line, text))
    return forms


def _tabled_cases(lines: list[str], extent: range, ids: Collection[str]) -> Iterator[Mention]:
    """From each table, the first column that names an id, or that has the title of such a column in another table."""
    tables = list(_tables(lines, extent, ids))
    titles = {column.title for table in tables for column in table if _name_an_id(column.mentions, ids)}
    for table in tables:
        columns = [column for column in table if _name_an_id(column.mentions, ids)]
        columns += (column for column in table if column.title and column.title in titles)
        if columns:
            yield from columns[0].mentions


def _tables(lines: list[str], extent: range, ids: Collection[str]) -> Iterator[list[_Column]]:
    """Each table's columns, with those of their cells that start with something like an id."""
    rows: dict[int, list[str]] = {}
    for rule in extent:
        if rule + 1 in rows or not re.fullmatch(_TABLE_RULE, lines[rule][:2000]):
            continue
        body = takewhile(lambda index: "|" in lines[index], range(rule + 1, len(lines)))
        rows = {index + 1: _cells(lines[index]) for index in body}
        columns = [_Column(title, []) for title in _cells(lines[rule - 1])]
        for line, cells in rows.items():
            for column, cell in zip(columns, cells, strict=False):
                if name := _case_id(cell, ids):
                    column.mentions.append(Mention(name, line, lines[line - 1]))
        yield columns


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in re.split(r"(?<!\\)\|", row.strip().strip("|"))]


def _name_an_id(mentions: list[Mention], ids: Collection[str]) -> bool:
    return any(_is_id(mention.name, ids) for mention in mentions)


def _is_id(name: str, ids: Collection[str]) -> bool:
    return name in ids or CaseId.parse(name).written in ids


def _case_id(text: str, ids: Collection[str]) -> str | None:
    """The id that a text starts with. Several words are prose, unless they are in backticks or the spec has that id."""
    link = re.match(_LINK, text[:1000])
    if link:
        text = link[2]
    name = _id(text)
    if link and not name:
        name = text
    if name and " " in name and not text.lstrip("*").startswith("`") and not _is_id(name, ids):
        return None
    return name


def _items(lines: list[str], label_end: int, start: int, pattern: str, *, of_cases: bool) -> tuple[list[_Item], int]:
    """The top-level items of the next list below a label, and the index of the line that ends it.

    Prose may stand before a list of cases, and its bullets may name invariants.
    """
    items: list[tuple[int, str, list[str]]] = []
    label = lines[label_end - 1]
    outer = -1
    if re.fullmatch(_BULLET, label):
        outer = _indent(label)
    margin = 0
    for index in range(start, len(lines)):
        line = lines[index]
        if not line:
            continue
        bullet = re.fullmatch(pattern, line)
        nested = of_cases and (bullet or _indent(line))
        if _indent(line) <= outer or re.match(_HEADING, line) or (not nested and re.search(_INVARIANTS, line)):
            break
        if bullet and (not items or _indent(line) <= margin + 1):
            if not items:
                margin = _indent(line)
            items.append((index + 1, bullet[2], [bullet[3]]))
        elif items and (_indent(line) or _wrapped(lines[index - 1], line)):
            items[-1][2].append(line.strip())
        elif items or not of_cases or (index > start and re.fullmatch(_UNDERLINE, line)):
            break
    else:
        index = len(lines)
    return [_Item(line, mark, " ".join(parts)) for line, mark, parts in items], index


def _indent(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip())].expandtabs(4))


def _wrapped(above: str, line: str) -> bool:
    """Whether an unindented line carries on the bullet above it. In plain text, a title follows with no blank line."""
    if not above or re.fullmatch(_CASES, line):
        return False
    title = line.endswith(":") or (len(line.split()) <= 4 and not line.endswith("."))
    return not (line.lstrip("*_")[:1].isupper() and (title or above.endswith(".")))


def _id(text: str) -> str | None:
    match = re.match(_ID, text[:300])
    if not match:
        return None
    name: str = next(filter(None, match.groups()))
    return name.replace("\\_", "_").strip()


def _invariants(lines: list[str], index: int, rest: str) -> Iterator[Mention]:
    """The names after the label: in its own sentence, or else as the bullets below it."""
    if not rest.strip():
        bullets, _ = _items(lines, index + 1, index + 1, _BULLET, of_cases=False)
        if bullets:
            yield from (Mention(name, line, text) for line, _, text in bullets if (name := _id(text)))
            return
    for line in lines[index + 1 : index + 100]:
        goes_on = not rest.strip() or rest.endswith((",", " and")) or line.lstrip().startswith("and ")
        if not goes_on or re.match(_HEADING, line) or re.search(_INVARIANTS, line):
            break
        rest = f"{rest} {line}".rstrip()
    sentence = re.split(r"\.(?:\s|$)|\*\*[\w ]+:", re.sub(r"\([^()]*\)", "", rest))[0]
    for part in re.split(r"[,;]|\band\b(?![-.`])", sentence):
        for name in _names_in(part):
            if name.lower() != "none":
                yield Mention(name, index + 1)


def _names_in(phrase: str) -> list[str]:
    """The words in backticks; or else the only word; or else the words in snake case."""
    quoted = re.findall(r"`([^`\s]+)`", phrase)
    if quoted:
        return quoted
    plain = phrase.strip().strip("*").replace("\\_", "_")
    words = re.findall(r"[\w.-]+", plain)
    if words == [plain]:
        return words
    return [word for word in words if "_" in word.strip("_")]
