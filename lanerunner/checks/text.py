"""`text`: the text equals, contains or matches what it should."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from lanerunner.checks.common.base import Check, Complaints, Evidence, Verdict, files_at_rest, named
from lanerunner.checks.common.rules import DATA_SUBJECT, SUBJECT, either, flag, list_of, record, text
from lanerunner.checks.common.strings import strings_of, written_strings
from lanerunner.errors import Mismatch, NoVerdict
from lanerunner.files.places import Places
from lanerunner.model import Case, Spec
from lanerunner.views.show import joined, show, show_pair
from lanerunner.views.variables import search_readings, strings_in, text_readings, unreplaced
from lanerunner.views.view import View

_MATCHERS = ("equals", "contains", "not_contains", "matches", "in_order")
_LIKE_A_PATTERN = r"\.[*+]|\\[bdsw.]|\w\|\w|^\^\w|^\(\?i\)|\[\w-\w"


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
    options, places = case.options, evidence.places
    wanted = [search_readings(string, places) for string in options.contains]
    if case.second:
        from lanerunner.checks.common.oracles import refuse_own_oracle

        wanted = [[string] for _, string in strings_of(case, evidence)]
        if not wanted:
            raise NoVerdict("the subject of `contains` holds no strings, so there is nothing to look for")
        refuse_own_oracle(case, evidence, "contains")
    views, findings = evidence.views(), []
    unsearched: list[str] = []
    for view in views:
        findings += named(view, case.subject, _unmet(options, wanted, view, places, unsearched.append))
    if findings:
        raise Mismatch(joined(findings, "unmet expectation"))
    return Verdict(warnings=(*unsearched[:1], *_blind_spots(case, views, places)) if options.not_contains else ())


def _unmet(
    options: Options, wanted: list[list[str]], view: View, places: Places, warn: Callable[[str], None]
) -> Iterator[str]:
    """Each of `wanted` is the readings of one text."""
    actual, fold = view.text(), str.casefold if options.ignore_case else str
    folded = fold(actual)
    if options.equals is not None:
        readings = [reading.removesuffix("\n") for reading in text_readings(options.equals, places)]
        if folded.removesuffix("\n") not in map(fold, readings):
            yield from _inequality(readings[0], actual.removesuffix("\n"))
    found = _found([fold(reading) for readings in wanted for reading in readings], folded)
    for readings in wanted:
        if found.isdisjoint(map(fold, readings)):
            yield f"expected to contain {show(readings[0])}, got {show(actual)}"
    unwanted = [reading for string in options.not_contains for reading in search_readings(string, places)]
    others = [(how, fold(text)) for how, text in _other_texts(view, actual, unwanted, warn)] if unwanted else []
    for string in unwanted:
        if (at := folded.find(fold(string))) >= 0:
            line = folded.count("\n", 0, at)
            yield f"line {line + 1}: expected no {show(string)}, got {show(actual.split(chr(10))[line])}"
        elif how := next((how for how, text in others if fold(_composed(string)) in text), None):
            yield f"expected no {show(string)}, but it is there {how}"
    for pattern in options.matches:
        from lanerunner.views.patterns import Pattern

        if not Pattern.of(pattern, places, re.MULTILINE | (re.IGNORECASE if options.ignore_case else 0)).found_in(
            actual
        ):
            yield f"expected a match of /{pattern}/, got {show(actual)}"
    yield from _out_of_order([search_readings(string, places) for string in options.in_order], folded, fold)


def _composed(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def _other_texts(
    view: View, actual: str, unwanted: list[str], warn: Callable[[str], None]
) -> Iterator[tuple[str, str]]:
    """Forms of the subject that hold what its text has lost or spells otherwise."""
    yield from view.other_texts(warn)
    if not all(map(str.isascii, unwanted)):
        yield "with its accents composed otherwise", _composed(actual)
    if view.kind == "data":
        yield "in a string, once its escapes are read", _composed("\0".join(strings_in(view.value)))
    elif view.source and any("\r" in string or "\ufeff" in string for string in unwanted):
        yield "before line ends are made LF and the BOM is dropped", view.source.read().decode(errors="replace")


def _found(strings: list[str], folded: str) -> set[str]:
    if len(strings) <= 500:
        return {string for string in strings if string in folded}
    from lanerunner.masking.needles import Finder, Needle  # one pass for all, not one each

    return {strings[number] for number, _, _ in Finder(map(Needle, strings)).find(folded)}


def _out_of_order(sequence: list[list[str]], folded: str, fold: Callable[[str], str]) -> Iterator[str]:
    position, after = 0, ""
    for readings in sequence:
        ends = [at + len(one) for one in map(fold, readings) if (at := folded.find(one, position)) >= 0]
        if not ends:
            found = "only before it" if any(fold(one) in folded for one in readings) else "nowhere"
            yield f"expected {show(readings[0])}{after}, but it is {found}"
            return
        position, after = min(ends), f" after {show(readings[0])}"


def _blind_spots(case: Case[Options], views: list[View], places: Places) -> Iterator[str]:
    """An empty stderr is what a quiet command gives, and no slip."""
    if case.subject.stream != "stderr" and case.options.equals is None and not any(map(_size, views)):
        name = views[0].name if len(views) == 1 else f"each of {len(views)} files"
        hint = "; for messages see `stream: stderr` or `stream: all`" if name == "stdout" else ""
        yield f'not_contains: {name} is empty, so it could find nothing{hint}. If that is right, say `equals: ""`'
    for string in case.options.not_contains:
        yield from (f"not_contains: {slip}" for slip in unreplaced(string, places))
        if re.search(_LIKE_A_PATTERN, string) and _found_as_pattern(string, views):
            yield f"not_contains: {show(string)} is looked for as plain text; as a regular expression it would be found"


def _size(view: View) -> int:
    return view.source.size if view.source else 1


def _found_as_pattern(string: str, views: list[View]) -> bool:
    from lanerunner.views.patterns import Pattern

    try:
        pattern = Pattern(string, [string], re.MULTILINE)
        return not pattern.found_in("") and any(pattern.found_in(view.text()) for view in views)
    except NoVerdict:
        return False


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
