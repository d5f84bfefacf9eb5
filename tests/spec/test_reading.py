"""What a valid spec means, however it was saved; the project's settings; and the schemas behind it all."""

import json
from contextlib import suppress

import pytest
import yaml
from harness import REPOSITORY, SCHEMAS
from hypothesis import given, settings
from hypothesis import strategies as st

import lanerunner
from lanerunner.checks.common.rules import RUN, record
from lanerunner.checks.registry import MODULES
from lanerunner.data.formats.canonical import compact
from lanerunner.data.formats.readers import parse
from lanerunner.spec.cerberus_complaints import complaints_about
from lanerunner.spec.json_schema import cases_schema_text
from lanerunner.spec.lane_schema import LANE, case_rule
from lanerunner.spec.parsing import parse_spec
from lanerunner.spec.validation import violations
from lanerunner.units import parse_duration, parse_size

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)
CASE = {"id": "a", "check": "text", "file": "f", "equals": "x"}


def parsed(spec):
    return parse_spec(spec if isinstance(spec, bytes) else spec.encode(), "cases.yaml")


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("encoding", "bom"), [("utf-8", ""), *((e, "\ufeff") for e in ("utf-8", "utf-16-le", "utf-16-be"))]
)
def test_a_spec_as_people_save_it(encoding, bom, line_end):
    spec = "cases:\n\n- id: é\n  check: text\n  file: f\n  equals: |\n    un\n    deux\n"
    lane = parsed((bom + spec.replace("\n", line_end)).encode(encoding))
    assert (lane["cases"], lane["lines"]) == ([CASE | {"id": "é", "equals": "un\ndeux\n"}], [3])


def test_text_stays_as_typed_and_one_value_is_a_list():
    [case] = parsed("""
        cases:
          id: 010
          check: text
          tags: true
          contains: 1.50
          run: {command: [echo, 010, true, null, 1e3], env: {A: 0x1F, B: null, C: "null"}, exit: 3}
    """)["cases"]
    assert (case["id"], case["tags"], case["contains"]) == ("010", ["true"], ["1.50"])
    assert case["run"] == {
        "command": ["echo", "010", "true", "null", "1e3"],
        "env": {"A": "0x1F", "B": None, "C": "null"},
        "exit": [3],
    }


def test_anchors_merge_and_x_keys_are_ignored():
    lane = parsed("""
        x-first: &first {check: text, equals: first}
        x-second: &second {equals: second, file: other}
        meta: {x-kept: no}
        runs:
          x-base: &base {timeout: 1}
          r: {<<: *base, command: x, env: {x-kept: 1}}
        cases: {<<: [*first, *second], id: a, file: f, x-note: [1]}
    """)
    assert lane["cases"] == [CASE | {"equals": "first"}]
    assert lane["lane"] == {
        "meta": {"x-kept": "no"},
        "runs": {"r": {"timeout": "1", "command": "x", "env": {"x-kept": "1"}}},
    }


def test_the_cache_keeps_every_digit_and_sees_each_edit(project):
    project.write("d.json", "0.1")
    project.lane("cases: {id: a, check: equals, file: d.json, value: 0.10000000000000000001}")
    assert [project.run()["a"].status for _ in range(2)] == ["regression"] * 2
    project.replace("lanes/t/cases.yaml", "01}", "00}")
    assert project.run()["a"].status == "pass"


@pytest.mark.parametrize(
    ("read", "text", "value"),
    [
        *(
            (parse_duration, *pair)
            for pair in [("500ms", 0.5), ("30 seconds", 30), ("2m", 120), ("1h", 3600), ("7", 7)]
        ),
        *((parse_size, *pair) for pair in [("512MiB", 512 << 20), ("2GB", 2 * 10**9), ("1.5 kB", 1500)]),
    ],
)
def test_units(read, text, value):
    assert read(text) == value


@pytest.mark.parametrize(("file", "heading"), [("lanerunner.toml", ""), ("pyproject.toml", "[tool.lanerunner]\r\n")])
def test_the_root_is_the_nearest_folder_with_settings(project, monkeypatch, file, heading):
    project.write(file, f'\ufeff{heading}lanes = "evals"\r\nresults = "pins/"\r\njobs = 3\r\n'.encode())
    project.write("sub/pyproject.toml", '[project]\ndependencies = ["lanerunner"]')
    monkeypatch.chdir(project / "sub")
    assert lanerunner.load_project()[:4] == (project.root, "evals", "pins", 3)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("lane = 'x'", "did you mean lanes?"),
        ("jobs = 0", "jobs must be a number from 1"),
        ("jobs = true", "jobs must be a number from 1"),
        ("results = '../x'", "inside the project"),
        ("results = 'lanes'", "different folders"),
        ("setup = 1", "setup must be a command"),
        ("jobs = ", "line 1"),
    ],
)
def test_bad_settings(project, line, message):
    project.write("lanerunner.toml", line + "\n")
    with pytest.raises(lanerunner.LanerunnerError, match=r"lanerunner\.toml: ") as caught:
        lanerunner.load_project(project.root)
    assert message in str(caught.value)


def rules_in(rule):
    yield rule
    inner = [*rule.get("anyof", ()), *filter(None, [rule.get("valuesrules")])]
    if "schema" in rule:
        inner += [rule["schema"]] if rule["type"] == "list" else rule["schema"].values()
    for one in inner:
        yield from rules_in(one)


@pytest.mark.parametrize("check", [None, *MODULES])
def test_cerberus_takes_every_rule(check):
    for rule in rules_in(case_rule(check) if check else record("", LANE)):
        found = list(violations({"key": None}, record("", {"key": rule})))
        assert found == [(("key",), "`key` has no value")] * (not rule.get("nullable"))


def test_the_published_schema_is_the_derived_one():
    published = (REPOSITORY / "contracts/cases.schema.json").read_text()
    assert published == cases_schema_text(), "lanerunner lint --schema > contracts/cases.schema.json"


@pytest.mark.parametrize("file", sorted(REPOSITORY.glob("lanes/*/cases.yaml")), ids=lambda file: file.parent.name)
def test_the_published_schema_accepts_our_lanes(file):
    SCHEMAS["cases"].validate(json.loads(compact(parse(file.read_bytes(), "yaml"))))


@pytest.mark.parametrize(
    "lane",
    [
        {},
        {"cases": []},
        {"cases": CASE, "frozen": 1},
        {"cases": CASE, "runs": {"r": {"cwd": "x"}}},
        {"cases": [CASE | {"check": "txt"}]},
        {"cases": [CASE | {"wall": "1s"}]},
        {"cases": [CASE | {"format": "xml"}]},
        {"cases": [CASE | {"run": {"command": "x", "exit": [300]}}]},
        {"cases": [{"id": "a", "check": "assert", "file": "f"}]},
    ],
)
def test_the_published_schema_refuses_what_the_loader_does(lane):
    assert not SCHEMAS["cases"].is_valid(lane)
    with pytest.raises(lanerunner.SpecError):
        parsed(json.dumps(lane))


def load_or_refuse(spec):
    with suppress(lanerunner.SpecError):
        compact(parsed(spec))


KEYS = sorted({*LANE, *RUN, "path", "glob", "name", *(key for check in MODULES for key in case_rule(check)["schema"])})
VALUES = st.recursive(
    st.sampled_from([None, True, 0, -1, 1.5, "", "a", "$", "$.a", "$[", "(", "1s", "!a", "$LANE_OUT"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=2),
    max_leaves=4,
)


@seeded
@given(st.sampled_from(list(MODULES)), st.data())
def test_no_value_of_any_key_crashes_the_loader(check, data):
    keys = data.draw(st.dictionaries(st.sampled_from(list(case_rule(check)["schema"])), VALUES, max_size=3))
    lane = data.draw(st.dictionaries(st.sampled_from(list(LANE)), VALUES, max_size=1))
    load_or_refuse(yaml.safe_dump({**lane, "cases": [{"id": "a", "check": check, **keys}]}).replace("null", ""))


@seeded
@given(
    st.binary()
    | st.lists(st.sampled_from([*"[]{},\n\t'\"?#|é", "cases: ", "- ", "&a ", "*a", "<<: ", "!"])).map("".join)
)
def test_no_text_crashes_the_loader(spec):
    load_or_refuse(spec)


def test_what_is_taken_for_valid_without_cerberus_is_valid_to_cerberus():
    values = [None, True, False, -1, 0, 1, 17, 300, 0.5, float("nan"), "", "any", "text", "$.a", "(", "5s", [], [1], {}]
    tops = [record("", LANE), *map(case_rule, MODULES)]
    rules = {repr(rule): rule for top in tops for rule in rules_in(top) if "anyof" not in rule}
    constraints = {repr({**rule, "meta": "", "schema": "", "valuesrules": ""}): rule for rule in rules.values()}
    accepted = 0
    for rule in constraints.values():
        for value in values:
            if not any(place == ("key",) for place, _ in violations({"key": value}, record("", {"key": rule}))):
                assert not list(complaints_about(["key"], {"key": value}, {"key": rule}, {"key": rule}, ()))
                accepted += 1
    assert accepted > len(constraints)
