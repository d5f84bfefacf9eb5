"""`worse_by`: its decision by simulation, and a lane that uses it."""

import json
import random
import shutil
from collections import Counter

import pytest

from lanerunner.checks.rows.noise import Decision, decide

LANE = """
    cases:
      - id: a
        check: rows
        run: {call: "bot:ask", each: rows.jsonl, args: [$.n]}
        key: $.input.n
        stages: [{name: right, expect: [{path: $.output, equals: right}]}]
        %s
"""
BOT = """
    import os
    with open("executions", "a") as log:
        log.write("x")
    ROUND = os.path.getsize("executions")
    def ask(n):
        return "right" if %s else "wrong"
"""


def simulated(rng, known):
    def passes(known):
        return [(row < known) != (rng.random() < 0.02) for row in range(200)]

    pinned, today = list(map(sum, zip(passes(160), passes(160), strict=True))), [0] * 200
    for rounds in range(1, 6):
        today = list(map(sum, zip(today, passes(known), strict=True)))
        decision = decide(Counter(zip(pinned, today, strict=True)), rounds, 0.05)
        if decision is not Decision.OPEN:
            break
    return decision


@pytest.mark.parametrize(
    ("known", "right", "wrong"),
    [
        (160, Decision.INSIDE, Decision.BEYOND),
        (180, Decision.INSIDE, Decision.BEYOND),
        (139, Decision.BEYOND, Decision.INSIDE),
    ],
)
def test_repeated_looks_decide_rightly(known, right, wrong):
    rng = random.Random(known)
    decisions = Counter(simulated(rng, known) for _ in range(300))
    assert (decisions[right] >= 294, decisions[wrong]) == (True, 0)


def test_steady_rows_pass_at_the_limit_and_fail_just_beyond_it():
    assert decide({(2, 2): 95, (2, 0): 5}, 2, 0.05) is Decision.INSIDE
    assert decide({(2, 2): 94, (2, 0): 6}, 2, 0.05) is Decision.BEYOND


def test_one_execution_does_not_convict_rows_that_were_steady_in_the_pin():
    assert decide({(2, 1): 94, (2, 0): 6}, 1, 0.05) is Decision.OPEN


def set_bot(project, right):
    project.write("bot.py", BOT % right)
    shutil.rmtree(project / "__pycache__", ignore_errors=True)  # Python misses an edit of the same size and second
    project.write("executions", "")


def pinned(project, keys="worse_by: 10%", right="n < 16"):
    project.lane(LANE % keys)
    project.write("rows.jsonl", "".join(f'{{"n": {n}}}\n' for n in range(20)))
    set_bot(project, right)
    project.cli("pin", "t")


def test_a_fall_is_red_with_both_answers_and_is_pinned_with_a_reason(project):
    pinned(project)
    assert project.read("executions") == "xx"
    set_bot(project, "n < 19")
    assert (project.run()["a"].status, project.read("executions")) == ("pass", "x")
    set_bot(project, "n < 10")
    result = project.run()["a"]
    assert result.status == "regression"
    assert "row 10: always passed, and now fails 2 of 2 times" in result.divergence
    assert [result.details["broken"][0][key] for key in ("pinned_answer", "answer")] == ['"right"', '"wrong"']
    project.cli("pin", "t", code=2)
    project.cli("pin", "t", "--reason", "a cheaper model")
    assert project.run()["a"].status == "pass"


def test_an_interval_that_stays_open_is_an_error(project):
    pinned(project, "worse_by: 10%\n        rounds: 3", "n < 8 or (n + ROUND) % 2")
    set_bot(project, "n < 8 or (n + ROUND) % 3 == 0")
    ran = project.cli("run", "--allow-infra", "--json", code=1)
    assert (ran.statuses, project.read("executions")) == ({"a": "error"}, "xxx")
    assert "too noisy to decide" in ran.cases["a"]["divergence"]


def test_zero_lets_only_unsteady_rows_fail(project):
    pinned(project, "worse_by: 0", "n < 16 or (n == 16 and ROUND == 1)")
    set_bot(project, "n < 16")
    assert project.run()["a"].status == "pass"
    set_bot(project, "n > 0")
    assert "row 0: always passed" in project.run()["a"].divergence
    assert "needs a reason" in project.cli("pin", "t", code=2).said


def test_a_frozen_lane_refuses_a_fall(project):
    pinned(project)
    project.replace("lanes/t/cases.yaml", "cases:", "frozen: true\ncases:")
    project.cli("pin", "t")
    set_bot(project, "n < 2")
    assert "frozen" in project.cli("pin", "t", "--reason", "why", code=1).said


def test_no_key_or_answer_gives_a_secret_away(project, monkeypatch):
    secret = "hunter2-abcdefghijklmnopqrstuvwxyz"
    monkeypatch.setenv("TOKEN", secret)
    project.lane("\n    secrets: [TOKEN]" + (LANE % "worse_by: 0").replace("equals: right", "contains: right"))
    project.write("rows.jsonl", f'{{"n": "{secret}"}}\n')
    project.write("bot.py", "def ask(n):\n    return 'right' + '.' * 75 + n\n")
    project.cli("pin", "t")
    project.write("bot.py", "def ask(n):\n    return 'no' + '.' * 78 + n\n")
    ran = project.cli("run", "--json", code=1)
    assert ran.cases["a"]["details"]["broken"][0]["pinned_answer"].startswith('"right')
    stored = [file for name in ("results", ".lanerunner") for file in (project / name).rglob("*") if file.is_file()]
    assert b"hunter2" not in b"".join([ran.said.encode(), *(file.read_bytes() for file in stored)])


def test_a_red_quotes_a_rows_error_and_a_scorers_reason(project):
    project.write("rows.jsonl", '{"error": "HTTP 500"}\n{"score": {"pass": false, "reason": "no citation"}}\n')
    stage = "{name: s, expect: {path: $.score.pass, equals: true}}"
    project.lane(f"cases: {{id: a, check: rows, file: rows.jsonl, stages: [{stage}]}}")
    message = project.run()["a"].divergence
    assert ("HTTP 500" in message, "no citation" in message) == (True, True)


def test_rows_that_are_gone_have_failed(project):
    pinned(project)
    project.write("rows.jsonl", '{"n": 1}\n')
    assert "15 rows that always passed can't be found" in project.run()["a"].divergence


def test_unpinned_rows_are_an_error_and_from_last_takes_two_executions(project):
    project.lane(LANE % "worse_by: 10%")
    project.write("rows.jsonl", '{"n": 1}\n')
    project.write(".gitignore", "executions\n__pycache__\n")
    set_bot(project, "True")
    project.commit()
    assert "not pinned yet" in project.run()["a"].divergence
    project.cli("pin", "t", "--from-last")
    assert project.read("executions") == "xxx"
    project.commit()
    project.cli("verify")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("worse_by: 5%\n        pin: true", "doesn't go with"),
        ("worse_by: 0.05", "not a percentage"),
        ("worse_by: 100%", "can't fail"),
        ("rounds: 2", "needs `worse_by`"),
    ],
)
def test_mistakes(project, keys, message):
    project.lane(LANE % keys)
    assert message in project.cli("lint", code=2).said


def test_a_gain_is_called_one(project):
    pinned(project)
    set_bot(project, "n < 18")
    assert project.run()["a"].remark.startswith("a gain of 10.0 points (99% interval -8.2 to 28.2,")


@pytest.mark.parametrize(
    ("scorer", "path", "unnoticed"),
    [("", "$.output.ok", ["$[*].output.note"]), (', scorer: "bot:grade"', "$.score.ok", ["$[*].score.why"])],
)
def test_audit_lists_only_the_fields_that_no_row_is_judged_by(project, scorer, path, unnoticed):
    spec = (LANE % "worse_by: 10%").replace("args: [$.n]", f"args: [$.n]{scorer}")
    project.lane(spec.replace("$.output, equals: right", f"{path}, equals: true"))
    project.write("rows.jsonl", "".join(f'{{"n": {n}}}\n' for n in range(20)))
    project.write("bot.py", "ask = lambda n: {'ok': True, 'note': ''}\ngrade = lambda row: {'ok': True, 'why': ''}\n")
    project.cli("pin", "t")
    [lane] = json.loads(project.cli("audit", "--json").out)["lanes"]
    assert lane["outputs"][0]["unnoticed"] == unnoticed


def test_pin_records_noise_only_with_a_reason(project):
    pinned(project)
    recorded = project.read("results/t/scores.json")
    set_bot(project, "n < 15 or (n == 15 and ROUND == 1)")
    assert "nothing to change" in project.cli("pin", "t").out
    assert project.read("results/t/scores.json") == recorded
    set_bot(project, "n < 15")
    assert "needs a reason" in project.cli("pin", "t", code=2).said
    set_bot(project, "n < 15 or (n == 15 and ROUND == 1)")
    project.cli("pin", "t", "--reason", "a new model")
    assert project.run()["a"].scores[0].pinned.value == 0.775


def test_deleting_the_scores_is_no_way_around_a_reason(project):
    pinned(project)
    (project / "results/t/scores.json").unlink()
    assert "has no rows in results/t/scores.json" in project.cli("verify", "--static", code=1).said
    set_bot(project, "n < 2")
    assert "its pinned rows are missing" in project.cli("pin", "t", code=2).said
    project.cli("pin", "t", "--reason", "lost in a merge")
    project.cli("verify", "--static")


def test_rows_of_which_none_passes_hold_nothing(project):
    project.write("rows.jsonl", '{"n": 1}\n')
    project.write("bot.py", BOT % "False")
    project.lane(LANE % "worse_by: 5%")
    said = project.cli("pin", "t", code=1).out
    assert """`worse_by` can't fail; row 1: $.output: expected "right", got "wrong\"""" in said
