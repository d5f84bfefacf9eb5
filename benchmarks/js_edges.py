"""Compares lanerunner's graph of a JavaScript or TypeScript project with dependency-cruiser's and TypeScript's.

    npm install --prefix TOOLS dependency-cruiser typescript@5 @vue/compiler-sfc svelte
    python benchmarks/js_edges.py TOOLS PROJECT FOLDER... [--tsconfig FILE]

An edge is a file, a specifier in it, and the file of the project that it leads to. dependency-cruiser gives its edges,
and TypeScript's resolver is asked about each specifier, with the tsconfig.json nearest to its file. lanerunner's graph
is also made of a copy without what an install or a build leaves. Every difference is printed, and the exit status is 1
if lanerunner lacks an edge.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from lanerunner.gates.graph import Walker
from lanerunner.gates.sources import LANGUAGES

Edges = dict[tuple[str, str], str]
GENERATED = ("node_modules", "dist", ".svelte-kit", ".nuxt", ".git")
ASK_TYPESCRIPT = """
const ts = require("typescript"), path = require("path"), known = new Map();
const host = {...ts.sys, onUnRecoverableConfigFileDiagnostic() {}};
const answers = JSON.parse(require("fs").readFileSync(0)).map(([file, specifier]) => {
  const config = ts.findConfigFile(path.dirname(file), ts.sys.fileExists);
  if (!known.has(config))
    known.set(config, config ? ts.getParsedCommandLineOfConfigFile(config, {}, host).options : {});
  return ts.resolveModuleName(specifier, file, known.get(config), ts.sys).resolvedModule?.resolvedFileName ?? null;
});
console.log(JSON.stringify(answers));
"""


def walked(root: Path, folders: list[str]) -> tuple[Edges, set[tuple[str, str]], set[tuple[str, str]]]:
    """lanerunner's edges, all the imports that it read, and those of which it warns."""
    files = []
    for folder, inner, names in (step for top in folders for step in os.walk(root / top)):
        inner[:] = set(inner) - set(GENERATED)
        files += [f"{folder}/{name}" for name in names if LANGUAGES.get(Path(name).suffix, "python") != "python"]
    graph = Walker(str(root), (str(root),), files, {}).walk()
    imports = {
        (os.path.relpath(file, root), target.label): target
        for file, found in graph.imports.items()
        for _, target in found
    }
    edges = {key: os.path.relpath(to.place, root) for key, to in imports.items() if to.place and not to.unresolved}
    return edges, set(imports), {key for key, target in imports.items() if target.unresolved}


def cruised(tools: Path, root: Path, folders: list[str], tsconfig: str) -> Edges:
    resolving = {"exportsFields": ["exports"], "conditionNames": ["import", "require", "node", "default", "types"]}
    options = {
        "tsPreCompilationDeps": True,
        "tsConfig": {"fileName": str(root / tsconfig)},
        "enhancedResolveOptions": resolving,
        "doNotFollow": {"path": "node_modules"},
    }
    with tempfile.TemporaryDirectory() as scratch:
        settings, output = Path(scratch, "settings.json"), Path(scratch, "graph.json")
        settings.write_text(json.dumps({"options": options}))
        command = [tools / "node_modules/.bin/depcruise", "-c", settings, "-T", "json", "-f", output, *folders]
        if subprocess.run(command, cwd=root).returncode:
            sys.exit("dependency-cruiser failed")
        modules = json.loads(output.read_bytes())["modules"]
    return {
        (module["source"], each["module"]): each["resolved"].partition("?")[0]
        for module in modules
        for each in module["dependencies"]
        if not each["couldNotResolve"] and not each["coreModule"] and "node_modules" not in each["resolved"]
    }


def by_typescript(tools: Path, root: Path, imports: set[tuple[str, str]]) -> Edges:
    asked = sorted(imports)
    question = json.dumps([(f"{root}/{file}", specifier) for file, specifier in asked]).encode()
    answers = json.loads(subprocess.check_output(["node", "-e", ASK_TYPESCRIPT], cwd=tools, input=question))
    files = {key: os.path.realpath(file) for key, file in zip(asked, answers, strict=True) if file}
    return {key: os.path.relpath(file, root) for key, file in files.items() if "/node_modules/" not in file}


def compare(name: str, theirs: Edges, ours: Edges) -> int:
    """Returns how many of their edges we lack."""
    lacking = sorted(key for key in theirs if ours.get(key) != theirs[key])
    for key in lacking:
        print(f"{name} differs: {' '.join(key)} -> {theirs[key]}, and not {ours.get(key)}")
    print(f"== {name}: {len(theirs)} edges, of which lanerunner has {len(theirs) - len(lacking)}")
    return len(lacking)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tools", type=Path)
    parser.add_argument("project", type=Path)
    parser.add_argument("folders", nargs="+")
    parser.add_argument("--tsconfig", default="tsconfig.json", help="the one that dependency-cruiser uses")
    arguments = parser.parse_args()
    root, tools = arguments.project.resolve(), arguments.tools.resolve()
    ours, imports, unresolved = walked(root, arguments.folders)
    cruiser, typescript = (
        cruised(tools, root, arguments.folders, arguments.tsconfig),
        by_typescript(tools, root, imports),
    )
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch).resolve() / root.name
        shutil.copytree(root, copy, symlinks=True, ignore=shutil.ignore_patterns(*GENERATED))
        bare = walked(copy, arguments.folders)[0]

    for key in sorted(unresolved):
        print("unresolved:", *key)
    for key in sorted(extra := ours.keys() - cruiser.keys() - typescript.keys()):
        print("only lanerunner:", *key, "->", ours[key])
    print(f"== lanerunner: {len(ours)} edges, {len(extra)} that neither tool has; {len(unresolved)} unresolved")
    lacking = compare("dependency-cruiser", cruiser, ours) + compare("TypeScript", typescript, ours)
    for key in sorted(key for key in ours.keys() | bare.keys() if ours.get(key) != bare.get(key)):
        print("in a fresh checkout:", *key, "->", bare.get(key), "and not", ours.get(key))
    print(f"== a fresh checkout: {len(ours.items() & bare.items())} of lanerunner's edges are the same")
    return 1 if lacking else 0


if __name__ == "__main__":
    sys.exit(main())
