"""`text`: the text equals, contains or matches what it should."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lanerunner.checks.common.base import Check, Complaints, Evidence, Verdict, files_at_rest, named
from lanerunner.checks.common.rules import DATA_SUBJECT, SUBJECT, either, flag, list_of, record, text
from lanerunner.checks.common.strings import strings_of, written_strings
from lanerunner.errors import Mismatch, NoVerdict
from lanerunner.model import Case, Spec
from lanerunner.views.show import joined, show, show_pair

_MATCHERS = ("equals", "contains", "not_contains", "matches", "in_order")


class Options(NamedTuple):
    equals: str | None
    contains: Sequence[str]
    not_contains: Sequence[str]
    matches: Sequence[str]
    in_order: Sequence[str]
    ignore_case: bool


def parse(spec: Spec) -> Options:
    lists = {key: written_strings(spec, key) for key in _MATCHERS[1:]}
    return Options(equals=spec.get("equals"), ignore_case=spec.get("ignore_case", False), **lists)


def judge(case: Case[Options], evidence: Evidence) -> Verdict:
    spec = case.options
    wanted = [*spec.contains, *(string for _, string in strings_of(case, evidence))]
    if case.second and not wanted:
        raise NoVerdict("the subject of `contains` holds no strings, so there is nothing to look for")
    findings = []
    for view in evidence.views():
        findings += named(
            view, case.subject, _unmet(spec, wanted, view.text(), view.other_texts() if spec.not_contains else [])
        )
    if findings:
        raise Mismatch(joined(findings, "unmet expectation"))
    return Verdict()


def _unmet(spec: Options, wanted: list[str], actual: str, other_readings: list[str]) -> Iterator[str]:
    ignore_case = spec.ignore_case
    fold = str.casefold if ignore_case else str
    folded = fold(actual)
    if spec.equals is not None and fold(spec.equals).removesuffix("\n") != folded.removesuffix("\n"):
        yield from _inequality(spec.equals.removesuffix("\n"), actual.removesuffix("\n"))
    for string in _absent(wanted, folded, ignore_case):
        yield f"expected to contain {show(string)}, got {show(actual)}"
    for string in spec.not_contains:
        if (at := folded.find(fold(string))) >= 0:
            line = folded.count("\n", 0, at)
            yield f"line {line + 1}: expected no {show(string)}, got {show(actual.split(chr(10))[line])}"
        elif any(fold(string) in fold(reading) for reading in other_readings):
            yield f"expected no {show(string)}, but it is there in another encoding"
    for pattern in spec.matches:
        if not re.search(pattern, actual, re.MULTILINE | (re.IGNORECASE if ignore_case else 0)):
            yield f"expected a match of /{pattern}/, got {show(actual)}"
    position, previous = 0, None
    for string in spec.in_order:
        if (at := folded.find(fold(string), position)) < 0:
            found = "only before it" if fold(string) in folded else "nowhere"
            yield f"expected {show(string)}{f' after {show(previous)}' if previous else ''}, but it is {found}"
            break
        position, previous = at + len(fold(string)), string


def _absent(wanted: list[str], folded: str, ignore_case: bool) -> list[str]:
    keys = [string.casefold() for string in wanted] if ignore_case else wanted
    if len(keys) > 500:  # one pass for all, not one each
        from lanerunner.masking.needles import Finder, Needle

        found = {keys[number] for number, _, _ in Finder(map(Needle, keys)).find(folded)}
    else:
        found = {key for key in keys if key in folded}
    return [string for string, key in zip(wanted, keys, strict=True) if key not in found]


def _inequality(expected: str, actual: str) -> list[str]:
    if "\n" not in expected or expected.rstrip("\n") == actual.rstrip("\n"):
        return ["expected {}, got {}".format(*show_pair(expected, actual))]
    from lanerunner.diff.lines import describe_lines

    return list(describe_lines(expected, actual, ("expected", "got")))


def complaints(case: Case[Options]) -> Complaints:
    spec = case.options
    if spec.equals is None and not (case.second or spec.contains or spec.not_contains or spec.matches or spec.in_order):
        yield (), f"this case has nothing to check; add one of {', '.join(_MATCHERS)}"


CHECK: Check[Options] = Check(
    summary="The text equals, contains or matches what it should.",
    schema={
        **SUBJECT,
        "equals": text("The whole text, but for one final newline.", empty=True),
        "contains": either(
            "Texts that must appear, or a subject that holds them.", list_of(""), record("", DATA_SUBJECT)
        ),
        "not_contains": list_of("Texts that must not appear."),
        "matches": list_of("Regular expressions that must be found.", text(like="regex")),
        "in_order": list_of("Texts that must appear in this order."),
        "ignore_case": flag("Compare without regard to case."),
    },
    parse=parse,
    judge=judge,
    complaints=complaints,
    second_subject="contains",
    inputs=lambda case, places: files_at_rest(case.second, places),
)
