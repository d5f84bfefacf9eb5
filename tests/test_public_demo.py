"""The bundled lane: each of its four cases goes red when its subject is broken."""

import pytest

SAME, CLAIMS = "determinism_run_to_run_byte_equality", "all_claims_supported"
TIME, PURE = "runtime_under_budget", "pure_composition_no_new_mechanism"


@pytest.mark.parametrize(
    ("file", "old", "new", "red", "says"),
    [
        ("chat/__init__.py", "Yes: ", "Sure: ", {SAME}, '$.scenes[0].answer: pinned "Yes: '),
        (
            "showcase.py",
            '"scenes": played,',
            '"scenes": played, "now": time.time(),',
            {SAME},
            "strip: [total_runtime_ms, $.now]",
        ),
        (
            "teaching/__init__.py",
            "if accepted:",
            "if not accepted:",
            {SAME, CLAIMS},
            "$.scenes[2].all_claims_supported: expected true, got false",
        ),
        (
            "core/__init__.py",
            "class FactStore:",
            "def embed():\n    import numpy\nclass FactStore:",
            {PURE},
            "imports numpy",
        ),
    ],
)
def test_a_broken_subject_turns_its_case_red(project, file, old, new, red, says):
    project.cli("init", "--example", "public_demo")
    project.replace(f"lanes/public_demo/{file}", old, new)
    ran = project.cli("run", "public_demo", "--json", code=1)
    assert {name for name, status in ran.statuses.items() if status != "pass"} == red
    assert says in ran.err


def test_a_slowed_subject_is_over_budget(project):
    """The limit is lowered only so that the test needn't sleep for half a minute."""
    project.cli("init", "--example", "public_demo")
    project.replace("lanes/public_demo/cases.yaml", "wall: 30s", "wall: 1s")
    project.cli("pin", f"public_demo:{TIME}", "--reason", "a quicker test", "--allow-infra")
    assert project.cli("run", f"public_demo:{TIME}", "--json", "--allow-infra").statuses[TIME] in ("pass", "infra")
    project.replace("lanes/public_demo/showcase.py", "def main() -> None:", "def main() -> None:\n    time.sleep(1.5)")
    assert project.cli("run", f"public_demo:{TIME}", "--json", code=1).statuses == {TIME: "over_budget"}
