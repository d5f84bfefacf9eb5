"""Each kind of spec error, with its line and column; and the limits, under a memory cap."""

import resource

import pytest

import lanerunner
from lanerunner.spec.parsing import parse_spec

TEXT = "check: text, file: f, equals: x"
ROWS = "check: rows, file: f, key: $.id"
GATE = "check: import_gate, entry: f"
BUDGET = "check: budget, run: {command: x}"
ASSERT = "check: assert, file: f, expect: "
CASES = f"\ncases: {{id: a, {TEXT}}}"


def problems(spec):
    with pytest.raises(lanerunner.SpecError) as caught:
        parse_spec(spec if isinstance(spec, bytes) else spec.encode(), "cases.yaml")
    return caught.value.problems


def assert_reported_at_the_mark(marked, message):
    """`»` stands before the place that the one error must name."""
    before = marked.partition("»")[0].split("\n")
    [problem] = problems(marked.replace("»", ""))
    assert problem.startswith(f"cases.yaml:{len(before)}:{len(before[-1]) + 1}: "), problem
    assert message in problem


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("»", "a spec is a mapping with the key `cases`"),
        ("»- a", "a spec is a mapping"),
        ("»version: 1", "this lane has no cases"),
        ("cases: »[]", "this lane has no cases"),
        ("cases:\n- »text", "a case is a mapping"),
        ("cases:\n»\t- a", "indent with spaces, not tabs"),
        ("a:\u00a0b\nc»: d", "no-break space"),
        ("cases: {path: $.a»[0]}", "quote text that holds ["),
        ("cases:\n- {path: $.a[*»]}", "quote a path or glob that holds *"),
        ('cases: "»\\d"', "single quotes"),
        ("cases: »*py", "quote a glob that starts with *"),
        ("cases: »!build/x", "quote text that starts with !"),
        ("cases: a»\x07", "U+0007 is not allowed"),
        ("cases: a\n»---\ncases: b", "a second document"),
        ("<<: »a" + CASES, "<< can only merge mappings"),
        ("tags: a\n»tags: b" + CASES, 'duplicate key "tags" (first on line 1)'),
        ("»froze: true" + CASES, "unknown key `froze`; did you mean frozen?"),
        ("»version: 2" + CASES, "`version` can't be 2"),
        ("»version: true" + CASES, "must be a whole number, not true"),
        ("»frozen: 1" + CASES, "`frozen` must be true or false, not 1"),
        ("»frozen: yes" + CASES, 'not "yes"'),
        ("runs: {»a-b: {command: x}}" + CASES, "only letters, digits and _"),
        ("runs: {»r: {cwd: x}}" + CASES, "`command` is missing"),
        ("runs: {r: {»command: []}}" + CASES, "`command` is empty"),
        ("runs: {r: {»command: {a: b}}}" + CASES, "must be text or a list"),
        ("runs: {r: {command: x, »timeout: soon}}" + CASES, "is not a duration"),
        ("runs: {r: {command: x, »timeout: 0}}" + CASES, "must be more than nothing"),
        ("runs: {r: {command: x, »max_output: 1XB}}" + CASES, "is not a size"),
        ("runs: {r: {command: x, exit: [0, »256]}}" + CASES, "at most 255"),
        ("runs: {r: {command: x, needs: [»q]}}" + CASES, "there is no run q"),
        ("runs: {r: {command: x, »needs: r}}" + CASES, "in a circle: r -> r"),
        ("controls: {id: c, edit: {file: f, write: x}, fails: [»b]}" + CASES, "there is no case b"),
        ("controls: {id: c, »edit: {file: f, replace: x}, fails: a}" + CASES, "an edit is one of"),
        (f"cases:\n- {{id: a, {TEXT}}}\n- {{»id: a, {TEXT}}}", "duplicate id a (first on line 2)"),
        (f"cases:\n- »{{{TEXT}}}", "`id` is missing"),
        (f"cases:\n- {{»id: 'a ', {TEXT}}}", "no space at its ends"),
        (f"x-base: &base {{»colour: red}}\ncases: {{<<: *base, id: a, {TEXT}}}", "unknown key `colour`"),
    ],
)
def test_an_error_in_a_lane(spec, message):
    assert_reported_at_the_mark(spec, message)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("»check: asert", "did you mean assert?"),
        (f"{TEXT}, »contain: x", "did you mean contains?"),
        (f"{TEXT}, »format: xml", "it takes bytes, text, json"),
        (f"{TEXT}, »select: a.b", "one starts with $"),
        (f"{TEXT}, »select: '$['", "is not a JSONPath"),
        (f"{TEXT}, »select: ", "`select` has no value"),
        (f"{TEXT}, »expect_fail: ", "`expect_fail` has no value"),
        ("check: text, equals: x, »file: ", "`file` has no value"),
        (f"{BUDGET}, »wall: ", "`wall` has no value"),
        (f"{TEXT}, matches: [»'(']", "is not a regular expression"),
        (f"{TEXT}, redact: {{pattern: a, »with: '\\2'}}", "not a replacement"),
        (f"{TEXT}, »strip: $", "the whole value"),
        (f"{TEXT}, format: text, »strip: a", "can't apply to `format: text`"),
        (f"{TEXT}, »files: g", "either `file` or `files`"),
        (f"{TEXT}, »stream: stderr", "needs a `run`"),
        (f"{TEXT}, »run: r", "there is no run r"),
        (f"{TEXT}, after: [»a]", "there is no earlier case a"),
        (f"{TEXT}, »for_each: [x, x]", "stands twice"),
        (f"{TEXT}, »for_each: []", "is empty"),
        (f"{TEXT}, requires: {{»command: x}}", "did you mean commands?"),
        ("check: text, equals: x", "there is no subject"),
        ("check: text, equals: x, file: $LANE_OUT/f", "there is no `run`"),
        ("check: text, equals: x, »file: $LANE_DRI/f", "$LANE_DRI is none of"),
        ("check: text, equals: x, »files: '!f'", "only exclude"),
        ("check: text, file: f", "nothing to check"),
        ("check: sha_pin, file: f, »sha256: abc", "64 hexadecimal digits"),
        ("check: byte_equality, file: f", "needs `run`"),
        ("check: byte_equality, run: {command: x}, »repeat: 1", "at least 2"),
        (ASSERT + "[»{path: $.a}]", "nothing to check"),
        (ASSERT + "[»{path: $.a, absent: true, equals: 1}]", "`equals` has nothing to judge"),
        (ASSERT + "[»{path: $.a, absent: true, count: 2}]", "contradict"),
        (ASSERT + "[»{path: $.a, absent: false, count: 0}]", "contradict"),
        (ASSERT + "[»{path: $.a, unique: true}]", "use $.a[*]"),
        (ASSERT + "{path: $.a, »min: true}", "must be a number"),
        (ASSERT + "{path: $.a, »max: .nan}", "must be a number"),
        ("check: equals, file: f", "either `value` or `expected`"),
        ("check: equals, file: f, »expected: {file: f}", "with itself"),
        ("check: equals, file: f, value: 1, »mode: records", "needs `key`"),
        ("check: equals, file: f, value: 1, »key: $.id", "only to `mode: records`"),
        ("check: schema, file: f, »schema: {}", "is empty"),
        (f"{ROWS}, stages: [»{{name: s}}]", "nothing to check"),
        (f"{ROWS}, stages: [{{name: s, parse: $.a}}, {{»name: s, parse: $.a}}]", "duplicate stage s"),
        (f"{ROWS}, stages: {{name: s, parse: $.a, »compare: b}}", "needs `same_as`"),
        (f"{ROWS}, stages: {{name: s, parse: $.a}}, counts: {{»t: {{fail: 1}}}}", "there is no stage t"),
        (f"{ROWS}, stages: {{name: s, parse: $.a}}, counts: {{»s: {{}}}}", "is empty"),
        ("check: tree", "nothing to check"),
        ("check: tree, »unchanged: f", "a `run`, which is missing"),
        ("check: tree, forbidden: [»'*.{pem,key}']", "braces aren't expanded"),
        ("check: spans, file: f, source: s, excerpt: $.x, start: $.s", "both `start` and `end`"),
        (GATE, "nothing to check"),
        (f"{GATE}, forbid: [»core.*]", "can match no module"),
        (f"{GATE}, forbid: a, »stdlib: false", "only under `allow`"),
        (BUDGET, "nothing to check"),
        (f"{BUDGET}, wall: 1, »sensitivity: network", "need `excuse_up_to`"),
        (f"{BUDGET}, wall: 1, »excuse_up_to: 1", "applies only to"),
        (f"{BUDGET}, wall: 1, »sensitivity: [none, cpu]", "can't stand beside"),
        (f"{BUDGET}, cpu: 1, »reported: {{path: $.t, unit: s}}", "`wall`, which is missing"),
    ],
)
def test_an_error_in_a_case(keys, message):
    assert_reported_at_the_mark(f"cases:\n- {'' if '»' in keys else '»'}{{id: a, {keys}}}", message)


def test_bytes_that_are_not_utf8_are_placed():
    assert problems("version: 1\nmeta: {by: René}".encode("latin-1")) == ["cases.yaml:2:1: byte 0xe9 is not UTF-8"]


def test_thousands_of_errors_in_one_list_are_cut_short():
    assert len(problems("tags: [" + "''," * 2000 + "]" + CASES)) == 200


def test_all_errors_of_all_lanes_come_at_once_and_nothing_runs(project):
    project.lane("cases: {id: a, check: text, run: {command: touch ran}, equals: ''}", "good")
    project.lane("froze: true\ncases:\n- {id: a, check: txt}\n- {id: b, check: tree}", "one")
    project.write("lanes/two/cases.yml", CASES)
    project.lane(CASES, "x@y")
    said = project.cli("run", code=2).said
    for place in ("one/cases.yaml:1:1", "one/cases.yaml:3:11", "one/cases.yaml:4:3", "two/contract.md:1:1"):
        assert f"lanes/{place}: " in said
    assert "can't hold : or @" in said
    assert not (project / "ran").exists()


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("id: 'a[x]'", "cases.yaml:3:1: duplicate id a[x] (first on line 2)"),
        ("id: b, after: 'a[y]'", "cases.yaml:3:1: there is no earlier case a[y]; did you mean a[x]?"),
    ],
)
def test_errors_that_show_only_after_for_each(project, second, message):
    project.lane(f"cases:\n- {{id: a, for_each: x, {TEXT}}}\n- {{{second}, {TEXT}}}")
    with pytest.raises(lanerunner.SpecError) as caught:
        project.run()
    assert caught.value.problems == [f"lanes/t/{message}"]


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (512 << 20, 512 << 20))


def doubling(first):
    return f"x-0: &a0 {first}\n" + "".join(f"x-{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (lambda: "#" * (17 << 20), "larger than the limit of 16 MiB"),
        (lambda: "meta: [" + "1," * 8_000_000 + "]", "more than the limit of 1,000,000 values"),
        (lambda: doubling("[]"), "aliases that expand past the limit"),
        (lambda: doubling("x" * 100_000), "aliases that expand past the limit"),
        (lambda: "meta: " + "[" * 100_000, "nested deeper than the limit of 200"),
        (lambda: "x-0: &a0 1\n" + "".join(f"x-{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(300)), "nested deeper"),
    ],
    ids=["bytes", "values", "aliased values", "aliased text", "nesting", "aliased nesting"],
)
def test_a_spec_past_a_limit_is_refused(project, spec, message):
    project.lane((spec() + CASES).encode())
    assert message in project.cli("lint", code=2, preexec_fn=capped).said


def test_a_view_past_a_limit_is_an_error_and_raw_bytes_have_none(project):
    with open(project / "huge.json", "wb") as stream:
        stream.truncate(600 << 20)
    project.write("deep.json", "[" * 100_000)
    project.write("aliases.yaml", doubling("[]"))
    project.lane("""
        cases:
        - {id: view, check: equals, value: 1, file: $LANE_ITEM, for_each: [huge.json, deep.json, aliases.yaml]}
        - {id: raw, check: manifest, file: sums.json}
    """)
    project.write("sums.json", f'{{"huge.json": "{"0" * 64}"}}')
    ran = project.cli("run", "--json", code=1, preexec_fn=capped)
    assert list(ran.statuses.values()) == ["error", "error", "error", "regression"]
    for case, message in zip(ran.cases.values(), ["is 256MiB", "200 levels", "aliases", "changed"], strict=True):
        assert message in case["divergence"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *[("tgas", "tags"), ("evn", "env"), ("Timeout", "timeout"), ("for-each", "for_each"), ("require", "requires")],
        *[("services", None), ("retries", None), ("skip", None), ("round", None), ("name", None)],
    ],
)
def test_a_key_is_suggested_only_if_it_is_near(typed, meant):
    known = ["tags", "env", "timeout", "for_each", "secrets", "requires", "strip", "run", "frozen"]
    assert lanerunner.errors.suggest(typed, known) == (f"; did you mean {meant}?" if meant else "")
