"""Lets an engine's cases race other commits. Every command comes through here, so nothing heavy is loaded yet."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING

from lanerunner.checks.common.base import TimeReader
from lanerunner.engine.engine import Options
from lanerunner.engine.evidence import CaseEvidence, Races
from lanerunner.model import Project, RaceFlags

if TYPE_CHECKING:
    from lanerunner.budget.race_trees import RaceTrees
    from lanerunner.budget.racing import CaseRaces


@contextmanager
def racing(checkout: Project, options: Options, flags: RaceFlags | None = None) -> Iterator[Options]:
    """Gives the options for engines whose cases may race commits of the checkout. They may work in other trees."""
    flags = (flags or RaceFlags())._replace(strict=options.strict)
    if flags.against is not None:
        from lanerunner.trees import git

        git.commit_of(checkout.root, flags.against)  # a wrong name is refused before anything runs

    with ExitStack() as stack:

        @cache
        def trees() -> "RaceTrees":
            from lanerunner.budget.race_trees import RaceTrees

            made = RaceTrees(checkout)
            stack.callback(made.close)
            return made

        def races(evidence: CaseEvidence, read: TimeReader | None) -> "CaseRaces":
            from lanerunner.budget.racing import CaseRaces
            from lanerunner.engine.race_runs import RaceRunner

            frozen = evidence.task.lane.frozen
            return CaseRaces(
                RaceRunner(evidence, read), trees(), flags._replace(accepting=flags.accepting and not frozen)
            )

        yield options._replace(races=Races(flags, races))
