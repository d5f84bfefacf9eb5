"""The factors of `vary` that take more than a setting of the command: another folder, and time that passes."""

import os
import threading
from pathlib import Path

from lanerunner.checks.common.base import Attempt
from lanerunner.process import factors
from lanerunner.process.scratch import own_temp_folder
from lanerunner.trees.mirror import MAX_BYTES, MAX_FILES, Mirror
from lanerunner.trees.scratch_trees import MovedTree
from lanerunner.trees.trees import Tree
from lanerunner.units import show_size

APART = 2.1
"""Seconds after which even a zip file's time has moved on."""


class Variation:
    def __init__(self, scratch: str, halt: threading.Event) -> None:
        self._scratch, self._halt = scratch, halt
        self._mirrors: dict[Tree, tuple[MovedTree, Mirror] | None] = {}
        self._lock = threading.Lock()
        self._waited: set[int] = set()

    def obstacle(self, factor: str, tree: Tree) -> str | None:
        if factor == "path" and self._mirror(tree) is None:
            return f"the checkout is over {show_size(MAX_BYTES)} or {MAX_FILES:,} files, too much to copy"
        return factors.obstacle(factor)

    def _mirror(self, tree: Tree) -> tuple[MovedTree, Mirror] | None:
        with self._lock:
            if tree not in self._mirrors:
                moved = MovedTree(tree, Path(self._scratch, f"moved-{len(self._mirrors)}"))
                left_out = [os.path.dirname(self._scratch), own_temp_folder(), *moved.environments_inside()]
                mirror = Mirror(tree.top, moved.top, list(map(str, left_out)))
                if mirror.too_large():
                    self._mirrors[tree] = None
                else:
                    self._mirrors[tree] = moved, mirror
            return self._mirrors[tree]

    def tree_for(self, attempt: Attempt, tree: Tree) -> Tree:
        """Where an attempt runs."""
        copy = self._mirror_for(attempt, tree)
        if copy is None:
            return tree
        moved, _ = copy
        return moved

    def _mirror_for(self, attempt: Attempt, tree: Tree) -> tuple[MovedTree, Mirror] | None:
        """Even settings of `path` run in a copy of the checkout, and odd ones in place."""
        if dict(attempt.settings).get("path", 1) % 2:
            return None
        return self._mirror(tree)

    def prepare(self, run: int, attempt: Attempt, tree: Tree) -> None:
        """Updates the attempt's copy of the checkout, and for `clock` lets real time pass.

        libfaketime reaches neither static programs nor the times of new files.
        """
        settings = dict(attempt.settings)
        if "clock" in settings and not ("faketime" in settings and run in self._waited):
            self._waited.add(run)
            if self._halt.wait(APART):
                raise KeyboardInterrupt
        copy = self._mirror_for(attempt, tree)
        if copy:
            moved, mirror = copy
            with self._lock:
                mirror.update()
                moved.add_environments()
