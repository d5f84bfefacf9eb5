"""Scratch trees: a commit, what is staged, or the project as it is, in a temporary folder.

A scratch tree is closed. No variable, program, link or Python import leads from it to the checkout, which is only read.
"""

import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path

from lanerunner.errors import explain
from lanerunner.files import globs
from lanerunner.files.places import is_environment
from lanerunner.model import STATE_FOLDER, Project, Unchecked
from lanerunner.process.scratch import own_temp_folder, scratch_folder
from lanerunner.process.spawn import Command
from lanerunner.trees import clones, copying, git
from lanerunner.trees.overlays import Overlays, write_launcher
from lanerunner.trees.top import environment_around, top_of
from lanerunner.trees.trees import SetupFailed, Tree

_LONGEST_CHAIN = 40
"""Of links, as Linux has it."""
_NEVER_MOVED = ("TMPDIR", "TEMP", "TMP", "LANE_CHECKOUT")
_PATH_IN_TEXT = r"""(?:^|(?<=[\s=,;'"])|(?<=-[ILF]))/*{}(?![^/\s,;'"])[^\s,;'"]*"""
"""A folder and what follows it: alone, after a flag such as `-I` or `--from=`, or in a URL."""


class ScratchTree(Tree):
    """A tree in a temporary folder. The functions below fill one."""

    is_scratch = True

    def __init__(self, checkout: Project, folder: Path, source: Path | None = None) -> None:
        """An empty tree in `folder`. `source` is the top of what it copies: by default, the checkout's."""
        super().__init__(checkout, folder)
        self.source = source or top_of(checkout.root)
        self.top = folder / "tree" / (self.source.name or "project")
        self.project = checkout._replace(root=self.top / checkout.root.relative_to(self.source))
        self.project.root.mkdir(parents=True)
        self.missing: list[str] = []
        """Why each submodule that could not be had is absent."""
        self.borrowed: list[Path] = []
        """What `borrow` names, and what `setup` linked to, by its place in the checkout."""
        self.not_borrowed: list[str] = []
        """The entries of `borrow` that match nothing in the checkout."""
        self.relinked: list[Path] = []
        """The commit's links into the checkout, which were turned to lead into the tree."""
        self.probe: Callable[[Command], Command] | None = None
        """While a race profiles this tree: what makes a command record its profile."""
        self._moved: dict[str, str] = {}

    def add(self, paths: Iterable[str | Path]) -> None:
        """Copies from the checkout those files under these paths that the tree lacks. Paths start at the root."""
        for name in self._names(paths):
            for file in copying.files_under(self.source, name):
                copying.copy_missing(self.source, self.top, file)

    def discard(self, paths: Iterable[str | Path]) -> None:
        for name in self._names(paths):
            copying.discard(self.top, name)

    def replace(self, paths: Iterable[str | Path]) -> None:
        """Makes these files and folders the checkout's."""
        paths = list(paths)
        self.discard(paths)
        self.add(paths)

    def _names(self, paths: Iterable[str | Path], *, beside: bool = False) -> Iterator[str]:
        """The paths from the top. Those outside the checkout are dropped; `beside` keeps those in its parent folder."""
        for path in paths:
            place = Path(os.path.normpath(self.checkout.root / path))
            if place.is_relative_to(self.source):
                yield str(place.relative_to(self.source))
            elif beside and self.source.parent in place.parents:
                yield os.path.relpath(place, self.source)

    def require_submodules(self) -> None:
        """Raises SetupFailed if one could not be had."""
        if self.missing:
            raise SetupFailed(self.missing[0])

    def prepare(self, edit: Callable[[], None] | None = None, *, names_checkout: bool = True) -> None:
        """Applies `borrow`, `setup` and `build`, unless that is done. Raises SetupFailed.

        A control's `edit` comes just before the last of those commands.
        Unless `names_checkout`, $LANE_CHECKOUT is the tree's own root.
        """
        named = self.checkout.root if names_checkout else self.project.root
        self._once(lambda: self._set_up(edit, named))

    def _set_up(self, edit: Callable[[], None] | None, checkout: Path) -> None:
        setup, build = self.project.setup, self.project.build
        self._borrow()
        if edit and not build:
            edit()
        if setup:
            self._run_step("setup", setup, self.enclose, LANE_CHECKOUT=str(checkout))
            self._replace_links()
        self.add_environments()
        if edit and build:
            edit()
        if build:
            self._run_step("build", build, self.enclose)

    def _borrow(self) -> None:
        root = globs.escape(str(self.checkout.root))
        matched = set()
        for pattern in self.project.borrow:
            paths = {Path(os.path.normpath(path)) for path in globs.matches(f"{root}/{pattern}", folders=True)}
            if not paths:
                self.not_borrowed.append(pattern)
            matched |= paths
        for path in sorted(matched):
            if self.source.parent not in path.parents or path == self.source:
                raise SetupFailed(f"borrow: {path} lies neither in the checkout nor beside it")
            if not any(map(path.is_relative_to, self.borrowed)):
                self.borrowed.append(path)
        self.add_ignored(self.borrowed)

    def add_ignored(self, paths: Iterable[str | Path]) -> None:
        """Like `add`, for only the files that git ignores: any other is the commit's to have or lack."""
        for name in self._names(paths, beside=True):
            if is_environment(self.source / name):
                self._add_environment(self.source / name)
                continue
            try:
                for file in copying.files_under(self.source, name):
                    if file not in self._not_ignored:
                        copying.copy_missing(self.source, self.top, file)
            except OSError as error:
                raise SetupFailed(f"a scratch tree can't borrow {explain(error)}") from None

    @cached_property
    def _not_ignored(self) -> set[str]:
        if not git.in_repository(self.source):
            return set()
        return set(git.visible_files(self.source))

    def _replace_links(self) -> None:
        """Where `setup` linked to the checkout, borrows what git ignores, and leads any other link into the tree."""
        links = []
        for folder, folders, files in os.walk(self.top):
            links += [Path(folder, name) for name in (*folders, *files) if os.path.islink(f"{folder}/{name}")]
        for link in links:
            real = Path(os.path.realpath(link))
            if self._moved_path(str(real)) != str(real):
                name = str(real.relative_to(self.source))
                link.unlink()
                self.borrowed.append(real)
                self.add_ignored([real])
                if not os.path.lexists(link):
                    link.symlink_to(self.top / name)
            elif is_environment(real) and real.is_relative_to(self.source):
                link.unlink()
                link.symlink_to(self._overlay_of(real))

    def relink(self) -> None:
        """Points into this tree each committed link that leads to the checkout by an absolute path."""
        for entry in git.records(self.top, "ls-files", "--stage"):
            if not entry.startswith(git.LINK):
                continue
            link = self.top / entry.partition("\t")[2]
            if not link.is_symlink():
                continue
            text = os.readlink(link)
            if self._moved_path(text) != text:
                link.unlink()
                link.symlink_to(self._moved_path(text))
                self.relinked.append(link)

    def add_environments(self) -> None:
        for environment in self.environments_inside():
            self._add_environment(environment)

    def environments_inside(self) -> set[Path]:
        """The user's environments that lie in the checkout."""
        candidates = [*self.environments(), *(Path(entry).resolve() for entry in os.get_exec_path())]
        return {environment for path in candidates if (environment := environment_around(path, self.source))}

    def _add_environment(self, environment: Path) -> None:
        """Lets a command find an environment where the checkout has it, as `.venv/bin/python` does."""
        name = str(environment.relative_to(self.source))
        if not os.path.lexists(self.top / name):
            copying.cut_links(self.top, name)
            (self.top / name).parent.mkdir(parents=True, exist_ok=True)
            (self.top / name).symlink_to(self._overlay_of(environment))
            if (self.top / ".git/info").is_dir():  # a pattern such as `.venv/` doesn't match a link
                with (self.top / ".git/info/exclude").open("ab") as patterns:
                    patterns.write(os.fsencode(f"\n/{name}\n"))

    def _overlay_of(self, environment: Path) -> Path:
        """The tree's overlay for an environment, or the environment itself if it has no Python."""
        asking = Command((), str(self.project.root), self.inherited)
        return self._python.over(environment / "bin", asking) or environment

    @cached_property
    def _python(self) -> Overlays:
        root = self.project.root
        return Overlays(self.folder / "python", self.top, self.installs, self.source, [root / "src", root])

    def unchecked(self) -> Iterator[Unchecked]:
        """Nothing: a scratch tree never loads an installed copy of the checkout's code."""
        return iter(())

    def enclose(self, command: Command) -> Command:
        env = dict(command.env)
        for name, value in command.env.items():
            if name not in _NEVER_MOVED:
                env[name] = self.moved(value)
        with self._lock:
            python, launchers = self._python, self._launchers
        search_path = self.moved(self.inherited.get("PATH", os.defpath))
        executable = None
        if "PATH" in env:
            env["PATH"] = os.pathsep.join([*launchers, env["PATH"]])
        elif "/" not in command.argv[0]:
            executable = shutil.which(command.argv[0], path=os.pathsep.join([*launchers, search_path]))
        argv = [self.moved(word) for word in command.argv]
        command = python.enclose(command._replace(env=env, argv=argv, executable=executable))
        if self.probe:
            return self.probe(command)
        return command

    @cached_property
    def _launchers(self) -> list[str]:
        """A folder for PATH, if a program there is a link into the checkout, as `npm link` makes."""
        folder = self.folder / "launchers"
        for directory in dict.fromkeys(os.get_exec_path()):
            if self._moved_path(directory) != directory:
                continue
            for name, target in _links_in(directory):
                if not target.startswith(f"{self.source}/"):
                    continue
                program = self._moved_path(target)
                if program != target and shutil.which(name) == os.path.join(directory, name):
                    folder.mkdir(exist_ok=True)
                    write_launcher(folder / name, Path(program))
        if not folder.exists():
            return []
        return [str(folder)]

    def moved(self, text: str) -> str:
        if "/" not in text:
            return text
        if text not in self._moved:
            self._moved[text] = os.pathsep.join(map(self._moved_entry, text.split(os.pathsep)))
        return self._moved[text]

    def _moved_entry(self, entry: str) -> str:
        def replacement(match: re.Match[str]) -> str:
            slashes, _, rest = match[0].partition(str(self.source))
            return slashes + self._moved_path(f"{self.source}{rest}")

        named = re.sub(_PATH_IN_TEXT.format(re.escape(str(self.source))), replacement, entry)
        if named != entry:
            return named
        return self._moved_path(entry)

    def _moved_path(self, path: str) -> str:
        """Its place in the tree, if it is absolute and leads into the checkout. Installed environments stay."""
        if not path.startswith("/") or "\0" in path:
            return path
        place = Path(os.path.normpath(path))
        if not place.is_relative_to(self.source):
            place = Path(os.path.realpath(path))
        if not place.is_relative_to(self.source) or place.is_relative_to(self.folder):
            return path
        inside = place.relative_to(self.source)
        if STATE_FOLDER in inside.parts or own_temp_folder().name in inside.parts:
            return path
        if environment_around(place, self.source):
            return path
        moved = str(self.top / inside)
        if path.endswith("/"):
            moved += "/"
        return moved


def _links_in(folder: str) -> Iterator[tuple[str, str]]:
    """The name and the real path of each link in a folder. Hundreds lead to a few folders, each resolved once."""
    real_folder = cache(os.path.realpath)
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in filter(os.DirEntry.is_symlink, entries):
            path = entry.path
            for _ in range(_LONGEST_CHAIN):
                parent, name = os.path.split(os.path.join(os.path.dirname(path), os.readlink(path)))
                path = f"{real_folder(parent)}/{name}"
                if not os.path.islink(path):
                    yield entry.name, path
                    break


class MovedTree(ScratchTree):
    """Another tree, as it is built, at another path. Its maker fills it."""

    def __init__(self, original: Tree, folder: Path) -> None:
        super().__init__(original.project, folder, original.top)
        self.checkout, self._original = original.checkout, original
        self.top = self.top.rename(self.top.with_name(f"other-{self.top.name}"))
        self.project = self.project._replace(root=self.top / original.project.root.relative_to(original.top))

    def enclose(self, command: Command) -> Command:
        return super().enclose(self._original.enclose(command))

    def moved(self, text: str) -> str:
        return super().moved(self._original.moved(text))

    @cached_property
    def _python(self) -> Overlays:
        """Installed copies that the original keeps are kept here too."""
        return Overlays(self.folder / "python", self.top, (), self.source, keeps_compiled=True)


@contextmanager
def empty(checkout: Project, source: Path | None = None) -> Iterator[ScratchTree]:
    """A tree without files. It never lies in the checkout, where Node would find packages in the folders above it."""
    temp = own_temp_folder()
    if temp.is_relative_to(top_of(checkout.root)):
        temp = own_temp_folder("/tmp")
    with scratch_folder(temp / "trees") as folder:
        yield ScratchTree(checkout, folder, source)


@contextmanager
def at_commit(checkout: Project, commit: str, *, fetch_all: bool = False) -> Iterator[ScratchTree]:
    """Exactly that commit. It has the submodules that the user has cloned, or with `fetch_all` every one."""
    with empty(checkout) as tree:
        tree.missing = clones.check_out(tree.source, tree.top, commit, fetch_all=fetch_all)
        _close_links(tree)
        yield tree


@contextmanager
def staged(checkout: Project) -> Iterator[ScratchTree]:
    """In a hook of `git commit`: what is about to be committed."""
    with empty(checkout) as tree:
        tree.missing = clones.check_out_staged(tree.source, tree.top)
        _close_links(tree)
        yield tree


def _close_links(tree: ScratchTree) -> None:
    tree.relink()
    copying.cut_links(tree.top, str(tree.project.root.relative_to(tree.top) / "any"))
    tree.project.root.mkdir(parents=True, exist_ok=True)


@contextmanager
def working_copy(
    checkout: Project, folders: Iterable[str] = (), wanted: Callable[[list[str]], Iterable[str]] = list
) -> Iterator[ScratchTree]:
    """The project as it is now, uncommitted work included, and without what git ignores.

    If it is a subfolder of a repository, the files around it come too: its commands may reach for them.
    `folders` and the pins come whole. `wanted` picks from the absolute paths of all those files.
    """
    root = checkout.root
    in_git = git.in_repository(root) and bool(git.visible_files(root))
    if in_git:
        source = top_of(root)
        listed: Iterable[str] = git.visible_files(source)
    else:
        source = root
        listed = copying.files_under(source, ".")
    whole = [file for folder in (*folders, checkout.results) for file in copying.files_under(root, folder)]
    with empty(checkout, source) as tree:
        tree.add(wanted([*(f"{source}/{file}" for file in listed), *(f"{root}/{file}" for file in whole)]))
        if in_git:
            clones.clone_head(source, tree.top)
        yield tree
