"""`run --changed` leaves out only the lanes that no change can reach, and `audit` tries their `paths`."""

import json
import os
import subprocess
import sys

import pytest
from harness import Sandbox

import lanerunner
from lanerunner.commands.changed import Changes
from lanerunner.commands.selection import select

ECHO = "{id: a, check: text, run: {command: echo a}, equals: a}"
SPEC = f"""
paths: [api/**, '!api/docs', tools]
cases:
  - {ECHO}
  - {{id: glob, check: text, files: [data/*.txt], contains: x}}
  - {{id: linked, check: text, file: $LANE_DIR/shared/f, contains: x}}
  - {{id: schema, check: schema, file: value.json, schema: contracts/main.json}}
  - {{id: absent, check: tree, forbidden: ['**/*.orig']}}
  - {{id: gate, check: import_gate, entry: api/a.py, roots: [py], forbid: os}}
"""
FILES = ["api/a.py", "api/b", "api/docs/d", "tools/t", "data/1.txt", "data/2.txt", "shared/f", "py/m.py", "README"]


@pytest.fixture
def branched(project):
    for name in FILES:
        project.write(name, f"x = {name!r}\n")
    project.write("value.json", "1")
    project.write("contracts/main.json", '{"$ref": "part.json"}')
    project.write("contracts/part.json", '{"type": "number"}')
    project.write("pyproject.toml", "[project]\nname = 'x'\n")
    project.write(".gitignore", "*.pyc\n")
    project.lane(SPEC)
    (project / "lanes/t/shared").symlink_to("../../shared")
    project.commit()
    project.git("checkout", "-qb", "topic")
    project.write("notes", "a change that reaches no lane")
    return project


def ran(project, *flags):
    report = project.cli("run", "--changed", "main", "--json", *flags, code=None).report
    return [lane["lane"] for lane in report["lanes"]], report["left_out"]


def reached(project):
    loaded = lanerunner.load_project(project.root)
    return bool(select(loaded, keep=Changes(loaded, "main").reach))


REACHING = [
    *("api/b", "api/new/file", "tools/deep/new", "lanes/t/notes", "results/t/outputs/x", "results/t@old.json"),
    *("lanerunner.toml", "data/3.txt", "shared/f", "contracts/part.json", "any/where.orig", "py/m.py"),
]
OTHERS = ["api/docs/d", "api/a.pyc", "apis/a", "data/3.csv", "contracts/other.json", "results/tt/x", "pyproject.toml"]


@pytest.mark.parametrize("file", REACHING + OTHERS)
def test_which_changes_reach_a_lane(branched, file):
    branched.write(file, "# x\n")
    assert ran(branched) == ((["t"], []) if file in REACHING else ([], ["t"]))


@pytest.mark.parametrize("deed", [("rm", "-q", "data/2.txt"), ("mv", "api/b", "elsewhere")])
@pytest.mark.parametrize("committed", [False, True])
def test_a_file_that_went_is_a_change(branched, deed, committed):
    branched.git(*deed)
    if committed:
        branched.commit()
    assert ran(branched)[0] == ["t"]


def test_what_the_other_branch_did_since_is_no_change(branched):
    branched.commit()
    branched.git("checkout", "-q", "main")
    branched.write("api/b", "later")
    branched.commit()
    branched.git("checkout", "-q", "topic")
    said = branched.cli("run", "--changed", "main").out
    assert "reaches them: t" in said and "Nothing to run" in said and "Green" not in said


def test_settings_in_pyproject_reach_every_lane_also_when_they_go(branched):
    branched.write("pyproject.toml", "[tool.lanerunner]\njobs = 2\n")
    assert ran(branched)[0] == ["t"]
    branched.git("branch", "-f", "main", branched.commit())
    branched.write("pyproject.toml", "")
    assert ran(branched)[0] == ["t"]


def test_with_no_change_at_all_every_lane_runs_whatever_reports_lie_around(branched):
    (branched / "notes").unlink()
    for _ in range(2):
        assert ran(branched, "--report", "junit=lanes.xml")[0] == ["t"]


def test_a_lane_without_paths_or_with_an_expired_waiver_always_runs(project):
    project.lane(f"cases: [{ECHO}]", "bare")
    for name, day in (("expired", "2020-01-01"), ("lasting", "2999-01-01")):
        project.lane(f"paths: [$LANE_DIR]\ncases: [{ECHO[:-1]}, waive: {{reason: r, until: {day}}}}}]", name)
    project.commit()
    project.write("notes", "")
    assert ran(project) == (["bare", "expired"], ["lasting"])
    assert ran(project, "lasting") == ([], ["lasting"])


def test_a_submodule_that_moved_reaches_the_globs_inside_it(project, tmp_path):
    library = Sandbox(tmp_path / "library")
    library.write("src/a.c", "one")
    library.commit()
    project.lane(f"paths: [lib/src/*.c]\ncases: [{ECHO}]")
    project.commit()
    project.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", str(library.root), "lib")
    project.commit()
    project.git("checkout", "-qb", "topic")
    project.git("-C", "lib", "commit", "-q", "--allow-empty", "-m", "more")
    project.commit()
    assert ran(project)[0] == ["t"]


PROGRAMS = {
    "command: [python3, -u, tools/probe]": "tools/probe",
    "command: 'timeout 9 ./probe | cat'": "probe",
    "command: 'X=1 bin/probe'": "bin/probe",
    "command: [sh, -c, 'true && node probe.mjs'], cwd: web": "web/probe.mjs",
    "command: 'python3 \"$LANE_ROOT/my tools/probe.py\"'": "my tools/probe.py",
    "command: [probe], env: {PATH: '$LANE_ROOT/bin:/bin'}": "bin/probe",
    "command: [python3, -m, shop.cli]": "src/shop/cli/__main__.py",
    "command: 'PYTHONPATH=lib python3 -m shop.cli'": "lib/shop/__init__.py",
    "call: shop.cli:main": "shop/cli.py",
    "command: [cat], inputs: [corpus/*]": "corpus/1",
}


@pytest.mark.parametrize("run", PROGRAMS)
def test_the_script_or_module_that_a_run_names_reaches_its_lane(project, run):
    project.lane(f"paths: [$LANE_DIR]\ncases: [{{id: a, check: text, run: {{{run}}}, equals: a}}]")
    project.write(PROGRAMS[run], "one")
    project.commit()
    project.write("other.py", "")
    assert not reached(project)
    project.write(PROGRAMS[run], "two")
    assert reached(project)


@pytest.mark.parametrize("content", ['{"compilerOptions": {}}', "{", None])
def test_a_file_that_a_gate_s_resolver_reads_reaches_its_lane(project, content):
    project.lane("paths: [web]\ncases: [{id: a, check: import_gate, entry: web/a.ts, roots: web, forbid: fs}]")
    project.write("web/a.ts", "import '@/b'")
    project.write("web/b.ts", "")
    project.write("web/tsconfig.json", '{"extends": "../config/base.json"}')
    project.write("config/base.json", '{"compilerOptions": {"paths": {"@/*": ["../web/*"]}}}')
    project.commit()
    project.write("config/other.json", "")
    assert not reached(project)
    if content:
        project.write("config/base.json", content)
    else:
        (project / "config/base.json").unlink()
    assert reached(project)


@pytest.mark.parametrize("link", ["a", "b", "c", "d"])
@pytest.mark.parametrize("target", ["v2", "nowhere", None])
def test_a_link_on_the_way_to_paths_reaches_the_lane(project, link, target):
    project.lane(f"paths: ['[ak]/deep/x.txt']\ncases: [{ECHO}]")
    for folder in ("v1", "v2", "k"):
        project.write(f"{folder}/deep/x.txt", folder)
    for name, hop in zip("abcd", ["b", "c", "d", "v1"], strict=True):
        (project / name).symlink_to(hop)
    project.commit()
    (project / link).unlink()
    if target:
        (project / link).symlink_to(target)
    assert reached(project)


@pytest.mark.parametrize("entry", ["made", "made/**/*.txt", "link", "kept", "../outside", "unbuilt", "'**/*.gen'"])
def test_an_entry_that_matches_only_ignored_files_always_runs_its_lane(project, entry):
    project.lane(f"paths: [api, {entry}]\ncases: [{ECHO}]")
    for name in ("api/a", "made/a.txt", "kept/.gitkeep", "kept/a.gen", "../outside"):
        project.write(name, "")
    (project / "link").symlink_to("made")
    project.write(".gitignore", "made/\nunbuilt/\n*.gen\n")
    project.commit()
    project.write("notes", "")
    assert reached(project)


def test_opt_in_lanes_that_a_change_reaches_are_named(project):
    project.lane(f"paths: [$LANE_DIR]\ncases: [{ECHO}]")
    for name in ("near", "far"):
        project.lane(f"opt_in: true\ntags: [live]\npaths: [{name}]\ncases: [{ECHO}]", name)
        project.write(name, "one")
    project.commit()
    project.write("near", "two")
    assert "to run them: lanerunner run near\n" in project.cli("run", "--changed", "main", "-q").out
    assert "opt-in" not in project.cli("run", "--changed", "main", "--tag", "live").out


def test_a_project_in_a_subfolder(project):
    app = Sandbox(project / "app")
    app.lane(f"paths: [../lib]\ncases: [{ECHO}]")
    project.write("lib/a", "one")
    project.commit()
    project.write("other", "")
    assert ran(app)[0] == []
    project.write("lib/a", "two")
    assert ran(app)[0] == ["t"]


@pytest.mark.parametrize("command", [("run", "--changed", "main"), ("lint",), ("verify", "--static")])
def test_a_glob_that_matches_nothing_is_a_spec_error(branched, command):
    branched.git("mv", "tools", "scripts")
    assert "lanes/t/cases.yaml:1:1: paths: nothing matches tools" in branched.cli(*command, code=2).err


def test_a_glob_may_match_what_a_sparse_checkout_hides(branched):
    branched.git("sparse-checkout", "set", "lanes", "api")
    assert ran(branched) == ([], ["t"])


def test_without_a_merge_base_nothing_is_guessed(branched, tmp_path):
    branched.commit()
    clone = Sandbox(tmp_path / "clone")
    clone.git("clone", "-q", "--depth=1", "--no-single-branch", branched.root.as_uri(), ".")
    assert "git fetch --unshallow" in clone.cli("run", "--changed", "origin/main", code=2).err
    assert "knows no commit" in clone.cli("run", "--changed", "", code=2).err
    clone.cli("verify", "--changed", "origin/main", code=2)


def test_shards_of_nothing_merge(branched, tmp_path):
    for index in (1, 2):
        branched.cli("run", "--changed", "main", "--shard", f"{index}/2", "--report", f"json={tmp_path}/{index}.json")
    assert branched.cli("merge", tmp_path / "1.json", tmp_path / "2.json", "--json").report["left_out"] == ["t"]


def test_audit_finds_what_paths_lacks(branched):
    branched.cli("audit")
    branched.replace("lanes/t/cases.yaml", "echo a}, equals: a", "cat api/b README}, contains: x")
    [lane] = json.loads(branched.cli("audit", "--json", code=1).out)["lanes"]
    assert len(lane["paths"]) == 1 and "README" in lane["paths"][0]
    branched.replace("lanes/t/cases.yaml", "tools]", "tools, README]")
    assert "enough" in branched.cli("audit").out


def test_an_editable_install_does_not_stand_in_for_what_the_tree_lacks(project, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    [packages] = tmp_path.glob("venv/lib/*/site-packages")
    (packages / "app.pth").write_bytes(os.fsencode(project / "src") + b"\n")
    project.write("src/app.py", "import words")
    project.write("src/words/__init__.py", "print('a')")
    project.lane(f"paths: [src/app.py]\ncases: [{ECHO}]".replace("echo a", f"['{tmp_path}/venv/bin/python', -m, app]"))
    project.write(".gitignore", "words\n__pycache__\n")
    project.cli("pin", "t")
    project.commit()
    assert "No module named 'words'" in project.cli("verify", "--fresh", code=1).out
    project.git("add", "-f", "src/words/__init__.py")
    assert "No module named 'words'" in project.cli("audit", code=1).out


def test_audit_finds_a_source_that_only_the_build_reads(project):
    project.write("lanerunner.toml", "build = 'cat src/head more/tail > built'")
    project.write(".gitignore", "built\n")
    project.write("src/head", "a")
    project.write("more/tail", "b")
    case = "cases: [{id: a, check: text, run: {command: [cat, built]}, equals: ab}]"
    project.lane(f"paths: [src]\n{case}")
    project.commit()
    assert "more/tail" in project.cli("audit", code=1).out
    project.lane(f"paths: [src, more]\n{case}")
    project.cli("audit")
