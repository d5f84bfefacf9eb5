"""From the bytes of a JavaScript or TypeScript file to its imports."""

import re
from collections.abc import Iterator

from lanerunner.imports.js.lexer import Token, tokenize
from lanerunner.imports.model import Import, Scan

_PADDING = [Token("", "", 0, False)] * 5  # so that looking around a token never leaves the list
_ESCAPE = re.compile(r"\\(?:x([\da-fA-F]{2})|u([\da-fA-F]{4})|u\{0*([\da-fA-F]{1,5})\}|([0-3]?[0-7]{1,2})|(.))", re.S)
_CONTROLS = {"\n": "", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s++|//[^\n]*+|/\*.*?\*/)*+", re.S)
_REFERENCE = re.compile(rb"""///\s*+<reference\s++path\s*+=\s*+["']([^"'\n]++)""")
_KEYWORDS = frozenset({"import", "export", "from"})
_DOTS = (".", "?.")
_OPERANDS = ("(", "?.", ".", "[")


def scan_js(data: bytes, grammar: str) -> Scan:
    tokens = [*_PADDING, *tokenize(data, grammar), *_PADDING]
    words = [_unescape(token.text) if token.kind == "identifier" else token.text for token in tokens]
    makers, getters = _names_of("createRequire", words), _names_of("getBuiltinModule", words)
    loaders, renamings = _loaders(tokens, words, makers)
    imports = list(_references(data))
    opener: int | None = None  # the `import` or `export` that a later `from` belongs to
    for at, (kind, _, line, in_type) in enumerate(tokens):
        word = words[at]
        if word not in _KEYWORDS and word not in loaders and word not in makers and word not in getters:
            continue
        member = kind == "property_identifier" or words[at - 1] in _DOTS
        if word in ("import", "export") and not member:
            opener = at
        if word in ("from", "import") and not member and tokens[at + 1].kind == "string":
            typing_only = word == "from" and opener is not None and _is_type_import(words, opener, at)
            imports.append(Import(tokens[opener or at].line, _unescape(words[at + 1][1:-1]), (), typing_only))
            opener = None
        elif word == "import" and not member:
            call = at + 3 if words[at + 1] == "." and words[at + 2] in ("defer", "source") else at + 1
            if words[call] == "(":
                imports.append(Import(line, _argument(tokens, call), (), in_type))
        elif word in makers and words[at + 1] == "(" and words[call := _after_brackets(words, at + 1)] == "(":
            imports.append(Import(line, _argument(tokens, call), by_call=True))
        elif word in getters and words[call := at + 1 + (words[at + 1] == "?.")] == "(":
            if words[at - 1] != "function" and words[_after_brackets(words, call)] != "{":  # not its definition
                imports.append(Import(line, _argument(tokens, call), by_call=True))
        elif word in loaders and (not member or words[at - 2] in ("module", "main", "globalThis")):
            call = at + 2 if words[at + 1] == "?." else at + 1
            if words[call] == "(" and words[at - 1] != "function":
                typing_only = words[at - 4 : at - 2] == ["import", "type"] and words[at - 1] == "="
                imports.append(Import(line, _argument(tokens, call), (), typing_only, by_call=True))
            elif at not in renamings and not in_type and _is_handed_on(words, at):
                imports.append(Import(line, None))
    return Scan(imports)


def _references(data: bytes) -> Iterator[Import]:
    """TypeScript's `/// <reference path="..." />`, which counts only among the comments that start a file."""
    header = _HEADER.match(data) if b"<reference" in data else None
    for found in _REFERENCE.finditer(header[0] if header else b""):
        path = found[1].decode(errors="replace")
        line = data.count(b"\n", 0, found.start()) + 1
        yield Import(line, path if path.startswith((".", "/")) else f"./{path}", typing_only=True)


def _names_of(function: str, words: list[str]) -> set[str]:
    """The names of a function in this file: after `as`, after `:` in a pattern, or assigned."""
    names = {function}
    for at, word in enumerate(words):
        if word == function and words[at + 1] in ("as", ":") and words[at + 3] in (",", "}"):
            names.add(words[at + 2])
        elif word == function and words[at + 1] not in _OPERANDS and (name := _assigned_to(words, at)):
            names.add(words[name])
    return names


def _assigned_to(words: list[str], at: int) -> int | None:
    """Where the `x` is in `x = word`, `x: T = word`, `x = a.b.word` or `x = (await import("a")).word`."""
    depth = 0
    while at > 0 and (depth or words[at - 1] in (*_DOTS, ")") or words[at] in (*_DOTS, "(")) and words[at - 1] != "=":
        at -= 1
        depth += (words[at] == ")") - (words[at] == "(")
    if words[at - 1] != "=":
        return None
    return at - 4 if words[at - 3] == ":" else at - 6 if words[at - 5 : at - 2 : 2] == [":", "."] else at - 2


def _after_brackets(words: list[str], opener: int) -> int:
    depth = 0
    for at in range(opener, len(words) - len(_PADDING)):
        depth += (words[at] == "(") - (words[at] == ")")
        if not depth:
            return at + 1
    return len(words) - 1


def _loaders(tokens: list[Token], words: list[str], makers: set[str]) -> tuple[set[str], set[int]]:
    """The names of `require` in this file, and the places where it is only given a new one."""
    loaders, renamings = {"require"}, set()
    for at, word in enumerate(words):
        if word in makers and words[at + 1] == "(" and words[_after_brackets(words, at + 1)] not in _OPERANDS:
            if (name := _assigned_to(words, at)) and tokens[name].kind == "identifier":
                loaders.add(words[name])
                renamings.add(name)
        elif (
            word == "="
            and tokens[at - 1].kind == "identifier"
            and words[at + 1] in loaders
            and words[at + 2] not in _OPERANDS
        ):
            loaders.add(words[at - 1])
            renamings.add(at + 1)
    return loaders, renamings


def _is_type_import(words: list[str], opener: int, source: int) -> bool:
    """`import type from "a"` and `import type, {b} from "a"` load a value that is named `type`."""
    if words[opener + 1] != "type" or source == opener + 2:
        return False
    return words[opener + 2] in ("{", "*") or (words[opener] == "import" and source == opener + 3)


def _is_handed_on(words: list[str], at: int) -> bool:
    """Whether `require` leaves the scanner's sight here, as in `names.map(require)`."""
    if words[at + 1] in _DOTS:
        return words[at + 2] in ("call", "apply", "bind")
    declared = words[at - 1] in ("function", "const", "let", "var") or words[at + 1] == "="
    return not declared and words[at - 1] != "typeof"


def _argument(tokens: list[Token], parenthesis: int) -> str | None:
    first, follower = tokens[parenthesis + 1 : parenthesis + 3]
    if first.kind == "string" and follower.text in (")", ","):
        return _unescape(first.text[1:-1])
    return None


def _unescape(text: str) -> str:
    if "\\" not in text:
        return text
    # Escapes spell UTF-16 units: pairs are joined, and a lone one, which no report could print, is replaced.
    return _ESCAPE.sub(_character, text).encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def _character(escape: re.Match[str]) -> str:
    if escape[5]:
        return _CONTROLS.get(escape[5], escape[5])
    return chr(int(escape[4], 8) if escape[4] else int(escape[1] or escape[2] or escape[3], 16))
