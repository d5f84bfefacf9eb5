"""Mistakes that lie between keys: names that point nowhere, subjects that are two things at once."""

import re
from collections.abc import Collection
from graphlib import CycleError, TopologicalSorter

from lanerunner.checks.common.base import Complaints
from lanerunner.checks.registry import check_named
from lanerunner.errors import suggest
from lanerunner.lane import in_lane_out
from lanerunner.model import CaseId, Location, Spec
from lanerunner.spec.building import Runs, build_case
from lanerunner.views.paths import Steps, leaves, query
from lanerunner.views.reshape import is_path
from lanerunner.views.view import DATA_KEYS

MAX_CHAIN = 100
_NOT_BESIDE = {"command": ["args"], "call": ["exit", "ready"], "ready": ["each", "exit", "on_timeout", "max_output"]}


def within(where: Steps, complaints: Complaints) -> Complaints:
    return (((*where, *place), message) for place, message in complaints)


def subjects_of(case: Spec) -> dict[Steps, Spec]:
    """A written case's subjects, by the keys that lead to each."""
    key = check_named(case["check"]).second_subject
    return {(): case, (key,): case[key]} if key and isinstance(case.get(key), dict) else {(): case}


def _patterns(subject: Spec) -> list[str]:
    return [subject["file"]] if "file" in subject else subject.get("files", [])


def lane_complaints(lane: Spec, ids: Collection[str]) -> Complaints:
    runs = lane.get("runs", {})
    for name, run in runs.items():
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            yield ("runs", name), f"a run's name has only letters, digits and _, since it is part of $LANE_OUT_{name}"
        yield from within(("runs", name), _run(run, runs))
    yield from _chains(runs)
    variants = [name.lower() for name in lane.get("variants", ())]
    for index, name in enumerate(variants):
        if name in variants[:index]:
            yield ("variants", index), f"duplicate variant {name}; the case of letters doesn't tell files apart"
    seen = set()
    for index, control in enumerate(lane.get("controls", ())):
        if control["id"] in seen:
            yield ("controls", index, "id"), f"duplicate control {control['id']}"
        seen.add(control["id"])
        if control["edit"].keys() - {"file"} not in ({"replace", "with"}, {"append"}, {"write"}, {"delete"}):
            yield ("controls", index, "edit"), "an edit is one of `replace` and `with`, `append`, `write`, `delete`"
        yield from within(("controls", index, "fails"), _unknown_cases(control["fails"], ids, "case"))


def _chains(runs: Spec) -> Complaints:
    needs = {name: [need for need in run.get("needs", ()) if need in runs] for name, run in runs.items()}
    depth: dict[str, int] = {}
    try:
        for name in TopologicalSorter(needs).static_order():
            depth[name] = 1 + max((depth[need] for need in needs[name]), default=0)
            if depth[name] == MAX_CHAIN + 1:
                yield ("runs", name, "needs"), f"this chain of `needs` is longer than the limit of {MAX_CHAIN} runs"
    except CycleError as error:
        cycle = error.args[1][::-1]
        yield ("runs", cycle[0], "needs"), f"runs need each other in a circle: {' -> '.join(cycle)}"


def case_complaints(case: Spec, runs: Spec, earlier: Collection[str]) -> Complaints:
    check = check_named(case["check"])
    if not case["id"].isprintable() or case["id"] != case["id"].strip():
        yield ("id",), "an id is one line of printable text, with no space at its ends"
    if isinstance(items := case.get("for_each"), list) and len(set(items)) < len(items):
        yield ("for_each",), "an item stands twice, which would give a duplicate id"
    yield from within(("after",), _unknown_cases(case.get("after", ()), earlier, "earlier case"))
    for where, subject in subjects_of(case).items():
        if "format" in check.schema and not any(key in subject for key in ("run", "file", "files")):
            yield where, "there is no subject to check; add `run`, `file` or `files`"
        if "run" not in subject and "run" not in case and any(map(in_lane_out, _patterns(subject))):
            yield where, "$LANE_OUT is a run's folder, but there is no `run`"
        yield from within(where, _subject(subject, runs))
    yield from check.complaints(build_case("", case, Location(""), Runs({})))


def _unknown_cases(names: list[str], known: Collection[str], kind: str) -> Complaints:
    for index, name in enumerate(names):
        if name not in known and CaseId.parse(name).written not in known:
            yield (index,), f"there is no {kind} {name}{suggest(name, known)}"


def _subject(subject: Spec, runs: Spec) -> Complaints:
    run = subject.get("run")
    if isinstance(run, dict):
        yield from within(("run",), _run(run, runs))
    elif run is not None and run not in runs:
        yield (
            ("run",),
            f"there is no run {run}{suggest(run, runs) or '; name one under `runs`, or write {command: ...}'}",
        )
    if isinstance(written := runs.get(run) if isinstance(run, str) else run, dict) and "ready" in written:
        yield ("run",), "a service is no case's run; name it under `runs`, and in the `needs` of a run that uses it"
    if "file" in subject and "files" in subject:
        yield ("files",), "give either `file` or `files`"
    if "stream" in subject and (run is None or _patterns(subject)):
        yield ("stream",), "`stream` needs a `run`, and no `file` or `files`"
    if "files" in subject and all(pattern.startswith("!") for pattern in subject["files"]):
        yield ("files",), "these globs only exclude, so they match nothing"
    if (format := subject.get("format")) in ("bytes", "text"):
        for key in (*DATA_KEYS, "redact") if format == "bytes" else DATA_KEYS:
            if key in subject:
                yield (key,), f"`{key}` can't apply to `format: {format}`"
    elif format not in (None, "csv"):
        yield from (((key,), f"`{key}` applies only to CSV") for key in ("delimiter", "numbers") if key in subject)
    for index, rule in enumerate(subject.get("redact", ())):
        try:
            re.sub(rule["pattern"], rule.get("with", ""), "")
        except (re.error, IndexError) as error:
            yield ("redact", index, "with"), f"this is not a replacement for the pattern: {error}"


def _run(run: Spec, runs: Spec) -> Complaints:
    for index, need in enumerate(run.get("needs", ())):
        if need not in runs:
            yield ("needs", index), f"there is no run {need}{suggest(need, runs)}"
    if "command" in run and not run["command"][0]:
        yield ("command",), "the command's first word is empty"
    for key, others in _NOT_BESIDE.items():
        yield from (
            ((other,), f"`{other}` can't stand beside `{key}`") for other in others if {key, other} <= run.keys()
        )
    if "each" in run and "command" in run and "stdin" in run:
        yield ("stdin",), "with `each`, the command's stdin is the row"
    if "ready" in run and len(run["ready"].keys() - {"within"}) != 1:
        yield ("ready",), "give one of `http`, `port` and `log`"
    if not run.get("ready", {}).get("http", "/").startswith("/"):
        yield ("ready", "http"), "this is a path on the service's own port, such as /health"
    for place, leaf in leaves(run.get("args")) if "each" in run else ():
        try:
            if isinstance(leaf, str) and is_path(leaf) and "$" not in leaf[1:]:
                query(leaf)
        except ValueError as error:
            yield ("args", *place), f"`args`: {error}"
