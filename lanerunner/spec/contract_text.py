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
_HEADING = r" {0,3}#{1,6}(\s|$)"
_INVARIANTS = r"\bInvariants?[*_]{0,2}:[*_]{0,2}"


class Mention(NamedTuple):
    name: str
    line: int
    text: str = ""


class Promises(NamedTuple):
    cases: list[Mention]
    invariants: list[Mention]


class _Item(NamedTuple):
    line: int
    mark: str
    text: str


def read_contract(text: str, ids: Collection[str] = ()) -> Promises:
    """`ids` are those of the spec. They tell a list of cases from prose, in the forms that prose often takes."""
    promises = Promises([], [])
    if "cases" not in text.lower() and "Invariant" not in text:
        return promises
    lines = list(_prose(text))
    read_to = 0
    for index, line in enumerate(lines):
        if index >= read_to and re.fullmatch(_CASES, line):
            listed, read_to = _listed_cases(lines, index + 1, ids)
            promises.cases.extend(sorted([*listed, *_tabled_cases(lines, index + 1, ids)], key=lambda one: one.line))
        elif label := re.search(_INVARIANTS, line):
            promises.invariants.extend(_invariants(lines, index, line[label.end() :]))
    return promises


def _prose(text: str) -> Iterator[str]:
    """The lines, with those of fenced code blank."""
    fence = ""
    for line in text.split("\n"):
        mark = re.match(r"\s*(`{3,}(?=[^`]*$)|~{3,})", line[:200])
        if mark and (not fence or mark[1].startswith(fence)):
            fence = "" if fence else mark[1]
        yield "" if fence or mark else line.rstrip()


def _listed_cases(lines: list[str], start: int, ids: Collection[str]) -> tuple[list[Mention], int]:
    """The first list in any form that names an id, or else the first of plain bullets; and where it ends."""
    bullets, end_of_bullets = _items(lines, start, start, _BULLET, of_cases=True)
    end = start
    while end < end_of_bullets:
        items, end = _items(lines, start, end, _ANY_ITEM, of_cases=True)
        if _name_an_id(found := _cases_among(items, ids), ids):
            return found, end
        if not items:
            break
    return _cases_among(bullets, ids), end_of_bullets


def _cases_among(items: list[_Item], ids: Collection[str]) -> list[Mention]:
    """Plain bullets always count. Those of another form, and links, count if one like them names an id."""
    forms: dict[tuple[str, bool], list[tuple[Mention, bool]]] = {}
    for line, mark, text in items:
        task = re.match(_TASK, text)
        text = text[task.end() :] if task else text
        if name := _case_id(text, ids):
            form = "number" if mark[0].isdigit() else "+" if mark[0] == "+" else "bullet"
            forms.setdefault((form, bool(task)), []).append((Mention(name, line, text), bool(re.match(_LINK, text))))
    found: list[Mention] = []
    for form_and_task, entries in forms.items():
        if _name_an_id([mention for mention, _ in entries], ids):
            found += (mention for mention, _ in entries)
        elif form_and_task == ("bullet", False):
            found += (mention for mention, is_link in entries if not is_link)
    return found


def _tabled_cases(lines: list[str], start: int, ids: Collection[str]) -> Iterator[Mention]:
    """From each table of the section, the first column that names an id."""
    rows: dict[int, list[str]] = {}
    for index in range(start, len(lines)):
        if re.match(_HEADING, lines[index]) or re.fullmatch(_CASES, lines[index]):
            return
        if re.fullmatch(r"-{3,}|={3,}", lines[index]) and index > start and lines[index - 1]:
            return
        if index + 1 in rows or not re.fullmatch(_TABLE_RULE, lines[index][:2000]):
            continue
        numbers = takewhile(lambda at: "|" in lines[at], range(index + 1, len(lines)))
        rows = {at + 1: re.split(r"(?<!\\)\|", lines[at].strip().strip("|")) for at in numbers}
        for column in range(lines[index].strip().strip("|").count("|") + 1):
            found = [
                Mention(name, line, " | ".join(cells))
                for line, cells in rows.items()
                if column < len(cells) and (name := _case_id(cells[column].strip(), ids))
            ]
            if _name_an_id(found, ids):
                yield from found
                break


def _name_an_id(mentions: list[Mention], ids: Collection[str]) -> bool:
    return any(mention.name in ids or CaseId.parse(mention.name).written in ids for mention in mentions)


def _case_id(text: str, ids: Collection[str]) -> str | None:
    """A phrase of several words, in bold or as a link, is prose unless it is an id."""
    link = re.match(_LINK, text[:1000])
    name = (_id(link[2]) or link[2]) if link else _id(text)
    is_phrase = name and " " in name and not (link[2] if link else text).lstrip("*").startswith("`")
    return None if name and is_phrase and name not in ids and CaseId.parse(name).written not in ids else name


def _items(lines: list[str], label_end: int, start: int, pattern: str, *, of_cases: bool) -> tuple[list[_Item], int]:
    """The top-level items of the next list below a label, and the index of the line that ends it.

    Prose may stand before a list of cases, and its bullets may name invariants.
    """
    found: list[tuple[int, str, list[str]]] = []
    label = lines[label_end - 1]
    margin, outer = 0, _indent(label) if re.fullmatch(_BULLET, label) else -1
    for index in range(start, len(lines)):
        line, bullet = lines[index], re.fullmatch(pattern, lines[index])
        if not line:
            continue
        nested = of_cases and (bullet or _indent(line))
        if _indent(line) <= outer or re.match(_HEADING, line) or (not nested and re.search(_INVARIANTS, line)):
            break
        if bullet and (not found or _indent(line) <= margin + 1):
            margin = margin if found else _indent(line)
            found.append((index + 1, bullet[2], [bullet[3]]))
        elif found and (_indent(line) or _wrapped(lines[index - 1], line)):
            found[-1][2].append(line.strip())
        elif found or not of_cases or (index > start and re.fullmatch(r"-{3,}|={3,}", line)):
            break
    else:
        index = len(lines)
    return [_Item(line, mark, " ".join(parts)) for line, mark, parts in found], index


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
    return next(filter(None, match.groups())).replace("\\_", "_").strip() if match else None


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
        quoted = re.findall(r"`([^`\s]+)`", part)
        plain = part.strip().strip("*").replace("\\_", "_")
        words = re.findall(r"[\w.-]+", plain)
        names = quoted or (words if words == [plain] else [word for word in words if "_" in word.strip("_")])
        yield from (Mention(name, index + 1) for name in names if name.lower() != "none")
