"""The Cerberus schemas of a lane, and of the keys that any case has."""

from functools import cache

from lanerunner.checks.common.rules import (
    RUN,
    Rule,
    Rules,
    choice,
    either,
    flag,
    globs,
    integer,
    list_of,
    mapping,
    path,
    record,
    text,
)
from lanerunner.checks.registry import MODULES, check_named
from lanerunner.spec.settings import DEFAULT_KEYS

_REQUIRES = record(
    "What must be there, or the case is skipped.",
    {
        "env": list_of("Variables that are set and not empty."),
        "commands": list_of("Programs on PATH."),
        "files": list_of("Files or folders.", path()),
    },
)

ANY_CASE: Rules = {
    "id": text("Names the case in reports and in the pin.", required=True),
    "check": choice("What is checked.", list(MODULES), required=True),
    "description": text("For readers; it doesn't move the pin.", empty=True),
    "invariant": either("The promise in contract.md that this case holds, or several.", text(), list_of("")),
    "stands_for": list_of("The ids in contract.md that this case answers for, in place of its own.", empty=True),
    "tags": list_of("For --tag.", empty=True),
    "for_each": either(
        "One case per item, as $LANE_ITEM; or per row of a table, whose columns are ${LANE_ITEM.column}.",
        list_of(""),
        record("", {"glob": globs("Files or folders.", required=True)}),
    ),
    "requires": _REQUIRES,
    "after": list_of("Earlier cases that must hold before this one starts.", empty=True),
    "expect_fail": text("Passes only if the check fails with a message that matches.", like="regex"),
    "allow_unchecked": flag("Lets the case pass though it couldn't check something, which reports then list."),
    "waive": record(
        "The case is judged, but doesn't count for a time.",
        {
            "reason": text("Why it is red.", like="words", required=True),
            "until": text("The last day (UTC), as YYYY-MM-DD.", like="date", required=True),
            "items": list_of("The items of `for_each` that it covers; default: all."),
        },
    ),
}

_EDIT: Rules = {
    "file": path(required=True),
    "replace": text("Text to replace, wherever it stands."),
    "with": text(empty=True),
    "append": text("Text to add at the end."),
    "write": text("The new content.", empty=True),
    "delete": flag(allowed=[True]),
}

LANE: Rules = {
    "version": integer("The format's version.", allowed=[1]),
    "meta": mapping("Free; copied into the pin."),
    "runs": mapping("Commands by name; each executes once for all its cases.", record("", RUN)),
    "defaults": record("Keys for every run that lacks them.", {key: RUN[key] for key in DEFAULT_KEYS}),
    "tags": list_of("Tags of every case.", empty=True),
    "requires": _REQUIRES,
    "frozen": flag("Once pinned, never pinned again."),
    "opt_in": flag("Runs only when named, or selected by tag."),
    "paths": globs("The code and data that the lane depends on, for run --changed."),
    "variants": list_of("One pin for each; --variant chooses.", text(like="variant")),
    "review": list_of("Points left to a person.", empty=True),
    "secrets": list_of("Variables whose values are masked in every report.", text(like="variable"), empty=True),
    "controls": list_of(
        "Edits that must turn cases red, for audit.",
        record(
            "",
            {
                "id": text(required=True),
                "description": text(empty=True),
                "edit": record("", _EDIT, required=True),
                "fails": list_of("The cases that must turn red.", required=True),
                "message": text("A pattern that the failure must match; lets a crash count.", like="regex"),
            },
        ),
        empty=True,
    ),
}
"""All but `cases`, each of which has the schema of its own check."""


@cache
def case_rule(check: str | None) -> Rule:
    """The rule for a case of this check. For an unknown check, only the keys of any case can be judged."""
    if check not in MODULES:
        return record("", ANY_CASE, allow_unknown=True)
    return record(check_named(check).summary, ANY_CASE | check_named(check).schema)
