"""Finds the imports that are calls: `import_module` and `__import__`, under any name that the file gives them."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from lanerunner.imports.model import Import
from lanerunner.imports.python.layout import Layout, Span
from lanerunner.imports.python.lexer import DOTTED, GAP, LETTER, NAME, normal
from lanerunner.imports.python.literals import string_at, strings_at
from lanerunner.imports.python.statements import Statement

PARAMETERS = {
    "import_module": ("name", "package"),
    "__import__": ("name", "globals", "locals", "fromlist", "level"),
}
_COMPUTED = Import(0, None)
_NAME = re.compile(NAME)
_USUAL_NAME = re.compile(rf"(?:import_module|__import__)(?!{LETTER})")
_RENAMING = re.compile(
    rf"[\n;:]{GAP}(?!(?:else|try|except|finally)\b)({DOTTED}){GAP}(?::[^=\n;:]*+)?={GAP}({DOTTED}){GAP}(?![^\n;])"
)
_DEFINITION = re.compile(r"\b(?:def|class)\s\Z")
_FOLLOWER = re.compile(rf"{GAP}(\(|=(?!=))?")
_KEYWORD = re.compile(rf"\s*+(?:(\*)|({NAME})\s*+=(?!=))")
_SIMPLE = re.compile(DOTTED)


def dynamic_imports(layout: Layout, statements: list[Statement]) -> Iterator[tuple[int, Import]]:
    """Each import with its position, which is for the caller to turn into a line."""
    code = layout.code
    functions, renamings = _functions(code, statements)
    naming = sorted([(-1, -1), *renamings, *((statement.start, statement.end) for statement in statements)])
    usual = len(functions) == len(PARAMETERS) and code.isascii()
    for found in (_USUAL_NAME if usual else _NAME).finditer(code):
        function = functions.get(normal(found[0]))
        start = found.start()
        if not function or (start and _NAME.match(code, start - 1, start)):
            continue
        if start < naming[bisect_right(naming, (start, len(code))) - 1][1]:
            continue
        follower = _FOLLOWER.match(code, found.end())
        assert follower
        if follower[1] == "=" or _DEFINITION.search(code, max(start - 6, 0), start):
            continue
        if follower[1]:
            yield from ((start, call) for call in _call(layout, function, follower.start(1)))
        else:
            yield start, _COMPUTED  # handed on, as in `map(import_module, names)`


def _functions(code: str, statements: list[Statement]) -> tuple[dict[str, str], list[Span]]:
    """Which function each name stands for, and the assignments that only pass one on to a new name."""
    copies: dict[str, list[tuple[str, Span]]] = {}
    for statement in statements:
        for name, alias in statement.clauses:
            if alias and statement.origin:
                copies.setdefault(name, []).append((alias, (statement.start, statement.end)))
    for found in _RENAMING.finditer("\n" + code):
        new, old = (normal(name).rpartition(".")[2] for name in found.groups())
        copies.setdefault(old, []).append((new, (found.start(), found.end() - 1)))
    functions = {name: name for name in PARAMETERS}
    renamings = []
    pending = list(functions)
    for old in pending:
        for new, span in copies.get(old, ()):
            renamings.append(span)
            if new not in functions:
                functions[new] = functions[old]
                pending.append(new)
    return functions, renamings


def _call(layout: Layout, function: str, opener: int) -> list[Import]:
    arguments: dict[str, Span] = {}
    positional = iter(PARAMETERS[function])
    unpacked = False
    for start, end in layout.split((opener + 1, layout.closers[opener]), ","):
        keyword = _KEYWORD.match(layout.code, start, end)
        if keyword and keyword[1]:
            unpacked = True
        elif keyword:
            arguments[normal(keyword[2])] = layout.strip((keyword.end(), end))
        elif not unpacked:
            arguments.setdefault(next(positional, ""), layout.strip((start, end)))
    name = string_at(layout.text, layout.code, arguments["name"]) if "name" in arguments else None
    if not name:
        return [_COMPUTED]
    if function == "import_module":
        return [_import_module(layout, name, arguments.get("package"))]
    return _builtin_import(layout, name, arguments) + [_COMPUTED] * unpacked


def _import_module(layout: Layout, name: str, package: Span | None) -> Import:
    if not name.startswith("."):
        return Import(0, name)
    variable = _word(layout, package)
    if variable in ("__package__", "__spec__.parent", "__name__"):
        return Import(0, name, from_self=variable == "__name__")
    anchor = package and string_at(layout.text, layout.code, package)
    if not anchor:
        return _COMPUTED
    rest = name.lstrip(".")
    base = anchor.rsplit(".", len(name) - len(rest) - 1)[0]
    return Import(0, f"{base}.{rest}" if rest else base)


def _builtin_import(layout: Layout, name: str, arguments: dict[str, Span]) -> list[Import]:
    level = _word(layout, arguments.get("level")) or "0"
    if not re.fullmatch("[0-9]{1,2}", level):
        return [Import(0, name), _COMPUTED]
    module = "." * int(level) + name
    if _word(layout, arguments.get("fromlist")) in ("", "None"):
        return [Import(0, module)]
    names = strings_at(layout.text, layout.code, arguments["fromlist"])
    return [Import(0, module), _COMPUTED] if names is None else [Import(0, module, names)]


def _word(layout: Layout, span: Span | None) -> str:
    """The argument if it is a name or a whole number, "" if there is none, and "?" for anything else."""
    if not span or span[0] == span[1]:
        return ""
    found = _SIMPLE.fullmatch(layout.code, *span)
    return normal(found[0]) if found else "?"
