"""The copies of outputs that `pin` stores beside their digests, and the rules for what it must not copy."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from lanerunner.checks.case_files import lane_reads
from lanerunner.checks.common.base import files_at_rest
from lanerunner.checks.registry import check_named
from lanerunner.commands.pinning.candidates import Candidate
from lanerunner.data.formats.readings import other_readings
from lanerunner.data.formats.signatures import holds_private_key, is_dotenv
from lanerunner.data.views.contents import PICTURE, SUFFIX, Part, packed, parts_behind
from lanerunner.data.views.show import bounded
from lanerunner.data.views.view import view_of
from lanerunner.engine.masking import may_hide
from lanerunner.errors import CaseFailure, Refusal
from lanerunner.files.blob import MAX_STORED, Blob, Document
from lanerunner.files.places import Places
from lanerunner.files.reach import Reach
from lanerunner.model import Case, Status
from lanerunner.pins.format import Pin
from lanerunner.pins.recovery import Recovery
from lanerunner.pins.store import NOT_STORED, PinStore
from lanerunner.trees import git

_SHORTEST_QUOTE = 16
"""A shorter text may be part of an output by chance."""
_DOTENV = "a dotenv file"
_SECRET = "it may hold a secret or a needle"
_KEY = "a private key"


class Copies:
    """What is to be in a lane's `outputs/`. An entry that doesn't move keeps its copy, if the rules still allow it."""

    def __init__(self, store: PinStore, new: Pin, candidate: Candidate) -> None:
        self._store, self._candidate = store, candidate
        self._recovery = Recovery(store)
        self._private = PrivateFiles(candidate)
        self._left_out: dict[str, list[str]] = {}
        if candidate.named is None:
            names = set(new.entries)
            existing = store.stored_files(names)
        else:
            names = set(candidate.named)
            existing = [store.output_file(name) + ending for name in names for ending in ("", SUFFIX)]
        self.files: dict[str, bytes | None] = dict.fromkeys(existing)
        """By file; None for one that is to go."""
        cases = {case.id: case for case in candidate.lane.cases}
        for name in sorted(names):
            digest = new.digest_of(name)
            if digest and name not in cases:
                self._keep(name, digest)
            elif digest and cases[name].store and not cases[name].golden:
                self._add(cases[name], digest)

    def notices(self) -> Iterator[str]:
        """Says what was not stored, and why."""
        for reason, names in self._left_out.items():
            yield f"no copy is stored of {', '.join(bounded(names, 3))}, only the digest: {reason}"

    def _keep(self, name: str, digest: str) -> None:
        """Keeps the copy of an entry that has no case here, such as a skipped glob's item, unless it holds a secret."""
        file, sink = self._store.output_file(name), self._candidate.sinks.files
        data = self._recovery.output(name, digest)
        if data is not None and sink.holds_secret(data):
            self.files[file + SUFFIX] = NOT_STORED
            return
        if data is not None and file in self.files:
            self.files[file] = data
        self.files.pop(file + SUFFIX, None)

    def _add(self, case: Case, digest: str) -> None:
        file = self._store.output_file(case.id)
        output = self._output(case, digest)
        if output is None:
            if self._was_withheld(case):
                self._leave_out(case, _SECRET)
            elif self._store.read(file + SUFFIX) == NOT_STORED:
                self.files[file + SUFFIX] = NOT_STORED
            return
        data, parts = output
        sink = self._candidate.sinks.files
        lists_digests = case.subject.files and check_named(case.check).pins_bytes
        reason = None
        if not lists_digests:
            reason = self._private.reason_to_leave_out(case, data, None)
        if reason or sink.holds_secret(data):
            self._leave_out(case, reason or _SECRET)
            return
        self.files[file] = data
        parts = [part for part in sink.parts(parts) if self._part_allowed(case, part)]
        if parts:
            self.files[file + SUFFIX] = packed(parts)

    def _leave_out(self, case: Case, reason: str) -> None:
        _refuse_if_needed(case, reason)
        self._left_out.setdefault(reason, []).append(f"the output of {case.id}")
        if not may_hide(self._candidate.lane):  # such a lane is known to leave outputs out
            self.files[self._store.output_file(case.id) + SUFFIX] = NOT_STORED

    def _output(self, case: Case, digest: str) -> tuple[bytes, list[Part]] | None:
        """The bytes behind a digest, with their parts: from this run, or else as they are stored."""
        judged = self._candidate.judged.get(case.id)
        if judged and judged.output and judged.output.sha256() == digest and judged.output.size <= MAX_STORED:
            return judged.output.read(), parts_behind(judged.output)
        if self._store.output_file(case.id) not in self.files:
            return None
        stored = self._recovery.output(case.id, digest)
        if stored is None:
            return None
        return stored, self._store.parts(case.id)

    def _was_withheld(self, case: Case) -> bool:
        """Whether the engine gave no output for a case that passed, although it is small enough to store."""
        judged = self._candidate.judged.get(case.id)
        if judged is None or judged.output or judged.result.status is not Status.PASS:
            return False
        return bool(judged.entry.details.get("bytes", MAX_STORED + 1) <= MAX_STORED)

    def _part_allowed(self, case: Case, part: Part) -> bool:
        reason = self._private.reason_to_leave_out(case, part.data, part.name)
        if reason:
            _refuse_if_needed(case, reason)
            self._left_out.setdefault(reason, []).append(part.name)
        return not reason


def _refuse_if_needed(case: Case, reason: str) -> None:
    """Refuses a pin under which the case could only be an error."""
    if check_named(case.check).demands(case).needs_copy and not case.allow_unchecked:
        raise Refusal(
            f"the `tolerance` of {case.id} needs a copy of its output, and none is stored: {reason}",
            "remove `tolerance`, or state the value under `value` or `expected` in place of `pin`",
        )


class _PrivateFile(NamedTuple):
    path: Path
    kind: str
    content: bytes
    by_line: bool
    """Whether one of its lines gives too much away."""

    def is_quoted_in(self, data: bytes) -> bool:
        whole = self.content.strip()
        if whole and whole == data.strip():
            return True
        pieces = [whole]
        if self.by_line:
            pieces += [line for line in whole.splitlines() if not line.startswith(b"#")]
        return any(len(piece) >= _SHORTEST_QUOTE and piece in data for piece in pieces)


class PrivateFiles:
    """Recognises copies of what must stay out of git: ignored files, dotenv files and private keys."""

    def __init__(self, candidate: Candidate) -> None:
        self._project = candidate.project
        self._lane = candidate.lane
        self._began = candidate.began
        self._top = git.top_of(self._project.root)
        self._found: dict[Reach, list[_PrivateFile]] = {}

    def reason_to_leave_out(self, case: Case, data: bytes, part: str | None) -> str | None:
        """Why a case's output, or the part of it with this name, may not be stored."""
        if case.subject.view.format == "dotenv" or is_dotenv(part or case.subject.file or ""):
            return f"it is {_DOTENV}"
        if holds_private_key(data):
            return f"it holds {_KEY}"
        for _, text in other_readings(data, lambda part: None):  # the names and contents of an archive's members too
            if holds_private_key(text.encode(errors="replace")):
                return f"it holds {_KEY}"
            if "\n" not in text and is_dotenv(text):
                return f"it holds {_DOTENV}"
        if case.subject.at_rest:
            return self._private_source(case, part)
        return self._passed_through(case, data)

    def _private_source(self, case: Case, part: str | None) -> str | None:
        """For a subject that no run writes: the private file that an output, or a part of it, comes from."""
        paths: list[Path] = []
        if part:
            path = self._project.root / part.removesuffix(PICTURE)
            paths = [path, *path.parents]  # a member's name starts with its archive's
        else:
            with suppress(CaseFailure):  # a skipped case may lack a variable
                paths = [Path(file) for file in files_at_rest(case.subject, self._places(case))]
        for path in filter(Path.is_file, paths):
            kind = self._kind(path)
            if not kind and holds_private_key(Blob(str(path)).head(MAX_STORED)):
                kind = _KEY
            if kind:
                return f"it comes from {kind}"
        return None

    def _passed_through(self, case: Case, data: bytes) -> str | None:
        """For what a run gave: the private file that it only handed on, as `cat` and `cp` do."""
        places = self._places(case)
        alone = self._lane._replace(cases=(case._replace(item_globs=(), golden=None),))
        named = [reach for _, reach in lane_reads(self._project, alone)]
        for reach in [*named, *self._dotenv_files]:
            files = self._private_in(reach)
            for file in files:
                document = Document(places.name(str(file.path)), Blob(file.content))
                if file.is_quoted_in(data) or (len(files) == 1 and data in _views_of(document, case, places)):
                    return f"it holds {document.name}, which is {file.kind}"
        return None

    @cached_property
    def _dotenv_files(self) -> list[Reach]:
        """The dotenv files in the root and in the lane's folder, which programs load without being told to."""
        folders = (self._project.root, self._project.root / self._lane.folder)
        return [Reach.at(str(path)) for folder in folders for path in folder.iterdir() if is_dotenv(path.name)]

    def _private_in(self, reach: Reach) -> list[_PrivateFile]:
        if reach not in self._found:
            self._found[reach] = []
            for path in map(Path, reach.existing()):
                with suppress(OSError):
                    status = path.stat()
                    kind = self._kind(path, written=status.st_ctime_ns >= self._began)
                    if kind and path.is_file() and status.st_size <= MAX_STORED:
                        by_line = kind == _DOTENV and (not self._visible or self._ignored(path))
                        self._found[reach].append(_PrivateFile(path, kind, path.read_bytes(), by_line))
        return self._found[reach]

    def _kind(self, path: Path, *, written: bool = False) -> str | None:
        """What makes a path private, or the one that it links to. Being ignored doesn't, if a run has `written` it."""
        real = Path(os.path.realpath(path))
        if is_dotenv(path.name) or is_dotenv(real.name):
            return _DOTENV
        if written or not self._ignored(real):
            return None
        if real.is_relative_to(self._top):
            return "a file that git ignores"
        return "a file outside the repository"

    def _ignored(self, path: Path) -> bool:
        return bool(self._visible) and os.path.realpath(path) not in self._visible

    @cached_property
    def _visible(self) -> set[str]:
        """The files that git would commit. Empty outside git, and where an outer repository ignores the project."""
        if not git.in_repository(self._project.root):
            return set()
        files = {f"{self._top}/{name}" for name in git.visible_files(self._top)}
        if any(file.startswith(f"{self._project.root}/") for file in files):
            return files
        return set()

    def _places(self, case: Case) -> Places:
        return Places.of(str(self._project.root), self._lane.folder, case.item, self._lane.variant)


def _views_of(document: Document, case: Case, places: Places) -> Iterator[bytes]:
    """What the case would pin if its run gave this document, for a check of bytes and for a check of data."""
    for data in (False, True):
        with suppress(CaseFailure):
            yield view_of(document, case.subject.view, data=data, places=places).blob().read()
