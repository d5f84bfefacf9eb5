"""The example evaluation lanes, run as a user would run them: in a copy, through the command line."""

import http.server
import json
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
DEFAULT_LANES = ("offline_replay", "golden_evals", "fixture_oracles", "eval_gates", "http_service")
LANES = (*DEFAULT_LANES, "framework_parity", "eval_live")
CORPUS = ROOT / "lanes/offline_replay/corpus"
GATES = ROOT / "lanes/eval_gates"
SCHEMA = ROOT / "contracts/ticket.schema.json"


def call(*command, cwd=ROOT, **variables):
    """Runs a command that can reach no endpoint or framework set up in the caller's environment."""
    bin_folder = Path(sys.executable).parent
    env = {"PATH": f"{bin_folder}{os.pathsep}{os.environ['PATH']}", "PYTHONDONTWRITEBYTECODE": "1", **variables}
    return subprocess.run(list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True, timeout=120)


def run(project, *words, **variables):
    done = call("lanerunner", "run", *words, "--json", cwd=project, **variables)
    assert done.stdout, done.stderr
    return done, {case["case_id"]: case for lane in json.loads(done.stdout)["lanes"] for case in lane["cases"]}


def not_passed(cases):
    return {name: case["status"] for name, case in cases.items() if case["status"] != "pass"}


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".lanerunner" not in path.parts)
    return {path.relative_to(folder): path.read_bytes() for path in files}


def rows(text):
    return [json.loads(line) for line in text.splitlines()]


@pytest.fixture
def project(tmp_path):
    copy = tmp_path / "project"
    (copy / "results").mkdir(parents=True)
    (copy / "contracts").mkdir()
    for schema in SCHEMA.parent.glob("*.schema.json"):
        shutil.copy(schema, copy / "contracts")
    for lane in LANES:
        shutil.copytree(ROOT / "lanes" / lane, copy / "lanes" / lane, ignore=shutil.ignore_patterns("__pycache__"))
        for path in (ROOT / "results").glob(f"{lane}*"):
            (shutil.copytree if path.is_dir() else shutil.copy)(path, copy / "results" / path.name)
    return copy


def test_default_lanes_pass_and_change_nothing(project):
    before = contents(project)
    done, cases = run(project, "--strict")
    assert (not_passed(cases), done.returncode) == ({}, 0)
    assert {lane["lane"] for lane in json.loads(done.stdout)["lanes"]} == set(DEFAULT_LANES)
    assert contents(project) == before


def test_contracts_and_pins_match_the_specs(project):
    for words in (["lint"], ["verify", "--static"]):
        done = call("lanerunner", *words, cwd=project)
        assert done.returncode == 0, done.stdout + done.stderr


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
    assert done.returncode == 1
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


def promptfoo_row(*verdicts, key="r1", **more):
    parts = [{"assertion": {"metric": metric}, "pass": passed} for metric, passed in verdicts]
    return {"vars": {"id": key}, "failureReason": 0, "gradingResult": {"componentResults": parts}, **more}


def promptfoo_report(*results):
    return {"results": {"results": results}}


def deepeval_row(*verdicts, key="r1", error=None):
    names = ("Delivered", "Json Correctness", "Exact Match", "Answer Relevancy")
    metrics = [{"name": name, "success": passed, "error": error} for name, passed in zip(names, verdicts, strict=False)]
    return {"name": key, "metrics": metrics}


def normalise(tmp_path, framework, report):
    (tmp_path / "results.json").write_text(json.dumps(report))
    return call(sys.executable, ROOT / "lanes/framework_parity/normalise.py", framework, tmp_path / "results.json")


def test_normalisers_agree_on_the_same_verdicts(tmp_path):
    reports = {
        "promptfoo": promptfoo_report(
            promptfoo_row(("task", False), ("schema", True), key="c"),
            promptfoo_row(("schema", False), ("task", True), key="b"),
            promptfoo_row(key="a", failureReason=2, error="transport: timeout"),
        ),
        "deepeval": [
            deepeval_row(False, False, False, key="a"),
            deepeval_row(True, True, False, key="c"),
            deepeval_row(True, False, True, key="b"),
        ],
    }
    for framework, report in reports.items():
        assert json.loads(normalise(tmp_path, framework, report).stdout) == [
            {"id": "a", "transport": "fail", "schema": "not_run", "task": "not_run"},
            {"id": "b", "transport": "pass", "schema": "fail", "task": "not_run"},
            {"id": "c", "transport": "pass", "schema": "pass", "task": "fail"},
        ]


@pytest.mark.parametrize(
    ("framework", "report", "says"),
    [
        ("promptfoo", promptfoo_report(), "no rows"),
        ("promptfoo", {"outputs": []}, "results"),
        ("promptfoo", promptfoo_report(promptfoo_row(("schema", True))), "for task"),
        ("promptfoo", promptfoo_report(promptfoo_row(("schema", "true"), ("task", True))), "for schema"),
        ("promptfoo", promptfoo_report(promptfoo_row(("schema", False), ("schema", True))), "repeated or unknown"),
        ("promptfoo", promptfoo_report(promptfoo_row(("schema", False), ("tone", True))), "repeated or unknown"),
        ("promptfoo", promptfoo_report(promptfoo_row(failureReason=2, error="bad template")), "bad template"),
        ("deepeval", [], "no rows"),
        ("deepeval", [deepeval_row(True, True)], "for task"),
        ("deepeval", [deepeval_row(True, None, True)], "for schema"),
        ("deepeval", [deepeval_row(True, True, True, True)], "Answer Relevancy"),
        ("deepeval", [deepeval_row(True, False, False, error="model called")], "model called"),
        ("deepeval", [deepeval_row(True, True, True)] * 2, "repeated row id"),
        ("deepeval", [deepeval_row(True, True, True, key=None)], "missing or repeated"),
    ],
)
def test_normalisers_fail_closed(tmp_path, framework, report, says):
    done = normalise(tmp_path, framework, report)
    assert (done.returncode, done.stdout) == (1, "")
    assert says in done.stderr
    assert "Traceback" not in done.stderr


def test_parity_without_the_frameworks_is_not_green(project):
    done, cases = run(project, "framework_parity")
    assert done.returncode == 1
    assert {case["status"] for case in cases.values()} == {"skipped"}


class StubHandler(http.server.BaseHTTPRequestHandler):
    """A chat endpoint that knows the holdout's answers. The server's `replies` override them, in turn."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers["Authorization"], body))
        answer = self.server.answers.get(body["messages"][-1]["content"], {})
        status, reply = self.server.replies.pop(0) if self.server.replies else completion(json.dumps(answer))
        if status:
            self.send_response(status)
            self.end_headers()
            self.wfile.write(reply.encode())

    def log_message(self, *_):
        pass


def completion(content):
    return 200, json.dumps({"choices": [{"message": {"content": content}}]})


@pytest.fixture
def stub():
    with http.server.HTTPServer(("127.0.0.1", 0), StubHandler) as server:
        server.answers = {row["input"]: row["expected"] for row in rows((GATES / "holdout.jsonl").read_text())}
        server.requests, server.replies = [], []
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def live(stub, tmp_path):
    """The variables of eval_live, with a stand-in for llama.cpp's converter."""
    converter = tmp_path / "llama.cpp/examples/json_schema_to_grammar.py"
    converter.parent.mkdir(parents=True)
    converter.write_text("print('space ::= \" \"?\\nroot ::= space')\n")
    return {"EVAL_LIVE_ENDPOINT": stub.url, "LLAMA_CPP_DIR": converter.parents[1]}


def test_adapter_sends_the_schema_and_the_ticket_but_no_label(project, stub, live):
    live["EVAL_LIVE_ENDPOINT"] += "/"
    done, _ = run(project, "eval_live", EVAL_LIVE_MODEL="tiny", EVAL_LIVE_API_KEY="made-up-key", **live)
    assert done.returncode == 0
    for (ticket, label), (path, authorization, body) in zip(stub.answers.items(), stub.requests, strict=True):
        assert body["messages"][-1]["content"] == ticket
        assert (path, authorization, body["model"]) == ("/v1/chat/completions", "Bearer made-up-key", "tiny")
        assert body["response_format"]["json_schema"]["schema"] == json.loads(SCHEMA.read_text())
        assert json.dumps(body).count(label["order"]) == 1


def test_a_failed_request_is_a_transport_error_and_a_refusal_is_none(project, stub, live):
    stub.replies += [(503, "busy"), (None, "hang up"), (200, "<html>"), (200, '{"choices": []}'), completion(None)]
    refusals = {"message": {"content": None, "refusal": "No."}}, {"message": {}, "finish_reason": "content_filter"}
    stub.replies += [(200, json.dumps({"choices": [refusal]})) for refusal in refusals]
    score = run(project, "eval_live", **live)[1]["holdout_pass_rate"]
    failed = {stage: counts["fail"] for stage, counts in score["details"]["counts"].items()}
    assert failed == {"transport": 5, "schema": 2, "task": 0}
    assert "503" in score["divergence"]


def test_an_endpoint_that_is_neither_a_url_nor_a_model_is_named(project, live):
    score = run(project, "eval_live", **{**live, "EVAL_LIVE_ENDPOINT": "localhost:8080"})[1]["holdout_pass_rate"]
    assert score["status"] == "regression"
    assert "EVAL_LIVE_ENDPOINT must be" in score["divergence"]


STAND_IN_SERVER = """#!/usr/bin/env python3
import http.server, json, sys

options = dict(zip(sys.argv[1::2], sys.argv[2::2]))
answers = {row["input"]: row["expected"] for row in map(json.loads, open(options["--model"]))}


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        ticket = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"][-1]["content"]
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"content": json.dumps(answers[ticket])}}]}).encode())


server = http.server.HTTPServer((options["--host"], int(options["--port"])), Handler)
print("server is listening", flush=True)
server.serve_forever()
"""


def test_a_model_file_is_served_by_the_lane(project, stub, live, tmp_path):
    (tmp_path / "llama-server").write_text(STAND_IN_SERVER)
    (tmp_path / "llama-server").chmod(0o755)
    live["EVAL_LIVE_ENDPOINT"] = shutil.copy(GATES / "holdout.jsonl", tmp_path / "a model.gguf")
    path = os.pathsep.join([str(tmp_path), str(Path(sys.executable).parent), os.environ["PATH"]])
    done, cases = run(project, "eval_live", "--strict", PATH=path, **live)
    assert (cases["holdout_pass_rate"]["details"]["counts"]["task"]["pass"], done.returncode) == (20, 0)
    assert stub.requests == []


@pytest.mark.parametrize(("wrong", "status"), [(0, "pass"), (4, "pass"), (5, "regression")])
def test_live_lane_holds_the_stated_rate(project, stub, live, wrong, status):
    answer = {"order": "EU-00000", "product": "lamp", "issue": "late", "action": "refund"}
    stub.replies += [completion(json.dumps(answer))] * wrong
    done, cases = run(project, "eval_live", "--strict", **live)
    score = cases["holdout_pass_rate"]
    assert (score["status"], score["details"]["counts"]["task"]["fail"]) == (status, wrong)
    assert done.returncode == (status != "pass")


@pytest.mark.parametrize("reply", [(503, "busy"), completion("no JSON")])
def test_live_lane_excuses_no_lost_or_malformed_answer(project, stub, live, reply):
    stub.replies.append(reply)
    assert not_passed(run(project, "eval_live", **live)[1]) == {"holdout_pass_rate": "regression"}


def test_a_failed_gate_sends_no_request(project, stub, live):
    (project / "lanes/eval_gates/prompts/hint.md").write_text("Prefer refund.\n")
    _, cases = run(project, "eval_live", **live)
    assert not_passed(cases) == {"prompts_are_locked": "regression", "holdout_pass_rate": "skipped"}
    assert stub.requests == []


def test_a_grammar_without_a_root_is_red(project, stub, live):
    (live["LLAMA_CPP_DIR"] / "examples/json_schema_to_grammar.py").write_text("print('not-root ::= space')\n")
    _, cases = run(project, "eval_live", **live)
    assert cases["schema_converts_to_grammar[contracts/ticket.schema.json]"]["status"] == "regression"
    assert stub.requests == []


@pytest.mark.parametrize("variable", ["LLAMA_CPP_DIR", "EVAL_LIVE_ENDPOINT"])
def test_a_missing_variable_skips_loudly_or_fails_under_strict(project, stub, live, variable):
    del live[variable]
    done = call("lanerunner", "run", "eval_live", cwd=project, **live)
    assert done.returncode == 0
    assert variable in done.stdout + done.stderr
    done, cases = run(project, "eval_live", "--strict", **live)
    assert done.returncode == 1
    assert any(case["status"] == "error" and variable in case["divergence"] for case in cases.values())
    assert stub.requests == []
