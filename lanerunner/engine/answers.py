"""What `caller/jobs.py` prints: the answers are put in order, kept and counted as they arrive."""

import json
import re
import signal
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from lanerunner.checks.registry import check_named
from lanerunner.data.formats.decode import DecodeError
from lanerunner.data.formats.json import parse_json
from lanerunner.data.views.show import clip, show
from lanerunner.engine.calls import Job
from lanerunner.engine.commands import failure_of, last_words
from lanerunner.engine.listener import RowProgress
from lanerunner.engine.plan import Run
from lanerunner.errors import CaseFailure, Crash, Mismatch, NoVerdict
from lanerunner.files.blob import Blob, BlobWriter
from lanerunner.files.places import Places
from lanerunner.lane import RunSpec
from lanerunner.process.spawn import Observation
from lanerunner.units import plural

_ANSWERED, _REUSED, _RETRIED, _STOPPED = b"+=~!"
_NEXT_MARK, _OTHER_MARK = re.compile(rb"\n\+\d+ "), re.compile(rb"\n[^+]")
_ELAPSED = b',"elapsed_ms":'
_SAMPLE = 100
"""The running score is taken of so many rows, and of so many more each second."""


class Stop(NamedTuple):
    """Why the script ended the run."""

    row: int
    """0 if it was at no row."""
    reason: str
    detail: Any = None


class CallCounts(NamedTuple):
    """How one execution with `each` came by its answers."""

    rows: int
    retried_rows: int
    retries: int
    reused: int
    why_none_reused: str | None


def remarks_on(title: str, counts: Iterable[CallCounts | None], *, reuse: bool) -> Iterator[str]:
    """Says how many rows were retried and, under `--reuse`, how many answers were reused, in all these executions."""
    executions = [count for count in counts if count]
    retries = sum(count.retries for count in executions)
    if retries:
        rows = sum(count.retried_rows for count in executions)
        yield f"{title} retried {plural(rows, 'row')}, {plural(retries, 'time')} in all"
    if reuse and executions:
        reused = sum(count.reused for count in executions)
        answers = sum(count.rows for count in executions)
        remark = f"{title} reused {reused:,} of {plural(answers, 'answer')}"
        if len(executions) > 1:
            remark += f" in {len(executions)} executions"
        if executions[0].why_none_reused:
            remark += f": {executions[0].why_none_reused}"
        yield remark


class Answers:
    """The output of one execution of a job."""

    def __init__(self, run: Run, job: Job, places: Places, scratch: str) -> None:
        self._spec, self._job = run.spec, job
        self._ordered = BlobWriter(scratch)
        self._unfinished: list[bytes] = []
        self._next = 1
        self._waiting: dict[int, bytes] = {}
        """By number: the lines that came before their turn. The script bounds how many there are."""
        self._stop: Stop | None = None
        self._reused = self._retries = self._retried_rows = 0
        self._retrying: set[int] = set()
        self._score = _RunningScore(run, places)
        self._began = time.monotonic()

    def receive(self, chunk: bytes) -> bytes:
        """Takes a chunk of the script's stdout, and gives the lines whose turn has come."""
        whole, newline, rest = chunk.rpartition(b"\n")
        if not newline:
            self._unfinished.append(chunk)
            return b""
        text = b"".join([*self._unfinished, whole, newline])
        self._unfinished = [rest]
        if self._job.rows or text[0] == _STOPPED:
            text = self._in_order(text)
            self._score.add(text)
        self._ordered.write(text)
        return text

    def _in_order(self, text: bytes) -> bytes:
        if self._job.workers == 1 and text[0] == _ANSWERED and not _OTHER_MARK.search(text):
            return self._all_answered(text)
        new, ready, waiting = [], [], self._waiting
        for line in text.splitlines(keepends=True):
            head, _, rest = line.partition(b" ")
            mark, number = head[0], int(head[1:])
            if mark == _ANSWERED:
                new.append(rest)
            elif mark == _REUSED:
                self._reused += 1
            elif mark == _RETRIED:
                self._note_retry(number)
                continue
            elif mark == _STOPPED:
                self._stop = self._stop or Stop(number, *json.loads(rest))
                continue
            waiting[number] = rest
        while self._next in waiting:
            ready.append(waiting.pop(self._next))
            self._next += 1
        if new and self._job.kept:
            self._job.kept.add(b"".join(new))
        return b"".join(ready)

    def _all_answered(self, text: bytes) -> bytes:
        """Takes new answers that are already in order, all at once. This matters for many quick rows."""
        text, count = _NEXT_MARK.subn(b"\n", text.partition(b" ")[2])
        self._next += count + 1
        if self._job.kept:
            self._job.kept.add(text)
        return text

    def _note_retry(self, number: int) -> None:
        self._retries += 1
        if number not in self._retrying:
            self._retried_rows += 1
            self._retrying = {row for row in self._retrying if row >= self._next} | {number}

    @property
    def _done(self) -> int:
        return self._next - 1 + len(self._waiting)

    def progress(self) -> RowProgress:
        """Estimates the time left from the mean time of the rows that were called so far."""
        called = self._done - self._reused
        to_call = self._job.rows
        if self._job.kept:
            to_call -= self._job.kept.taken
        left = None
        if called:
            seconds_per_row = (time.monotonic() - self._began) / called
            left = seconds_per_row * (to_call - called)
        return RowProgress(self._done, self._job.rows, self._score.mean, left)

    def counts(self) -> CallCounts:
        why_none = self._job.kept.why_none if self._job.kept else None
        return CallCounts(self._job.rows, self._retried_rows, self._retries, self._reused, why_none)

    def concluded(self, observation: Observation) -> tuple[Observation, CaseFailure | None]:
        """Gives the observation with the ordered lines as its stdout, and the run's failure if it has one."""
        spec, job, stop = self._spec, self._job, self._stop
        if stop and stop.detail == -signal.SIGTERM and observation.stopped_by:
            stop = None  # the worker was only the first to be stopped
        scores_timeout = observation.stopped_by == "timeout" and spec.score_on_timeout and not stop
        self._write_rest(pad=scores_timeout)
        observation = observation._replace(stdout=self._ordered.finish())
        if scores_timeout and job.rows:
            return observation, None
        complete = observation.stdout.size > 0
        if job.rows:
            complete = self._next > job.rows
        failure = _failure(spec, observation, stop, complete=complete)
        if failure is None:
            return observation, None
        message = str(failure)
        number = stop.row if stop else self._next
        if 1 <= number <= job.rows:
            row = clip(next(job.rows_from(number)).decode())
            message = f"at row {number:,} of {job.rows:,} in {job.source}, {row}, {message}"
        next_step = None if isinstance(failure, Crash) else failure.next_step
        return observation, type(failure)(message, next_step)

    def _write_rest(self, *, pad: bool) -> None:
        """Writes the lines that wait behind an unanswered row. With `pad`, each unanswered row gets an `error`."""
        if not pad:
            for number in sorted(self._waiting):
                self._ordered.write(self._waiting[number])
            return
        for number, row in enumerate(self._job.rows_from(self._next), self._next):
            failed = b'{"input":%s,"error":"the run was stopped at its timeout"%s0}\n' % (row, _ELAPSED)
            self._ordered.write(self._waiting.get(number, failed))


def _failure(spec: RunSpec, observation: Observation, stop: Stop | None, *, complete: bool) -> CaseFailure | None:
    match stop:
        case Stop(reason="scorer"):
            return NoVerdict(
                f"the scorer {spec.scorer} failed: {clip(stop.detail, width=300)}{last_words(observation)}",
                "mend it, and run again with --reuse, which scores the kept answers",
            )
        case Stop(reason="returned"):
            return Mismatch(f"{spec.call}: {clip(stop.detail, width=300)}")
        case Stop(reason="max_output"):
            observation = observation._replace(stopped_by="max_output")
        case Stop(reason="died"):
            observation = observation._replace(exit_status=stop.detail, stopped_by=None)
    failure = failure_of(spec._replace(exit=(0,), any_exit=False), observation)
    if failure is None and (stop or not complete):
        return Crash(f"{spec.title} ended its interpreter without a result{last_words(observation)}")
    return failure


class _RunningScore:
    """The pass rate so far under the first case that counts rows, or else the mean `score`. It is only shown."""

    def __init__(self, run: Run, places: Places) -> None:
        self._run, self._places = run, places
        self._measure: Callable[[Any], Any] | None = None
        self._is_on = not run.measured
        self._began = time.monotonic()
        self._sampled = self._count = 0
        self._total = 0.0

    @property
    def mean(self) -> float | None:
        if not self._count:
            return None
        return self._total / self._count

    def add(self, text: bytes) -> None:
        room = int(_SAMPLE * (1 + time.monotonic() - self._began)) - self._sampled
        if not (text and room and self._is_on):
            return
        try:
            self._measure = self._measure or self._chosen_measure()
            if self._measure is None:
                self._is_on = False
                return
            for line in text.split(b"\n", room)[:-1]:
                self._sampled += 1
                value = self._measure(parse_json(line.decode()))
                with suppress(TypeError, ValueError, OverflowError):
                    self._total += float(value)
                    self._count += 1
        except (CaseFailure, DecodeError):  # the case will say so
            self._is_on = False

    def _chosen_measure(self) -> Callable[[Any], Any] | None:
        for case in self._run.cases:
            test = check_named(case.check).row_test(case, self._places)
            if test:
                return test
        if self._run.spec.scorer:
            return lambda line: line.get("score")
        return None


def _lines(answers: Blob) -> Iterator[bytes]:
    with answers.open() as stream:
        yield from stream


def without_times(answers: Blob, scratch: str) -> Blob:
    """Drops each line's `elapsed_ms`, which would make every digest differ."""
    writer = BlobWriter(scratch)
    for line in _lines(answers):
        writer.write(line.rpartition(_ELAPSED)[0] + b"}\n")
    return writer.finish()


def failed_rows(spec: RunSpec, observation: Observation) -> Crash | None:
    """Makes a crash of the first row with an `error`, for a check that doesn't count rows."""
    failed = _rows_with_errors(observation.stdout)
    first = next(failed, None)
    if first is None:
        return None
    number, row = first
    more = sum(1 for _ in failed)
    others = ""
    if more:
        others = f" (and at {plural(more, 'other row')})"
    message = f"{spec.title} failed at row {number:,}, {show(row['input'])}{others}: {clip(row['error'], width=300)}"
    if observation.stderr.size:
        message += last_words(observation)
    return Crash(message, "mend it; to count failed rows instead, use the check `rows`")


def _rows_with_errors(answers: Blob) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(_lines(answers), 1):
        if b',"error":' in line:
            row = parse_json(line.decode())
            if "error" in row:
                yield number, row
