"""The vocabulary of Cerberus rules in which specs are described.

`meta` holds the help that editors show. A `check_with` rule names one of `spec/formats.py`.
"""

from collections.abc import Sequence
from typing import Any

from lanerunner.data.formats.readers import FORMATS

Rule = dict[str, Any]
Rules = dict[str, Rule]


def _rule(help: str, **rule: Any) -> Rule:
    if help:
        rule["meta"] = help
    return rule


def text(help: str = "", *, like: str | None = None, empty: bool = False, **rule: Any) -> Rule:
    """A scalar, taken as it was typed."""
    if not empty:
        rule["empty"] = False
    if like:
        rule["check_with"] = like
    return _rule(help, type="string", **rule)


def choice(help: str, options: Sequence[str], **rule: Any) -> Rule:
    return _rule(help, type="string", allowed=list(options), **rule)


def flag(help: str = "", **rule: Any) -> Rule:
    return _rule(help, type="boolean", **rule)


def integer(help: str = "", **rule: Any) -> Rule:
    return _rule(help, type="integer", **rule)


def number(help: str = "", **rule: Any) -> Rule:
    return _rule(help, type="number", check_with="not_nan", **rule)


def anything(help: str = "") -> Rule:
    return _rule(help, nullable=True)


def list_of(help: str, element: Rule | None = None, *, empty: bool = False, **rule: Any) -> Rule:
    """A list, of texts by default. One value stands for a list of one."""
    if not empty:
        rule["empty"] = False
    return _rule(help, type="list", schema=element or text(), **rule)


def record(help: str, keys: Rules, **rule: Any) -> Rule:
    return _rule(help, type="dict", schema=keys, **rule)


def mapping(help: str, values: Rule | None = None, **rule: Any) -> Rule:
    """A mapping whose keys are the user's."""
    if values:
        rule["valuesrules"] = values
    return _rule(help, type="dict", **rule)


def either(help: str, *options: Rule, **rule: Any) -> Rule:
    """One of several rules, each of a different type."""
    return _rule(help, anyof=list(options), **rule)


def path(help: str = "", **rule: Any) -> Rule:
    return text(help, like="path", **rule)


def globs(help: str, **rule: Any) -> Rule:
    return list_of(help, path(), **rule)


def jsonpath(help: str = "", **rule: Any) -> Rule:
    return text(help, like="jsonpath", **rule)


MAX_PARALLEL = 256

_VIEW: Rules = {
    "format": choice("How the bytes are read.", ["bytes", "text", *FORMATS]),
    "delimiter": text('A CSV\'s separator; ", " also drops the spaces after it.', like="delimiter"),
    "numbers": either("Reads CSV cells as numbers: those that are, or all of these columns.", flag(), list_of("")),
    "select": jsonpath("A JSONPath; the view is what it matches."),
    "fields": mapping("Rebuilds the object, or each element, from these JSONPaths.", jsonpath(), empty=False),
    "strip": list_of("Keys to drop at any depth, or JSONPaths.", text(like="strip_rule"), empty=True),
    "redact": list_of(
        "Regular expressions to replace.",
        record(
            "",
            {
                "pattern": text(like="regex", required=True),
                "with": text(empty=True),
                "keys": flag("In keys too."),
            },
        ),
        empty=True,
    ),
    "unordered": list_of("JSONPaths of arrays to sort.", jsonpath(), empty=True),
    "canonical": record(
        "Changes how canonical JSON is written.",
        {
            "ascii": flag(),
            "final_newline": flag(),
            "indent": integer(min=0, max=16, nullable=True),
            "sort_keys": flag(),
        },
    ),
}

_DATA_VIEW: Rules = {**_VIEW, "format": choice("How the bytes are read.", ["text", *FORMATS])}

RUN: Rules = {
    "command": either(
        "A list of words (no shell), or a string for a shell.",
        text(),
        list_of("", text(empty=True)),
        required=True,
        excludes="call",
    ),
    "call": text("In place of a command: module:function.", like="function", required=True, excludes="command"),
    "shell": choice("For a string command; the default, bash, stops at any failure, and sh goes on.", ["sh", "bash"]),
    "python": path("The interpreter for call; default python3."),
    "args": either("For call: arguments, or keywords.", list_of("", anything(), empty=True), mapping("")),
    "raises": text("For call: a pattern that its exception must match. That is then the output.", like="regex"),
    "each": either(
        "A file of rows, each of which is given to the call or the command; or a file with view keys.",
        path(),
        record("", {"file": path(required=True), **_DATA_VIEW}),
    ),
    "parallel": integer("Rows at a time; default 1.", min=1, max=MAX_PARALLEL),
    "retry": text("A row whose error matches this pattern is tried again, up to five times.", like="regex"),
    "scorer": text("module:function, which gets each answered row and gives its score.", like="function"),
    "inputs": globs("Files that belong to the test, not to the code under test; the pin holds their digests."),
    "ready": record(
        "Makes the run a service, which is ready when this holds.",
        {
            "http": text("A path that gets a 2xx answer on $LANE_PORT."),
            "port": flag("$LANE_PORT accepts connections.", allowed=[True]),
            "log": text("A pattern in its output.", like="regex"),
            "within": text("How long that may take; default 30s.", like="duration"),
        },
    ),
    "cwd": path("The folder to start in, from the workspace or else the root."),
    "stdin": path("A file to read as standard input; default: nothing."),
    "env": mapping("Variables to set; null unsets.", text(empty=True, nullable=True)),
    "inherit_env": list_of("If given, the only variables inherited.", empty=True),
    "exit": either("Accepted exit statuses; default 0.", list_of("", integer(min=0, max=255)), choice("", ["any"])),
    "timeout": text("When the process tree is stopped; default 15m.", like="duration"),
    "on_timeout": choice("score judges what the run left all the same.", ["error", "score"]),
    "workspace": path("A folder copied into $LANE_OUT, where the command then starts."),
    "needs": list_of("Runs that must succeed first.", empty=True),
    "once": flag("A build step or a service: one execution serves all the runs that need it."),
    "lock": list_of("Runs with the same lock never overlap."),
    "max_output": text("When the run is stopped for printing too much; default 1GiB.", like="size"),
}


def ignores_x_keys(rule: Rule) -> bool:
    """Where a key is lanerunner's own, or a run's name, one that starts with `x-` only holds an anchor."""
    return "schema" in rule or rule.get("valuesrules", {}).get("schema") is RUN


RUN_KEY: Rules = {"run": either("The name of a run, or a run in place.", text(), record("", RUN))}

SUBJECT: Rules = {
    **RUN_KEY,
    "stream": choice("Which of the run's streams; default stdout. all is a transcript.", ["stdout", "stderr", "all"]),
    "file": path("A file; with run, one that the run writes."),
    "files": globs("Globs; a leading ! excludes."),
    **_VIEW,
}

DATA_SUBJECT: Rules = {**SUBJECT, **_DATA_VIEW}
"""For checks that need a value, and have no use for raw bytes."""

ALLOW_EMPTY: Rules = {"allow_empty": flag("Accept a subject of no bytes.")}
STORE: Rules = {"store": flag("false keeps the pinned bytes out of results/.")}
