"""Findings that are shown once: the cases that have a like change, or the same error."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from lanerunner.data.diff.likeness import grouped
from lanerunner.model import CaseId, Report, Status
from lanerunner.reports.common import SECTIONS, Finding, findings

NAMED = 8
"""A group names so many of its cases, and counts the rest."""
_PATH = r"/|\.[A-Za-z]"


class Group(NamedTuple):
    findings: Sequence[Finding]

    @property
    def first(self) -> Finding:
        """The one that is shown for all."""
        return self.findings[0]

    @property
    def members(self) -> str | None:
        """A line that counts and names the cases, if there are several."""
        if len(self.findings) == 1:
            return None
        return count_line([finding.address for finding in self.findings], self._noun)

    @property
    def _noun(self) -> str:
        if self.first.case.change:
            return "change"
        if self.first.case.status in (Status.SKIPPED, Status.INFRA):
            return "result"
        return "error"

    @property
    def next_steps(self) -> list[str]:
        """That of the first case in each lane, since a step names its lane."""
        firsts: dict[str, Finding] = {}
        for finding in self.findings:
            firsts.setdefault(finding.lane, finding)
        steps = (finding.next_step for finding in firsts.values())
        return list(dict.fromkeys(filter(None, steps)))

    def text(self, without_steps: Iterable[str] = ()) -> str:
        """The cases, the first one's message and evidence, and the next steps."""
        steps = [f"next: {step}" for step in self.next_steps if step not in without_steps]
        return "\n".join(filter(None, [self.members, self.first.message, *self.first.evidence, *steps]))


class Section(NamedTuple):
    title: str
    groups: Sequence[Group]

    @property
    def size(self) -> int:
        return sum(len(group.findings) for group in self.groups)

    def shared_steps(self) -> dict[str, str]:
        """The next steps that several groups have, each with the names of its cases. They are printed once."""
        counts = Counter(step for group in self.groups for step in group.next_steps)
        names: dict[str, list[str]] = {}
        for group in self.groups:
            for step in group.next_steps:
                if counts[step] > 1:
                    names.setdefault(step, []).extend(finding.name for finding in group.findings)
        return {step: first_names(list(dict.fromkeys(names[step])), 3) for step in names}


def groups_of(report: Report) -> list[Group]:
    """All that isn't a pass: content first, and within a status the smallest groups first."""
    by_standing: dict[str, list[Finding]] = {}
    for finding in findings(report):
        by_standing.setdefault(finding.standing, []).append(finding)
    return [Group(alike) for found in by_standing.values() for alike in grouped(found, _likeness)]


def sections_of(groups: Sequence[Group]) -> list[Section]:
    """The sections that have any of these groups."""
    sections = []
    for title, standings in SECTIONS:
        members = [group for group in groups if group.first.standing in standings]
        if members:
            sections.append(Section(title, members))
    return sections


def _likeness(finding: Finding) -> Hashable | None:
    case = finding.case
    if finding.is_problem:
        return None
    what = case.change or without_item(case.divergence or "", case.case_id)
    return case.status, case.cause, what, case.waiver, finding.score, tuple(finding.gaps)


def without_item(message: str, case_id: str) -> str:
    """A message without the name of its case's own file, which alone makes no other error of it."""
    item = CaseId.parse(case_id).item
    if item and re.search(_PATH, item):
        return message.replace(item, "\0")
    return message


def count_line(names: Sequence[str], noun: str = "change", limit: int = NAMED) -> str:
    return f"{len(names):,} cases have this {noun}: {first_names(names, limit)}"


def first_names(names: Sequence[str], limit: int) -> str:
    """The first of these names, and a count of the rest."""
    if len(names) <= limit:
        return ", ".join(names)
    return f"{', '.join(names[:limit])} and {len(names) - limit:,} more"
