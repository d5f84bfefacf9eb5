"""`lint`: specs load, each contract says what its spec does, and commands do what they seem to."""

from collections.abc import Sequence

from lanerunner.model import Lane, Problem
from lanerunner.spec import run_warnings
from lanerunner.spec.contract import Comparison


def contract_problems(lanes: Sequence[Lane]) -> list[Problem]:
    return [problem for lane in lanes for problem in Comparison(lane).problems()]


def lint_warnings(lane: Lane) -> list[str]:
    found = (
        run_warnings.misread_commands,
        run_warnings.lost_failures,
        run_warnings.idle_once,
        run_warnings.misspelt_secrets,
    )
    return list(dict.fromkeys([*Comparison(lane).warnings(), *(warning for find in found for warning in find(lane))]))


def warnings_for_run(lane: Lane) -> list[str]:
    """What `run` repeats of `lint`, whose problems are only warnings there."""
    contract = Comparison(lane)
    problems = (f"{problem.location}: {problem.message}" for problem in contract.problems())
    slips = (*run_warnings.misread_commands(lane), *run_warnings.misspelt_secrets(lane))
    return list(dict.fromkeys([*problems, *contract.warnings(), *slips]))


def warnings_for_pin(lane: Lane) -> list[str]:
    return list(dict.fromkeys([*warnings_for_run(lane), *run_warnings.lost_failures(lane)]))
