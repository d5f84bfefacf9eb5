"""Goldens on disk: where one may lie, what it holds, and which have lost their input."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from lanerunner.checks.common.goldens import WITHOUT_ENDING, golden_path, output_in
from lanerunner.data.formats.decode import text_bytes
from lanerunner.data.formats.signatures import LFS_POINTER
from lanerunner.errors import CaseFailure, Mismatch, NotPinned, NoVerdict
from lanerunner.files import globs
from lanerunner.files.blob import Blob, Document
from lanerunner.files.places import Places
from lanerunner.files.reach import Reach
from lanerunner.model import Case, CaseId, Lane, Project

_ITEM = "\0"
"""Stands for the item in a path, since no path holds it."""


def golden_document(project: Project, case: Case) -> Document | None:
    """The case's golden, or else its `default`. Raises NoVerdict if no golden may lie at its path."""
    assert case.golden
    name = case.golden.path
    path = f"{project.root}/{name}"
    fault = _place_fault(project, case, path)
    if fault:
        raise NoVerdict(f"the golden {name} {fault}", "give `golden` the path of a file of its own, in the project")
    if not os.path.exists(path):
        if case.golden.default is None:
            return None
        return Document(name, Blob(text_bytes(case.golden.default)))
    blob = Blob(path)
    if blob.head(len(LFS_POINTER)) == LFS_POINTER:
        raise NoVerdict(f"the golden {name} is a Git LFS pointer, and not the file itself", "git lfs pull")
    return Document(name, blob)


def _place_fault(project: Project, case: Case, path: str) -> str | None:
    real, root = os.path.realpath(path), f"{project.root}/"
    if not real.startswith(root):
        return "lies outside the project"
    name = real.removeprefix(root)
    contract = f"{os.path.dirname(case.location.file)}/contract.md"
    is_ours = name.startswith(f"{project.results}/") or name in (case.location.file, contract)
    if is_ours or not globs.NEVER_MATCHED.isdisjoint(name.split("/")):
        return "lies among the files of lanerunner or of another tool"
    if os.path.lexists(path) and not os.path.isfile(path):
        return "is not a regular file"
    return None


def golden_output(project: Project, case: Case) -> Blob:
    """The output that the case's golden holds. Raises NotPinned if `pin` can mend the fault, and else NoVerdict."""
    assert case.golden
    document = golden_document(project, case)
    pin = project.advised("pin", case.lane)
    if document is None:
        raise NotPinned(f"its golden {case.golden.path} is not there", pin)
    try:
        return output_in(document, case)
    except Mismatch as error:
        step = f'mend it, or say what it is with `format`; to replace it: {pin} --reason "why"'
        raise NotPinned(f"the golden {error}", step) from None


def golden_digest(project: Project, case: Case) -> str | None:
    """The digest of that output. None if there is none to read."""
    with suppress(CaseFailure, OSError):
        return golden_output(project, case).sha256()
    return None


def golden_paths(lanes: Iterable[Lane]) -> list[str]:
    """The goldens that the cases of these lanes name, whether they are there or not."""
    paths = (case.golden.path for lane in lanes for case in lane.cases if case.golden)
    return list(dict.fromkeys(filter(None, paths)))


class GoldensOfGlob:
    """The goldens that a case with a `for_each` glob has or had, known by their names."""

    def __init__(self, project: Project, lane: Lane, case: Case) -> None:
        """Raises NoVerdict if a variable is not set."""
        assert case.golden
        self._case = case
        self._in_use = set(golden_paths([lane]))
        self._places = Places.of(str(project.root), lane.folder, _ITEM, lane.variant)
        self._around_item = golden_path(case.golden.file, self._places).split(_ITEM)
        self._ending = next(iter(WITHOUT_ENDING.findall(case.golden.file)), "")
        first, *others = map(re.escape, self._around_item)
        self._name = re.compile(first + "(.+)" + r"(?:\1)".join(others), re.DOTALL)
        exclusions = [text for text in case.item_globs if text.startswith("!")]
        self._globs = [text for text in case.item_globs if text not in exclusions]
        self._items = [Reach.of(self._places, text, exclusions, self._places.root) for text in self._globs]

    @classmethod
    def in_lane(cls, project: Project, lane: Lane) -> Iterator["GoldensOfGlob"]:
        cases = {case.written_id: case for case in lane.cases if case.golden and case.item_globs}
        for case in cases.values():
            with suppress(NoVerdict):  # the case will say so
                goldens = cls(project, lane, case)
                if len(goldens._around_item) > 1:
                    yield goldens

    def case_id(self, file: str) -> CaseId | None:
        """The case whose golden this file would be, if the glob would match its input."""
        match = self._name.fullmatch(file)
        if match is None:
            return None
        item = match[1] + self._ending
        if not any(any(reach.among([f"{self._places.root}/{item}"])) for reach in self._items):
            return None
        return CaseId(self._case.written_id, item)

    def golden_of(self, item: str) -> str:
        """The golden that this file would have as an input."""
        return item.removesuffix(self._ending).join(self._around_item)

    def reaches(self) -> Iterator[Reach]:
        """The files that are named as its goldens are."""
        root = globs.escape(self._places.root)
        for text in self._globs:
            items = os.path.normpath(self._places.pattern(text)).removeprefix(f"{root}/")
            items = re.sub(r"\*\*$", "**/*", items).removesuffix(self._ending)
            yield Reach(f"{root}/{items.join(map(globs.escape, self._around_item))}")

    def without_input(self) -> Iterator[tuple[str, str]]:
        """The case id and the path of each golden whose input is gone."""
        for reach in self.reaches():
            for file in map(self._places.name, reach.on_disk()):
                if file in self._in_use:
                    continue
                case_id = self.case_id(file)
                if case_id and not os.path.lexists(f"{self._places.root}/{case_id.item}"):
                    yield str(case_id), file
