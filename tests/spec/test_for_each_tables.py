"""Tables in `for_each`."""

import pytest
import yaml
from harness import SCHEMAS

import lanerunner
from lanerunner.pins.entries import spec_digest
from lanerunner.spec.lanes import load_lanes


def statuses(project):
    SCHEMAS["cases"].validate(yaml.safe_load(project.read("lanes/t/cases.yaml")))
    return {name: case.status for name, case in project.run().items()}


def digests(project):
    [lane] = load_lanes(lanerunner.load_project(project.root), ["t"])
    return {case.id: spec_digest(lane, case) for case in lane.cases}


def test_a_whole_column_keeps_its_type_and_one_in_a_text_is_as_typed(project):
    project.lane("""
        runs:
          show: {command: [echo, '{"v": "${LANE_ITEM.v}", "n": 3, "l": [1, {"a": null}], "item": "$LANE_ITEM"}']}
        cases:
          - id: a
            for_each:
              right: &right {v: 1.10, least: 3, list: [1, {a: null}], path: $.n, format: json}
              too_few: {<<: *right, least: 3.5}
              other_type: {<<: *right, list: ["1", {a: null}]}
            check: assert
            run: show
            format: ${LANE_ITEM.format}
            expect:
              - {path: "${LANE_ITEM.path}", min: "${LANE_ITEM.least}"}
              - {path: $.l, equals: "${LANE_ITEM.list}"}
              - {path: $.v, matches: '^1\\.10$'}
              - {path: $.item, in: [right, too_few, other_type]}
    """)
    wanted = {"a[right]": "pass", "a[too_few]": "regression", "a[other_type]": "regression"}
    assert statuses(project) == wanted
    assert statuses(project) == wanted, "from the cache"


def test_columns_reach_the_runs_that_a_run_needs_and_a_string_command_through_env(project):
    project.lane("""
        defaults: {env: {TAIL: "!"}}
        runs:
          make: {command: 'printf %s "$WORD$TAIL" > $LANE_OUT/f; exit $CODE', exit: "${LANE_ITEM.code}",
                 env: {WORD: "${LANE_ITEM.word}", CODE: "${LANE_ITEM.code}"}}
          show: {needs: make, command: [cat, $LANE_OUT_make/f]}
        cases:
          - {id: a, check: text, run: show, equals: "${LANE_ITEM.word}!",
             for_each: {glob: {word: "a; $(b)", code: 0}, other: {word: c, code: 3}}}
    """)
    assert statuses(project) == {"a[glob]": "pass", "a[other]": "pass"}


def test_inside_a_pattern_a_glob_or_a_quoted_part_of_a_path_a_value_stays_a_value(project):
    project.write("d[1]/f.json", """{"rows": [{"name": "it's \\"a\\"", "v": "1x5"}]}""")
    project.lane("""
        x-rows: &rows {one: {folder: "d[1]", name: it's "a", key: rows, number: 1.5}}
        cases:
          - {id: path, for_each: *rows, check: assert, files: "${LANE_ITEM.folder}/*.json",
             expect: [{path: "$.${LANE_ITEM.key}[?@.name == '${LANE_ITEM.name}']", count: 1}]}
          - {id: pattern, for_each: *rows, check: text, file: "${LANE_ITEM.folder}/f.json",
             matches: '"${LANE_ITEM.number}"'}
    """)
    assert statuses(project) == {"path[one]": "pass", "pattern[one]": "regression"}


def test_a_named_run_is_shared_only_where_item_and_row_agree(project):
    project.lane("""
        runs:
          build: {command: 'echo build $CC >> log', env: {CC: "${LANE_ITEM.cc}"}, once: true}
          work: {needs: build, command: 'echo work $LANE_ITEM $N | tee -a log', env: {N: "${LANE_ITEM.n}"}}
        x-case: &case {check: text, run: work, contains: "${LANE_ITEM.n}"}
        cases:
          - {<<: *case, id: a, for_each: {x: {n: 1, cc: gcc}, y: {n: 1, cc: gcc}}}
          - {<<: *case, id: b, for_each: {x: {cc: gcc, n: 1}, y: {n: 2, cc: clang}}}
    """)
    assert set(statuses(project).values()) == {"pass"}
    assert project.read("log").splitlines() == ["build gcc", "work x 1", "work y 1", "build clang", "work y 2"]


def test_a_row_counts_in_its_own_digest_alone(project):
    spec = "runs: {r: {command: [echo, '${LANE_ITEM.n}']}}\ncases: {id: a, check: sha_pin, run: r, for_each: {%s}}"
    project.lane(spec % "x: {n: 1}, y: {n: 2}, z: {n: 3}")
    before = digests(project)
    project.lane(spec % "new: {n: 0}, x: {n: 1}, y: {n: 4}, z: {n: 3, unused: 1}")
    assert {name for name, digest in digests(project).items() if before.get(name) == digest} == {"a[x]"}
    project.lane(spec.replace("echo", "printf") % "x: {n: 1}")
    assert digests(project)["a[x]"] != before["a[x]"]


RUN = "runs: {r: {command: [echo], timeout: '${LANE_ITEM.limit}'}}\n"
CASE = "cases:\n- {id: a, check: text, equals: x, %s}"


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (RUN + CASE % "run: r, for_each: {x: {limt: 1}}", "1:38: there is no column limit; did you mean limt?"),
        (RUN + CASE % "run: r, for_each: {x: {limit: 1}, y: {}}", "1:38: in the row y: there is no column limit"),
        (RUN + CASE % "run: r, for_each: {x: {limit: 1}, y: {limit: soon}}", "in the row y: `timeout`: 'soon' is"),
        (RUN + CASE % "run: r, for_each: [x]", "1:38: ${LANE_ITEM.limit} is a column, but a case that uses it has no"),
        (RUN + CASE % "file: f", "1:8: the run r uses a column, and no case reaches it"),
        (CASE % "file: '${LANE_ITEM.f}'", "has no table in `for_each`"),
        (CASE % "file: f, for_each: {x: {}, y: 1}", "a row of a table has a name, and is a mapping"),
        (CASE % "file: 'a${LANE_ITEM.f}', for_each: {x: {f: [1]}}", "it can only be a whole value"),
        (CASE % "run: {command: 'echo ${LANE_ITEM.f}'}, for_each: {x: {f: 1}}", "gets a column through `env`"),
        (CASE % "run: '${LANE_ITEM.f}', for_each: {x: {f: gone}}", "there is no run gone"),
        (CASE % "file: f, for_each: {x: {f: '${LANE_ITEM.g}', g: 1}}", "a column can't use another"),
        (CASE % "file: f, fil: g, for_each: {x: {}, y: {}}", "2:44: unknown key `fil`"),
        ("defaults: {env: {A: '${LANE_ITEM.a}'}}\n" + CASE % "file: f", "`defaults` go to every run"),
        (
            "runs: {r: {command: [a], needs: '${LANE_ITEM.n}'}}\n" + CASE % "run: r, for_each: {x: {n: r}}",
            "runs need each other in a circle",
        ),
    ],
)
def test_mistakes_are_told_once_with_their_place(project, spec, message):
    project.lane(spec)
    with pytest.raises(lanerunner.SpecError) as caught:
        project.run()
    [problem] = caught.value.problems
    assert message in problem


def test_a_table_that_multiplies_past_the_limit_is_refused(project):
    rows = ", ".join(f"r{number}: {{big: *big}}" for number in range(30))
    uses = ", ".join(["'${LANE_ITEM.big}'"] * 3000)
    project.lane(
        f"x-big: &big {[0] * 1000}\ncases: {{id: a, check: equals, file: f, value: [{uses}], for_each: {{{rows}}}}}"
    )
    with pytest.raises(lanerunner.SpecError, match="values with its tables filled in"):
        project.run()
