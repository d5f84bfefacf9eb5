"""`call` and `each`: the job that `caller/script.py` is given, and what its answers must look like."""

import itertools
import os
import re
import shutil
import sys
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from lanerunner.engine.commands import failure_of, last_words
from lanerunner.errors import CaseFailure, Crash, Mismatch, NoVerdict
from lanerunner.files.blob import Blob, BlobWriter, Document
from lanerunner.files.places import Places
from lanerunner.formats.canonical import compact
from lanerunner.formats.decode import DecodeError
from lanerunner.formats.json import parse_json
from lanerunner.formats.jsonl import lines_and_rows
from lanerunner.lane import RunSpec, ViewSpec
from lanerunner.process.spawn import Command, Observation
from lanerunner.units import plural
from lanerunner.views.paths import MISSING, Query, query
from lanerunner.views.reshape import is_path
from lanerunner.views.show import clip, outline, show
from lanerunner.views.view import format_for, undecodable, view_of

CALLER = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "caller", "script.py")
_SEPARATOR = b"\x1e"
_ELAPSED = b',"elapsed_ms":'


class Job(NamedTuple):
    command: Command
    file: Blob
    """The job, and then the rows. It is removed when nothing refers to it."""
    rows: int | None = None
    source: str = ""

    def row(self, index: int) -> bytes:
        return next(self.rows_from(index))

    def rows_from(self, index: int) -> Iterator[bytes]:
        with self.file.open() as lines:
            yield from (line[:-1].partition(_SEPARATOR)[0] for line in itertools.islice(lines, index + 1, None))


def job_for(spec: RunSpec, command: Command, places: Places) -> Job:
    """`command` is the run's own, or for `call` its interpreter."""
    picks: list[Query] = []
    if spec.call:
        arguments = spec.args if spec.args is not None else ["$"] if spec.each else []
        job: dict[str, Any] = {
            "call": spec.call,
            "path": [places.root, f"{places.root}/src", places.variables["LANE_DIR"]],
            "args": _template(arguments, places, picks if spec.each else None),
        }
    else:
        job = _command_job(spec, command)
        command = command._replace(argv=[sys.executable, "-I", "-S", "-X", "utf8"], executable=None)
    path, count = f"{places.variables['LANE_OUT']}.job", 0
    source = places.path(spec.each) if spec.each else ""
    with open(path, "wb") as stream:
        stream.write(compact(job | {"each": bool(source)}) + b"\n")
        for line, row in _rows(source, places.name(source)) if source else ():
            stream.write((line.strip().encode() or compact(row)) + (_picked(picks, row) if picks else b"") + b"\n")
            count += 1
    command, file = command._replace(argv=[*command.argv, CALLER, path]), Blob(path, owned=True)
    if source and not count:
        raise NoVerdict(f"each: {places.name(source)} has no rows, and no rows prove nothing")
    return Job(command, file, count, places.name(source)) if source else Job(command, file)


def _command_job(spec: RunSpec, command: Command) -> dict[str, Any]:
    program = command.executable or command.argv[0]
    path = command.env.get("PATH", os.defpath)
    if not shutil.which(os.path.join(command.cwd, program) if "/" in program else program, path=path):
        raise NoVerdict(f"{spec.title} can't start: {program} is not there, or is no program")
    return {
        "argv": list(command.argv),
        "executable": command.executable,
        "env": dict(command.env),
        "exit": spec.exit,
        "any_exit": spec.any_exit,
    }


def _template(value: Any, places: Places, picks: list[Query] | None) -> list[Any]:
    """The script follows names and indexes itself. Any other path is added to `picks`, and evaluated here."""
    if isinstance(value, list):
        return ["list", [_template(element, places, picks) for element in value]]
    if isinstance(value, Mapping):
        return ["mapping", {key: _template(member, places, picks) for key, member in value.items()}]
    if picks is None or not isinstance(value, str) or not is_path(value):
        return ["value", places.expand(value) if isinstance(value, str) else value]
    try:
        path = query(places.expand(value))
    except ValueError as error:
        raise NoVerdict(f"args: {error}") from None
    if re.fullmatch(r"\$(\.\w+|\[\d+\])*", path.text):
        return ["steps", [key or int(index) for key, index in re.findall(r"\.(\w+)|(\d+)", path.text)], value]
    picks.append(path)
    return ["picked", [str(len(picks) - 1)], value]


def _picked(picks: list[Query], row: Any) -> bytes:
    found = (pick.get(row) if pick.singular else [value for _, value in pick.find(row)] for pick in picks)
    return _SEPARATOR + compact({str(number): value for number, value in enumerate(found) if value is not MISSING})


def _rows(path: str, name: str) -> Iterator[tuple[str, Any]]:
    """JSON Lines are read a row at a time, and each comes with its line, which saves writing it again."""
    if not os.path.isfile(path):
        raise NoVerdict(f"each: there is no file {name} (paths start at the project's root)")
    try:
        if format_for(ViewSpec(), name, data=True) == "jsonl":
            yield from lines_and_rows(Blob(path))
        elif type(rows := view_of(Document(name, Blob(path)), ViewSpec(), data=True).value) is list:
            yield from (("", row) for row in rows)
        elif rows is not None:
            raise NoVerdict(f"each: expected a list of rows in {name}, got {outline(rows)}")
    except (DecodeError, Mismatch) as error:
        fault = undecodable(name, ViewSpec(), error) if isinstance(error, DecodeError) else error
        raise NoVerdict(f"each: {fault}", f"mend {name}; its extension says how it is read") from None
    except NoVerdict as failure:
        if "`delimiter" not in (failure.next_step or ""):
            raise
        raise NoVerdict(
            f"each: {failure}", "a run has no `delimiter`: give the file a first line such as `sep=;`"
        ) from None


def concluded(
    spec: RunSpec, job: Job, observation: Observation, scratch: str
) -> tuple[Observation, CaseFailure | None]:
    """What the run gave, and why its cases can't be judged on that, if they can't."""
    failure = failure_of(spec._replace(exit=(0,), any_exit=False), observation)
    answered = sum(1 for _ in _lines(observation.stdout))
    if answered < (job.rows or 1) and not failure:
        if observation.stopped_by and job.rows:
            return observation._replace(stdout=_padded(job, observation.stdout, answered, scratch)), None
        failure = Crash(f"{spec.title} ended its interpreter without a result{last_words(observation)}")
    if failure is None:
        return observation, None
    message = str(failure)
    if job.rows and answered < job.rows:
        where = f"row {answered + 1:,} of {job.rows:,} in {job.source}, {clip(job.row(answered).decode())}"
        message = f"at {where}, {message}"
    return observation, type(failure)(message, None if isinstance(failure, Crash) else failure.next_step)


def _lines(answers: Blob) -> Iterator[bytes]:
    """Without a last line that was cut short."""
    with answers.open() as stream:
        yield from (line for line in stream if line.endswith(b"\n"))


def _padded(job: Job, answers: Blob, answered: int, scratch: str) -> Blob:
    """The rows that a scored timeout left unanswered count as failed, or a pass rate would be that of a few."""
    writer = BlobWriter(scratch)
    for line in _lines(answers):
        writer.write(line)
    for row in job.rows_from(answered):
        writer.write(b'{"input":%s,"error":"the run was stopped at its timeout"%s0}\n' % (row, _ELAPSED))
    return writer.finish()


def without_times(answers: Blob, scratch: str) -> Blob:
    writer = BlobWriter(scratch)
    for line in _lines(answers):
        writer.write(line.rpartition(_ELAPSED)[0] + b"}\n")
    return writer.finish()


def failed_rows(spec: RunSpec, observation: Observation) -> Crash | None:
    """To a check that doesn't count rows, one with an `error` is a crash."""
    suspects = ((number, line) for number, line in enumerate(_lines(observation.stdout), 1) if b',"error":' in line)
    rows = ((number, parse_json(line.decode())) for number, line in suspects)
    failed = ((number, row) for number, row in rows if "error" in row)
    if (first := next(failed, None)) is None:
        return None
    (number, row), more = first, sum(1 for _ in failed)
    others = f" (and at {plural(more, 'other row')})" if more else ""
    return Crash(
        f"{spec.title} failed at row {number:,}, {show(row['input'])}{others}: {clip(row['error'], width=300)}"
        + (last_words(observation) if observation.stderr.size else ""),
        "mend it; to count failed rows instead, use the check `rows`",
    )
