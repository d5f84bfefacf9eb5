"""`init` writes a lane that pins, passes, and still notices a real change."""

import json
import os

import pytest

PREAMBLE = "import datetime, json, time, uuid\nanswer = 41\n"
PROGRAMS = {
    "json": "print(json.dumps({'answer': answer, 'at': time.time(), 'run': {'id': str(uuid.uuid4()), 'tags': []}}))",
    "jsonl": "for n in range(3): print(json.dumps({'n': n, 'answer': answer, 'at': str(datetime.datetime.now())}))",
    "text": "print(f'started {datetime.datetime.now().isoformat()}\\nanswer: {answer}\\nrun {uuid.uuid4()}')",
}


@pytest.mark.parametrize("kind", PROGRAMS)
def test_volatile_parts_are_left_out_and_results_are_not(project, kind):
    project.write("report.py", PREAMBLE + PROGRAMS[kind])
    project.cli("init", "t", "--", "python3", project / "report.py")
    assert "$LANE_ROOT/report.py" in project.read("lanes/t/cases.yaml")
    assert str(project.root) not in project.read("lanes/t/contract.md")
    project.cli("lint")
    project.cli("pin", "t", "--allow-infra")
    assert project.run()["output_is_pinned"].status == "pass"
    project.replace("report.py", "41", "42")
    changed = project.run()["output_is_pinned"]
    assert changed.status == "regression" and "42" in changed.divergence


def test_a_shell_command_that_speaks_on_stderr_and_exits_with_1(project):
    project.cli("init", "t", "--exit", "1", "--", "echo 'found: \"#1\"' >&2; exit 1")
    project.cli("pin", "t", "--allow-infra")
    assert next(project.root.glob("results/t/outputs/*")).read_text() == 'found: "#1"\n'


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["t", "--", "false"], 1, "--exit 1"),
        (["t", "--", "true"], 1, "printed nothing"),
        (["t", "--", "./absent"], 1, "can't start"),
        (["t", "--", "head", "-c", "9000", "/dev/urandom"], 1, "binary"),
        (["../t", "--", "echo", "x"], 2, "can't name a lane"),
        (["t"], 2, "init NAME -- COMMAND"),
    ],
)
def test_a_refusal_leaves_nothing(project, arguments, code, cause):
    assert cause in project.cli("init", *arguments, code=code).err
    assert not list(project.root.iterdir())


def test_the_example_comes_with_its_pin_under_the_project_s_own_folder_names(project):
    project.write("lanerunner.toml", 'results = "pins"\n')
    project.cli("init", "--example", "public_demo")
    project.cli("verify", "--static")
    assert (project / "pins/public_demo.json").exists()


@pytest.mark.parametrize(
    "file", ["lanes/public_demo/cases.yml", "lanes/public_demo/showcase.py", "results/public_demo.json"]
)
def test_it_never_overwrites(project, file):
    project.write(file, "mine")
    assert "never overwrites" in project.cli("init", "--example", "public_demo", code=2).err
    assert [path.read_text() for path in project.root.rglob("*") if path.is_file()] == ["mine"]


@pytest.mark.parametrize("command", ["tar cz src", 'tar czf "$LANE_OUT/a.tgz" src', "tar cf a.tar src; echo packed"])
def test_an_archive_is_pinned_by_its_members(project, command):
    project.write("src/a.txt", "one\n")
    assert "`format: archive`" in project.cli("init", "t", "--", command).out
    project.cli("pin", "t:output_is_pinned")
    os.utime(project / "src/a.txt", (1, 1))
    assert project.run("t:output_is_pinned")["output_is_pinned"].status == "pass"
    project.write("src/a.txt", "two\n")
    assert "+two" in project.run("t:output_is_pinned")["output_is_pinned"].divergence


def test_a_shell_word_that_the_users_shell_passed_on_is_an_argument(project):
    project.cli("init", "t", "--", "echo", "|", "a")
    project.cli("pin", "t:output_is_pinned")
    assert next(project.root.glob("results/t/outputs/*")).read_text() == "| a\n"


def test_a_transcript_is_offered_and_works_as_written(project):
    assert "`stream: all`" in project.cli("init", "t", "--", "echo out; echo err >&2").out
    project.replace("lanes/t/cases.yaml", "# - {id: transcript", "- {id: transcript")
    project.cli("pin", "t:transcript_is_pinned")
    assert "err" in next(project.root.glob("results/t/outputs/transcript*")).read_text()


def test_keys_that_hold_the_root_or_vary_are_redacted(project):
    project.write("r.py", "import json, os, uuid\nprint(json.dumps({os.getcwd(): {str(uuid.uuid4()): 41}}))")
    project.cli("init", "t", "--", "python3", "r.py")
    project.cli("pin", "t:output_is_pinned")
    assert json.loads(next(project.root.glob("results/t/outputs/*")).read_text()) == {"<root>": {"<id>": 41}}


def test_it_replaces_neither_a_dangling_link_nor_what_the_command_wrote(project):
    (project / ".lanerunner").mkdir(exist_ok=True)
    (project / ".lanerunner/cases.schema.json").symlink_to("../elsewhere")
    project.cli("init", "a", "--", "echo", "x")
    assert not (project / "elsewhere").exists()
    project.cli("init", "t", "--", "mkdir -p lanes/t; echo mine | tee lanes/t/contract.md", code=2)
    assert project.read("lanes/t/contract.md") == "mine\n"


def test_it_adds_only_the_lane_to_the_repository_and_lint_refreshes_the_schema(project):
    project.commit()
    project.cli("init", "t", "--", "echo", "x")
    added = project.git("ls-files", "--others", "--exclude-standard").split()
    assert added == ["lanes/t/cases.yaml", "lanes/t/contract.md"]
    project.cli("init", "--example", "public_demo")
    schema = project.cli("lint", "--schema").out
    for lane in ("t", "public_demo"):
        place = project.read(f"lanes/{lane}/cases.yaml").partition("$schema=")[2].partition("\n")[0]
        assert project.read(f"lanes/{lane}/{place}") == schema
    project.write(".lanerunner/cases.schema.json", "{}")
    project.lane("cases: [{id: a}]")
    project.cli("lint", code=2)
    assert project.read(".lanerunner/cases.schema.json") == schema


def test_an_output_that_is_only_the_root_is_steady(project):
    project.cli("init", "t", "--", "pwd")
    assert "warning" not in project.cli("pin", "t").out


def test_the_root_is_known_inside_a_file_url(project):
    project = type(project)(project / "my café (1)")
    project.write("r.py", "import pathlib\nprint('at', pathlib.Path('r.py').resolve().as_uri())")
    project.lane("cases: [{id: a, check: sha_pin, run: {command: python3 r.py}}]", name="plain")
    assert "the project's own path" in project.cli("pin", "plain").out
    project.cli("init", "t", "--", "python3", "r.py", (project / "r.py").as_uri())
    assert "file://$LANE_ROOT/r.py" in project.read("lanes/t/cases.yaml")
    assert "warning" not in project.cli("pin", "t").out
    assert next(project.root.glob("results/t/outputs/*")).read_text() == "at file://<root>/r.py\n"


def test_the_trials_have_the_project_s_defaults(project):
    project.write("lanerunner.toml", '[defaults.env]\nWORD = "ink"\n')
    project.cli("init", "t", "--", "printenv", "WORD")
