"""`disjoint`: no needle is in the subject. A needle is named by its place, never by its text."""

import os
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from lanerunner.checks.common.base import Check, Evidence, Verdict, files_at_rest, refuse_empty
from lanerunner.checks.common.rules import ALLOW_EMPTY, DATA_SUBJECT, SUBJECT, either, integer, list_of, record
from lanerunner.checks.common.strings import strings_of, written_strings
from lanerunner.errors import Mismatch, NoVerdict
from lanerunner.files.places import Places
from lanerunner.lane import Role
from lanerunner.masking.needles import Finder, Needle, fold, readings
from lanerunner.model import Case
from lanerunner.units import plural
from lanerunner.views.paths import leaves, show_path
from lanerunner.views.show import joined
from lanerunner.views.variables import has_variable, search_readings, text_readings, unreplaced
from lanerunner.views.view import View, format_for, without_content

_LONG_NUMBER = 6
"""From so many digits, a number among the needles may be an account or a code."""
_LONG_KEY = 12
_LIKE_A_PATH = r"(?![/~]|\w+://)\S*[/*]\S*\.(txt|jsonl?|csv|tsv|ya?ml)"


class Options(NamedTuple):
    needles: Sequence[str]
    window: int | None
    min_length: int


def _candidates(case: Case[Options], evidence: Evidence) -> list[tuple[str, str]]:
    written = [
        (f"needles[{index}]", reading)
        for index, needle in enumerate(case.options.needles)
        for reading in search_readings(needle, evidence.places)
    ]
    try:
        return written or list(strings_of(case, evidence, whole_texts=bool(case.options.window)))
    except (Mismatch, NoVerdict) as failure:  # needles that can't be read can't be masked either
        raise type(failure)(without_content(str(failure)), failure.next_step) from None


def hides(case: Case[Options], evidence: Evidence) -> Iterator[Needle]:
    """A variable's name is no secret, and warnings must be able to give it."""
    options = case.options
    texts = (text for _, text in _candidates(case, evidence) if case.second or not has_variable(text))
    return (Needle(text, options.window) for text in texts if len(fold(text)) >= options.min_length)


def judge(case: Case[Options], evidence: Evidence) -> Verdict:
    shortest, window = case.options.min_length, case.options.window
    candidates = [(place, fold(text)) for place, text in _candidates(case, evidence)]
    needles = [(place, text) for place, text in candidates if len(text) >= shortest]
    if not needles:
        raise NoVerdict(f"no needle has at least {shortest} characters, so there is nothing to look for")
    refuse_empty(case, evidence.documents())
    finder = Finder(Needle(text, window) for _, text in needles)
    unsearched: list[str] = []
    findings = [
        f"{where} holds {'part of ' if window else ''}the needle from {needles[number][0]}"
        for view in evidence.views()
        for number, where in _hits(finder, view, unsearched.append).items()
    ]
    if findings:
        raise Mismatch(joined(findings, "leak"), "take it out of the subject; if it is a live secret, replace it too")
    short = len(candidates) - len(needles)
    warnings = [f"{plural(short, 'needle')} under {shortest} characters not looked for (see `min_length`)"] * bool(
        short
    )
    count = len(dict(needles)) if case.options.needles else len(needles)
    return Verdict(details={"needles": count}, warnings=(*warnings, *unsearched[:1], *_blind_spots(case, evidence)))


def _blind_spots(case: Case[Options], evidence: Evidence) -> Iterator[str]:
    """These name a needle by its place, as findings do."""
    for index, needle in enumerate(case.options.needles):
        yield from (f"needles[{index}]: {slip}" for slip in unreplaced(needle, evidence.places))
        if any(map(evidence.file, _paths_for(needle, evidence.places))):
            yield f"needles[{index}] names a file, and is looked for as text; for its contents use {{file: PATH}}"
        elif len(case.options.needles) == 1 and re.fullmatch(_LIKE_A_PATH, needle):
            yield f"needles[{index}] looks like a path, and is looked for as text; for files use {{files: GLOB}}"
    if case.second:
        digits = case.options.min_length if case.second.view.select else _LONG_NUMBER
        views = evidence.views(Role.SECOND, data=True)
        numbers = [
            place
            for view in views
            for place, leaf in leaves(view.value)
            if type(leaf) is int and len(str(leaf)) >= digits
        ]
        if numbers:
            yield f"{plural(len(numbers), 'number')} not looked for, as at {show_path(numbers[0])}: needles are text"
        keys = {key for view in views for place, _ in leaves(view.value) for key in place if isinstance(key, str)}
        texts = [Needle(fold(key)) for key in keys if len(key) >= _LONG_KEY and re.search(r"[\d@?]|( .*){3}", key)]
        if texts and any(_hits(Finder(texts), view, lambda _: None) for view in evidence.views()):
            yield "the subject holds a key of the needles, or a CSV's heading; only values are needles"


def _paths_for(needle: str, places: Places) -> list[str]:
    """Where the file would lie, if a needle were meant as its path."""
    text = text_readings(needle, places)[0]
    return [os.path.join(folder, text) for folder in (places.root, places.variables["LANE_DIR"])]


def path_mistake(case: Case[Options], places: Places) -> str | None:
    """For a case whose `needles` is one bare text."""
    for text in case.options.needles:
        if any(map(os.path.isfile, _paths_for(text, places))):
            return (
                f"`needles` is the path of a file; for the texts in it write {{file: {text}}}, for that text [{text}]"
            )
    return None


def _hits(finder: Finder, view: View, warn: Callable[[str], None]) -> dict[int, str]:
    """Where each needle that is found first stands."""
    hits: dict[int, str] = {}
    texts = (("once decoded", view.text()), *view.other_texts(warn))
    for decodings, (where, text) in enumerate((where, text) for where, one in texts for text in readings(one)):
        line_ends: list[int] = []
        for number, start, _ in finder.find(fold(text)):
            if number in hits:
                continue
            if decodings or view.kind == "data":
                hits[number] = f"{view.name}, {where},"
            else:
                line_ends = line_ends or list(accumulate(len(f) + bool(f) for f in map(fold, text.split("\n"))))
                hits[number] = f"{view.name}:{bisect_right(line_ends, start) + 1}"
    return hits


def inputs(case: Case[Options], places: Places) -> list[str]:
    """A dotenv file may hold one machine's real secrets, whose digest has no place in a pin."""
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
    parse=lambda spec: Options(written_strings(spec, "needles"), spec.get("window"), spec.get("min_length", 4)),
    judge=judge,
    second_subject="needles",
    inputs=inputs,
    hides=hides,
)
