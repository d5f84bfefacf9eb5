"""A lane with `variants` has a pin for each, and every command knows which one is meant."""

import json
import shutil

import pytest

CASE = "cases: [{id: a, check: sha_pin, run: {command: 'echo $LANE_VARIANT; cat data'}}]\n"
SPEC = "variants: [old, new]\n" + CASE
PLAIN = "cases: [{id: a, check: sha_pin, file: data}, {id: quick, check: budget, run: {command: ['true']}, wall: 1m}]\n"


@pytest.fixture(autouse=True)
def data(project):
    project.write("data", "one\n")


@pytest.fixture
def pinned(project):
    project.lane(SPEC)
    project.cli("pin", "t")
    project.cli("pin", "t", "--variant", "new")
    project.commit()
    return project


def places(project):
    return sorted(path.name for path in project.root.glob("results/[!.]*"))


def stored(project, name):
    return [path.read_text() for path in project.root.glob(f"results/{name}/outputs/*")]


def test_the_flag_outranks_the_variable_and_that_the_first(project):
    project.lane(SPEC.replace("new]", "new, next]"))
    project.cli("pin", "t", "--variant", "next", env={"LANE_VARIANT": "new"})
    project.cli("pin", "t", env={"LANE_VARIANT": "new"})
    project.cli("pin", "t", env={"LANE_VARIANT": ""})
    assert [stored(project, f"t@{name}") for name in ("old", "new", "next")] == [
        ["old\none\n"], ["new\none\n"], ["next\none\n"]
    ]  # fmt: skip


def test_the_api_reads_the_variable(pinned, monkeypatch):
    shutil.copy(pinned / "results/t@old.json", pinned / "results/t@new.json")
    assert pinned.run()["a"].status == "pass"
    monkeypatch.setenv("LANE_VARIANT", "new")
    assert pinned.run()["a"].status == "regression"


@pytest.mark.parametrize("command", ["run", "pin", "verify", "verify --static", "diff", "list", "audit"])
def test_an_unknown_variant_is_refused(pinned, command):
    assert "no variant nwe" in pinned.cli(*command.split(), "t", "--variant", "nwe", code=2).err


def test_lanes_without_variants_and_lanes_that_do_not_run_ignore_it(project):
    project.lane(CASE)
    project.lane("opt_in: true\n" + SPEC, "costly")
    project.cli("pin", "t")
    project.cli("run", "--variant", "other")
    project.cli("run", env={"LANE_VARIANT": "other"})


@pytest.mark.parametrize("variants", ["[a/b]", "[a, A]", "['..']", "[]", "[a@b]"])
def test_a_variant_must_be_able_to_name_a_file(project, variants):
    project.lane(f"variants: {variants}\n{CASE}")
    assert "cases.yaml:1:" in project.cli("lint", code=2).said


def test_paths_and_globs_see_it(project):
    for name in ("3.10/x", "3.11/x", "3.11/y"):
        project.write(f"golden/{name}", "one\n")
    project.lane("""
        variants: [3.10, 3.11]
        cases:
          - {id: a, check: sha_pin, file: $LANE_ITEM, for_each: {glob: golden/$LANE_VARIANT/*}}
          - {id: b, check: equals, format: text, file: data, expected: {file: golden/$LANE_VARIANT/x, format: text}}
    """)
    for variant in ("3.10", "3.11"):
        project.cli("pin", "t", "--variant", variant)
    project.cli("verify", "--static")
    project.write("golden/3.11/x", "two\n")
    assert "variant 3.11: the case b reads golden/3.11/x" in project.cli("verify", "--static", code=1).said


def test_static_wants_every_pin_and_verify_runs_one_and_lists_the_others(pinned):
    pinned.cli("verify", "--variant", "new", "--attest", ".lanerunner/a.json")
    predicate = json.loads(pinned.read(".lanerunner/a.json"))["predicate"]
    assert (predicate["result"], predicate["warnedTests"]) == ("WARNED", ["t@old (left out)"])
    assert [one["name"] for one in predicate["configuration"]] == ["results/t@new.json"]
    assert pinned.cli("verify", "--fresh", "--json", "--variant", "new").report["left_out"] == ["t@old"]
    (pinned / "results/t@new.json").unlink()
    assert "lanerunner pin t --variant new" in pinned.cli("verify", "--static", code=1).said


def test_an_existing_pin_becomes_the_first_variants_with_a_reason(project):
    project.lane(PLAIN)
    project.cli("pin", "t")
    project.write("results/t/notes.txt", "mine")
    before, reference = project.read("results/t.json"), project.read("results/t/reference.json")
    tag = project.commit()
    project.lane("variants: [old, new]\n" + PLAIN)
    project.cli("run")
    project.cli("verify", "--static", code=1)
    assert "results/t.json becomes results/t@old.json" in project.cli("pin", "t", code=2).out
    project.cli("pin", "t:a", "--reason", "two", code=2)
    project.cli("pin", "t", "--variant", "new", "--reason", "two versions")
    assert places(project) == ["t", "t@new", "t@new.json", "t@old", "t@old.json"]
    assert (project.read("results/t@old.json"), project.read("results/t@old/reference.json")) == (before, reference)
    assert sorted(path.name for path in project.root.glob("results/t/*")) == ["lane.json", "notes.txt"]
    project.cli("verify", "--static")
    notes = project.cli("diff", "--since", tag).out
    assert "variants changed" in notes and "reason: two versions" in notes and "new variant" in notes
    assert "removed" not in notes


def test_what_moves_on_the_way_to_the_first_variant_is_shown(project):
    project.lane(CASE)
    project.cli("pin", "t")
    (project / "results/t/lane.json").unlink()
    project.lane(SPEC)
    project.cli("run", code=1)
    assert "+old" in project.cli("pin", "t", code=2).out
    project.cli("pin", "t", "--reason", "two")
    assert stored(project, "t@old") == ["old\none\n"]


def test_a_variant_goes_with_a_reason_and_the_last_leaves_its_pin_to_the_lane(pinned):
    pinned.lane(SPEC.replace("old, new", "new"))
    assert "results/t@old.json" in pinned.cli("verify", "--static", code=1).said
    pinned.cli("pin", "t", code=2)
    pinned.cli("pin", "t", "--reason", "end of life")
    assert places(pinned) == ["t", "t@new", "t@new.json"]
    pinned.lane(CASE)
    assert "-new" in pinned.cli("pin", "t", "--reason", "one is enough").out
    assert places(pinned) == ["t", "t.json"]
    pinned.cli("verify", "--static")


def test_a_frozen_lane_keeps_its_variants(project):
    project.lane("frozen: true\n" + SPEC)
    project.cli("pin", "t")
    project.lane("frozen: true\n" + SPEC.replace("old, new", "new"))
    assert "results/t@old.json is frozen" in project.cli("pin", "t", "--reason", "please", code=1).out


def test_a_waiver_needs_a_reason_if_any_variant_is_pinned(project):
    project.lane(SPEC)
    project.cli("pin", "t")
    project.replace("lanes/t/cases.yaml", "id: a,", "id: a, waive: {reason: known, until: 2999-01-01},")
    project.cli("pin", "t", "--variant", "new", code=2)


def test_the_pins_of_a_lane_that_is_gone_make_run_red(pinned):
    pinned.lane(CASE.replace("sha_pin", "text, contains: one"), "u")
    shutil.rmtree(pinned / "lanes/t")
    assert "results/t@new.json is the pin of no lane" in pinned.cli("run", code=1).said


def test_each_has_its_own_last_run_and_its_advice_names_it(pinned):
    pinned.write("data", "two\n")
    assert "--variant new" in pinned.cli("run", "--variant", "new", code=1).out
    assert "+two" not in pinned.cli("diff", "t").out
    pinned.cli("pin", "t", "--reason", "two")
    assert "+two" in pinned.cli("diff", "t", "--variant", "new").out
    pinned.cli("run", "--failed")
    pinned.cli("run", "--failed", "--variant", "new", code=1)
    notes = pinned.cli("diff", "--since", "HEAD").out
    assert "old" in notes and "reason: two" in notes
    assert "No pin has changed" in pinned.cli("diff", "--since", "HEAD", "--variant", "new").out


def test_list_shows_each_unless_one_is_chosen(pinned):
    assert [lane["variant"] for lane in json.loads(pinned.cli("list", "--json").out)["lanes"]] == ["old", "new"]
    out = pinned.cli("list", "--variant", "new").out
    assert "t@new" in out and "t@old" not in out


def test_shards_of_two_variants_do_not_merge(project):
    project.lane("variants: [old, new]\n" + CASE.replace("sha_pin", "text, contains: one"))
    for index, variant in ((1, "old"), (2, "new")):
        project.cli("run", "--shard", f"{index}/2", "--variant", variant, "--report", f"json=.lanerunner/{index}.json")
    assert "variant" in project.cli("merge", ".lanerunner/1.json", ".lanerunner/2.json", code=2).err


def test_a_kit_holds_every_variant(pinned, tmp_path):
    pinned.cli("kit", "pack", "t", tmp_path / "kit")
    pinned.cli("verify", "--static", "--root", tmp_path / "kit")
    assert (tmp_path / "kit/results/t/lane.json").exists()


def test_bisect_holds_each_commit_to_the_chosen_variants_pin(project):
    project.lane("variants: [old, new]\ncases: [{id: a, check: sha_pin, file: $LANE_VARIANT}]")
    project.write("old", "1")
    project.write("new", "1")
    good = project.commit()
    project.cli("pin", "t", "--variant", "new")
    project.write("old", "2")
    project.commit("innocent")
    project.write("new", "2")
    culprit = project.commit("guilty")
    project.commit("later")
    out = project.cli("bisect", "t", "--good", good, "--variant", "new").out
    assert culprit[:7] in next(line for line in out.splitlines() if "first" in line.lower())


def test_verify_needs_only_the_pin_of_the_variant_that_it_runs(project):
    project.lane(SPEC)
    project.cli("pin", "t")
    project.commit()
    assert "t@new" in project.cli("verify").out
    project.cli("verify", "--static", code=1)


def test_the_step_for_a_damaged_pin_names_that_pins_variant(pinned):
    pin = pinned.root / "results/t@new.json"
    pin.write_text(pin.read_text()[:-10])
    assert 'lanerunner pin t --variant new --reason "why"' in pinned.cli("verify", "--static", code=1).out
    pinned.cli("pin", "t", "--variant", "new", "--reason", "why")
    pinned.cli("verify", "--static")


def test_an_existing_pin_stands_in_for_no_variant_but_the_first(project, monkeypatch):
    case = "cases: {id: a, check: sha_pin, file: data}"
    project.lane(case)
    project.cli("pin", "t")
    project.lane(f"variants: [old, new]\n{case}")
    assert project.run()["a"].status == "pass"
    monkeypatch.setenv("LANE_VARIANT", "new")
    assert project.run()["a"].divergence.startswith("not pinned yet: results/t@new.json")
