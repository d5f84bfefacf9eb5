"""`manifest` and `tree`, and how `budget` and `import_gate` read their keys."""

import pytest
from judging import HOLDS, digest, expect, judge

A, B = digest("a"), digest("b")


@pytest.mark.parametrize(
    ("manifest", "keys", "message"),
    [
        (f"{A}  a.txt\n{B} *./sub/b.txt\n", "covers: d/**", HOLDS),
        (f"\ufeff# sums\r\n{A.upper()}  a.txt\r\n\r\n", "", HOLDS),
        (f"{A}  a.txt\r\n".encode("utf-16"), "", HOLDS),
        ({"a.txt": A}, "", HOLDS),
        ({"files": [{"path": "a.txt", "bytes": 1, "sha256": A}]}, "", HOLDS),
        ({"files": [{"path": "a.txt", "bytes": 2, "sha256": A}]}, "", "wrong size: d/a.txt: listed 2 bytes, now 1"),
        ({"a.txt": B}, "", f"changed: d/a.txt: listed sha256 {B[:12]}, now {A[:12]}"),
        ({"gone": A}, "", "missing: d/gone"),
        ({"b.txt": B}, "base: d/sub", HOLDS),
        ({"a.txt": A}, "base: d/sub", "missing: d/sub/a.txt"),
        ({"a.txt": A}, "covers: d/**", "unlisted: d/sub/b.txt"),
        ({"a.txt": A}, "covers: sub/*", "error: covers: nothing matches sub/*"),
        ({"/a.txt": A}, "", "absolute path: /a.txt"),
        ({"../d/a.txt": A}, "", "escaping path: ../d/a.txt"),
        ({"a.txt": A, "./a.txt": A}, "", "duplicate path: ./a.txt"),
        ({"a.txt": "abc"}, "", "d/sums is not a manifest: a.txt has no SHA-256 digest"),
        (f"{A}  a.txt\nnonsense", "", "line 2 is not a digest"),
        ({"files": []}, "", "error: d/sums lists no files"),
    ],
)
def test_manifest(project, manifest, keys, message):
    files = {"d/sums": manifest, "d/a.txt": "a", "d/sub/b.txt": "b"}
    expect(judge(project, f"check: manifest, file: d/sums, {keys}", files), message)


def test_a_manifest_follows_no_link_out_of_its_base(project):
    project.write("d/sums", f"{A}  link")
    (project / "d/link").symlink_to("../a.txt")
    expect(judge(project, "check: manifest, file: d/sums", {"a.txt": "a"}), "d/link is a link that leads out of d")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("required: [d, d/*.txt]", HOLDS),
        ("dir: d, required: a.txt", HOLDS),
        ("dir: d, required: [a.txt, '*.md']", "required, but missing in d: *.md"),
        ("dir: gone, forbidden: x", "error: there is no folder gone"),
        ("forbidden: '**/*.pem'", HOLDS),
        ("forbidden: '**/*.txt'", "forbidden, but present: d/a.txt"),
        ("forbidden: ['**/*.txt', '!d']", HOLDS),
        ("forbidden: '**/*.pyc'", "forbidden, but present: d/__pycache__/a.pyc"),
        ("forbidden: 'd/**/*.py[co]'", "forbidden, but present: d/__pycache__/a.pyc"),
        ("forbidden: ['**/*.pyc', '!d/**']", HOLDS),
        ("forbidden: ['d/**/*', '!d/a.txt']", HOLDS),
        ("forbidden: '**/__pycache__'", "forbidden, but present: d/__pycache__"),
        ("run: {command: echo > $LANE_OUT/x}, dir: $LANE_OUT, required: x", HOLDS),
        ("run: {command: 'true'}, dir: $LANE_OUT/d, required: x", "there is no folder $LANE_OUT/d"),
        ("run: {command: touch d/a.txt other}, dir: d, unchanged: '**'", HOLDS),
        ("run: {command: echo b > d/a.txt}, unchanged: d/*", "the run changed: d/a.txt"),
        ("run: {command: touch d/new}, unchanged: d/*", "the run added: d/new"),
        ("run: {command: rm d/a.txt}, unchanged: d/*", "the run removed: d/a.txt"),
        ("run: {command: 'true'}, unchanged: e/*", "error: nothing matches e/*"),
    ],
)
def test_tree(project, keys, message):
    expect(judge(project, f"check: tree, {keys}", {"d/a.txt": "a", "d/__pycache__/a.pyc": "a"}), message)


SOURCES = {
    "main.py": "import json, typing\nimport core\nif typing.TYPE_CHECKING:\n    import hints\n",
    "src/core.py": "import driver\n",
    "loop.py": "import pool\n",
    "pool.py": "import loop\n",
    "late.py": "import importlib\nimportlib.import_module(name)\n",
}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("entry: main.py, allow: [core, hints, driver]", HOLDS),
        ("entry: main.py, allow: [core, hints]", "(by main.py:2 -> src/core.py:1)"),
        ("entry: main.py, forbid: drive", HOLDS),
        ("entry: main.py, forbid: driver", "src/core.py:1 "),
        ("entry: main.py, forbid: driver, transitive: false", HOLDS),
        ("entry: main.py, forbid: driver, except: src/*", HOLDS),
        ("entry: main.py, forbid: driver, roots: lanes", "error: main.py:2 imports core, which leads to no file"),
        ("entry: main.py, forbid: driver, roots: gone", "error: there is no folder gone"),
        ("entry: main.py, forbid: hints", "main.py:4 "),
        ("entry: main.py, forbid: hints, type_checking: ignore", HOLDS),
        ("entry: main.py, allow: [core, hints, driver], stdlib: [json, typing]", HOLDS),
        ("entry: main.py, allow: [core, hints, driver], stdlib: false", "main.py:1 "),
        ("entry: late.py, allow: []", "late.py:2 "),
        ("entry: late.py, allow: [], dynamic: ignore", HOLDS),
        ("entry: main.py, acyclic: true", HOLDS),
        ("entry: loop.py, acyclic: true", "cycle"),
        ("entry: gone.py, acyclic: true", "error: nothing matches gone.py"),
    ],
)
def test_import_gate(project, keys, message):
    expect(judge(project, f"check: import_gate, {keys}", SOURCES), message)


@pytest.mark.parametrize(
    ("output", "unit", "status", "message"),
    [
        ({"t": 59_000}, "ms", "pass", ""),
        ({"t": 2}, "m", "over_budget", "120s > 60s"),
        ({"t": "fast"}, "s", "regression", '$.t: expected a time in stdout, got "fast"'),
        ({"t": -1}, "s", "regression", "got -1"),
        ({}, "s", "regression", "got nothing"),
    ],
)
def test_budget_holds_a_reported_time(project, output, unit, status, message):
    keys = f"check: budget, run: {{command: cat o}}, wall: 1m, reported: {{path: $.t, unit: {unit}}}"
    result = judge(project, keys, {"o": output})
    assert result.status == status
    assert message in (result.divergence or "")
