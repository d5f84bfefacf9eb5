"""`layers` and `independent`: which parts of a project may reach which. Only written imports count."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from lanerunner.imports.graph import Graph
from lanerunner.imports.model import Link, Name, Target
from lanerunner.imports.rules import Prefixes


class Step(NamedTuple):
    file: str
    line: int
    target: Target

    @property
    def link(self) -> Link:
        return Link(self.file, self.line, self.target.label)


class Crossing(NamedTuple):
    """A chain of imports from one prefix to another, through files of none."""

    source: str
    reached: str
    steps: tuple[Step, ...]


class Parts:
    """Divides the files of a graph among some prefixes. Where one lies inside another, the inner one has the file."""

    def __init__(self, prefixes: Sequence[str], graph: Graph) -> None:
        self._graph = graph
        self._prefixes = Prefixes(sorted(prefixes, key=len, reverse=True))
        self._as_given = dict(zip(self._prefixes.prefixes, sorted(prefixes, key=len, reverse=True), strict=True))
        self._owners: dict[str | None, str | None] = {None: None}
        self.files: dict[str | None, list[str]] = {prefix: [] for prefix in (*prefixes, None)}
        for file in graph.imports:
            self.files[self.owner(file)].append(file)

    def owner(self, path: str | None) -> str | None:
        if path is not None and path not in self._owners:
            self._owners[path] = self._innermost(self._graph.naming.names(path))
        return self._owners[path]

    def _innermost(self, names: Sequence[Name]) -> str | None:
        covering = {
            prefix: len(name.text) - len(prefix) for name in names if (prefix := self._prefixes.covering([name]))
        }
        return self._as_given[min(covering, key=covering.__getitem__)] if covering else None

    def crossings(
        self, wanted: Callable[[str, str], bool], excepted: frozenset[str], *, chains: bool
    ) -> Iterator[Crossing]:
        """For the wanted pairs: each direct import, and a shortest chain for each first step and each last step."""
        exits: dict[str, list[Step]] = {}  # the imports of a prefix by files of none
        importers: dict[str, list[Step]] = {}  # the imports among files of none
        for step in self._steps(None) if chains else ():
            if not (reached := self.owner(step.target.place)):
                importers.setdefault(step.target.file or "", []).append(step)
            elif step.file not in excepted:
                exits.setdefault(reached, []).append(step)
        ways = {reached: _ways_to(steps, importers) for reached, steps in exits.items()}
        for source in filter(None, self.files):
            first_steps = []
            for step in self._steps(source):
                if step.file in excepted:
                    continue
                if not (reached := self.owner(step.target.place)):
                    first_steps.append(step)
                elif reached != source and wanted(source, reached):
                    yield Crossing(source, reached, (step,))
            goals = [reached for reached in ways if reached != source and wanted(source, reached)]
            arrivals = self._arrivals(first_steps) if goals else {}
            for reached in goals:
                found = [_onward(step, ways[reached]) for step in first_steps if step.target.file in ways[reached]]
                ends = {steps[-1] for steps in found}
                found += [
                    _back(step, arrivals) for step in exits[reached] if step.file in arrivals and step not in ends
                ]
                yield from (Crossing(source, reached, steps) for steps in found)

    def _steps(self, prefix: str | None) -> Iterator[Step]:
        imports = self._graph.imports
        return (
            Step(file, line, target) for file in self.files[prefix] for line, target in imports[file] if target.place
        )

    def _arrivals(self, first_steps: list[Step]) -> dict[str, Step]:
        """The last step of a shortest chain to each file of no prefix."""
        arrivals: dict[str, Step] = {}
        queue = list(first_steps)
        for step in queue:
            file = step.target.file
            if file in self._graph.imports and file and file not in arrivals and not self.owner(file):
                arrivals[file] = step
                queue += [Step(file, line, target) for line, target in self._graph.imports[file] if target.file]
        return arrivals


def _ways_to(exits: list[Step], importers: dict[str, list[Step]]) -> dict[str, Step]:
    """For each file from which an exit can be reached, the first step of a shortest way."""
    ways: dict[str, Step] = {}
    queue = list(exits)
    for step in queue:
        if step.file not in ways:
            ways[step.file] = step
            queue += importers.get(step.file, ())
    return ways


def _onward(first: Step, ways: dict[str, Step]) -> tuple[Step, ...]:
    steps = [first]
    while step := ways.get(steps[-1].target.file or ""):
        steps.append(step)
    return tuple(steps)


def _back(last: Step, arrivals: dict[str, Step]) -> tuple[Step, ...]:
    steps = [last]
    while step := arrivals.get(steps[-1].file):
        steps.append(step)
    return tuple(reversed(steps))
