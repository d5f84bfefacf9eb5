"""`defaults`, in a lane and in the settings."""

import pytest

import lanerunner
from lanerunner.pins.entries import spec_digest
from lanerunner.spec.lanes import load_lanes


def digests(project):
    [lane] = load_lanes(lanerunner.load_project(project.root), ["t"])
    return [spec_digest(lane, case) for case in lane.cases]


def test_the_nearest_wins_and_env_merges_by_name(project):
    project.write("lanerunner.toml", "[defaults]\ntimeout = '1ms'\nenv = {A = 1, B = 'far', C = 'far', D = 'far'}")
    project.lane("""
        defaults: {env: {B: lane, C: lane}, timeout: 1m}
        runs:
          build: {command: 'echo $A > $LANE_OUT/a'}
          show: {needs: build, command: 'echo $(cat $LANE_OUT_build/a) $B $C ${D-unset}', env: {C: run, D: null}}
        cases:
          - {id: named, check: text, run: show, equals: 1 lane run unset}
          - {id: second, check: equals, format: text, run: {command: echo lane},
             expected: {run: {command: echo $B}, format: text}}
    """)
    assert {case.status for case in project.run().values()} == {"pass"}


def test_they_count_in_the_pin_as_if_written_in_the_run(project):
    spec = """
        runs: {{named: {{command: [echo, a]{keys}}}}}
        cases:
          - {{id: a, check: sha_pin, run: named}}
          - {{id: b, check: equals, file: f, expected: {{run: {{command: echo{keys}}}}}}}
          - {{id: no_run, check: sha_pin, file: f}}
    """
    project.lane(spec.format(keys=""))
    plain = digests(project)
    project.lane(spec.format(keys=", timeout: 30, shell: bash, inherit_env: PATH, env: {A: true, B: b}"))
    written = digests(project)
    project.lane(spec.format(keys="") + "    defaults: {env: {B: b}, shell: bash}")
    project.write("pyproject.toml", "[tool.lanerunner.defaults]\ntimeout = 30\ninherit_env = 'PATH'\nenv.A = true")
    assert digests(project) == written
    assert [one == other for one, other in zip(plain, written, strict=True)] == [False, False, True]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("defaults = 1", "defaults must be a table"),
        ("defaults.timeot = '1s'", "unknown setting defaults.timeot; did you mean timeout?"),
        ("defaults.timeout = 'soon'", "defaults.timeout: 'soon' is not a duration"),
        ("defaults.timeout = 0", "more than nothing"),
        ("defaults.env = ['A']", "a table of variables"),
        ("defaults.env.VERSION = 3.10", "defaults.env.VERSION must be text in quotes"),
        ("defaults.shell = 'zsh'", "it takes sh, bash"),
        ("scratch = '.'", "scratch must name a folder other than the root"),
    ],
)
def test_bad_settings(project, line, message):
    project.write("lanerunner.toml", line)
    with pytest.raises(lanerunner.LanerunnerError, match=r"lanerunner\.toml: ") as caught:
        lanerunner.load_project(project.root)
    assert message in str(caught.value)
