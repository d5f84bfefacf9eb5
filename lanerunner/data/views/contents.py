"""What lies behind the digests of an output: the files of a set, the members of an archive, a picture.

They are kept beside the output only so that a diff can look inside. No digest or verdict depends on them.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from lanerunner.data.formats.canonical import canonical
from lanerunner.data.formats.decode import text_bytes, text_of
from lanerunner.data.formats.json import parse_json
from lanerunner.data.formats.signatures import GZIP, holds_private_key, is_archive, is_binary, is_dotenv
from lanerunner.data.views.paths import leaves
from lanerunner.data.views.view import View, format_for
from lanerunner.files.blob import Blob, sha256

MAX_CONTENTS = 4 << 20
SUFFIX = ".contents"
"""The parts are stored under the output's own name, with this ending."""
PICTURE = " (picture)"
"""Ends the name of a part that is an image file."""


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
    if isinstance(output, Output):
        return output.parts()
    return []


def with_parts(output: Blob, views: list[View], *, files: bool) -> Blob:
    """Attaches the parts behind an output's digests. With `files`, the output holds only a digest of each view."""
    if files or _format(views[0]) in ("archive", "image"):
        return Output(output.read(), lambda: _gathered(views, files))
    return output


def _format(view: View) -> str:
    return format_for(view.spec, view.name, data=view.kind == "data")


def _gathered(views: Iterable[View], files: bool) -> list[Part]:
    """As many parts as fit, the smallest first. Dotenv files and private keys are never among them."""
    parts: list[Part] = []
    room = MAX_CONTENTS
    for part in (part for view in views for part in _of_view(view, files)):
        if is_dotenv(part.name) or holds_private_key(part.data):
            continue
        parts.append(part)
        room -= len(part.data)
        if room < -MAX_CONTENTS:
            parts = _fitting(parts)
            room = 0
    return sorted(_fitting(parts))


def _fitting(parts: list[Part]) -> list[Part]:
    """The smallest parts, as many as fit."""
    fitting = []
    room = MAX_CONTENTS
    for part in sorted(parts, key=lambda part: len(part.data)):
        room -= len(part.data)
        if room >= 0:
            fitting.append(part)
    return fitting


def _of_view(view: View, files: bool) -> Iterator[Part]:
    format = _format(view)
    if files:
        blob = view.blob()
        if blob.size <= MAX_CONTENTS:
            yield Part(view.name, blob.sha256(), blob.read())
    if view.source is None:
        return
    if format == "image" and type(view.value) is dict and "sha256" in view.value and view.source.size <= MAX_CONTENTS:
        yield Part(view.name + PICTURE, view.value["sha256"], view.source.read())
    elif format == "archive":
        yield from _members(view)


def _members(view: View) -> list[Part]:
    """The members whose digest the view has kept, if they are texts, or packed files that may hold a time."""
    from lanerunner.data.formats.archive import listing

    wanted = {leaf for _, leaf in leaves(view.value)}
    parts = []
    room = 2 * MAX_CONTENTS

    def keep(name: str, data: bytes) -> None:
        nonlocal room
        digest = sha256(data)
        if len(data) <= room and digest in wanted and _can_be_searched(name, data):
            parts.append(Part(f"{view.name}/{name}", digest, data))
            room -= len(data)

    assert view.source is not None
    listing(view.source, keep)
    return parts


def _can_be_searched(name: str, data: bytes) -> bool:
    """Whether a member is a text, or is packed so that no dotenv file or private key can lie in it unseen."""
    from lanerunner.data.formats.archive import gunzipped
    from lanerunner.data.formats.readings import other_readings

    if is_archive(data):
        unread: list[str] = []
        texts = (text for _, text in other_readings(data, unread.append))
        return not any(is_dotenv(text) or holds_private_key(text_bytes(text)) for text in texts) and not unread
    if data.startswith(GZIP):
        content = gunzipped(data, MAX_CONTENTS)
        if content is None or is_dotenv(name.removesuffix(".gz")):
            return False
        return not is_binary(content) and not holds_private_key(content)
    return not is_binary(data)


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


def _content_of(written: dict[str, Any]) -> bytes:
    """Reads what `_written` made."""
    if "lines" in written:
        return "\n".join(written["lines"]).encode()
    from base64 import b64decode

    return b64decode(written["base64"])


def unpacked(data: bytes | None) -> list[Part]:
    """Reads what `packed` wrote. A missing or damaged file has no parts, and a text must match its digest."""

    parts = []
    try:
        for name, written in parse_json(text_of(data or b"{}")).items():
            content = _content_of(written)
            parts.append(Part(name, str(written["sha256"]), content))
    except (ValueError, KeyError, TypeError, AttributeError):
        return []
    return [part for part in parts if sha256(part.data) == part.digest or is_binary(part.data)]
