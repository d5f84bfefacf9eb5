"""Gates over Python projects on disk."""

import marshal
import os
import sys
from pathlib import Path

import pytest

from lanerunner.gates import sources
from lanerunner.gates.gate import Gate, check_gate
from lanerunner.gates.imports import ScanError
from lanerunner.gates.sources import HEAD_START, SMALLEST_SHARE


@pytest.fixture
def run(tmp_path):
    def run(files, entries=("app.py",), roots=("",), excepted=(), cache=None, **rules):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        entries, roots, excepted = ([str(tmp_path / name) for name in names] for names in (entries, roots, excepted))
        gate = Gate(str(tmp_path), tuple(entries), tuple(roots), excepted=frozenset(excepted), **rules)
        return check_gate(gate, {} if cache is None else cache)

    return run


def refused(findings):
    return [violation.chain[-1].imported for violation in findings.violations]


def test_a_violation_has_the_shortest_chain(run, tmp_path):
    files = {
        "app.py": "import core.far\nfrom core import near",
        "core/far.py": "from . import farther",
        "core/farther.py": "from . import leaf",
        "core/near.py": "from .leaf import x",
        "core/leaf.py": "\n\nimport requests",
    }
    findings = run(files, allow=("core",))
    [(reason, chain, *_)] = findings.violations
    assert reason == "imports requests, which is not in allow"
    assert [(os.path.relpath(file, tmp_path), line, imported) for file, line, imported in chain] == [
        ("app.py", 2, "core.near"),
        ("core/near.py", 1, "core.leaf.x"),
        ("core/leaf.py", 3, "requests"),
    ]
    assert (findings.files, findings.imports) == (5, 6)


@pytest.mark.parametrize(
    ("source", "rules", "expected"),
    [
        ("import core.a, core_extra", {"allow": ("core",)}, ["core_extra"]),
        ("import os, a", {"allow": ()}, ["a"]),
        ("from a import b, c\nimport a", {"allow": ("a.b",)}, ["a.c", "a"]),
        ("from a import b, bc\nimport a", {"forbid": ("a.b",)}, ["a.b"]),
        ("import a.b, a.c", {"allow": ("a",), "forbid": ("a.b",)}, ["a.b"]),
        ("from a import *", {"forbid": ("a.b",)}, ["a.*"]),
        ("from a import *", {"forbid": ("a.b.c",)}, []),
        ("from a import *", {"allow": ("a.b",)}, ["a.*"]),
        ("import os", {"forbid": ("os",)}, ["os"]),
        ("import os, json", {"allow": ("json",), "stdlib": False}, ["os"]),
        ("import os.path, json", {"allow": (), "stdlib": ("os",)}, ["json"]),
        ("import distutils, cgi, _pyrepl", {"allow": ()}, []),
        ("__import__(x)", {"allow": ()}, ["a computed name"]),
        ("__import__(x)", {"forbid": ("a",)}, []),
        ("__import__(x); __import__('a')", {"allow": (), "ignore_dynamic": True}, ["a"]),
        ("import typing\nif typing.TYPE_CHECKING: import a", {"allow": ()}, ["a"]),
        ("import typing\nif typing.TYPE_CHECKING: import a", {"allow": (), "ignore_type_checking": True}, []),
        ("from . import json", {"allow": (), "excepted": ("app.py",)}, []),
    ],
)
def test_rules(run, source, rules, expected):
    assert refused(run({"app.py": source}, **rules)) == expected


@pytest.mark.parametrize(
    "files",
    [
        {"app.py": "import a.b.c", "a/__init__.py": "import bad"},
        {"app.py": "from a.b import c", "a/b/c.py": "import bad"},
        {"app.py": "import a", "a.py": "", "a/__init__.py": "import bad"},
        {"app.py": "import a", "a/data.txt": "", "src/a.py": "import bad"},
        {"app.py": "import a.b", "a/b.py": "from . import c", "src/a/c.py": "import bad"},
        {"app.py": "import a.b.c", "a/b/c.py": "from ..d import x", "a/d.py": "import bad"},
        {"app.py": "from a import *", "a/__init__.py": "__all__ = ['b']", "a/b.py": "import bad"},
        {"app.py": "from a import *", "a/__init__.py": "__all__ = names()", "a/b.py": "import bad"},
        {"app.py": "import a", "a/__init__.py": "import_module('.b', __name__)", "a/b.py": "import bad"},
        {"app.py": "import a.c", "a/c.py": "import_module('..b', __name__)", "a/b.py": "import bad"},
        {"app.py": "import json", "json.py": "import bad"},
    ],
)
def test_follows(run, files):
    assert refused(run({"src/empty.txt": "", **files}, roots=("", "src"), forbid=("bad",))) == ["bad"]


def test_a_star_loads_only_what_all_names(run):
    files = {"app.py": "from a import *", "a/__init__.py": "__all__ = ['x']", "a/b.py": "import bad"}
    assert refused(run(files, forbid=("bad",))) == []


def test_an_entry_loads_its_packages(run):
    files = {"a/__init__.py": "import bad", "a/b/c.py": ""}
    assert refused(run(files, entries=("a/b/c.py",), forbid=("bad",))) == ["bad"]


def test_not_transitive(run):
    assert refused(run({"app.py": "import a", "a.py": "import bad"}, forbid=("bad",), transitive=False)) == []


def test_an_excepted_file_is_still_followed(run):
    files = {"app.py": "import bad, a", "a.py": "\nimport bad"}
    [violation] = run(files, forbid=("bad",), excepted=("app.py",)).violations
    assert violation.chain[-1].line == 2


def test_a_local_module_is_not_stdlib(run):
    files = {"app.py": "import json, html, csv", "json.py": "", "html/page.txt": "", "csv.abi3.so": ""}
    assert refused(run(files, allow=())) == ["json", "csv"]


def test_entries_need_no_allow_but_can_be_forbidden(run):
    files = {"app.py": "from a import x, b\nimport a.gone", "a/__init__.py": "", "a/b.py": ""}
    entries = ("app.py", "a/__init__.py")
    assert refused(run(files, entries, allow=())) == ["a.b", "a.gone"]
    assert refused(run(files, entries, forbid=("a.x",))) == ["a.x"]


def test_a_root_inside_another_gives_two_names(run):
    files = {"app.py": "import src.a.b", "src/a/b.py": "from . import c", "src/a/c.py": ""}
    assert refused(run(files, roots=("", "src"), allow=("src",))) == []
    assert refused(run(files, roots=("", "src"), forbid=("a",))) == ["src.a.b", "a.c"]


def test_a_relative_import_that_leaves_the_project(run):
    assert len(refused(run({"app.py": "from " + "." * 40 + " import nowhere"}, allow=("nowhere",)))) == 1


def test_links_that_loop(run, tmp_path):
    (tmp_path / "a").mkdir()
    for name in ("left", "right"):
        (tmp_path / "a" / name).symlink_to(".")
    (tmp_path / "a/self.py").symlink_to("self.py")
    assert run({"app.py": "import a.b", "a/b.py": "from .left import b\nfrom .right import b"}).files == 2


@pytest.mark.parametrize(
    ("files", "cycles"),
    [
        ({"app.py": "import a", "a.py": "import b", "b.py": "def f(): import a"}, ["a.py -> b.py -> a.py"]),
        ({"app.py": "import a, b", "a.py": "import b", "b.py": ""}, []),
        ({"app.py": "import a", "a/__init__.py": "from . import b, x", "a/b.py": "import a.c", "a/c.py": ""}, []),
        (
            {"app.py": "import a", "a/__init__.py": "from . import b", "a/b.py": "from a import x"},
            ["a/__init__.py -> a/b.py -> a/__init__.py"],
        ),
        ({"app.py": "import a.b", "a/__init__.py": "import app", "a/b.py": ""}, ["app.py -> a/__init__.py -> app.py"]),
    ],
)
def test_cycles(run, files, cycles):
    assert [reason.partition("cycle ")[2] for reason, *_ in run(files, acyclic=True).violations] == cycles
    assert run(files).violations == []


def test_a_cycle_is_located_at_the_import_that_mends_the_most(run):
    files = {"app.py": "import a, b", "a.py": "import low", "b.py": "import low", "low.py": "import app"}
    [violation] = run(files, entries=("a.py",), acyclic=True).violations
    assert violation.reason == "imports app, which closes the cycle app.py -> a.py -> low.py -> app.py"


def test_an_excepted_file_may_close_a_cycle(run):
    assert refused(run({"app.py": "import a", "a.py": "import app"}, acyclic=True, excepted=("a.py",))) == []


def test_a_deep_cycle(run):
    files = {f"m{n}.py": f"import m{(n + 1) % 1500}" for n in range(1500)}
    [(reason, chain, *_)] = run(files, entries=("m0.py",), acyclic=True).violations
    assert len(chain) == 1500
    assert len(reason) < 200


def test_scripts_are_known_by_their_first_line(run):
    files = {"tool": "#!/usr/bin/env python3\nimport bad", "other": "#!/bin/sh\n"}
    assert refused(run(files, entries=("tool",), forbid=("bad",))) == ["bad"]
    with pytest.raises(ScanError, match="is not Python"):
        run(files, entries=("other",))


def test_errors_name_the_place(run, tmp_path):
    with pytest.raises(ScanError) as caught:
        run({"app.py": "import a", "a.py": "\n'open"})
    assert (caught.value.file, caught.value.line) == (str(tmp_path / "a.py"), 2)
    with pytest.raises(ScanError, match="can't be read"):
        run({}, entries=("gone.py",))
    with pytest.raises(ScanError, match="can't be listed"):
        run({"app.py": ""}, roots=("gone",))


def test_the_cache_goes_by_content(run, monkeypatch):
    cache = {}
    assert refused(run({"app.py": "import aaa"}, cache=cache, forbid=("bad",))) == []
    cold = run({"app.py": "import bad"}, cache=cache, forbid=("bad",))
    assert refused(cold) == ["bad"]
    monkeypatch.setattr("lanerunner.gates.python.py_scanner.scan_python", None)
    assert run({}, cache=marshal.loads(marshal.dumps(cache)), forbid=("bad",)).violations == cold.violations


@pytest.fixture
def large_gate(tmp_path):
    files = [tmp_path / f"m{number:04}.py" for number in range(HEAD_START + 2 * SMALLEST_SHARE)]
    for number, file in enumerate(files):
        file.write_text(f"import outside.n{number}\n")
    return Gate(str(tmp_path), tuple(map(str, files)), (str(tmp_path),), forbid=("outside",))


def test_a_second_core_scans_its_share_and_changes_no_finding(large_gate, monkeypatch):
    alone = check_gate(large_gate, {}).violations
    scanned_here = []
    scan = sources._scan
    monkeypatch.setattr(sources, "_scan", lambda *arguments: scanned_here.append(1) or scan(*arguments))
    assert check_gate(large_gate, {}, cores=2).violations == alone
    assert len(alone) - len(scanned_here) == SMALLEST_SHARE


@pytest.mark.parametrize("python", ["/bin/false", "/no/such/python"])
def test_a_gate_is_whole_if_its_second_process_fails(large_gate, monkeypatch, python):
    monkeypatch.setattr(sys, "executable", python)
    assert len(check_gate(large_gate, {}, cores=2).violations) == len(large_gate.entries)


def test_the_first_file_that_can_t_be_scanned_is_named_whichever_process_had_it(large_gate):
    for file in large_gate.entries[HEAD_START : HEAD_START + 2]:
        Path(file).write_text("'never closed\n")
    with pytest.raises(ScanError) as caught:
        check_gate(large_gate, {}, cores=2)
    assert caught.value.file == large_gate.entries[HEAD_START]
