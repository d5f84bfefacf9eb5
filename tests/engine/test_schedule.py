"""`-j`: what may overlap, and what never does."""

import random

import pytest

MEET = 'touch "here-$LANE_ITEM"; until [ -e here-a ] && [ -e here-b ]; do sleep 0.02; done'


def logged(name):
    return f"echo +{name} >> log; sleep 0.03; echo -{name} >> log"


def overlaps(project):
    """Each pair of names that were running at once."""
    running, pairs = [], set()
    for line in project.read("log").split():
        if line[0] == "+":
            pairs |= {frozenset((other, line[1:])) for other in running}
            running.append(line[1:])
        else:
            running.remove(line[1:])
    return pairs


def test_cases_do_run_side_by_side(project):
    project.lane(
        f"cases: [{{id: meet, check: text, for_each: [a, b], run: {{command: '{MEET}', timeout: 1m}}, equals: ''}}]"
    )
    project.write("lanerunner.toml", "jobs = 2\n")
    assert project.cli("run", "--json").statuses == {"meet[a]": "pass", "meet[b]": "pass"}


@pytest.mark.parametrize(
    ("run", "subject"),
    [("lock: db", "equals: ''"), ("exit: 0", "file: shared/f, equals: x"), ("exit: 0", "files: 'shared/*', equals: x")],
)
def test_a_lock_or_a_shared_path_keeps_runs_apart_across_lanes(project, run, subject):
    (project / "shared").mkdir()
    for lane in "tu":
        command = f"{logged(lane + '$LANE_ITEM')}; printf x > shared/f"
        case = f"{{id: {lane}, check: text, for_each: [1, 2, 3], run: {{command: '{command}', {run}}}, {subject}}}"
        project.lane(f"cases: [{case}]", lane)
    project.cli("run", "-j6")
    assert overlaps(project) == set()


@pytest.mark.parametrize("seed", range(3))
def test_a_random_lane_keeps_every_rule(project, seed):
    chance = random.Random(seed)
    locks = {f"r{n}": chance.choice(["a", "b", f"own{n}"]) for n in range(12)}
    runs = "\n".join(f"  {name}: {{command: '{logged(name)}', lock: {lock}}}" for name, lock in locks.items())
    used, measured, cases = [], set(), []
    for number in range(30):
        used.append(run := chance.choice(list(locks)))
        check = "check: text, equals: ''"
        if chance.random() < 0.1:
            check = "check: budget, wall: 1h"
            measured.add(run)
        after = f", after: c{chance.randrange(number)}" if number and chance.random() < 0.3 else ""
        cases.append(f"  - {{id: c{number}, run: {run}, {check}{after}}}")
    project.lane(f"runs:\n{runs}\ncases:\n" + "\n".join(cases))
    assert list(project.cli("run", "-j5", "--json").statuses.items()) == [(f"c{n}", "pass") for n in range(30)]
    assert sorted(line[1:] for line in project.read("log").split() if line[0] == "+") == sorted(set(used))
    for pair in overlaps(project):
        assert not pair & measured
        assert len({locks[name] for name in pair}) == 2


def test_after_waits_for_the_last_item_of_a_for_each(project):
    project.lane("""
        cases:
          - {id: first, check: text, for_each: [0, 0.5], run: {command: sleep $LANE_ITEM; touch $LANE_ITEM}, equals: ''}
          - {id: then, check: text, after: first, run: {command: ls 0.5}, equals: '0.5'}
    """)
    assert {case.status for case in project.run(jobs=3).values()} == {"pass"}
