"""Finds the blocks that only a type checker enters. In doubt, a block is taken to run."""

import re

from lanerunner.imports.python.layout import Layout, Span
from lanerunner.imports.python.lexer import DOTTED, GAP, LETTER, NAME, normal
from lanerunner.imports.python.statements import Statement

_FLAG = "TYPE_CHECKING"
_PROVIDERS = ("typing", "typing_extensions")
_LINE = re.compile(rf"^({GAP})(?=[^\n])((?:el)?if(?!{LETTER}))?[^\n]*+", re.MULTILINE)
_ASSIGNMENT = re.compile(
    rf"(?<!{LETTER})({NAME}){GAP}(?::{GAP}(?:bool|Final){GAP})?[:|^+]?=(?!=){GAP}(False{GAP}(?![^\n;]))?"
)
_DOTTED = re.compile(DOTTED)


def typing_blocks(layout: Layout, statements: list[Statement]) -> list[Span]:
    """The bodies of the `if` and `elif` clauses that need `TYPE_CHECKING` to be true, in order."""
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
    condition = layout.strip(condition)
    if len(layout.split(condition, rf"(?<![^\W\d])(?:or|if|lambda)(?!{LETTER})|,|:=")) > 1:
        return False
    operands = layout.split(condition, rf"(?<!{LETTER})and(?!{LETTER})")
    names = (_DOTTED.fullmatch(layout.code, *layout.strip(operand)) for operand in operands)
    return any(name and normal(name[0]) in flags for name in names)


def _indentation(space: str) -> int:
    """A form feed restarts the count, and a backslash (masked as CRs) ends it unless nothing came before."""
    for part in space.split("\r"):
        if width := len(part.rpartition("\f")[2]):
            return width
    return 0
