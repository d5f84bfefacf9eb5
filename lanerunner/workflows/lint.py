"""`lint`: specs load, and each contract says what its spec does."""

from collections.abc import Sequence

from lanerunner.model import Lane, Problem, Project
from lanerunner.spec.contract import disagreements
from lanerunner.spec.project import contracts_without_cases


def contract_problems(lanes: Sequence[Lane]) -> list[Problem]:
    return [problem for lane in lanes for problem in disagreements(lane)]


def unchecked_promises(project: Project) -> tuple[str, ...]:
    return tuple(
        f"{folder} has a contract.md but no cases.yaml, so it is not a lane and nothing checks it"
        for folder in contracts_without_cases(project)
    )
