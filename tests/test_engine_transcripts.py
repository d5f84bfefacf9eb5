"""`shell`, `exit: any` and `stream: all`."""

import pytest


@pytest.mark.parametrize("command", ["false | cat", "false; true"])
def test_bash_stops_at_a_failure_that_sh_loses(project, command):
    project.lane(f"""
        cases:
          - {{id: sh, check: text, equals: "", run: {{command: "{command}"}}}}
          - {{id: bash, check: text, equals: "", run: {{command: "{command}", shell: bash}}}}
    """)
    assert [case.status for case in project.run().values()] == ["pass", "regression"]


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("exit 255", "pass"),
        ("exit 138", "pass"),
        ("no-such-tool", "regression"),
        ("/dev/null", "regression"),
        ("kill -USR1 $$", "regression"),
        ("sh -c 'kill -KILL $$'; exit $?", "regression"),
    ],
)
def test_any_exit_is_no_excuse_for_a_command_that_did_not_run_or_was_killed(project, command, status):
    project.lane(f'cases: {{id: a, check: text, equals: "", run: {{command: "{command}", exit: any}}}}')
    assert project.run()["a"].status == status


def test_the_bytes_of_a_transcript(project):
    project.lane(
        "cases: {id: a, check: sha_pin, stream: all, run: {command: echo out; printf err >&2; exit 3, exit: any}}"
    )
    project.cli("pin", "t")
    [stored] = (project / "results/t/outputs").iterdir()
    assert stored.read_bytes() == b"=== exit status\n3\n=== stdout\nout\n=== stderr (no final newline)\nerr\n"


def test_any_exit_refuses_a_signal_that_a_script_passes_on(project):
    project.write("run.sh", "sh -c 'kill -SEGV $$'\nexit $?\n")
    project.lane("cases: {id: a, check: text, run: {command: [sh, run.sh], exit: any}, not_contains: x}")
    assert "exited with 139" in project.run()["a"].divergence
