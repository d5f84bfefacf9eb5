"""From the bytes of a JavaScript or TypeScript file, or of a Vue, Svelte or Astro component, to its imports."""

import re
from collections.abc import Iterator

from lanerunner.gates.imports import Import, Scan, ScanError
from lanerunner.gates.js.js_lexer import Token, tokenize

_PADDING = [Token("", "", 0, False)] * 5  # so that looking around a token never leaves the list
_ESCAPE = re.compile(r"\\(?:x([\da-fA-F]{2})|u([\da-fA-F]{4})|u\{0*([\da-fA-F]{1,5})\}|([0-3]?[0-7]{1,2})|(.))", re.S)
_CONTROLS = {"\n": "", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?(?>\s++|//[^\n]*+|/\*.*?\*/)*+", re.S)
_REFERENCE = re.compile(rb"""///\s*+<reference\s++path\s*+=\s*+["']([^"'\n]++)""")
_KEYWORDS = frozenset({"import", "export", "from"})
_DOTS = (".", "?.")
_OPERANDS = ("(", "?.", ".", "[")


_FRONT_MATTER = re.compile(rb"\A\s*(?:<!--.*?-->\s*)?---(.*?)(?:\n[ \t]*---|---[ \t]*$)", re.DOTALL | re.MULTILINE)
# A tag that opens a block starts a line or follows another tag. Elsewhere it is part of some text.
_MARKUP = re.compile(
    rb"""<!--.*?-->
    |(?:^|(?<=>))[ \t]*+<script(?P<attributes>(?:\s(?>[^>"']++|"[^"]*+"|'[^']*+')*+)?)>
    |\{\#await\s++import\(\s*+["'](?P<awaited>[^"'\n]++)["']\s*+\)""",
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)
_ATTRIBUTE = re.compile(rb"""([\w:-]++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s"']++))""")
_END = re.compile(rb"</script\s*>")
_CODE_TYPES = re.compile(r"module|(?:text|application)/(?:java|type)script|ts")
_GRAMMARS = {"ts": "typescript", "typescript": "typescript", "tsx": "tsx"}


def scan_js(data: bytes, grammar: str) -> Scan:
    return Scan([*_references(data), *_Script(tokenize(data, grammar)).imports()])


class _Script:
    """Reads imports from tokens. A parameter `at` is the index of one."""

    def __init__(self, tokens: list[Token]) -> None:
        self._tokens = [*_PADDING, *tokens, *_PADDING]
        self._words = [_unescape(token.text) if token.kind == "identifier" else token.text for token in self._tokens]
        self._create_require = self._names_of("createRequire")
        self._get_builtin = self._names_of("getBuiltinModule")
        self._require = {"require"}
        self._renamings: set[int] = set()  # where `require` is only given a new name
        self._find_names_of_require()

    def imports(self) -> Iterator[Import]:
        tokens, words = self._tokens, self._words
        wanted = _KEYWORDS | self._require | self._create_require | self._get_builtin
        opener: int | None = None  # the `import` or `export` that a later `from` belongs to
        for at, word in enumerate(words):
            if word not in wanted:
                continue
            is_member = tokens[at].kind == "property_identifier" or words[at - 1] in _DOTS
            if word in ("import", "export") and not is_member:
                opener = at
            if word in ("from", "import") and not is_member and tokens[at + 1].kind == "string":
                typing_only = word == "from" and opener is not None and self._is_type_import(opener, at)
                yield Import(tokens[opener or at].line, _unescape(words[at + 1][1:-1]), (), typing_only)
                opener = None
            elif word == "import" and not is_member:
                yield from self._import_call(at)
            else:
                yield from self._require_call(at, is_member)

    def _import_call(self, at: int) -> Iterator[Import]:
        words, token = self._words, self._tokens[at]
        has_phase = words[at + 1] == "." and words[at + 2] in ("defer", "source")
        bracket = at + 1
        if has_phase:
            bracket = at + 3
        if words[bracket] == "(":
            yield Import(token.line, self._argument(bracket), (), token.in_type, call="import")

    def _require_call(self, at: int, is_member: bool) -> Iterator[Import]:
        """The import in `require(a)`, `createRequire(x)(a)` or `getBuiltinModule(a)`, by any of their names."""
        words, word, token = self._words, self._words[at], self._tokens[at]
        bracket = at + 1
        if words[bracket] == "?.":
            bracket += 1
        is_called = words[bracket] == "(" and words[at - 1] != "function"
        if word in self._create_require and words[at + 1] == "(" and words[self._after_brackets(at + 1)] == "(":
            yield Import(token.line, self._argument(self._after_brackets(at + 1)), call="require")
        elif word in self._get_builtin and words[bracket] == "(":
            if is_called and words[self._after_brackets(bracket)] != "{":  # not its definition
                yield Import(token.line, self._argument(bracket), call="require")
        elif word in self._require and (not is_member or words[at - 2] in ("module", "main", "globalThis")):
            if is_called:
                typing_only = words[at - 4 : at - 2] == ["import", "type"] and words[at - 1] == "="
                yield Import(token.line, self._argument(bracket), (), typing_only, call="require")
            elif at not in self._renamings and not token.in_type and self._is_handed_on(at):
                yield Import(token.line, None)

    def _names_of(self, function: str) -> set[str]:
        """The names of a function in this file: after `as`, after `:` in a pattern, or assigned."""
        words = self._words
        names = {function}
        for at, word in enumerate(words):
            if word != function:
                continue
            if words[at + 1] in ("as", ":") and words[at + 3] in (",", "}"):
                names.add(words[at + 2])
            elif words[at + 1] not in _OPERANDS and (name := self._assigned_to(at)):
                names.add(words[name])
        return names

    def _find_names_of_require(self) -> None:
        """Notes each `x = createRequire(...)` and `x = require`."""
        tokens, words = self._tokens, self._words
        for at, word in enumerate(words):
            if word in self._create_require and words[at + 1] == "(":
                name = self._assigned_to(at)
                is_kept = words[self._after_brackets(at + 1)] not in _OPERANDS
                if is_kept and name and tokens[name].kind == "identifier":
                    self._require.add(words[name])
                    self._renamings.add(name)
            elif word == "=" and words[at + 1] in self._require:
                is_kept = words[at + 2] not in _OPERANDS
                if is_kept and tokens[at - 1].kind == "identifier":
                    self._require.add(words[at - 1])
                    self._renamings.add(at + 1)

    def _assigned_to(self, at: int) -> int | None:
        """Where the `x` is in `x = word`, `x: T = word`, `x = a.b.word` or `x = (await import("a")).word`."""
        words = self._words
        depth = 0
        while at > 0 and words[at - 1] != "=":
            in_expression = depth or words[at - 1] in (*_DOTS, ")") or words[at] in (*_DOTS, "(")
            if not in_expression:
                return None
            at -= 1
            if words[at] == ")":
                depth += 1
            elif words[at] == "(":
                depth -= 1
        if words[at - 1] != "=":
            return None
        if words[at - 3] == ":":
            return at - 4
        if words[at - 5] == ":" and words[at - 3] == ".":  # as in `x: NodeJS.Require =`
            return at - 6
        return at - 2

    def _after_brackets(self, opener: int) -> int:
        words = self._words
        depth = 0
        for at in range(opener, len(words) - len(_PADDING)):
            if words[at] == "(":
                depth += 1
            elif words[at] == ")":
                depth -= 1
            if not depth:
                return at + 1
        return len(words) - 1

    def _is_type_import(self, opener: int, source: int) -> bool:
        """Whether a statement imports only types. `import type from "a"` loads a value that is named `type`."""
        words = self._words
        if words[opener + 1] != "type" or source == opener + 2:
            return False
        return words[opener + 2] in ("{", "*") or (words[opener] == "import" and source == opener + 3)

    def _is_handed_on(self, at: int) -> bool:
        """Whether `require` is used as a value, as in `names.map(require)`."""
        words = self._words
        if words[at + 1] in _DOTS:
            return words[at + 2] in ("call", "apply", "bind")
        declared = words[at - 1] in ("function", "const", "let", "var") or words[at + 1] == "="
        return not declared and words[at - 1] != "typeof"

    def _argument(self, bracket: int) -> str | None:
        """A call's first argument, if that is a constant string."""
        first, follower = self._tokens[bracket + 1 : bracket + 3]
        if first.kind == "string" and follower.text in (")", ","):
            return _unescape(first.text[1:-1])
        return None


def _references(data: bytes) -> Iterator[Import]:
    """TypeScript's `/// <reference path="..." />`, which counts only among the comments that start a file."""
    if b"<reference" not in data:
        return
    header = _HEADER.match(data)
    if not header:
        return
    for match in _REFERENCE.finditer(header[0]):
        path = match[1].decode(errors="replace")
        line = data.count(b"\n", 0, match.start()) + 1
        if not path.startswith((".", "/")):
            path = f"./{path}"
        yield Import(line, path, typing_only=True)


def _unescape(text: str) -> str:
    if "\\" not in text:
        return text
    # Escapes spell UTF-16 units: pairs are joined, and a lone one, which no report could print, is replaced.
    return _ESCAPE.sub(_character, text).encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def _character(escape: re.Match[str]) -> str:
    *hexadecimal, octal, other = escape.groups(default="")
    if other:
        return _CONTROLS.get(other, other)
    if octal:
        return chr(int(octal, 8))
    return chr(int("".join(hexadecimal), 16))


def scan_component(data: bytes, language: str) -> Scan:
    data = data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"\0" in data:
        raise ScanError("is not valid utf-8", 1)
    return Scan(list(_component_imports(data, language)))


def _component_imports(data: bytes, language: str) -> Iterator[Import]:
    position = 0
    if language == "astro" and (front := _FRONT_MATTER.match(data)):
        yield from _script_imports(data, front.start(1), front.end(1), "typescript")
        position = front.end()
    while match := _MARKUP.search(data, position):
        position = match.end()
        line = data.count(b"\n", 0, match.start()) + 1
        if match["awaited"]:
            yield Import(line, match["awaited"].decode(errors="replace"))
        if match["attributes"] is None:
            continue
        attributes = {
            name.decode(): b"".join(values).decode(errors="replace")
            for name, *values in _ATTRIBUTE.findall(match["attributes"])
        }
        source = attributes.get("src", "")
        if source.startswith(".") or (source and language == "vue"):  # any other is the address of a page's script
            yield Import(line, source)
        if match["attributes"].endswith(b"/"):
            continue
        end = _END.search(data, position)
        if not end:
            raise ScanError("has a <script> that is never closed", line)
        if _CODE_TYPES.fullmatch(attributes.get("type", "module")):
            default = "typescript" if language == "astro" else "javascript"
            grammar = _GRAMMARS.get(attributes.get("lang", ""), default)
            yield from _script_imports(data, position, end.start(), grammar)
        position = end.end()


def _script_imports(data: bytes, start: int, end: int, grammar: str) -> list[Import]:
    """Scans a part of a component, after as many line ends as come before it."""
    return scan_js(b"\n" * data.count(b"\n", 0, start) + data[start:end], grammar).imports
