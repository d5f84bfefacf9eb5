"""Calls a function once, or calls a function or starts a command for each row, and prints the results as JSON.

This folder runs under the user's interpreter, so it uses only the standard library of Python 3.9. The argument is a
file from `engine/calls.py`: the job as JSON, which names a second file with a task for each row. Nothing of the
environment is in those files, so the words of a command follow as further arguments.

A `Worker` answers one task at a time. With `parallel`, this process forks several and feeds them; otherwise it is the
only worker. `engine/answers.py` reads what they print, and puts the rows in order. The first character says what a
line is:

    +7 {...}    row 7 was answered          =7 {...}    row 7 has its kept answer
    -7 {...}    row 7 failed                ~7          row 7 is tried again
    !7 [...]    the run stops at row 7, with the reason and its details

A single call prints its result alone, or a line with `!`.
"""

from __future__ import annotations

import json
import os
import sys

from .functions import builder
from .worker import Worker


def main() -> int:
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    file, *argv = sys.argv[1:]
    del sys.argv[1:]
    with open(file, encoding="utf-8") as stream:
        job = json.load(stream)
    job.update(builder(job["texts"])(None, None))
    with open(job["tasks"], encoding="utf-8", newline="\n") as tasks:
        if job["workers"] > 1:
            from .pool import Pool

            return Pool(job, argv, output).run(tasks)
        return Worker(job, output).run(argv, tasks)
