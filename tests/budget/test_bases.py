"""Which commit a case races, and with what limit. Each case's time is what app.sh prints, so its races are certain."""

import json
import shutil

import pytest
from harness import REPOSITORY, Sandbox, clean_environment

FIXTURES = REPOSITORY / "tests/fixtures"
KEYS = "slower_by: 10%, rounds: 2, reported: {path: $, unit: ms}"
CASE = f"{{id: a, check: budget, run: {{command: [sh, app.sh]}}, {KEYS}}}"


def takes(project, time):
    project.write("app.sh", f"echo {time}")
    return project.commit(f"takes {time}")


def pin(project, *flags):
    project.cli("pin", "t", *flags)
    return project.commit("pin")


def accept(project, time):
    takes(project, time)
    return pin(project, "--reference", "--reason", "checks more")


def judged(project, *flags, status, **options):
    case = project.cli("run", "--json", *flags, code=None, **options).cases["a"]
    assert case["status"] == status, case["divergence"]
    return case


def raced(case):
    return case["details"]["race"]["commit"], case["details"]["race"]["limit"]


def squash(project):
    project.git("checkout", "-q", "main")
    project.git("merge", "-q", "--squash", "pr")
    squashed = project.commit("squashed")
    project.git("branch", "-qD", "pr")
    project.git("reflog", "expire", "--expire=now", "--all")
    project.git("gc", "-q", "--prune=now")
    return squashed


@pytest.fixture(scope="module")
def pinned_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pinned")
    with pytest.MonkeyPatch.context() as monkeypatch:
        clean_environment(monkeypatch, folder)
        project = Sandbox(folder / "project")
        project.lane(f"cases: [{CASE}]")
        project.measured = takes(project, 100)
        project.base = pin(project)
        project.git("checkout", "-qb", "pr")
    return project


@pytest.fixture
def branch(project, pinned_once):
    """On the branch `pr`. `measured` is the commit that takes 100 ms, and `base` the one after it with the pin."""
    shutil.copytree(pinned_once.root, project.root, dirs_exist_ok=True)
    project.measured, project.base = pinned_once.measured, pinned_once.base
    return project


@pytest.fixture
def new_benchmark(project):
    """On the branch `pr`, which adds the lane and its program."""
    project.write("README", "")
    project.commit()
    project.git("checkout", "-qb", "pr")
    project.lane(f"cases: [{CASE}]")
    project.write("app.sh", "echo 100")
    project.cli("pin", "t")
    return project


def test_a_slowdown_that_is_committed_with_the_pin_is_red(project):
    project.lane(f"cases: [{CASE}]")
    measured = takes(project, 100)
    project.cli("pin", "t")
    takes(project, 200)
    case = judged(project, status="over_budget")
    assert raced(case) == (measured, 1.1)
    assert case["divergence"].endswith("\nfiles that differ: app.sh") and case["details"]["race"]["files"] == ["app.sh"]


def test_an_accepted_slowdown_outlives_a_squash_and_a_renamed_lane(branch):
    accept(branch, 150)
    takes(branch, 160)
    squash(branch)
    for old, new in (("lanes/t", "lanes/u"), ("results/t", "results/u"), ("results/t.json", "results/u.json")):
        branch.git("mv", old, new)
    branch.commit()
    assert raced(judged(branch, status="pass")) == (branch.base, 1.65)
    takes(branch, 170)
    assert "the reference, which is 50% slower" in judged(branch, status="over_budget")["divergence"]


def test_a_gain_is_held_too_and_the_bisect_for_its_loss_works(branch):
    takes(branch, 50)
    pin(branch, "--reference")
    culprit = takes(branch, 80)
    branch.commit()
    case = judged(branch, status="over_budget")
    assert raced(case) == (branch.base, 0.55)
    step = case["next_step"].partition("lanerunner ")[2].partition(";")[0]
    assert branch.cli(*step.split()).out.split()[-1] == culprit


def test_bisect_races_the_good_end_allows_what_was_accepted_and_prints_ratios(branch):
    accept(branch, 150)
    culprit = takes(branch, 200)
    takes(branch, 210)
    said = branch.cli("bisect", "t:a", "--good", branch.base).out
    assert said.split()[-1] == culprit
    assert f"takes 200 (100% slower than {branch.base[:7]}" in said and f"(50% slower than {branch.base[:7]}" in said


def test_against_races_the_merge_base(branch):
    takes(branch, 105)
    branch.git("checkout", "-q", "main")
    takes(branch, 50)
    branch.git("checkout", "-q", "pr")
    assert raced(judged(branch, "--against", "main", status="pass")) == (branch.base, 1.1)


def test_against_allows_what_the_branch_has_accepted_and_no_more(branch):
    accept(branch, 150)
    assert "checks more" in branch.cli("run", "--against", "main").out
    takes(branch, 170)
    assert raced(judged(branch, "--against", "main", status="over_budget")) == (branch.base, 1.65)


def test_against_allows_what_was_accepted_on_the_default_branch_itself(branch):
    branch.git("checkout", "-q", "main")
    accept(branch, 150)
    assert "checks more" in branch.cli("run", "--against", branch.base).out
    takes(branch, 170)
    judged(branch, "--against", branch.base, status="over_budget")


@pytest.mark.parametrize("arguments", [["t"], ["t:a"], ["t", "--reference"]])
def test_a_deleted_reference_is_measured_again_only_with_a_reason(branch, arguments):
    takes(branch, 150)
    file = branch / "results/t/reference.json"
    file.unlink()
    said = branch.cli("pin", *arguments, code=2).said
    assert "the pinned reference of a is missing" in said and '--reason "why"' in said
    assert not file.exists()
    branch.cli("pin", *arguments, "--reason", "checks more")
    assert json.loads(file.read_bytes())["cases"]["a"]["reason"] == "checks more"


def test_so_is_one_whose_file_cannot_be_read(branch):
    takes(branch, 150)
    text = branch.read("results/t/reference.json")
    branch.write("results/t/reference.json", text[:-10])
    assert '--reason "why"' in branch.cli("pin", "t", "--reference", code=2).said
    branch.cli("pin", "t", "--reference", "--reason", "checks more")


def test_a_reference_without_a_reason_accepts_nothing_under_against(branch):
    takes(branch, 150)
    (branch / "results/t/reference.json").unlink()
    (branch / "results/t.json").unlink()
    pin(branch)
    judged(branch, "--against", "main", status="over_budget")


def test_the_reason_for_renaming_a_case_accepts_no_slowdown(branch):
    takes(branch, 150)
    branch.replace("lanes/t/cases.yaml", "id: a", "id: b")
    pin(branch, "--reason", "a better name")
    assert branch.cli("run", "--json", "--against", "main", code=1).statuses == {"b": "over_budget"}


def test_an_edited_case_still_races_its_reference(branch):
    branch.replace("lanes/t/cases.yaml", "app.sh]", "app.sh, --more]")
    ran = branch.cli("run", "--json", code=1)
    assert raced(ran.cases["a"]) == (branch.measured, 1.1) and ran.report["problems"]
    takes(branch, 150)
    assert "50% slower" in branch.cli("pin", "t", "--reason", "another flag", code=1).said


def test_a_new_benchmark_is_skipped_until_committed_and_then_races_its_own_code(new_benchmark):
    assert "not committed yet" in judged(new_benchmark, status="skipped")["divergence"]
    first = new_benchmark.commit()
    assert raced(judged(new_benchmark, "--against", "main", status="pass")) == (first, 1.1)
    takes(new_benchmark, 120)
    judged(new_benchmark, "--against", "main", status="over_budget")


@pytest.mark.parametrize("kind", ["branch", "new_benchmark"])
def test_a_pull_request_is_green_as_ci_checks_it_out(request, tmp_path, kind):
    """CI judges a merge of the branch into a base that has moved on, with no local branch and no origin/HEAD."""
    project = request.getfixturevalue(kind)
    if kind == "branch":
        accept(project, 150)
    project.commit()
    project.git("checkout", "-q", "main")
    project.write("notes", "other work")
    project.commit()
    project.git("init", "-q", str(clone := tmp_path / "clone"))
    for step in (
        ("fetch", "-q", str(project.root), "+refs/heads/*:refs/remotes/origin/*"),
        ("checkout", "-q", "--detach", "origin/main"),
        ("merge", "-q", "--no-edit", "origin/pr"),
    ):
        project.git("-C", str(clone), *step)
    judged(project, "--changed", "origin/main", "--against", "origin/main", status="pass", cwd=clone)


def test_the_measured_code_may_be_committed_after_its_reference(new_benchmark):
    new_benchmark.git("add", "lanes", "results")
    new_benchmark.git("commit", "-qm", "the pin alone")
    with_code = new_benchmark.commit()
    takes(new_benchmark, 101)
    assert raced(judged(new_benchmark, status="pass"))[0] == with_code


def test_a_reference_whose_code_no_commit_holds_is_unchecked_until_it_is_measured_again(new_benchmark):
    new_benchmark.commit()
    takes(new_benchmark, 300)
    squash(new_benchmark)
    case = judged(new_benchmark, status="error")
    assert "no commit holds the code" in case["divergence"] and "pin t --reference" in case["next_step"]
    new_benchmark.cli("pin", "t", code=1)
    pin(new_benchmark, "--reference")
    judged(new_benchmark, status="pass")


def test_an_old_case_that_cannot_run_at_the_base_is_an_error(branch):
    branch.git("mv", "app.sh", "new.sh")
    branch.replace("lanes/t/cases.yaml", "app.sh", "new.sh")
    pin(branch, "--reason", "moved", "--reference")
    squash(branch)
    branch.git("mv", "new.sh", "newer.sh")
    branch.replace("lanes/t/cases.yaml", "new.sh", "newer.sh")
    assert "`inputs`" in judged(branch, "--against", "HEAD", status="error")["next_step"]


def test_a_lane_that_was_pinned_before_git_init_races_the_code_that_it_measured(project):
    project.lane(f"cases: [{CASE}]")
    project.write(".gitignore", "notes")
    project.write("notes", "")
    project.write("app.sh", "echo 100")
    project.cli("pin", "t")
    assert not (project / ".git").exists()
    first = project.commit()
    assert raced(judged(project, status="pass")) == (first, 1.1)
    project.write("app.sh", "echo 300")
    project.git("commit", "-qa", "--amend", "--no-edit")
    assert "no commit holds the code" in judged(project, status="error")["divergence"]


def test_without_a_reference_it_is_an_error_unless_a_commit_is_named(project):
    project.lane(f"cases: [{CASE}]")
    takes(project, 100)
    assert "lanerunner pin t" in judged(project, status="error")["next_step"]
    judged(project, "--against", "HEAD", status="pass")


def test_a_git_that_fails_is_an_error_that_quotes_it(branch):
    case = judged(branch, status="error", env={"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"})
    assert "dubious ownership" in case["divergence"]


@pytest.mark.parametrize("damage", [{"commit": "--all"}, {"factors": {"reported": "2"}}, {"factors": 2}, {"code": 1}])
def test_a_damaged_base_is_an_error_that_a_new_reference_mends(branch, damage):
    stored = json.loads(branch.read("results/t/reference.json"))
    stored["cases"]["a"] |= damage
    branch.write("results/t/reference.json", json.dumps(stored))
    assert "is damaged" in judged(branch, status="error")["divergence"]
    pin(branch, "--reference", "--reason", "the old one was damaged")
    judged(branch, status="pass")


def test_a_partial_clone_that_cannot_fetch_is_an_error(branch, tmp_path):
    takes(branch, 300)
    branch.git("config", "uploadpack.allowFilter", "true")
    branch.git("clone", "-q", "--filter=blob:none", f"file://{branch.root}", str(clone := tmp_path / "clone"))
    branch.git("-C", str(clone), "remote", "set-url", "origin", str(tmp_path / "gone"))
    assert "git" in judged(branch, status="error", cwd=clone)["divergence"]


@pytest.fixture
def of_0_2(project):
    shutil.copytree(FIXTURES / "reference_0.2", project.root, dirs_exist_ok=True)
    return project


def test_a_reference_of_0_2_races_the_commit_with_its_code(of_0_2):
    first = of_0_2.commit()
    takes(of_0_2, 14)
    assert raced(judged(of_0_2, status="pass")) == (first, 1.5)
    takes(of_0_2, 16)
    judged(of_0_2, status="over_budget")


def test_a_reference_of_0_2_that_came_with_other_code_is_unchecked(of_0_2):
    takes(of_0_2, 30)
    assert "pin t --reference" in judged(of_0_2, status="error")["next_step"]


def test_a_reference_of_0_1_keeps_its_commit(of_0_2):
    stored = json.loads((FIXTURES / "pin_v1/results/v1/reference.json").read_bytes())
    of_0_2.write("results/t/reference.json", json.dumps(stored | {"cases": {"a": stored["cases"]["time"]}}))
    first = takes(of_0_2, 30)
    takes(of_0_2, 40)
    assert raced(judged(of_0_2, status="pass")) == (first, 1.5)
    takes(of_0_2, 50)
    judged(of_0_2, status="over_budget")


def test_a_new_reference_records_the_ratio_that_it_prints(project, tmp_path):
    """The first rounds are clear of the limit, and the later ones, which a factor needs, give another ratio."""
    project.lane(f"cases: [{CASE.replace('rounds: 2', 'rounds: 8')}]")
    takes(project, 100)
    pin(project)
    project.git("checkout", "-qb", "pr")
    log = tmp_path / "runs"
    project.write("app.sh", f"echo >> {log}; echo $((200 + 10 * $(wc -l < {log})))")
    said = project.cli("pin", "t", "--reference", "--reason", "checks more").said
    stored = json.loads(project.read("results/t/reference.json"))["cases"]["a"]
    slower = f"{round((stored['factors']['reported'] - 1) * 100)}% slower than"
    assert f"accepts this: {slower}" in said and stored["raced"].startswith(slower)
