"""`--scheduler`, on a real Dask cluster on loopback."""

import json
import os
import signal

import pytest
from harness import alive, wait_until

distributed = pytest.importorskip("distributed")

SPEC = """
cases:
  - {id: green, check: text, run: {command: [echo, x]}, equals: x}
  - {id: red, check: text, run: {command: [echo, y]}, equals: x}
  - {id: skipped, check: sha_pin, file: absent, requires: {files: absent}}
"""
HELD = """
cases:
  - id: held
    check: text
    run: {command: 'echo $$ >> starts; while [ -e hold ]; do sleep 0.05; done; echo x', timeout: 2m}
    equals: x
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = str(tmp_path_factory.mktemp("worker"))
    workers = {"n_workers": 1, "threads_per_worker": 2, "local_directory": folder, "env": {"TMPDIR": folder}}
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(scheduler_port=0, **loopback, **workers) as local,
        distributed.Client(local, set_as_default=False) as client,
    ):
        yield client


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


def test_a_worker_at_another_commit_gives_no_verdict(project, cluster, tmp_path):
    project.lane(SPEC)
    project.commit()
    project.git("clone", "-q", ".", str(tmp_path / "theirs"))
    project.commit()
    cluster.run(lambda root: os.environ.update(LANERUNNER_ROOT=root), str(tmp_path / "theirs"))
    try:
        case = run(project, cluster, "t:green", code=1).cases["green"]
    finally:
        cluster.run(lambda: os.environ.pop("LANERUNNER_ROOT"))
    assert case["status"] == "error" and "is at commit" in case["divergence"]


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


def test_the_lane_of_a_killed_worker_is_run_again(project, cluster):
    [worker] = cluster.run(os.getpid).values()
    with start_held(project, cluster) as process:
        os.kill(worker, signal.SIGKILL)
        wait_until(lambda: not alive(worker))
        (project / "hold").unlink()
        report = json.loads(process.communicate(timeout=120)[0])
    assert [case["status"] for case in report["lanes"][0]["cases"]] == ["pass"]
    assert len(project.read("starts").split()) == 2
