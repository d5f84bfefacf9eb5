"""Finds the lanes that declare secrets or needles, without loading the others, and even in a spec with mistakes."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from textwrap import dedent, indent

from lanerunner.data.formats.decode import loose_text
from lanerunner.errors import LanerunnerError
from lanerunner.files.cache import Cache
from lanerunner.model import Lane, Project
from lanerunner.spec.lanes import MAX_FILE_BYTES, lane_as_written, load_lane
from lanerunner.spec.project import SPEC_NAMES, lane_folders

KEYS = ("secrets", "needles")

_INNER = r"""(?>"(?>[^"\\\n]|\\.)*+"|'[^'\n]*+'|\[[^\[\]]*+\]|\{[^{}]*+\}|[^\[\]{}])*+"""
_FLOW = rf"\s*(\[{_INNER}\]|\{{{_INNER}\}})"


def declaring_lanes(project: Project, *, cached: bool) -> Iterator[Lane]:
    """Loads the lanes whose spec has one of the `KEYS`. A spec with mistakes gives the lanes of `salvaged`."""
    cache = Cache(project.state if cached else None)
    for folder, name in lane_folders(project).items():
        for spec_name in SPEC_NAMES:
            file = f"{folder}/{spec_name}"
            try:
                with open(f"{project.root}/{file}", "rb", opener=_without_blocking) as stream:
                    data = stream.read(MAX_FILE_BYTES) or b""
            except OSError:
                continue
            text = loose_text(data)
            if not any(key in text for key in KEYS):
                continue
            try:
                yield load_lane(project, name, [file], cache)
            except LanerunnerError:
                yield from salvaged(project, file, data)


def _without_blocking(path: str | Path, flags: int) -> int:
    return os.open(path, flags | os.O_NONBLOCK)


def salvaged(project: Project, spec_file: str, data: bytes) -> Iterator[Lane]:
    """Recovers the secrets and needles of a spec that doesn't load, as lanes that hold nothing else.

    Each value is parsed by itself, so that a mistake elsewhere can't hide it.
    """
    text = loose_text(data)
    names = [name for value in _values_of("secrets", text) for name in re.findall(r"\w[\w-]*", value)]
    empty = Lane(spec_file, os.path.dirname(spec_file), spec_file, {}, (), "", secrets=tuple(names))
    yield empty
    cases = []
    for value in _values_of("needles", text):
        if re.fullmatch(r"[\w./-]+([,}].*)?", value):  # one word, perhaps in a mapping that goes on
            value = re.split("[,}]", value)[0]
            if any(os.path.isfile(project.root / folder / value) for folder in (".", empty.folder)):
                continue  # the spec's error says that a path is no needle
        cases.append(f"check: disjoint\nfile: none\nneedles:\n{indent(value, '  ')}")
    for name in set(filter(str.isupper, names)):  # a word in lower case may be a key that a broken list ran into
        for value in _values_of(name, text):
            scalar = re.match(r"""(["'])(.*?)\1|((?:\$\{[^}]*\}|[^,}#\n])*)""", value)
            assert scalar
            env = json.dumps({name: scalar[2] or (scalar[3] or "").strip()})
            cases.append(f"check: sha_pin\nrun: {{command: none, env: {env}}}")
    for number, case in enumerate(cases):
        spec = f"cases:\n  id: salvaged_{number}\n{indent(case, '  ')}\n"
        with suppress(LanerunnerError):
            yield lane_as_written(project, empty._replace(name=f"{spec_file} {number}"), spec.encode())


def _values_of(key: str, text: str) -> Iterator[str]:
    """The YAML text of each value of a key, wherever it stands. An alias gives the value of its anchor."""
    for match in re.finditer(rf"""(?m)^([^#\n]*?)["']?\b{re.escape(key)}["']?[ \t]*:""", text):
        value = _value_at(text, match.end(), len(match[1]))
        yield value
        for alias in re.findall(r"(?<![^\s\[,])\*([\w-]+)", value):
            for anchor in re.finditer(rf"(?m)^([ \t]*).*&{alias}\b", text):
                yield _value_at(text, anchor.end(), len(anchor[1]))


def _value_at(text: str, start: int, column: int) -> str:
    """The value that starts here: a list or mapping in brackets, or else all that lies deeper than its key's column."""
    flow = re.compile(_FLOW).match(text, start)
    if flow:
        return flow[1]
    deeper = rf" {{{column + 1},}}.*| {{{column}}}- .*|[ \t]*(?:#.*)?"
    block = re.compile(rf".*(?:\n(?:{deeper})$)*", re.MULTILINE).match(text, start)
    assert block
    return dedent(re.sub(r"(?m)(^|\s)#.*", "", block[0]).lstrip(" ")).strip("\n")
