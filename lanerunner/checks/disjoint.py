"""`disjoint`: no needle is in the subject. A needle is named by its place, never by its text."""

import os
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from lanerunner.checks.common.base import Check, Evidence, Verdict, files_at_rest, refuse_empty, unsearched_links
from lanerunner.checks.common.rules import ALLOW_EMPTY, DATA_SUBJECT, SUBJECT, either, integer, list_of, record
from lanerunner.checks.common.second_subject import strings_of, unread, written_strings
from lanerunner.data.formats.values import is_number
from lanerunner.data.views.paths import leaves, show_path
from lanerunner.data.views.show import bounded, joined
from lanerunner.data.views.variables import filled_needle, filled_text, has_variable, recording_variables
from lanerunner.data.views.view import View, format_for
from lanerunner.errors import Mismatch, NoVerdict
from lanerunner.files.places import Places
from lanerunner.lane import Role
from lanerunner.masking.needles import Finder, Needle, fold
from lanerunner.model import Case, Spec, Unchecked
from lanerunner.units import plural

_MIN_LENGTH = 4
_LITERALS = frozenset({"true", "false", "null", "none"})
"""The values of a dotenv file's switches. They are no secret, and to hide them would withhold most JSON."""


class Options(NamedTuple):
    needles: Sequence[str]
    window: int | None
    min_length: int
    drops_short: bool
    """The case states `min_length`, and so says that a subject's shorter values are no needles."""


def parse(spec: Spec) -> Options:
    needles = written_strings(spec, "needles")
    return Options(needles, spec.get("window"), spec.get("min_length", _MIN_LENGTH), "min_length" in spec)


def _candidates(case: Case[Options], evidence: Evidence) -> list[tuple[str, str]]:
    written = [
        (f"needles[{index}]", filled_needle(needle, evidence.places))
        for index, needle in enumerate(case.options.needles)
    ]
    try:
        return written or list(strings_of(case, evidence, whole_texts=bool(case.options.window)))
    except (Mismatch, NoVerdict) as failure:  # needles that can't be read can't be masked either
        raise type(failure)(failure.without_content, failure.next_step) from None


def hides(case: Case[Options], evidence: Evidence) -> Iterator[Needle]:
    """The needles to mask. The name of a variable without a value is not among them, since a message must give it."""
    with recording_variables():  # apart from those of the case whose output is being masked
        candidates = _candidates(case, evidence)
    for _, text in candidates:
        folded = fold(text)
        is_unset = not case.second and has_variable(text)
        if len(folded) >= case.options.min_length and folded not in _LITERALS and not is_unset:
            yield Needle(text, case.options.window)


def judge(case: Case[Options], evidence: Evidence) -> Verdict:
    shortest, window = case.options.min_length, case.options.window
    candidates = [(place, fold(text)) for place, text in _candidates(case, evidence)]
    needles = [(place, text) for place, text in candidates if len(text) >= shortest]
    if not needles:
        raise NoVerdict(f"no needle has at least {shortest} characters, so there is nothing to look for")
    refuse_empty(case, evidence.documents())
    finder = Finder(Needle(text, window) for _, text in needles)
    unsearched: list[str] = []
    views = evidence.views()
    amount = "part of " if window else ""
    findings = [
        f"{where} holds {amount}the needle from {needles[number][0]}"
        for view in views
        for number, where in _hits(finder, view, unsearched.append).items()
    ]
    if findings:
        raise Mismatch(joined(findings, "leak"), "take it out of the subject; if it is a live secret, replace it too")
    evidence.add_unchecked(*unread(unsearched), *_unsearched_numbers(case, evidence))
    for subject in case.subjects.values():
        evidence.add_unchecked(*unsearched_links(subject.files, evidence.places))
    short = [(place, text) for place, text in candidates if len(text) < shortest]
    if short:
        evidence.add_unchecked(*_too_short(case, short, views))
    return Verdict(details={"needles": len(needles)})


def _too_short(case: Case[Options], short: list[tuple[str, str]], views: list[View]) -> Iterator[Unchecked]:
    """The gaps for texts under `min_length`. A subject's value that is nowhere in the views leaves none."""
    limit = case.options.min_length
    if not case.second:
        places = ", ".join(place for place, _ in short)
        yield Unchecked(f"{places}: under {limit} characters, so not searched for", "lower `min_length`")
    elif not case.options.drops_short:
        finder = Finder(Needle(text) for _, text in short)
        found = {number for view in views for number in _hits(finder, view, lambda part: None)}
        if found:
            places = ", ".join(bounded((short[number][0] for number in sorted(found)), 3))
            yield Unchecked(
                f"{places}: in the subject, but under {limit} characters, so that may be chance",
                f"if such values are no needles, write `min_length: {limit}`; if they are, write a lower one",
            )


def _unsearched_numbers(case: Case[Options], evidence: Evidence) -> Iterator[Unchecked]:
    """Numbers that are long enough to be needles. They are named by their place, as findings are."""
    if not case.second:
        return
    for view in evidence.views(Role.SECOND, data=True):
        numbers = [
            place
            for place, leaf in leaves(view.value)
            if is_number(leaf) and len(repr(leaf)) >= case.options.min_length
        ]
        if numbers:
            what = f"{view.name} has {plural(len(numbers), 'number')}, as at {show_path(numbers[0])}"
            what += "; only texts are searched for"
            yield Unchecked(
                what, "quote a number that is a needle; leave out the others with `select` or `strip` under `needles`"
            )


def path_mistake(case: Case[Options], places: Places) -> str | None:
    """Describes the mistake if `needles`, written as one bare text, is the path of a file."""
    folders = (places.root, places.variables["LANE_DIR"])
    for text in case.options.needles:
        path = filled_text(text, places)
        if any(os.path.isfile(os.path.join(folder, path)) for folder in folders):
            return (
                f"`needles` is the path of a file; for the texts in it write {{file: {text}}}, for that text [{text}]"
            )
    return None


def _hits(finder: Finder, view: View, note_unread: Callable[[str], None]) -> dict[int, str]:
    """Gives the first place of each needle that is in the view, by the needle's number."""
    hits: dict[int, str] = {}
    text = view.text()
    line_ends: list[int] = []
    for hit, encoding in finder.search(text):
        if hit.needle in hits:
            continue
        if encoding == "JSON" or (encoding is None and view.kind == "data"):
            hits[hit.needle] = f"{view.name}, once decoded,"
        elif encoding:
            hits[hit.needle] = f"{view.name}, in {encoding},"
        else:
            line_ends = line_ends or _line_ends(text)
            hits[hit.needle] = f"{view.name}:{bisect_right(line_ends, hit.start) + 1}"
    for where, other in view.other_texts(note_unread):
        for hit, _ in finder.search(other):
            hits.setdefault(hit.needle, f"{view.name}, {where},")
    return hits


def _line_ends(text: str) -> list[int]:
    """Where each line ends in the folded text, in which one space follows each line that isn't blank."""
    lengths = (len(fold(line)) for line in text.split("\n"))
    return list(accumulate(length + 1 if length else 0 for length in lengths))


def inputs(case: Case[Options], places: Places) -> list[str]:
    """Gives the files of needles for the pin, without dotenv files: those may hold one machine's real secrets."""
    files = files_at_rest(case.second, places)
    return [file for file in files if case.second and format_for(case.second.view, file, data=True) != "dotenv"]


CHECK: Check[Options] = Check(
    summary="No needle is in the subject.",
    schema={
        **SUBJECT,
        **ALLOW_EMPTY,
        "needles": either("Texts, or a subject that holds them.", list_of(""), record("", DATA_SUBJECT), required=True),
        "window": integer("Any this many characters in a row count as the needle.", min=1),
        "min_length": integer("Shorter needles are not looked for; default 4.", min=1),
    },
    parse=parse,
    judge=judge,
    second_subject="needles",
    inputs=inputs,
    hides=hides,
)
