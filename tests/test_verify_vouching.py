"""What `verify` vouches for: files that the commit lacks, parts of it that are not checked out, and `--fresh`."""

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


PROMISES = {
    "oracle": ("far/x.out", "check: equals, file: got.json, expected: {file: far/x.out, format: json}"),
    "texts": ("far/x.out", "check: text, file: got.json, contains: {file: far/x.out, format: text}"),
    "subject": ("lanes/t/x.out", f"{TEXT}, file: $LANE_DIR/x.out"),
    "contracts": ("contracts/x.out", f"{TEXT}, files: [contracts/*]"),
    "stdin": ("lanes/t/x.out", f"{TEXT}, run: {{command: cat, stdin: $LANE_DIR/x.out}}"),
    "workspace": ("lanes/t/w/d/x.out", f"{TEXT}, run: {{command: cat d/*, workspace: $LANE_DIR/w}}"),
    "item": ("lanes/t/d.out/x", f"{ECHO}, for_each: {{glob: $LANE_DIR/*.out}}"),
    "argument": ("lanes/t/x.out", f"{TEXT}, run: {{command: [cat, $LANE_DIR/x.out]}}"),
    "word of a script": ("lanes/t/x.out", f"""{TEXT}, run: {{command: 'cat "$LANE_DIR/x.out"'}}"""),
}


@pytest.mark.parametrize("kind", PROMISES)
def test_what_states_the_promise_must_be_committed(project, kind):
    file, case = PROMISES[kind]
    project.write(file, "1\n")
    release(project, case)
    assert f"{file}: ignored by git" in refused(project)
    project.git("add", "-f", file)
    project.commit()
    assert products(attested(project)[0]) == {}


def test_a_schema_s_reference_a_manifest_and_the_settings_must_be_committed(project):
    project.write("s/main.json", '{"$ref": "part.out"}')
    project.write("s/part.out", '{"type": "number"}')
    project.write("SUMS.out", f"{ONE}  got.json\n")
    project.write("lanerunner.toml", "jobs = 1\n")
    case = "check: schema, file: got.json, schema: s/main.json}, {id: b, check: manifest, file: SUMS.out"
    release(project, case, ignore="*.out\n*.toml\n")
    assert "lanerunner.toml" in refused(project)
    project.git("add", "-f", "lanerunner.toml")
    project.commit()
    said = refused(project)
    assert "s/part.out" in said and "SUMS.out" in said


@pytest.mark.parametrize(
    ("link", "target", "why"),
    [
        ("lanes/t/d/gold", "../../../../outside/gold", "a link out of the repository"),
        ("lanes/t/d", "../../../outside", "a link out of the repository"),
        ("lanes/t/d/gold", "../../../gold.out", "a link to what git ignores"),
        ("lanes/t/d/gold", "{root}/got.json", "a link by an absolute path"),
        ("lanes/t/d/gold", "../../../got.json", None),
    ],
)
def test_a_link_counts_as_what_it_leads_to(project, link, target, why):
    project.write("../outside/gold", "1\n")
    project.write("gold.out", "1\n")
    (project / link).parent.mkdir(parents=True)
    (project / link).symlink_to(target.format(root=project.root))
    release(project, f"{TEXT}, file: $LANE_DIR/d/gold")
    if why:
        assert f"lanes/t/d/gold: {why}" in refused(project)
    else:
        assert attested(project)[0]["result"] == "PASSED"


def test_needles_need_no_commit_and_their_digest_is_never_attested(project):
    project.write("lanes/t/keys.out", "swordfish\n")
    project.write(".env", "KEY=swordfish\n")
    run = "{command: [wc, $LANE_DIR/keys.out, .env]}"
    release(
        project,
        f"check: disjoint, run: {run}, needles: {{file: $LANE_DIR/keys.out, format: text}}",
        ignore="*.out\n.env\n",
    )
    predicate, _ = attested(project)
    assert (predicate["result"], products(predicate)) == ("PASSED", {})


PRODUCTS = {
    "subject": ("dist/x.out", f"{TEXT}, files: [dist/*]"),
    "listed": ("dist/x.out", "check: manifest, file: SUMS"),
    "required": ("dist/x.out", "check: tree, required: [dist]"),
    "argument": ("dist/x.out", f"{TEXT}, run: {{command: [cat, dist/x.out]}}"),
    "outside": ("../x.out", f"{TEXT}, file: ../x.out"),
    "written": ("lanes/t/x.out", f"{TEXT}, run: {{command: echo 1 > lanes/t/x.out}}, file: $LANE_DIR/x.out"),
    "log": ("lanes/t/x.out", f"{TEXT}, run: {{command: echo 1 | tee lanes/t/x.out}}"),
}


@pytest.mark.parametrize("kind", PRODUCTS)
def test_any_other_file_that_the_commit_lacks_is_listed_and_attested(project, kind):
    file, case = PRODUCTS[kind]
    project.write(file, "1\n")
    project.write("unread.out", "2\n")
    project.write("SUMS", f"{ONE}  dist/x.out\n")
    release(project, case)
    predicate, said = attested(project)
    assert (predicate["result"], products(predicate)) == ("PASSED", {file: ONE})
    assert file in said


def test_of_the_ignored_modules_under_a_gate_s_root_only_those_that_it_follows_are_listed(project):
    project.write("app.py", "import made_version\n")
    project.write("made_version.py", "1\n")
    project.write("made_unused.py", "2\n")
    release(project, "check: import_gate, entry: app.py, forbid: os", ignore="made_*\n")
    assert products(attested(project)[0]) == {"made_version.py": ONE}


HIDING = {
    "glob": ("check: text, files: ['**/*.txt'], not_contains: TODO", True),
    "forbidden": ("check: tree, forbidden: ['**/*.bak']", True),
    "link": ("check: tree, forbidden: ['app/link/*.bak']", True),
    "root": ("check: import_gate, entry: app/a.py, forbid: os", True),
    "other root": ("check: import_gate, entry: app/a.py, roots: app, forbid: os", False),
    "other folder": ("check: text, files: ['app/**/*.txt'], not_contains: TODO", False),
    "excluded": ("check: text, files: ['**/*.txt', '!lib/**'], not_contains: TODO", False),
}


@pytest.mark.parametrize("how", ["sparse", "submodule"])
@pytest.mark.parametrize("kind", HIDING)
def test_what_is_not_checked_out_is_dirt_if_a_case_could_reach_it(project, tmp_path, how, kind):
    case, reached = HIDING[kind]
    project.write("app/a.txt", "fine\n")
    project.write("app/a.py", "import sys\n")
    if kind == "link":
        (project / "app/link").symlink_to("../lib")
    if how == "submodule":
        add_submodule(project, tmp_path, "b.txt", "TODO")
        project.git("submodule", "deinit", "-f", "lib")
    release(project, case)
    if how == "sparse":
        for name in ("b.txt", "b.bak", "b.py"):
            project.write(f"lib/{name}", "TODO")
        project.commit()
        project.git("sparse-checkout", "set", "app", "lanes", "results")
    if reached:
        assert f"git {how}" in refused(project)
    else:
        predicate, said = attested(project)
        assert predicate["result"] == "WARNED" and "lib/" in predicate["warnedTests"][0] and "not checked out" in said


def test_a_lane_that_a_sparse_checkout_hides_is_not_passed_over(project):
    project.lane(f"cases: [{{id: a, {ECHO}}}]", "u")
    release(project, ECHO)
    project.git("sparse-checkout", "set", "lanes/t", "results")
    assert "lanes/u/cases.yaml" in refused(project)
    assert attested(project, "t")[0]["result"] == "WARNED"


def test_a_submodule_s_files_are_the_commit_s_unless_it_ignores_or_hides_an_edit(project, tmp_path):
    add_submodule(project, tmp_path, "gold.json", "1\n", at="contracts")
    release(project, f"{TEXT}, files: [contracts/gold.*]", ignore="")
    assert attested(project)[0]["result"] == "PASSED"
    project.write("contracts/gold.out", "1\n")
    assert "contracts/gold.out" in refused(project)
    (project / "contracts/gold.out").unlink()
    project.git("-C", "contracts", "update-index", "--assume-unchanged", "gold.json")
    project.write("contracts/gold.json", "11\n")
    assert "contracts/gold.json" in refused(project)


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="Git LFS is not installed")
def test_an_lfs_pointer_does_not_stand_in_for_its_file(project):
    project.commit()
    project.git("lfs", "install", "--local", "--skip-smudge")
    project.git("lfs", "track", "big.txt")
    project.write("big.txt", "fine\n")
    release(project, "check: text, file: big.txt, not_contains: TODO")
    project.cli("verify")
    (project / "big.txt").unlink()
    project.git("checkout", "big.txt")
    assert "Git LFS pointers, and not the files" in refused(project)
    [warning] = project.run()["a"].warnings
    assert "git lfs pull" in warning and "big.txt" in warning


def test_fresh_judges_head_and_nothing_beside_it(project):
    project.write("app.sh", "cat words.out\n")
    project.write("words.out", "1\n")
    release(project, f"{TEXT}, run: {{command: [sh, app.sh]}}")
    project.cli("verify")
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
    assert products(attested(project, "--fresh")[0]) == {"built": ONE}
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
    assert "the submodule lib can't be checked out" in refused(clone, "--fresh")
    assert attested(project, "--fresh")[0]["result"] == "PASSED"


@pytest.mark.parametrize("flags", [(), ("--fresh",)])
def test_verify_races_the_reference_commit(project, flags):
    project.write("app.sh", "true\n")
    project.lane("cases: [{id: a, check: budget, run: {command: [sh, app.sh]}, slower_by: 50%}]")
    project.cli("pin", "t")
    reference = project.commit()
    project.write("app.sh", "sleep 0.3\n")
    project.commit()
    case = project.cli("verify", "--json", *flags, code=1).cases["a"]
    assert (case["status"], case["details"]["race"]["commit"]) == ("over_budget", reference)


@pytest.mark.parametrize(
    "run",
    [
        "{env: {F: $LANE_DIR/a.out}, command: wc -c < $F}",
        "{call: 'os.path:getsize', args: {filename: $LANE_DIR/a.out}}",
    ],
)
def test_a_fixture_that_env_or_args_names_must_be_committed(project, run):
    project.write("lanes/t/a.out", "x")
    release(project, f"check: text, run: {run}, equals: '1'")
    assert "lanes/t/a.out: ignored by git" in refused(project)


def test_settings_must_be_committed_however_their_table_is_spelt(project):
    project.write("pyproject.toml", "[tool]\nlanerunner.jobs = 1\n")
    release(project, ECHO, ignore="pyproject.toml\n")
    assert "pyproject.toml: ignored by git" in refused(project)


@pytest.mark.parametrize(
    "command",
    ['cat "$LANE_DIR"/*.out', 'cat "$LANE_DIR/a b.out"', "[sh, -c, cat lanes/t/a*t]", "[dd, if=lanes/t/a b.out]"],
)
def test_a_fixture_that_a_command_names_in_any_way_must_be_committed(project, command):
    project.write("lanes/t/a b.out", "1")
    release(project, f"check: text, run: {{command: {command}}}, equals: '1'")
    assert "lanes/t/a b.out: ignored by git" in refused(project)


@pytest.mark.parametrize("command", ["[grep, -rh, '1', $LANE_DIR/data]", "cd lanes/t/data/ && cat */*"])
def test_fixtures_in_a_folder_that_a_command_names_must_be_committed(project, command):
    project.write("lanes/t/data/deep/a.out", "1")
    project.write("lanes/t/unread.out", "2")
    release(project, f"check: text, run: {{command: {command}}}, equals: '1'")
    said = refused(project)
    assert "lanes/t/data/deep/a.out: ignored by git" in said and "unread" not in said


def test_a_command_may_write_an_ignored_folder_of_its_lane(project):
    project.write("app.sh", 'mkdir -p "$1"; echo 1 | tee "$1/a.out"')
    release(project, f"{TEXT}, run: {{command: [sh, app.sh, $LANE_DIR/made]}}")
    project.cli("verify")


def test_a_red_of_fresh_is_not_sent_to_a_run_in_the_checkout(project):
    project.write("words.out", "1\n")
    release(project, f"{TEXT}, run: {{command: cat words.out || echo 2}}")
    assert "then: lanerunner verify --fresh t\n" in project.cli("verify", "--fresh", code=1).out


def test_installed_tools_and_files_outside_the_checkout_are_no_products(project, tmp_path):
    for file in ("env/pyvenv.cfg", "env/tool", "node_modules/tool", "../outside"):
        project.write(file, "1\n")
    command = f"[cat, env/tool, node_modules/tool, '{tmp_path / 'outside'}']"
    release(project, f"{TEXT}, run: {{command: {command}}}", ignore="env/\nnode_modules/\n")
    assert products(attested(project)[0]) == {}
