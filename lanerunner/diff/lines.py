"""Diffs of two texts, line by line. They are plain text; the reports add the colour."""

from collections.abc import Iterator
from itertools import zip_longest

from lanerunner.diff.alignment import Change, changes, unmatched
from lanerunner.diff.values import Difference, Labels
from lanerunner.units import plural
from lanerunner.views.characters import escaped, names_of_escapes, told_apart, visible
from lanerunner.views.paths import MISSING
from lanerunner.views.show import bounded, clip, clip_pair, show_pair

_RUN = 3
"""A message shows this many lines of a longer run, so that the added ones are in sight beside the removed."""


def _split(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def line_differences(old: str, new: str) -> Iterator[Difference]:
    """Changed lines; the place is the line's number."""
    before, after = _split(old), _split(new)
    for left, right in unmatched(before, after):
        number = ((left if right is None else right) or 0) + 1
        yield Difference(
            (number,), MISSING if left is None else before[left], MISSING if right is None else after[right]
        )


def describe_lines(old: str, new: str, labels: Labels) -> Iterator[str]:
    """One finding, if any line differs: the first that does, with the diff below it."""
    if change := next(line_differences(old, new), None):
        before, after = show_pair(change.old, change.new)
        headline = f"line {change.place[0]}: {labels[0]} {before}, {labels[1]} {after}"
        yield "\n  ".join([headline, *bounded(unified(old, new, labels))])


def unified(old: str, new: str, labels: Labels, *, whole: bool = False) -> Iterator[str]:
    """Hunks of `-`, `+` and context lines, and notes that start with a backslash. `whole` cuts nothing short."""
    before, after = _split(old), _split(new)
    found, context = list(changes(before, after)), 3 if whole else 2
    origins = {tuple(before[gone.start : gone.stop]): gone.start for gone, _ in found if len(gone) > 1}
    legend = f" -{labels[0]} +{labels[1]}"
    for hunk in _hunks(found, context):
        lead, trail = min(context, hunk[0][0].start), min(context, len(before) - hunk[-1][0].stop)
        left, right = (
            range(first.start - lead, last.stop + trail) for first, last in zip(hunk[0], hunk[-1], strict=True)
        )
        yield f"@@ -{_span(left)} +{_span(right)} @@{legend}"
        legend, at = "", left.start
        for gone, come in hunk:
            yield from _context(before[at : gone.start], whole)
            added = after[come.start : come.stop]
            yield from _replacement(before[gone.start : gone.stop], added, whole)
            if (origin := origins.get(tuple(added))) is not None:
                yield f"\\ these {len(added):,} lines moved here from line {origin + 1}"
            at = gone.stop
        yield from _context(before[at : left.stop], whole)
    if before and after and old.endswith("\n") != new.endswith("\n"):
        yield f"\\ only {labels[new.endswith(chr(10))]} ends with a newline"


def _hunks(found: list[Change], context: int) -> list[list[Change]]:
    hunks: list[list[Change]] = []
    for change in found:
        if hunks and change[0].start - hunks[-1][-1][0].stop <= 2 * context:
            hunks[-1].append(change)
        else:
            hunks.append([change])
    return hunks


def _span(lines: range) -> str:
    return f"{lines.start + bool(lines)},{len(lines)}"


def _context(lines: list[str], whole: bool) -> Iterator[str]:
    return (" " + visible(line if whole else clip(line)) for line in lines)


def _replacement(removed: list[str], added: list[str], whole: bool) -> Iterator[str]:
    sizes = [len(run) if whole or len(run) <= _RUN + 1 else _RUN for run in (removed, added)]
    pairs = [_pair(*lines, whole) for lines in zip_longest(removed[: sizes[0]], added[: sizes[1]], fillvalue="")]
    for side, (sign, run) in enumerate((("-", removed), ("+", added))):
        yield from (sign + pair[side] for pair in pairs[: sizes[side]])
        if len(run) > sizes[side]:
            yield f"\\ and {plural(len(run) - sizes[side], 'more line')}"
    shown = "".join(line for pair in pairs for line in pair)
    if names := names_of_escapes(shown, set("".join(removed[: sizes[0]] + added[: sizes[1]]))):
        yield f"\\ {names}"


def _pair(old: str, new: str, whole: bool) -> tuple[str, str]:
    """A line and the one in its place, with what the eye would miss written out."""
    only_spacing = old.split() == new.split()
    old, new = told_apart(*((old, new) if whole else clip_pair(old, new)))
    return (_spacing_shown(old), _spacing_shown(new)) if only_spacing else (old, new)


def _spacing_shown(line: str) -> str:
    kept = line.rstrip(" ")
    return kept.replace("\t", "\\t") + escaped(" ") * (len(line) - len(kept))
