"""`defaults`: writes a project's and a lane's into each run, so that all that follows sees them as written there."""

from collections.abc import Mapping
from typing import Any

from lanerunner.checks.registry import check_named
from lanerunner.model import Spec

DEFAULT_KEYS = ("env", "inherit_env", "shell", "python", "timeout")


def merged(farther: Spec, nearer: Spec) -> dict[str, Any]:
    """The nearer wins, and `env` merges by name."""
    both = {**farther, **nearer}
    if "env" in farther and "env" in nearer:
        both["env"] = {**farther["env"], **nearer["env"]}
    return both


def runs_with(defaults: Spec, runs: Mapping[str, Spec]) -> Mapping[str, Spec]:
    return {name: merged(defaults, run) for name, run in runs.items()} if defaults else runs


def case_with(defaults: Spec, case: Spec) -> Spec:
    """The case, with the defaults in the runs that it writes in place."""
    if not defaults:
        return case
    second = check_named(case["check"]).second_subject
    if second and isinstance(case.get(second), dict):
        case = {**case, second: _subject_with(defaults, case[second])}
    return _subject_with(defaults, case)


def _subject_with(defaults: Spec, subject: Spec) -> Spec:
    return {**subject, "run": merged(defaults, subject["run"])} if isinstance(subject.get("run"), dict) else subject
