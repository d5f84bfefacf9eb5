"""Whether a file that a flag names may be written, and writing it. Asked before the run, which may be long."""

import os
from contextlib import suppress
from pathlib import Path

from lanerunner.checks.case_files import lane_that_reads
from lanerunner.cli.console import Console
from lanerunner.errors import LanerunnerError, explain
from lanerunner.files.disk import write_atomically
from lanerunner.model import Project
from lanerunner.reports.common import inert
from lanerunner.reports.kinds import is_report
from lanerunner.spec.lanes import load_lanes
from lanerunner.spec.project import lane_folders, lane_names
from lanerunner.spec.settings import SETTINGS_FILES

_HEAD = 4096


def check_destination(project: Project, path: Path, option: str) -> None:
    """Raises LanerunnerError if the file that an option names may not be written. Creates its folders."""
    if is_log(path):
        return
    role = _role(project, place_of(path))
    if role:
        raise LanerunnerError(f"{option}: {path} is {role}; name another place, such as one under .lanerunner/")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise LanerunnerError(f"{option}: can't create the folder of {explain(error, str(path))}") from None
    if path.is_dir():
        raise LanerunnerError(f"{option}: {path} is a folder; name a file")
    written = path if path.exists() else path.parent
    if not os.access(written, os.W_OK):
        raise LanerunnerError(f"{option}: can't write {path}")
    if not path.is_file():
        return
    if not _replaceable(path):
        kind = "an attestation" if option == "--attest" else "a report of lanerunner"
        raise LanerunnerError(f"{option}: {path} exists and is not {kind}; remove it, or name another file")
    lane = _reader(project, path)
    if lane:
        raise LanerunnerError(f"{option}: {path} is read by a case of the lane {lane}; name another file")


def deliver(path: Path, text: str) -> None:
    """Replaces a file, but adds to a log, where the text is made safe for a CI system."""
    stream = Console.writing_to(path)
    if stream:
        stream.write(inert(text))
    elif is_log(path):
        with path.open("ab") as log:
            log.write(inert(text).encode())
    else:
        write_atomically(path, text.encode())


def is_log(path: Path) -> bool:
    """Whether others write there too: stdout or stderr by any name, another descriptor, or GitHub's step summary."""
    summary = os.environ.get("GITHUB_STEP_SUMMARY")
    inherited = os.path.abspath(path.parent) in ("/dev/fd", "/proc/self/fd")
    return inherited or bool(Console.writing_to(path)) or str(path) == summary


def place_of(path: Path) -> Path:
    """One spelling for all that lead to a file: links followed, and lower case where the file system ignores case."""
    real = Path(os.path.realpath(path))
    probe = next((part for part in (real, *real.parents) if part.name != part.name.swapcase() and part.exists()), None)
    with suppress(OSError):
        if probe and probe.samefile(probe.with_name(probe.name.swapcase())):
            return Path(str(real).lower())
    return real


def _replaceable(file: Path) -> bool:
    """Whether the file is an earlier report or a placeholder, and so holds nobody's work."""
    head = _head(file)
    return (len(head) < _HEAD and head.strip() in (b"", b"[]", b"{}")) or is_report(head)


def _reader(project: Project, file: Path) -> str | None:
    """The lane that reads this file. An earlier report that a wildcard merely sweeps up is no input."""
    for name in lane_names(project):
        with suppress(LanerunnerError):
            lanes = load_lanes(project, [name])
            if lane_that_reads(project, lanes, file, wildcards=not is_report(_head(file))):
                return name
    return None


def _head(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(_HEAD)


def _role(project: Project, file: Path) -> str | None:
    """What the project has at this place, which no report may replace."""
    root = place_of(project.root)
    results = place_of(project.root / project.results)
    if file.parent == root and file.name in SETTINGS_FILES:
        return "for the project's settings"
    if file.parent == results and file.suffix == ".json":
        return "the place of a pin"
    lanes = lane_folders(project)
    if results in file.parent.parents:
        name = file.relative_to(results).parts[0].partition("@")[0]
        if name in lanes.values():
            return f"among the pinned results of {name}"
    for folder, name in lanes.items():
        if place_of(project.root / folder) in file.parents:
            return f"inside the lane {name}"
    return None
