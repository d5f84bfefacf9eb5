"""`verify` judges a fresh checkout of HEAD, with what `setup`, `build` and `borrow` add to it."""

import hashlib
import json
import os
import shutil

import pytest
from harness import Sandbox

TEXT = "check: text, contains: '1'"
ECHO = "check: text, run: {command: echo 1}, equals: '1'"
ONE = hashlib.sha256(b"1\n").hexdigest()


def release(project, case, *, ignore="*.out\n", lane=""):
    project.write(".gitignore", ignore)
    project.commit()
    project.write("got.json", "1\n")
    project.lane(f"{lane}\ncases: [{{id: a, {case}}}]")
    project.cli("pin", "t")
    return project.commit()


def attested(project, *flags, **options):
    said = project.cli("verify", "--attest", ".lanerunner/a.json", *flags, **options).out
    return json.loads(project.read(".lanerunner/a.json"))["predicate"], said


def products(predicate):
    return {one["name"]: one["digest"]["sha256"] for one in predicate["configuration"][1:]}


def refused(project, *flags):
    said = project.cli("verify", "--attest", ".lanerunner/a.json", *flags, code=1).out
    assert "dirty" in said and not (project / ".lanerunner/a.json").exists()
    return said


def add_submodule(project, tmp_path, name, text, at="lib"):
    library = Sandbox(tmp_path / "library")
    library.write(name, text)
    library.write(".gitignore", "*.out\n")
    library.commit()
    project.commit()
    project.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", str(library.root), at)


LACKING = {
    "oracle": ("far/x.out", "check: equals, file: got.json, expected: {file: far/x.out, format: json}"),
    "subject": ("lanes/t/x.out", f"{TEXT}, file: $LANE_DIR/x.out"),
    "opened": ("x.out", f"{TEXT}, run: {{command: cat x.o*}}"),
}


@pytest.mark.parametrize("kind", LACKING)
def test_a_red_gives_the_line_that_borrows_an_ignored_file(project, kind):
    file, case = LACKING[kind]
    project.write(file, "1\n")
    project.write("far/kept", "")
    release(project, case)
    line = f'borrow = ["{file}"]'
    assert f"lanerunner.toml:\n  {line}\n" in project.cli("verify", code=1).out
    project.write("lanerunner.toml", line)
    project.commit()
    predicate, said = attested(project)
    assert (predicate["result"], products(predicate)) == ("PASSED", {file: ONE})
    assert f"borrowed from the checkout: {file}" in said


def test_borrow_takes_globs_folders_and_neighbours_but_nothing_that_git_sees(project):
    for file in ("a/d.out/x", "b/d.out/x", "../shared/x", "a/forgotten"):
        project.write(file, "1\n")
    project.write("lanerunner.toml", 'borrow = ["a", "*/d.out", "../shared", "absent"]')
    release(project, f"{TEXT}, run: {{command: cat a/d.out/x b/d.out/x ../shared/x a/forgotten; echo 2 > b/d.out/x}}")
    project.write("b/d.out/x", "1\n")
    names = [one["name"] for one in attested(project)[0]["configuration"][1:]]
    assert (sorted(names), project.read("b/d.out/x")) == (["../shared/", "a/", "b/d.out/"], "1\n")
    project.git("rm", "-q", "--cached", "a/forgotten")
    project.git("commit", "-qm", "forget")
    assert "a/forgotten: No such file" in project.cli("verify", "--fresh", code=1).out


@pytest.mark.parametrize(
    ("files", "line"),
    [
        (["Makefile", "tool.out"], 'build = "make"'),
        (["package-lock.json", "node_modules/a"], 'setup = "npm ci"'),
        (
            ["pnpm-lock.yaml", "a/package.json", "a/x.out"],
            'setup = "pnpm install --frozen-lockfile && pnpm -r run build"',
        ),
        (["poetry.lock"], 'setup = "poetry install"'),
    ],
)
def test_a_red_gives_the_line_for_the_usual_tools(project, monkeypatch, files, line):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    for file in files:
        project.write(file, '{"scripts": {"build": "tsc"}}')
    project.write("pyproject.toml", "[tool.lanerunner]")
    release(
        project,
        f"{TEXT}, run: {{command: test -z $(git branch --show-current) || echo 1}}",
        ignore="*.out\nnode_modules",
    )
    assert f"[tool.lanerunner] in pyproject.toml:\n  {line}\n" in project.cli("verify", code=1).out


@pytest.mark.parametrize("target", ["{root}/gold.out", "../../gold.out", "{root}/../outside"])
def test_a_committed_link_brings_no_oracle_from_outside_the_commit(project, target):
    project.write("../outside", "1\n")
    project.write("gold.out", "1\n")
    (project / "lanes/t").mkdir(parents=True)
    (project / "lanes/t/gold").symlink_to(target.format(root=project.root))
    release(project, "check: equals, file: got.json, expected: {file: $LANE_DIR/gold, format: json}")
    assert "lanes/t/gold" in project.cli("verify", code=1).out


def test_the_checkout_has_what_a_red_kept_and_knows_that_it_failed(project):
    project.write("words.out", "1\n")
    release(project, f"{TEXT}, run: {{command: cat words.out || pwd | tr -d 1}}")
    project.run()
    case = project.cli("verify", "--json", code=1).cases["a"]
    assert "/tree/" in project.read(case["kept"]["output"])
    assert case["next_step"] == "mend it, commit, then: lanerunner verify t"
    assert project.cli("run", "--failed", "--json").statuses == {"a": "pass"}


def test_needles_need_no_commit_and_their_digest_is_never_attested(project):
    project.write("lanes/t/keys.out", "swordfish\n")
    run = "{command: [echo, harmless]}"
    release(
        project,
        f"check: disjoint, run: {run}, needles: {{file: $LANE_DIR/keys.out, format: text}}",
    )
    for settings in ("", 'borrow = ["lanes/t/keys.out"]'):
        project.write("lanerunner.toml", settings)
        project.commit()
        predicate, _ = attested(project)
        assert (predicate["result"], products(predicate)) == ("PASSED", {})


def test_an_edit_that_a_submodule_hides_is_dirt(project, tmp_path):
    add_submodule(project, tmp_path, "gold.json", "1\n", at="contracts")
    release(project, f"{TEXT}, files: [contracts/gold.*]", ignore="")
    assert attested(project)[0]["result"] == "PASSED"
    project.git("-C", "contracts", "update-index", "--assume-unchanged", "gold.json")
    project.write("contracts/gold.json", "11\n")
    assert "contracts" in refused(project)


def test_fresh_judges_head_and_nothing_beside_it(project):
    project.write("app.sh", "cat words.out\n")
    project.write("words.out", "1\n")
    release(project, f"{TEXT}, run: {{command: [sh, app.sh]}}")
    project.cli("verify", "--allow-dirty")
    case = project.cli("verify", "--fresh", "--json", code=1).cases["a"]
    assert "words.out" in project.read(case["kept"]["output"])
    project.git("add", "-f", "words.out")
    commit = project.commit()
    project.write("app.sh", "exit 1\n")
    project.write("lanerunner.toml", "setup = 'false'\n")
    predicate, said = attested(project, "--fresh")
    assert predicate["result"] == "PASSED" and f"Ready to tag {commit[:12]}" in said and "app.sh" in said


def test_fresh_runs_setup_which_can_not_reach_the_checkout(project):
    project.write("built", "1\n")
    project.write("lanerunner.toml", "setup = 'echo 1 > built'\n")
    release(project, f"{TEXT}, file: built", ignore="/built\n", lane="secrets: TOKEN")
    project.write("built", "11\n")
    assert products(attested(project, "--fresh")[0]) == {}
    project.write("lanerunner.toml", "setup = 'echo $TOKEN >&2; cp $LANE_CHECKOUT/built .'\n")
    project.commit()
    predicate, said = attested(project, "--fresh", code=1, env={"TOKEN": "swordfish-123"})
    assert predicate["result"] == "FAILED" and "the setup command exited" in said and "swordfish" not in said


def test_setup_may_add_files_under_fresh_but_not_change_the_commit_s(project):
    project.write("lanerunner.toml", "setup = 'touch untracked'\n")
    release(project, ECHO)
    assert "untracked" not in attested(project, "--fresh")[1]
    project.write("lanerunner.toml", "setup = 'echo 2 > got.json'\n")
    project.commit()
    assert "got.json" in refused(project, "--fresh")


def test_fresh_does_not_find_the_checkout_s_programs_on_path(project):
    project.write("bin/tool.out", "#!/bin/sh\necho 1\n")
    (project / "bin/tool.out").chmod(0o755)
    path = {"PATH": f"{project / 'bin'}:{os.environ['PATH']}"}
    project.write(".gitignore", "*.out\n")
    project.lane(f"cases: [{{id: a, {TEXT}, run: {{command: [tool.out]}}}}]")
    project.cli("pin", "t", env=path)
    project.commit()
    assert "tool.out" in project.cli("verify", "--fresh", env=path, code=1).out
    project.git("add", "-f", "bin")
    project.commit()
    project.cli("verify", "--fresh", env=path)


def test_fresh_has_what_a_sparse_checkout_or_a_plain_clone_lacks(project, tmp_path):
    add_submodule(project, tmp_path, "b.txt", "1\n")
    project.write("docs/c.txt", "1\n")
    release(project, f"{TEXT}, files: [lib/b.txt, docs/*]")
    clone = Sandbox(tmp_path / "clone")
    clone.git("clone", "-q", str(project.root), ".")
    clone.git("sparse-checkout", "set", "lanes", "results")
    allowed = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "protocol.file.allow", "GIT_CONFIG_VALUE_0": "always"}
    assert attested(clone, "--fresh", env=allowed)[0]["result"] == "PASSED"
    shutil.rmtree(tmp_path / "library")
    assert "the submodule lib can't be checked out" in clone.cli("verify", code=1).out
    assert attested(project, "--fresh")[0]["result"] == "PASSED"


def test_verify_races_the_reference_commit(project):
    project.write("app.sh", "true\n")
    project.lane("cases: [{id: a, check: budget, run: {command: [sh, app.sh]}, slower_by: 50%}]")
    project.cli("pin", "t")
    reference = project.commit()
    project.write("app.sh", "sleep 0.3\n")
    project.commit()
    case = project.cli("verify", "--json", code=1).cases["a"]
    assert (case["status"], case["details"]["race"]["commit"]) == ("over_budget", reference)


def test_a_red_of_fresh_is_not_sent_to_a_run_in_the_checkout(project):
    project.write("words.out", "1\n")
    release(project, f"{TEXT}, run: {{command: cat words.out || echo 2}}")
    assert "then: lanerunner verify --fresh t\n" in project.cli("verify", "--fresh", code=1).out


def test_a_red_is_not_blamed_on_the_attributes_file_of_the_pins(project):
    project.lane("cases: {id: a, check: sha_pin, file: a.txt}")
    project.write(".gitignore", ".*\n!.gitignore\n")
    project.write("a.txt", "one")
    project.cli("pin", "t")
    project.write("a.txt", "two")
    project.commit()
    assert "borrow" not in project.cli("verify", code=1).said


def test_a_failed_build_leaves_no_empty_table(project):
    project.lane("cases: {id: a, check: text, run: {command: echo a}, equals: a}")
    project.cli("pin", "t")
    project.write("lanerunner.toml", 'build = "false"')
    project.commit()
    assert project.cli("verify", code=1).out.endswith("and run again\n\nNot ready to tag: 1 problem.\n")


def test_a_run_that_changes_a_file_of_a_submodule_is_not_attested(project, tmp_path):
    add_submodule(project, tmp_path, "b.txt", "1\n")
    release(project, f"{TEXT}, run: {{command: echo 1; echo 2 >> lib/b.txt}}")
    project.git("-C", "lib", "restore", "b.txt")
    assert "dirty during the run" in refused(project)


def test_an_oracle_outside_the_repository_is_not_attested(project, tmp_path):
    (tmp_path / "want.json").write_text("1\n")
    release(project, f"check: equals, file: got.json, expected: {{file: '{tmp_path}/want.json'}}")
    assert "these oracles lie outside the repository" in refused(project)
