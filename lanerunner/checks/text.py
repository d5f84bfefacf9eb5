"""`text`: the text equals, contains or matches what it should."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from lanerunner.checks.common.base import (
    Check,
    Complaints,
    Evidence,
    Verdict,
    files_at_rest,
    name_of_all,
    named,
    unsearched_links,
)
from lanerunner.checks.common.rules import ALLOW_EMPTY, DATA_SUBJECT, SUBJECT, either, flag, list_of, record, text
from lanerunner.checks.common.second_subject import refuse_own_oracle, strings_of, unread, written_strings
from lanerunner.data.views.patterns import Pattern
from lanerunner.data.views.show import joined, show, show_pair
from lanerunner.data.views.variables import filled_needle, filled_text, strings_in
from lanerunner.data.views.view import View
from lanerunner.errors import Mismatch, NoVerdict
from lanerunner.files.places import Places
from lanerunner.model import Case, Spec, Unchecked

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
    options, places = case.options, evidence.places
    wanted = [filled_needle(string, places) for string in options.contains]
    if case.second:
        wanted = [string for _, string in strings_of(case, evidence)]
        if not wanted:
            raise NoVerdict("the subject of `contains` holds no strings, so there is nothing to look for")
        refuse_own_oracle(case, evidence, "contains")
    views = evidence.views()
    findings = []
    unsearched: list[str] = []
    for view in views:
        findings += named(view, case.subject, _unmet(options, wanted, view, places, unsearched.append))
    if findings:
        raise Mismatch(joined(findings, "unmet expectation"))
    if options.not_contains:
        links = unsearched_links(case.subject.files, places)
        evidence.add_unchecked(*unread(unsearched), *links, *_emptiness(case, views))
    return Verdict()


def _unmet(
    options: Options, wanted: list[str], view: View, places: Places, note_unread: Callable[[str], None]
) -> Iterator[str]:
    actual = view.text()
    fold = str.casefold if options.ignore_case else str
    folded = fold(actual)
    if options.equals is not None:
        expected = filled_text(options.equals, places).removesuffix("\n")
        if folded.removesuffix("\n") != fold(expected):
            yield from _inequality(expected, actual.removesuffix("\n"))
    found = _found([fold(string) for string in wanted], folded)
    for string in wanted:
        if fold(string) not in found:
            yield f"expected to contain {show(string)}, got {show(actual)}"
    if options.not_contains:
        unwanted = [filled_needle(string, places) for string in options.not_contains]
        others = [(how, fold(text)) for how, text in _other_texts(view, actual, unwanted, note_unread)]
        for string in unwanted:
            at = folded.find(fold(string))
            if at >= 0:
                line = folded.count("\n", 0, at)
                quoted = show(actual.split("\n")[line])
                yield f"line {line + 1}: expected no {show(string)}, got {quoted}"
            elif how := next((how for how, text in others if fold(_composed(string)) in text), None):
                yield f"expected no {show(string)}, but it is there {how}"
    flags = re.MULTILINE
    if options.ignore_case:
        flags |= re.IGNORECASE
    for pattern in options.matches:
        if not Pattern.of(pattern, places, flags).found_in(actual):
            yield f"expected a match of /{pattern}/, got {show(actual)}"
    yield from _out_of_order([filled_needle(string, places) for string in options.in_order], folded, fold)


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _other_texts(
    view: View, actual: str, unwanted: list[str], note_unread: Callable[[str], None]
) -> Iterator[tuple[str, str]]:
    """Forms of the subject that hold what its text has lost or spells otherwise."""
    yield from view.other_texts(note_unread)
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


def _out_of_order(sequence: list[str], folded: str, fold: Callable[[str], str]) -> Iterator[str]:
    position, after = 0, ""
    for string in sequence:
        at = folded.find(fold(string), position)
        if at < 0:
            found = "only before it" if fold(string) in folded else "nowhere"
            yield f"expected {show(string)}{after}, but it is {found}"
            return
        position, after = at + len(fold(string)), f" after {show(string)}"


def _emptiness(case: Case[Options], views: list[View]) -> Iterator[Unchecked]:
    """Gives a gap if `not_contains` had no text to search. An empty stderr is none: a quiet command gives that."""
    if case.subject.allow_empty or case.subject.stream == "stderr" or case.options.equals is not None:
        return
    if not any(view.source is None or view.source.size for view in views):
        name = name_of_all(views)
        step = "if that is right, add `allow_empty: true`"
        if name == "stdout":
            step = f"for messages, use `stream: stderr` or `stream: all`; {step}"
        yield Unchecked(f"{name} is empty, so `not_contains` had nothing to search", step)


def _inequality(expected: str, actual: str) -> list[str]:
    if "\n" not in expected or expected.rstrip("\n") == actual.rstrip("\n"):
        return ["expected {}, got {}".format(*show_pair(expected, actual))]
    from lanerunner.data.diff.lines import describe_lines

    return list(describe_lines(expected, actual, ("expected", "got")))


def complaints(case: Case[Options]) -> Complaints:
    spec = case.options
    if spec.equals is None and not (case.second or spec.contains or spec.not_contains or spec.matches or spec.in_order):
        yield (), f"this case has nothing to check; add one of {', '.join(_MATCHERS)}"


CHECK: Check[Options] = Check(
    summary="The text equals, contains or matches what it should.",
    schema={
        **SUBJECT,
        **ALLOW_EMPTY,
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
