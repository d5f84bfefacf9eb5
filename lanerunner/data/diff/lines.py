"""Diffs of two texts, line by line. They are plain text; the reports add the colour."""

import re
from collections.abc import Iterator
from itertools import zip_longest

from lanerunner.data.diff.alignment import Change, changes, unmatched
from lanerunner.data.diff.differences import Difference, Labels, element_at, position_of
from lanerunner.data.views.characters import escaped, names_of_escapes, told_apart, visible
from lanerunner.data.views.show import bounded, clip, clip_pair, show_pair
from lanerunner.units import plural

_LINES_OF_A_RUN = 3
"""A message shows this many lines of a longer run, so that the added ones are in sight beside the removed."""


def line_differences(old: str, new: str) -> Iterator[Difference]:
    """The changed lines. The place of each is its number."""
    before, after = _split(old), _split(new)
    for was, now in unmatched(before, after):
        yield Difference((position_of((was, now)) + 1,), element_at(before, was), element_at(after, now))


def describe_lines(old: str, new: str, labels: Labels) -> Iterator[str]:
    """Gives one finding if any line differs: the first that does, with the diff below it."""
    first = next(line_differences(old, new), None)
    if first:
        before, after = show_pair(first.old, first.new)
        headline = f"line {first.place[0]}: {labels[0]} {before}, {labels[1]} {after}"
        yield "\n  ".join([headline, *bounded(unified(old, new, labels))])


def hunk_header(line: str) -> re.Match[str] | None:
    """Matches the line that starts a hunk of a unified diff. Its first group is the margin."""
    return re.match(r"( *)@@ .*@@", line)


def unified(old: str, new: str, labels: Labels, *, whole: bool = False) -> Iterator[str]:
    """Hunks of `-`, `+` and context lines, and notes that start with a backslash. `whole` cuts nothing short."""
    before, after = _split(old), _split(new)
    all_changes = list(changes(before, after))
    context = 3 if whole else 2
    removed_at = {tuple(before[run.start : run.stop]): run.start for run, _ in all_changes if len(run) > 1}
    legend = f" -{labels[0]} +{labels[1]}"
    for hunk in _hunks(all_changes, context):
        first, last = hunk[0], hunk[-1]
        lead = min(context, first.removed.start)
        trail = min(context, len(before) - last.removed.stop)
        old_lines = range(first.removed.start - lead, last.removed.stop + trail)
        new_lines = range(first.added.start - lead, last.added.stop + trail)
        yield f"@@ -{_span(old_lines)} +{_span(new_lines)} @@{legend}"
        legend = ""
        at = old_lines.start
        for change in hunk:
            removed = before[change.removed.start : change.removed.stop]
            added = after[change.added.start : change.added.stop]
            yield from _context(before[at : change.removed.start], whole)
            yield from _replacement(removed, added, whole)
            origin = removed_at.get(tuple(added))
            if origin is not None:
                yield f"\\ these {len(added):,} lines moved here from line {origin + 1}"
            at = change.removed.stop
        yield from _context(before[at : old_lines.stop], whole)
    if before and after and old.endswith("\n") != new.endswith("\n"):
        yield f"\\ only {side_with_final_newline(new, labels)} ends with a newline"


def side_with_final_newline(new: str, labels: Labels) -> str:
    """The label of the one text, of two, that ends with a newline."""
    if new.endswith("\n"):
        return labels[1]
    return labels[0]


def _split(text: str) -> list[str]:
    if not text:
        return []
    return text.removesuffix("\n").split("\n")


def _hunks(all_changes: list[Change], context: int) -> list[list[Change]]:
    """Groups the changes whose lines of context would touch."""
    hunks: list[list[Change]] = []
    end = 0
    for change in all_changes:
        if hunks and change.removed.start - end <= 2 * context:
            hunks[-1].append(change)
        else:
            hunks.append([change])
        end = change.removed.stop
    return hunks


def _span(lines: range) -> str:
    """A range as a hunk's header gives it. An empty one is named by the line before it."""
    if not lines:
        return f"{lines.start},0"
    return f"{lines.start + 1},{len(lines)}"


def _context(lines: list[str], whole: bool) -> Iterator[str]:
    for line in lines:
        if not whole:
            line = clip(line)
        yield " " + visible(line)


def _replacement(removed: list[str], added: list[str], whole: bool) -> Iterator[str]:
    """The `-` and `+` lines of one change, and a note that names the characters that were escaped in them."""
    old_lines, new_lines = _shown_of(removed, whole), _shown_of(added, whole)
    pairs = [_told_apart(old, new, whole) for old, new in zip_longest(old_lines, new_lines, fillvalue="")]
    yield from _signed("-", [old for old, _ in pairs[: len(old_lines)]], len(removed))
    yield from _signed("+", [new for _, new in pairs[: len(new_lines)]], len(added))
    shown = "".join(old + new for old, new in pairs)
    names = names_of_escapes(shown, set("".join(old_lines + new_lines)))
    if names:
        yield f"\\ {names}"


def _shown_of(run: list[str], whole: bool) -> list[str]:
    if whole or len(run) <= _LINES_OF_A_RUN + 1:  # a note would take the room of one line
        return run
    return run[:_LINES_OF_A_RUN]


def _signed(sign: str, lines: list[str], total: int) -> Iterator[str]:
    yield from (sign + line for line in lines)
    if total > len(lines):
        yield f"\\ and {plural(total - len(lines), 'more line')}"


def _told_apart(old: str, new: str, whole: bool) -> tuple[str, str]:
    """A line and the one in its place, with what the eye would miss written out."""
    only_spacing = old.split() == new.split()
    if not whole:
        old, new = clip_pair(old, new)
    old, new = told_apart(old, new)
    if only_spacing:
        return _with_spacing_shown(old), _with_spacing_shown(new)
    return old, new


def _with_spacing_shown(line: str) -> str:
    kept = line.rstrip(" ")
    return kept.replace("\t", "\\t") + escaped(" ") * (len(line) - len(kept))
