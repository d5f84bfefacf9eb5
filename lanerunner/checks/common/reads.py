"""How a check says which files it reads beside its subjects."""

from collections.abc import Iterable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from lanerunner.model import Case


class Use(Enum):
    """What a case does with a file."""

    ORACLE = auto()
    """It states the promise: an oracle, a schema, a manifest, or needles other than a dotenv file's."""
    GOLDEN = auto()
    """It holds the case's pinned output."""
    ROWS = auto()
    """A run's `each` takes its rows from it."""
    SCORER = auto()
    """It is the module of a run's `scorer`."""
    STDIN = auto()
    FIXTURE = auto()
    """A run's `inputs` says that it belongs to the test."""
    INPUT = auto()
    """Any other file that is read as it lies: a subject, a workspace, an item."""
    NEEDLES = auto()
    OUTPUT = auto()
    """A run writes it first."""
    PROGRAM = auto()
    """It is the script or module that a run names."""
    ARGUMENT = auto()
    """A word of a command names it."""
    IMPORTABLE = auto()
    """It is source code under an import gate's roots."""
    IMPORTED = auto()
    """An import gate's walk leads to it."""
    PRESENCE = auto()
    """Only whether it is there counts."""


class Read(NamedTuple):
    """Paths and globs as a spec writes them."""

    use: Use
    paths: Iterable[str] = ()
    """May be a generator, which runs only if files of this use are asked for."""
    globs: Sequence[str] = ()
    base: str = "."
    folders: bool = False
    """Whether a match may be a folder, and then stands for all that is in it."""
    start: str = "."
    """Where a relative `base` starts: the root, or the folder that a run's `workspace` copies."""


def input_or_output(case: Case) -> Use:
    """The use of a file that the case looks at once its run, if it has one, has ended."""
    return Use.OUTPUT if case.subject.run else Use.INPUT
