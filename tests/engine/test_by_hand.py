"""The command that a red gives works as typed, and shows no secret."""

import re
import subprocess

import pytest

REPORT = 'echo "$LANE_ITEM|${LANE_DIR#$LANE_ROOT}|${PWD#$LANE_ROOT}|$A|${B-unset}|$*"; test -d "$LANE_OUT"; cat'


def typed(command, folder):
    done = subprocess.run(["bash", "-c", command], cwd=folder, input="typed", capture_output=True, text=True)
    assert not done.stderr
    return done.stdout


@pytest.mark.parametrize(
    "run",
    [
        "{command: [sh, report.sh, $LANE_ITEM, 'x=${env:B}', '$HOME *', '']}",
        "{command: sh report.sh plain}",
        """{command: "cat <<'E'\\n  it's \\\\n $A\\nE\\nsh report.sh \\"$LANE_ITEM\\" | tr a b"}""",
        "{command: 'false | sh report.sh', shell: sh}",
        "{command: [sh, $LANE_ROOT/report.sh], cwd: sub, stdin: in.txt, env: {A: '${env:B} $LANE_ITEM', B: null}}",
        "{command: [sh, report.sh], inherit_env: [A]}",
        "{command: cat own.txt; echo x >> own.txt, workspace: sub}",
        "{command: [cat, $LANE_OUT_build/made], needs: [build]}",
    ],
)
def test_it_prints_what_the_run_did(project, monkeypatch, run):
    monkeypatch.setenv("A", "one")
    monkeypatch.setenv("B", "two  words")
    project.write("report.sh", REPORT)
    project.write("in.txt", "input\n")
    project.write("sub/own.txt", "own\n")
    project.lane(
        "runs: {build: {command: 'echo made > $LANE_OUT/made'}}\n"
        f"""cases: [{{id: a, for_each: ["it's a"], check: text, equals: other, run: {run}}}]"""
    )
    project.commit()
    [case] = project.run().values()
    assert "\n" not in case.command and str(project.root) not in case.command
    assert typed(case.command, project.root) == project.read(case.kept["output"])
    assert project.read("sub/own.txt") == "own\n"


def test_it_works_from_the_folder_where_it_was_printed(project):
    project.write("sub/word", "found\n")
    project.lane("cases: [{id: a, check: text, equals: other, run: {command: cat sub/word}}]")
    said = project.cli("run", cwd=project / "sub", code=1).out
    assert typed(re.search("command: (.*)", said)[1], project / "sub") == "found\n"


def test_a_secret_stays_a_variable_and_one_in_the_spec_is_not_quoted(project, monkeypatch):
    monkeypatch.setenv("TOKEN", "sword'fish-123")
    project.lane("""
        secrets: [TOKEN]
        cases:
          - {id: named, check: text, equals: other, run: {command: [echo, '${env:TOKEN}']}}
          - {id: written, check: text, equals: other, run: {command: [echo, "sword'fish-123"]}}
    """)
    ran = project.cli("run", "--json", code=1)
    assert "fish" not in ran.said
    assert typed(ran.cases["named"]["command"], project.root) == "sword'fish-123\n"


def test_it_sets_only_the_variables_that_it_or_a_file_names(project):
    project.write("say.sh", "echo $1")
    project.lane(
        "cases: [{id: a, for_each: [x], check: text, equals: other, run: {command: [sh, say.sh, $LANE_ITEM]}}]"
    )
    project.commit()
    assert project.run()["a[x]"].command == "(sh say.sh x < /dev/null)"
    project.write("untracked.sh", "echo $LANE_ITEM")
    assert project.run()["a[x]"].command == "(export LANE_ITEM=x; sh say.sh x < /dev/null)"
