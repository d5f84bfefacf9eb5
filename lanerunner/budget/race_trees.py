"""The scratch trees of a command's races. Both sides are made alike: a commit, with some of today's files over it."""

import os
from collections.abc import Collection, Iterable, Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import NamedTuple

from lanerunner.budget.bases import History
from lanerunner.files.reach import Reach
from lanerunner.model import Project
from lanerunner.trees import copying, git
from lanerunner.trees.scratch_trees import ScratchTree, at_commit
from lanerunner.trees.snapshot import Snapshot
from lanerunner.trees.trees import Tree


class Today:
    """The files of the tree that is being judged. Names are paths from its top."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree

    @cached_property
    def snapshot(self) -> Snapshot:
        return Snapshot.take(self.tree.project.root)

    @cached_property
    def files(self) -> dict[str, str]:
        return self.snapshot.files()

    def named_by(self, inputs: Sequence[Reach]) -> set[str]:
        """The files that these inputs match, and those to which their links lead."""
        paths = {path for reach in inputs for path in reach.existing()}
        return self._names([*paths, *map(os.path.realpath, paths)])

    def among(self, names: Collection[str], inputs: Sequence[Reach]) -> set[str]:
        """Those of the names that are inputs, whether or not today's tree has them."""
        paths = [f"{self.tree.top}/{name}" for name in names]
        matched = self._names(path for reach in inputs for path in reach.among(paths))
        return matched | self.named_by(inputs).intersection(names)

    def _names(self, paths: Iterable[str]) -> set[str]:
        return {os.path.relpath(path, self.tree.top) for path in paths if path.startswith(f"{self.tree.top}/")}

    def give(self, names: Iterable[str], tree: ScratchTree) -> None:
        """Makes these files of a scratch tree today's. One that is gone today is removed."""
        names = sorted(names)
        for name in names:
            copying.discard(tree.top, name)
        for name in names:
            for file in self._files_at(name):
                copying.copy_missing(self.tree.top, tree.top, file)

    def _files_at(self, name: str) -> list[str]:
        path = self.tree.top / name
        if path.is_symlink() or path.is_file():
            return [name]
        if (path / ".git").exists():
            return [f"{name}/{file}" for file in git.visible_files(path) if os.path.lexists(path / file)]
        return []


class Recipe(NamedTuple):
    """How one side's tree is made."""

    commit: str
    files: frozenset[str]
    """They come from today, before `setup`."""
    inputs: frozenset[str]
    """They come from today before `setup`, and again after `build`, which may have written them."""
    is_base: bool
    """Equal recipes still give each side a tree of its own."""


class RaceTrees:
    """Makes each tree once. Races run one at a time, since nothing starts beside a measured run."""

    def __init__(self, checkout: Project) -> None:
        self.checkout, self.history = checkout, History(checkout)
        self._today: Today | None = None
        self._made: dict[Recipe, ScratchTree] = {}
        self._stacks: dict[Recipe, ExitStack] = {}

    def today(self, judged: Tree) -> Today:
        """The files of the judged tree.

        `bisect` and `audit` judge one tree after another. The scratch trees that hold files of the last one then go.
        """
        if self._today is None or self._today.tree is not judged:
            self._remove([recipe for recipe in self._stacks if recipe.files or recipe.inputs or not recipe.is_base])
            self._today = Today(judged)
        return self._today

    def tree(self, recipe: Recipe) -> ScratchTree:
        """A prepared tree. Raises SetupFailed, and the same again without another try."""
        assert self._today
        is_new = recipe not in self._made
        if is_new:
            stack = self._stacks.setdefault(recipe, ExitStack())
            with_judged_settings = self._today.tree.project._replace(root=self.checkout.root)
            self._made[recipe] = stack.enter_context(at_commit(with_judged_settings, recipe.commit))
            self._today.give(recipe.files | recipe.inputs, self._made[recipe])
        tree = self._made[recipe]
        tree.require_submodules()
        tree.prepare()
        if is_new:
            self._today.give(recipe.inputs, tree)
        return tree

    def close(self) -> None:
        self._remove(list(self._stacks))

    def _remove(self, recipes: Iterable[Recipe]) -> None:
        with ExitStack() as stack:
            for recipe in recipes:
                self._made.pop(recipe, None)
                stack.push(self._stacks.pop(recipe))
