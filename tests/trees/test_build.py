"""The settings `setup` and `build`, and the tree that a commit's hook judges."""

import subprocess
import sys

import pytest

SPEC = """
    cases: {id: a, check: text, run: {command: [sh, out/tool]}, equals: right}
    controls: {id: c, edit: {file: tool.src, replace: right, with: planted}, fails: a}
"""


@pytest.fixture
def compiled(project, tmp_path, monkeypatch):
    """Each step logs its name, and the source that it saw."""
    monkeypatch.setenv("LOG", str(tmp_path / "log"))
    project.write(".gitignore", "out\n")
    project.write("tool.src", "echo right\n")
    project.write("step", 'echo $1 $(sh tool.src) >> "$LOG"; mkdir -p out; cp tool.src out/tool')
    project.write("lanerunner.toml", 'setup = "sh step setup"\nbuild = ["sh", "step", "build"]')
    project.lane(SPEC)
    return project


def test_build_runs_once_in_the_checkout_and_setup_never(compiled):
    compiled.lane(SPEC, "u")
    assert compiled.run()["a"].status == "pass"
    assert compiled.read("../log") == "build right\n"


OF_BUILT_FILES = """
    cases: {id: a, for_each: {glob: out/*}, check: text, run: {command: [sh, $LANE_ITEM]}, equals: right}
"""


@pytest.mark.parametrize("command", ["run", "pin t", "verify --allow-dirty"])
def test_a_glob_matches_what_build_makes(compiled, command):
    compiled.lane(OF_BUILT_FILES)
    assert "a[out/tool]" in compiled.cli(*command.split(), code=None).out
    assert compiled.read("../log") == "build right\n"


def test_pytest_builds_once_and_before_it_collects(compiled):
    compiled.lane(OF_BUILT_FILES, "u")
    command = [sys.executable, "-m", "pytest", "--lanes", "-v"]
    said = subprocess.run(command, cwd=compiled.root, capture_output=True, text=True).stdout
    assert "a[out/tool] PASSED" in said and "2 passed" in said, said
    assert compiled.read("../log") == "build right\n"


def test_a_hook_sets_nothing_up_if_no_lane_is_reached(compiled):
    compiled.lane("paths: [tool.src]\ncases: {id: a, check: text, run: {command: [sh, out/tool]}, equals: right}")
    compiled.commit()
    compiled.write("notes", "staged")
    compiled.git("add", "notes")
    compiled.write("notes", "other")
    assert "Nothing to run" in compiled.cli("run", "--changed", "HEAD", env={"GIT_INDEX_FILE": ".git/index"}).out
    assert not (compiled / "../log").exists()


def test_a_controls_edit_comes_before_the_last_step(compiled):
    assert "caught  c" in compiled.cli("audit").out
    assert compiled.read("../log").split("\n")[2:4] == ["setup right", "build planted"]
    compiled.write("lanerunner.toml", 'setup = "sh step setup"')
    assert "caught  c" in compiled.cli("audit").out
    assert compiled.read("../log").endswith("setup right\nsetup planted\n")


@pytest.mark.parametrize("command", ["run", "pin", "verify"])
def test_a_failed_build_is_shown_once_and_no_case_runs(compiled, command):
    compiled.cli("pin", "t")
    compiled.write("lanerunner.toml", "build = '(echo tool.c:3: no such name; echo stopped >&2; exit 2) | cat'")
    compiled.commit()
    said = compiled.cli(command, "t", code=1).said
    assert said.count("tool.c:3: no such name") == 1 and "stopped" in said
    assert "the build command exited with 2" in said and "t:a" not in said


@pytest.mark.parametrize("spec", [SPEC, OF_BUILT_FILES], ids=["plain", "with a glob"])
def test_failed_runs_the_cases_that_a_failed_build_kept_from_running(compiled, spec):
    compiled.lane(spec)
    compiled.run()
    compiled.write("lanerunner.toml", "build = 'false'")
    compiled.cli("run", code=1)
    compiled.cli("run", "--failed", code=1)


@pytest.mark.parametrize("setting", ["build = 1", "borrow = 'data'", "borrow = ['/data']", "borrow = ['.']"])
def test_a_mistaken_setting_is_named(compiled, setting):
    compiled.write("lanerunner.toml", setting)
    assert f"lanerunner.toml: {setting.split()[0]} " in compiled.cli("run", code=2).err


def test_a_red_names_what_borrow_did_not_find(compiled):
    compiled.cli("pin", "t")
    compiled.write("lanerunner.toml", 'borrow = ["uot"]')
    compiled.commit()
    assert "which your checkout lacks too:\n  uot" in compiled.cli("verify", code=1).said.replace("\n    ", "\n  ")


def test_a_hook_judges_what_is_staged(compiled):
    compiled.commit()
    compiled.write(".git/hooks/pre-commit", f'#!/bin/sh\nexec "{sys.executable}" -m lanerunner run --changed HEAD\n')
    (compiled / ".git/hooks/pre-commit").chmod(0o755)

    def refusal(*arguments):
        with pytest.raises(subprocess.CalledProcessError) as refused:
            compiled.git("commit", "-m", "work", *arguments)
        return refused.value.stderr

    compiled.write("tool.src", "echo wrong\n")
    compiled.git("add", "tool.src")
    compiled.write("tool.src", "echo right # again\n")
    assert "what is staged was judged" in refusal()
    compiled.git("commit", "-am", "all of it")
    compiled.write("tool.src", "sh forgotten\n")
    compiled.write("forgotten", "echo right\n")
    assert "forgotten" in refusal("tool.src")
    compiled.git("commit", "--allow-empty", "-m", "none of it")


@pytest.mark.parametrize(("step", "code"), [("echo b > kept", 1), ("rm kept", 1), ("echo a > kept", 0)])
def test_verify_refuses_a_build_that_changes_a_committed_file(project, step, code):
    project.write("kept", "a\n")
    project.lane("cases: {id: a, check: text, run: {command: [echo, hi]}, equals: hi}")
    project.cli("pin", "t")
    project.write("lanerunner.toml", f"build = '{step}'")
    project.commit()
    assert ("these committed files changed" in project.cli("verify", code=code).said) == bool(code)
