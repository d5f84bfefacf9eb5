"""`format: yaml` and `yaml_stream`, and specs: nodes that know their place and their text, with YAML 1.2 scalars.

Nodes are built from PyYAML's events: its composer recurses without a limit, and its constructor
follows YAML 1.1 and keeps the last of two equal keys.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import yaml

from lanerunner.data.formats.decode import DecodeError, TooLarge, Unexpected, text_of
from lanerunner.data.formats.values import MAX_DEPTH, TOO_DEEP, Spelled, read_decimal
from lanerunner.files.blob import Blob
from lanerunner.lane import ViewSpec

MAX_VALUES = 10_000_000
MAX_ALIASED_NODES = 2_000_000
MAX_ALIASED_CHARACTERS = 64 << 20
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_CORE_TAG = "tag:yaml.org,2002:"
_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), Spelled("NaN")),
    **{sign + word: Spelled("Infinity") for sign in ("", "+") for word in (".inf", ".Inf", ".INF")},
    **{"-" + word: Spelled("-Infinity") for word in (".inf", ".Inf", ".INF")},
}
_OTHER_BASE = re.compile(r"0o[0-7]{1,500}|0x[0-9a-fA-F]{1,400}")


class Node:
    """A scalar (its text), a sequence (a list of nodes) or a mapping (a dict of nodes, merges resolved)."""

    __slots__ = ("column", "depth", "keys", "length", "line", "plain", "size", "value")

    def __init__(self, value: Any, mark: Any, *, plain: bool = False) -> None:
        self.value = value
        self.plain = plain
        self.line: int = mark.line + 1
        self.column: int = mark.column + 1
        self.keys: dict[str, Node] = {}
        """Of a mapping: the node of each key, for its place."""
        self.size = 1
        """How many values it holds, with aliases expanded."""
        self.length = len(value)
        """How many characters they have."""
        self.depth = 0

    def data(self) -> Any:
        """The node as a JSON value."""
        if isinstance(self.value, dict):
            return {key: node.data() for key, node in self.value.items()}
        if isinstance(self.value, list):
            return [node.data() for node in self.value]
        if self.plain:
            return _scalar(self.value)
        return self.value


def _scalar(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if _OTHER_BASE.fullmatch(text):
        return int(text, 0)
    number = read_decimal(text)
    return text if number is None else number


def _refuse(error: DecodeError) -> None:
    raise error


def read(blob: Blob, view: ViewSpec) -> Any:
    """The one document in a file."""
    text = text_of(blob.read())
    with _errors_explained(text):
        composer = _Composer(text, _refuse, MAX_VALUES, tags=True)
        node = composer.document()
        place = composer.next_document()
        if place:
            step = "`format: yaml_stream` reads them as a list"
            raise Unexpected("holds several YAML documents; the second starts", place[0], next_step=step)
    if not node:
        return None
    return node.data()


def read_stream(blob: Blob, view: ViewSpec) -> list[Any]:
    """A list of the documents in a file."""
    text = text_of(blob.read())
    with _errors_explained(text):
        composer = _Composer(text, _refuse, MAX_VALUES, tags=True)
        return [node.data() for node in iter(composer.document, None)]


def compose(text: str, complain: Callable[[DecodeError], None], max_values: int) -> Node | None:
    """The one document of a spec. Faults that leave the rest readable go to `complain`; others are raised."""
    with _errors_explained(text):
        composer = _Composer(text, complain, max_values, tags=False)
        node = composer.document()
        place = composer.next_document()
        if place:
            raise DecodeError("a second document starts; only one is read", *place)
    return node


@contextmanager
def _errors_explained(text: str) -> Iterator[None]:
    """Turns PyYAML's errors into DecodeErrors with a place."""
    try:
        yield
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        problem = " ".join(filter(None, (error.problem, error.context)))
        if mark is None:
            raise DecodeError(problem) from None
        if "nesting depth" in problem:  # libyaml looks ahead, and may meet its own limit first
            raise TooLarge(TOO_DEEP, mark.line + 1, mark.column + 1) from None
        raise DecodeError(problem + _likely_cause(text, mark, problem), mark.line + 1, mark.column + 1) from None
    except yaml.reader.ReaderError as error:
        at = 0
        if error.character >= 0:
            at = text.find(chr(error.character))
        problem = f"the character U+{max(error.character, 0):04X} is not allowed"
        raise DecodeError(problem, text.count("\n", 0, at) + 1, at - text.rfind("\n", 0, at)) from None
    except UnicodeError as error:  # percent escapes in a tag that aren't UTF-8
        raise DecodeError(str(error)) from None


def _likely_cause(text: str, mark: Any, problem: str) -> str:
    """A hint to add to a syntax error, from the line that has it and the one above."""
    lines = text.split("\n", mark.line + 1)[max(mark.line - 1, 0) : mark.line + 1] or [""]
    character = lines[-1][mark.column : mark.column + 1]
    if character == "\t":
        return " (indent with spaces, not tabs)"
    if any(":\u00a0" in line or line.lstrip(" -").startswith("\u00a0") for line in lines):
        return " (this line or the one above has a no-break space)"
    if "alias" in problem:
        return " (quote a path or glob that holds *)"
    if "escape" in problem:
        return " (put text that holds a backslash in single quotes)"
    if character and character in "[{*:@`%?":
        return f" (quote text that holds {character})"
    return ""


class _Composer:
    """Builds nodes from the parser's events, within the limits.

    With `tags`, `!Ref x` reads as `{"!Ref": "x"}`. Without, it is taken for a text that lacks its quotes.
    """

    def __init__(self, text: str, complain: Callable[[DecodeError], None], max_values: int, *, tags: bool) -> None:
        self._next: Callable[[], Any] = _LOADER(text).get_event
        self._complain = complain
        self._max_values = max_values
        self._tags = tags
        self._anchors: dict[str, Node] = {}
        self._values = self._aliased_nodes = self._aliased_characters = 0
        self._next()

    def next_document(self) -> tuple[int, int] | None:
        """Steps into the next document, if there is one, and gives its place."""
        event = self._next()
        if isinstance(event, yaml.DocumentStartEvent):
            return _place(event)
        return None

    def document(self) -> Node | None:
        if not self.next_document():
            return None
        self._anchors.clear()
        node = self._node(self._next(), 0)
        self._next()
        return node

    def _node(self, event: Any, depth: int) -> Node:
        """The node that starts with this event."""
        self._values += 1
        if self._values > self._max_values:
            raise TooLarge(f"holds more than the limit of {self._max_values:,} values", *_place(event))
        kind = type(event)
        if kind is yaml.AliasEvent:
            return self._alias(event, depth)
        if event.tag not in (None, "!") and not event.tag.startswith(_CORE_TAG):
            node = self._tagged(event, depth)
        elif kind is not yaml.ScalarEvent:
            node = self._collection(event, depth)
        elif event.tag is None:
            node = Node(event.value, event.start_mark, plain=not event.style)
        else:
            node = Node(event.value, event.start_mark, plain=event.tag not in ("!", _CORE_TAG + "str"))
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _tagged(self, event: Any, depth: int) -> Node:
        """A mapping from an application's tag to its value."""
        if not self._tags:
            raise DecodeError(f"{event.tag} reads as a tag; quote text that starts with !", *_place(event))
        if type(event) is yaml.ScalarEvent:
            value = Node(event.value, event.start_mark)
        else:
            value = self._collection(event, depth + 1)
        node = self._mapping([Node(event.tag, event.start_mark), value], event)
        node.size = value.size + 1
        node.length = value.length
        node.depth = value.depth + 1
        return node

    def _collection(self, event: Any, depth: int) -> Node:
        if depth >= MAX_DEPTH:
            raise TooLarge(TOO_DEEP, *_place(event))
        members = []
        while not isinstance(start := self._next(), yaml.CollectionEndEvent):
            members.append(self._node(start, depth + 1))
        if type(event) is yaml.MappingStartEvent:
            node = self._mapping(members, event)
        else:
            node = Node(members, event.start_mark)

        for member in members:
            node.size += member.size
            node.length += member.length
            node.depth = max(node.depth, member.depth)
        node.depth += 1
        return node

    def _alias(self, event: Any, depth: int) -> Node:
        node = self._anchors.get(event.anchor)
        if node is None:
            raise DecodeError(
                f"no anchor &{event.anchor} is complete yet (quote a glob that starts with *)", *_place(event)
            )
        self._aliased_nodes += node.size
        self._aliased_characters += node.length
        if self._aliased_nodes > MAX_ALIASED_NODES or self._aliased_characters > MAX_ALIASED_CHARACTERS:
            limit = f"{MAX_ALIASED_NODES:,} values or {MAX_ALIASED_CHARACTERS >> 20} MiB of text"
            raise TooLarge(f"has aliases that expand past the limit of {limit}", *_place(event))
        if depth + node.depth > MAX_DEPTH:
            raise TooLarge(TOO_DEEP, *_place(event))
        return node

    def _mapping(self, members: list[Node], event: Any) -> Node:
        """A mapping from its keys and values in turn. Its own keys outrank those that `<<` merges."""
        node = Node({}, event.start_mark)
        merged: list[Node] = []
        for key, value in zip(members[::2], members[1::2], strict=True):
            if not isinstance(key.value, str):
                self._complain(
                    DecodeError("a key must be text (quote a value that holds { or [)", key.line, key.column)
                )
            elif key.value == "<<" and key.plain:
                if isinstance(value.value, list):
                    merged += value.value
                else:
                    merged.append(value)
            elif key.value in node.keys:
                problem = f'duplicate key "{key.value}" (first on line {node.keys[key.value].line})'
                self._complain(DecodeError(problem, key.line, key.column))
            else:
                node.value[key.value] = value
                node.keys[key.value] = key
        for source in merged:
            if not isinstance(source.value, dict):
                self._complain(DecodeError("<< can only merge mappings", source.line, source.column))
            for name, key in source.keys.items():
                if name not in node.keys:
                    node.value[name] = source.value[name]
                    node.keys[name] = key
        return node


def _place(event: Any) -> tuple[int, int]:
    return event.start_mark.line + 1, event.start_mark.column + 1
