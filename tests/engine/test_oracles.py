"""A run that changes what its case compares with proves nothing."""

import pytest

REWRITES = "run: {command: echo 2 | tee golden.json}"
COMPARES = "check: equals, expected: {file: golden.json}"


@pytest.mark.parametrize(
    "cases",
    [
        f"{{id: a, {COMPARES}, {REWRITES}}}",
        f"{{id: first, check: text, equals: 2, {REWRITES}}}, {{id: a, {COMPARES}, run: {{command: echo 2}}}}",
        "{id: a, check: text, contains: {file: golden.json, format: text}, run: {command: echo 2 | tee golden.json}}",
        "{id: a, check: schema, schema: golden.json, run: {command: echo true | tee golden.json}}",
    ],
)
@pytest.mark.parametrize("before", ["1\n", None])
def test_a_run_that_writes_an_oracle_is_an_error(project, cases, before):
    if before:
        project.write("golden.json", before)
    project.lane(f"cases: [{cases}]")
    case = project.run()["a"]
    assert case.status == "error"
    assert case.divergence == "a run changed what this case compares with, so the case proves nothing: golden.json"


def test_writing_the_same_bytes_again_changes_nothing(project):
    project.write("golden.json", "2\n")
    project.lane(f"cases: {{id: a, {COMPARES}, {REWRITES}}}")
    assert project.run()["a"].status == "pass"


def test_a_file_that_a_case_names_as_written_may_serve_a_later_one(project):
    project.lane(f"""
        cases:
          - {{id: makes, check: assert, file: golden.json, {REWRITES}, expect: {{path: $, min: 0}}}}
          - {{id: a, {COMPARES}, run: {{command: echo 2}}}}
    """)
    assert project.run()["a"].status == "pass"


def test_another_case_that_only_reads_the_oracle_does_not_excuse_the_run(project):
    project.write("golden.json", "1\n")
    project.lane(
        f"cases: [{{id: reads, check: text, file: golden.json, contains: '1'}}, {{id: a, {COMPARES}, {REWRITES}}}]"
    )
    assert project.run()["a"].status == "error"


def test_a_run_of_an_earlier_lane_may_not_write_it_either(project):
    project.write("golden.json", "1\n")
    project.lane(f"cases: {{id: first, check: text, equals: 2, {REWRITES}}}", name="early")
    project.lane(f"cases: {{id: a, {COMPARES}, run: {{command: echo 2}}}}")
    assert project.run()["a"].divergence.endswith("proves nothing: golden.json")


def test_naming_the_oracle_as_the_output_of_the_same_case_does_not_excuse_the_run(project):
    project.write("golden.json", "1\n")
    project.lane(f"cases: {{id: a, {COMPARES}, {REWRITES}, file: ./golden.json}}")
    case = project.run()["a"]
    assert case.status == "error"
    assert case.divergence.endswith("proves nothing: golden.json")
