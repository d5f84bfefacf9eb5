"""What a lane's last run leaves in `.lanerunner/last/`: results, outputs that differ, and the folders of red cases."""

import json
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lanerunner.files.blob import Blob
from lanerunner.files.scratch import remove_tree
from lanerunner.files.writing import slug
from lanerunner.model import STATE_FOLDER, CaseResult, Project


class Remembered(NamedTuple):
    case_id: str
    status: str
    sha256: str | None
    divergence: str | None


class LastRun:
    """Paths are from the root. Keeping is a courtesy: where it fails, the verdicts stand and no place is printed."""

    def __init__(self, project: Project, lane: str) -> None:
        self._root = project.root
        self._folder = f"{STATE_FOLDER}/last/{lane}"

    def clear(self) -> None:
        for part in ("outputs", "lane_out"):
            remove_tree(f"{self._root}/{self._folder}/{part}")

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
            return self.output_file(case_id)
        return None

    def keep_folder(self, name: str, folder: str) -> None:
        with suppress(OSError):
            os.chmod(folder, 0o755)  # moving a folder writes to it
            shutil.move(folder, self._prepared(self.lane_out(name)))

    def remember(self, results: Iterable[CaseResult]) -> None:
        rows = [(case.case_id, case.status, case.details.get("sha256"), case.divergence) for case in results]
        with suppress(OSError):
            self._prepared(f"{self._folder}/results.json").write_text(json.dumps(rows))

    def recall(self) -> list[Remembered] | None:
        try:
            return [Remembered(*row) for row in json.loads((self._root / self._folder / "results.json").read_bytes())]
        except (OSError, ValueError, TypeError):
            return None
