"""Holds `init --imports` to import-linter: the same verdict for each contract, as it is and with planted imports.

    python benchmarks/import_contracts.py PROJECT PACKAGE_FOLDER [--lint-imports PATH] [--plants N]

It works on a copy of the package and of PROJECT's settings; import-linter runs the code of any custom contract in
them. A plant appends one import to one file. Half go from one module that a contract names to another, and half join
two files at random. Exits 1 if any verdict differs.
"""

import argparse
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import lanerunner
from lanerunner.commands.init.gate_lane import GateLane, from_imports
from lanerunner.gates.drafts.import_linter import FILES


def their_verdicts(command: str, root: Path, package: Path) -> dict[str, bool]:
    """Whether each contract is kept, by its name."""
    env = {**os.environ, "PYTHONPATH": str(package.parent), "COLUMNS": "1000"}
    done = subprocess.run([command, "--no-cache"], cwd=root, env=env, capture_output=True, text=True)
    found = re.findall(r"(?m)^(.+) (KEPT|BROKEN)\b", done.stdout)
    return {name: word == "KEPT" for name, word in found} or sys.exit(done.stdout + done.stderr)


def our_verdicts(root: Path, lane: GateLane, contracts: list[str]) -> dict[str, bool]:
    report = lanerunner.run_lanes(lanerunner.load_project(root), ["parity"])
    cases = {case.case_id: case for _, case in report.results()}
    if errors := [case.divergence for case in cases.values() if case.status == "error"]:
        sys.exit(str(errors))
    gates = {
        name: [each.id for each in lane.drafts if f"{each.promise} (".startswith(f"{name} (")] for name in contracts
    }
    return {name: all(cases[each].status == "pass" for each in ids) for name, ids in gates.items() if ids}


def plants(package: Path, lane: GateLane, count: int) -> list[tuple[Path, str]]:
    files = {
        ".".join(file.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__"): file
        for file in sorted(package.rglob("*.py"))
        if all((folder / "__init__.py").exists() for folder in file.parents if folder.is_relative_to(package))
    }
    files = {name: file for name, file in files.items() if all(map(str.isidentifier, name.split(".")))}
    chance, chosen = random.Random(0), []

    def under(prefix: str) -> str:
        return chance.choice([name for name in files if f"{name}.".startswith(f"{prefix}.")] or [prefix])

    for number in range(count):
        keys = chance.choice([draft for draft in lane.drafts if "check" not in draft.keys]).keys
        if number % 2:
            importer, imported = chance.sample(sorted(files), 2)
        elif "forbid" in keys:
            entry = chance.choice([glob for glob in keys["entry"] if glob[0] != "!"])
            source = entry[entry.index(package.name) :].partition("/*")[0].removesuffix(".py").replace("/", ".")
            importer, imported = under(source), under(chance.choice(keys["forbid"]))
        else:
            layers = keys.get("layers") or keys["independent"]
            named = [each for layer in layers for each in ([layer] if isinstance(layer, str) else layer)]
            importer, imported = map(under, chance.sample(named, 2))
        package_name, _, name = imported.rpartition(".")
        statement = f"from {package_name} import {name}" if package_name and number % 4 > 1 else f"import {imported}"
        chosen += [(files[importer], statement)] if importer in files else []
    return chosen


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("project", type=Path)
    parser.add_argument("package")
    parser.add_argument("--lint-imports", default="lint-imports")
    parser.add_argument("--plants", type=int, default=30)
    arguments = parser.parse_args()
    tally: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch).resolve()
        package = shutil.copytree(arguments.project / arguments.package, root / arguments.package, symlinks=True)
        for name in FILES:
            if (arguments.project / name).exists():
                shutil.copy(arguments.project / name, root)
        lane = from_imports(lanerunner.Project(root), "parity", str(package))
        print(*(f"{note}\n" for note in lane.notes), sep="", end="")
        for file, statement in [(None, None), *plants(package, lane, arguments.plants)]:
            before = file and file.read_bytes()
            if file:
                file.write_bytes(before + f"\n{statement}\n".encode())
            theirs = their_verdicts(arguments.lint_imports, root, package)
            ours = our_verdicts(root, lane, list(theirs))
            for name, kept in ours.items():
                tally[("kept" if kept else "broken") if kept == theirs[name] else "different"] += 1
                if kept != theirs[name]:
                    print(f"DIFFERENT: {name}: import-linter kept={theirs[name]}, with `{statement}` in {file}")
            if file:
                file.write_bytes(before)
    print(f"{arguments.project.name}: {len(ours)} of {len(theirs)} contracts carried over; verdicts: {dict(tally)}")
    return 1 if tally["different"] else 0


if __name__ == "__main__":
    sys.exit(main())
