"""Here the `project` is a copy of the example lanes, with their pins."""

import shutil

import pytest
from lane_copies import LANES, ROOT, SCHEMA


@pytest.fixture
def project(tmp_path):
    copy = tmp_path / "project"
    (copy / "results").mkdir(parents=True)
    (copy / "contracts").mkdir()
    for schema in SCHEMA.parent.glob("*.schema.json"):
        shutil.copy(schema, copy / "contracts")
    for lane in LANES:
        shutil.copytree(ROOT / "lanes" / lane, copy / "lanes" / lane, ignore=shutil.ignore_patterns("__pycache__"))
        for path in (ROOT / "results").glob(f"{lane}*"):
            (shutil.copytree if path.is_dir() else shutil.copy)(path, copy / "results" / path.name)
    return copy
