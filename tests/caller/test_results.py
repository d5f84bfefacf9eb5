"""From what a function returns to JSON."""

import json

import pytest
from called_code import only


def test_the_result_is_json_and_what_is_printed_goes_to_stderr(logic):
    value = "{pair: {left: 1, size: big}, day: '2026-01-02', file: a/b}"
    assert only(logic, f"check: equals, run: {{call: 'logic:rich'}}, value: {value}").status == "pass"
    said = 'stream: stderr, equals: "thinking\\na child too"'
    assert only(logic, f"check: text, run: {{call: 'logic:rich'}}, {said}").status == "pass"


def test_a_named_tuple_gives_its_fields_and_no_more(logic):
    assert only(logic, "check: equals, run: {call: 'logic:bunch'}, value: {left: 1, size: big}").status == "pass"


def test_all_rows_share_one_event_loop(logic):
    logic.write("r.json", "[1, 2]")
    expect = "{path: '$[*].output', unique: true}"
    case = only(logic, f"check: assert, run: {{call: 'logic:loop_id', each: r.json}}, expect: {expect}")
    assert "expected unique values" in case.divergence


@pytest.mark.parametrize(
    ("function", "value"),
    [("numbers", [1, 2]), ("numbers_async", [1, 2]), ("exact", ["0.10", "00000000-0000-0000-0000-000000000001"])],
)
def test_a_function_named_by_a_variable_gives_json(bot, monkeypatch, function, value):
    monkeypatch.setenv("FUNCTION", function)
    case = only(bot, f"check: equals, run: {{call: 'bot:${{env:FUNCTION}}'}}, value: {json.dumps(value)}")
    assert case.divergence is None


def test_a_pydantic_model_becomes_json(project):
    project.write(
        "shop.py",
        """
        import datetime, pydantic

        class Order(pydantic.BaseModel):
            day: datetime.date
            tags: set[str]

        def order():
            return [Order(day="2026-01-02", tags=["new"])]
        """,
    )
    value = "[{day: '2026-01-02', tags: [new]}]"
    assert only(project, f"check: equals, run: {{call: 'shop:order'}}, value: {value}").divergence is None
