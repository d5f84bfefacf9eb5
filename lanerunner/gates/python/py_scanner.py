"""From the bytes of a Python file to its imports: statements, and calls of `import_module` and `__import__`."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

from lanerunner.gates.imports import Import, Scan
from lanerunner.gates.python.py_lexer import (
    DOTTED,
    GAP,
    LETTER,
    NAME,
    Layout,
    Span,
    decode,
    error_at,
    mask,
    normal,
    string_at,
    strings_at,
)

_ALL = re.compile(
    rf"__all__(?<!{LETTER}__all__)(?!{LETTER})"
    rf"(?:{GAP}(?::[^=\n_]*+)?\+?={GAP}([\[(][^\[\]()]*+[\])]){GAP}(?![^\n;]))?"
)
_MAIN_TEST = re.compile(r"""^if[ (]+__name__ *== *["']__main__""", re.MULTILINE)


# The word comes before the look-behind because a literal first makes the search many times faster.
_KEYWORD = re.compile(rf"import(?<!{LETTER}import)(?!{LETTER}){GAP}(?:\(([^()]*+)\){GAP}(?![^\n;])|([^\n;]*+))")
_HEAD = re.compile(rf"{GAP}((?:lazy(?!{LETTER}){GAP})?(?:from(?!{LETTER})([. \t\f\r]*+)({DOTTED})?{GAP})?)")
_CLAUSE = re.compile(rf"\s*+({DOTTED}|\*)(?:\s++as\s++({NAME}))?\s*+")


_FLAG = "TYPE_CHECKING"
_PROVIDERS = ("typing", "typing_extensions")
_LINE = re.compile(rf"^({GAP})(?=[^\n])((?:el)?if(?!{LETTER}))?[^\n]*+", re.MULTILINE)
_ASSIGNMENT = re.compile(
    rf"(?<!{LETTER})({NAME}){GAP}(?::{GAP}(?:bool|Final){GAP})?[:|^+]?=(?!=){GAP}(False{GAP}(?![^\n;]))?"
)
_DOTTED = re.compile(DOTTED)


_PARAMETERS = {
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
_ARGUMENT_NAME = re.compile(rf"\s*+(?:(\*)|({NAME})\s*+=(?!=))")


class Statement(NamedTuple):
    start: int
    end: int
    origin: str | None  # what follows `from`
    clauses: list[tuple[str, str | None]]  # each imported name, and what follows its `as`


def scan_python(data: bytes) -> Scan:
    text = decode(data)
    code = mask(text)
    statements = _statements(text, code)
    calls: list[tuple[int, Import]] = []
    blocks: list[Span] = []
    has_calls = not code.isascii() or ("import_" in code and any(function in code for function in _PARAMETERS))
    has_blocks = _FLAG in code
    if has_calls or has_blocks:
        layout = Layout(text, code)
        if has_calls:
            calls += _dynamic_imports(layout, statements)
        if has_blocks:
            blocks = _typing_blocks(layout, statements)
    is_script = text.startswith("#!") or ("__main__" in text and bool(_MAIN_TEST.search(text)))
    extends_path = "extend_path" in code or "declare_namespace" in code
    return Scan(_imports(text, statements, calls, blocks), _exports(text, code), is_script, extends_path)


def _imports(
    text: str, statements: list[Statement], calls: list[tuple[int, Import]], blocks: list[Span]
) -> list[Import]:
    """The imports of the statements and calls in order, each with its line and whether it is in one of the blocks."""
    located: list[tuple[int, str | None, tuple[str, ...], bool]] = []
    for start, _, origin, clauses in statements:
        names = [name for name, _ in clauses]
        if origin:
            located.append((start, origin, tuple(names), False))
        else:
            located += [(start, name, (), False) for name in names]
    if calls:
        located += [(start, call.module, call.names, call.from_self) for start, call in calls]
        located.sort(key=itemgetter(0))
    bounds = [bound for block in blocks for bound in block]
    imports = []
    line, counted = 1, 0
    for position, module, imported, from_self in located:
        line += text.count("\n", counted, position)
        counted = position
        in_block = bisect_right(bounds, position) % 2 == 1
        imports.append(Import(line, module, imported, in_block, from_self))
    return imports


def _exports(text: str, code: str) -> tuple[str, ...] | None:
    """The names in `__all__`, or None if it is used in any way but to assign or add literals to it."""
    exports: list[str] = []
    if "__all__" not in code:
        return ()
    for use in _ALL.finditer(code):
        if not use[1]:
            return None
        names = strings_at(text, code, use.span(1))
        if names is None:
            return None
        exports += names
    return tuple(exports)


def _statements(text: str, code: str) -> list[Statement]:
    """The `import` statements. The word is reserved, so each use is a statement that can be read, or an error."""
    statements = []
    done = 0
    for keyword in _KEYWORD.finditer(code):
        position = keyword.start()
        done = code.rfind("\n", done, position) + 1 or done
        head = _head(code[done:position])
        listed = (keyword[1] or keyword[2] or "").rstrip().removesuffix(",").split(",")
        clauses = list(filter(None, map(_clause, listed)))
        if not head or len(clauses) < len(listed):
            raise error_at(text, position, "has an import statement that can't be read")
        statements.append(Statement(done + head[0], keyword.end(), head[1], clauses))
        done = keyword.end()
    return statements


@lru_cache(maxsize=4096)
def _head(line: str) -> tuple[int, str | None] | None:
    """From what stands before `import` in its line: where the statement starts, and what follows `from`."""
    head = _HEAD.fullmatch(line, max(line.rfind(";"), line.rfind(":")) + 1)
    if not head:
        return None
    if head[2] is None:
        return head.start(1), None
    origin = normal(head[2] + (head[3] or ""))
    if not origin:
        return None
    return head.start(1), origin


@lru_cache(maxsize=4096)
def _clause(written: str) -> tuple[str, str | None] | None:
    """An imported name, and what follows its `as`."""
    clause = _CLAUSE.fullmatch(written)
    if not clause:
        return None
    if not clause[2]:
        return normal(clause[1]), None
    return normal(clause[1]), normal(clause[2])


def _typing_blocks(layout: Layout, statements: list[Statement]) -> list[Span]:
    """The bodies of the `if` and `elif` clauses that need `TYPE_CHECKING` to be true. In doubt, a block runs."""
    flags = _flags(layout, statements)
    blocks = []
    opened: tuple[int, int] | None = None  # where the current block starts, and the indentation of its `if`
    for line in _LINE.finditer(layout.code):
        if opened and _indentation(line[1]) <= opened[1]:
            blocks.append((opened[0], line.start()))
            opened = None
        if line[2] and not opened:
            condition = layout.split((line.end(2), line.end()), ":(?!=)")[0]
            if _needs_flag(layout, condition, flags):
                opened = condition[1], _indentation(line[1])
    if opened:
        blocks.append((opened[0], len(layout.code)))
    return blocks


def _flags(layout: Layout, statements: list[Statement]) -> set[str]:
    """The spellings of the flag in this file, less those that are also bound to something else."""
    flags, others = set(), set()
    for statement in statements:
        for name, alias in statement.clauses:
            if statement.origin is None and name in _PROVIDERS:
                flags.add(f"{alias or name}.{_FLAG}")
            elif statement.origin in _PROVIDERS and name in (_FLAG, "*"):
                flags.add(alias or _FLAG)
            else:
                others.add(alias or name)
    for assignment in _ASSIGNMENT.finditer(layout.code):
        if not assignment[2]:
            others.add(normal(assignment[1]))
        elif assignment[1] == _FLAG:
            flags.add(_FLAG)  # the idiom that saves importing `typing`
    return {flag for flag in flags if others.isdisjoint(flag.split("."))}


def _needs_flag(layout: Layout, condition: Span, flags: set[str]) -> bool:
    """Whether a condition is the flag, alone or joined to others by `and`."""
    condition = layout.strip(condition)
    if len(layout.split(condition, rf"(?<![^\W\d])(?:or|if|lambda)(?!{LETTER})|,|:=")) > 1:
        return False
    operands = layout.split(condition, rf"(?<!{LETTER})and(?!{LETTER})")
    names = (_DOTTED.fullmatch(layout.code, *layout.strip(operand)) for operand in operands)
    return any(name and normal(name[0]) in flags for name in names)


def _indentation(space: str) -> int:
    """The width of a line's indentation. A form feed restarts it, and a backslash (masked as CRs) may end it."""
    for part in space.split("\r"):
        if width := len(part.rpartition("\f")[2]):
            return width
    return 0


def _dynamic_imports(layout: Layout, statements: list[Statement]) -> Iterator[tuple[int, Import]]:
    """The imports that are calls, under any name that the file gives the functions, each with its position."""
    code = layout.code
    functions, renamings = _functions(code, statements)
    # In these spans a function is only named, and not used.
    namings = sorted([(-1, -1), *renamings, *((statement.start, statement.end) for statement in statements)])
    has_usual_names = len(functions) == len(_PARAMETERS) and code.isascii()
    candidates = _USUAL_NAME if has_usual_names else _NAME
    for match in candidates.finditer(code):
        function = functions.get(normal(match[0]))
        start = match.start()
        if not function or (start and _NAME.match(code, start - 1, start)):
            continue
        _, naming_end = namings[bisect_right(namings, (start, len(code))) - 1]
        if start < naming_end:
            continue
        follower = _FOLLOWER.match(code, match.end())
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
    for match in _RENAMING.finditer("\n" + code):
        new, old = (normal(name).rpartition(".")[2] for name in match.groups())
        copies.setdefault(old, []).append((new, (match.start(), match.end() - 1)))
    functions = {name: name for name in _PARAMETERS}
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
    """The imports of one call, whose arguments start at the bracket `opener`."""
    arguments: dict[str, Span] = {}
    positional = iter(_PARAMETERS[function])
    unpacked = False
    for start, end in layout.split((opener + 1, layout.closers[opener]), ","):
        keyword = _ARGUMENT_NAME.match(layout.code, start, end)
        if keyword and keyword[1]:
            unpacked = True
        elif keyword:
            arguments[normal(keyword[2])] = layout.strip((keyword.end(), end))
        elif not unpacked:
            arguments.setdefault(next(positional, ""), layout.strip((start, end)))
    if "name" not in arguments:
        return [_COMPUTED]
    name = string_at(layout.text, layout.code, arguments["name"])
    if not name:
        return [_COMPUTED]
    if function == "import_module":
        return [_import_module(layout, name, arguments.get("package"))]
    imports = _builtin_import(layout, name, arguments)
    if unpacked:
        return [*imports, _COMPUTED]
    return imports


def _import_module(layout: Layout, name: str, package: Span | None) -> Import:
    if not name.startswith("."):
        return Import(0, name)
    variable = _word(layout, package)
    if variable in ("__package__", "__spec__.parent", "__name__"):
        return Import(0, name, from_self=variable == "__name__")
    if not package:
        return _COMPUTED
    anchor = string_at(layout.text, layout.code, package)
    if not anchor:
        return _COMPUTED
    rest = name.lstrip(".")
    base = anchor.rsplit(".", len(name) - len(rest) - 1)[0]
    if not rest:
        return Import(0, base)
    return Import(0, f"{base}.{rest}")


def _builtin_import(layout: Layout, name: str, arguments: dict[str, Span]) -> list[Import]:
    level = _word(layout, arguments.get("level")) or "0"
    if not re.fullmatch("[0-9]{1,2}", level):
        return [Import(0, name), _COMPUTED]
    module = "." * int(level) + name
    if _word(layout, arguments.get("fromlist")) in ("", "None"):
        return [Import(0, module)]
    names = strings_at(layout.text, layout.code, arguments["fromlist"])
    if names is None:
        return [Import(0, module), _COMPUTED]
    return [Import(0, module, names)]


def _word(layout: Layout, span: Span | None) -> str:
    """The argument if it is a name or a whole number, "" if there is none, and "?" for anything else."""
    if not span or span[0] == span[1]:
        return ""
    dotted = _DOTTED.fullmatch(layout.code, *span)
    if not dotted:
        return "?"
    return normal(dotted[0])
