"""Strict bounds, `contains`, operands at a path, loosened comparisons, aggregates and CSV cells."""

import itertools
import random

import pytest
from judging import HOLDS, expect, judge

from lanerunner.checks.common import matchers
from lanerunner.checks.equals import subsets
from lanerunner.data.formats.values import Cell, Tolerance, equal

DATA = """{"n": 2, "limit": 2.0, "big": 12345678901234567890.1, "nan": NaN, "yes": true, "none": null, "empty": "",
           "said": "Ink and Paper, 404", "terms": ["ink", "paper"], "loud": ["INK", "ink"], "rows": [{"a": 1.0}],
           "ms": [90, 10, 30, 20], "tenths": [0.1, 0.2]}"""


@pytest.mark.parametrize(
    ("path", "matchers", "message"),
    [
        ("$.n", "above: 1.9, below: 2.1", HOLDS),
        ("$.n", "above: 2", "$.n: expected a number above 2, got 2"),
        ("$.n", "below: 2.0", "$.n: expected a number below 2.0, got 2"),
        ("$.big", "above: 12345678901234567890.05", HOLDS),
        ("$.nan", "above: 0", "got NaN"),
        ("$.yes", "above: 0", "got true"),
        ("$.said", "contains: [Ink, 404], not_contains: ink", HOLDS),
        ("$.said", "contains: [Ink, Pen]", 'expected a text or list that contains "Pen"'),
        ("$.said", "not_contains: [Pen, Paper]", 'expected a text or list without "Paper"'),
        ("$.terms", "contains: ink, not_contains: in", HOLDS),
        ("$.rows", "contains: {a: 1}", HOLDS),
        ("$.none", "not_contains: x", "got null"),
        ("$.n", "contains: 2", "got 2"),
        ("$.n", "equals_path: $.limit, min_path: $.limit, max_path: $.limit", HOLDS),
        ("$.n", "not_equals_path: $.limit", "expected anything else (from $.limit), got 2"),
        ("$.n", "below_path: $.limit", "expected a number below 2.0 (from $.limit)"),
        ("$.n", "above_path: $.said", "expected a number above"),
        ("$.n", "not_equals_path: $.gone", "`not_equals_path` needs a value at $.gone, and there is none"),
        ("$.loud[1]", "in_path: $.terms", HOLDS),
        ("$.loud[1]", "in_path: '$.terms[*]'", HOLDS),
        ("$.terms[0]", "in_path: $.said, ignore_case: true", "expected one of"),
        ("$.said", "contains_path: $.terms", 'contains "ink" (from $.terms)'),
        ("$.said", "contains_path: $.terms, ignore_case: true", HOLDS),
        ("$.said", "contains_path: $.empty", "got an empty one, which every text contains"),
        ("$.said", "not_contains_path: $.terms, ignore_case: true", 'without "ink"'),
        ("$.loud[*]", "equals: Ink, in: [iNK], matches: ^inK$, ignore_case: true", HOLDS),
        ("$.loud[0]", "not_equals: ink, ignore_case: true", "expected anything else"),
        ("$.loud[*]", "unique: true, ignore_case: true", "expected unique values"),
        ("$.n", "equals: 2.1, in: [1.9], min: 2.1, max: 1.9, above: 2, tolerance: 0.1", HOLDS),
        ("$.n", "equals: 2.11, tolerance: 0.1", "expected 2.11 within 0.1, got 2"),
        ("$.n", "not_equals: 2.1, tolerance: 0.1", "expected anything else"),
        ("$.n", "equals: 4, tolerance: {rel: 0.5}", HOLDS),
        ("$.n", "equals: 1, tolerance: {rel: 0.5, abs: 0.1}", "expected 1 within 0.1 or 50%, got 2"),
        ("$.n", "equals: .inf, tolerance: {rel: 0.5}", "got 2"),
        ("$.ms[*]", "aggregate: sum, equals: 150, count: 4", HOLDS),
        ("$.ms[*]", "aggregate: mean, equals: 37.5", HOLDS),
        ("$.ms[*]", "aggregate: median, equals: 25", HOLDS),
        ("$.ms[*]", "aggregate: min, equals: 10", HOLDS),
        ("$.ms[*]", "aggregate: p75, equals: 30", HOLDS),
        ("$.ms[*]", "aggregate: p76, max: 50", "the p76 of $.ms[*] (4 found): expected a number of at most 50, got 90"),
        ("$.tenths[*]", "aggregate: sum, max: 0.3", HOLDS),
        ("$.ms", "aggregate: max, max: 99", "$.ms[*] gives a list's elements"),
        ("$['n', 'nan']", "aggregate: max, max: 99", "$.nan: expected a number, got NaN"),
        ("$.gone[*]", "aggregate: sum, max: 1", "expected a match"),
    ],
)
def test_matchers(project, path, matchers, message):
    entry = f'{{path: "{path}", {matchers}}}'
    expect(judge(project, f"check: assert, file: d.json, expect: {entry}", {"d.json": DATA}), message)
    stage = f"stages: {{name: s, expect: {entry}}}"
    expect(
        judge(
            project, f"check: rows, file: d.json, format: jsonl, key: $.n, {stage}", {"d.json": DATA.replace("\n", "")}
        ),
        message,
    )


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("path: '$[*].n', min: 9, max: 10, in: [9, 10], sorted: true", HOLDS),
        ("path: '$[*].n', not_equals: 10", "expected anything else"),
        ("path: '$[*].n', aggregate: mean, equals: 9.5", HOLDS),
        ("path: '$[*].id', sorted: true", "expected ascending order"),
        ("path: '$[0].id', equals: 70", HOLDS),
        ("path: '$[0].id', equals: '70'", 'got "070"'),
        ("path: '$[0].id', equals_path: '$[0].same'", 'expected "70" (from $[0].same), got "070"'),
        ("path: '$[1].same', min: 0", 'got "n/a"'),
    ],
)
def test_cells(project, entry, message):
    table = "id,n,same\n070,9,70\n8,10.0,n/a\n"
    expect(judge(project, f"check: assert, file: d.csv, expect: {{{entry}}}", {"d.csv": table}), message)


@pytest.mark.parametrize(
    "keys",
    [
        "check: rows, key: $.input.word, stages: {name: s, expect: {path: $.output, equals_path: $.input.length}}",
        "check: assert, expect: {path: '$[*].input.length', min: 3}",
        "check: assert, numbers: [length], expect: {path: '$[?@.input.length > 4].input.word', equals: paper}",
    ],
)
@pytest.mark.parametrize("table", ["word,length\nink,3\npaper,5\n", "word;length\nink;3,0\npaper;5,0\n"])
def test_the_cells_of_a_table_under_each_compare_as_numbers(project, keys, table):
    run = "run: {call: 'builtins:len', each: d.csv, args: [$.word]}"
    expect(judge(project, f"{keys}, {run}", {"d.csv": table}), HOLDS)


@pytest.mark.parametrize(
    ("entry", "mistake"),
    [
        ("path: $.a, equals_path: $.a", "compares the path with itself"),
        ("path: $.a, contains: ''", "every text contains the empty one"),
        ("path: $.a, not_contains: []", "`not_contains` is empty"),
        ("path: '$[*]', aggregate: average, max: 1", "it takes sum, mean"),
        ("path: '$[*]', aggregate: sum, count: 2", "nothing judges the `aggregate`"),
        ("path: $.a, absent: true, ignore_case: true", "doesn't apply to the path"),
        ("path: $.a, matches: x, tolerance: 1", "no comparison of numbers"),
        ("path: $.a, equals: 1, tolerance: {}", "`tolerance` is empty"),
    ],
)
def test_an_entry_that_cant_work_is_a_spec_error(project, entry, mistake):
    project.lane(f"cases: {{id: a, check: assert, file: d.json, expect: {{{entry}}}}}")
    assert mistake in project.cli("lint", code=2).said


def test_a_subset_holds_exactly_if_some_assignment_of_elements_does():
    chance = random.Random(2)
    for _ in range(300):
        wanted = [dict.fromkeys(chance.sample("abcd", chance.randint(1, 2)), 1) for _ in range(4)]
        actual = [dict.fromkeys(chance.sample("abcd", chance.randint(2, 3)), 1) for _ in range(4)]
        orders = itertools.permutations(actual)
        possible = any(all(a.keys() <= b.keys() for a, b in zip(wanted, order, strict=True)) for order in orders)
        assert possible == (not list(subsets.lacking(wanted, actual, None)))


def test_a_subset_with_a_tolerance_tries_few_elements_and_misses_none(monkeypatch):
    chance, tolerance, compared = random.Random(1), Tolerance(0.01, 0.0001), []
    actual = [{"unit": "s", "at": round(chance.uniform(-300, 300), 2)} for _ in range(400)]
    wanted = [{"unit": "s", "at": round(row["at"] + chance.choice([0, 0.01, -0.01, 0.02, -0.03]), 2)} for row in actual]
    missing = sum(not any(equal(one["at"], row["at"], tolerance) for row in actual) for one in wanted)
    monkeypatch.setattr(subsets, "equal", lambda *given: compared.append(given) or equal(*given))
    assert 0 < sum("got none" in line for line in subsets.lacking(wanted, actual, tolerance)) == missing
    assert len(compared) < 4 * len(wanted)


@pytest.mark.parametrize("name", ["in", "contains"])
@pytest.mark.parametrize(
    ("tolerance", "kind"),
    [(Tolerance(0.01), float), (Tolerance(0, 0.0005), float), (Tolerance(0.01), Cell), (None, Cell)],
)
def test_a_long_list_is_searched_by_its_index_and_nothing_is_missed(monkeypatch, name, tolerance, kind):
    chance, compared = random.Random(1), []
    options = [round(chance.uniform(-300, 300), 2) for _ in range(150)]
    values = [kind(round(one + chance.choice([0, 0.01, -0.01, 0.02, -0.13]), 2)) for one in options]

    def verdicts(among):
        pairs = ((among, value) if name == "in" else (value, among) for value in values)
        return [matchers.MATCHERS[name].holds(*pair, tolerance) for pair in pairs]

    plainly = verdicts(options)
    monkeypatch.setattr(matchers, "equal", lambda *given, **how: compared.append(given) or equal(*given, **how))
    assert verdicts(matchers.Choices(options)) == plainly and set(plainly) == {True, False}
    assert len(compared) < 4 * len(values)


@pytest.mark.parametrize(("rel", "found"), [(0.4, 60), (0.9, 10)])
def test_a_relative_tolerance_of_in_is_a_share_of_the_option(rel, found):
    assert matchers.MATCHERS["in"].holds(matchers.Choices([100]), found, Tolerance(0, rel))
