"""Manifests: lists of files with their digests, in the three forms that teams keep them in."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

_SUM_LINE = re.compile(r"(\\?)([0-9a-fA-F]{64}) [ *](.+)")
_IN_NO_FILE_NAME = "[\0\ud800-\udc7f\udd00-\udfff]"
_ESCAPES = {"n": "\n", "r": "\r"}


class Listing(NamedTuple):
    path: str
    sha256: str
    size: int | None = None


def from_sums(text: str) -> list[Listing]:
    """Reads the output of `sha256sum`. Raises ValueError."""
    listings = []
    for number, line in enumerate(text.split("\n"), 1):
        if match := _SUM_LINE.fullmatch(line):
            escaped, digest, path = match.groups()
            if escaped:
                path = re.sub(r"\\(.)", lambda pair: _ESCAPES.get(pair[1], pair[1]), path)
            listings.append(Listing(path, digest.lower()))
        elif line.strip() and not line.startswith("#"):
            raise ValueError(f"line {number} is not a digest, two spaces and a path")
    return listings


def from_data(data: Any) -> list[Listing]:
    """Reads `{path: digest}` or `{files: [{path, bytes, sha256}]}`. Raises ValueError."""
    if not isinstance(data, dict):
        raise ValueError("expected {path: digest} or {files: [{path, bytes, sha256}]}")
    if not isinstance(data.get("files"), list):
        return [_listing({"path": path, "sha256": digest}, path) for path, digest in data.items()]
    return [_listing(entry, f"$.files[{index}]") for index, entry in enumerate(data["files"])]


def _listing(entry: Any, where: str) -> Listing:
    if not isinstance(entry, dict) or not isinstance(entry.get("path"), str):
        raise ValueError(f"{where} has no path")
    if not isinstance(entry.get("sha256"), str) or not re.fullmatch(r"[0-9a-fA-F]{64}", entry["sha256"]):
        raise ValueError(f"{where} has no SHA-256 digest")
    if "bytes" in entry and (type(entry["bytes"]) is not int or entry["bytes"] < 0):
        raise ValueError(f"{where} has a size that is not a count of bytes")
    return Listing(entry["path"], entry["sha256"].lower(), entry.get("bytes"))


def unsafe(listings: Iterable[Listing]) -> Iterator[str]:
    """Yields a fault for each path that is absolute, escapes its folder, or stands twice."""
    seen = set()
    for listing in listings:
        path = posixpath.normpath(listing.path)
        if path.startswith(("/", "\\")) or re.match(r"[A-Za-z]:[/\\]", path):
            yield f"absolute path: {listing.path}"
        elif path == "." or ".." in re.split(r"[/\\]", listing.path) or re.search(_IN_NO_FILE_NAME, path):
            yield f"escaping path: {listing.path}"
        elif path in seen:
            yield f"duplicate path: {listing.path}"
        seen.add(path)
