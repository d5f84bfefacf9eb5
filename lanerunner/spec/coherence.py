"""Finds the mistakes that involve several keys, such as an unknown run's name, or both `file` and `files`."""

import re
from collections.abc import Collection, Sequence
from graphlib import CycleError, TopologicalSorter

from lanerunner.checks.common.base import Complaints
from lanerunner.checks.registry import check_named
from lanerunner.data.views.paths import Steps, leaves, query
from lanerunner.data.views.reshape import is_path
from lanerunner.data.views.view import DATA_KEYS
from lanerunner.errors import suggest
from lanerunner.lane import in_lane_out
from lanerunner.model import CaseId, Location, Spec
from lanerunner.spec.building import Runs, build_case

MAX_CHAIN = 100
_NOT_BESIDE = {
    "command": ["args", "raises"],
    "call": ["exit", "ready"],
    "ready": ["each", "exit", "on_timeout", "max_output"],
}
_SHELL_WORD = re.compile(
    r"""(?x)
    \| | \|\| | \|& | & | && | ;                        # between commands
    | \d?(?:<{1,3}|>>?) | &>>? | \d?>&\d                # a redirection
    | \d>>?\S+ | (?:<|&?>>?)(?:(?:/dev/|\$\{?LANE_)\S+|[\w./-]+\.[a-z]\w*)  # one joined to its file
    """
)


def within(where: Steps, complaints: Complaints) -> Complaints:
    """Puts the keys that lead to a value in front of the place of each complaint about it."""
    return (((*where, *place), message) for place, message in complaints)


def subjects_of(case: Spec) -> dict[Steps, Spec]:
    """A written case's subjects, by the keys that lead to each."""
    subjects: dict[Steps, Spec] = {(): case}
    key = check_named(case["check"]).second_subject
    if key and isinstance(case.get(key), dict):
        subjects[(key,)] = case[key]
    return subjects


def _patterns(subject: Spec) -> list[str]:
    if "file" in subject:
        return [subject["file"]]
    patterns: list[str] = subject.get("files", [])
    return patterns


def lane_complaints(lane: Spec, ids: Collection[str]) -> Complaints:
    runs = lane.get("runs", {})
    for name, run in runs.items():
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            yield ("runs", name), f"a run's name has only letters, digits and _, since it is part of $LANE_OUT_{name}"
        yield from within(("runs", name), _run(run, runs))
    yield from _chains(runs)
    yield from _duplicate_variants(lane)
    yield from _controls(lane, ids)


def _duplicate_variants(lane: Spec) -> Complaints:
    variants = [name.lower() for name in lane.get("variants", ())]
    for index, name in enumerate(variants):
        if name in variants[:index]:
            yield ("variants", index), f"duplicate variant {name}; the case of letters doesn't tell files apart"


def _controls(lane: Spec, ids: Collection[str]) -> Complaints:
    seen = set()
    for index, control in enumerate(lane.get("controls", ())):
        if control["id"] in seen:
            yield ("controls", index, "id"), f"duplicate control {control['id']}"
        seen.add(control["id"])
        if control["edit"].keys() - {"file"} not in ({"replace", "with"}, {"append"}, {"write"}, {"delete"}):
            yield ("controls", index, "edit"), "an edit is one of `replace` and `with`, `append`, `write`, `delete`"
        yield from within(("controls", index, "fails"), _unknown_cases(control["fails"], ids, "case"))


def _chains(runs: Spec) -> Complaints:
    """Refuses `needs` that go in a circle, or too deep."""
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
    items = case.get("for_each")
    if isinstance(items, list) and len(set(items)) < len(items):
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
        hint = suggest(run, runs) or "; name one under `runs`, or write {command: ...}"
        yield ("run",), f"there is no run {run}{hint}"
    written = run
    if isinstance(run, str):
        written = runs.get(run)
    if isinstance(written, dict) and "ready" in written:
        yield ("run",), "a service is no case's run; name it under `runs`, and in the `needs` of a run that uses it"
    if "file" in subject and "files" in subject:
        yield ("files",), "give either `file` or `files`"
    if "stream" in subject and (run is None or _patterns(subject)):
        yield ("stream",), "`stream` needs a `run`, and no `file` or `files`"
    if "files" in subject and all(pattern.startswith("!") for pattern in subject["files"]):
        yield ("files",), "these globs only exclude, so they match nothing"
    yield from _view(subject)


def _view(subject: Spec) -> Complaints:
    format = subject.get("format")
    if format in ("bytes", "text"):
        for key in DATA_KEYS:
            if key in subject:
                yield (key,), f"`{key}` can't apply to `format: {format}`"
    elif format not in (None, "csv"):
        for key in ("delimiter", "numbers"):
            if key in subject:
                yield (key,), f"`{key}` applies only to CSV"
    if format == "bytes" and "redact" in subject:
        yield ("redact",), "`redact` can't apply to `format: bytes`"
    for index, rule in enumerate(subject.get("redact", ())):
        try:
            re.sub(rule["pattern"], rule.get("with", ""), "")
        except (re.error, IndexError) as error:
            yield ("redact", index, "with"), f"this is not a replacement for the pattern: {error}"


def shell_word_in(words: Sequence[str]) -> str | None:
    """The first word of a list command that is a shell's operator.

    A last `;` would do nothing in a shell, so it is meant for the program, as in `find -exec`.
    """
    if words[-1] == ";":
        words = words[:-1]
    return next(filter(_SHELL_WORD.fullmatch, words), None)


def _run(run: Spec, runs: Spec) -> Complaints:
    for index, need in enumerate(run.get("needs", ())):
        if need not in runs:
            yield ("needs", index), f"there is no run {need}{suggest(need, runs)}"
    yield from _command(run)
    for key, others in _NOT_BESIDE.items():
        for other in others:
            if key in run and other in run:
                yield (other,), f"`{other}` can't stand beside `{key}`"
    for key in ("parallel", "retry", "scorer"):
        if key in run and "each" not in run:
            yield (key,), f"`{key}` applies to rows, and needs `each`"
    if isinstance(run.get("each"), dict):
        yield from within(("each",), _subject(run["each"], runs))
    if "each" in run and "command" in run and "stdin" in run:
        yield ("stdin",), "with `each`, the command's stdin is the row"
    if "ready" in run and len(run["ready"].keys() - {"within"}) != 1:
        yield ("ready",), "give one of `http`, `port` and `log`"
    if not run.get("ready", {}).get("http", "/").startswith("/"):
        yield ("ready", "http"), "this is a path on the service's own port, such as /health"
    if "each" in run:
        yield from _paths_in_args(run)


def _command(run: Spec) -> Complaints:
    if "command" in run and not run["command"][0]:
        yield ("command",), "the command's first word is empty"
    if isinstance(run.get("command"), list) and "shell" not in run:
        word = shell_word_in(run["command"])
        if word is not None:
            yield (
                ("command", run["command"].index(word)),
                f"no shell reads a list, so the program would get `{word}` as an argument; "
                "write the command as one string, or add `shell: sh` to the run if that is meant",
            )


def _paths_in_args(run: Spec) -> Complaints:
    for place, leaf in leaves(run.get("args")):
        try:
            if isinstance(leaf, str) and is_path(leaf) and "$" not in leaf[1:]:
                query(leaf)
        except ValueError as error:
            yield ("args", *place), f"`args`: {error}"
