"""The commands that run nothing: `diff`, `lint` and `list`; and what a selection refuses."""

import json

import pytest

SPEC = """
cases:
  - {id: a, check: sha_pin, run: {command: [cat, data]}, invariant: totals_hold, tags: fast}
  - {id: b, check: text, file: data, contains: total}
"""


@pytest.fixture
def pinned(project):
    project.write("data", '{"total": 1}\n')
    project.lane(SPEC)
    project.cli("pin", "t")
    return project


def test_diff_shows_the_last_run_against_the_pin(pinned):
    assert "nothing differed" in pinned.cli("diff").out
    pinned.write("data", '{"total": 2}\n')
    pinned.run()
    assert "$.total: pinned 1, now 2" in pinned.cli("diff", "t").out
    assert "nothing differed" in pinned.cli("diff", "t:b").out
    [lane] = json.loads(pinned.cli("diff", "--json").out)["lanes"]
    assert [change["case_id"] for change in lane["changes"]] == ["a"]


def test_diff_tells_a_lane_that_has_not_run_from_a_name_that_is_wrong(project):
    project.lane(SPEC)
    assert "not run yet" in project.cli("diff", "t:a").out
    assert "no case zz" in project.cli("diff", "t:zz", code=2).err
    assert "no lane zz" in project.cli("diff", "zz", code=2).err


def test_diff_masks_a_secret_that_the_pinned_output_holds(pinned):
    pinned.write("data", '{"total": "swordfish-123"}\n')
    pinned.cli("pin", "t", "--reason", "before it was known to be secret")
    pinned.lane("secrets: [TOKEN]" + SPEC)
    pinned.write("data", '{"total": "none"}\n')
    pinned.cli("run", code=1, env={"TOKEN": "swordfish-123"})
    out = pinned.cli("diff", env={"TOKEN": "swordfish-123"}).out
    assert "$.total" in out and "swordfish" not in out


def test_diff_of_an_unsteady_output_gives_the_cause(project):
    project.lane("cases: [{id: a, check: byte_equality, pin: true, strip: x, run: {command: [sh, produce.sh]}}]")
    project.write("produce.sh", """echo '{"n": 0, "x": 0}'""")
    project.cli("pin", "t")
    project.write("produce.sh", """echo '{"n": '$$', "x": 0}'""")
    project.run()
    assert "execution 2 differs from the first" in project.cli("diff").out


def test_diff_since_gives_every_move_with_all_its_reasons(pinned):
    pinned.lane("cases: [{id: quick, check: budget, run: {command: ['true']}, wall: 1m}]", "timed")
    pinned.lane(SPEC, "old")
    pinned.cli("pin", "--all")
    tag = pinned.commit()
    assert "No pin has changed" in pinned.cli("diff", "--since", tag).out
    for total, reason in ((2, "tax"), (3, "fees")):
        pinned.write("data", f'{{"total": {total}}}\n')
        pinned.cli("pin", "t", "--reason", reason)
        pinned.commit()
    pinned.replace("lanes/t/cases.yaml", "  - {id: b", "#")
    pinned.replace("lanes/timed/cases.yaml", "1m", "2m")
    pinned.git("mv", "lanes/old", "lanes/new")
    pinned.git("rm", "-rq", "results/old.json", "results/old")
    pinned.cli("pin", "--all", "--reason", "spring cleaning")
    out = pinned.cli("diff", "--since", tag).out
    assert "  - reason: tax\n  - reason: fees\n  - $.total: was " in out
    assert "- **b**: removed\n  - reason: spring cleaning\n" in out
    assert all(words in out for words in ("wall budget loosened: 60s", "new lane", "lane removed"))
    assert "**a**" not in pinned.cli("diff", "t:b", "--since", tag).out


def test_diff_since_needs_a_commit_and_survives_a_damaged_pin(pinned):
    pinned.commit()
    for ref in ("v9", ""):
        assert "git knows no commit" in pinned.cli("diff", "--since", ref, code=2).err
    pinned.write("results/t.json", "{")
    assert "what changed is unknown" in pinned.cli("diff", "--since", "HEAD").out


def test_lint_holds_the_contract_to_the_spec(project):
    project.lane(SPEC, contract="## Cases\n\n- `a`: one\n- `b`: two\n")
    project.write("lanes/draft/contract.md", "# Some day\n")
    assert "no cases.yaml yet, so not checked: lanes/draft" in project.cli("lint").out
    project.lane(SPEC, contract="## Cases\n\n- `a`: one\n- `ghost`: two\n")
    assert "lanes/t/contract.md:4" in project.cli("lint", code=1).out
    assert len(json.loads(project.cli("lint", "--json", code=1).out)["problems"]) == 2


def test_lint_gives_the_spec_errors_of_all_lanes_at_once(project):
    for name in "tu":
        project.lane("cases: [{id: a, check: sha_pin, file: data, stripp: x}]", name)
    errors = json.loads(project.cli("lint", "--json", code=2).out)["spec_errors"]
    assert [error.split(":")[0] for error in errors] == ["lanes/t/cases.yaml", "lanes/u/cases.yaml"]


def test_list_in_its_three_forms(pinned):
    pinned.lane("opt_in: true" + SPEC, "live")
    digest = pinned.pin()["cases"][0]["details"]["sha256"]
    out = pinned.cli("list").out
    assert "live (opt-in)" in out and digest[:12] in out
    live, lane = json.loads(pinned.cli("list", "--json").out)["lanes"]
    assert (live["pin_sha256"], lane["cases"][0]["sha256"], lane["invariants"]) == (None, digest, ["totals_hold"])
    assert f"`{lane['pin_sha256']}`" in pinned.cli("list", "--markdown").out


@pytest.mark.parametrize("command", ["lint", "list", "diff", "verify", "audit"])
def test_a_project_without_lanes_is_not_green(project, command):
    (project / "lanes").mkdir()
    assert "there are no lanes" in project.cli(command, code=2).err


def test_a_mistyped_tag_is_refused_beside_a_right_one(project):
    project.lane(SPEC)
    assert "no case has the tag slwo" in project.cli("run", "--tag", "fast", "--tag", "slwo", code=2).err
