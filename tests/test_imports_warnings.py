"""A gate that a slip leaves blind says so."""

import pytest

FILES = {
    "app.py": "import os, yaml, sklearn, requests\nfrom shop import web\n",
    "shop/__init__.py": "",
    "shop/web.py": "from shop.db import models\n",
    "shop/db/__init__.py": "",
    "shop/db/models.py": "def save(): ...\n",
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
        ("app.py", "shop.db.modles", "shop/db has no module modles"),
        ("app.py", "shop.web.pgae", "has no pgae"),
        ("app.py", "db.models", "but shop.db.models is imported"),
        ("app.py", "reqests", "but requests is imported"),
        ("app.py", "PyYAML", "but yaml is imported"),
        ("app.py", "pillow", "whose module is PIL"),
        ("app.py", "scikit-learn, flask", "write sklearn"),
        ("app.py", "subproces", "didn't mean subprocess"),
        ("app.py", "os.system", "os is imported whole"),
        ("app.py", "'${env:NOT_SET}'", "is not set"),
        ("app.py", "flask, urllib3, httpx, subprocess", None),
        ("web/src/page.ts", "web/src/stroe", "web/src has no module stroe"),
        ("web/src/page.ts", "'@app/stroe'", "web/src has no module stroe"),
        ("web/src/page.ts", "src/store", "but web/src/store is imported"),
        ("web/src/page.ts", "'@prisma/cleint'", "but @prisma/client is imported"),
        ("web/src/page.ts", "child-process", "but child_process is imported"),
        ("web/src/page.ts", "pg, fs, '@prisma/engines', lodash.get", None),
    ],
)
def test_a_prefix_that_looks_mistaken(project, entry, prefix, says):
    case = judged(project, f"entry: {entry}, forbid: [{prefix}]")
    assert case.status == "pass"
    assert [says and says in warning for warning in case.warnings] == ([True] if says else []), case.warnings


def test_a_gate_whose_every_prefix_is_no_python_name_is_an_error(project):
    case = judged(project, "entry: app.py, forbid: scikit-learn")
    assert (case.status, "write sklearn" in case.divergence) == ("error", True)


def test_except_that_covers_all(project):
    assert "nothing can break the rule" in judged(project, "entry: app.py, allow: [], except: '**/*.py'").warnings[0]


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
        ("import docker.errors, numpy", {"docker/Dockerfile": "", "tests/numpy/__init__.py": ""}, None),
    ],
)
def test_python_imports_that_lead_nowhere(project, source, files, lost):
    case = judged(project, "entry: app.py, forbid: flask", {**FILES, **files, "app.py": source})
    assert case.details.get("unresolved") == (lost and [{"file": "app.py", "line": 1, "imported": lost}])
    assert [f"app.py:1 {lost}" in warning for warning in case.warnings] == ([True] if lost else [])


@pytest.mark.parametrize(
    ("specifier", "lost"),
    [
        *((each, True) for each in ("./gone", "@app/gone", "@/a", "~/a", "#a", "$lib/a", "@store/pool", "@shop/gone")),
        *((each, False) for each in ("react", "@prisma/client", "virtual:pwa", "$app/stores", "astro:content")),
    ],
)
def test_specifiers_that_lead_nowhere(project, specifier, lost):
    manifest = '{"dependencies": {"@shop/gone": "workspace:*"}}'
    files = {**FILES, "web/package.json": manifest, "web/src/page.ts": f"import '{specifier}'"}
    case = judged(project, "entry: web/src/page.ts, forbid: pg", files)
    assert [each["imported"] for each in case.details.get("unresolved", ())] == [specifier] * lost
    assert len(case.warnings) == lost
