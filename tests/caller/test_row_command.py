"""A command that is started for each row."""

import json

import pytest
from called_code import only


def test_a_command_is_started_for_each_row(project):
    project.write("r.json", '["a", "b", "c"]')
    command = """'read row; echo "$row$MARK"; [ "$row" != ''"b"'' ] || exit 3'"""
    stages = "stages: {name: ok, expect: {path: $.output, matches: '^\".\"!\\n'}}, counts: {ok: {pass: PASS}}"
    for accepted, passing in (("0", "2"), ("[0, 3]", "3"), ("any", "3")):
        run = f"run: {{command: {command}, each: r.json, env: {{MARK: '!'}}, exit: {accepted}}}"
        assert only(project, f"check: rows, {run}, key: $.input, {stages.replace('PASS', passing)}").status == "pass"
    assert only(project, "check: sha_pin, run: {command: [no-such-tool], each: r.json}").cause == "input"


@pytest.mark.parametrize("check", ["sha_pin", "equals, pin: true", "sha_pin, select: '$[*].output'"])
def test_bytes_of_a_rows_output_that_are_not_utf8_count(project, check):
    project.write("rows.jsonl", "1\n")
    project.lane(f"cases: {{id: a, check: {check}, run: {{command: [cat, out], each: rows.jsonl}}}}")
    (project / "out").write_bytes(b"caf\xe9")
    project.cli("pin", "t")
    assert project.run()["a"].status == "pass"
    (project / "out").write_bytes(b"caf\xfc")
    assert "regression" in project.cli("run", "--report", "junit=j.xml", "--report", "html=r.html", code=1).out


@pytest.mark.parametrize("locale", [{}, {"LC_CTYPE": "C"}])
def test_a_rows_command_gets_the_environment_that_any_command_gets(project, locale):
    project.write("rows.jsonl", "1\n")
    run = f"command: 'echo -n ${{LC_CTYPE-unset}}', inherit_env: [], env: {json.dumps(locale)}, each: rows.jsonl"
    expect = f"{{path: '$[0].output', equals: {locale.get('LC_CTYPE', 'unset')}}}"
    project.lane(f"cases: {{id: a, check: assert, run: {{{run}}}, expect: {expect}}}")
    assert project.run()["a"].divergence is None


def test_a_row_ends_with_its_main_process(bot):
    keys = "command: 'sleep 60 & echo -n ok', each: r.json, timeout: 20s"
    case = only(bot, f"check: assert, run: {{{keys}}}, expect: {{path: '$[*].output', equals: ok, count: 4}}")
    assert case.divergence is None


@pytest.mark.parametrize(
    "keys", ["call: 'bot:endless'", "command: 'yes', each: r.json", "command: 'yes >&2', each: r.json, parallel: 2"]
)
def test_endless_output_is_stopped_at_max_output(bot, keys):
    case = only(bot, f"check: sha_pin, run: {{{keys}, max_output: 100KiB, timeout: 30s}}")
    assert (case.status, "max_output of 100KiB" in case.divergence) == ("error", True)
