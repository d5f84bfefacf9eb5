"""Wherever TypeScript's own resolver finds a file of the project, a gate finds the same one."""

import itertools
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from lanerunner.gates.graph import Walker

ASK = """
const [home, config, file, ...specifiers] = process.argv.slice(1), ts = require(home);
const {options} = ts.getParsedCommandLineOfConfigFile(config, {}, ts.sys);
const mode = file.endsWith(".cts") ? ts.ModuleKind.CommonJS : ts.ModuleKind.ESNext;
const find = (name) => ts.resolveModuleName(name, file, options, ts.sys, undefined, undefined, mode).resolvedModule;
console.log(JSON.stringify(specifiers.map((name) => find(name)?.resolvedFileName ?? null)));
"""
SOURCES = """
    app/src/a.ts app/src/a/index.ts app/src/b.tsx app/src/c.js app/src/c.ts app/src/d.d.ts app/src/e.mts app/src/f.cts
    app/src/g/index.tsx app/src/h.service.ts app/src/i.jsx app/src/j.json app/src/k/entry.ts app/src/l/types.d.ts
    app/src/n.ios.ts app/src/n.ts app/src/o.ios.ts app/src/p.tsx app/src/q.d.ts app/src/q/index.ts
    app/src/index.ts app/src/util.ts app/src/deep/a.ts app/generated/z.ts app/other/a.ts app/index.ts
    packages/ui/src/index.ts packages/ui/src/button.tsx packages/ui/src/esm.ts packages/ui/src/cjs.ts
    packages/ui/src/dev.ts packages/ui/src/parts/x.ts packages/old/lib/main.ts packages/old/extra.ts
    packages/typed/src/api.ts packages/versions/src/x.ts
"""
MANIFESTS = {
    "": {"workspaces": ["app", "packages/*"]},
    "app": {
        "name": "app",
        "type": "module",
        "exports": {".": "./src/index.ts", "./built/*": "./out/*.js"},
        "imports": {"#a": "./src/a.js", "#deep/*": "./src/deep/*.ts", "#ui": "@shop/ui", "#built": "./out/b.js"},
    },
    "app/src/k": {"main": "entry.js"},
    "app/src/l": {"types": "types.d.ts"},
    "packages/ui": {
        "name": "@shop/ui",
        "exports": {
            ".": "./src/index.ts",
            "./button": {"types": "./src/button.tsx", "default": "./dist/bundle.js"},
            "./either": {"import": "./src/esm.ts", "require": "./src/cjs.ts"},
            "./custom": {"source": "./src/dev.ts", "default": "./src/index.ts"},
            "./parts/*": "./src/parts/*.ts",
            "./parts/*.js": "./src/parts/*.js",
        },
    },
    "packages/old": {"name": "@shop/old", "main": "lib/main.js"},
    "packages/typed": {"name": "@shop/typed", "typings": "src/api.ts"},
    "packages/versions": {"name": "@shop/versions", "typesVersions": {"*": {"*": ["src/*"]}}},
}
NAMES = "a a/ a.js a.ts a/index b b.js b.jsx c c.js d d.js e.mjs f.cjs g h.service i j.json k l n o p.jsx q z"
SPECIFIERS = [
    *(start + name for start in ("./", "@/", "", "../src/") for name in NAMES.split()),
    *(".", "..", "./", "util", "@/deep/a", "@exact", "x-a-y", "app", "app/built/a", "#a", "#deep/a", "#ui", "#built"),
    *(f"@shop/ui{rest}" for rest in ("", "/button", "/either", "/custom", "/parts/x", "/parts/x.js")),
    *("@shop/old", "@shop/old/extra", "@shop/old/extra.js", "@shop/typed", "@shop/versions/x"),
]
PATHS = {"@/*": ["./gone/*", "./src/*"], "@/deep/*": ["./other/*"], "@exact": ["./src/b"], "x-*-y": ["./src/*"]}
SETTINGS = {
    "plain": {},
    "paths": {"paths": PATHS},
    "baseUrl": {"baseUrl": "src", "paths": {"@/*": ["*"], "b": ["gone"], "@shop/ui": ["a"]}},
    "catch_all": {"paths": {"*": ["./generated/*", "./src/*"]}},
    "rootDirs": {"rootDirs": ["src", "generated"]},
    "conditions": {"customConditions": ["source"], "outDir": "out", "rootDir": "src"},
    "suffixes": {"moduleSuffixes": [".ios", ""], "paths": PATHS},
    "nodenext": {"module": "nodenext", "moduleResolution": "nodenext", "paths": PATHS},
}


@pytest.fixture(scope="module")
def typescript():
    if not (tsc := shutil.which("tsc")):
        missing = pytest.fail if os.environ.get("REQUIRE_TSC") else pytest.skip
        missing("RESOLUTION WAS NOT HELD AGAINST TYPESCRIPT: tsc is not on PATH")
    return Path(tsc).resolve().parents[1]


@pytest.mark.parametrize(
    ("settings", "importer"), [*((name, "main.ts") for name in SETTINGS), ("nodenext", "main.cts")]
)
def test_a_gate_finds_the_file_that_typescript_finds(typescript, tmp_path, settings, importer):
    root = tmp_path.resolve()
    options = {"module": "esnext", "moduleResolution": "bundler", "allowJs": True, "resolveJsonModule": True}
    files = dict.fromkeys(SOURCES.split(), "") | {
        **{os.path.join(folder, "package.json"): json.dumps(manifest) for folder, manifest in MANIFESTS.items()},
        "app/base.json": json.dumps({"compilerOptions": options | SETTINGS[settings]}),
        "app/tsconfig.json": '{"extends": "./base"}',
        f"app/src/{importer}": "".join(f"import '{specifier}';\n" for specifier in SPECIFIERS),
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    file = f"{root}/app/src/{importer}"

    def ours():
        imports = Walker(str(root), (str(root),), [file], {}).walk().imports[file]
        return {target.label: target.place for _, target in imports if not target.unresolved}

    before_install = ours()
    (root / "node_modules/@shop").mkdir(parents=True)
    for package in (root / "packages").iterdir():
        (root / "node_modules/@shop" / package.name).symlink_to(package)
    answer = subprocess.check_output(["node", "-e", ASK, typescript, root / "app/tsconfig.json", file, *SPECIFIERS])
    theirs = {specifier: path for specifier, path in zip(SPECIFIERS, json.loads(answer), strict=True) if path}

    assert len(theirs) > 30
    for found in (before_install, ours()):
        assert {name: found.get(name) for name in theirs} == theirs


EMIT = """
const [home, ...folders] = process.argv.slice(1), ts = require(home);
console.log(JSON.stringify(Object.fromEntries(folders.flatMap((folder) => {
    const config = ts.getParsedCommandLineOfConfigFile(folder + "/tsconfig.json", {noLib: true, types: []}, ts.sys);
    const calls = [];
    ts.createProgram(config.fileNames, config.options).emit(undefined, (name, text, _, __, [source]) =>
        calls.push([source.fileName, /require[(].#x/.test(text) ? "require" : "import"]));
    return calls;
}))));
"""


def test_a_gate_takes_the_condition_of_the_code_that_typescript_emits(typescript, tmp_path):
    """The emitted call is what Node then resolves."""
    settings = [{"module": kind} for kind in ("CommonJS", "node16", "nodenext", "esnext", "preserve")]
    settings += [{}, {"target": "es2022"}]
    forms = {"statement": "import '#x'", "call": "import('#x'); export {}"}
    mapping = {"#x": {"import": "./import.js", "require": "./require.js"}}
    folders = []
    for options, kind in itertools.product(settings, ["module", "commonjs", None]):
        folder = tmp_path.resolve() / str(len(folders))
        folders.append(folder)
        (folder / "src").mkdir(parents=True)
        config = {"compilerOptions": options | {"outDir": "out", "allowJs": True}, "include": ["src"]}
        files = {"tsconfig.json": json.dumps(config), "package.json": json.dumps({"type": kind, "imports": mapping})}
        for (form, source), extension in itertools.product(forms.items(), ["ts", "cts", "mts", "js", "cjs"]):
            files[f"src/{form}_{extension}.{extension}"] = source
        for name, text in (files | {"import.js": "", "require.js": ""}).items():
            (folder / name).write_text(text)
    emitted = json.loads(subprocess.check_output(["node", "-e", EMIT, typescript, *folders]))
    theirs = {file: loader for file, loader in emitted.items() if "/src/" in file}
    imports = Walker(str(tmp_path), (str(tmp_path),), list(theirs), {}).walk().imports
    assert len(theirs) == 210
    assert {file: Path(imports[file][0][1].file).stem for file in theirs} == theirs
