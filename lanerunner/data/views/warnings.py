"""What a case is told about its views."""

from lanerunner.data.formats.signatures import LFS_POINTER
from lanerunner.data.views.view import View
from lanerunner.files.blob import Document
from lanerunner.model import Unchecked

_POINTER_SIZES = range(len(LFS_POINTER), 1024)
"""A pointer is under 1 KiB, so no larger file is opened to see."""


class IdleRule(str):
    """The warning for a view's rule that matched nothing. Another item of a `for_each` may still use that rule."""


def warnings_of(views: list[View]) -> list[IdleRule]:
    """Warns of each rule that matches nothing in any of a subject's documents."""
    idle = frozenset.intersection(*(view.idle for view in views))
    return [IdleRule(f"the {rule} matches nothing") for rule in sorted(idle)]


def unread_in(views: list[View]) -> list[Unchecked]:
    """Lists what couldn't be checked in any of a subject's documents."""
    everywhere = set(views[0].unchecked).intersection(*(view.unchecked for view in views))
    return [Unchecked(gap) for name, gap in views[0].unchecked.items() if name in everywhere]


def unread_pointers(documents: list[Document]) -> list[Unchecked]:
    small = (document for document in documents if document.blob.size in _POINTER_SIZES)
    names = [name for name, blob in small if blob.head(len(LFS_POINTER)) == LFS_POINTER]
    return [Unchecked(f"{name} is a Git LFS pointer, and not the file itself", "git lfs pull") for name in names]
