"""How rows are executed: `parallel`, `retry`, `scorer`, and rows that end or block their worker."""

import json

import pytest
from called_code import ANSWERED, WAYS, only


@pytest.mark.parametrize(("way", "scorer"), list(zip(WAYS, ["close", "close_async", "close"], strict=True)))
def test_rows_overlap_keep_their_order_and_are_scored(bot, way, scorer):
    keys = f"{way.format('overtaken')}, each: r.json, parallel: 2, scorer: 'grading:{scorer}', timeout: 30s"
    value = [{"input": n, "score": True} for n in (1, 2, 3, 4)]
    case = only(bot, f"check: equals, run: {{{keys}}}, strip: [elapsed_ms, output], value: {json.dumps(value)}")
    assert case.divergence is None


def test_large_rows_and_answers_pass_through_workers_whole(bot):
    bot.write("r.json", json.dumps([letter * 300_000 for letter in "aéc"]))
    for way, output in (("call: 'bot:same'", "equals_path: $.input"), ("command: cat", "matches: '^\".{300000}\"$'")):
        stages = f"stages: {{name: ok, expect: {{path: $.output, {output}}}}}"
        assert only(bot, f"check: rows, run: {{{way}, each: r.json, parallel: 2}}, {stages}").divergence is None


@pytest.mark.parametrize("way", WAYS)
def test_only_an_error_that_matches_is_tried_again(bot, way):
    keys = f"{way.format('refused_once')}, each: r.json, parallel: 2, retry: 'HTTP 429|^429$'"
    case = only(bot, f"check: rows, run: {{{keys}}}, {ANSWERED}, counts: {{ok: {{fail: 1}}}}")
    assert case.divergence is None
    assert sorted(bot.read("calls").split()) == ["1", "2", "2", "3", "4"]
    assert (case.remark.endswith("retried 1 row, 1 time in all"), case.warnings) == (True, ())


def test_a_row_is_tried_again_five_times_with_growing_pauses(bot):
    bot.write("r.json", "[1]")
    case = only(bot, "check: sha_pin, run: {call: 'bot:always_refused', each: r.json, retry: '429'}")
    assert "OSError: HTTP 429" in case.divergence
    pauses = list(map(float, bot.read("pauses").split()))
    assert (len(pauses), pauses) == (5, sorted(pauses))


@pytest.mark.parametrize("parallel", [1, 2])
@pytest.mark.parametrize(("scorer", "said"), [("broken", "at row 2 of 4"), ("nothing", "has no attribute 'nothing'")])
def test_a_scorer_that_raises_is_an_error(bot, parallel, scorer, said):
    keys = f"call: 'bot:same', each: r.json, parallel: {parallel}, scorer: 'grading:{scorer}'"
    case = only(bot, f"check: rows, run: {{{keys}}}, {ANSWERED}")
    assert case.status == "error"
    assert f"the scorer grading:{scorer} failed" in case.divergence
    assert said in case.divergence


def test_a_budget_counts_the_work_of_all_workers(project):
    project.write("r.json", "[1, 2]")
    project.write("work.py", "import time\ndef spin(_):\n    while time.process_time() < 0.3: pass\n")
    case = only(project, "check: budget, run: {call: 'work:spin', each: r.json, parallel: 2}, cpu: 500ms")
    assert case.status in ("over_budget", "infra")


@pytest.mark.parametrize("way", ["exit", "vanish", "abort"])
def test_a_function_that_ends_the_interpreter_names_the_row_and_keeps_the_answers(logic, way):
    logic.write("r.json", f'["paid", "{way}", "never"]')
    stages = "stages: {name: ok, expect: {path: $.output, absent: false}}, counts: {ok: {min_pass_rate: 0.1}}"
    case = only(logic, f"check: rows, run: {{call: 'logic:dies', each: r.json}}, key: $.input, {stages}")
    assert case.status == "regression"
    assert f'at row 2 of 3 in r.json, "{way}"' in case.divergence
    assert json.loads(logic.read(case.kept["output"]))["output"] == "paid"


@pytest.mark.parametrize("way", ["exit", "vanish", "die", "orphan"])
def test_a_row_that_ends_its_worker_is_named_and_later_answers_are_kept(bot, way):
    keys = f"call: 'bot:ends', each: r.json, args: [$, {way}], parallel: 2, timeout: 30s"
    case = only(bot, f"check: rows, run: {{{keys}}}, {ANSWERED}")
    assert case.status == "regression"
    assert case.divergence.startswith("at row 2 of 4 in r.json, 2, ")
    assert [json.loads(line)["output"] for line in bot.read(case.kept["output"]).splitlines()] == [1, 3, 4]


def test_a_row_that_hangs_is_named_and_the_other_answers_are_kept(bot, logic):
    """All cases wait for their timeouts at once."""
    bot.write("words.json", '["paid", "hang", "never"]')
    bot.write("many.json", json.dumps([2, 4, *[5] * 2000]))
    alone = "call: 'logic:dies', each: words.json"
    pool = "call: 'bot:ends', args: [$, hang], parallel: 2, cwd: $LANE_OUT"
    runs = {
        "alone": alone,
        "alone_scored": f"{alone}, on_timeout: score",
        "pool": f"{pool}, each: r.json",
        "pool_scored": f"{pool}, each: r.json, on_timeout: score",
        "far_ahead": f"{pool}, each: many.json",
    }
    written = [f"{{id: {name}, check: rows, run: {{{keys}, timeout: 5s}}, {ANSWERED}}}" for name, keys in runs.items()]
    bot.lane(f"cases: [{', '.join(written)}]")
    cases = bot.run(jobs=len(runs))

    def outputs(name):
        return [json.loads(line)["output"] for line in bot.read(cases[name].kept["output"]).splitlines()]

    assert (cases["alone"].status, cases["pool"].status) == ("error", "error")
    assert cases["alone"].divergence.startswith('at row 2 of 3 in words.json, "hang", ')
    assert cases["pool"].divergence.startswith("at row 2 of 4 in r.json, 2, ")
    assert (outputs("alone"), outputs("pool")) == (["paid"], [1, 3, 4])
    assert cases["alone_scored"].details["counts"]["ok"] == {"pass": 1, "fail": 2, "not_run": 0}
    assert cases["pool_scored"].details["counts"]["ok"] == {"pass": 3, "fail": 1, "not_run": 0}
    assert len(outputs("far_ahead")) == 255
