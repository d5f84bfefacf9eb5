"""`pin` moves a pin only when asked, and only from a green run."""

import hashlib
import json

import pytest

ONE = "cases: [{id: a, check: sha_pin, run: {command: [cat, data]}}]\n"
TWO = """
cases:
  - {id: a, check: sha_pin, run: {command: [cat, data]}}
  - {id: b, check: sha_pin, file: other}
"""
SLOW = """
cases:
  - {id: a, check: sha_pin, file: data}
  - id: quick
    check: budget
    run: {command: [sleep, '1.1']}
    wall: 1s
    sensitivity: [network, cpu]
    excuse_up_to: 1m
"""


@pytest.fixture(autouse=True)
def data(project):
    project.write("data", '{"total": 1}\n')
    project.write("other", "two\n")


def results(project):
    return {
        path: (path.read_bytes(), path.stat().st_ino) for path in (project / "results").rglob("*") if path.is_file()
    }


def entries(project):
    return {entry["case_id"]: entry for entry in project.pin()["cases"]}


def stored(project):
    return [path.read_text() for path in sorted(project.root.glob("results/t/outputs/*"))]


def refused(project, *flags, code, **options):
    before = results(project)
    ran = project.cli("pin", "t", *flags, code=code, **options)
    assert results(project) == before
    return ran.said


def test_a_first_pin_holds_the_digest_and_its_bytes_and_a_second_writes_nothing(project):
    project.lane(ONE)
    project.cli("pin", "t")
    assert entries(project)["a"]["details"]["sha256"] == hashlib.sha256(b'{"total": 1}\n').hexdigest()
    assert stored(project) == ['{"total": 1}\n']
    assert "* -text" in project.read("results/.gitattributes")
    assert "nothing to change" in refused(project, "--reason", "none needed", code=0)


def test_it_takes_either_names_or_all_and_all_leaves_out_opt_in_lanes(project):
    project.lane(ONE)
    project.lane("opt_in: true\n" + ONE, "costly")
    project.lane("cases: [{id: a, check: text, file: data, contains: absent}]", "red")
    project.cli("pin", code=2)
    project.cli("pin", "t", "--all", code=2)
    project.cli("pin", "--all", code=1)
    assert [path.name for path in project.root.glob("results/*.json")] == ["t.json"]


def test_a_move_is_shown_and_needs_a_reason(project):
    project.lane(TWO)
    project.cli("pin", "t")
    project.write("data", '{"total": 2}\n')
    said = refused(project, "--reason", " ", code=2)
    assert "$.total" in said and "--reason" in said
    project.cli("pin", "t", "--reason", "tax")
    assert [entry["reason"] for entry in entries(project).values()] == ["tax", None]
    assert stored(project) == ['{"total": 2}\n', "two\n"]


def test_a_case_comes_without_a_reason_and_goes_only_with_one(project):
    project.lane(ONE)
    project.cli("pin", "t")
    project.lane(TWO)
    project.cli("pin", "t")
    project.lane(ONE)
    assert "b: removed" in refused(project, code=2)
    project.cli("pin", "t", "--reason", "obsolete")
    assert list(entries(project)) == ["a"]
    assert len(stored(project)) == 1


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ("{id: a, check: sha_pin, run: {command: 'echo x; exit 3'}}", "exited with 3"),
        ("{id: a, check: sha_pin, run: {command: 'echo $$'}}", "differs between two executions"),
        ("{id: a, check: sha_pin, file: data, sha256: " + "ab" * 32 + "}", "expected sha256"),
        ("{id: a, check: sha_pin, file: data, requires: {files: absent}}", "every case was skipped"),
    ],
)
def test_a_run_that_is_not_green_pins_nothing(project, case, cause):
    project.lane(f"cases: [{case}]")
    assert cause in refused(project, "--reason", "please", code=1)
    assert not (project / "results").exists()


def test_a_damaged_pin_is_replaced_only_with_a_reason_and_a_newer_one_never(project):
    project.lane(ONE)
    project.write("results/t.json", '{"version": 2}')
    assert "upgrade" in refused(project, "--reason", "please", code=2)
    project.write("results/t.json", "<<<<<<< HEAD\n")
    assert "merge conflict" in refused(project, code=2)
    project.cli("pin", "t", "--reason", "conflict")


def test_a_frozen_pin_lets_only_its_contract_move(project):
    project.lane("frozen: true\n" + ONE)
    project.cli("pin", "t")
    project.lane("frozen: true\n" + ONE, contract="# Better words\n")
    assert "contract.md changed" in project.cli("pin", "t").out
    for spec in (ONE, "frozen: true\n" + TWO, "frozen: true\nmeta: {adr: 1}\n" + ONE):
        project.lane(spec)
        assert "is frozen" in refused(project, "--reason", "please", code=1)


def test_a_skipped_case_keeps_its_entry_until_it_changes(project):
    project.lane(TWO.replace("file: other", "file: other, requires: {env: LIVE}"))
    project.cli("pin", "t", env={"LIVE": "1"})
    refused(project, code=0)
    project.replace("lanes/t/cases.yaml", "file: other", "file: data")
    refused(project, code=2)
    assert "`verify` refuses unpinned cases" in project.cli("pin", "t", "--reason", "another file").out
    assert entries(project)["b"]["status"] == "unpinned"
    assert len(stored(project)) == 1
    assert "now pinned" in project.cli("pin", "t", env={"LIVE": "1"}).out


def test_infra_pins_only_the_content_and_only_if_allowed(project):
    project.lane(SLOW)
    assert "--allow-infra" in refused(project, code=75)
    assert "reference was not measured" in project.cli("pin", "t", "--allow-infra", "--reference").out
    assert [entry["status"] for entry in entries(project).values()] == ["pass", "unpinned"]
    assert not (project / "results/t/reference.json").exists()


def test_a_reference_is_measured_once_and_replaced_only_on_request(project):
    project.lane("cases: [{id: quick, check: budget, run: {command: ['true']}, wall: 1m}]")
    project.cli("pin", "t")
    first = project.read("results/t/reference.json")
    project.replace("lanes/t/cases.yaml", "1m", "2m")
    assert "wall budget loosened: 60s -> 120s" in project.cli("pin", "t", "--reason", "more work").out
    assert project.read("results/t/reference.json") == first
    project.write("results/t/reference.json", "{")
    assert "--reference" in refused(project, code=2)
    project.cli("pin", "t", "--reference")
    assert list(json.loads(project.read("results/t/reference.json"))["cases"]) == ["quick"]


def test_large_unwanted_and_secret_outputs_are_not_stored(project):
    project.write("large", b"x" * (4 * 2**20 + 1))
    project.lane("""
        secrets: [TOKEN]
        cases:
          - {id: large, check: sha_pin, file: large}
          - {id: unwanted, check: sha_pin, file: data, store: false}
          - {id: secret, check: sha_pin, run: {command: 'echo key=$TOKEN'}}
          - {id: needle, check: sha_pin, run: {command: 'echo the Hidden  Answer'}}
          - {id: plain, check: sha_pin, file: other}
          - {id: clean, check: disjoint, file: other, needles: [hidden answer]}
    """)
    project.cli("pin", "t", env={"TOKEN": "swordfish-123"})
    assert stored(project) == ["two\n"]
    project.cli("verify", "--static")


@pytest.mark.parametrize("skipped", [False, True])
def test_a_stored_output_that_turns_out_to_be_secret_is_masked_and_goes(project, skipped):
    spec = TWO.replace("file: other", "file: other, requires: {files: present}")
    project.write("present", "")
    project.write("other", "key swordfish-123\n")
    project.lane(spec)
    project.cli("pin", "t")
    project.lane("secrets: [TOKEN]" + spec)
    project.write("other", "key withheld\n")
    if skipped:
        (project / "present").unlink()
    assert "swordfish" not in project.cli("pin", "t", "--reason", "leak", env={"TOKEN": "swordfish-123"}).said
    assert "swordfish" not in "".join(stored(project))


def test_it_warns_of_bytes_that_will_not_last_and_of_a_contract_that_disagrees(project):
    project.write("where.py", "import json, os; print(json.dumps(os.getcwd()))")
    project.lane(
        """
        cases:
          - {id: path, check: sha_pin, run: {command: [python3, where.py]}}
          - {id: revision, check: sha_pin, run: {command: [git, rev-parse, HEAD]}}
        """,
        contract="## Cases\n\n- `path`: here\n- `revision`: now\n- `ghost`: never\n",
    )
    project.commit()
    out = project.cli("pin", "t").out
    assert "path: the pinned bytes hold the project's own path" in out
    assert "revision: the pinned bytes hold the current commit id" in out
    assert "ghost" in out


def test_two_branches_that_pin_different_cases_merge(project):
    project.lane(TWO)
    project.cli("pin", "t")
    base = project.commit()
    for file in ("data", "other"):
        project.git("checkout", "-q", "-b", file, base)
        project.write(file, "changed\n")
        project.cli("pin", "t", "--reason", f"new {file}")
        project.commit()
    project.git("merge", "-q", "--no-edit", "data")
    project.cli("verify")


def test_pin_leaves_the_users_files_among_the_stored_outputs(project):
    project.lane("cases: {id: a, check: sha_pin, run: {command: echo a}}")
    project.write("results/t/outputs/model.bin", b"weights")
    project.cli("pin", "t")
    assert project.read("results/t/outputs/model.bin") == "weights"
    project.cli("verify", "--static")


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [('"version": 1', '"version": true', "has no `version`"), ('"inputs": {},', "", "has no valid `inputs`")],
)
def test_a_pin_with_a_wrong_field_names_it_and_moves_only_as_a_whole(project, old, new, says):
    project.lane("cases: {id: a, check: sha_pin, run: {command: echo a}}")
    project.cli("pin", "t")
    project.replace("results/t.json", old, new)
    assert says in project.run()["a"].divergence
    assert "single entries can't move" in project.cli("pin", "t:a", "--reason", "x", code=2).said
    assert says in project.cli("pin", "t", code=2).out.partition("not pinned:")[2]
    project.cli("pin", "t", "--reason", "x")


def test_an_output_that_only_the_first_execution_gives_is_not_pinned(project):
    project.lane("cases: {id: a, check: sha_pin, run: {command: mkdir once; echo a}}")
    assert "on a second execution" in refused(project, code=1)


def test_a_pin_is_damaged_if_a_merge_left_a_case_in_it_twice(project):
    project.lane(ONE)
    project.cli("pin", "t")
    pin = project.pin()
    project.write("results/t.json", json.dumps(pin | {"cases": pin["cases"] * 2}))
    assert project.run()["a"].divergence == "results/t.json has two entries for a"


def test_a_new_reference_for_one_case_leaves_that_of_its_gate(project):
    budget = "check: budget, run: {command: ['true']}, wall: 1m"
    project.lane(f"cases: [{{id: gate, {budget}}}, {{id: late, {budget}, after: gate}}]")
    project.cli("pin", "t")
    before = json.loads(project.read("results/t/reference.json"))["cases"]
    project.cli("pin", "t:late", "--reference", "--reason", "checks more")
    after = json.loads(project.read("results/t/reference.json"))["cases"]
    assert (after["gate"], after["late"]["reason"]) == (before["gate"], "checks more")


def test_an_edited_key_is_shown_with_both_values_also_if_only_git_has_the_old_one(project):
    project.lane("cases: {id: a, check: text, file: other, contains: two}")
    project.cli("pin", "t")
    project.commit()
    project.replace("lanes/t/cases.yaml", "contains: two", "contains: t")
    edit = 'case.contains[0]: pinned "two", now "t"'
    assert edit in refused(project, code=2)
    project.git("clean", "-qdfx")
    assert edit in refused(project, code=2)


def test_pinning_beside_a_skipped_case_does_not_hide_that_its_copy_is_missing(project):
    project.lane(TWO.replace("file: other", "file: other, requires: {env: LIVE}"))
    project.cli("pin", "t", env={"LIVE": "1"})
    next(project.root.glob("results/t/outputs/b-*")).unlink()
    project.cli("pin", "t")
    assert "is missing" in project.cli("verify", "--static", code=1).said
