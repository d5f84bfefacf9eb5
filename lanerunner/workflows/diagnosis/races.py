"""What the races of one command share: its flags, and a scratch tree for each commit."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from lanerunner.checks.common.base import Races
from lanerunner.engine.engine import Options
from lanerunner.engine.evidence import CaseEvidence
from lanerunner.errors import NoVerdict
from lanerunner.model import Project


class RaceFlags(NamedTuple):
    against: str | None = None
    settle: bool = False
    reference_too: bool = False
    accepting: bool = False
    """As in `Races`."""


class Rivals:
    """The commits that today's code races. Races run one at a time, since nothing starts beside a measured run."""

    def __init__(self, checkout: Project, flags: RaceFlags, stack: ExitStack) -> None:
        self.checkout, self.flags, self._stack = checkout, flags, stack
        self._trees: dict[str, Project | NoVerdict] = {}
        self.against = None
        if flags.against is not None:
            from lanerunner.vcs import git

            self.against = git.commit_of(checkout.root, flags.against)

    def tree(self, commit: str, lanes: Iterable[str]) -> Project:
        """Checked out and set up once, for the cases of all these lanes. Raises NoVerdict."""
        if commit not in self._trees:
            from lanerunner.workflows.diagnosis.race_track import tree_at

            try:
                self._trees[commit] = self._stack.enter_context(tree_at(self.checkout, commit, lanes))
            except NoVerdict as failure:
                self._trees[commit] = failure
        if isinstance(tree := self._trees[commit], NoVerdict):
            raise tree
        return tree


@contextmanager
def racing(checkout: Project, options: Options, flags: RaceFlags | None = None) -> Iterator[Options]:
    """The options, for an engine whose cases may race commits of the checkout. The engine may work in another tree."""
    with ExitStack() as stack:
        rivals = Rivals(checkout, flags or RaceFlags(), stack)

        def races(evidence: CaseEvidence) -> Races:
            from lanerunner.workflows.diagnosis.race_track import CaseRaces

            return CaseRaces(rivals, evidence, strict=options.strict)

        yield options._replace(races=races)
