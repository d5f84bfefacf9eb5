"""Finds the `import` statements in masked Python code."""

import re
from typing import NamedTuple

from lanerunner.imports.python.lexer import DOTTED, GAP, LETTER, NAME, error_at, normal

# The word comes before the look-behind because a literal first makes the search many times faster.
_KEYWORD = re.compile(rf"import(?<!{LETTER}import)(?!{LETTER}){GAP}(?:\(([^()]*+)\){GAP}(?![^\n;])|([^\n;]*+))")
_HEAD = re.compile(rf"{GAP}((?:lazy(?!{LETTER}){GAP})?(?:from(?!{LETTER})([. \t\f\r]*+)({DOTTED})?{GAP})?)")
_CLAUSE = re.compile(rf"\s*+({DOTTED}|\*)(?:\s++as\s++({NAME}))?\s*+")


class Statement(NamedTuple):
    start: int
    end: int
    origin: str | None  # what follows `from`
    clauses: list[tuple[str, str | None]]  # each imported name, and what follows its `as`


def find_statements(text: str, code: str) -> list[Statement]:
    """`import` is a reserved word, so each one either belongs to a statement that can be read or is an error."""
    statements = []
    done = 0
    for keyword in _KEYWORD.finditer(code):
        position = keyword.start()
        for boundary in "\n;:":
            done = max(done, code.rfind(boundary, done, position) + 1)
        head = _HEAD.fullmatch(code, done, position)
        listed = (keyword[1] or keyword[2] or "").rstrip().removesuffix(",").split(",")
        clauses = [
            (normal(clause[1]), clause[2] and normal(clause[2])) for clause in map(_CLAUSE.fullmatch, listed) if clause
        ]
        origin = normal(head[2] + (head[3] or "")) if head and head[2] is not None else None
        if not head or origin == "" or len(clauses) < len(listed):
            raise error_at(text, position, "has an import statement that can't be read")
        done = keyword.end()
        statements.append(Statement(head.start(1), done, origin, clauses))
    return statements
