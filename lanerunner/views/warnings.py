"""What a case is told about its views."""

import re

from lanerunner.views.view import View

_MAX_WARNINGS = 10


def warnings_of(views: list[View]) -> list[str]:
    """A rule is idle only if it matches nothing in any of a subject's documents."""
    if not any(view.idle or view.warnings for view in views):
        return []
    idle = sorted(frozenset.intersection(*(view.idle for view in views)))
    warnings = [warning for view in views for warning in view.warnings]
    return [*(f"the {rule} matches nothing" for rule in idle), *warnings[:_MAX_WARNINGS]]


def is_of_an_idle_rule(warning: str) -> bool:
    return bool(re.fullmatch(r"(?s)the (fields|strip|redact|unordered) \w+ .* matches nothing", warning))
