"""The two ways out: all text that may quote a command or a file passes a `TextSink`, and all kept files a `FileSink`.

Both ask what is hidden only when they are given something that could hold it, so a green run pays nothing.
"""

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from enum import Enum
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from lanerunner.data.formats.decode import text_bytes
from lanerunner.data.formats.signatures import image_type, is_binary
from lanerunner.data.views.contents import Output, Part
from lanerunner.files.blob import MAX_DIFFED, Blob
from lanerunner.files.disk import remove_tree
from lanerunner.model import CaseResult, Cause, LaneResult, Project, Status
from lanerunner.units import MASK

if TYPE_CHECKING:
    from lanerunner.masking.mask import Mask

Value = TypeVar("Value")

MAX_MASKED_COPY = 2 << 20
"""Masking takes far longer than searching."""

_OWN_FIELDS = frozenset(
    {
        "lane",
        "id",
        "case_id",
        "check",
        "invariant",
        "location",
        "kept",
        "pin_sha256",
        "commit",
        "left_out",
        "shard",
        "until",
    }
)
"""Fields of named tuples that name or locate something. They hold no output, and programs rely on them."""
_OWN_KEYS = frozenset({"sha256", "expected_sha256", "commit"})
"""The same for the keys of `details`."""
_PROSE_FIELDS = frozenset({"contract", "review", "description"})
_WITHOUT_TEXT = (Enum, int, float)
_KEYED_BY_DATA = ("groups", "ratchets")


class Hidden(NamedTuple):
    """What must not get out."""

    mask: "Mask | None" = None
    unread: tuple[str, ...] = ()
    """The lane's cases whose needles can't be had. Then any output may hold one, and none is shown or kept."""

    @property
    def why_withheld(self) -> str:
        return f"no output is shown, because the needles of {self.unread[0]} can't be had and so can't be masked"


class TextSink:
    def __init__(self, hidden: Callable[[], Hidden] = Hidden) -> None:
        self._hidden = hidden

    def hide(self, value: Value) -> Value:
        """Masks a text, or every text in a list, a mapping or a named tuple, to any depth."""
        if not _may_quote(value):
            return value
        return self._masked(value)

    def hide_output(self, value: Value) -> Value:
        """Like `hide`, for what is all taken from a lane's output: none of it is shown if needles can't be had."""
        if _may_quote(value) and self._hidden().unread:
            blanked: Value = _with_texts(value, _blank)
            return blanked
        return self.hide(value)

    def hide_lane(
        self, project: Project, result: LaneResult, *, declares: bool, never_quote: Collection[str]
    ) -> LaneResult:
        """Masks a lane's result.

        If the lane `declares` secrets or needles, its contract may name one, so even a green result is masked.
        `never_quote` are the cases whose check doesn't quote what it reads.
        """
        if not declares:
            return self.hide(result)
        if self._hidden().unread:
            cases = [self._without_output(project, case, case.case_id in never_quote) for case in result.cases]
            result = result._replace(cases=tuple(cases))
        return self._masked(result)

    def hide_details(self, case: CaseResult) -> CaseResult:
        """Masks what a check has to say beside its message. Scores have their masked names from the start."""
        return case._replace(details=self.hide_output(case.details), remark=self.hide_output(case.remark))

    def stream(self) -> Callable[[bytes], list[str]]:
        """A function from each chunk of a command's output to the lines to show. An empty chunk is the end."""
        from lanerunner.masking.mask import LineStream

        hidden = self._hidden()
        if not hidden.unread:
            return LineStream(hidden.mask).feed
        notices = [hidden.why_withheld]

        def notice_once(chunk: bytes) -> list[str]:
            if chunk and notices:
                return [notices.pop()]
            return []

        return notice_once

    def _masked(self, value: Value) -> Value:
        mask = self._hidden().mask
        if mask is None:
            return value
        masked: Value = _with_texts(value, cache(mask.apply))
        return masked

    def _without_output(self, project: Project, case: CaseResult, never_quotes: bool) -> CaseResult:
        """Leaves only what lanerunner itself has to say, since the output may hold a needle that can't be masked."""
        hidden = self._hidden()
        message, step = case.divergence, case.next_step
        if case.cause in (Cause.CRASH, Cause.TIMEOUT):
            outcome = "crashed" if case.cause is Cause.CRASH else "timed out"
            message = f"a run {outcome}; {hidden.why_withheld}"
        elif never_quotes:
            return case
        elif case.cause in (Cause.CHECK, Cause.INPUT) and case.status in (Status.REGRESSION, Status.ERROR):
            outcome = "failed" if case.cause is Cause.CHECK else "had no input to judge"
            message = f"the {case.check} check {outcome}; {hidden.why_withheld}"
            lane = hidden.unread[0].partition(":")[0]
            step = f"see that those needles can be read, then run the whole lane: {project.advised('run', lane)}"
        case = self.hide_details(case)._replace(divergence=message, next_step=step)
        if case.warnings:
            case = case._replace(warnings=(f"it has warnings; {hidden.why_withheld}",))
        if case.unchecked:
            case = case._replace(unchecked=(f"something was not checked; {hidden.why_withheld}",))
        return case


def _blank(text: str) -> str:
    if not text:
        return text
    return MASK


def _may_quote(value: Any) -> bool:
    """Whether a value holds any text other than names, digests and the prose of a spec."""
    if not value or isinstance(value, _WITHOUT_TEXT):
        return False
    if hasattr(value, "_fields"):
        for name, member in zip(value._fields, value, strict=True):
            if member and name not in _OWN_FIELDS and name not in _PROSE_FIELDS and _may_quote(member):
                return True
        return False
    if isinstance(value, Mapping):
        return any(
            key in _KEYED_BY_DATA or (key not in _OWN_KEYS and _may_quote(member)) for key, member in value.items()
        )
    if isinstance(value, list | tuple):
        return any(map(_may_quote, value))
    return isinstance(value, str)


def _with_texts(value: Any, change: Callable[[str], str], *, keys: bool = False) -> Any:
    """A copy of a value with each text changed; with `keys`, those of a mapping too."""
    if isinstance(value, Enum):
        return value
    if isinstance(value, str):
        return change(value)
    if hasattr(value, "_fields"):
        fields = {name: member for name, member in value._asdict().items() if name not in _OWN_FIELDS}
        return value._replace(**{name: _with_texts(member, change) for name, member in fields.items()})
    if isinstance(value, list | tuple):
        return type(value)(_with_texts(member, change) for member in value)
    if not isinstance(value, Mapping):
        return value
    members = {}
    for number, (key, member) in enumerate(value.items(), 1):
        if not (key in _OWN_KEYS and isinstance(member, str)):
            member = _with_texts(member, change, keys=key in _KEYED_BY_DATA)
        if keys and change(key) != key:
            key = f"{change(key)} ({number})"  # two keys may be masked alike
        members[key] = member
    return members


class FileSink:
    def __init__(self, hidden: Callable[[], Hidden]) -> None:
        self._hidden = hidden

    @property
    def hides_nothing(self) -> bool:
        return self._hidden() == Hidden()

    def holds_secret(self, data: bytes) -> bool:
        """Whether these bytes are known to hold a secret or a needle."""
        mask = self._hidden().mask
        return bool(mask and mask.search(data))

    def admits(self, blob: Blob) -> bool:
        """Whether these bytes may be kept: they were searched whole, and hold nothing that is hidden."""
        mask, unread = self._hidden()
        if unread:
            return False
        return mask is None or (blob.size <= MAX_DIFFED and mask.search(blob.read()) is False)

    def exact(self, output: Blob) -> Blob | None:
        """An output whose bytes must not change, with the parts that may be kept. None if it may not be kept."""
        if not self.admits(output):
            return None
        if isinstance(output, Output):
            return Output(output.read(), self.parts(output.parts()))
        return output

    def parts(self, parts: Iterable[Part]) -> list[Part]:
        """The parts that may be kept. A binary file may hold a secret compressed, so it goes unless it is a picture."""
        if self._hidden().mask is None:
            return list(parts)
        searchable = [part for part in parts if not is_binary(part.data) or image_type(part.data)]
        return [part for part in searchable if not any(map(self.holds_secret, (part.data, text_bytes(part.name))))]

    def masked(self, blob: Blob) -> Blob | None:
        """The bytes as they are, or else a masked copy if they are a text. None if neither may be kept."""
        if self.admits(blob):
            return blob
        mask, unread = self._hidden()
        if unread or mask is None or blob.size > MAX_MASKED_COPY or is_binary(blob.read()):
            return None
        try:
            copy = Blob(mask.apply(blob.read().decode()).encode())
        except UnicodeError:
            return None
        if not self.admits(copy):
            return None
        return copy

    def clean_folder(self, folder: str) -> int:
        """Masks the files of a scratch folder in place. Removes those that can't be masked, and counts them."""
        if self.hides_nothing:
            return 0
        removed = 0
        for parent, folders, files in os.walk(folder):
            os.chmod(parent, os.stat(parent).st_mode | 0o700)
            for path in [Path(parent, name) for name in (*folders, *files)]:
                if self._cleaned(path):
                    continue
                removed += 1
                if path.is_dir() and not path.is_symlink():
                    remove_tree(path)
                else:
                    path.unlink()
        return removed

    def _cleaned(self, path: Path) -> bool:
        """Masks one file in place, and tells whether it may stay."""
        if not self.admits(Blob(os.fsencode(path.name))):
            return False
        if path.is_symlink():
            return self.admits(Blob(os.fsencode(os.readlink(path))))
        if not path.is_file():
            return os.access(path, os.R_OK | os.X_OK)
        with suppress(OSError):
            original = Blob(str(path))
            copy = self.masked(original)
            if copy and copy is not original:
                path.unlink()  # it may be a hard link to a file of the user's
                copy.save(str(path))
            return copy is not None
        return False


class Sinks(NamedTuple):
    text: TextSink
    files: FileSink
