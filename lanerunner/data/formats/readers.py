"""The data formats that a view can name.

To add one, write a function `(blob, view)` that returns a JSON value or raises DecodeError, and list it in FORMATS.
Its module is loaded when it is first needed.
"""

from importlib import import_module
from typing import Any, NamedTuple

from lanerunner.files.blob import Blob
from lanerunner.lane import ViewSpec


class Format(NamedTuple):
    title: str
    """What a message calls it."""
    reader: str
    """Its function, as `module.function` in this folder."""
    extensions: tuple[str, ...] = ()
    streams: bool = False
    """It is never in memory as a whole, and has size limits of its own."""


FORMATS = {
    "json": Format("JSON", "json.read", (".json",)),
    "jsonl": Format("JSONL", "json.read_lines", (".jsonl", ".ndjson")),
    "yaml": Format("YAML", "yaml.read", (".yaml", ".yml")),
    "yaml_stream": Format("YAML", "yaml.read_stream"),
    "toml": Format("TOML", "toml.read", (".toml",)),
    "csv": Format("CSV", "csv.read", (".csv", ".tsv")),
    "dotenv": Format("DOTENV", "dotenv.read", (".env",)),
    "archive": Format(
        "zip or tar",
        "archive.read",
        (".zip", ".whl", ".jar", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz"),
        streams=True,
    ),
    "image": Format("image data", "image.read", (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff")),
}


_NO_KEYS = ViewSpec()


def format_of(name: str, default: str = "json") -> str:
    """The data format that a file's name suggests."""
    for key, format in FORMATS.items():
        if name.lower().endswith(format.extensions):
            return key
    return default


def parse(data: bytes | Blob, format: str, view: ViewSpec = _NO_KEYS) -> Any:
    """The JSON value of a document. Raises DecodeError."""
    module, _, function = FORMATS[format].reader.partition(".")
    read = getattr(import_module(f"lanerunner.data.formats.{module}"), function)
    if isinstance(data, bytes):
        data = Blob(data)
    return read(data, view)
