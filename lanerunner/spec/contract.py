"""Reads the cases and invariants that a contract.md lists, and holds them against the spec."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from lanerunner.errors import suggest
from lanerunner.model import Case, Lane, Location, Problem
from lanerunner.units import SECONDS_IN, parse_duration

_BULLET = r"([ \t]*)(?:[-*]\s|•)\s*(\S.*)"
_CASES = r"(?i) {0,3}(?:#{1,6}[ \t]+)?[*_]{0,2}cases[*_]{0,2}(?: ?\([^)]*\))?:?[*_]{0,2}:?(?: #+)?"
_ID = (
    r"\*\*`{0,2}([^*`]+?):?`{0,2}\*\*|__`?([^\s`]+?):?`?__(?!\w)|`{1,2}([^`]+)`"
    r"|([^\s*`]+?)(?::(?:\s|$)|\s+-{1,2}(?:\s|$)|\s*[\u2013\u2014]|$)"
)
_HEADING = r" {0,3}#{1,6}(\s|$)"
_INVARIANTS = r"\bInvariants?[*_]{0,2}:[*_]{0,2}"
_DURATION = rf"(?<![\w.,])(\d{{1,12}}(?:,\d{{3}}){{0,3}}(?:\.\d+)?)[ \u00a0-]?({'|'.join(SECONDS_IN)})\b"
_HINTED = 200
"""Past this many candidates, finding the nearest for each name takes too long."""
_TIME_LIMITS = ("wall", "cpu", "excuse_up_to")


class Mention(NamedTuple):
    name: str
    line: int
    text: str = ""


class Promises(NamedTuple):
    cases: list[Mention]
    invariants: list[Mention]


def read_contract(text: str) -> Promises:
    promises = Promises([], [])
    if "cases" not in text.lower() and "Invariant" not in text:
        return promises
    lines = list(_prose(text))
    read_to = 0
    for index, line in enumerate(lines):
        if index >= read_to and re.fullmatch(_CASES, line):
            bullets, read_to = _bullets(lines, index + 1, of_cases=True)
            promises.cases.extend(bullet._replace(name=name) for bullet in bullets if (name := _id(bullet.text)))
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


def _bullets(lines: list[str], start: int, *, of_cases: bool) -> tuple[list[Mention], int]:
    """The top-level bullets of the list below a label, and the index of the line that ends it.

    Prose may stand before a list of cases, and its bullets may name invariants.
    """
    found: list[tuple[int, list[str]]] = []
    label = lines[start - 1]
    margin, outer = 0, _indent(label) if re.fullmatch(_BULLET, label) else -1
    for index in range(start, len(lines)):
        line, bullet = lines[index], re.fullmatch(_BULLET, lines[index])
        if not line:
            continue
        nested = of_cases and (bullet or _indent(line))
        if _indent(line) <= outer or re.match(_HEADING, line) or (not nested and re.search(_INVARIANTS, line)):
            break
        if bullet and (not found or _indent(line) <= margin + 1):
            margin = margin if found else _indent(line)
            found.append((index + 1, [bullet[2]]))
        elif found and (_indent(line) or _wrapped(lines[index - 1], line)):
            found[-1][1].append(line.strip())
        elif found or not of_cases or (index > start and re.fullmatch(r"-{3,}|={3,}", line)):
            break
    else:
        index = len(lines)
    return [Mention("", line, " ".join(parts)) for line, parts in found], index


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
        bullets, _ = _bullets(lines, index + 1, of_cases=False)
        if bullets:
            yield from (bullet._replace(name=name) for bullet in bullets if (name := _id(bullet.text)))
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


def disagreements(lane: Lane) -> Iterator[Problem]:
    promises = read_contract(lane.contract)

    def problem(line: int, message: str) -> Problem:
        step = f"bring {lane.contract_file} and {lane.spec_file} to say the same"
        return Problem(lane.name, message, Location(lane.contract_file, line), step)

    if promises.cases:
        cases: dict[str, Case] = {name: case for case in lane.cases for name in (case.id, case.spec["id"])}
        listed = set()
        unmentioned = cases.keys() - {mention.name for mention in promises.cases}
        for mention in promises.cases:
            case = cases.get(mention.name) or cases.get(mention.name.partition("[")[0])
            if case is None:
                hint = suggest(mention.name, unmentioned) if len(unmentioned) <= _HINTED else ""
                yield problem(mention.line, f"the contract lists the case {mention.name}, which the spec lacks{hint}")
                continue
            listed.add(case.spec["id"])
            yield from (problem(mention.line, message) for message in _wrong_durations(mention, case))
        for name in dict.fromkeys(case.spec["id"] for case in lane.cases):
            if name not in listed:
                yield problem(promises.cases[0].line, f"the spec has the case {name}, which the contract doesn't list")
    held = {case.spec["invariant"] for case in lane.cases if "invariant" in case.spec}
    for mention in promises.invariants:
        if mention.name not in held:
            yield problem(mention.line, f"no case holds the invariant {mention.name}{suggest(mention.name, held)}")


def _wrong_durations(mention: Mention, case: Case) -> Iterator[str]:
    if case.check != "budget":
        return
    limits = {key: case.spec[key] for key in _TIME_LIMITS if key in case.spec}
    for match in re.finditer(_DURATION, mention.text.replace(mention.name, "", 1)):
        if parse_duration(match[1].replace(",", "") + match[2]) not in map(parse_duration, limits.values()):
            have = ", ".join(f"{key} {limit}" for key, limit in limits.items()) or "no limit on time"
            yield f"the contract gives {mention.name} {match[0]}, but the spec has {have}"
