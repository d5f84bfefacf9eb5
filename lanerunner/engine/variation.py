"""The factors of `vary` that take more than a setting of the command: another folder, and time that passes."""

import os
import threading
from pathlib import Path

from lanerunner.checks.common.base import Attempt
from lanerunner.model import Project
from lanerunner.process import factors
from lanerunner.process.python_path import python_path
from lanerunner.process.scratch import own_temp_folder
from lanerunner.units import show_size
from lanerunner.vcs import git
from lanerunner.vcs.installs import origins, outdated_installs
from lanerunner.vcs.mirror import MAX_BYTES, MAX_FILES, Mirror

APART = 2.1
"""Seconds after which even a zip file's time has moved on."""


class Variation:
    def __init__(self, scratch: str, halt: threading.Event) -> None:
        self._scratch, self._halt = scratch, halt
        self._mirrors: dict[Project, Mirror | None] = {}
        self._lock = threading.Lock()
        self._waited: set[int] = set()

    def obstacle(self, factor: str, tree: Project) -> str | None:
        if factor == "path" and self._mirror(tree) is None:
            return f"the checkout is over {show_size(MAX_BYTES)} or {MAX_FILES:,} files, too much to copy"
        return factors.obstacle(factor)

    def _mirror(self, tree: Project) -> Mirror | None:
        with self._lock:
            if tree not in self._mirrors:
                top, left_out = git.top_of(tree.root), [os.path.dirname(self._scratch), str(own_temp_folder())]
                mirror = Mirror(top, Path(self._scratch, f"moved-{len(self._mirrors)}", f"other-{top.name}"), left_out)
                self._mirrors[tree] = None if mirror.too_large() else mirror
            return self._mirrors[tree]

    def tree_for(self, attempt: Attempt, tree: Project) -> Project:
        """The copy's own code comes first on PYTHONPATH, since an editable install would lead back."""
        if (mirror := self._mirror_for(attempt, tree)) is None:
            return tree
        root = mirror.target / tree.root.relative_to(mirror.source)
        with self._lock:
            others = () if tree.python_path else origins(outdated_installs(tree.root), mirror.source)
            paths = python_path(root, mirror.source, mirror.target, mirror.target.parent, others)
        return tree._replace(root=root, python_path=(*paths, *tree.python_path))

    def _mirror_for(self, attempt: Attempt, tree: Project) -> Mirror | None:
        """Even settings of `path` run in a copy of the checkout, and odd ones in place."""
        return None if dict(attempt.settings).get("path", 1) % 2 else self._mirror(tree)

    def prepare(self, run: int, attempt: Attempt, tree: Project) -> None:
        """For `clock`, real time passes too: libfaketime reaches neither static programs nor the times of new files."""
        settings = dict(attempt.settings)
        if "clock" in settings and not ("faketime" in settings and run in self._waited):
            self._waited.add(run)
            if self._halt.wait(APART):
                raise KeyboardInterrupt
        if mirror := self._mirror_for(attempt, tree):
            with self._lock:
                mirror.update()
