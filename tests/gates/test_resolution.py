"""Which file an import leads to. Python and Node are asked too, where they have an answer."""

import json
import shutil
import subprocess
import sys

import pytest

from lanerunner.gates.gate import Gate, check_gate
from lanerunner.gates.imports import ScanError


@pytest.fixture
def check(tmp_path):
    def check(files, entries=1, roots=("",), **rules):
        """The first files are the entries. Data is written as JSON."""
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
        starts = tuple(str(tmp_path / name) for name in list(files)[:entries])
        return check_gate(Gate(str(tmp_path), starts, tuple(str(tmp_path / each) for each in roots), **rules), {})

    return check


@pytest.fixture
def leads_to(check, tmp_path):
    def leads_to(files, **options):
        """The file behind the last import of the first file."""
        file = check(files, **options).graph.imports[str(tmp_path / next(iter(files)))][-1][1].file
        return file and file.removeprefix(f"{tmp_path}/")

    return leads_to


def refused(findings):
    return [violation.chain[-1].imported for violation in findings.violations]


def unresolved(findings):
    return [edge.target.label for edge in findings.graph.edges() if edge.target.unresolved]


def options(**given):
    return {"compilerOptions": given}


EXTEND = "import pkgutil\n__path__ = pkgutil.extend_path(__path__, __name__)"


@pytest.mark.parametrize(
    ("module", "files", "expected"),
    [
        ("helper", {"tools/helper.py": "", "helper.py": ""}, "tools/helper.py"),
        ("colorsys", {"tools/colorsys.py": ""}, "tools/colorsys.py"),
        ("time", {"tools/time.py": ""}, None),
        ("os", {"os.py": ""}, None),
        ("ns.b", {"ns/__init__.py": EXTEND, "src/ns/__init__.py": EXTEND, "src/ns/b.py": ""}, "src/ns/b.py"),
    ],
)
def test_a_script_finds_what_python_finds(leads_to, tmp_path, module, files, expected):
    script = f"import {module}\nprint(getattr({module}, '__file__', ''))"
    assert leads_to({"tools/main.py": script, "src/empty": "", **files}, roots=("", "src")) == expected
    environment = {"PYTHONPATH": f"{tmp_path}:{tmp_path}/src"}
    found = subprocess.check_output([sys.executable, tmp_path / "tools/main.py"], env=environment, text=True).strip()
    assert (found.removeprefix(f"{tmp_path}/") if found.startswith(str(tmp_path)) else None) == expected


@pytest.mark.parametrize(
    ("files", "entries", "expected"),
    [
        ({"api/app/a.py": "import app.b", "api/app/__init__.py": "", "api/app/b.py": ""}, 1, "api/app/b.py"),
        ({"a/x/__init__.py": "import y", "b/y/__init__.py": ""}, 2, "b/y/__init__.py"),
        ({"b/main.py": "import conf", "a/main.py": "", "a/conf.py": "", "b/conf.py": ""}, 2, "b/conf.py"),
        ({"app/a.py": "import app.b, redis", "app/b.py": "", "app/redis.py": ""}, 1, None),
        ({"app/redis.py": "import redis"}, 1, None),
        ({"pkg/a.py": "import redis", "pkg/__init__.py": "", "pkg/redis.py": ""}, 1, None),
        ({"pkg/a.py": "#!/usr/bin/python3\nimport b", "pkg/__init__.py": "", "pkg/b.py": ""}, 1, "pkg/b.py"),
        ({"ns/a/__init__.py": "import logging", "ns/logging/__init__.py": ""}, 1, None),
    ],
)
def test_the_folders_that_entries_imply(leads_to, files, entries, expected):
    assert leads_to(files, entries=entries) == expected


@pytest.mark.parametrize("inner", ["", "src/"])
def test_a_subproject_finds_the_packages_of_the_others(check, inner):
    files = {f"web/{inner}site_app/__init__.py": "import shared.net", f"libs/net/{inner}shared/__init__.py": ""}
    files |= {f"libs/net/{inner}shared/net.py": "import requests", "web/pyproject.toml": ""}
    assert unresolved(check(files, forbid=("requests",))) == ["shared.net"]
    assert refused(check(files | {"libs/net/setup.py": ""}, forbid=("requests",))) == ["requests"]


def test_a_module_found_from_an_implied_folder_keeps_its_name_from_the_root(check):
    files = {"tools/main.py": "import helper", "tools/helper.py": ""}
    assert refused(check(files, forbid=("tools.helper",))) == ["helper"]
    assert refused(check(files, allow=("helper",))) == []


@pytest.mark.parametrize(
    ("specifier", "files", "expected"),
    [
        ("@/a", {"tsconfig.json": options(paths={"@/*": ["./gone/*", "./lib/*"]})}, "lib/a.ts"),
        ("@/x/a", {"tsconfig.json": options(paths={"@/*": ["./*"], "@/x/*": ["./lib/*"]}), "x/a.ts": ""}, "lib/a.ts"),
        ("@a", {"jsconfig.json": options(baseUrl="lib", paths={"@a": ["a.js"]})}, "lib/a.ts"),
        ("a", {"web/tsconfig.json": options(baseUrl="../lib"), "tsconfig.json": options(baseUrl=".")}, "lib/a.ts"),
        ("constants", {"tsconfig.json": options(baseUrl="lib"), "lib/constants.ts": ""}, "lib/constants.ts"),
        ("a", {"tsconfig.json": '\ufeff/* a */ {\r\n\'compilerOptions\': {"baseUrl": "lib",},} // b'}, "lib/a.ts"),
        ("a", {"tsconfig.json": "// nothing\n"}, None),
        (
            "@/a",
            {"tsconfig.json": {"extends": ["./gone", "./lib/base"]}, "lib/base.json": options(paths={"@/*": ["./*"]})},
            "lib/a.ts",
        ),
        (
            "@/a",
            {
                "tsconfig.json": {"extends": "@shop/config/base.json"},
                "node_modules/@shop/config/base.json": options(paths={"@/*": ["${configDir}/lib/*"]}),
            },
            "lib/a.ts",
        ),
        (
            "@/a",
            {
                "tsconfig.json": {"files": [], "references": [{"path": "./node.json"}, {"path": "./app.json"}]},
                "node.json": {"include": ["vite.config.ts"], **options(paths={"@/*": ["./gone/*"]})},
                "app.json": {"include": ["web/**/*"], **options(paths={"@/*": ["./lib/*"]})},
            },
            "lib/a.ts",
        ),
        ("./a", {"tsconfig.json": options(rootDirs=["web", "lib"])}, "lib/a.ts"),
        (
            "$lib/b",
            {"tsconfig.json": {"extends": "./.kit/x"}, "svelte.config.js": "", "src/lib/b.ts": ""},
            "src/lib/b.ts",
        ),
        ("~/b", {"tsconfig.json": {"files": []}, "nuxt.config.ts": "", "app/b.ts": "", "b.ts": ""}, "app/b.ts"),
        ("~~/lib/a", {"tsconfig.json": {"extends": "./.nuxt/x"}, "nuxt.config.ts": ""}, "lib/a.ts"),
        ("lib/a", {"package.json": {"dependencies": {"lib": "1"}}}, None),
        ("x/a", {"package.json": {"dependencies": {"x": "file:lib"}}}, "lib/a.ts"),
    ],
)
def test_typescript_settings(leads_to, specifier, files, expected):
    assert leads_to({"web/page.ts": f"import '{specifier}'", "lib/a.ts": "", **files}) == expected


@pytest.mark.parametrize("generated", [{}, {".kit/src/$types.d.ts": "import './../../src/page'"}])
def test_sveltekits_types_give_one_verdict_whether_generated_or_not(check, generated):
    files = {"src/page.ts": "import type {Load} from './$types'", "tsconfig.json": options(rootDirs=[".", ".kit"])}
    findings = check(files | generated, allow=("src",), acyclic=True)
    assert (findings.violations, unresolved(findings)) == ([], [])


MAPPING = {
    "/a": {"browser": "./b.js", "node": {"require": "./r.js", "import": "./i.js"}, "default": "./b.js"},
    "/x/*": "./x/*.js",
    "/x/*.js": "./x/*.js",
    "/x/deep/*": ["./*.js"],
    "/x/private/*": None,
}


@pytest.mark.parametrize("loader", ["import", "require"])
@pytest.mark.parametrize("start", ["self", "#in"])
@pytest.mark.parametrize(
    ("subpath", "expected"),
    [("/a", "?.js"), ("/x/y", "x/y.js"), ("/x/y.js", "x/y.js"), ("/x/deep/b", "b.js"), ("/x/private/z", None)],
)
def test_exports_and_imports_as_node_reads_them(leads_to, tmp_path, loader, start, subpath, expected):
    expected = expected and expected.replace("?", loader[0])
    manifest = {"name": "self"} | {
        key: {head + path: target for path, target in MAPPING.items()}
        for key, head in (("exports", "."), ("imports", "#in"))
    }
    files = {name: f"console.log('{name}')" for name in ("b.js", "r.js", "i.js", "x/y.js", "x/private/z.js")}
    assert leads_to({"main.js": f"{loader}('{start}{subpath}')", "package.json": manifest, **files}) == expected
    if shutil.which("node"):
        ran = subprocess.run(["node", tmp_path / "main.js"], capture_output=True, text=True)
        assert (ran.stdout.strip() or None) == expected


@pytest.mark.parametrize("condition", ["module-sync", "node-addons"])
@pytest.mark.parametrize(("entry", "loader"), [("a.cjs", "require"), ("a.cjs", "import"), ("a.mjs", "import")])
def test_the_conditions_that_node_has_active(leads_to, tmp_path, condition, entry, loader):
    mapping = {"browser": "./no.js", condition: {loader: "./yes.js"}, "default": "./no.js"}
    files = {entry: f"{loader}('#x')", "package.json": {"imports": {"#x": mapping}}}
    assert leads_to(files | {"no.js": "", "yes.js": "console.log('yes')"}) == "yes.js"
    if shutil.which("node") and subprocess.check_output(["node", "-p", "process.features.require_module"]) == b"true\n":
        assert subprocess.check_output(["node", tmp_path / entry]) == b"yes\n"


@pytest.mark.parametrize(
    "workspace",
    [
        {"package.json": {"workspaces": ["libs/*"]}},
        {"package.json": {"workspaces": {"packages": ["{libs,apps}/**"]}}},
        {"pnpm-workspace.yaml": "packages:\n  - 'libs/*'  # all\n  - '!**/test'\n"},
    ],
)
@pytest.mark.parametrize(
    ("subpath", "manifest", "files", "expected"),
    [
        ("", {}, {"index.js": ""}, "index.js"),
        ("/src/a", {}, {"src/a.ts": ""}, "src/a.ts"),
        ("", {"main": "dist/index.js"}, {"src/index.ts": "", "dist/index.js": ""}, "src/index.ts"),
        ("", {"main": "dist/db.cjs.js"}, {"src/index.ts": ""}, "src/index.ts"),
        ("", {"main": "lib/db.js"}, {"lib/db.js": ""}, "lib/db.js"),
        (
            "/a",
            {"exports": {"./*": {"types": "./dist/*.d.ts", "import": "./dist/esm/*.mjs"}}},
            {"src/a.tsx": ""},
            "src/a.tsx",
        ),
        ("", {"exports": "./o/a.js"}, {"tsconfig.json": options(outDir="o", rootDir="i"), "i/a.ts": ""}, "i/a.ts"),
    ],
)
def test_workspaces_need_no_install_and_no_build(leads_to, workspace, subpath, manifest, files, expected):
    member = {
        f"libs/db/{name}": text for name, text in {"package.json": {"name": "@s/db", **manifest}, **files}.items()
    }
    assert leads_to({"apps/web/a.ts": f"import '@s/db{subpath}'", **workspace, **member}) == f"libs/db/{expected}"


def test_an_installed_link_is_followed_and_an_installed_copy_is_not(leads_to, tmp_path):
    (tmp_path / "node_modules").mkdir()
    (tmp_path / "node_modules/db").symlink_to("../libs/db")
    assert leads_to({"a.js": "require('db')", "libs/db/index.js": ""}) == "libs/db/index.js"
    assert leads_to({"a.js": "require('pg')", "node_modules/pg/index.js": "", "pg.js": ""}) is None


ALIASED = {
    "a.ts": "import '@app/db'",
    "tsconfig.json": options(paths={"@app/*": ["./src/*"]}),
    "src/db/index.ts": "import './pool'; import './rows.json'; import '../mail'",
    "src/db/pool.ts": "",
    "src/db/rows.json": "",
    "src/mail.ts": "",
}


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ({"allow": ("@app/db",)}, ["../mail"]),
        ({"allow": ("src/db",)}, ["../mail"]),
        ({"allow": ("@app",)}, []),
        ({"forbid": ("@app/db",)}, ["@app/db"]),
        ({"forbid": ("@app/mail",)}, ["../mail"]),
        ({"forbid": ("src/db/pool",)}, ["./pool"]),
    ],
)
def test_an_alias_and_its_path_both_count(check, rules, expected):
    assert refused(check(ALIASED, **rules)) == expected


def test_a_package_under_another_name_is_still_forbidden(check):
    manifest = {"imports": {"#db": "pg"}, "dependencies": {"store": "npm:pg@8"}}
    assert refused(check({"a.js": "import '#db'\nimport 'store'", "package.json": manifest}, forbid=("pg",))) == [
        "#db",
        "store",
    ]


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("tsconfig.json", "{\n\n,,}", 3),
        ("package.json", "{\n,}", 2),
        ("tsconfig.json", '{"extends": "./tsconfig"}', None),
    ],
)
def test_damaged_settings_are_named(check, tmp_path, name, text, line):
    with pytest.raises(ScanError) as caught:
        check({"a.ts": "import 'b'", name: text})
    assert (caught.value.file, caught.value.line) == (str(tmp_path / name), line)


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("tsconfig.json", options(paths={"#x": ["./good"]}), options(paths={"#x": ["./evil"]})),
        ("package.json", {"imports": {"#x": "./good.ts"}}, {"imports": {"#x": "./evil.ts"}}),
    ],
)
def test_the_cache_notices_changed_settings(project, name, before, after):
    for file, text in {
        "a.ts": "import '#x'",
        "good.ts": "",
        "evil.ts": "import 'pg'",
        name: json.dumps(before),
    }.items():
        project.write(file, text)
    project.lane("cases: {id: a, check: import_gate, entry: a.ts, forbid: pg}")
    assert project.run()["a"].status == "pass"
    project.write(name, json.dumps(after))
    assert project.run()["a"].status == "regression"


@pytest.mark.parametrize(
    ("name", "source", "line"),
    [
        (
            "a.vue",
            "<template>import 'b'</template>\n<!-- <script>import 'c'</script> -->\n<script>import 'a'</script>",
            3,
        ),
        ("a.vue", '<script setup lang="ts" generic="T extends B<C>">\r\nconst x = <T>y\r\nimport "a"</script>', 3),
        ("a.vue", '<script src="a" />\n<template>{{ "<script>" }}</template>', 1),
        ("a.svelte", "<script module></script>\n<script lang=ts>\nimport 'a'</script><p>it's</p>", 3),
        ("a.svelte", '<script type="application/ld+json">{"import": \'</script>\n{#await import("a")}{/await}', 2),
        ("a.astro", "---\nimport X from 'a'\n---\n<X>import 'b'</X>", 2),
        ("a.astro", "---\n---\n<script src='https://example.invalid/b.js'></script>\n<script>import 'a'</script>", 4),
    ],
)
def test_the_scripts_of_components(check, name, source, line):
    [violation] = check({name: source}, allow=()).violations
    assert violation.chain[-1][1:] == (line, "a")


@pytest.mark.parametrize(
    "source",
    [
        "createRequire(import.meta.url)('a')",
        "import {createRequire as make} from 'module'; function f() { const load = make(f(x)); load('a') }",
        "const {createRequire: make} = require('module'); make(x)('a')",
        "const load: NodeJS.Require = mod.createRequire(x)\nfunction f() { load('a') }",
        "const require = (await import('module')).createRequire(x); require('a')",
        "const make = mod.createRequire; let load; load = make(x); load('a'); make(x).resolve('b')",
        "function f() { globalThis.process?.getBuiltinModule?.('a') }",
        "const {getBuiltinModule} = process; getBuiltinModule('a')",
        "const {getBuiltinModule: get} = process; get('a')",
        "const get = process.getBuiltinModule; get('a')",
        "const a = process.getBuiltinModule?.('a'); a('b')",
    ],
)
def test_other_ways_to_load_a_module(check, source):
    assert refused(check({"app.ts": source}, allow=())) == ["a"]


@pytest.mark.parametrize("entry", ["a.jsx", "a.tsx"])
@pytest.mark.parametrize(
    "element",
    [
        '<a href="/list?page=2&size=10">Q&A && more &#x; &</a>',
        "<p>// not a comment</p>",
        "<p>/* nor this</p>",
        '<a title="C:\\">it\'s `here`</a>',
        '<a title="two\nlines">https://example.invalid</a>',
        "<a b=<c /> d:e='f'>{...g}</a>",
        "<this.In class='a'><for /></this.In>",
    ],
)
def test_valid_jsx_is_no_error_and_hides_nothing(check, entry, element):
    source = f"import 'a'\nexport const X = () => {element};\n"
    assert refused(check({entry: source}, allow=())) == ["a"]
    assert refused(check({entry: f"{source}import 'b&c'\n/* */"}, allow=())) == ["a", "b&c"]
