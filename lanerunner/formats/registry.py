"""The data formats that a view can name. Each parser is loaded when it is first needed."""

from typing import Any

from lanerunner.files.blob import Blob
from lanerunner.formats.decode import characters, json_lines, parse_json, text_of

_BY_EXTENSION = {"jsonl": "jsonl", "ndjson": "jsonl", "yaml": "yaml", "yml": "yaml", "csv": "csv", "env": "dotenv"}


def format_of(name: str) -> str:
    """The data format that a file's name suggests."""
    return _BY_EXTENSION.get(name.rpartition(".")[2].lower(), "json") if "." in name else "json"


def parse(data: bytes, format: str) -> Any:
    if format == "json":
        return parse_json(characters(data))
    if format == "jsonl":
        return list(json_lines(Blob(data)))
    if format == "yaml":
        from lanerunner.formats.yaml_nodes import parse_yaml

        return parse_yaml(text_of(data))
    from lanerunner.formats.tables import parse_csv, parse_dotenv

    return (parse_csv if format == "csv" else parse_dotenv)(text_of(data))
