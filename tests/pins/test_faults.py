"""Whatever happens to `pin`, the pin is the old one or the new one, whole."""

import resource
import runpy

import pytest
from harness import REPOSITORY, wait_until

FAULTS = runpy.run_path(str(REPOSITORY / "benchmarks/faults.py"))
results = FAULTS["results"]


def test_sigkill_at_random_moments(project):
    assert not [outcome for outcome in FAULTS["kills"](project.root, 6, seed=1) if outcome.startswith("BROKEN")]


def test_a_kill_between_the_pin_and_its_outputs_is_mended_without_a_reason(project):
    FAULTS["prepare"](project.root)
    project.cli("pin", "t", "--reason", "new data")
    new = results(project.root)
    for output in project.root.glob("old results/t/outputs/*"):
        project.write(f"results/t/outputs/{output.name}", output.read_bytes())
    project.cli("run")
    assert "lanerunner pin t" in project.cli("verify", "--static", code=1).out
    project.cli("pin", "t")
    assert results(project.root) == new


@pytest.mark.parametrize("room", [0, 100, 5000])
def test_a_full_disk_changes_nothing(project, room):
    """There is room for nothing, for less than the pin, or for the pin and not for its output."""
    project.lane("cases: [{id: a, check: sha_pin, run: {command: [cat, data]}}]")
    project.write("data", "old\n")
    project.cli("pin", "t")
    old = results(project.root)
    project.write("data", "new\n" * 2000)

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    ran = project.cli(
        "pin", "t", "--reason", "more", code=1, preexec_fn=fill_disk, env={"PYTHONDONTWRITEBYTECODE": "1"}
    )
    assert "File too large" in ran.said
    assert results(project.root) == old
    project.cli("pin", "t", "--reason", "more")


@pytest.mark.parametrize(("flags", "codes"), [((), [0, 2]), (("--reason", "mine"), [0, 0])])
def test_two_pins_at_once_take_turns_and_the_second_needs_a_reason(project, flags, codes):
    wait = "touch $WORD.started; until [ -e go ]; do sleep 0.02; done"
    project.lane(f"cases: [{{id: a, check: sha_pin, run: {{command: '{wait}; echo $WORD', timeout: 2m}}}}]")
    processes = [project.start("pin", "t", *flags, env={"WORD": word}) for word in ("one", "two")]
    wait_until(lambda: len(list(project.root.glob("*.started"))) == 2)
    project.write("go", "")
    for process in processes:
        process.communicate()
    assert sorted(process.returncode for process in processes) == codes
    project.cli("verify", "--static")
