"""What lies among the lanes, looks like one, and is none."""

import os
from collections.abc import Collection, Iterator
from functools import cache

from lanerunner.model import Project
from lanerunner.spec import lane_globs
from lanerunner.spec.project import SPEC_NAMES, candidate_folders, excluded_folders, inside, lane_folders, wanted_globs


def strays(project: Project, lanes: Collection[str] | None = None) -> Iterator[str]:
    """A warning for each spec or contract among the lanes that nothing runs. `lanes` are their folders, if known."""
    root, lanes = str(project.root), lane_folders(project) if lanes is None else lanes
    candidates = cache(lambda: candidate_folders(project))
    tops = {top for pattern in wanted_globs(project) for top in lane_globs.containers(root, pattern)}
    for folder, files in sorted(dict(_folders_below(root, tops, excluded_folders(project))).items()):
        spec = next((file for file in files if file.lower() in SPEC_NAMES), None)
        if folder in lanes or (inside(folder, lanes) and not (spec and "contract.md" in files)):
            continue
        if spec and folder in candidates():
            yield f"{folder}/{spec} is no lane's spec, so nothing runs it; rename it to cases.yaml"
        elif spec:
            yield (
                f"{os.path.normpath(f'{folder}/{spec}')} is no lane's spec, so nothing runs it; lanes are the folders "
                f"that match {', '.join(wanted_globs(project))}, so move it, or give the setting `lanes` a glob for it"
            )
        elif "contract.md" in files and folder in candidates() and not any(inside(one, [folder]) for one in lanes):
            yield f"{folder} has a contract.md but no cases.yaml, so it is not a lane and nothing checks it"


def _folders_below(root: str, tops: Collection[str], skipped: Collection[str]) -> Iterator[tuple[str, list[str]]]:
    """Each folder from the root, with the names of its files."""
    for top in tops:
        for path, subfolders, files in os.walk(os.path.normpath(f"{root}/{top}")):
            folder = path[len(root) + 1 :] or "."
            subfolders[:] = (
                name
                for name in subfolders
                if os.path.normpath(f"{folder}/{name}") not in skipped and not lane_globs.is_foreign(f"{path}/{name}")
            )
            yield folder, files
