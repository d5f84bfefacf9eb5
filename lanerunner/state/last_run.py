"""What each case's last run leaves in `.lanerunner/last/<lane>/`: a record and, if it was red, its output and folders.

Keeping is a courtesy: where it fails, the verdicts stand. A record that is missing or of another version says that no
case has run. One that could not be replaced is marked as outdated, in the folder for temporary files.
"""

import json
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from lanerunner.checks.common.base import Details
from lanerunner.data.formats.canonical import compact
from lanerunner.data.formats.json import parse_json
from lanerunner.data.views.contents import SUFFIX, Part, packed, parts_behind, unpacked
from lanerunner.errors import LanerunnerError
from lanerunner.files.blob import Blob
from lanerunner.files.disk import remove_tree, slug
from lanerunner.lane import EMPTY
from lanerunner.model import STATE_FOLDER, CaseResult, Cause, Project, Score, Status
from lanerunner.process.scratch import own_temp_folder

VERSION = 1
_FOLDER = f"{STATE_FOLDER}/last"


class NewEntry(NamedTuple):
    """What a case's run gives towards its entry in the pin."""

    details: Details = EMPTY
    row_digests: Mapping[str, str] = EMPTY
    """Of the rows that `each` took from a needed run."""
    only_pin_differs: bool = False
    """The case's only fault is that the pin holds something else, or nothing."""


class CaseRun(NamedTuple):
    """One case's last run. The fields are the keys of its record."""

    case_id: str
    status: str
    divergence: str | None = None
    sha256: str | None = None
    kept: Sequence[str] = ()
    cut_short: bool = False
    """An interrupt, --fail-fast or a case under `after` kept it from a verdict."""
    began: int = 0
    ended: int = 0
    """Of the whole run, in nanoseconds of the clock that files' times are taken from; 0 if it was stopped first."""
    entry: NewEntry = NewEntry()
    confirmed: bool = False
    """`pin` judged it, and so executed twice what it takes a digest of."""
    replaces: str | None = None
    """If `pin` passed it although it differs from its entry: a digest of that entry. It is red while that stays."""
    golden: str | None = None
    """The file that `replaces` is of, if the case has a golden."""
    change: str | None = None
    scores: tuple[Score, ...] = ()

    @classmethod
    def of(cls, result: CaseResult, **fields: Any) -> "CaseRun":
        """Makes the record of a case from its result, which must be masked already."""
        fields["change"] = result.change
        fields.setdefault("cut_short", result.cause is Cause.INTERRUPT)
        digest, kept = result.details.get("sha256"), tuple(result.kept.values())
        return cls(result.case_id, result.status, result.divergence, digest, kept, scores=result.scores, **fields)

    @property
    def failed(self) -> bool:
        return self.cut_short or Status(self.status).red


class Record(NamedTuple):
    cases: Mapping[str, CaseRun] = EMPTY
    snapshots: Mapping[int, str] = MappingProxyType({})
    """The tree as some of the runs left it, by the time at which each began."""


class LastRun:
    """The last run of one lane, or of one variant of it. Paths are from the root."""

    def __init__(self, project: Project, name: str) -> None:
        self.root = project.root
        self._folder = f"{_FOLDER}/{name}"
        self._file = project.root / self._folder / "results.json"

    @staticmethod
    def names(project: Project) -> list[str]:
        """The names of the lanes and variants that have run here."""
        return sorted(file.parent.name for file in (project.root / _FOLDER).glob("*/results.json"))

    def read(self) -> Record:
        try:
            data = json.loads(self._file.read_bytes())
            if data["version"] != VERSION or self._is_outdated():
                return Record()
            cases = {fields["case_id"]: _from_data(fields) for fields in data["cases"]}
            return Record(cases, {int(began): text for began, text in data["snapshots"].items()})
        except (OSError, ValueError, TypeError, KeyError, AttributeError):
            return Record()

    def write(self, record: Record) -> None:
        """Replaces the record. A snapshot goes with the last case of its run."""
        in_use = {case.began for case in record.cases.values()}
        snapshots = {began: text for began, text in record.snapshots.items() if began in in_use}
        data = {"version": VERSION, "cases": list(map(_as_data, record.cases.values())), "snapshots": snapshots}
        try:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            self._file.write_text(json.dumps(data))
        except OSError:
            self._mark(outdated=True)
        else:
            self._mark(outdated=False)

    def forget(self, running: Collection[str], known: Collection[str]) -> None:
        """Drops what is kept of the cases that are about to run, and of those that the lane no longer has.

        If the run is then killed, its cases count as never run.
        """
        staying = self._without(running, known)
        used = {os.path.basename(place).partition(".")[0] for case in staying.cases.values() for place in case.kept}
        for part in ("outputs", "lane_out"):
            with suppress(OSError):
                for entry in list(os.scandir(self.root / self._folder / part)):
                    if entry.name.partition(".")[0] not in used:
                        (remove_tree if entry.is_dir(follow_symlinks=False) else os.unlink)(entry.path)
        with suppress(OSError):
            self._file.unlink()
        if staying.cases or os.path.lexists(self._file):
            self.write(staying)

    def record(self, cases: Iterable[CaseRun], known: Collection[str]) -> None:
        """Adds these runs. Of the other cases, those stay whose ids are `known`."""
        new = {case.case_id: case for case in cases}
        staying = self._without(new, known)
        self.write(staying._replace(cases={**new, **staying.cases}))

    def _without(self, replaced: Collection[str], known: Collection[str]) -> Record:
        wanted = set(known).difference(replaced)
        if not wanted:
            return Record()
        record = self.read()
        return record._replace(cases={name: case for name, case in record.cases.items() if name in wanted})

    def require_recorded(self) -> None:
        """Raises LanerunnerError if a run may have gone unrecorded: one did, or none could be recorded here."""
        nearest = next(path for path in (self._file, *self._file.parents) if os.path.exists(path))
        if self._is_outdated() or not os.access(nearest, os.W_OK):
            raise LanerunnerError(
                f"the last run couldn't be recorded in {self._folder}, so it is not known what failed",
                f"see that {STATE_FOLDER} can be written to, and run without --failed",
            )

    def _marker(self) -> str:
        return f"{own_temp_folder()}/unrecorded{self.root}/{self._folder}"

    def _is_outdated(self) -> bool:
        with suppress(OSError, LanerunnerError):
            return os.path.exists(self._marker())
        return False

    def _mark(self, *, outdated: bool) -> None:
        with suppress(OSError, LanerunnerError):
            if outdated:
                os.makedirs(self._marker())
            else:
                os.rmdir(self._marker())

    def output_file(self, case_id: str) -> str:
        return f"{self._folder}/outputs/{slug(case_id)}"

    def lane_out(self, name: str) -> str:
        return f"{self._folder}/lane_out/{name}"

    def _prepared(self, place: str) -> Path:
        (self.root / place).parent.mkdir(parents=True, exist_ok=True)
        return self.root / place

    def keep_output(self, case_id: str, blob: Blob) -> str | None:
        """Saves an output with the files behind it, and gives its place."""
        with suppress(OSError):
            blob.save(str(self._prepared(self.output_file(case_id))))
            if parts := parts_behind(blob):
                self._prepared(self.output_file(case_id) + SUFFIX).write_bytes(packed(parts))
            return self.output_file(case_id)
        return None

    def parts(self, case_id: str) -> list[Part]:
        with suppress(OSError):
            return unpacked((self.root / (self.output_file(case_id) + SUFFIX)).read_bytes())
        return []

    def keep_folder(self, name: str, folder: str) -> None:
        import shutil

        with suppress(OSError):
            remove_tree(self.root / self.lane_out(name))
            os.chmod(folder, 0o755)  # moving a folder writes to it
            shutil.move(folder, self._prepared(self.lane_out(name)))


def _as_data(case: CaseRun) -> dict[str, Any]:
    """Leaves out the empty fields. `details` go as text, which keeps every digit of their numbers."""
    data = {key: value for key, value in case._asdict().items() if value}
    details = compact(dict(case.entry.details)).decode() if case.entry.details else "{}"
    data["entry"] = {**case.entry._asdict(), "details": details, "row_digests": dict(case.entry.row_digests)}
    if case.scores:
        data["scores"] = [(score.name, score.as_data()) for score in case.scores]
    return data


def _from_data(data: dict[str, Any]) -> CaseRun:
    entry = NewEntry(**data["entry"] | {"details": parse_json(data["entry"]["details"], limit_depth=False)})
    scores = tuple(Score.from_data(*score) for score in data.get("scores", ()))
    return CaseRun(**data)._replace(status=Status(data["status"]), entry=entry, scores=scores)
