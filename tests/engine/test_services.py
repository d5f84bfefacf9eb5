"""Services: when they start, who shares one, and that none outlives the run."""

import signal
import textwrap

import pytest
from harness import PLAIN_HTTP, alive, wait_until

SERVER = """
    import os, subprocess, sys, plain_http
    child = subprocess.Popen(["sleep", "300"], start_new_session=True).pid
    with open("starts", "a") as starts:
        print(os.getpid(), child, file=starts)

    def answer(path):
        if path == "/die":
            print("out of memory", file=sys.stderr, flush=True)
            os._exit(3)
        return 503 if path == "/loading" else 200, os.getpid()

    plain_http.serve(answer)
"""
GET = "{needs: api, command: [python3, -S, plain_http.py, $LANE_PORT_api, /]}"
FIRST_PID = '$(cut -d" " -f1 starts)'
ANSWERS = f"check: text, matches: '^\\d+$', run: {GET}"


@pytest.fixture
def served(project):
    project.write("serve.py", SERVER)
    project.write("plain_http.py", PLAIN_HTTP)
    yield project
    assert not [pid for pid in starts(project, every=True) if alive(pid)]
    assert project.scratch_left() == []


def starts(project, every=False):
    pids = project.read("starts").split() if (project / "starts").exists() else []
    return pids if every else pids[::2]


def api(keys="ready: {port: true}", name="api"):
    return f"{name}: {{command: [python3, -S, serve.py], {keys}}}"


@pytest.mark.parametrize("ready", ["port: true", "http: /health", "log: ^listen"])
def test_a_run_waits_until_its_service_is_ready(served, ready, monkeypatch):
    monkeypatch.setenv("http_proxy", "http://127.0.0.1:1")
    served.lane(f"runs: {{{api(f'ready: {{{ready}}}')}}}\ncases: {{id: a, {ANSWERS}}}")
    assert served.run()["a"].status == "pass"


@pytest.mark.parametrize(("once", "count"), [("true", 1), ("false", 3)])
@pytest.mark.parametrize("jobs", [1, 2])
def test_a_service_starts_for_each_execution_or_once(served, once, count, jobs):
    runs = api(f"ready: {{port: true}}, once: {once}")
    served.lane(f"runs: {{{runs}}}\ncases: {{id: a, for_each: [x, y, z], {ANSWERS}}}")
    assert {case.status for case in served.run(jobs=jobs).values()} == {"pass"}
    assert len(starts(served)) == count


def test_a_service_stops_when_its_last_user_has_ended(served):
    served.lane(f"""
        runs: {{{api("ready: {port: true}, once: true")}}}
        cases:
          - {{id: a, {ANSWERS}}}
          - {{id: b, check: text, equals: gone, run: {{command: 'kill -0 {FIRST_PID} || echo gone'}}}}
    """)
    assert served.run()["b"].status == "pass"


def test_a_service_that_another_needs_is_the_one_that_the_run_sees(served):
    served.lane(f"""
        runs: {{{api()}, {api("ready: {port: true}, needs: api", "front")}}}
        cases: {{id: a, {ANSWERS.replace("needs: api", "needs: [front, api]")}}}
    """)
    assert served.run()["a"].status == "pass"
    assert len(starts(served)) == 2


def test_the_services_of_two_lanes_run_side_by_side(served):
    both_up = "{needs: api, timeout: 60s, command: 'until [ $(wc -l < starts) = 2 ]; do sleep 0.05; done; echo up'}"
    for name in "tu":
        runs = api("ready: {port: true}, once: true")
        served.lane(f"runs: {{{runs}}}\ncases: {{id: {name}, check: text, equals: up, run: {both_up}}}", name)
    assert [case.status for case in served.run(jobs=2).values()] == ["pass", "pass"]


def test_an_idle_service_gives_way_to_a_run_with_its_lock(served):
    served.lane(f"""
        runs: {{{api("ready: {port: true}, once: true, lock: db")}}}
        cases:
          - {{id: a, {ANSWERS}}}
          - {{id: b, check: text, equals: gone, run: {{lock: db, command: 'kill -0 {FIRST_PID} || echo gone'}}}}
          - {{id: c, {ANSWERS}}}
    """)
    assert [case.status for case in served.run().values()] == ["pass"] * 3


def test_a_service_that_is_not_ready_in_time_is_an_error_and_is_tried_once(served):
    runs = api("ready: {http: /loading, within: 3s}, once: true")
    served.lane(f"runs: {{{runs}}}\ncases: {{id: a, for_each: [x, y], {ANSWERS}}}")
    for case in served.run().values():
        assert case.status == "error"
        assert "the service api was not ready within 3s: GET /loading g" in case.divergence
        assert "its output ends" in case.divergence
    assert len(starts(served)) == 1


@pytest.mark.parametrize(
    "client", ["python3 -S plain_http.py $LANE_PORT_api /die", "python3 -S plain_http.py $LANE_PORT_api /die; sleep 1"]
)
def test_a_service_that_dies_is_a_regression_whatever_the_run_did(served, client):
    served.lane(
        f"runs: {{{api()}}}\ncases: {{id: a, check: text, not_contains: x, run: {{needs: api, command: {client}}}}}"
    )
    case = served.run()["a"]
    assert (case.status, case.cause) == ("regression", "crash")
    assert "the service api ended by itself: it exited with 3" in case.divergence
    assert "out of memory" in case.divergence


@pytest.mark.parametrize("run", ["command: exit 1", "command: sleep 60, timeout: 200ms", "command: [no-such-tool]"])
def test_a_service_is_stopped_after_a_failed_run(served, run):
    served.lane(f"runs: {{{api()}}}\ncases: {{id: a, check: text, equals: x, run: {{needs: api, {run}}}}}")
    assert served.run()["a"].status.red
    assert len(starts(served)) == 1


@pytest.mark.parametrize("ready", ["ready: {port: true}, once: true", "ready: {log: never}"])
@pytest.mark.parametrize("jobs", ["1", "2"])
def test_an_interrupt_stops_services(served, ready, jobs):
    run = "{needs: api, command: touch began; sleep 60}"
    served.lane(f"runs: {{{api(ready)}}}\ncases: {{id: a, for_each: [x, y], check: text, equals: x, run: {run}}}")
    with served.start("run", "-j", jobs) as runner:
        wait_until(lambda: starts(served) and ("never" in ready or (served / "began").exists()))
        runner.send_signal(signal.SIGTERM)
        runner.communicate(timeout=60)
    assert runner.returncode == 143


@pytest.mark.parametrize(
    ("keys", "run", "said"),
    [
        ("ready: {port: true}", "api", "a service is no case's run"),
        ("ready: {within: 1s}", GET, "give one of `http`, `port` and `log`"),
        ("ready: {http: 'http://localhost/'}", GET, "a path on the service's own port"),
    ],
)
def test_mistakes_in_a_service(served, keys, run, said):
    served.lane(f"runs: {{{api(keys)}}}\ncases: {{id: a, check: sha_pin, run: {run}}}")
    assert said in served.cli("lint", code=2).err


def with_service(project, script, keys="ready: {log: up}", use="echo ok"):
    project.write("service.py", "import os, signal, sys, time\n" + textwrap.dedent(script))
    project.lane(f"""
        runs:
          api: {{command: [python3, -S, -u, service.py], {keys}}}
          use: {{needs: api, command: '{use}'}}
        cases: {{id: a, check: text, run: use, equals: ok}}
    """)


@pytest.mark.parametrize("once", ["false", "true"])
@pytest.mark.parametrize(
    ("on_term", "status"),
    [
        ("os.kill(os.getpid(), signal.SIGUSR1)", "regression"),
        ("os.kill(os.getpid(), signal.SIGKILL)", "regression"),
        ("sys.exit(1)", "pass"),
        ("None", "pass"),
    ],
)
def test_a_service_may_die_only_of_the_signal_that_it_was_sent(project, once, on_term, status):
    script = f"signal.signal(signal.SIGTERM, lambda *_: (print('last words'), {on_term})); print('up'); time.sleep(60)"
    with_service(project, script, f"ready: {{log: up}}, once: {once}")
    case = project.run()["a"]
    assert case.status == status
    if status == "regression":
        assert "was told to stop with TERM, and was killed by signal" in case.divergence
        assert case.divergence.endswith("last words")


def test_a_shared_service_that_ends_after_its_last_run_is_a_regression(project):
    with_service(project, "open('pid', 'w').write(str(os.getpid())); print('up'); time.sleep(60)")
    project.lane("""
        runs:
          api: {command: [python3, -S, -u, service.py], ready: {log: up}, once: true}
          use: {needs: api, command: echo ok}
        cases:
          - {id: a, check: text, run: use, equals: ok}
          - {id: b, check: text, run: {command: 'kill -USR1 $(< pid); sleep 0.2'}, equals: ""}
          - {id: c, check: text, run: use, equals: ok}
    """)
    assert "the service api ended by itself" in project.run(jobs=1)["c"].divergence


def test_the_stdin_of_a_service_stays_open(project):
    with_service(project, "print('up'); sys.stdin.read()", use="sleep 0.2; echo ok")
    assert project.run()["a"].status == "pass"


@pytest.mark.parametrize("log", ["^Local: up$", r"1mLocal\x1b"])
def test_colour_codes_do_not_hide_the_ready_line(project, log):
    script = r"print('\033[1mLocal\033(B\033[m: \033]8;;x\007up'); time.sleep(60)"
    with_service(project, script, f"ready: {{log: '{log}', within: 10s}}")
    assert project.run()["a"].status == "pass"


def test_one_probe_may_take_all_of_within(project):
    script = """
        import socket
        server = socket.create_server(("127.0.0.1", int(os.environ["LANE_PORT"])))
        first, _ = server.accept()
        time.sleep(2)
        first.sendall(b"HTTP/1.0 200 OK\\r\\n\\r\\n")
        time.sleep(60)
    """
    with_service(project, script, "ready: {http: /, within: 10s}")
    assert project.run()["a"].status == "pass"
    with_service(project, script, "ready: {http: /, within: 1s}")
    assert "has not answered" in project.run()["a"].divergence


@pytest.mark.parametrize("environment", ["os.environ", "{}"])
def test_the_next_run_stops_what_a_killed_one_left_and_nothing_of_a_live_one(project, environment):
    script = f"""
        if os.fork() == 0:
            os.setsid()
        os.execve("/bin/sh", ["sh", "-c", "echo $$ >> pids; echo up; exec sleep 60"], {environment})
    """
    with_service(project, script, use="echo $$ >> pids; sleep 60")
    project.lane("cases: {id: b, check: text, run: {command: echo ok}, equals: ok}", "other")
    project.write("pids", "")
    first = project.start("run", "t")
    try:
        wait_until(lambda: len(project.read("pids").split()) == 3)
        left = project.read("pids").split()
        project.cli("run", "other")
        assert all(map(alive, left))
    finally:
        first.kill()
        first.communicate()
    assert all(map(alive, left))
    project.cli("run", "other")
    assert not any(map(alive, left))
