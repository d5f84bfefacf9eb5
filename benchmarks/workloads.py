"""The projects that speed.py times, each beside a peer doing the same work."""

import json
import random
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple


class Tools(NamedTuple):
    lanerunner: str
    peers: Path


class Comparison(NamedTuple):
    work: str
    peer: str
    ours: list[str]
    theirs: list[str]
    target: float
    cold: bool = False
    memory: int = 0


def lane(folder: Path, cases: list[str], name: str = "t") -> None:
    (folder / "lanes" / name).mkdir(parents=True, exist_ok=True)
    (folder / "lanes" / name / "contract.md").write_text(f"# {name}\n")
    (folder / "lanes" / name / "cases.yaml").write_text("cases:\n" + "".join(f"  - {case}\n" for case in cases))


def echoes(count: int) -> list[str]:
    return [f"{{id: c{n}, check: text, run: {{command: [echo, w{n}]}}, equals: w{n}}}" for n in range(count)]


def pin(folder: Path, tools: Tools) -> None:
    subprocess.run([tools.lanerunner, "pin", "--all"], cwd=folder, check=True, capture_output=True)


def write_document(file: Path, megabytes: int, *, clock: int = 0, edited: bool = False) -> None:
    """Written a row at a time, with a field `ms` that depends on the clock."""
    chance = random.Random(1)
    with file.open("w") as stream:
        stream.write('{"rows": [')
        for number in range(megabytes * 5500):
            row = {
                "id": number,
                "ms": clock + number,
                "name": f"row {chance.getrandbits(64):x}{'!' if edited and number % 100 == 0 else ''}",
                "score": round(chance.random(), 6),
                "tags": [f"t{chance.randrange(50)}" for _ in range(3)],
                "trace": {"ok": number % 7 > 0, "ms": clock, "steps": [{"rule": "lookup", "depth": number % 5}]},
            }
            stream.write(("," if number else "") + json.dumps(row))
        stream.write("]}")


def one_case(folder: Path, tools: Tools) -> Iterator[Comparison]:
    lane(folder, echoes(1))
    (folder / "lit").mkdir()
    (folder / "lit/lit.cfg").write_text(
        "import lit.formats\nconfig.name = 't'\nconfig.suffixes = ['.test']\n"
        "config.test_format = lit.formats.ShTest()\n"
    )
    (folder / "lit/one.test").write_text("RUN: echo w0\n")
    ours, theirs = [tools.lanerunner, "run", "t"], [str(tools.peers / "lit"), "lit"]
    yield Comparison("one `echo` case", "LLVM lit", ours, theirs, 0.7)
    yield Comparison("one `echo` case", "LLVM lit", ours, theirs, 1.0, cold=True)


def many_cases(folder: Path, tools: Tools) -> Iterator[Comparison]:
    lane(folder, echoes(1000))
    (folder / "words").write_text("".join(f"w{n}\n" for n in range(1000)))
    (folder / "test_echo.py").write_text(
        "import subprocess, pytest\n"
        "@pytest.mark.parametrize('word', [f'w{n}' for n in range(1000)])\n"
        "def test_echo(word):\n"
        "    assert subprocess.run(['echo', word], capture_output=True, text=True, check=True).stdout == word + '\\n'\n"
    )
    work, ours = "1,000 `echo` cases, `-j 2`", [tools.lanerunner, "run", "-j", "2"]
    yield Comparison(work, "`xargs -P2`", ours, ["xargs", "-P2", "-n1", "-a", "words", "echo"], 1.5)
    yield Comparison(work, "pytest with `subprocess`", ours, [str(tools.peers / "pytest"), "-q"], 0.55, cold=True)


def django_gate(folder: Path, tools: Tools) -> Iterator[Comparison]:
    [django] = tools.peers.parent.glob("lib/*/site-packages/django")
    shutil.copytree(django, folder / "django", ignore=shutil.ignore_patterns("__pycache__"))
    lane(folder, ["{id: gate, check: import_gate, entry: 'django/**/*.py', forbid: [flask]}"])
    (folder / ".importlinter").write_text(
        "[importlinter]\nroot_package = django\ninclude_external_packages = True\n"
        "[importlinter:contract:gate]\nname = gate\ntype = forbidden\n"
        "source_modules = django\nforbidden_modules = flask\n"
    )
    ours, theirs = [tools.lanerunner, "run"], [str(tools.peers / "lint-imports")]
    yield Comparison("import gate over Django", "import-linter", ours, theirs, 1.0)
    yield Comparison("import gate over Django", "import-linter", ours, theirs, 1.0, cold=True)


def typescript_gate(folder: Path, tools: Tools) -> Iterator[Comparison]:
    """viem ships its sources: 877 files of TypeScript."""
    modules = tools.peers.parent / "node_modules"
    packages = ["dependency-cruiser@17", "typescript@5", "viem@2.21.0"]
    subprocess.run(
        ["npm", "install", "--silent", "--ignore-scripts", "--prefix", modules.parent, *packages], check=True
    )
    shutil.copytree(modules / "viem", folder / "src", ignore=shutil.ignore_patterns("_*", "node_modules"))
    lane(folder, ["{id: gate, check: import_gate, entry: 'src/**/*.ts', forbid: [left-pad]}"])
    rule = {"name": "gate", "severity": "error", "from": {}, "to": {"path": "left-pad"}}
    options = {"tsPreCompilationDeps": True, "doNotFollow": {"path": "node_modules"}}  # its quicker way, and all edges
    (folder / ".dependency-cruiser.json").write_text(json.dumps({"forbidden": [rule], "options": options}))
    ours, theirs = [tools.lanerunner, "run"], [str(modules / ".bin/depcruise"), "src"]
    yield Comparison("import gate over viem", "dependency-cruiser", ours, theirs, 0.4, cold=True)


def stripped_json(folder: Path, tools: Tools) -> Iterator[Comparison]:
    for clock in (0, 1):
        write_document(folder / f"{clock}.json", 20, clock=clock * 1000)
    (folder / "emit").write_text("if [ -e turn ]; then rm turn; cat 1.json; else touch turn; cat 0.json; fi\n")
    lane(folder, ["{id: same, check: byte_equality, run: {command: [sh, emit]}, strip: [ms]}"])
    (folder / "by_hand.py").write_text(
        "import json, subprocess\n"
        "def strip(v):\n"
        "    if isinstance(v, dict): return {k: strip(m) for k, m in v.items() if k != 'ms'}\n"
        "    return [strip(m) for m in v] if isinstance(v, list) else v\n"
        "def view():\n"
        "    data = json.loads(subprocess.check_output(['sh', 'emit']))\n"
        "    return json.dumps(strip(data), sort_keys=True, indent=2)\n"
        "assert view() == view()\n"
    )
    ours, theirs = [tools.lanerunner, "run"], [str(tools.peers / "python"), "by_hand.py"]
    yield Comparison("`byte_equality` with `strip`, 20 MB", "a script on `json`", ours, theirs, 1.0, cold=True)


def gigabyte(folder: Path, tools: Tools) -> Iterator[Comparison]:
    with (folder / "big").open("wb") as stream:
        for _ in range(1000):
            stream.write(random.randbytes(10**6))
    digest = subprocess.check_output(["sha256sum", "big"], cwd=folder, text=True).split()[0]
    for name, subject in (("stdout", "run: {command: [cat, big]}"), ("file", "file: big")):
        lane(folder, [f"{{id: big, check: sha_pin, {subject}, sha256: {digest}}}"], name)
        ours = [tools.lanerunner, "run", name]
        yield Comparison(
            f"`sha_pin` of 1 GB of {name}", "`sha256sum`", ours, ["sha256sum", "big"], 1.2, True, 100 << 20
        )


def static_verify(folder: Path, tools: Tools) -> Iterator[Comparison]:
    for number in range(500):
        cases = [f"{{id: pinned, check: sha_pin, run: {{command: [echo, {number}]}}}}", *echoes(2)]
        lane(folder, cases, f"lane{number}")
    pin(folder, tools)
    lane(folder / "one", echoes(1))
    ours, theirs = [tools.lanerunner, "verify", "--static"], [tools.lanerunner, "run", "--root", "one"]
    yield Comparison("`verify --static`, 500 lanes of 3 cases", "one `echo` case", ours, theirs, 15)


def changed(folder: Path, tools: Tools) -> Iterator[Comparison]:
    lane(folder / "one", echoes(1))
    project = folder / "many"
    for number in range(500):
        lane(project, echoes(3), f"l{number}")
        with (project / f"lanes/l{number}/cases.yaml").open("a") as spec:
            spec.write(f"paths: [src/p{number}/**]\n")
        (project / f"src/p{number}").mkdir(parents=True)
        (project / f"src/p{number}/code.py").write_text("x = 1\n")
    pin(project, tools)
    author = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
    for words in (["init", "-q"], ["add", "-A"], [*author, "commit", "-qm", "base"]):
        subprocess.run(["git", *words], cwd=project, check=True)
    (project / "src/p250/code.py").write_text("x = 2\n")
    ours, theirs = ["run", "--root", "many", "--changed", "HEAD"], ["run", "--root", "one"]
    work = "`run --changed`, 1 of 500 lanes of 3 cases reached"
    yield Comparison(work, "one `echo` case", [tools.lanerunner, *ours], [tools.lanerunner, *theirs], 4)


def measuring(folder: Path, tools: Tools) -> Iterator[Comparison]:
    """Both cores are busy, so whatever the sampler takes is missing from the run."""
    (folder / "spin.py").write_text("import os, time\nos.fork()\nwhile time.process_time() < 5: pass\nprint('done')\n")
    run = f"run: {{command: '{tools.peers / 'python'} spin.py | cat'}}"
    lane(folder, [f"{{id: a, check: budget, {run}, wall: 1m}}"], "measured")
    lane(folder, [f"{{id: a, check: text, {run}, contains: done}}"], "plain")
    ours, theirs = ([tools.lanerunner, "run", name] for name in ("measured", "plain"))
    yield Comparison("a 5 s run on two cores, measured", "the same, not measured", ours, theirs, 1.03)


_SCORED = """\
import difflib
def nothing(left, right):
    return True
def alike(left, right):
    return difflib.SequenceMatcher(None, left, right).ratio() > 0.8
"""
_LOOP = """\
import json, sys, scored
function, passed, total = getattr(scored, sys.argv[1]), 0, 0
for line in open("rows.jsonl"):
    row = json.loads(line)
    passed, total = passed + (function(row["left"], row["right"]) == row["gold"]), total + 1
sys.exit(passed < 0.4 * total)
"""


def called_rows(folder: Path, tools: Tools) -> Iterator[Comparison]:
    """`alike` is a small classifier: are two names of some 25 characters the same? `nothing` shows the overhead."""
    chance = random.Random(1)
    words = ["".join(chance.choices("abcdefghijklmnop", k=chance.randint(3, 8))) for _ in range(5000)]
    with (folder / "rows.jsonl").open("w") as stream:
        for number in range(100_000):
            left, same = " ".join(chance.choices(words, k=4)), number % 2 == 0
            right = left[:-1] if same else " ".join(chance.choices(words, k=4))
            stream.write(json.dumps({"id": f"r{number}", "left": left, "right": right, "gold": same}) + "\n")
    (folder / "scored.py").write_text(_SCORED)
    (folder / "loop.py").write_text(_LOOP)
    stages = (
        "[{name: answered, expect: [{path: $.error, absent: true}]},"
        " {name: right, expect: [{path: $.output, equals_path: $.input.gold}]}]"
    )
    for name, work in (("alike", "difflib on two short names"), ("nothing", "a function that does nothing")):
        run = f"{{call: 'scored:{name}', each: rows.jsonl, args: [$.left, $.right]}}"
        counts = "{right: {min_pass_rate: 0.4}}"
        lane(folder, [f"{{id: a, check: rows, run: {run}, key: $.input.id, stages: {stages}, counts: {counts}}}"], name)
        ours, theirs = [tools.lanerunner, "run", name], ["python3", "loop.py", name]
        yield Comparison(f"100,000 rows through `call`: {work}", "a plain loop", ours, theirs, 2.0, memory=100 << 20)


COMPARISONS = (
    one_case,
    called_rows,
    many_cases,
    django_gate,
    typescript_gate,
    stripped_json,
    gigabyte,
    static_verify,
    changed,
    measuring,
)


def grown_cases(folder: Path, _tools: Tools, scale: int) -> None:
    lane(folder, echoes(1000 * scale))


def grown_rows(folder: Path, tools: Tools, scale: int) -> None:
    with (folder / "rows.jsonl").open("w") as stream:
        for number in range(10_000 * scale):
            answer = {"n": number, "label": f"label {number % 9}"}
            stream.write(json.dumps({"id": f"r{number}", "output": json.dumps(answer), "expected": answer}) + "\n")
    stages = (
        "[{name: transport, expect: [{path: $.error, absent: true}]},"
        " {name: schema, parse: $.output, schema: {type: object, required: [n, label]}},"
        " {name: task, parse: $.output, same_as: $.expected, compare: [n, label]}]"
    )
    lane(folder, [f"{{id: rows, check: rows, file: rows.jsonl, key: $.id, stages: {stages}, pin: true}}"])
    pin(folder, tools)


def grown_needles(folder: Path, _tools: Tools, scale: int) -> None:
    chance = random.Random(1)
    words = ["".join(chance.choices("abcdefghijklmnop", k=chance.randint(2, 8))) for _ in range(5000)]
    (folder / "needles.json").write_text(
        json.dumps([" ".join(chance.choices(words, k=10)) for _ in range(1000 * scale)])
    )
    (folder / "text").write_text("\n".join(" ".join(chance.choices(words, k=12)) for _ in range(14_000 * scale)))
    lane(folder, ["{id: apart, check: disjoint, file: text, needles: {file: needles.json}}"])


def grown_diff(folder: Path, _tools: Tools, scale: int) -> None:
    write_document(folder / "old.json", 2 * scale)
    write_document(folder / "new.json", 2 * scale, edited=True)
    lane(folder, ["{id: same, check: equals, file: new.json, expected: {file: old.json}}"])


GROWTH = {
    "10,000 cases": (grown_cases, 0),
    "100,000 rows": (grown_rows, 0),
    "10,000 needles against 10 MB": (grown_needles, 0),
    "a diff of two 20 MB documents": (grown_diff, 1),
}
