"""Finds the `import` statements in masked Python code."""

import re
from functools import lru_cache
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
    if not (head := _HEAD.fullmatch(line, max(line.rfind(";"), line.rfind(":")) + 1)):
        return None
    origin = None if head[2] is None else normal(head[2] + (head[3] or ""))
    return None if origin == "" else (head.start(1), origin)


@lru_cache(maxsize=4096)
def _clause(written: str) -> tuple[str, str | None] | None:
    clause = _CLAUSE.fullmatch(written)
    return clause and (normal(clause[1]), clause[2] and normal(clause[2]))
