"""Kept answers, and `--reuse`."""

import json
import shutil
import signal

import pytest
from harness import PLAIN_HTTP, wait_until

BOT = """
    import json, os, sys, time

    def ask(row):
        with open("calls", "a") as log:
            log.write("x\\n")
        if row["q"] == os.environ.get("FAILS"):
            raise OSError("no answer")
        if row["q"] == os.environ.get("HANGS"):
            time.sleep(60)
        return row["q"].upper()

    async def ask_async(row):
        return ask(row)

    def noisy(row):
        return [ask(row), os.urandom(8).hex()]

    def leak(row):
        return ask(row) if row["q"] == "ab" else ask(row) + os.environ["TOKEN"]

    def count(row):
        return len(ask(row))

    def served(row):
        import plain_http

        ask(row)
        return plain_http.get(os.environ["LANE_PORT_api"], f"/{row['q']}.txt")[1]

    if __name__ == "__main__":
        print(ask(json.load(sys.stdin)), end="")
"""
RIGHT = "check: rows, stages: {name: right, expect: {path: $.score, equals: true}}"


def write_rows(project, *questions):
    project.write("rows.jsonl", "".join(json.dumps({"q": question}) + "\n" for question in questions))


def write_lane(project, way="call: 'bot:ask'", case=RIGHT, head=""):
    run = f"{{{way}, each: rows.jsonl, scorer: 'grading:grade'}}"
    project.lane(f"{head}\nruns: {{r: {run}}}\ncases: [{{id: a, run: r, {case}}}]")


@pytest.fixture
def bot(project):
    project.write("bot.py", BOT)
    project.write("grading.py", "def grade(row): return row['output'] == row['input']['q'].upper()\n")
    project.write(".gitignore", "calls\n__pycache__/\n")
    write_rows(project, "ab", "cd")
    write_lane(project)
    project.commit()
    return project


def calls(project, *arguments, **options):
    """How many rows a command called, and what it said."""
    project.write("calls", "")
    said = project.cli(*arguments, **options).said
    return len(project.read("calls").split()), said


def kept_text(project):
    return "".join(file.read_text() for file in (project / ".lanerunner/answers").rglob("*.jsonl"))


@pytest.mark.parametrize("way", ["call: 'bot:ask'", "call: 'bot:ask_async', parallel: 2", "command: [python3, bot.py]"])
def test_only_rows_without_a_good_answer_are_called(bot, way):
    write_lane(bot, way)
    assert calls(bot, "run", env={"FAILS": "cd"}, code=1)[0] == 2
    write_rows(bot, "new", "ab", "cd", "ab")
    count, said = calls(bot, "run", "--reuse")
    assert (count, "the run r reused 1 of 4 answers" in said) == (3, True)
    assert calls(bot, "run", "--reuse")[0] == 0
    assert calls(bot, "run")[0] == 4


def test_answers_outlive_the_lanes_own_files_and_a_commit(bot):
    bot.cli("pin", "t")
    bot.write("lanes/t/contract.md", "# Other words\n")
    write_lane(bot, "call: 'bot:ask', parallel: 2, timeout: 1m", "check: assert, expect: {path: '$[*].score', min: 7}")
    bot.write("grading.py", "def grade(row): return 7\n")
    bot.commit()
    assert calls(bot, "pin", "t", "--reuse", "--reason", "another scale")[0] == 0


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda bot: bot.write("prompt.txt", "new"), "prompt.txt changed"),
        (lambda bot: (bot.write("bot.py", BOT + "\n"), bot.commit()), "bot.py changed"),
        (lambda bot: write_lane(bot, "call: 'bot:ask', env: {A: b}"), "the run, or a variable"),
    ],
)
def test_answers_lapse(bot, change, said):
    bot.cli("run")
    change(bot)
    count, output = calls(bot, "run", "--reuse")
    assert (count, f"reused 0 of 2 answers: {said}" in output) == (2, True)


def test_answers_lapse_with_a_variable_that_the_run_names(bot):
    write_lane(bot, "call: 'bot:ask', env: {M: '${env:MODEL}'}")
    bot.cli("run", env={"MODEL": "example-small"})
    assert "example-small" not in kept_text(bot)
    assert calls(bot, "run", "--reuse", env={"MODEL": "example-large"})[0] == 2


def test_a_decimal_score_is_a_number_and_a_decimal_answer_is_text(bot):
    bot.write("money.py", "from decimal import Decimal\ndef ask(row): return Decimal('0.10')\n")
    bot.write("grading.py", "from decimal import Decimal\ndef grade(row): return Decimal(row['output'])\n")
    mean = "{path: '$[*].score', aggregate: mean, equals: 0.1}"
    write_lane(bot, "call: 'money:ask'", f"check: assert, expect: [{mean}, {{path: '$[*].output', equals: '0.10'}}]")
    assert bot.run()["a"].status == "pass"
    bot.write("grading.py", "from decimal import Decimal\ndef grade(row): return {'f1': [Decimal('0.1')]}\n")
    bot.replace("lanes/t/cases.yaml", ".score", ".score.f1[0]")
    assert bot.run()["a"].status == "pass"


def test_answers_lapse_with_a_scorer_that_shares_the_functions_module(bot):
    bot.write("grading.py", "from bot import ask\n" + bot.read("grading.py"))
    write_lane(bot, "call: 'grading:ask'")
    bot.cli("run")
    bot.write("grading.py", bot.read("grading.py") + "\n")
    assert calls(bot, "run", "--reuse")[0] == 2


def test_outside_git_answers_are_reused_until_a_file_changes(bot):
    shutil.rmtree(bot / ".git")
    bot.write("env/pyvenv.cfg", "")
    bot.run()
    bot.write("env/lib/package.py", "")
    write_rows(bot, "ab", "cd", "ef")
    assert calls(bot, "run", "--reuse")[0] == 1
    bot.write("prompts/new.txt", "new")
    count, said = calls(bot, "run", "--reuse")
    assert (count, "prompts/new.txt changed" in said) == (3, True)


def test_answers_lapse_with_the_rows_of_a_run_that_theirs_needs(bot):
    bot.write("documents.jsonl", "1\n")
    bot.lane(f"""
        runs:
          index: {{command: cat, each: documents.jsonl}}
          r: {{call: 'bot:ask', each: rows.jsonl, scorer: 'grading:grade', needs: index}}
        cases: {{id: a, run: r, {RIGHT}}}
    """)
    bot.run()
    assert calls(bot, "run", "--reuse")[0] == 0
    bot.write("documents.jsonl", "2\n")
    assert calls(bot, "run", "--reuse")[0] == 2


def test_answers_lapse_with_a_module_that_git_ignores(bot):
    bot.write(".gitignore", "calls\nlocal.py\n")
    bot.write("local.py", "from bot import ask\n")
    write_lane(bot, "call: 'local:ask'")
    bot.run()
    bot.write("local.py", "from bot import count as ask\n")
    assert calls(bot, "run", "--reuse", code=1)[0] == 2


def test_answers_lapse_with_a_variable_of_a_shell_command(bot):
    write_lane(bot, "command: 'python3 bot.py --model $MODEL'")
    bot.cli("run", env={"MODEL": "example-small"})
    assert calls(bot, "run", "--reuse", env={"MODEL": "example-large"})[0] == 2


def test_each_repeat_reuses_its_own_answers_until_the_first_is_new(bot):
    write_lane(bot, case=f"{RIGHT}, key: $.input.q, worse_by: 5%")
    assert calls(bot, "pin", "t")[0] == 4
    count, said = calls(bot, "pin", "t", "--reuse")
    assert (count, "reused 4 of 4 answers in 2 executions" in said, "warning" in said) == (0, True, False)
    bot.run()
    assert calls(bot, "pin", "t", "--reuse")[0] == 2


def test_a_forbidden_file_is_not_hidden_by_reuse(bot):
    bot.lane("""
        cases: {id: a, check: tree, run: {command: touch $LANE_OUT/x.tmp, each: rows.jsonl}, forbidden: $LANE_OUT/*.tmp}
    """)
    assert bot.run()["a"].status == "regression"
    assert "x.tmp" in bot.cli("run", "--reuse", code=1).out


def test_a_kept_answer_never_confirms_itself(bot):
    write_lane(bot, "call: 'bot:noisy'", "check: sha_pin")
    bot.cli("run", code=1)
    count, said = calls(bot, "pin", "t", "--reuse", code=1)
    assert (count, "not pinned" in said) == (2, True)
    assert calls(bot, "pin", "t", "--reuse", code=1)[0] == 0
    assert "doesn't go with --reuse" in bot.cli("pin", "t", "--reuse", "--from-last", code=2).err


def test_verify_never_reuses(bot):
    bot.cli("pin", "t")
    bot.commit()
    assert calls(bot, "verify")[0] == 0  # its own tree has the log
    assert calls(bot, "run", "--reuse")[0] == 0
    assert calls(bot, "verify", "--allow-dirty")[0] == 2
    bot.cli("verify", "--reuse", code=2)


@pytest.mark.parametrize(
    ("case", "said"),
    [
        ("check: budget, wall: 10m", "a budget measures it"),
        ("check: text, stream: stderr, allow_empty: true, not_contains: x", "a case reads its files or its stderr"),
    ],
)
def test_a_run_that_is_judged_on_more_than_its_answers_is_executed(bot, case, said):
    write_lane(bot, case=case)
    bot.cli("run")
    count, output = calls(bot, "run", "--reuse")
    assert (count, said in output) == (2, True)


def test_answers_outlive_an_interrupt_and_a_failing_scorer(bot):
    write_rows(bot, "ab", "cd", "ef")
    write_lane(bot, "call: 'bot:ask', parallel: 2")
    with bot.start("run", env={"HANGS": "ab"}) as process:
        wait_until(lambda: '"EF"' in kept_text(bot))
        process.send_signal(signal.SIGTERM)
    grading = bot.read("grading.py")
    bot.write("grading.py", "def grade(row): raise KeyError('gold')\n")
    assert calls(bot, "run", "--reuse", code=1)[0] == 1
    bot.write("grading.py", grading)
    assert calls(bot, "run", "--reuse")[0] == 0


def test_a_run_without_any_answer_leaves_the_kept_ones(bot):
    write_rows(bot, "ab")
    bot.cli("run")
    bot.cli("run", env={"FAILS": "ab"}, code=1)
    assert calls(bot, "run", "--reuse")[0] == 0


def test_a_damaged_line_is_called_again(bot):
    bot.cli("run")
    [file] = (bot / ".lanerunner/answers").rglob("*.jsonl")
    file.write_bytes(file.read_bytes()[:-20])
    assert calls(bot, "run", "--reuse")[0] == 1


def test_an_answer_with_a_secret_is_not_kept_even_if_it_was_declared_later(bot):
    env = {"TOKEN": "example-token-12345"}
    case = "check: assert, expect: {path: '$[*].output', count: 2}"
    write_lane(bot, "call: 'bot:leak', parallel: 2", case)
    bot.cli("run", env=env)
    write_lane(bot, "call: 'bot:leak', parallel: 2", case, "secrets: [TOKEN]")
    count, said = calls(bot, "run", "--reuse", "-v", env=env)
    assert count == 1
    assert env["TOKEN"] not in kept_text(bot) + said


def test_rows_that_are_needles_stay_off_the_disk_and_are_reused(bot):
    write_rows(bot, "a question of the holdout", "another one of its questions")
    bot.lane("""
        cases:
          - {id: unseen, check: disjoint, file: bot.py, needles: {file: rows.jsonl, select: "$[*].q"}}
          - {id: a, check: assert, run: {call: "bot:count", each: rows.jsonl}, expect: {path: "$[*].output", min: 9}}
    """)
    bot.cli("run")
    assert "question" not in kept_text(bot)
    assert calls(bot, "run", "--reuse")[0] == 0


def test_with_a_service_shards_and_audit(bot):
    bot.write("plain_http.py", PLAIN_HTTP)
    bot.write("serve.py", "import plain_http\nplain_http.serve(lambda path: (200, open(f'.{path}').read()))")
    bot.write("ab.txt", "AB")
    bot.write("cd.txt", "CD")
    run = "{call: 'bot:served', each: rows.jsonl, needs: api, parallel: 2, retry: '503', scorer: 'grading:grade'}"
    bot.lane(f"""
        runs:
          api: {{command: [python3, -S, serve.py], ready: {{port: true}}}}
        cases:
          - {{id: a, run: {run}, {RIGHT}}}
          - {{id: b, run: {run}, {RIGHT}}}
        controls:
          - {{id: wrong, edit: {{file: cd.txt, write: XX}}, fails: [a, b]}}
    """)
    bot.commit()
    assert sum(calls(bot, "run", "--shard", part)[0] for part in ("1/2", "2/2")) == 4
    bot.cli("audit")
    assert [calls(bot, "run", "--reuse", "--shard", part)[0] for part in ("1/2", "2/2")] == [0, 0]


@pytest.mark.parametrize(
    ("way", "head"), [("call: 'bot:ask', inherit_env: [MODEL]", ""), ("call: 'bot:ask'", "requires: {env: MODEL}")]
)
def test_answers_lapse_with_a_variable_that_is_inherited_or_required(bot, way, head):
    write_lane(bot, way, head=head)
    bot.cli("run", env={"MODEL": "example-small"})
    assert calls(bot, "run", "--reuse", env={"MODEL": "example-large"})[0] == 2


def test_a_run_that_another_needs_is_executed(bot):
    bot.lane("""
        runs: {load: {command: echo x >> calls, each: rows.jsonl}}
        cases: {id: a, check: text, run: {needs: load, command: echo a}, equals: a}
    """)
    bot.run()
    count, said = calls(bot, "run", "--reuse")
    assert (count, "another run needs it" in said) == (2, True)
