"""Holds what a contract.md lists against the spec."""

from collections.abc import Iterator

from lanerunner.errors import suggest
from lanerunner.model import Case, CaseId, Lane, Location, Problem
from lanerunner.spec.contract_text import Mention, read_contract

_HINTED = 200
"""Past this many candidates, finding the nearest for each name takes too long."""


class Comparison:
    """A lane's contract beside its spec."""

    def __init__(self, lane: Lane) -> None:
        self._lane = lane
        self._answering: dict[str, list[Case]] = {}
        for case in lane.cases:
            for name in {case.id, case.written_id} if case.stands_for is None else case.stands_for:
                self._answering.setdefault(name, []).append(case)
        self._ids = {case.written_id for case in lane.cases}
        self._promises = read_contract(lane.contract, self._answering.keys() | self._ids)

    def problems(self) -> Iterator[Problem]:
        """What fails `lint` and `verify`."""
        step = f"bring {self._lane.contract_file} and {self._lane.spec_file} to say the same"
        for line, message in (*self._cases(), *self._invariants()):
            yield Problem(self._lane.name, message, Location(self._lane.contract_file, line), step)

    def warnings(self) -> Iterator[str]:
        for mention in self._promises.cases:
            if cases := self._cases_of(mention):
                from lanerunner.spec.contract_bounds import foreign_bounds

                place = Location(self._lane.contract_file, mention.line)
                yield from (f"{place}: {message}" for message in foreign_bounds(mention, cases))

    def _cases_of(self, mention: Mention) -> list[Case]:
        return self._answering.get(mention.name) or self._answering.get(CaseId.parse(mention.name).written, [])

    def _cases(self) -> Iterator[tuple[int, str]]:
        if not (mentions := self._promises.cases):
            return
        from lanerunner.spec.contract_bounds import wrong_durations

        listed = {name for mention in mentions for name in (mention.name, CaseId.parse(mention.name).written)}
        unlisted = self._answering.keys() - listed
        for mention in mentions:
            name, line = mention.name, mention.line
            if cases := self._cases_of(mention):
                listed.add(cases[0].written_id if cases[0].stands_for is None else name)
                yield from ((line, message) for message in wrong_durations(mention, cases))
            elif name in self._ids:
                yield line, f"the contract lists the case {name}, whose `stands_for` lacks that id"
            else:
                hint = suggest(name, unlisted) if len(unlisted) <= _HINTED else ""
                yield line, f"the contract lists the case {name}, which the spec lacks{hint}"
        for own, name in dict.fromkeys(
            (case.written_id, name)
            for case in self._lane.cases
            for name in ([case.written_id] if case.stands_for is None else case.stands_for)
        ):
            if name not in listed:
                said = f"the spec has the case {own}" if own == name else f"the case {own} stands for {name}"
                yield mentions[0].line, f"{said}, which the contract doesn't list"

    def _invariants(self) -> Iterator[tuple[int, str]]:
        held = {name for case in self._lane.cases for name in case.invariants}
        for name, line, _ in self._promises.invariants:
            if name not in held:
                yield line, f"no case holds the invariant {name}{suggest(name, held)}"
