"""`call` and `each`: the job that `caller/jobs.py` is given."""

import itertools
import os
import re
import shutil
import sys
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from lanerunner.checks.registry import check_named
from lanerunner.data.formats.canonical import compact
from lanerunner.data.views.paths import MISSING, Query, query
from lanerunner.data.views.reshape import is_path
from lanerunner.data.views.variables import filled_pattern
from lanerunner.engine.commands import interpreter_of
from lanerunner.engine.plan import Run
from lanerunner.engine.row_source import read_rows
from lanerunner.errors import CaseFailure, NoVerdict
from lanerunner.files.blob import Blob
from lanerunner.files.places import Places
from lanerunner.lane import RunSpec
from lanerunner.process.spawn import Command

if TYPE_CHECKING:
    from lanerunner.state.kept_answers import KeptAnswers

CALLER = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "caller", "script.py")
_SEPARATOR = "\x1e"

Template = list[Any]
"""What the script builds a value from: a kind, and its content."""


class Job(NamedTuple):
    command: Command
    tasks: Blob
    """A line for each row. Like `file`, it is removed when nothing refers to it."""
    file: Blob
    rows: int
    """0 for a single call."""
    workers: int
    source: str
    kept: "KeptAnswers | None"

    def rows_from(self, number: int) -> Iterator[bytes]:
        """The JSON of the row with this number, from 1, and of those after it."""
        with self.tasks.open() as lines:
            for line in itertools.islice(lines, number - 1, None):
                yield line.split(_SEPARATOR.encode())[1]


def job_for(run: Run, command: Command, places: Places, kept: "KeptAnswers | None" = None) -> Job:
    """Writes a run's job. `command` is the run's own, or for `call` its interpreter."""
    spec = run.spec
    folder = places.variables["LANE_OUT"]
    templates = _Templates(places, has_rows=bool(spec.each))
    settings = _settings(spec, command, places, templates)
    source = ""
    if spec.each:
        source = places.name(places.path(spec.each))
    count = 0
    with open(f"{folder}.tasks", "w", encoding="utf-8", newline="\n") as stream:
        for task in _tasks(run, places, templates.picks, kept):
            stream.write(task)
            count += 1
    tasks = Blob(stream.name, owned=True)
    if spec.each and not count:
        selected = ""
        if spec.each_view.select:
            selected = f" that {spec.each_view.select} matches"
        raise NoVerdict(f"each: {source} has no rows{selected}, and no rows prove nothing")
    workers = min(spec.parallel, count)
    with open(f"{folder}.job", "wb") as file:
        file.write(compact(settings | {"tasks": stream.name, "workers": workers}))
    command = _through_script(spec, command, places, file.name)
    command = command._replace(env={**command.env, **templates.variables})
    return Job(command, tasks, Blob(file.name, owned=True), count, workers, source, kept)


def _through_script(spec: RunSpec, command: Command, places: Places, file: str) -> Command:
    """The command that starts the script. It needs the user's interpreter only to import the user's code."""
    if spec.call:
        return command._replace(argv=[*command.argv, CALLER, file])
    python = [sys.executable, "-I", "-S", "-X", "utf8"]
    if spec.scorer:
        python = [interpreter_of(spec, places)]
    return command._replace(argv=[*python, CALLER, file, *command.argv], executable=None)


def _settings(spec: RunSpec, command: Command, places: Places, templates: "_Templates") -> dict[str, Any]:
    texts = {
        "call": templates.function("call", spec.call),
        "scorer": templates.function("scorer", spec.scorer),
        "retry": templates.pattern(spec.retry),
        "raises": templates.pattern(spec.raises),
    }
    settings = {
        "texts": ["mapping", texts],
        "path": [places.root, f"{places.root}/src", places.variables["LANE_DIR"]],
        "max_output": command.max_output,
    }
    if spec.call:
        arguments = spec.args
        if arguments is None:
            arguments = ["$"] if spec.each else []
        return settings | {"args": templates.argument(arguments)}
    _require_program(spec, command)
    return settings | {
        "executable": command.executable,
        "locale": command.env.get("LC_CTYPE"),
        "exit": spec.exit,
        "any_exit": spec.any_exit,
    }


def _require_program(spec: RunSpec, command: Command) -> None:
    program = command.executable or command.argv[0]
    file = program
    if "/" in program:
        file = os.path.join(command.cwd, program)
    if not shutil.which(file, path=command.env.get("PATH", os.defpath)):
        raise NoVerdict(f"{spec.title} can't start: {program} is not there, or is no program")


class _Templates:
    """Makes the templates of one job."""

    def __init__(self, places: Places, *, has_rows: bool) -> None:
        self._places, self._has_rows = places, has_rows
        self.picks: list[Query] = []
        """The paths into a row that are evaluated here. The script follows only names and indexes."""
        self.variables: dict[str, str] = {}
        """For the script's environment: texts that hold a `${env:NAME}`, which must stay off the disk."""

    def function(self, key: str, written: str | None) -> Template:
        if written is None:
            return ["value", None]
        name = self._places.expand(written)
        if name.count(":") != 1:
            raise NoVerdict(f"{key}: {name} is not a module and a function, as in package.module:function")
        return self._text(written, name)

    def pattern(self, written: str | None) -> Template:
        if written is None:
            return ["value", None]
        return self._text(written, filled_pattern(written, self._places))

    def argument(self, value: Any) -> Template:
        if isinstance(value, list):
            return ["list", [self.argument(element) for element in value]]
        if isinstance(value, Mapping):
            return ["mapping", {key: self.argument(member) for key, member in value.items()}]
        if not isinstance(value, str):
            return ["value", value]
        if self._has_rows and is_path(value):
            return self._path(value)
        return self._text(value, self._places.expand(value))

    def _text(self, written: str, text: str) -> Template:
        if "${env:" not in written:
            return ["value", text]
        name = f"LANERUNNER_ARGUMENT_{len(self.variables)}"
        self.variables[name] = text
        return ["variable", name]

    def _path(self, written: str) -> Template:
        try:
            path = query(self._places.expand(written))
        except ValueError as error:
            raise NoVerdict(f"args: {error}") from None
        if "${env:" not in written and re.fullmatch(r"\$(\.\w+|\[\d+\])*", path.text):
            steps = [key or int(index) for key, index in re.findall(r"\.(\w+)|(\d+)", path.text)]
            return ["steps", steps, written]
        self.picks.append(path)
        return ["picked", [str(len(self.picks) - 1)], written]


def _tasks(run: Run, places: Places, picks: list[Query], kept: "KeptAnswers | None") -> Iterator[str]:
    """Gives a line for each row. The cases see each first: if none of them can be judged, no row is paid for."""
    spec = run.spec
    if not spec.each:
        return
    row_screens = (check_named(case.check).row_screen(case, places) for case in run.cases)
    screens = [screen for screen in row_screens if screen]
    unjudged = 0
    reuses = bool(kept and kept.reusable)
    for number, (line, row) in enumerate(read_rows(places.path(spec.each), spec.each_view, places), 1):
        for screen in screens.copy():
            try:
                screen(row)
            except CaseFailure:
                screens.remove(screen)
                unjudged += 1
                if unjudged == run.users:
                    raise
        line = line.strip()
        picked = answer = ""
        if picks:
            picked = _picked(picks, row)
        if kept and reuses:
            answer = kept.take(line)
        yield f"{number}{_SEPARATOR}{line}{_SEPARATOR}{picked}{_SEPARATOR}{answer}\n"


def _picked(picks: list[Query], row: Any) -> str:
    picked = {}
    for number, pick in enumerate(picks):
        if not pick.singular:
            picked[str(number)] = [match for _, match in pick.find(row)]
            continue
        value = pick.get(row)
        if value is not MISSING:
            picked[str(number)] = value
    return compact(picked).decode()
