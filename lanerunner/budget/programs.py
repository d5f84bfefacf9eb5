"""Notes, from the sampler's looks at a process tree, which programs ran, and which of them worked or slept."""

import os
from collections import defaultdict
from collections.abc import Mapping

from lanerunner.budget.records import ProgramTimes
from lanerunner.process import system

_SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".pl", ".php", ".lua", ".jar", ".R")
_CALLER = "/lanerunner/caller/script.py"
"""The script behind `call`, whose name means nothing to a user."""
_SETTLED = 3
"""A process that is gone this many samples before the tree's end was not just stopped because the work was done."""


class ProgramLog:
    """Collects the ProgramTimes of one run."""

    def __init__(self) -> None:
        self.programs: set[str] = set()
        """The real paths of the executables and scripts that were seen."""
        self._names: dict[tuple[int, str], str] = {}
        self._working: defaultdict[str, float] = defaultdict(float)
        self._sleeping: defaultdict[str, float] = defaultdict(float)
        self._timed: dict[int, tuple[float, float, str]] = {}
        """For each process in a timed sleep: its CPU time, by which a waking shows, the seconds so far, its name."""
        self._finished: list[tuple[int, float, str]] = []
        self._samples = 0

    def note(self, tree: Mapping[int, system.ProcessState], services: set[int], seconds: float) -> None:
        """Adds one sample. `tree` is how it looked at the end of these seconds."""
        self._samples += 1
        names = {pid: self._name(pid, state) for pid, state in tree.items()}
        for pid, state in tree.items():
            if runnable := state.threads.count("R"):
                self._working[names[pid]] += seconds * runnable
        timed = {pid for pid, state in tree.items() if state.threads == "S" and system.sleeps_on_a_timer(pid)}
        living = [pid for pid, state in tree.items() if state.threads != "Z"]
        if living and not any("R" in state.threads for state in tree.values()):
            self._sleeping[names[max(living, key=lambda pid: (pid in timed, pid not in services, pid))]] += seconds
        self._note_timed_sleeps(timed, services, names, seconds)

    def _note_timed_sleeps(self, timed: set[int], services: set[int], names: dict[int, str], seconds: float) -> None:
        """Closes the timed sleeps that have ended, and adds these seconds to those that go on."""
        for pid, (cpu, slept, name) in list(self._timed.items()):
            if pid not in timed or system.cpu_time(pid) != cpu:
                del self._timed[pid]
                self._finished.append((self._samples, slept, name))
        for pid in timed - services:
            cpu, slept, name = self._timed.get(pid) or (system.cpu_time(pid), -seconds / 2, names[pid])
            self._timed[pid] = cpu, slept + seconds, name

    def _name(self, pid: int, state: system.ProcessState) -> str:
        """The program, with its script if it is an interpreter."""
        if (pid, state.name) not in self._names:
            executable, folder, words = system.program_of(pid)
            first = next((word for word in words[1:] if not word.startswith("-")), "")
            path = os.path.realpath(os.path.join(folder, first))
            is_script = os.path.isfile(path) and (first.endswith(_SCRIPTS) or os.access(path, os.X_OK))
            is_script &= not path.endswith(_CALLER)
            if executable:
                self.programs.add(executable)
            script = ""
            if is_script:
                self.programs.add(path)
                script = os.path.basename(first)
            name = script
            if not script.startswith(state.name):
                name = f"{state.name} {script}"
            if not words:  # in the middle of starting or ending
                return state.name
            self._names[pid, state.name] = name.strip()
        return self._names[pid, state.name]

    def times(self) -> ProgramTimes:
        finished = [(slept, name) for sample, slept, name in self._finished if sample <= self._samples - _SETTLED]
        return ProgramTimes(dict(self._working), dict(self._sleeping), max(finished, default=(0.0, "")))
