"""Gates over JavaScript and TypeScript projects on disk."""

import sys

import pytest

from lanerunner.gates.gate import Gate, check_gate
from lanerunner.gates.imports import ScanError
from lanerunner.gates.js import js_lexer


@pytest.fixture
def refused(tmp_path):
    def refused(files, **rules):
        """The first file is the entry."""
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        gate = Gate(str(tmp_path), (str(tmp_path / next(iter(files))),), (str(tmp_path),), **rules)
        return [violation.chain[-1].imported for violation in check_gate(gate, {}).violations]

    return refused


@pytest.mark.parametrize("entry", ["app.js", "app.ts", "app.tsx"])
@pytest.mark.parametrize(
    "source",
    [
        "import 'a'",
        "import x, {y as z} from 'a'",
        "import type from 'a'",
        "import defer * as x from 'a'",
        "export * as x from 'a'",
        "export {x} from 'a' with {type: 'json'}",
        "const x = require(/* note */ '\\x61')",
        "async function f() { await import(`a`, {}) }",
        "x = `${require('a')} require('b')`",
        "module.require('a'); other.require('b'); require.resolve('c'); typeof require",
        "const load = createRequire(import.meta.url); load('a')",
        "const load = require; load?.('a')",
        "// import 'b'\nx = /import 'c'/; y = \"require('d')\"; Array.from('e'); import 'a'",
        "class A { require(x) {} import(y) {} }; import 'a'",
    ],
)
def test_finds_just_the_import(refused, entry, source):
    assert refused({entry: source}, allow=(), ignore_type_checking=True) == ["a"]


@pytest.mark.parametrize(
    "source",
    [
        "import type {X} from 'a'",
        "import type X from 'a'",
        "import type X = require('a')",
        "export type * from 'a'",
        "let x: import('a').X",
    ],
)
def test_type_imports(refused, source):
    assert refused({"app.ts": source}, allow=()) == ["a"]
    assert refused({"app.ts": source}, allow=(), ignore_type_checking=True) == []


@pytest.mark.parametrize("source", ["import {type X} from 'a'", "export type X = 1\nimport y = require('a')"])
def test_imports_that_may_load_are_not_type_imports(refused, source):
    assert refused({"app.ts": source}, allow=(), ignore_type_checking=True) == ["a"]


@pytest.mark.parametrize("source", ["require(x)", "import(`./${x}`)", "require('a' + x)", "names.map(require)"])
def test_computed_names(refused, source):
    assert refused({"app.js": source}, allow=("a",)) == ["a computed name"]
    assert refused({"app.js": source}, allow=("a",), ignore_dynamic=True) == []


@pytest.mark.parametrize(
    ("specifier", "files"),
    [
        ("./a", {"a.ts": "import 'bad'"}),
        ("./a.js", {"a.ts": "import 'bad'", "a.js": ""}),
        ("./a.mjs", {"a.mts": "import 'bad'"}),
        ("./a.b", {"a.b.jsx": "import 'bad'; <p>it's</p>"}),
        ("./a", {"a/index.js": "require('../b')", "b.cjs": "require('bad')"}),
        ("./a/", {"a.js": "", "a/index.js": "import 'bad'"}),
        ("./a", {"a/package.json": '{"main": "lib/b"}', "a/lib/b.js": "import 'bad'"}),
        ("./a.js?worker", {"a.js": "import 'bad'; import './b.css'", "b.css": "'"}),
        ("core/a", {"core/a.ts": "import 'bad'"}),
    ],
)
def test_follows(refused, specifier, files):
    assert refused({"app.ts": f"import '{specifier}'", **files}, forbid=("bad",)) == ["bad"]


@pytest.mark.parametrize(
    ("specifiers", "rules", "expected"),
    [
        ("lodash lodash/get lodash.get lodash-es", {"allow": ("lodash",)}, "lodash.get lodash-es"),
        ("@a/b/c @a/bc @d/e", {"allow": ("@a/b", "@d")}, "@a/bc"),
        ("./core/x ./core_extra ./core.extra core/../y", {"allow": ("core",)}, "./core_extra ./core.extra core/../y"),
        ("./core/db/x ./core/web", {"forbid": ("core.db",)}, "./core/db/x"),
        ("./core/db/x ./core/web", {"forbid": ("./core/db/",)}, "./core/db/x"),
        ("./node_modules/a/index.js", {"forbid": ("a",)}, "./node_modules/a/index.js"),
        ("fs fs/promises node:test test", {"allow": ()}, "test"),
        ("node:fs node:os", {"allow": (), "stdlib": ("fs",)}, "node:os"),
        ("fs node:fs", {"forbid": ("node:fs",)}, "fs node:fs"),
        ("app ./app.js", {"allow": ()}, "app"),
    ],
)
def test_rules(refused, specifiers, rules, expected):
    source = "".join(f"import '{specifier}'\n" for specifier in specifiers.split())
    assert refused({"app.js": source}, **rules) == expected.split()


def test_escaped_surrogates_give_printable_names(refused):
    assert refused({"app.js": r"import '\ud83d\ude00\ud800'"}, allow=()) == ["\U0001f600\ufffd"]


def test_cycles(refused):
    assert refused({"app.js": "import './a'", "a.js": "import './app'"}, acyclic=True) == ["./app"]


@pytest.mark.parametrize("source", ["\nx = `open\nimport 'a'", "\nx = 'open; import 'a'"])
def test_broken_quoting_is_an_error(refused, source):
    with pytest.raises(ScanError, match="syntax error") as caught:
        refused({"app.js": source})
    assert caught.value.line == 2


def test_the_missing_extra_is_named(refused, monkeypatch):
    js_lexer._language.cache_clear()
    monkeypatch.setitem(sys.modules, "tree_sitter", None)
    with pytest.raises(ScanError, match="needs the js extra"):
        refused({"app.js": ""})
