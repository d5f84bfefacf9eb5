"""A service runs beside other commands, is never taken for an orphan, and its work counts in a measured run."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from harness import alive, wait_until

from lanerunner.budget.sampler import Sampler
from lanerunner.process.leftovers import note_service, stop_leftovers
from lanerunner.process.service import KEPT, Service
from lanerunner.process.spawn import Command, StartError, observe


def shell(folder, script, name="command"):
    return Command(["/bin/sh", "-c", script], str(folder), {**os.environ, "LANE_OUT": f"{folder}/{name}"})


@pytest.fixture
def serve(tmp_path):
    started = []

    def start(script):
        started.append(Service(shell(tmp_path, script, "service"), str(tmp_path)))
        return started[-1]

    yield start
    for service in started:
        service.stop()


def test_a_talkative_service_is_not_blocked_and_its_tail_is_kept(serve):
    service = serve("head -c 5000000 /dev/zero; echo ready; sleep 99")
    wait_until(lambda: service.output().endswith(b"ready\n"))
    assert len(service.output()) == KEPT
    service.stop()
    assert service.exit_status is None


def test_one_that_ends_by_itself_says_how(serve):
    service = serve("echo no port >&2; exit 3")
    wait_until(lambda: service.exit_status is not None)
    assert (service.exit_status, service.output()) == (3, b"no port\n")


def test_one_that_cannot_start_raises(tmp_path):
    with pytest.raises(StartError):
        Service(Command(["no-such-program"], str(tmp_path), {}), str(tmp_path))


def test_stop_sends_term_and_takes_every_child(serve):
    service = serve("trap 'echo bye; exit' TERM; sleep 99 & echo $!; (setsid sleep 99 & echo $!); echo up; wait")
    wait_until(lambda: b"up" in service.output())
    children = service.output().split()[:2]
    assert all(map(alive, children))
    service.stop()
    assert not any(map(alive, children))
    assert service.output().endswith(b"bye\n")


ADOPTING = """
import sys, threading
from harness import alive, wait_until
from test_services import Service, observe, shell
from lanerunner.process.tracker import TRACKER

TRACKER.adopt_orphans()
folder = sys.argv[1]
service = Service(shell(folder, "(env -i setsid sleep 99 & echo $!); echo $$ up; exec sleep 99", "service"), folder)
wait_until(lambda: b"up" in service.output())
own, seen = service.output().split()[:2], []
def work(name):
    seen.append(observe(shell(folder, "sleep 99 & echo $!; sleep 0.1", name), folder))
threads = [threading.Thread(target=work, args=(name,)) for name in "abc"]
[thread.start() for thread in threads], [thread.join() for thread in threads]
work("alone")
TRACKER.stop_orphans()
print([alive(one.stdout.read()) for one in seen], [alive(pid) for pid in own], service.exit_status)
service.stop()
print([alive(pid) for pid in own])
"""


def test_commands_that_come_and_go_leave_a_service_and_its_daemon_alone(tmp_path):
    paths = os.pathsep.join(map(str, Path(__file__).parents[:3]))
    said = subprocess.check_output([sys.executable, "-c", ADOPTING, tmp_path], env={**os.environ, "PYTHONPATH": paths})
    assert said.decode().splitlines() == ["[False, False, False, False] [True, True] None", "[False, False]"]


@pytest.mark.parametrize("counted", [True, False])
def test_waiting_for_a_busy_service_is_not_sleep(serve, tmp_path, counted):
    os.mkfifo(tmp_path / "ask")
    os.mkfifo(tmp_path / "answer")
    spin = f"{sys.executable} -S -c 'import time\nwhile time.process_time() < 0.3: pass'"
    service = serve(f"{spin}; echo up; read request < ask; {spin}; echo done > answer; sleep 99")
    wait_until(lambda: b"up" in service.output())
    client = shell(tmp_path, "echo > ask; cat answer")
    sampler = Sampler({process.pid for process in service.members()} if counted else set())
    observe(client, str(tmp_path), services=[service] if counted else [], sampler=sampler)
    run = sampler.measurement
    if counted:
        assert 0.27 < run.cpu < 0.5
        assert run.asleep < run.wall / 2
    else:
        assert run.cpu < 0.1
        assert run.asleep > run.wall / 2


def test_a_later_process_with_the_id_of_a_noted_service_is_left_alone(tmp_path):
    with subprocess.Popen(["sleep", "60"], start_new_session=True, env={"LANE_OUT": f"{tmp_path}-other/0"}) as process:
        try:
            note_service(str(tmp_path), process.pid)
            [note] = tmp_path.glob("services/*")
            of_an_earlier_one = note.rename(note.with_name(note.name.rpartition("-")[0] + "-1"))
            stop_leftovers(tmp_path)
            assert process.poll() is None
            of_an_earlier_one.rename(note)
            stop_leftovers(tmp_path)
            assert not alive(process.pid)
        finally:
            process.kill()


@pytest.mark.parametrize(("seconds", "left"), [(0.05, []), (60, ["sleep"])])
def test_a_measured_command_waits_a_moment_for_its_helpers_and_counts_it(tmp_path, seconds, left):
    observation = observe(shell(tmp_path, f"sleep {seconds} &"), str(tmp_path), sampler=Sampler(set()))
    assert list(observation.left_running) == left
    assert left or observation.seconds > 0.03
