"""Profiles native code with Linux's `perf`."""

import os
import re
import shutil
import uuid
from pathlib import Path
from typing import NamedTuple

from lanerunner.process.spawn import Command, observe

_RECORD = ("record", "--quiet", "--no-buildid", "--no-buildid-cache", "--event", "cpu-clock:u", "--freq", "2000")
_HIT = re.compile(r"(?m)^\s*(\d+)\s+(\d+)\s+[0-9a-f]+ (.+?) \((/.*)\)$")
"""A line of `perf script`: the process, nanoseconds, an address, the symbol and its binary."""
_SOURCE_LINE = re.compile(r"(?m)^\s*(\d+)\s*\|(.+):([1-9]\d*)\s*$")


class Hit(NamedTuple):
    pid: int
    symbol: str
    binary: str


def works(folder: Path) -> bool:
    """Whether `perf` is installed, and the system lets this user record."""
    if not shutil.which("perf"):
        return False
    return _perf(folder, *_RECORD, "--output", str(folder / "trial"), "true") is not None


def recorded(command: Command, folder: Path) -> Command:
    """Changes a command so that `perf` records its whole process tree in `folder`."""
    output = folder / f"perf-{uuid.uuid4().hex}"
    program = command.executable or command.argv[0]
    argv = ["perf", *_RECORD, "--output", str(output), "--", program, *command.argv[1:]]
    return command._replace(argv=argv, executable=shutil.which("perf"))


def hits(folder: Path) -> dict[Hit, float]:
    """The CPU seconds that each process spent in each symbol."""
    seconds: dict[Hit, float] = {}
    for file in folder.glob("perf-*"):
        listed = _perf(folder, "script", "--input", str(file), "--fields", "pid,period,ip,sym,dso")
        for pid, nanoseconds, symbol, binary in _HIT.findall(listed or ""):
            if symbol != "[unknown]":
                hit = Hit(int(pid), symbol, binary)
                seconds[hit] = seconds.get(hit, 0.0) + int(nanoseconds) / 1e9
    return seconds


def source_of(symbol: str, folder: Path) -> tuple[str, int] | None:
    """The file and the line in which a symbol spent most of its time."""
    lines = []
    for file in folder.glob("perf-*"):
        columns = "--fields", "period,srcline", "--field-separator", "|", "--full-source-path"
        report = _perf(folder, "report", "--input", str(file), "--stdio", "--quiet", "--symbols", symbol, *columns)
        lines += [(int(period), path, int(line)) for period, path, line in _SOURCE_LINE.findall(report or "")]
    if not lines:
        return None
    return max(lines)[1:]


def _perf(folder: Path, *arguments: str) -> str | None:
    """What `perf` prints, or None if it fails. It gets no variable by which it could fetch debug information."""
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "LANE_OUT": str(folder)}
    ended = observe(Command(["perf", *arguments], str(folder), env), str(folder))
    if ended.exit_status:
        return None
    return os.fsdecode(ended.stdout.read())
