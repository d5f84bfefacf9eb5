"""From validated mappings to typed values. Nothing after this reads a spec by key."""

from collections.abc import Callable, Mapping
from typing import Any

from lanerunner.checks.registry import check_named
from lanerunner.files.blob import sha256
from lanerunner.formats.canonical import canonical
from lanerunner.lane import (
    EMPTY,
    CanonicalSpec,
    Control,
    Edit,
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

_RUN, _VIEW = RunSpec(), ViewSpec()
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


class Runs:
    """A lane's named runs, each built when it is first asked for. An unknown name gives a run that has only that."""

    def __init__(
        self, written: Mapping[str, Spec], row: Spec | None = None, filled: Mapping[str, Spec] = EMPTY
    ) -> None:
        """`filled` are the runs that use a column, with this row in them."""
        self._written, self._filled = written, filled
        self._row = "" if row is None else sha256(canonical(row))
        self._built: dict[str, RunSpec] = {}

    def named(self, name: str) -> RunSpec:
        if name not in self._built:
            spec = self._filled.get(name) or self._written.get(name)
            run = build_run(spec, self, name)._replace(row=self._row) if spec else RunSpec(name)
            if name in self._filled:
                run = run._replace(filled=sha256(canonical([spec, *(need.filled for need in run.needs)])))
            self._built[name] = run
        return self._built[name]


def build_run(spec: Spec, runs: Runs, name: str | None = None) -> RunSpec:
    command, accepted = spec.get("command", ()), spec.get("exit", _RUN.exit)
    command = command if isinstance(command, str) else tuple(command)
    if command and len(spec) == 1:  # the commonest run, of which a project may have thousands
        return RunSpec(name, command, written=spec)
    return RunSpec(
        name,
        command,
        cwd=spec.get("cwd"),
        stdin=spec.get("stdin"),
        env=spec.get("env", _RUN.env),
        inherit_env=_tuple(spec.get("inherit_env")),
        exit=_any_exit(command) if accepted == "any" else tuple(accepted),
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
        each=spec.get("each"),
        ready=_ready(spec["ready"]) if "ready" in spec else None,
        written=spec,
    )


def _any_exit(command: str | tuple[str, ...]) -> tuple[int, ...]:
    in_a_shell = isinstance(command, str) or "".join(command[:1]).endswith("sh")
    refused = (126, 127, *(_SIGNALS_IN_A_SHELL if in_a_shell else ()))
    return tuple(status for status in range(256) if status not in refused)


def _ready(spec: Spec) -> Ready:
    return Ready(spec.get("http"), spec.get("log"), _quantity(spec.get("within"), parse_duration) or Ready().within)


def build_case(lane: str, spec: Spec, location: Location, runs: Runs) -> Case:
    """The case as it is written, before `for_each` gives it an item."""
    check = check_named(spec["check"])
    subjects = {Role.OWN: _subject(spec, runs)}
    if check.second_subject and isinstance(second := spec.get(check.second_subject), dict):
        subjects[Role.SECOND] = _subject(second, runs)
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
        invariants=(invariant,) if isinstance(invariant := spec.get("invariant", ()), str) else tuple(invariant),
        stands_for=_tuple(spec.get("stands_for")),
        tags=tuple(spec.get("tags", ())),
        requires=_requires(spec),
        after=tuple(spec.get("after", ())),
        expect_fail=spec.get("expect_fail"),
        store=spec.get("store", True),
        waiver=Waiver(**spec["waive"]) if "waive" in spec else None,
        listed_items=tuple(items) if isinstance(items := spec.get("for_each"), list) else (),
        item_globs=tuple(items["glob"]) if isinstance(items, dict) else (),
    )


def _subject(spec: Spec, runs: Runs) -> Subject:
    written = spec.get("run")
    run = None if written is None else runs.named(written) if isinstance(written, str) else build_run(written, runs)
    if (
        run
        and run.each
        and spec.keys().isdisjoint(("file", "files", "format"))
        and spec.get("stream", "stdout") == "stdout"
    ):
        spec = {**spec, "format": "jsonl"}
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
    redact, form, numbers = spec.get("redact"), spec.get("canonical"), spec.get("numbers")
    return ViewSpec(
        spec.get("format"),
        spec.get("select"),
        spec.get("fields"),
        _tuple(spec.get("strip")),
        None if redact is None else tuple(map(_redaction, redact)),
        _tuple(spec.get("unordered")),
        None if form is None else CanonicalSpec(**form),
        spec.get("delimiter"),
        tuple(numbers) if isinstance(numbers, list) else numbers,
    )


def _redaction(rule: Spec) -> Redaction:
    return Redaction(rule["pattern"], rule.get("with", ""), rule.get("keys", False))


def _requires(spec: Spec) -> Requires | None:
    return Requires(**{kind: tuple(names) for kind, names in spec["requires"].items()}) if "requires" in spec else None


def _control(spec: Spec) -> Control:
    edit = Edit(**{"replacement" if key == "with" else key: value for key, value in spec["edit"].items()})
    return Control(spec["id"], edit, tuple(spec["fails"]), spec.get("message"))


def _tuple(values: list[Any] | None) -> tuple[Any, ...] | None:
    return None if values is None else tuple(values)


def _quantity(text: str | None, parse: Callable[[str], float]) -> Quantity | None:
    return None if text is None else Quantity(parse(text), text)
