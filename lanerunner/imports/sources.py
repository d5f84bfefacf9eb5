"""Reads source files and picks their scanner. A file is scanned only if its content isn't in the cache."""

import os
from collections.abc import MutableMapping
from contextlib import suppress
from hashlib import sha256
from typing import Any

from lanerunner.imports.model import Import, Scan, ScanError

SCANNER_VERSION = 2  # raise it whenever a scanner may give another result for the same bytes

LANGUAGES = {
    **dict.fromkeys((".py", ".pyi", ".pyw"), "python"),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), "javascript"),
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
    ".tsx": "tsx",
    **{f".{name}": name for name in ("vue", "svelte", "astro")},
}
_INTERPRETERS = {b"python": "python", b"pypy": "python", b"uv run": "python", b"node": "javascript"}


class Sources:
    def __init__(self, cache: MutableMapping[str, Any]) -> None:
        self._cache = cache

    def scan(self, file: str, language: str | None = None) -> tuple[str, Scan]:
        """The file's language and imports. `language` is for a file that doesn't show its own."""
        try:
            with open(file, "rb", buffering=0) as stream:
                data = stream.read()
        except OSError as error:
            raise ScanError(f"can't be read: {error.strerror}", file=file) from None
        try:
            language = _language(file, data, language)
            key = f"imports:{SCANNER_VERSION}:{language}:{sha256(data).hexdigest()}"
            with suppress(KeyError):
                cached = self._cache[key]
                return language, Scan(list(map(Import._make, cached[0])), *cached[1:])
            scan = _scan(data, language)
        except ScanError as error:
            error.file = file
            raise
        self._cache[key] = (tuple(map(tuple, scan.imports)), *scan[1:])
        return language, scan


def _language(file: str, data: bytes, default: str | None) -> str:
    if language := LANGUAGES.get(os.path.splitext(file)[1]):
        return language
    if data.startswith(b"#!"):
        first_line = data.partition(b"\n")[0]
        for interpreter, language in _INTERPRETERS.items():
            if interpreter in first_line:
                return language
    if default:
        return default
    raise ScanError("is not Python, JavaScript or TypeScript, by its extension or by a #! line")


def _scan(data: bytes, language: str) -> Scan:
    if language == "python":
        from lanerunner.imports.python.scanner import scan_python

        return scan_python(data)
    if language in ("vue", "svelte", "astro"):
        from lanerunner.imports.js.components import scan_component

        return scan_component(data, language)
    from lanerunner.imports.js.scanner import scan_js

    return scan_js(data, language)
