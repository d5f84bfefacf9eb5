"""What a lane with a service is told when its output doesn't repeat itself."""

import re

import pytest
from harness import PLAIN_HTTP

SERVER = """
    import os, plain_http
    visits = 0

    def answer(path):
        global visits
        visits += path != "/"
        body = visits if path == "/count" else '{"login": "http://127.0.0.1:%s/login"}' % os.environ["LANE_PORT"]
        return 409 if path == "/create" and visits > 1 else 200, body

    plain_http.serve(answer)
"""


def lane(project, path, once, keys="check: sha_pin"):
    project.write("serve.py", SERVER)
    project.write("plain_http.py", PLAIN_HTTP)
    project.lane(f"""
        runs:
          api: {{command: [python3, -S, serve.py], ready: {{http: /}}, once: {once}}}
          get: {{needs: api, command: [python3, -S, plain_http.py, $LANE_PORT_api, {path}]}}
        cases: {{id: a, run: get, {keys}}}
    """)


@pytest.mark.parametrize(("once", "format"), [("false", "text"), ("false", "json"), ("true", "json")])
def test_the_rule_advised_for_a_port_keeps_the_rest_of_the_url(project, once, format):
    lane(project, "/api", once, keys := f"check: sha_pin, format: {format}")
    ran = project.cli("pin", "t", code=int(once == "false"))
    if once == "true":  # both executions met one service, so only the next run sees another port
        ran = project.cli("run", code=1)
    [rule] = re.findall(r"redact: \[.*\]", ran.said)
    lane(project, "/api", once, f"{keys}, {rule}")
    assert "port" not in project.cli("pin", "t", "--reason", "why").said
    assert project.run()["a"].status == "pass"
    assert "http://<service>/login" in next(project.root.glob("results/t/outputs/*")).read_text()


@pytest.mark.parametrize("check", ["sha_pin", "byte_equality"])
@pytest.mark.parametrize("path", ["/create", "/count"])
def test_a_shared_service_is_named_when_the_second_execution_meets_its_data(project, path, check):
    lane(project, path, "true", f"check: {check}")
    assert "both executions used the same api" in project.cli("pin", "t", code=1).said
    lane(project, path, "false", f"check: {check}, redact: {{pattern: $LANE_PORT_api}}")
    project.cli("pin", "t")


def test_a_service_that_is_not_ready_says_how_much_it_has_worked(project):
    lane(project, "/", "false")
    project.replace("lanes/t/cases.yaml", "[python3, -S, serve.py], ready: {", "[sleep, '99'], ready: {within: 0.2, ")
    assert re.search(r"nothing listens .*; it has used [\d.]+ ?[mµ]?s of CPU time", project.run()["a"].divergence)
