"""`audit` proves on a copy that cases can go red, and finds the fields that none looks at."""

import json

import pytest

SPEC = """
runs: {main: {command: [sh, produce.sh]}}
cases:
  - {id: total, check: assert, run: main, expect: [{path: $.total, equals: 3}]}
"""
PRODUCE = """echo '{"total": 3, "note": "fine", "none": {}, "rows": [{"n": 1}, {"n": 2}, []]}'\n"""
CAUGHT = "{id: wrong, edit: {file: produce.sh, replace: '3', with: '4'}, fails: total}"


@pytest.fixture(autouse=True)
def program(project):
    project.write("produce.sh", PRODUCE)


def audited(project, *controls, spec=SPEC, **options):
    project.lane(spec + (f"controls: [{', '.join(controls)}]\n" if controls else ""))
    [lane] = json.loads(project.cli("audit", "--json", **options).out)["lanes"]
    return lane


def test_each_control_is_judged_by_the_case_s_own_check(project, tmp_path):
    crash = r'edit: {file: produce.sh, append: "echo boom >&2; exit 1\n"}, fails: total'
    lane = audited(
        project,
        CAUGHT,
        "{id: rewritten, edit: {file: produce.sh, write: 'echo {}'}, fails: total}",
        f"{{id: expected_crash, {crash}, message: boom}}",
        f"{{id: crash, {crash}}}",
        f"{{id: other_crash, {crash}, message: bang}}",
        "{id: survivor, edit: {file: produce.sh, replace: fine, with: poor}, fails: total}",
        "{id: idle, edit: {file: produce.sh, replace: absent, with: x}, fails: total}",
        "{id: no_file, edit: {file: absent, delete: true}, fails: total}",
        "{id: no_lane, edit: {file: $LANE_DIR/cases.yaml, delete: true}, fails: total}",
        "{id: outside, edit: {file: ../outside, write: x}, fails: total}",
        code=1,
    )
    faults = {control["id"]: " ".join(control["faults"]) for control in lane["controls"]}
    assert [name for name, fault in faults.items() if not fault] == ["wrong", "rewritten", "expected_crash"]
    causes = [
        "only crashed",
        "not with /bang/",
        "survived",
        "matches nothing",
        "matches nothing",
        "not a lane",
        "outside",
    ]
    assert all(cause in fault for cause, fault in zip(causes, list(faults.values())[3:], strict=True)), faults
    assert project.read("produce.sh") == PRODUCE
    assert not list(tmp_path.glob("tmp/*/trees/*"))


def test_blind_spots_are_named_by_path_or_line(project):
    more = """\
  - {id: words, check: text, run: {command: 'echo seen; echo unseen'}, matches: '(?m)^seen$'}
  - {id: binary, check: byte_equality, run: {command: [printf, '\\377']}}
"""
    lane = audited(project, spec=SPEC + more)
    data, text, binary = lane["outputs"]
    assert (data["noticed"], data["unnoticed"]) == (1, ["$.note", "$.rows[*].n"])
    assert text["unnoticed"] == ['line 2: "unseen"']
    assert binary["fields"] == 0
    assert lane["without_control"] == ["total", "words", "binary"]
    assert "unnoticed: $.note" in project.cli("audit").out


def test_what_a_pin_strips_is_a_blind_spot(project):
    spec = "cases: [{id: a, check: byte_equality, pin: true, strip: note, run: {command: [sh, produce.sh]}}]\n"
    project.lane(spec)
    project.cli("pin", "t")
    assert audited(project, spec=spec)["outputs"][0]["unnoticed"] == ["$.note"]


def test_the_copy_must_be_green_and_setup_can_make_it_so(project):
    project.write("source.sh", PRODUCE)
    project.write(".gitignore", "produce.sh\n")
    project.lane(SPEC)
    project.commit()
    assert "`setup`" in project.cli("audit", code=2).err
    project.write("lanerunner.toml", 'setup = "cp source.sh produce.sh"\n')
    assert audited(project, CAUGHT.replace("produce.sh", "source.sh"))["controls"][0]["caught"]
    assert len(project.git("worktree", "list").splitlines()) == 1


def test_secrets_are_masked_in_blind_spots_and_in_what_setup_prints(project):
    secret = {"TOKEN": "swordfish-123"}
    project.lane("secrets: TOKEN\ncases: [{id: a, check: text, run: {command: 'echo hi; echo $TOKEN'}, contains: hi}]")
    assert "swordfish" not in project.cli("audit", env=secret).said
    project.write("lanerunner.toml", 'setup = "echo denied $TOKEN; exit 1"\n')
    assert "denied ***" in project.cli("audit", env=secret, code=2).err


def test_an_edit_never_follows_a_link_back_to_the_checkout(project):
    (project / "produce.sh").rename(project / "real.sh")
    (project / "produce.sh").symlink_to(project / "real.sh")
    audited(project, CAUGHT)
    assert project.read("real.sh") == PRODUCE


def test_a_project_in_a_subfolder_finds_the_files_around_it(project):
    project.write("app/lanes/t/cases.yaml", SPEC.replace("produce.sh", "../produce.sh"))
    project.write("app/lanes/t/contract.md", "# A lane\n")
    project.commit()
    project.cli("audit", cwd=project / "app")
    assert project.git("status", "--porcelain") == ""


def test_an_edit_that_only_leaves_a_case_unchecked_proves_nothing(project):
    spec = SPEC.replace("{path: $.total, equals: 3}", "{path: $.none.error, absent: true}")
    control = "{id: renamed, edit: {file: produce.sh, replace: none, with: other}, fails: total}"
    assert "is error, and not red by its check: unchecked" in str(audited(project, control, spec=spec, code=1))
