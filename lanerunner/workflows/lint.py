"""`lint`: specs load, and each contract says what its spec does."""

from collections.abc import Sequence

from lanerunner.model import Lane, Problem, Project
from lanerunner.spec.contract import disagreements
from lanerunner.spec.strays import strays


def contract_problems(lanes: Sequence[Lane]) -> list[Problem]:
    return [problem for lane in lanes for problem in disagreements(lane)]


def unchecked_promises(project: Project) -> tuple[str, ...]:
    return tuple(strays(project))
