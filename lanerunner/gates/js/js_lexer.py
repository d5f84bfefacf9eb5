"""Splits JavaScript and TypeScript into tokens, with tree-sitter.

Its grammars trail the languages (`export type * from`, `import defer`), and a tree with errors has no dependable
shape. Its tokens are still right unless an error involves something that quotes code, so imports are read from those.
"""

import re
from bisect import bisect_left
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from lanerunner.gates.imports import NEEDS_EXTRA, ScanError

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_SKIPPED = frozenset({"comment", "html_comment", "hash_bang_line"})
_TYPES = frozenset({"type_annotation", "type_alias_declaration", "interface_declaration", "type_query"})
_QUOTING = frozenset({'"', "'", "`", "${", "/", "</", "/>", "string_fragment", "regex_pattern", "jsx_text"})
_WHOLE = ("statement", "declaration", "definition", "_block", "_body", "jsx_element", "named_imports")
_MENTION = re.compile(rb"""import\b|require\b|getBuiltinModule|from\s*+["'`/]""")
_RENAMING = re.compile(rb"createRequire|require\b(?!\s*+[(.])|getBuiltinModule(?!\s*+\()|\\u(?:00|\{0*+)[67]")
_LOADING = re.compile(rb"""\b(?:(?:import|require|getBuiltinModule)\s*+\(|(?:import|from)\s*+["'][^"'\n]++["'])""")
_JSX = re.compile(rb"</[\w.:-]*+>|/>")


class Token(NamedTuple):
    kind: str  # tree-sitter's node type; a template without substitutions is a "string"
    text: str
    line: int
    in_type: bool


def tokenize(data: bytes, grammar: str) -> list[Token]:
    """A file's tokens. A statement or block that can hold no import is one token, which saves most of the time."""
    language = _language(grammar)
    from tree_sitter import Parser

    data = data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"\0" in data and data.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise ScanError("is not valid utf-8", 1)
    # In JSX the grammars take only an entity after `&`. A `|` is valid wherever `&` is, and texts come from `data`.
    root = Parser(language).parse(data.replace(b"&", b"|")).root_node
    mentions = []  # the positions of all that may be an import, and the end
    if not _RENAMING.search(data):  # where `require` may have another name, any statement may hold an import
        mentions = [match.start() for match in _MENTION.finditer(data)] + [len(data)]
    cursor = root.walk()
    tokens = []
    in_type = [False]  # for each ancestor of the cursor
    while node := cursor.node:
        kind = node.type
        if node.has_error or node.is_error:
            line = _broken_quoting(node)
            if line and (grammar == "typescript" or _may_hide_import(data, root)):
                raise ScanError("has a syntax error that may hide an import", line)
        elif mentions and kind.endswith(_WHOLE) and mentions[bisect_left(mentions, node.start_byte)] >= node.end_byte:
            kind = "whole"
        elif kind == "template_string" and all(child.type != "template_substitution" for child in node.children):
            kind = "string"
        if (kind not in ("string", "whole") or node.has_error) and cursor.goto_first_child():
            in_type.append(in_type[-1] or (kind in _TYPES and not node.has_error))
            continue
        if kind not in _SKIPPED and not node.is_missing:
            end = node.end_byte
            if kind == "whole":
                end = node.start_byte + 1
            text = ""
            if kind not in _QUOTING:
                text = data[node.start_byte : end].decode(errors="replace")
            tokens.append(Token(kind, text, node.start_point[0] + 1, in_type[-1]))
        while not cursor.goto_next_sibling():
            if not cursor.goto_parent():
                return tokens
            in_type.pop()
    return tokens


def _broken_quoting(node: "Node") -> int | None:
    """The line at which an error involves something that quotes code."""
    if node.is_error:
        for child in node.children:
            if child.type in _QUOTING:
                return child.start_point[0] + 1
    is_missing_quote = node.is_missing and node.type in _QUOTING
    if is_missing_quote or (node.is_error and not node.children) or node.type in ("string", "regex"):
        return node.start_point[0] + 1
    return None


def _may_hide_import(data: bytes, root: "Node") -> bool:
    """Whether a syntax error may hide an import.

    The grammars refuse some valid JSX. That does no harm if all that looks like an import was still read as code.
    """
    if not _JSX.search(data):
        return True
    start = 0
    if not root.is_error:
        start = next((child for child in root.children if child.has_error), root).start_byte
    for match in _LOADING.finditer(data, start):
        word = root.descendant_for_byte_range(match.start(), match.start() + 1)
        if not word or word.start_byte != match.start() or word.child_count or word.type in _QUOTING:
            return True
    return False


@cache
def _language(grammar: str) -> "Language":
    try:
        import tree_sitter_javascript
        import tree_sitter_typescript
        from tree_sitter import Language
    except ImportError:
        raise ScanError(NEEDS_EXTRA) from None
    if grammar == "javascript":
        return Language(tree_sitter_javascript.language())
    if grammar == "tsx":
        return Language(tree_sitter_typescript.language_tsx())
    return Language(tree_sitter_typescript.language_typescript())
