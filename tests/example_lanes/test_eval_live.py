"""`eval_live`, against a stand-in on loopback."""

import http.server
import json
import os
import shutil
import sys
import threading
from pathlib import Path

import pytest
from lane_copies import GATES, SCHEMA, cli, not_passed, rows, run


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
    assert done.code == 0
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
    assert (cases["holdout_pass_rate"]["details"]["counts"]["task"]["pass"], done.code) == (20, 0)
    assert stub.requests == []


@pytest.mark.parametrize(("wrong", "status"), [(0, "pass"), (4, "pass"), (5, "regression")])
def test_live_lane_holds_the_stated_rate(project, stub, live, wrong, status):
    answer = {"order": "EU-00000", "product": "lamp", "issue": "late", "action": "refund"}
    stub.replies += [completion(json.dumps(answer))] * wrong
    done, cases = run(project, "eval_live", "--strict", **live)
    score = cases["holdout_pass_rate"]
    assert (score["status"], score["details"]["counts"]["task"]["fail"]) == (status, wrong)
    assert done.code == (status != "pass")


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
    done = cli(project, "run", "eval_live", **live)
    assert done.code == 0
    assert variable in done.said
    done, cases = run(project, "eval_live", "--strict", **live)
    assert done.code == 1
    assert any(case["status"] == "error" and variable in case["divergence"] for case in cases.values())
    assert stub.requests == []
