"""From validated mappings to typed values. Nothing after this reads a spec by key."""

from collections.abc import Callable, Mapping
from typing import Any

from lanerunner.checks.registry import check_named
from lanerunner.data.formats.canonical import canonical
from lanerunner.files.blob import sha256
from lanerunner.lane import (
    EMPTY,
    CanonicalSpec,
    Control,
    Edit,
    Golden,
    Quantity,
    Ready,
    Redaction,
    Requires,
    Role,
    RunSpec,
    Subject,
    ViewSpec,
)
from lanerunner.model import Case, Lane, Location, Spec, Waiver
from lanerunner.units import parse_duration, parse_size

_RUN = RunSpec()
_VIEW = ViewSpec()
_SIGNALS_IN_A_SHELL = (132, 134, 135, 136, 137, 139, 143)
"""How a shell reports a program that died of ILL, ABRT, BUS, FPE, KILL, SEGV or TERM."""


def build_lane(name: str, folder: str, file: str, spec: Spec, cases: tuple[Case, ...], contract: str) -> Lane:
    return Lane(
        name,
        folder,
        file,
        spec,
        cases,
        contract,
        meta=spec.get("meta", {}),
        tags=tuple(spec.get("tags", ())),
        requires=_requires(spec),
        frozen=spec.get("frozen", False),
        opt_in=spec.get("opt_in", False),
        review=tuple(spec.get("review", ())),
        secrets=tuple(spec.get("secrets", ())),
        controls=tuple(map(_control, spec.get("controls", ()))),
        paths=tuple(spec.get("paths", ())),
        variants=tuple(spec.get("variants", ())),
    )


def merged_defaults(farther: Spec, nearer: Spec) -> dict[str, Any]:
    """Joins two sets of a run's keys. The nearer wins, and `env` merges by name."""
    both = {**farther, **nearer}
    if "env" in farther and "env" in nearer:
        both["env"] = {**farther["env"], **nearer["env"]}
    return both


def runs_with_defaults(defaults: Spec, runs: Mapping[str, Spec]) -> Mapping[str, Spec]:
    return {name: merged_defaults(defaults, run) for name, run in runs.items()}


def case_with_defaults(defaults: Spec, case: Spec) -> Spec:
    """The case, with the defaults in the runs that it writes in place."""
    if not defaults:
        return case
    second = check_named(case["check"]).second_subject
    if second and isinstance(case.get(second), dict):
        case = {**case, second: _subject_with_defaults(defaults, case[second])}
    return _subject_with_defaults(defaults, case)


def _subject_with_defaults(defaults: Spec, subject: Spec) -> Spec:
    if not isinstance(subject.get("run"), dict):
        return subject
    return {**subject, "run": merged_defaults(defaults, subject["run"])}


class Runs:
    """A lane's named runs, each built when it is first asked for. An unknown name gives a run that has only that."""

    def __init__(
        self, written: Mapping[str, Spec], row: Spec | None = None, filled: Mapping[str, Spec] = EMPTY
    ) -> None:
        """`filled` are the runs that use a column, with this table row filled in."""
        self._written = written
        self._filled = filled
        self._row = ""
        if row is not None:
            self._row = sha256(canonical(row))
        self._built: dict[str, RunSpec] = {}

    def named(self, name: str) -> RunSpec:
        if name not in self._built:
            self._built[name] = self._build(name)
        return self._built[name]

    def _build(self, name: str) -> RunSpec:
        spec = self._filled.get(name) or self._written.get(name)
        if not spec:
            return RunSpec(name)
        run = build_run(spec, self, name)._replace(row=self._row)
        if name not in self._filled:
            return run
        used_values = [spec, *(need.filled for need in run.needs)]
        return run._replace(filled=sha256(canonical(used_values)))


def build_run(spec: Spec, runs: Runs, name: str | None = None) -> RunSpec:
    command = spec.get("command", ())
    if not isinstance(command, str):
        command = tuple(command)
    if command and len(spec) == 1:  # the commonest run, of which a project may have thousands
        return RunSpec(name, command, written=spec)
    accepted = spec.get("exit", _RUN.exit)
    each = spec.get("each", {})
    if isinstance(each, str):
        each = {"file": each}
    return RunSpec(
        name,
        command,
        cwd=spec.get("cwd"),
        stdin=spec.get("stdin"),
        env=spec.get("env", _RUN.env),
        inherit_env=_tuple(spec.get("inherit_env")),
        exit=_accepted_statuses(accepted, command),
        timeout=_quantity(spec.get("timeout"), parse_duration) or _RUN.timeout,
        score_on_timeout=spec.get("on_timeout") == "score",
        max_output=_quantity(spec.get("max_output"), parse_size) or _RUN.max_output,
        workspace=spec.get("workspace"),
        needs=tuple(map(runs.named, spec.get("needs", ()))),
        once=spec.get("once", False),
        lock=tuple(spec.get("lock", ())),
        any_exit=accepted == "any",
        shell=spec.get("shell"),
        call=spec.get("call"),
        python=spec.get("python", _RUN.python),
        args=spec.get("args"),
        raises=spec.get("raises"),
        each=each.get("file"),
        each_view=build_view(each),
        parallel=spec.get("parallel", _RUN.parallel),
        retry=spec.get("retry"),
        scorer=spec.get("scorer"),
        inputs=tuple(spec.get("inputs", ())),
        ready=_ready(spec.get("ready")),
        written=spec,
    )


def _accepted_statuses(accepted: Any, command: str | tuple[str, ...]) -> tuple[int, ...]:
    """The statuses that `exit` accepts; for `any`, all but those of a program that didn't start, or that crashed."""
    if accepted != "any":
        return tuple(accepted)
    refused = [126, 127]
    if isinstance(command, str) or (command and command[0].endswith("sh")):
        refused += _SIGNALS_IN_A_SHELL
    return tuple(status for status in range(256) if status not in refused)


def _ready(spec: Spec | None) -> Ready | None:
    if spec is None:
        return None
    return Ready(spec.get("http"), spec.get("log"), _quantity(spec.get("within"), parse_duration) or Ready().within)


def build_case(lane: str, spec: Spec, location: Location, runs: Runs) -> Case:
    """The case as it is written, before `for_each` gives it an item."""
    check = check_named(spec["check"])
    subjects = {Role.OWN: _subject(spec, runs)}
    if check.second_subject and isinstance(spec.get(check.second_subject), dict):
        subjects[Role.SECOND] = _subject(spec[check.second_subject], runs)
    invariants = spec.get("invariant", ())
    if isinstance(invariants, str):
        invariants = [invariants]
    for_each = spec.get("for_each")
    listed_items: tuple[str, ...] = ()
    item_globs: tuple[str, ...] = ()
    if isinstance(for_each, list):
        listed_items = tuple(for_each)
    elif isinstance(for_each, dict):
        item_globs = tuple(for_each["glob"])
    return Case(
        lane,
        spec["id"],
        spec["id"],
        spec["check"],
        spec,
        location,
        subjects,
        check.parse(spec),
        description=spec.get("description"),
        invariants=tuple(invariants),
        stands_for=_tuple(spec.get("stands_for")),
        tags=tuple(spec.get("tags", ())),
        requires=_requires(spec),
        after=tuple(spec.get("after", ())),
        expect_fail=spec.get("expect_fail"),
        allow_unchecked=spec.get("allow_unchecked", False),
        store=spec.get("store", True),
        waiver=_waiver(spec.get("waive")),
        listed_items=listed_items,
        item_globs=item_globs,
        golden=_golden(spec.get("golden")),
    )


def _golden(written: str | Spec | None) -> Golden | None:
    if written is None:
        return None
    if isinstance(written, str):
        return Golden(written)
    return Golden(**written)


def _waiver(spec: Spec | None) -> Waiver | None:
    if spec is None:
        return None
    return Waiver(spec["reason"], spec["until"], tuple(sorted(set(spec.get("items", ())))))


def _subject(spec: Spec, runs: Runs) -> Subject:
    run = None
    if isinstance(spec.get("run"), str):
        run = runs.named(spec["run"])
    elif "run" in spec:
        run = build_run(spec["run"], runs)
    reads_stdout = "file" not in spec and "files" not in spec and spec.get("stream", "stdout") == "stdout"
    if run and run.each and reads_stdout:
        spec = {"format": "jsonl", **spec}
    return Subject(
        run,
        spec.get("stream"),
        spec.get("file"),
        _tuple(spec.get("files")),
        build_view(spec),
        spec.get("allow_empty", False),
    )


def build_view(spec: Spec) -> ViewSpec:
    if spec.keys().isdisjoint(ViewSpec._fields):
        return _VIEW
    numbers = spec.get("numbers")
    if isinstance(numbers, list):
        numbers = tuple(numbers)
    redactions = None
    if "redact" in spec:
        redactions = tuple(map(_redaction, spec["redact"]))
    canonical_spec = None
    if "canonical" in spec:
        canonical_spec = CanonicalSpec(**spec["canonical"])
    return ViewSpec(
        spec.get("format"),
        spec.get("select"),
        spec.get("fields"),
        _tuple(spec.get("strip")),
        redactions,
        _tuple(spec.get("unordered")),
        canonical_spec,
        spec.get("delimiter"),
        numbers,
    )


def _redaction(rule: Spec) -> Redaction:
    return Redaction(rule["pattern"], rule.get("with", ""), rule.get("keys", False))


def _requires(spec: Spec) -> Requires | None:
    if "requires" not in spec:
        return None
    return Requires(**{kind: tuple(names) for kind, names in spec["requires"].items()})


def _control(spec: Spec) -> Control:
    fields = dict(spec["edit"])
    if "with" in fields:
        fields["replacement"] = fields.pop("with")
    edit = Edit(**fields)
    return Control(spec["id"], edit, tuple(spec["fails"]), spec.get("message"))


def _tuple(values: list[Any] | None) -> tuple[Any, ...] | None:
    if values is None:
        return None
    return tuple(values)


def _quantity(text: str | None, parse: Callable[[str], float]) -> Quantity | None:
    if text is None:
        return None
    return Quantity(parse(text), text)
