"""Finds the scripts in a Vue, Svelte or Astro component."""

import re
from collections.abc import Iterator

from lanerunner.imports.js.scanner import scan_js
from lanerunner.imports.model import Import, Scan, ScanError

_FRONT_MATTER = re.compile(rb"\A\s*(?:<!--.*?-->\s*)?---(.*?)(?:\n[ \t]*---|---[ \t]*$)", re.DOTALL | re.MULTILINE)
# A tag that opens a block starts a line or follows another tag. Elsewhere it is part of some text.
_MARKUP = re.compile(
    rb"""<!--.*?-->
    |(?:^|(?<=>))[ \t]*+<script(?P<attributes>(?:\s(?:[^>"']++|"[^"]*+"|'[^']*+')*+)?)>
    |\{\#await\s++import\(\s*+["'](?P<awaited>[^"'\n]++)["']\s*+\)""",
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)
_ATTRIBUTE = re.compile(rb"""([\w:-]++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s"']++))""")
_END = re.compile(rb"</script\s*>")
_CODE_TYPES = re.compile(r"module|(?:text|application)/(?:java|type)script|ts")
_GRAMMARS = {"ts": "typescript", "typescript": "typescript", "tsx": "tsx"}


def scan_component(data: bytes, language: str) -> Scan:
    data = data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"\0" in data:
        raise ScanError("is not valid utf-8", 1)
    return Scan(list(_imports(data, language)))


def _imports(data: bytes, language: str) -> Iterator[Import]:
    position = 0
    if language == "astro" and (front := _FRONT_MATTER.match(data)):
        yield from _script(data, front.start(1), front.end(1), "typescript")
        position = front.end()
    while found := _MARKUP.search(data, position):
        position, line = found.end(), data.count(b"\n", 0, found.start()) + 1
        if found["awaited"]:
            yield Import(line, found["awaited"].decode(errors="replace"))
        if found["attributes"] is None:
            continue
        attributes = {
            name.decode(): b"".join(values).decode(errors="replace")
            for name, *values in _ATTRIBUTE.findall(found["attributes"])
        }
        source = attributes.get("src", "")
        if source.startswith(".") or (source and language == "vue"):  # any other is the address of a page's script
            yield Import(line, source)
        if found["attributes"].endswith(b"/"):
            continue
        if not (end := _END.search(data, position)):
            raise ScanError("has a <script> that is never closed", line)
        if _CODE_TYPES.fullmatch(attributes.get("type", "module")):
            grammar = _GRAMMARS.get(attributes.get("lang", ""), "typescript" if language == "astro" else "javascript")
            yield from _script(data, position, end.start(), grammar)
        position = end.end()


def _script(data: bytes, start: int, end: int, grammar: str) -> list[Import]:
    return scan_js(b"\n" * data.count(b"\n", 0, start) + data[start:end], grammar).imports
