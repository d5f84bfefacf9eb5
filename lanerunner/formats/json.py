"""`format: json`."""

from typing import Any

from lanerunner.files.blob import Blob
from lanerunner.formats.decode import characters, parse_json
from lanerunner.formats.registry import Options


def read(blob: Blob, options: Options) -> Any:
    return parse_json(characters(blob.read()))
