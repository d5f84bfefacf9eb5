"""Whether what `verify` runs on is exactly a commit, and which files it read that the commit lacks."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lanerunner.checks.common.reads import Use
from lanerunner.files import globs
from lanerunner.files.blob import Blob
from lanerunner.files.reach import Reach, through_links
from lanerunner.formats.registry import format_of
from lanerunner.lane import EMPTY
from lanerunner.model import CONTRACTS_FOLDER, Lane, Project
from lanerunner.pins.store import PinStore
from lanerunner.spec.project import lane_folders
from lanerunner.spec.settings import SETTINGS_FILES, settings_files
from lanerunner.vcs import git
from lanerunner.vcs.contents import Contents, unfetched
from lanerunner.views.show import listed
from lanerunner.workflows.reads import reads

_OPENED = frozenset(Use) - {Use.PRESENCE, Use.IMPORTABLE}


class Dirty(Exception):
    """Why the tree is not a commit."""

    def __init__(self, message: str, remedy: str = "commit it") -> None:
        super().__init__(message)
        self.remedy = remedy


class Vouched(NamedTuple):
    commit: str
    products: Mapping[str, str] = EMPTY
    """The digest of each file that a case read and the commit lacks, by its path from the root."""
    unseen: Sequence[str] = ()
    """Parts of the commit that are not checked out, and that no case's paths reach."""
    litter: Sequence[str] = ()
    """Untracked files that the run left."""


class Witness:
    """Looks at the tree before the run, when it is made, and after it."""

    def __init__(
        self,
        project: Project,
        lanes: Sequence[tuple[Lane, PinStore]],
        own_files: Collection[Path],
        *,
        every_lane: bool,
        untracked: bool,
    ) -> None:
        """`own_files` are this command's reports. `untracked` is whether such a file makes the tree dirty."""
        self._project, self._lanes, self._top = project, lanes, git.top_of(project.root)
        self._own_files, self._untracked = own_files, untracked
        self._dirt: Dirty | None = None
        try:
            self._look_before(every_lane)
        except Dirty as dirt:
            self._dirt = dirt

    def after_run(self) -> Vouched | Dirty:
        try:
            return self._dirt or self._look_after()
        except Dirty as dirt:
            return dirt

    def _look_before(self, every_lane: bool) -> None:
        try:
            dirty = self._uncommitted(untracked=self._untracked)
            self._contents = Contents(self._top)
        except git.GitError as error:
            raise Dirty(f"the tree counts as dirty, since git can't vouch for it: {error}") from None
        if dirty:
            raise Dirty(
                listed("the tree is dirty, so what is verified is not what would be tagged; uncommitted:", dirty),
                "commit or remove those files, or list them in .gitignore",
            )
        if (commit := git.head(self._project.root)) is None:
            raise Dirty("the tree counts as dirty: it has no commit yet")
        self._commit, self._lane_folders = commit, lane_folders(self._project)
        self._refuse_hidden(every_lane)
        self._refuse_lacking(filter(os.path.exists, self._lanes_own_files()))
        self._before = self._lacking()
        self._stamps = {file: os.stat(file).st_ctime_ns for file in self._before}

    def _look_after(self) -> Vouched:
        """Cases that ran after a change to the tree judged something other than the commit."""
        if git.head(self._project.root) != self._commit:
            raise Dirty(f"HEAD moved away from {self._commit[:12]} during the run, so the tree counts as dirty")
        if changed := self._uncommitted(untracked=False):
            raise Dirty(listed("the tree became dirty during the run; these committed files changed:", changed))
        lacking = self._lacking()
        self._refuse_lacking(file for file, uses in (self._before | lacking).items() if self._promises(file, uses))
        return Vouched(
            self._commit,
            {self._name(file): Blob(file).sha256() for file in sorted(lacking)},
            [self._name(path) for path in self._contents.hidden],
            self._uncommitted(untracked=True) if self._untracked else (),
        )

    def _name(self, path: str) -> str:
        return os.path.relpath(path, self._project.root) + ("/" if path.endswith("/") else "")

    def _uncommitted(self, *, untracked: bool) -> list[str]:
        paths = git.uncommitted(self._project.root, untracked=untracked)
        return [str(path.relative_to(self._top)) for path in paths if path not in self._own_files]

    def _reads(self, uses: Collection[Use]) -> set[tuple[Use, Reach]]:
        return {read for lane, _ in self._lanes for read in reads(self._project, lane, uses)}

    def _lanes_own_files(self) -> Iterator[str]:
        files = settings_files(self._project)
        for lane, store in self._lanes:
            files += [lane.spec_file, lane.contract_file, store.pin_file, *store.stored_files()]
            files += filter(store.owns, (store.lane_file, store.reference_file))
        return (f"{self._project.root}/{file}" for file in files)

    def _refuse_hidden(self, every_lane: bool) -> None:
        """A glob can't match a file that isn't checked out, so a check for an absence would pass without it."""
        if not self._contents.hidden:
            return
        project, root = self._project, globs.escape(str(self._project.root))
        reaches = [reach for _, reach in self._reads(frozenset(Use) - {Use.IMPORTED})]
        reaches += [Reach.at(f"{project.root}/{name}") for name in SETTINGS_FILES]
        reaches += [Reach.at(f"{project.root}/{store.folder}", folders=True) for _, store in self._lanes]
        if every_lane:
            folders = project.settings.lane_globs or [f"{globs.escape(project.lanes)}/*"]
            excluded = tuple(f"{root}/{glob[1:]}" for glob in folders if glob.startswith("!"))
            reaches += [Reach(f"{root}/{glob}/cases.y*ml", excluded) for glob in folders if not glob.startswith("!")]
            reaches.append(Reach(f"{root}/{globs.escape(project.results)}/*.json"))
        names = through_links(self._contents.hidden, self._contents.links)
        if reached := sorted({self._name(names[name]) for reach in reaches for name in reach.among(names)}):
            mends = {True: "git submodule update --init --recursive", False: "git sparse-checkout disable"}
            remedy = " and ".join(dict.fromkeys(mends[name.endswith("/")] for name in reached))
            headline = (
                "the tree counts as dirty: a sparse checkout or a missing submodule hides what the lanes may read:"
            )
            raise Dirty(listed(headline, reached), f"check it out with {remedy}, or verify with --fresh")

    def _lacking(self) -> dict[str, set[Use]]:
        """The files that cases read and the commit lacks. Needles may be secrets, and are none of them."""
        found: dict[str, set[Use]] = {}
        for use, reach in self._reads(_OPENED):
            with suppress(OSError, ValueError):  # a word of a command need not be a path at all
                for path in reach.existing():
                    if use is not Use.ARGUMENT or self._is_data(path):
                        found.setdefault(path, set()).add(use)
        if pointers := unfetched(self._top, list(found)):
            headline = "the tree counts as dirty: these are Git LFS pointers, and not the files that the commit holds:"
            raise Dirty(listed(headline, sorted(map(self._name, pointers))), "fetch them with git lfs pull")
        needles = {os.path.realpath(path) for path, uses in found.items() if Use.NEEDLES in uses}
        lacking: dict[str, set[Use]] = {}
        for path in filter(self._contents.lacks, found):
            for file in globs.matches(f"{globs.escape(path)}/**") if os.path.isdir(path) else [path]:
                exempt = os.path.realpath(file) in needles and Use.ORACLE not in found[path]
                if os.path.isfile(file) and not exempt and Path(file) not in self._own_files:
                    lacking.setdefault(file, set()).update(found[path])
        return lacking

    def _is_data(self, argument: str) -> bool:
        """Of the files that commands name, installed tools and dotenv files are the machine's, and not the lane's."""
        folders = [folder for folder in Path(argument).parents if folder.is_relative_to(self._top)]
        installed = any(folder.name == "node_modules" or (folder / "pyvenv.cfg").exists() for folder in folders)
        return bool(folders) and not installed and format_of(argument) != "dotenv"

    def _promises(self, file: str, uses: set[Use]) -> bool:
        """Whether a file states what a lane promises. One that the run wrote doesn't, even in the lane's folder."""
        if Use.ORACLE in uses:
            return True
        rewritten = os.path.exists(file) and os.stat(file).st_ctime_ns != self._stamps.get(file)
        if Use.OUTPUT in uses or (rewritten and uses == {Use.ARGUMENT}):
            return False
        folders = (CONTRACTS_FOLDER, *self._lane_folders)
        inside = tuple(f"{self._project.root}/{folder}/" for folder in folders)
        return file.startswith(inside) or os.path.realpath(file).startswith(inside)

    def _refuse_lacking(self, files: Iterable[str]) -> None:
        if lines := [f"{self._name(file)}: {why}" for file in sorted(files) if (why := self._contents.lacks(file))]:
            headline = "the tree is dirty: git ignores these, or they lie outside it, and they state a lane's promise:"
            raise Dirty(listed(headline, lines), "commit the files themselves, with git add -f if they are ignored")
