"""A gate that couldn't check what it claims is an error, and an honest one is not."""

import re

import pytest

FILES = {
    "app.py": "import os, yaml, sklearn, requests\nfrom shop import web\n",
    "shop/__init__.py": "",
    "shop/web.py": "from shop.db import models\n",
    "shop/db/__init__.py": "",
    "shop/db/models.py": "def save(): ...\n",
    "shop/__pycache__/old.cpython-311.pyc": "",
    "shop/moved/__pycache__/a.cpython-311.pyc": "",
    "alembic/env.py": "",
    "web/package.json": '{"dependencies": {"firebase": "1", "@shop/gone": "workspace:*"}}',
    "firebase/rules.js": "",
    "web/tsconfig.json": '{"compilerOptions": {"paths": {"@app/*": ["./src/*"]}}}',
    "web/src/page.ts": 'import "@app/store/pool"; import "@prisma/client"; import "node:child_process"',
    "web/src/store/pool.ts": "",
}


def judged(project, keys, files=FILES):
    for name, text in files.items():
        project.write(name, text)
    project.lane(f"cases:\n  - {{id: a, check: import_gate, {keys}}}")
    return project.run()["a"]


@pytest.mark.parametrize(
    ("entry", "prefix", "says"),
    [
        ("app.py", "shop.db.modles", "shop/db has no such module"),
        ("app.py", "shop.moved", "shop has no such module"),
        ("app.py", "shop.web.pgae", "shop/web.py has no such module"),
        ("app.py", "scikit-learn, flask", "scikit-learn can match no Python module"),
        ("app.py", "shop/db", "can match no Python module"),
        ("app.py", "'${env:NOT_SET}'", "is not set"),
        ("app.py", "flask, reqests, PyYAML, os.system, shop.db.models.save, alembic.op, http.client", None),
        ("web/src/page.ts", "web/src/stroe", "web/src has no such module"),
        ("web/src/page.ts", "'@app/stroe'", "web/src has no such module"),
        ("web/src/page.ts", "pg, fs/promises, '@prisma/engines', lodash.get, firebase/admin, child-process", None),
    ],
)
def test_a_forbidden_prefix_that_can_match_nothing(project, entry, prefix, says):
    case = judged(project, f"entry: {entry}, forbid: [{prefix}]")
    assert (case.status, case.warnings) == ("error" if says else "pass", ())
    assert [says in gap for gap in case.unchecked] == ([True] if says else []), case.unchecked


def test_except_that_covers_all(project):
    case = judged(project, "entry: app.py, allow: [], except: '**/*.py'")
    assert (case.status, "nothing can break the rule" in case.divergence) == ("error", True)


def test_variables_count_in_prefixes(project, monkeypatch):
    monkeypatch.setenv("BANNED", "yaml")
    assert judged(project, "entry: app.py, forbid: '${env:BANNED}'").status == "regression"
    assert judged(project, "entry: web/src/page.ts, forbid: $LANE_ROOT/web/src/store").status == "regression"
    project.lane("""
        x-g: &g {check: import_gate, entry: app.py, for_each: [shop]}
        cases:
          - {<<: *g, id: forbids, forbid: $LANE_ITEM.db}
          - {<<: *g, id: allows, allow: [$LANE_ITEM, yaml, sklearn, requests]}
          - {<<: *g, id: layers, layers: [$LANE_ITEM.db, "${LANE_ITEM}.web"]}
        """)
    assert [case.status for case in project.run().values()] == ["regression", "pass", "regression"]


@pytest.mark.parametrize(
    ("source", "files", "lost"),
    [
        ("import shop.gone", {}, "shop.gone"),
        ("from shop.db.gone import x", {}, "shop.db.gone"),
        ("import billing", {"libs/billing/src/billing/__init__.py": ""}, "billing"),
        ("import helper", {"lib/helper.py": ""}, "helper"),
        ("from shop import anything\nimport shop.fast", {"shop/fast.pyx": ""}, None),
        ("import shop._speedups", {"shop/_speedups.c": ""}, None),
        ("import core.a, core.gone", {"core/a.py": ""}, "core.gone"),
        ("import alembic.config, shop.web.moves.x", {}, None),
        ("import services.pay, stripe", {"services/pay.py": "", "services/stripe/__init__.py": ""}, None),
        ("import docker.errors, numpy", {"docker/Dockerfile": "", "tests/numpy/__init__.py": ""}, None),
    ],
)
def test_python_imports_that_lead_nowhere(project, source, files, lost):
    case = judged(project, "entry: app.py, forbid: flask", {**FILES, **files, "app.py": source})
    assert case.details.get("unresolved") == (lost and [{"file": "app.py", "line": 1, "imported": lost}])
    assert case.status == ("error" if lost else "pass")


@pytest.mark.parametrize(
    ("entry", "files"),
    [
        ("app.py", {"shop/web.py": "from ._version import number"}),
        ("shop/__init__.py", {"shop/__init__.py": "from ._version import number"}),
        ("web/src/page.ts", {"web/src/page.ts": "import './made/client.js'"}),
        ("web/src/page.ts", {"web/src/page.ts": "import '#imports'"}),
    ],
)
def test_the_step_for_a_generated_file_works_as_typed(project, entry, files):
    case = judged(project, f"entry: {entry}, forbid: flask", FILES | files)
    [edge] = re.findall(r'add (".*") to `ignore_imports`', case.next_step)
    assert judged(project, f"entry: {entry}, forbid: flask, ignore_imports: [{edge}]", {}).status == "pass"
    allowed = judged(project, f"entry: {entry}, forbid: flask, allow_unchecked: true", {})
    assert (allowed.status, len(allowed.unchecked)) == ("pass", 1)


def test_the_step_names_a_package_and_not_its_init_file(project):
    keys = "entry: shop/__init__.py, roots: [shop], forbid: flask"
    case = judged(project, keys, {"shop/__init__.py": "from ._version import number"})
    [edge] = re.findall(r'add (".*") to `ignore_imports`', case.next_step)
    assert edge.startswith('"shop -> ')
    assert judged(project, f"{keys}, ignore_imports: [{edge}]", {}).status == "pass"


def test_a_gate_that_follows_nothing_needs_no_file(project):
    case = judged(project, "entry: app.py, forbid: flask, transitive: false", FILES | {"app.py": "import shop.gone"})
    assert case.status == "pass"


def test_the_step_for_a_missing_root_works_as_typed(project):
    files = {"app.py": "import billing", "libs/billing/__init__.py": "import flask"}
    [roots] = re.findall(r"`(roots: .*?)`", judged(project, "entry: app.py, forbid: flask", files).next_step)
    assert judged(project, f"entry: app.py, forbid: flask, {roots}", {}).status == "regression"


@pytest.mark.parametrize(("line", "status"), [("os.system('x')", "error"), ("os.getcwd()  # no os.system", "pass")])
def test_a_forbidden_name_that_is_used_through_its_module(project, line, status):
    assert judged(project, "entry: app.py, forbid: os.system", {"app.py": f"import os\n{line}"}).status == status


@pytest.mark.parametrize(
    ("specifier", "lost"),
    [
        *((each, True) for each in ("./gone", "@app/gone", "@/a", "~/a", "#a", "$lib/a", "@store/pool", "@shop/gone")),
        *((each, False) for each in ("react", "@prisma/client", "virtual:pwa", "$app/stores", "astro:content")),
        *((each, False) for each in ("./made.css", "./+types/page", "store/other", "page")),
    ],
)
def test_specifiers_that_lead_nowhere(project, specifier, lost):
    files = {**FILES, "web/src/page.ts": f"import '{specifier}'"}
    case = judged(project, "entry: web/src/page.ts, forbid: pg", files)
    assert [each["imported"] for each in case.details.get("unresolved", ())] == [specifier] * lost
    assert case.status == ("error" if lost else "pass")
