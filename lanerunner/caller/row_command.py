"""Starts a command for a row."""

from __future__ import annotations

import os
import select
import sys
from subprocess import PIPE, Popen

from .pipes import CHUNK, TICK, rest_after_writing
from .row_failures import CommandFailed, Stop

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .functions import Answer, Job


def starting(job: Job, argv: list[str]) -> Answer:
    """Gives what starts the job's command for a row."""
    env = dict(os.environ)
    env.pop("LC_CTYPE", None)  # Python sets it at its start if the locale is C
    if job["locale"] is not None:
        env["LC_CTYPE"] = job["locale"]
    cwd = os.getcwd()

    def answer(row: str, _picked: str) -> str:
        process = Popen(argv, 0, job["executable"], stdin=PIPE, stdout=PIPE, stderr=PIPE, cwd=cwd, env=env)
        stdout, stderr = communicate(process, f"{row}\n".encode(), job["max_output"])
        status = process.returncode
        as_in_a_shell = status
        if status < 0:
            as_in_a_shell = 128 - status
        if as_in_a_shell not in job["exit"] or (status < 0 and job["any_exit"]):
            raise CommandFailed(status, stderr.decode("utf-8", "replace"))
        return stdout.decode("utf-8", "surrogateescape")

    return answer


def communicate(process: Popen[bytes], data: bytes, max_output: int) -> tuple[bytearray, bytearray]:
    """Feeds a process and reads it until it has ended, whoever else holds its pipes. Its stderr is passed on too."""
    assert process.stdin and process.stdout and process.stderr
    stdin, stdout, stderr = (pipe.fileno() for pipe in (process.stdin, process.stdout, process.stderr))
    received = {stdout: bytearray(), stderr: bytearray()}
    readers = [stdout, stderr]
    writers = [stdin]
    unsent = memoryview(data)
    os.set_blocking(stdin, False)
    with process:
        while readers or writers:
            ended = process.poll() is not None
            timeout = TICK
            if ended:
                timeout = 0
            readable, writable, _ = select.select(readers, writers, [], timeout)
            if ended and not readable:
                break
            if writable:
                unsent = rest_after_writing(stdin, unsent)
                if not unsent:
                    writers.clear()
                    process.stdin.close()
            for pipe in readable:
                chunk = os.read(pipe, CHUNK)
                received[pipe] += chunk
                if not chunk:
                    readers.remove(pipe)
                elif pipe == stderr:
                    sys.stderr.buffer.write(chunk)
                    sys.stderr.buffer.flush()
            if len(received[stdout]) + len(received[stderr]) > max_output:
                process.kill()
                raise Stop("max_output")
    return received[stdout], received[stderr]
