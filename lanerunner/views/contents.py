"""What lies behind the digests of an output: the files of a set, the members of an archive, a picture.

They are kept beside the output only so that a diff can look inside. No digest or verdict depends on them.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from lanerunner.files.blob import Blob, sha256
from lanerunner.formats.canonical import canonical
from lanerunner.formats.decode import text_bytes, text_of
from lanerunner.formats.json import parse_json
from lanerunner.formats.signatures import image_type, is_binary
from lanerunner.views.paths import leaves
from lanerunner.views.view import View, format_for

MAX_CONTENTS = 4 << 20
SUFFIX = ".contents"
"""The parts are stored under the output's own name, with this ending."""


class Part(NamedTuple):
    name: str
    digest: str
    """As the output spells it. For a picture, that is the digest of its pixels."""
    data: bytes


class Output(Blob):
    """The bytes that a digest is taken of, with the parts behind them. Those are gathered only when asked for."""

    __slots__ = ("_parts",)

    def __init__(self, data: bytes, parts: list[Part] | Callable[[], list[Part]]) -> None:
        super().__init__(data)
        self._parts = parts

    def parts(self) -> list[Part]:
        if callable(self._parts):
            self._parts = self._parts()
        return self._parts

    def detached(self, scratch: str) -> Blob:
        self.parts()
        return self


def parts_behind(output: Blob | None) -> list[Part]:
    return output.parts() if isinstance(output, Output) else []


def with_parts(output: Blob, views: list[View], *, files: bool) -> Blob:
    """With `files`, the output holds only a digest of each view."""
    if files or _format(views[0]) in ("archive", "image"):
        return Output(output.read(), lambda: _gathered(views, files))
    return output


def _format(view: View) -> str:
    return format_for(view.spec, view.name, data=view.kind == "data")


def _gathered(views: Iterable[View], files: bool) -> list[Part]:
    """As many as fit, the smallest first."""
    parts: list[Part] = []
    room = MAX_CONTENTS
    for part in (part for view in views for part in _of_view(view, files) if not _looks_private(part)):
        parts.append(part)
        room -= len(part.data)
        if room < -MAX_CONTENTS:
            parts, room = _fitting(parts), 0
    return sorted(_fitting(parts))


def _looks_private(part: Part) -> bool:
    """Pinning a set of files must not be what commits a key that no lane has named as a secret."""
    name = part.name.rpartition("/")[2]
    return name.endswith(".env") or name.startswith(".env.") or b"PRIVATE KEY-----" in part.data


def _fitting(parts: list[Part]) -> list[Part]:
    room = MAX_CONTENTS
    return [part for part in sorted(parts, key=lambda part: len(part.data)) if (room := room - len(part.data)) >= 0]


def _of_view(view: View, files: bool) -> Iterator[Part]:
    format = _format(view)
    if files and (blob := view.blob()).size <= MAX_CONTENTS:
        yield Part(view.name, blob.sha256(), blob.read())
    if view.source is None:
        return
    if format == "image" and type(view.value) is dict and "sha256" in view.value and view.source.size <= MAX_CONTENTS:
        yield Part(f"{view.name} (picture)", view.value["sha256"], view.source.read())
    elif format == "archive":
        yield from _members(view)


def _members(view: View) -> list[Part]:
    """Those of text whose digest the view has kept."""
    from lanerunner.formats.archive import listing

    wanted, parts, room = {leaf for _, leaf in leaves(view.value)}, [], 2 * MAX_CONTENTS

    def keep(name: str, data: bytes) -> None:
        nonlocal room
        if len(data) <= room and not is_binary(data) and (digest := sha256(data)) in wanted:
            parts.append(Part(f"{view.name}/{name}", digest, data))
            room -= len(data)

    assert view.source is not None
    listing(view.source, keep)
    return parts


def without_secrets(parts: Iterable[Part], holds_secret: Callable[[bytes], bool]) -> list[Part]:
    """A binary file goes too, unless it is a picture: a secret in it may be compressed, and couldn't be found."""
    searchable = (part for part in parts if not is_binary(part.data) or image_type(part.data))
    return [part for part in searchable if not holds_secret(part.data) and not holds_secret(text_bytes(part.name))]


def by_digest(*sets: Iterable[Part]) -> dict[str, bytes]:
    return {part.digest: part.data for parts in sets for part in parts}


def packed(parts: Iterable[Part]) -> bytes:
    """JSON with a line for each line of text, so that it reads well in a commit."""
    return canonical({part.name: {"sha256": part.digest, **_written(part.data)} for part in parts})


def _written(data: bytes) -> dict[str, Any]:
    with suppress(UnicodeDecodeError):
        if b"\0" not in data:
            return {"lines": data.decode().split("\n")}
    from base64 import b64encode

    return {"base64": b64encode(data).decode()}


def unpacked(data: bytes | None) -> list[Part]:
    """Nothing of a file that is missing or damaged, and no part that isn't what its digest says."""
    from base64 import b64decode

    try:
        parts = [
            Part(
                name,
                str(one["sha256"]),
                "\n".join(one["lines"]).encode() if "lines" in one else b64decode(one["base64"]),
            )
            for name, one in parse_json(text_of(data or b"{}")).items()
        ]
    except (ValueError, KeyError, TypeError, AttributeError):
        return []
    return [part for part in parts if sha256(part.data) == part.digest or is_binary(part.data)]
