"""What each case's last run leaves in `.lanerunner/last/`: its result and, if it was red, its output and folders."""

import json
import os
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lanerunner.files.blob import Blob, sha256
from lanerunner.files.scratch import remove_tree
from lanerunner.files.writing import slug
from lanerunner.formats.canonical import compact
from lanerunner.lane import EMPTY
from lanerunner.model import STATE_FOLDER, CaseResult, Cause, Project, Spec, Status
from lanerunner.views.contents import SUFFIX, Part, packed, parts_behind, unpacked


class Remembered(NamedTuple):
    case_id: str
    status: str
    sha256: str | None
    divergence: str | None
    cut_short: bool = False
    """An interrupt, --fail-fast or a case under `after` kept it from a verdict."""
    kept: Sequence[str] = ()
    to_replace: str | None = None
    """If `pin` passed it although it differs from its entry: that entry's `stamp`. It is red while the entry stays."""
    began: int = 0
    ended: int = 0
    """Of the whole run, in nanoseconds of the clock that files' times are taken from; 0 if it was stopped first."""
    pinned: str | None = None
    """The `details` that its entry would have, as JSON."""
    repinnable: bool = False
    confirmed: bool = False

    @property
    def failed(self) -> bool:
        return self.cut_short or Status(self.status).red


def stamp(entry: object) -> str:
    return sha256(repr(entry).encode())


class LastRun:
    """Paths are from the root. Keeping is a courtesy: where it fails, the verdicts stand and no place is printed."""

    def __init__(self, project: Project, lane: str) -> None:
        self._root = project.root
        self._folder = f"{STATE_FOLDER}/last/{lane}"
        self.trees_file = f"{self._folder}/trees.json"
        self.began = time.time_ns()
        self._known: Collection[str] = ()
        self.cut_short: set[str] = set()
        self.not_started: set[str] = set()
        """Those of them that --fail-fast stopped."""
        self.to_replace: dict[str, str] = {}

    def forget(self, running: Collection[str], known: Collection[str]) -> None:
        """Drops what is kept of the cases that are about to run, and of those that the lane no longer has."""
        staying = self._others(running, known)
        used = {os.path.basename(place).partition(".")[0] for one in staying for place in one.kept}
        for part in ("outputs", "lane_out"):
            with suppress(OSError):
                for entry in list(os.scandir(f"{self._root}/{self._folder}/{part}")):
                    if entry.name.partition(".")[0] not in used:
                        (remove_tree if entry.is_dir(follow_symlinks=False) else os.unlink)(entry.path)
        self._known = known
        with suppress(OSError):  # if this run is killed, its cases count as cut short
            file = self._root / self._folder / "results.json"
            file.write_text(json.dumps(staying)) if staying else file.unlink()

    def _others(self, running: Collection[str], known: Collection[str]) -> list[Remembered]:
        if len(running) >= len(known):
            return []
        return [one for one in self.recall() or () if one.case_id in known and one.case_id not in running]

    def output_file(self, case_id: str) -> str:
        return f"{self._folder}/outputs/{slug(case_id)}"

    def lane_out(self, name: str) -> str:
        return f"{self._folder}/lane_out/{name}"

    def _prepared(self, place: str) -> Path:
        (self._root / place).parent.mkdir(parents=True, exist_ok=True)
        return self._root / place

    def keep_output(self, case_id: str, blob: Blob) -> str | None:
        with suppress(OSError):
            blob.save(str(self._prepared(self.output_file(case_id))))
            if parts := parts_behind(blob):
                self._prepared(self.output_file(case_id) + SUFFIX).write_bytes(packed(parts))
            return self.output_file(case_id)
        return None

    def parts(self, case_id: str) -> list[Part]:
        with suppress(OSError):
            return unpacked((self._root / (self.output_file(case_id) + SUFFIX)).read_bytes())
        return []

    def keep_folder(self, name: str, folder: str) -> None:
        import shutil

        with suppress(OSError):
            remove_tree(self._root / self.lane_out(name))
            os.chmod(folder, 0o755)  # moving a folder writes to it
            shutil.move(folder, self._prepared(self.lane_out(name)))

    def remember(self, results: Iterable[CaseResult], pinnable: Mapping[str, tuple[Spec, bool, bool]]) -> None:
        """`pinnable` has `pinned`, `repinnable` and `confirmed` for each case that was judged."""
        ended = time.time_ns()
        rows = [
            Remembered(
                case.case_id,
                case.status,
                case.details.get("sha256"),
                case.divergence,
                case.case_id in self.cut_short or case.cause is Cause.INTERRUPT,
                list(case.kept.values()),
                self.to_replace.get(case.case_id),
                self.began,
                ended if case.cause is not Cause.INTERRUPT and case.case_id not in self.not_started else 0,
                compact(dict(pinned)).decode() if pinned else None,
                repinnable,
                confirmed,
            )
            for case in results
            for pinned, repinnable, confirmed in [pinnable.get(case.case_id, (EMPTY, False, False))]
        ]
        rows += self._others({row.case_id for row in rows if row.case_id in self._known}, self._known)
        with suppress(OSError):
            self._prepared(f"{self._folder}/results.json").write_text(json.dumps(rows))

    def recall(self) -> list[Remembered] | None:
        try:
            return [Remembered(*row) for row in json.loads((self._root / self._folder / "results.json").read_bytes())]
        except (OSError, ValueError, TypeError):
            return None
