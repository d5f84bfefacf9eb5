"""The package's own regular expressions work on every Python that it supports."""

import ast
import re
from pathlib import Path

import lanerunner

SYNTAX = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?[:>]|\(|\)(?:[*+?]\+)?", re.DOTALL)


def unsound_repeats(pattern):
    opened = []
    for token in SYNTAX.findall(pattern):
        if token.startswith("("):
            opened.append(token)
        elif token.startswith(")") and opened and opened.pop() == "(?:" and token != ")":
            yield token


def test_a_possessive_repeat_holds_an_atomic_group():
    """Before 3.11.5, `(?:...)*+` goes on from where its last try failed. `(?>...)*+` puts the position back."""
    assert list(unsound_repeats(r"(?:a(?>b)*+[)]c)++")) == [")++"]
    found = []
    for file in Path(lanerunner.__file__).parent.rglob("*.py"):
        source = file.read_text()
        for node in ast.walk(ast.parse(source)) if re.search(r"\)[*+?]\+", source) else ():
            parts = node.values if isinstance(node, ast.JoinedStr) else [node]
            texts = [part.value for part in parts if isinstance(part, ast.Constant)]
            pattern = "".join(text.decode("latin-1") if isinstance(text, bytes) else str(text) for text in texts)
            found += [f"{file.name}:{node.lineno}" for _ in unsound_repeats(pattern)]
    assert found == []
