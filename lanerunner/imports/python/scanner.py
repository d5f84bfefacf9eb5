"""From the bytes of a Python file to its imports."""

import re
from bisect import bisect_right

from lanerunner.imports.model import Import, Scan
from lanerunner.imports.python.dynamic import PARAMETERS, dynamic_imports
from lanerunner.imports.python.layout import Layout
from lanerunner.imports.python.lexer import GAP, LETTER, decode, mask
from lanerunner.imports.python.literals import strings_at
from lanerunner.imports.python.statements import find_statements
from lanerunner.imports.python.typing_blocks import typing_blocks

_ALL = re.compile(
    rf"__all__(?<!{LETTER}__all__)(?!{LETTER})"
    rf"(?:{GAP}(?::[^=\n_]*+)?\+?={GAP}([\[(][^\[\]()]*+[\])]){GAP}(?![^\n;]))?"
)
_MAIN_TEST = re.compile(r"""^if[ (]+__name__ *== *["']__main__""", re.MULTILINE)


def scan_python(data: bytes) -> Scan:
    text = decode(data)
    code = mask(text)
    statements = find_statements(text, code)
    found: list[tuple[int, Import]] = []
    for start, _, origin, clauses in statements:
        if origin:
            found.append((start, Import(0, origin, tuple(name for name, _ in clauses))))
        else:
            found += [(start, Import(0, name)) for name, _ in clauses]

    has_calls = not code.isascii() or ("import_" in code and any(function in code for function in PARAMETERS))
    has_blocks = "TYPE_CHECKING" in code
    edges: list[int] = []  # of the blocks: a position is in one if an odd number of these lie at or before it
    if has_calls or has_blocks:
        layout = Layout(text, code)
        if has_calls:
            found += [(start, call._replace(by_call=True)) for start, call in dynamic_imports(layout, statements)]
            found.sort(key=lambda pair: pair[0])
        if has_blocks:
            edges = [edge for block in typing_blocks(layout, statements) for edge in block]

    imports = []
    line, counted = 1, 0
    for position, (_, module, names, _, from_self, by_call) in found:
        line += text.count("\n", counted, position)
        counted = position
        imports.append(Import(line, module, names, bisect_right(edges, position) % 2 == 1, from_self, by_call))
    is_script = text.startswith("#!") or ("__main__" in text and bool(_MAIN_TEST.search(text)))
    return Scan(imports, _exports(text, code), is_script, "extend_path" in code or "declare_namespace" in code)


def _exports(text: str, code: str) -> tuple[str, ...] | None:
    """The names in `__all__`, or None if it is used in any way but to assign or add literals to it."""
    exports: list[str] = []
    for use in _ALL.finditer(code) if "__all__" in code else ():
        names = strings_at(text, code, use.span(1)) if use[1] else None
        if names is None:
            return None
        exports += names
    return tuple(exports)
