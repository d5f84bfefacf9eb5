"""Splits JavaScript and TypeScript into tokens, with tree-sitter.

Its grammars trail the languages (`export type * from`, `import defer`), and a tree with errors has no dependable
shape. Its tokens are still right unless an error involves something that quotes code, so imports are read from those.
"""

from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from lanerunner.imports.model import ScanError

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_SKIPPED = frozenset({"comment", "html_comment", "hash_bang_line"})
_TYPES = frozenset({"type_annotation", "type_alias_declaration", "interface_declaration", "type_query"})
_QUOTING = frozenset({'"', "'", "`", "${", "/", "</", "/>", "string_fragment", "regex_pattern", "jsx_text"})


class Token(NamedTuple):
    kind: str  # tree-sitter's node type; a template without substitutions is a "string"
    text: str
    line: int
    in_type: bool


def tokenize(data: bytes, grammar: str) -> list[Token]:
    language = _language(grammar)
    from tree_sitter import Parser

    data = data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"\0" in data and data.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise ScanError("is not valid utf-8", 1)
    cursor = Parser(language).parse(data).walk()
    tokens = []
    in_type = [False]  # for each ancestor of the cursor
    while node := cursor.node:
        kind = node.type
        if node.has_error or node.is_error:
            _refuse_broken_quoting(node)
        if kind == "template_string" and all(child.type != "template_substitution" for child in node.children):
            kind = "string"
        if (kind != "string" or node.has_error) and cursor.goto_first_child():
            in_type.append(in_type[-1] or (kind in _TYPES and not node.has_error))
            continue
        if kind not in _SKIPPED and not node.is_missing:
            text = "" if kind in _QUOTING else data[node.start_byte : node.end_byte].decode(errors="replace")
            tokens.append(Token(kind, text, node.start_point[0] + 1, in_type[-1]))
        while not cursor.goto_next_sibling():
            if not cursor.goto_parent():
                return tokens
            in_type.pop()
    return tokens


def _refuse_broken_quoting(node: "Node") -> None:
    suspects = node.children if node.is_error else [node] if node.is_missing else []
    broken = [suspect for suspect in suspects if suspect.type in _QUOTING]
    if broken or (node.is_error and not suspects) or node.type in ("string", "regex"):
        line = (broken[0] if broken else node).start_point[0] + 1
        raise ScanError("has a syntax error that may hide an import", line)


@cache
def _language(grammar: str) -> "Language":
    try:
        import tree_sitter_javascript
        import tree_sitter_typescript
        from tree_sitter import Language
    except ImportError:
        raise ScanError("is JavaScript or TypeScript, which needs the js extra: pip install 'lanerunner[js]'") from None
    if grammar == "javascript":
        return Language(tree_sitter_javascript.language())
    if grammar == "tsx":
        return Language(tree_sitter_typescript.language_tsx())
    return Language(tree_sitter_typescript.language_typescript())
