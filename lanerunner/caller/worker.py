"""Answers the tasks of a job, one at a time."""

from __future__ import annotations

import os
import re
import sys
import time

from .functions import calling, imported
from .results import Resolver, as_json, decode, encode, plain, with_numbers
from .row_failures import CommandFailed, Returned, RowFailed, Stop, describe, print_traceback

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any, BinaryIO, NoReturn

    from .functions import Answer, Job

SEPARATOR = "\x1e"
"""Between the parts of a task: its number, the row, the picked values, and a kept answer with its time."""
TRACEBACKS = 10
"""How many of a worker's failed rows get a traceback on stderr."""
PAUSES = (0.5, 1.0, 2.0, 4.0, 8.0)
"""The most seconds before each further try of a row. Chance takes off up to half, so that workers fall out of step."""


class Worker:
    """Answers tasks one after another, and prints each line at once: if it dies, those so far tell at which row."""

    def __init__(self, job: Job, output: BinaryIO) -> None:
        self._job, self._output = job, output
        self._resolver = Resolver(job["max_output"])
        self._number = "0"
        self._failures = 0
        self._answer: Answer
        self._scorer: Any = None

    def run(self, argv: list[str], tasks: Iterable[str]) -> int:
        """Does the job, and returns the exit status."""
        try:
            self._load(argv)
            if self._job["workers"]:
                for task in tasks:
                    self._do(task)
            else:
                self._call_once()
        except Stop as stop:
            self._print(f"!{self._number} {encode(stop.args)}\n")
            return 1
        except BaseException as error:
            print_traceback(error)
            return 1
        return 0

    def _load(self, argv: list[str]) -> None:
        job = self._job
        if not job["call"]:
            from .row_command import starting

            self._answer = starting(job, argv)
        sys.path[:0] = job["path"]
        if job["call"]:
            self._answer = calling(job, self._resolver)
        if job["scorer"]:
            try:
                self._scorer = imported(job["scorer"])
            except (Exception, SystemExit) as error:
                _blame_scorer(error)

    def _call_once(self) -> None:
        try:
            self._print(as_json(self._answer("null", "")) + "\n")
        except Returned as error:
            raise Stop("returned", str(error)) from None

    def _do(self, task: str) -> None:
        self._number, row, picked, kept = task[:-1].split(SEPARATOR)
        if kept:
            mark = "="
            elapsed, _, output = kept.partition(" ")
        else:
            mark, output, seconds = self._tried(row, picked)
            elapsed = f"{seconds * 1000:.3f}"
        field = "output"
        if mark == "-":
            field = "error"
        head = f'{mark}{self._number} {{"input":{row},"{field}":{output}'
        score = ""
        try:
            if self._scorer and mark != "-":
                score = ',"score":' + self._score(row, output)
        finally:  # the answer may have been paid for
            self._print(f'{head}{score},"elapsed_ms":{elapsed}}}\n')

    def _tried(self, row: str, picked: str) -> tuple[str, str, float]:
        """Answers a row, again while `retry` matches. Gives the last try's mark, output or error, and seconds."""
        retries = 0
        while True:
            began = time.perf_counter()
            try:
                result = self._answer(row, picked)
                seconds = time.perf_counter() - began
                return "+", as_json(result), seconds
            except Exception as error:
                seconds = time.perf_counter() - began
                if retries == len(PAUSES) or not self._is_transient(error):
                    self._report(error)
                    return "-", encode(describe(error)), seconds
            self._print(f"~{self._number}\n")
            time.sleep(PAUSES[retries] * (1 - os.urandom(1)[0] / 512))
            retries += 1

    def _is_transient(self, error: Exception) -> bool:
        pattern = self._job["retry"]
        if not pattern:
            return False
        if isinstance(error, CommandFailed):
            return bool(re.search(pattern, describe(error)) or re.search(pattern, error.stderr, re.MULTILINE))
        return not isinstance(error, RowFailed) and bool(re.search(pattern, describe(error)))

    def _report(self, error: Exception) -> None:
        self._failures += 1
        if self._failures <= TRACEBACKS:
            print(f"row {self._number}:", end=" ", file=sys.stderr)
            print_traceback(error)

    def _score(self, row: str, output: str) -> str:
        """Scores an answer as JSON has it, so that a kept one scores the same."""
        try:
            score = self._scorer({"input": decode(row)[0], "output": decode(output)[0]})
            return as_json(with_numbers(plain(self._resolver.resolve(score))))
        except (Exception, SystemExit) as error:
            _blame_scorer(error)

    def _print(self, line: str) -> None:
        self._output.write(line.encode("utf-8", "backslashreplace"))
        self._output.flush()


def _blame_scorer(error: BaseException) -> NoReturn:
    print_traceback(error)
    raise Stop("scorer", describe(error))
