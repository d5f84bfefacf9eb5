"""`format: jsonl`: an array of the rows."""

from typing import Any

from lanerunner.files.blob import Blob
from lanerunner.formats.decode import json_lines
from lanerunner.formats.registry import Options


def read(blob: Blob, options: Options) -> Any:
    return list(json_lines(blob))
