"""What the Python scanner reads from one file."""

import ast
import random
import warnings

import pytest

from lanerunner.gates.imports import ScanError
from lanerunner.gates.python.py_scanner import scan_python

TYPING = "from typing import TYPE_CHECKING\n"


def imports(source):
    return scan_python(source if isinstance(source, bytes) else source.encode()).imports


def modules(source):
    return [each.module for each in imports(source) if each.module not in ("importlib", "typing")]


@pytest.mark.parametrize(
    "source",
    [
        "def f():\n    import a",
        "x = 1; import a",
        "if x: import a",
        "if x[1:]: from a import b",
        "import \\\n  a as b",
        "from \\\n a \\\n import b",
        "from a import (  # a (comment\n  b,  # import c)\n  d as e,\n)",
        "from a import(b)",
        "from a import*",
        "\fimport a",
        "lazy import a",
        "lazy from a import b",
        "import \uff41",
        "type P[T] = list[T]\nimport a",
        'x = f"{d["\'"]} {f"{f"{1}"}"}"\nimport a',
        'x = t"{d["#"]}"; import a',
        'x = f"{1 # " import b\n}"\nimport a',
        'x = f"{x:\'^9} {x:#x} {x:{w}} {{"; import a',
        'x = f"\\N{EN DASH} \\{x}" + rf"\\N{d["k"]}"; import a',
        'x = 1 if"{"else 2; import a',
        "x = r'\\''; import a",
        "'''Says \"hello\".'''\nimport a",
        "'''\nimport b\n\\''' '''\nimport a  # import c",
        "reimport = importer = éimport = 1\nraise x from y\nimport a",
        b"\xef\xbb\xbfimport a",
        b"# old Mac\rimport a",
        b"#!/bin/python\n# -*- coding: latin-1-unix -*-\nx = '\xe9'\nimport a",
        b"# coding: utf-7\n#+AAo-import a",
        b"# coding: shift_jis\nx = '\x95\\'; import a",
        "x = " + 'f"{' * 3000 + "1" + '}"' * 3000 + "\nimport a",
    ],
    ids=lambda source: ascii(source[:50]),
)
def test_finds_just_the_import(source):
    assert modules(source) == ["a"]


def test_lines_and_names():
    found = imports('"""\r\n"""\r\nimport a . b, größe\r\nfrom.import c\r\nfrom . .d import (\r\n e, f as g)\r\n')
    assert [each[:3] for each in found] == [(3, "a.b", ()), (3, "größe", ()), (4, ".", ("c",)), (5, "..d", ("e", "f"))]


@pytest.mark.parametrize(
    ("source", "line", "cause"),
    [
        ("\nx = 'open\nimport a", 2, "never closed"),
        ('\nx = """open"\nimport a', 2, "never closed"),
        ('\nx = f"{a\nimport a', 2, "never closed"),
        ("x = \\ 1", 1, "backslash"),
        ("\nimport", 2, "can't be read"),
        ("import a b", 1, "can't be read"),
        ("from import a", 1, "can't be read"),
        ("from a import (b\nimport c", 1, "can't be read"),
        ("eager import a", 1, "can't be read"),
        ("__import__('a'", 1, "bracket"),
        ("__import__('a'))", 1, "bracket"),
        (b"\n\nx = '\xff'", 3, "utf-8"),
        (b"x = '\xff'", 1, "encoding declaration"),
        (b"# coding: klingon", 1, "klingon"),
        (b"# coding: hex", 1, "hex"),
        ("f'{x:{y}{{}'\nimport a", 1, "never closed"),  # Python 3.13.0 takes this `{{` for text
        ("import a".encode("utf-16-le"), 1, "NUL|null bytes"),
    ],
)
def test_refuses_what_it_cannot_read(source, line, cause):
    with pytest.raises(ScanError, match=cause) as caught:
        imports(source)
    assert caught.value.line == line


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("importlib.import_module('a')", ["a"]),
        ("__import__(('a' \"\\x2eb\"))", ["a.b"]),
        ("from importlib import import_module as load\nload(\n name='a',\n)", ["a"]),
        ("def f(): again('a')\nagain = load\nload: Loader = importlib.import_module", ["a"]),
        ("if x: pass\nelse: load = __import__\nload('a')", ["a"]),
        ("self.load = import_module; self.load('a')", ["a"]),
        ("\uff49mport_module('a')", ["a"]),
        ("f'{__import__(\"a\").x}'", ["a"]),
        ("import_module('..c', package='a.b')", ["a.c"]),
        ("import_module('.c', __package__)", [".c"]),
        ("__import__('a', globals(), locals(), ['b'], 2)", ["..a"]),
        ("import_module('a\\ud800')", ["a?"]),
        ("import_module(name)", [None]),
        ("import_module('a' + name)", [None]),
        ("import_module(f'a.{name}')", [None]),
        ("import_module(*arguments)", [None]),
        ("import_module('.c', package)", [None]),
        ("__import__('a', fromlist=names)", ["a", None]),
        ("__import__('a', **options)", ["a", None]),
        ("map(import_module, names)", [None]),
        ("run(\n  load=import_module\n)", [None]),
        ("from importlib import import_module", []),
        ("def import_module(name): my_import_module('a')", []),
    ],
)
def test_calls(source, expected):
    assert modules(source) == expected


def test_fromlist_names_submodules():
    assert imports("__import__('a', fromlist=('b', 'c'))")[0].names == ("b", "c")


@pytest.mark.parametrize(
    ("source", "typing_only"),
    [
        (TYPING + "if TYPE_CHECKING:\n    import a", True),
        (TYPING + "if TYPE_CHECKING: x = 1; import a", True),
        (TYPING + "if x: pass\nelif (x or y) and (TYPE_CHECKING):\n\timport a", True),
        (TYPING + "if TYPE_CHECKING:\n    x = [\n1, '''\n''']\n# note\n\n    import a", True),
        ("import typing as t\nif t.TYPE_CHECKING:\n    import a", True),
        ("from typing import TYPE_CHECKING as TC\nif TC:\n    import a", True),
        ("TYPE_CHECKING = False\nif TYPE_CHECKING:\n    import a", True),
        (TYPING + "if TYPE_CHECKING:\n    pass\nelse:\n    import a", False),
        (TYPING + "if TYPE_CHECKING: pass\nimport a", False),
        (TYPING + "def f():\n    if TYPE_CHECKING:\n        pass\n    import a", False),
        (TYPING + "if TYPE_CHECKING:\n  pass\n    \fimport a", False),
        (TYPING + "if TYPE_CHECKING:\n  pass\n\\\nimport a", False),
        (TYPING + "if not TYPE_CHECKING:\n    import a", False),
        (TYPING + "if TYPE_CHECKING or x:\n    import a", False),
        (TYPING + "if TYPE_CHECKING and x[1:] or y:\n    import a", False),
        (TYPING + "if TYPE_CHECKING and 1or y:\n    import a", False),
        (TYPING + "if not (x and TYPE_CHECKING and y):\n    import a", False),
        (TYPING + "TYPE_CHECKING = True\nif TYPE_CHECKING:\n    import a", False),
        (TYPING + "if settings.TYPE_CHECKING:\n    import a", False),
        ("from settings import TYPE_CHECKING\nif TYPE_CHECKING:\n    import a", False),
    ],
)
def test_type_checking(source, typing_only):
    assert imports(source)[-1][1:4] == ("a", (), typing_only)


def test_agrees_with_ast_or_raises_scan_error():
    pieces = [
        *("\nimport a", "\nfrom . import b", "; import c", "\nif x: import d", "\nfrom e import (f,\n g)"),
        *("\nx = ", "'", '"', '"""', "'''", "f'", 'rf"', "{", "}", "{x}", "(", ")", ":", "#", "\\", "\n", " ", "\r"),
    ]
    generator = random.Random(0)
    valid = 0
    for _ in range(8000):
        source = "".join(generator.choices(pieces, k=generator.randint(1, 7))) + "\nimport z\n"
        try:
            found = [each[:2] for each in imports(source)]
        except ScanError:
            found = None
        try:
            with warnings.catch_warnings(action="ignore"):
                nodes = list(ast.walk(ast.parse(source.encode())))
        except SyntaxError:
            continue
        valid += 1
        expected = [(node.lineno, node.names[0].name) for node in nodes if isinstance(node, ast.Import)]
        expected += [(node.lineno, node.module or ".") for node in nodes if isinstance(node, ast.ImportFrom)]
        assert found is not None, source
        assert sorted(found) == sorted(expected), source
    assert valid > 500
