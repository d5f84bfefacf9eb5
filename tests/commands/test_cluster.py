"""`--scheduler`, on a real Dask cluster on loopback."""

import json
import os
import signal
from contextlib import contextmanager

import pytest
from harness import alive, wait_until

SPEC = """
cases:
  - {id: green, check: text, run: {command: [echo, x]}, equals: x}
  - {id: red, check: text, run: {command: [echo, y]}, equals: x}
  - {id: skipped, check: sha_pin, file: absent, requires: {files: absent}}
"""
HELD = """
runs:
  server: {command: 'echo $$ >> services; echo up; exec sleep 600', ready: {log: up}}
cases:
  - id: held
    check: text
    run: {command: 'echo $$ >> starts; while [ -e hold ]; do sleep 0.05; done; echo x', timeout: 2m, needs: server}
    equals: x
"""


def run(project, cluster, *flags, **options):
    return project.cli("run", "--scheduler", cluster.scheduler.address, "--json", *flags, **options)


def start_held(project, cluster):
    project.lane(HELD)
    project.commit()
    project.write("hold", "")
    project.write("starts", "")
    process = project.start("run", "--scheduler", cluster.scheduler.address, "--json")
    wait_until(lambda: project.read("starts"))
    return process


def timeless(report):
    return [{**lane, "cases": [{**case, "seconds": 0} for case in lane["cases"]]} for lane in report["lanes"]]


def test_the_report_is_that_of_a_local_run(project, cluster):
    project.lane(SPEC)
    project.lane(SPEC, "u")
    project.commit()
    for flags in ([], ["u:skipped", "t:green", "--strict"]):
        local = project.cli("run", "--json", *flags, code=1)
        assert timeless(run(project, cluster, *flags, code=1).report) == timeless(local.report)


@contextmanager
def own_checkout(project, cluster, folder):
    project.git("clone", "-q", ".", str(folder))
    cluster.run(lambda root: os.environ.update(LANERUNNER_ROOT=root), str(folder))
    try:
        yield folder
    finally:
        cluster.run(lambda: os.environ.pop("LANERUNNER_ROOT"))


def test_a_worker_at_another_commit_gives_no_verdict(project, cluster, tmp_path):
    project.lane(SPEC)
    project.commit()
    with own_checkout(project, cluster, tmp_path / "theirs"):
        project.commit()
        case = run(project, cluster, "t:green", code=1).cases["green"]
    assert case["status"] == "error" and "is at commit" in case["divergence"]


def test_untracked_files_that_a_worker_lacks_are_refused(project, cluster, tmp_path):
    project.lane("cases: {id: a, check: text, files: [data/*], not_contains: bad}")
    project.write("data/1", "good")
    project.commit()
    with own_checkout(project, cluster, tmp_path / "theirs") as theirs:
        for _ in range(2):
            run(project, cluster, "--report", "junit=lanes.xml")
        (project / "lanes.xml").unlink()
        project.write("data/2", "bad")
        assert "data/2" in run(project, cluster, code=2).err
        (theirs / "data/2").write_text("good")
        assert "data/2" in run(project, cluster, code=2).err
        (theirs / "data/2").write_text("bad")
        assert run(project, cluster, code=1).statuses == {"a": "regression"}


def test_failed_knows_of_a_red_on_a_worker(project, cluster, tmp_path):
    project.lane("""
        cases:
          - {id: green, check: text, run: {command: echo x}, equals: x}
          - {id: local, check: text, run: {command: cat ignored}, equals: x}
    """)
    project.write(".gitignore", "ignored")
    project.write("ignored", "x")
    project.commit()
    project.run()
    with own_checkout(project, cluster, tmp_path / "theirs"):
        run(project, cluster, code=1)
    assert project.cli("run", "--failed", "--json").statuses == {"local": "pass"}


def test_a_worker_builds_its_checkout(project, cluster, tmp_path):
    project.lane("cases: {id: a, check: text, run: {command: cat built}, equals: x}")
    project.write("lanerunner.toml", 'build = "grep x source > built"')
    project.write(".gitignore", "built")
    project.write("source", "x")
    project.commit()
    with own_checkout(project, cluster, tmp_path / "theirs") as theirs:
        assert run(project, cluster).statuses == {"a": "pass"}
        project.write("source", "y")
        project.commit()
        project.git("-C", str(theirs), "pull", "-q")
        case = run(project, cluster, code=1).cases["a"]
        assert "the build command exited with 1" in case["divergence"]
        assert case["next_step"] == "mend that, and run again"
    assert not (project / "built").exists()


def test_only_what_is_committed_is_sent(project, cluster):
    project.lane(SPEC)
    assert "not a git checkout" in run(project, cluster, code=2).err
    project.commit()
    assert "needs an address" in project.cli("run", "--scheduler", "", code=2).err
    project.lane(HELD)
    assert "uncommitted" in run(project, cluster, code=2).err


def test_an_interrupt_stops_the_lane_on_the_worker(project, cluster):
    with start_held(project, cluster) as process:
        process.terminate()
        process.communicate()
    assert process.returncode == 143
    wait_until(lambda: not alive(project.read("starts")))


@pytest.mark.parametrize("how", ["killed", "terminated", "closed"])
def test_a_lost_worker_leaves_nothing_running_and_its_lane_is_run_again(project, cluster, how):
    wait_until(cluster.nthreads)
    [worker] = cluster.run(os.getpid).values()
    with start_held(project, cluster) as process:
        left = [project.read("starts").split()[0], project.read("services").split()[0]]
        if how == "closed":
            cluster.cluster.scale(0)  # under load, `restart_workers` may close the nanny too, and no worker comes back
        else:
            os.kill(worker, signal.SIGKILL if how == "killed" else signal.SIGTERM)
        wait_until(lambda: not any(map(alive, left)))
        cluster.cluster.scale(1)
        wait_until(lambda: len(project.read("starts").split()) == 2)
        (project / "hold").unlink()
        report = json.loads(process.communicate(timeout=120)[0])
    assert [case["status"] for case in report["lanes"][0]["cases"]] == ["pass"]


def test_an_edited_case_is_a_problem_on_a_worker_too(project, cluster):
    project.lane("cases: {id: a, check: text, run: {command: [echo, one]}, contains: one}")
    project.cli("pin", "t")
    project.replace("lanes/t/cases.yaml", "contains: one", "contains: o")
    project.commit()
    [problem] = run(project, cluster, code=1).report["problems"]
    assert problem["message"] == "the case a or its run changed since it was pinned"


def test_a_worker_s_next_step_has_the_client_s_root(project, cluster):
    project.lane("cases: {id: a, check: sha_pin, run: {command: [echo, one]}}")
    project.commit()
    report = run(project, cluster, "--root", project.root.name, cwd=project.root.parent, code=1).report
    assert report["lanes"][0]["cases"][0]["next_step"] == f"lanerunner pin t --root '{project.root.name}'"
