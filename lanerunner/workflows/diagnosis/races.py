"""Lets an engine's cases race other commits."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from lanerunner.checks.common.base import Races
from lanerunner.engine.engine import Options
from lanerunner.engine.evidence import CaseEvidence
from lanerunner.model import Project
from lanerunner.workflows.diagnosis.rivals import RaceFlags, Rivals


@contextmanager
def racing(checkout: Project, options: Options, flags: RaceFlags | None = None) -> Iterator[Options]:
    """The options, for an engine whose cases may race commits of the checkout. The engine may work in another tree."""
    with ExitStack() as stack:
        rivals = Rivals(checkout, flags or RaceFlags(), stack)

        def races(evidence: CaseEvidence) -> Races:
            from lanerunner.workflows.diagnosis.race_track import CaseRaces

            return CaseRaces(rivals, evidence, strict=options.strict)

        yield options._replace(races=races)
