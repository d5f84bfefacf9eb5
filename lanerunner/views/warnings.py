"""What a case is told about its views."""

import re

from lanerunner.files.blob import Document
from lanerunner.formats.signatures import LFS_POINTER
from lanerunner.views.show import listed
from lanerunner.views.view import View

_MAX_WARNINGS = 10
_POINTER_SIZES = range(120, 145)
"""Only files of such a size are opened to see."""


def warnings_of(views: list[View]) -> list[str]:
    """A rule is idle only if it matches nothing in any of a subject's documents."""
    if not any(view.idle or view.warnings for view in views):
        return []
    idle = sorted(frozenset.intersection(*(view.idle for view in views)))
    warnings = [warning for view in views for warning in view.warnings]
    return [*(f"the {rule} matches nothing" for rule in idle), *warnings[:_MAX_WARNINGS]]


def unfetched_warnings(documents: list[Document]) -> list[str]:
    """A check for an absence passes on a pointer, whatever the file holds."""
    small = (document for document in documents if document.blob.size in _POINTER_SIZES)
    names = [name for name, blob in small if blob.head(len(LFS_POINTER)) == LFS_POINTER]
    return [listed("only Git LFS pointers were read of these; fetch them with git lfs pull:", names)] if names else []


def is_of_an_idle_rule(warning: str) -> bool:
    return bool(re.fullmatch(r"(?s)the (fields|strip|redact|unordered) \w+ .* matches nothing", warning))
