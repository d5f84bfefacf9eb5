"""contract.md: the forms in which it lists cases and invariants, and how it is held to the spec."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lanerunner
from lanerunner.spec.contract import Comparison
from lanerunner.spec.contract_text import read_contract
from lanerunner.spec.lanes import load_lanes


def cases(text, ids=()):
    return [mention.name for mention in read_contract(text, ids).cases]


@pytest.mark.parametrize("heading", ["## Cases", "## Cases (dev)", "Cases", "Cases:", "**Cases**", "Cases\n-----"])
@pytest.mark.parametrize("mark", ["- ", "* ", "• ", "•\t", "•", "  - "])
def test_headings_and_bullets(heading, mark):
    assert cases(f"# A lane\n\n- before: no\n\n{heading}\n\n{mark}a: one\n{mark}b: two\n") == ["a", "b"]


@pytest.mark.parametrize(
    "bullet",
    [
        "é_1",
        "é_1: text",
        "é_1 - text",
        "é_1 — text",
        "é_1\u2013text",
        "é\\_1: text",
        "**é_1** text",
        "**é_1:** text",
        "__é_1__ text",
        "`é_1` text",
        "**`é_1`**: text",
    ],
)
def test_ids(bullet):
    assert cases(f"## Cases\n- {bullet}") == ["é_1"]


@pytest.mark.parametrize(
    ("between", "names"),
    [
        ("## Next", "a"),
        ("\nA paragraph.\n", "a"),
        ("Determinism", "a"),
        ("Exit codes:", "a"),
        ("  goes on.\nThe runner then prints one line for each of them.", "a"),
        ("", "ab"),
        ("\n  An indented paragraph.\n", "ab"),
        ("and a line that wraps", "ab"),
        ("JSON output, on a line that wraps.", "ab"),
        ("  - nested: no", "ab"),
        ("- Some prose with no id", "ab"),
        ("  ```\n- fenced: no\n  ```", "ab"),
    ],
)
def test_where_a_list_ends_in_plain_text(between, names):
    assert cases(f"Cases\nAll of these hold.\n\n- a: one\n{between}\n- b: two") == list(names)


@pytest.mark.parametrize("title", ["## Cases", "Cases\n-----"])
@pytest.mark.parametrize(
    ("between", "names"),
    [
        ("## Next", "a"),
        ("# Next", "a"),
        ("\nNext\n----", "a"),
        ("\nInvariants:\n", "a"),
        ("\n### Invariants\n", "a"),
        ("\nInvariants:\n- safe\n\n### More", "ab"),
        ("\nInvariants: safe\n", "ab"),
        ("### Bad input", "ab"),
        ("#### Deeper\n\nSome prose.\n", "ab"),
        ("\nA paragraph.\n", "ab"),
        ("\n---\n", "ab"),
        ("### Cases (dev)", "ab"),
    ],
)
def test_the_section_runs_to_the_next_heading_of_its_level(title, between, names):
    assert cases(f"{title}\n\n### Good input\n\n- a: one\n{between}\n- b: two") == list(names)


@pytest.mark.parametrize(
    "listing",
    [
        "### Good\n1. `a`: one\n### Bad\n1. `gone`: two",
        "### Good\n| id |\n|-|\n| a |\n### Bad\n| id |\n|-|\n| gone |",
        "### `a`\n- input: one\n### gone\n- input: two\n### Other things",
    ],
)
def test_a_subsection_is_read_though_the_spec_has_none_of_its_cases(listing):
    assert cases(f"## Cases\n{listing}", ["a"]) == ["a", "gone"]


@pytest.mark.parametrize("text", ["## Use cases\n- a: one", "```\n## Cases\n- a: one\n```", "Cases\n## Next\n- a: one"])
def test_other_lists_are_prose(text):
    assert cases(text) == []


@pytest.mark.parametrize(
    "listing",
    [
        "1. `a`: one\n2. `gone`: two",
        "1) a - one\n   - note: nested\n10) gone",
        "+ a: one\n+ gone: two",
        "- [x] a: one\n- [ ] `gone`",
        "1. [X] **a**\n2. [ ] **gone**",
        "- [a](cases.yaml#L3): one\n- [`gone`][two] text\n- [the manual](x.md)",
        "- **[a](#a)** one\n- [**gone**](#gone)",
        "| id | promise |\n| --- | :-: |\n| `a` | one |\n| gone | two |\n\nProse | with a bar",
        "n | id\n--|--\n1 | [a](#a)\n2 | **gone**",
        "1. First: build it\n2. Then: run it\n\nThese hold.\n\n1. a\n2. gone",
        "| kind | rows |\n|-|-|\n| dev | 3 |\n\n| id |\n|-|\n| a |\n| gone |",
    ],
)
def test_other_forms_are_read_if_they_name_an_id(listing):
    assert cases(f"## Cases\n\n{listing}\n\n## Next\n\n| id |\n|-|\n| a |", ["a"]) == ["a", "gone"]
    assert cases(f"## Cases\n\n{listing}", ["other"]) in ([], ["note"])


@pytest.mark.parametrize(
    "listing",
    [
        "1. Build: make\n2. Run: lanerunner\n\n- a: one\n- two words: prose\n- **b c**: two",
        "1. Quick ones\n   - a: one\n   - `b c`",
        "- a: one\n- [ ] todo: more\n- **Bruised fruit** \u2014 to the press\n- **b c**",
        "- a: one\n  1. b: a step\n- `b c`\n\n| split | rows |\n|-|-|\n| dev | 3 |",
    ],
)
def test_prose_in_those_forms_is_not_taken_for_cases(listing):
    assert cases(f"## Cases\n{listing}", ["a", "b c"]) == ["a", "b c"]


@pytest.mark.parametrize(
    "text",
    [
        "Invariants: a_1, b_2",
        "ADR: 99. Invariants: `a_1` and `b_2`. Owner: c_3",
        "**Invariants:** a_1; b_2 (new)",
        "**Invariants**: **a_1**, b\\_2",
        "Invariants: a_1,\nb_2\n\nc_3",
        "Invariants: a_1\nand b_2",
        "Invariants: a_1 b_2",
        "Invariants: a_1 — the first, b_2 — the second",
        "Invariants:\n\n- `a_1`: text\n- b_2\n\nc_3",
        "## Cases\n- x: text. Invariants: a_1\n- y: text\n  Invariants: b_2",
        "## Cases\n- x: text. Invariants:\n  - a_1\n  - b_2\n- y: text",
        "Invariants: none\n\nInvariants: a_1, b_2",
    ],
)
def test_invariants(text):
    assert [mention.name for mention in read_contract(text).invariants] == ["a_1", "b_2"]


SPEC = """
    cases:
    - {id: exists, invariant: is_there, check: tree, required: $LANE_ITEM, for_each: [lanes]}
    - {id: under_5s, check: budget, run: {command: "true"}, wall: 2m, cpu: 1500ms}
"""


@pytest.mark.parametrize(
    ("contract", "found"),
    [
        ("Only prose.", []),
        ("Cases\n- exists: in 9s\n- under_5s: 120 seconds, 1,500 ms of CPU\n\nInvariants: is_there", []),
        ("\ufeffCases\r\n- `exists[lanes]`\r\n- under_5s\r\n".encode("utf-16-le"), []),
        ("Cases\n- exists", [(2, "the spec has the case under_5s, which the contract doesn't list")]),
        ("Cases\n- exist\n- under_5s", [(2, "the spec lacks; did you mean exists?"), (2, "has the case exists")]),
        ("Cases\n- exists\n- under_5s: within\n  30s", [(3, "30s, but the spec has wall 2m, cpu 1500ms")]),
        (b"\nInvariants: is_here", [(2, "no case holds the invariant is_here; did you mean is_there?")]),
    ],
)
def test_the_contract_is_held_to_the_spec(project, contract, found):
    project.lane(SPEC, contract=contract)
    [lane] = load_lanes(lanerunner.load_project(project.root), ["t"])
    for problem, (line, message) in zip(Comparison(lane).problems(), found, strict=True):
        assert problem.location == ("lanes/t/contract.md", line)
        assert message in problem.message


ADOPTING = """
    cases:
    - {id: digest, stands_for: [], check: tree, required: lanes}
    - {id: both, stands_for: [loads, rejects], invariant: [safe, sound], check: budget, run: {command: a}, wall: 1s}
"""


@pytest.mark.parametrize(
    ("contract", "found"),
    [
        ("Invariants: safe, sound\n\nCases\n1. loads: in 1s\n2. rejects", []),
        ("Cases\n- loads", ["the case both stands for rejects, which the contract doesn't list"]),
        (
            "Cases\n- loads\n- rejects\n- digest",
            ["the contract lists the case digest, whose `stands_for` lacks that id"],
        ),
        ("Cases\n- loads: in 2s\n- rejects", ["the contract gives loads 2s, but the spec has wall 1s"]),
        ("Invariants: sound, swift", ["no case holds the invariant swift"]),
    ],
)
def test_a_case_answers_for_other_ids_and_several_invariants(project, contract, found):
    project.lane(ADOPTING, contract=contract)
    [lane] = load_lanes(lanerunner.load_project(project.root), ["t"])
    assert [problem.message for problem in Comparison(lane).problems()] == found


def test_several_invariants_in_the_pin_and_the_claims_table(project):
    project.lane("cases: {id: a, invariant: [safe, sound], check: tree, required: lanes}")
    project.cli("pin", "t")
    assert project.run()["a"].invariant == "safe, sound"
    assert '"invariant": "safe, sound"' in project.read("results/t.json")
    assert "| t | safe, sound |" in project.cli("list", "--markdown").out
    project.cli("verify", "--static")


BOUNDED = """
    cases:
    - {id: a, check: assert, file: f,
       expect: [{path: $.rate, min: 0.9}, {path: $.ms, below: 1500}, {path: $.n, min: -2}]}
    - {id: b, check: budget, run: {command: x}, wall: 2s, memory: 512MiB, slower_by: 5%}
    - {id: c, check: sha_pin, file: f}
    - {id: d, check: assert, file: f, expect: [{path: $.exit, equals: 2}]}
    - id: r
      for_each: {dev: {least: 0.8}, holdout: {least: 0.7}}
      check: rows
      file: f
      key: $.id
      stages: [{name: s, expect: [{path: $.error, absent: true}]}]
      counts: {s: {min_pass_rate: "${LANE_ITEM.least}"}}
"""


@pytest.mark.parametrize(
    ("bullet", "said"),
    [
        ("a: >= 0.90, \u2265 90 %, `>=.9`, &gt;= **0.900**, > \u22122", None),
        ("a: red if < 0.9; takes \u2264 1,500 ms, which is < 1.5s", None),
        ("a: 1 -> 2, x => 3, <br>, v > 3.9.1, > 2x, >= 9/10", None),
        ("a: the rate is >= 0.95.", "a >= 0.95, but the spec has min 0.9, below 1500, min -2"),
        ("a: \u2264 90%", "a <= 90%, but"),
        ("b: <= 2s, <= 512 MiB, and \u2264 5% slower", None),
        ("b: < 1GiB", "b < 1GiB, but the spec has wall 2s, memory 512MiB, slower_by 5%"),
        ("c: an order with < 3 items is refused", None),
        ("d: an order with < 3 items is refused", None),
        ("a: >= 0.9 for orders with < 3 items", None),
        ("a: at least 0.9 for orders with < 3 items", None),
        ("a: cites at least 1 source", None),
        ("b: 2s for < 3 items", None),
        ("b: < 3s", "b 3s, but the spec has wall 2s"),
        ("a: >= 0.8 for < 3 items", "a >= 0.8 and < 3, but"),
        ("r: dev >= 0.8, holdout >= 70%", None),
        ("r[holdout]: >= 0.8", "r[holdout] >= 0.8, but the spec has min_pass_rate 0.7"),
    ],
)
def test_one_of_the_bounds_in_a_bullet_is_a_limit_of_its_case(project, bullet, said):
    project.lane(BOUNDED, contract=f"## Cases\n- {bullet}\n- a\n- b\n- c\n- d\n- r")
    [lane] = load_lanes(lanerunner.load_project(project.root), ["t"])
    found = [f"the contract gives {said}" in problem.message for problem in Comparison(lane).problems()]
    assert found == ([True] if said else [])


@pytest.mark.parametrize("above", ["", "## Cases\n- a\n- b\n- c\n- d\n- r\n## Limits"])
def test_bounds_count_in_a_table_anywhere(project, above):
    table = "| what | case | limit |\n|-|-|-|\n| rate | `a` | >= 0.95 |\n| time | b | took 1.2s |\n| size | e | < 3 |"
    project.lane(BOUNDED, contract=f"{above}\n\n{table}")
    [lane] = load_lanes(lanerunner.load_project(project.root), ["t"])
    [problem] = Comparison(lane).problems()
    assert problem.message.startswith("the contract gives a >= 0.95, but the spec has min 0.9")


PIECES = ["Cases", "## ", "\n", "\n", "- ", "•", "  ", "\t", "**", "__", "`", "```", "Invariants:", ":", ",", "a", "("]
PIECES += ["1. ", "[x] ", "[", "](", ")", "|", "|-|"]


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES) | st.characters(), max_size=40).map("".join))
def test_no_text_crashes_the_reader(text):
    for mentions in read_contract("Cases\n" + text, ["a"]):
        assert all(1 <= mention.line <= text.count("\n") + 2 for mention in mentions)
