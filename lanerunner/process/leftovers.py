"""Stops the processes that a killed lanerunner left running.

Two things prove that a process is such a one. Its `LANE_OUT` lies in the killed lanerunner's scratch folder, whose name
is random. Or it is in the session of a service that was noted there, with its id and the moment at which it started:
servers such as nginx and Redis overwrite their environment, and an id alone may have been given out again.
"""

import os
from pathlib import Path

from lanerunner.process import system, table
from lanerunner.process.table import Listed
from lanerunner.process.tracker import TRACKER

_SERVICES = "services"


def note_service(scratch: str, leader: int) -> None:
    process = table.processes().get(leader)
    if process:
        Path(scratch, _SERVICES).mkdir(exist_ok=True)
        Path(scratch, _SERVICES, _identity(process)).touch()


def _identity(process: Listed) -> str:
    return f"{system.pid_space()}-{process.pid}-{process.born}"


def stop_leftovers(scratch: Path) -> None:
    """Stops the processes that a killed lanerunner left. The scratch folder's owner must be known to have gone."""
    noted = {file.name for file in scratch.glob(f"{_SERVICES}/*")}
    sessions = {process.pid for process in table.processes().values() if _identity(process) in noted}

    def is_leftover(process: Listed) -> bool:
        return process.session in sessions or (table.variable(process.pid, "LANE_OUT") or "").startswith(f"{scratch}/")

    def find() -> list[Listed]:
        processes = table.processes()
        return table.with_descendants(filter(is_leftover, processes.values()), processes)

    # A command of the killed lanerunner may have started this one, which must not stop itself.
    if all(process.pid != os.getpid() for process in find()):
        TRACKER.stop_all(find)
