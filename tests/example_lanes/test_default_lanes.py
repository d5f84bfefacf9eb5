"""The example lanes that need nothing from outside."""

import json
import sys

import pytest
from lane_copies import CORPUS, DEFAULT_LANES, ROOT, call, cli, contents, not_passed, rows, run


def test_default_lanes_pass_and_change_nothing(project):
    before = contents(project)
    done, cases = run(project, "--strict")
    assert (not_passed(cases), done.code) == ({}, 0)
    assert {lane["lane"] for lane in done.report["lanes"]} == set(DEFAULT_LANES)
    assert contents(project) == before


def test_contracts_and_pins_match_the_specs(project):
    for words in (["lint"], ["verify", "--static"]):
        done = cli(project, *words)
        assert done.code == 0, done.said


def test_generator_reproduces_the_corpus(tmp_path):
    assert call(sys.executable, CORPUS.parent / "generate.py", tmp_path).returncode == 0
    assert contents(tmp_path) == contents(CORPUS)


def test_pinned_outcomes_are_those_of_the_oracle():
    """framework_parity holds the frameworks to the oracle; this holds lanerunner to it."""
    (stored,) = (ROOT / "results/offline_replay/outputs").iterdir()
    wanted = {
        record.pop("id"): next((f"failed {stage}" for stage, outcome in record.items() if outcome == "fail"), "pass")
        for record in rows((CORPUS / "oracle.jsonl").read_text())
    }
    assert json.loads(stored.read_text()) == wanted


def test_a_bad_source_fails_only_its_own_cases(project):
    (project / "lanes/fixture_oracles/sources/page.html").write_bytes(b"<dt>Crates</dt><dd>\xff</dd>")
    done, cases = run(project, "fixture_oracles")
    assert done.code == 1
    assert set(not_passed(cases)) == {name for name in cases if name.endswith("[page.html]")} != set()


@pytest.mark.parametrize(
    ("name", "data", "code"),
    [
        ("a.txt", b"Weight (kg): nan\n", "wrong_type"),
        ("a.txt", b"Fragile: maybe\n", "wrong_type"),
        ("a.txt", b"Due: 2031-02-30\n", "wrong_type"),
        ("a.txt", b"Crates: 1\n\xff", "bad_encoding"),
        ("a.pdf", b"Crates: 1\n", "unknown_format"),
    ],
)
def test_extractor_refuses_a_source_whole(tmp_path, name, data, code):
    (tmp_path / name).write_bytes(data)
    done = call(sys.executable, ROOT / "lanes/fixture_oracles/extract.py", tmp_path / name)
    result = json.loads(done.stdout)
    assert (done.returncode, list(result), result["error"]["code"]) == (3, ["error"], code)
