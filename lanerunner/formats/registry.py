"""The data formats that a view can name.

To add one, write `formats/NAME.py` with `read(blob, options)`, which returns a JSON value or raises DecodeError, and
list it in FORMATS. A module is loaded when it is first needed.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

from lanerunner.files.blob import Blob


class Format(NamedTuple):
    title: str
    """What a message calls it."""
    extensions: tuple[str, ...] = ()
    streams: bool = False
    """It is never in memory as a whole, and has size limits of its own."""


FORMATS = {
    "json": Format("JSON", (".json",)),
    "jsonl": Format("JSONL", (".jsonl", ".ndjson")),
    "yaml": Format("YAML", (".yaml", ".yml")),
    "yaml_stream": Format("YAML"),
    "toml": Format("TOML", (".toml",)),
    "csv": Format("CSV", (".csv", ".tsv")),
    "dotenv": Format("DOTENV", (".env",)),
    "archive": Format("zip or tar", (".zip", ".whl", ".jar", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz"), True),
    "image": Format("image data", (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff")),
}


class Options(NamedTuple):
    """The view keys that a format may read, and where its warnings go."""

    delimiter: str | None = None
    numbers: bool | tuple[str, ...] = False
    warn: Callable[[str], None] = lambda warning: None


_PLAIN = Options()


def format_of(name: str, default: str = "json") -> str:
    """The data format that a file's name suggests."""
    return next((key for key, format in FORMATS.items() if name.lower().endswith(format.extensions)), default)


def parse(data: bytes | Blob, format: str, options: Options = _PLAIN) -> Any:
    return import_module(f"lanerunner.formats.{format}").read(Blob(data) if isinstance(data, bytes) else data, options)
