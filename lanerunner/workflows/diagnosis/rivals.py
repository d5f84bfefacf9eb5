"""What the races of one command share: its flags, and a scratch tree for each commit."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from lanerunner.errors import LanerunnerError, NoVerdict
from lanerunner.model import Project


class RaceFlags(NamedTuple):
    against: str | None = None
    settle: bool = False
    reference_too: bool = False
    accepting: bool = False
    """As in `Races`."""


class Rivals:
    """The commits that today's code races. Races run one at a time, since nothing starts beside a measured run."""

    def __init__(self, checkout: Project, flags: RaceFlags, stack: ExitStack) -> None:
        self.checkout, self.flags, self._stack = checkout, flags, stack
        self._trees: dict[str | None, Project | NoVerdict] = {}
        self.stale_builds: dict[str, str | None] = {}
        """For each commit, a warning if the checkout seems not to have been built since it changed."""
        self.against = None
        if flags.against is not None:
            from lanerunner.vcs import git

            self.against = git.commit_of(checkout.root, flags.against)

    def tree(self, commit: str | None, lanes: Iterable[str]) -> Project:
        """Set up once, for the cases of all these lanes. Without a commit, it has today's code. Raises NoVerdict."""
        from lanerunner.workflows.diagnosis.stale_build import stale_build

        if commit not in self._trees:
            making = _tree_at(self.checkout, commit, lanes) if commit else _built_copy(self.checkout)
            try:
                self._trees[commit] = ready = self._stack.enter_context(making)
                if commit and ready.setup:
                    self.stale_builds[commit] = stale_build(self.checkout, ready, commit)
            except NoVerdict as failure:
                self._trees[commit] = failure
        if isinstance(tree := self._trees[commit], NoVerdict):
            raise tree
        return tree


@contextmanager
def _tree_at(checkout: Project, commit: str, lanes: Iterable[str]) -> Iterator[Project]:
    from lanerunner.vcs import trees
    from lanerunner.workflows.scratch_run import move_to, setup_hint

    with trees.scratch_tree(checkout, commit) as tree:
        try:
            move_to(tree, checkout, commit, *lanes)
        except LanerunnerError as error:
            raise NoVerdict(f"{commit[:7]} can't be raced: {error}", setup_hint(checkout)) from None
        yield tree


@contextmanager
def _built_copy(checkout: Project) -> Iterator[Project]:
    from lanerunner.spec.project import lane_folders
    from lanerunner.vcs import trees
    from lanerunner.workflows.scratch_run import set_up

    with trees.scratch_copy(checkout, lane_folders(checkout)) as copy:
        try:
            set_up(copy, checkout)
        except LanerunnerError as error:
            message = f"your checkout's build is old, and a copy of today's code can't be built: {error}"
            raise NoVerdict(message, "build your checkout, and run again") from None
        yield copy
