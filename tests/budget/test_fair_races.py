"""The two sides of a race differ in their code alone."""

import json

import pytest

from lanerunner.budget import lock_files

REPORTED = "slower_by: 10%, rounds: 2, reported: {path: $, unit: ms}"


def committed(project, run="command: [sh, app.sh]", keys=REPORTED):
    project.lane(f"cases: [{{id: a, check: budget, run: {{{run}}}, {keys}}}]")
    return project.commit()


def judged(project, status, command="run"):
    case = project.cli(command, "--json", "--against", "HEAD", code=None).cases["a"]
    assert case["status"] == status, case["divergence"]
    return case


@pytest.mark.parametrize(
    ("run", "count"),
    [("stdin: data/rows", "wc -l"), ("inputs: [data/*]", "cat data/* | wc -l")],
    ids=["stdin", "inputs"],
)
def test_both_sides_get_todays_inputs(project, run, count):
    project.write("app.sh", f"echo $((10 * $({count})))")
    project.write("data/rows", "1\n2\n3\n")
    project.write("data/more", "4\n")
    committed(project, f"command: [sh, app.sh], {run}")
    project.write("data/rows", "1\n" * 9)
    assert judged(project, "pass")["details"]["race"]["ratio"] == 1
    project.write("data/rows", "1\n")
    (project / "data/more").unlink()
    project.replace("app.sh", "10", "20")
    assert judged(project, "over_budget")["details"]["race"]["ratio"] == 2


def test_both_sides_get_todays_rows_even_if_git_ignores_them(project):
    project.write(".gitignore", "rows.jsonl\n__pycache__")
    project.write("rows.jsonl", "1\n2\n")
    project.write("work.py", "def time(row): return row")
    keys = "slower_by: 10%, rounds: 2, reported: {path: '$[*].output', unit: ms, aggregate: sum}"
    committed(project, "call: 'work:time', each: rows.jsonl", keys)
    project.write("work.py", "def time(row): return 2 * row")
    assert "reports 6ms against 3ms" in judged(project, "over_budget")["divergence"]


def test_one_cases_input_is_still_anothers_code(project):
    project.write("app.sh", "echo 10")
    case = f"check: budget, {REPORTED}, run: {{command: [sh, app.sh]"
    project.lane(f"cases: [{{id: a, {case}, inputs: [app.sh]}}}}, {{id: b, {case}}}}}]")
    project.commit()
    project.write("app.sh", "echo 20")
    assert project.cli("run", "--json", "--against", "HEAD", code=1).statuses == {"a": "pass", "b": "over_budget"}


def test_bisect_gives_every_commit_todays_inputs(project):
    commits = []
    for time in (10, 10, 20, 20):
        project.write("time", str(time))
        commits.append(project.commit())
    project.write("app.sh", "cat time")
    committed(project, "command: [sh, app.sh], inputs: [app.sh]")
    assert project.cli("bisect", "t", "--good", commits[0]).out.split()[-1] == commits[2]


def test_what_another_case_left_in_the_tree_does_not_help_todays_side(project):
    project.write(".gitignore", "cache")
    project.write("app.sh", "test -f cache && echo 10 || echo 100")
    fills = "{id: fills, check: text, run: {command: echo 1 | tee cache}, equals: '1'}"
    project.lane(f"cases: [{fills}, {{id: a, check: budget, run: {{command: [sh, app.sh]}}, {REPORTED}}}]")
    project.commit()
    project.cli("pin", "t")
    project.replace("app.sh", "100", "200")
    project.commit()
    assert project.cli("verify", "--json", code=1).statuses["a"] == "over_budget"


@pytest.mark.parametrize(
    ("test", "says"), [("-f data", "exited with 1"), ("! -f data ||", "of CPU work, where it does")]
)
def test_a_run_that_needs_what_git_ignores_names_borrow(project, test, says):
    project.write(".gitignore", "data")
    project.write("data", "")
    project.write("work.py", "import time\nwhile time.process_time() < 0.1: pass")
    project.write("app.sh", f"set -e\ntest {test}\npython3 -S work.py\necho 10")
    committed(project)
    case = judged(project, "error")
    assert says in case["divergence"] and "`borrow`" in case["next_step"]
    project.write("lanerunner.toml", "borrow = ['data']")
    judged(project, "pass")


def test_verify_notices_work_that_only_the_checkout_does(project):
    project.write(".gitignore", "data")
    project.write("data", "")
    project.write("work.py", "import time\nwhile time.process_time() < 0.1: pass")
    project.write("app.sh", "test ! -f data || python3 -S work.py; echo 10")
    committed(project)
    project.cli("pin", "t")
    project.commit()
    assert "`borrow`" in judged(project, "error", "verify")["next_step"]
    (project / "data").unlink()
    judged(project, "pass", "verify")


def test_verify_races_with_the_settings_of_the_commit(project):
    project.write("app.sh", "echo 10")
    committed(project)
    project.cli("pin", "t")
    project.commit()
    project.write("lanerunner.toml", "setup = 'false'")
    project.cli("verify", "--fresh")


def test_a_hook_races_what_is_staged(project):
    project.write("app.sh", "echo 10")
    committed(project)
    project.cli("pin", "t")
    project.commit()
    project.write("app.sh", "echo 20")
    project.git("add", "app.sh")
    project.write("app.sh", "echo 10")
    ran = project.cli("run", "--changed", "HEAD", code=1, env={"GIT_INDEX_FILE": ".git/index"})
    assert "100% slower" in ran.out


def test_a_cold_first_run_in_the_checkout_is_no_sign_of_missing_data(project, tmp_path):
    project.write("work.py", "import time\nwhile time.process_time() < 0.1: pass")
    project.write("app.sh", f"test -f {tmp_path}/warm || python3 -S work.py; touch {tmp_path}/warm; echo 10")
    committed(project)
    judged(project, "pass")


def test_both_sides_must_report_times_at_the_same_paths(project):
    project.write("app.sh", """echo '{"parse": 10, "render": 90}'""")
    committed(project, keys="slower_by: 10%, reported: {path: $.*, unit: ms, aggregate: sum}")
    project.write("app.sh", """echo '{"parse": 50}'""")
    assert "a time at $.render, where today's code gave none" in judged(project, "error")["divergence"]


def test_a_changed_lock_file_is_unchecked_until_a_reason_accepts_it(project):
    project.write("app.sh", "echo 10")
    project.write("requirements.txt", "dep==1")
    committed(project)
    project.cli("pin", "t")
    project.commit()
    project.git("checkout", "-qb", "pr")
    project.write("requirements.txt", "dep==2")
    assert "requirements.txt changed" in judged(project, "error")["divergence"]
    project.cli("pin", "t", "--reference", code=1)
    project.cli("pin", "t", "--reference", "--reason", "an upgrade")
    judged(project, "pass")
    project.cli("run")
    project.write("requirements.txt", "dep==3")
    judged(project, "error")


@pytest.mark.parametrize(
    ("file", "setup"),
    [
        ("requirements.txt", "mkdir -p deps/dep-$(cat requirements.txt).dist-info"),
        ("yarn.lock", "mkdir -p node_modules/dep; cp yarn.lock node_modules/dep/package.json"),
        ("Gemfile.lock", "mkdir -p gems/specifications; touch gems/specifications/dep-$(cat Gemfile.lock).gemspec"),
        ("composer.lock", "mkdir -p vendor/composer; cp composer.lock vendor/composer/installed.json"),
    ],
)
def test_a_changed_lock_file_is_raced_where_each_side_installs_its_own(project, file, setup):
    project.write("app.sh", "echo 10")
    project.write("lanerunner.toml", f"setup = '{setup}'")
    project.write(file, "1")
    committed(project)
    project.write(file, "2")
    judged(project, "pass")
    project.write("lanerunner.toml", "")
    assert f"{file} changed" in judged(project, "error")["divergence"]


NPM = {"version": "OWN", "packages": {"": {"version": "OWN"}, "node_modules/dep": {"version": "DEP"}}}
UV = """
[[package]]
name = "app"
version = "OWN"
source = { editable = "." }
[[package]]
name = "dep"
version = "DEP"
source = { registry = "https://example.invalid" }
"""


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("web/package-lock.json", json.dumps(NPM)),
        ("uv.lock", UV),
        ("pixi.lock", "packages: [{pypi: ./, version: vOWN, sha256: aOWN}, {pypi: 'https://x', version: vDEP}]"),
        ("bun.lock", '{"workspaces": {"": {\n  "version": "OWN",\n}},\n"packages": {"dep": ["dep@DEP"]}}'),
        ("Gemfile.lock", "PATH\n  remote: .\n  specs:\n    app (OWN)\n\nGEM\n  specs:\n    dep (DEP)\n"),
        ("composer.lock", '{"content-hash": "OWN", "packages": [{"name": "dep", "version": "DEP"}]}'),
        ("requirements/dev.txt", "# made for OWN\ndep==DEP  # via app OWN\n"),
    ],
)
def test_the_projects_own_version_does_not_count(name, text):
    def digest(own, dependency):
        return lock_files.digest_of(name, text.replace("OWN", own).replace("DEP", dependency).encode())

    assert lock_files.is_lock_file(name)
    assert digest("1", "1") == digest("2", "1") != digest("1", "2")


def test_larger_by_holds_peak_memory_beside_slower_by(project):
    project.write("work.py", "import time\nkept = b'x' * 20_000_000\ntime.sleep(0.05)\nprint(10)")
    committed(project, "command: [python3, -S, work.py]", f"larger_by: 50%, {REPORTED.replace('rounds: 2, ', '')}")
    project.cli("pin", "t")
    assert project.pin()["cases"][0]["details"]["larger_by_percent"] == 50
    judged(project, "pass")
    project.replace("work.py", "20_", "90_")
    case = judged(project, "over_budget")
    assert "% larger than" in case["divergence"] and "MiB against" in case["divergence"]
    assert case["details"]["race"]["ratio"] == 1 and case["details"]["memory_race"]["ratio"] > 2


def test_a_first_pin_on_a_slow_machine_says_what_to_do(project):
    committed(project, "command: sleep 0.1", "wall: 10ms, sensitivity: hardware")
    assert "pin on a machine that does" in project.cli("pin", "t", code=1).said
