"""`format: yaml_stream`: a list of the documents in a YAML file."""

from typing import Any

from lanerunner.files.blob import Blob
from lanerunner.formats.decode import text_of
from lanerunner.formats.registry import Options
from lanerunner.formats.yaml_nodes import parse_yaml_stream


def read(blob: Blob, options: Options) -> Any:
    return parse_yaml_stream(text_of(blob.read()))
