"""What lies among the lanes and is none: a spec that nothing runs, a folder that can't be read, a lone contract."""

import os
import shlex
from collections.abc import Collection
from functools import cache
from typing import NamedTuple

from lanerunner.data.views.show import bounded
from lanerunner.model import Location, Problem, Project
from lanerunner.spec import lane_globs
from lanerunner.spec.project import SPEC_NAMES, candidate_folders, excluded_folders, inside, lane_folders, wanted_globs
from lanerunner.units import plural


class NonLanes(NamedTuple):
    problems: list[Problem]
    """What may hide a lane. `verify` refuses these, and other commands warn of them."""
    contracts: list[str]
    """The folders that have a contract and no spec yet."""

    def contracts_line(self) -> list[str]:
        """One line that counts those contracts, or none."""
        if not self.contracts:
            return []
        count = plural(len(self.contracts), "contract")
        folders = ", ".join(bounded(self.contracts, 3))
        return [f"{count} with no cases.yaml yet, so not checked: {folders}"]

    def unproven(self) -> list[str]:
        """Lists the contracts without a spec, and the specs that were not run, for an attestation."""
        contracts = [f"{folder}/contract.md (no spec yet)" for folder in self.contracts]
        return [*contracts, *(f"{problem.location.file} (not run)" for problem in self.problems)]

    def warnings(self) -> list[str]:
        return [*(f"{problem.message}; {problem.next_step}" for problem in self.problems), *self.contracts_line()]


def non_lanes(project: Project, lanes: Collection[str] | None = None) -> NonLanes:
    """Searches the folders that hold the lanes. `lanes` are the lanes' own folders, if they are known."""
    if lanes is None:
        lanes = lane_folders(project)
    candidates = cache(lambda: candidate_folders(project))
    found = NonLanes([], [])
    for folder, files in sorted(_folders_among_lanes(project).items()):
        if folder in lanes:
            continue
        if files is None:
            if not inside(folder, lanes):
                found.problems.append(_unreadable(folder))
            continue
        spec = next((file for file in files if file.lower() in SPEC_NAMES), None)
        has_contract = "contract.md" in files
        if inside(folder, lanes) and not (spec and has_contract):
            continue
        if spec:
            found.problems.append(_not_run(project, folder, spec, misnamed=folder in candidates()))
        elif has_contract and folder in candidates() and not any(inside(lane, [folder]) for lane in lanes):
            found.contracts.append(folder)
    return found


def _unreadable(folder: str) -> Problem:
    message = f"{folder} can't be read, so a lane in it would not run"
    return Problem(None, message, Location(folder), f"make it readable: chmod u+rx {shlex.quote(folder)}")


def _not_run(project: Project, folder: str, spec: str, *, misnamed: bool) -> Problem:
    file = os.path.normpath(f"{folder}/{spec}")
    if misnamed:
        step = "rename it to cases.yaml"
    else:
        step = (
            f"lanes are the folders that match {', '.join(wanted_globs(project))}, so move it, or give the setting "
            f"`lanes` a glob for it; if it is no lane, add !{folder} to that setting"
        )
    return Problem(None, f"{file} is no lane's spec, so nothing runs it", Location(file), step)


def _folders_among_lanes(project: Project) -> dict[str, list[str] | None]:
    """Each folder, from the root, with the names of its files; None for one that can't be read."""
    root = str(project.root)
    skipped = excluded_folders(project)
    files_by_folder: dict[str, list[str] | None] = {}
    for top in {top for pattern in wanted_globs(project) for top in lane_globs.containers(root, pattern)}:
        for path, subfolders, files in os.walk(os.path.normpath(f"{root}/{top}")):
            folder = path[len(root) + 1 :] or "."
            files_by_folder[folder] = files
            for name in list(subfolders):
                below = os.path.normpath(f"{folder}/{name}")
                if below in skipped or lane_globs.is_foreign(f"{path}/{name}"):
                    subfolders.remove(name)
                elif not os.access(f"{path}/{name}", os.R_OK | os.X_OK, effective_ids=True):
                    subfolders.remove(name)
                    files_by_folder[below] = None
    return files_by_folder
