"""One lane's secrets and needles are hidden in the whole project, on every way out."""

import pytest

KEY = "zqvk-4711-zqvk"
GREEN = "cases: {id: ok, check: text, run: {command: echo ok}, equals: ok}"
LEAKS = "cases: {id: a, check: text, equals: x, run: {command: 'echo key $KEY | tee $LANE_OUT/log'}}"
NEEDLES = "cases: {id: n, check: disjoint, file: lanes/u/contract.md, needles: %s}"


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("KEY", KEY)


def written(project, *folders):
    files = (file for folder in (".lanerunner/last", "results", *folders) for file in (project / folder).rglob("*"))
    return "\n".join(file.read_text(errors="replace") for file in files if file.is_file())


@pytest.mark.parametrize(
    "spec",
    [
        f"secrets: KEY\n{GREEN}",
        NEEDLES % "['${env:KEY}']",
        NEEDLES % "{file: $LANE_DIR/keys.env}",
        "variants: [a, keys]\n" + NEEDLES % "{file: $LANE_DIR/$LANE_VARIANT.env}",
        f"secrets: [KEY]\nsecrest: 1\n{GREEN}",
        "secrets:\n# the service's\n- OTHER\n- KEY\ncases: [{id: a,",
        "secrets: [OTHER,\n  KEY\ncases: []",
        "x-names: &names\n  - KEY\nsecrets: *names\ncases: ]",
        "secrets: TOKEN\nruns: {a: {env: {TOKEN: '${env:KEY}'}}}\ncases: ]",
        "cases:\n  - id: n\n    needles:\n      file: $LANE_DIR/keys.env\n    check: disjiont\n  - ]",
        "cases: [{id: n, needles: ['${env:KEY}'], check: disjoint",
    ],
)
def test_what_another_lane_declares_is_hidden_even_if_its_spec_is_broken(project, spec):
    project.lane(LEAKS)
    project.lane(spec, name="u")
    project.write("lanes/u/keys.env", f"KEY={KEY}\n")
    case = project.run("t")["a"]
    assert (case.status, '"key ***' in case.divergence) == ("regression", True)
    assert project.read(case.kept["lane_out"] + "/log") == "key ***\n"
    assert "zqvk" not in written(project)


@pytest.mark.parametrize("source", ["{file: missing.json}", "{run: {command: echo $KEY}, format: text}"])
def test_needles_from_a_run_or_a_missing_file_affect_only_their_lane(project, source):
    project.lane(LEAKS)
    project.lane(NEEDLES % source, name="u")
    assert KEY in project.run()["a"].divergence


def test_a_value_that_a_run_gives_to_the_secret_of_another_lane_is_hidden(project):
    project.lane("cases: {id: a, check: text, equals: x, run: {command: echo $PASS, env: {PASS: hunter-$LANE_OUT}}}")
    project.lane(f"secrets: PASS\n{GREEN}", name="u")
    assert "hunter" not in project.cli("run", "t", "-v", code=1).said


def test_keep_and_verbose_mask_the_secret_of_another_lane(project):
    project.write("leak.sh", "echo key $KEY | tee $LANE_OUT/log; printf '\\0%s' $KEY > $LANE_OUT/core")
    project.lane("cases: {id: a, check: text, contains: key, run: {command: sh leak.sh}}")
    project.lane(f"secrets: KEY\n{GREEN}", name="u")
    said = project.cli("run", "t", "-v", "--keep", "kept").said
    assert "t:a | key ***" in said and "1 file of $LANE_OUT not kept" in said
    assert written(project, "kept").count("key ***") == 1
    assert "zqvk" not in said + written(project, "kept")


def test_masking_a_kept_folder_leaves_a_linked_file_of_the_user_alone(project, monkeypatch):
    project.write("mine.txt", KEY)
    project.lane(
        "secrets: KEY\ncases: {id: a, check: text, equals: x, run: {command: 'ln mine.txt $LANE_OUT/a; echo'}}"
    )
    assert project.read(project.run()["a"].kept["lane_out"] + "/a") == "***"
    assert project.read("mine.txt") == KEY


def test_pin_stores_no_secret_of_another_lane_and_says_so(project):
    project.lane("cases: {id: a, check: sha_pin, run: {command: echo key $KEY}}")
    project.lane(f"secrets: KEY\n{GREEN}", name="u")
    assert "no copy is stored of the output of a" in project.cli("pin", "t").out
    assert "zqvk" not in written(project)
    project.cli("verify", "t", "--static")


def test_a_green_run_reads_no_other_lane(project):
    project.lane(GREEN)
    project.lane(f"secrets: KEY\n{GREEN}", name="u")
    project.cli("run", "t")
    assert len(list(project.root.glob(".lanerunner/cache/*"))) == 1


@pytest.mark.parametrize("command", [["verify", "--fresh", "t"], ["audit", "t"], ["audit", "t", "--json"]])
def test_a_scratch_tree_hides_needles_that_only_the_checkout_has(project, command):
    project.write(".gitignore", "*.env\n")
    project.write("keys.env", f"KEY={KEY}\n")
    project.lane(NEEDLES % "{file: keys.env}", name="u")
    project.lane("cases: {id: a, check: text, equals: ok, run: {command: 'cat answer || echo key $KEY'}}")
    project.write("answer", "ok\n")
    project.cli("pin", "t")
    (project / "answer").unlink()
    project.commit()
    said = project.cli(*command, code=None).said
    assert "key ***" in said
    assert "zqvk" not in said + written(project)


@pytest.mark.parametrize(
    "command", [["verify", "--fresh", "t", "--json"], ["audit", "t"], ["bisect", "t", "--good=@~"]]
)
def test_the_output_of_setup_is_masked(project, command):
    project.lane(f"secrets: KEY\n{GREEN}", name="u")
    project.lane(GREEN)
    project.cli("pin", "t")
    project.write("lanerunner.toml", 'setup = "echo key $KEY; exit 3"')
    project.commit()
    project.commit(f"Use {KEY}")
    said = project.cli(*command, code=None).said
    assert ("key ***" in said, "zqvk" in said) == (True, False), said


def test_init_masks_what_its_command_says(project):
    project.lane(f"secrets: KEY\n{GREEN}", name="u")
    said = project.cli("init", "new", "--", "echo key $KEY >&2; exit 3", code=1).said
    assert ("key ***" in said, "zqvk" in said) == (True, False), said


def test_diff_masks_a_pinned_output_that_has_since_become_a_secret(project):
    project.lane("cases: {id: a, check: sha_pin, file: out}")
    project.write("out", f"key {KEY}\n")
    project.cli("pin", "t")
    project.lane(f"secrets: KEY\n{GREEN}", name="u")
    project.write("out", "nothing\n")
    said = project.cli("run", "t", code=1).said + project.cli("diff", "t", "--json").said
    said += project.cli("pin", "t", "--dry-run").said
    assert (said.count("-key ***"), "zqvk" in said) == (3, False), said


@pytest.mark.parametrize("declared_by", ["t", "u"])
def test_diff_since_quotes_no_old_secret_that_has_left_the_spec(project, monkeypatch, declared_by):
    specs = {"t": "cases: {id: a, check: sha_pin, file: out}", "u": GREEN}
    project.lane(specs["t"])
    project.write("out", f"key {KEY}\n")
    monkeypatch.delenv("KEY")  # so that the output is stored
    project.lane("secrets: KEY\n" + specs[declared_by], name=declared_by)
    project.cli("pin", "t")
    commit = project.commit()
    project.lane(specs[declared_by], name=declared_by)
    project.write("out", "nothing\n")
    project.cli("pin", "t", "--reason", "the key has gone")
    known = {"KEY": KEY} if declared_by == "u" else {}  # a lane's own old output isn't quoted, even if KEY is unknown
    said = project.cli("diff", "--since", commit, env=known).said
    assert ("the key has gone" in said, "zqvk" in said) == (True, False), said
    assert ("-key ***" in said) == (declared_by == "u")


def test_init_writes_the_name_of_a_secret_and_not_its_value(project):
    project.lane(f"secrets: KEY\n{GREEN}", name="u")
    project.cli("init", "new", "--", "echo", f"--token={KEY}")
    assert "--token=${env:KEY}" in project.read("lanes/new/cases.yaml")
    assert "zqvk" not in written(project, "lanes")


def test_a_kit_leaves_out_a_file_with_a_secret_and_keeps_its_own_needles(project):
    project.lane(f"secrets: KEY\n{GREEN}", name="u")
    project.lane("cases: {id: n, check: disjoint, file: $LANE_DIR/contract.md, needles: {file: $LANE_DIR/held.json}}")
    project.write("lanes/t/held.json", '["a held-out question"]')
    project.write("lanes/t/input.txt", "It asks a held-out question.")
    project.write("lanes/t/debug.log", f"key {KEY}")
    project.cli("pin", "t")
    assert "lanes/t/debug.log" in project.cli("kit", "pack", "t", "kit").out
    packed = sorted(file.name for file in (project / "kit/lanes/t").iterdir())
    assert packed == ["cases.yaml", "contract.md", "held.json", "input.txt"]
    project.replace("lanes/t/contract.md", "A lane", KEY)
    assert "contract.md holds the value of a secret" in project.cli("kit", "pack", "t", "other", code=1).err


def test_a_switch_among_the_needles_withholds_no_output(project):
    project.write("keys.env", f"KEY={KEY}\nDEBUG=true\n")
    project.lane(NEEDLES % "{file: keys.env}", name="u")
    project.write("d.json", '{"ok": true}')
    project.lane("cases: {id: a, check: sha_pin, file: d.json}")
    project.cli("pin", "t")
    assert '{"ok": true}' in written(project)


def test_a_lane_out_that_became_a_link_to_a_folder_of_the_user_is_left_alone(project):
    project.write("mine/notes", KEY)
    project.write("link.sh", 'rmdir "$LANE_OUT"; ln -s "$PWD/mine" "$LANE_OUT"')
    project.lane("secrets: KEY\ncases: {id: a, check: text, equals: x, run: {command: sh link.sh}}")
    assert project.run()["a"].status == "regression"
    assert project.read("mine/notes") == KEY


def test_the_last_run_keeps_no_ratchet_that_a_secret_names(project):
    subject = "run: {command: 'echo 1 > $LANE_OUT/$KEY.json'}, files: $LANE_OUT/*"
    project.lane(f"secrets: KEY\ncases: {{id: a, check: assert, {subject}, expect: {{path: $, ratchet: up}}}}")
    assert project.run()["a"].cause == "pin"
    assert "zqvk" not in written(project)


def test_pin_neither_keeps_nor_quotes_a_spec_that_held_a_secret(project, monkeypatch):
    project.lane(f"secrets: KEY\ncases: {{id: a, check: text, run: {{command: echo ok {KEY}}}, contains: ok}}")
    project.cli("pin", "t")
    project.commit()
    monkeypatch.delenv("KEY")
    project.lane("cases: {id: a, check: text, run: {command: echo ok}, contains: ok}")
    said = project.cli("pin", "t", "--reason", "the key has gone").said
    assert "the case or its run changed" in said
    assert "zqvk" not in said
