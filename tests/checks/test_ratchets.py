"""A ratchet's number may only get better than the pinned one."""

import pytest


def lane(project, keys, value):
    project.lane(f"cases: {{id: a, check: assert, file: d.json, expect: {{{keys}}}}}")
    project.write("d.json", value)


def pinned(project):
    [entry] = project.pin()["cases"]
    return {name: one["value"] for name, one in entry["details"]["ratchets"].items()}


@pytest.mark.parametrize(("direction", "better", "worse", "side"), [("up", 80, 75, "least"), ("down", 60, 65, "most")])
def test_it_tightens_freely_and_loosens_only_with_a_reason(project, direction, better, worse, side):
    lane(project, f"path: $, ratchet: {direction}", "70")
    assert "not pinned yet" in project.run()["a"].divergence
    project.cli("pin", "t")
    project.write("d.json", str(better))
    project.commit()
    project.cli("verify")
    assert f"$ tightened from 70 to {better}" in project.cli("pin", "t").out
    project.write("d.json", str(worse))
    result = project.run()["a"]
    assert (result.status, result.divergence) == (
        "regression",
        f"$: expected at {side} the pinned {better}, got {worse}",
    )
    project.cli("pin", "t", code=2)
    assert "loosened" in project.cli("pin", "t", "--reason", "meant").out
    assert pinned(project) == {"$": worse}


def test_a_loss_within_the_tolerance_doesnt_move_the_pin(project):
    lane(project, "path: '$[*]', aggregate: mean, ratchet: up, tolerance: 0.1", "[0.8, 1.0]")
    project.cli("pin", "t")
    project.write("d.json", "[0.8, 0.8]")
    project.cli("pin", "t")
    assert pinned(project) == {"mean of $[*]": 0.9}
    project.write("d.json", "[0.7, 0.8]")
    assert project.run()["a"].status == "regression"


@pytest.mark.parametrize(
    ("keys", "value", "message"),
    [
        ("path: $, ratchet: up", '"70"', 'expected a number, got "70"'),
        ("path: $, ratchet: up", "NaN", "expected a number, got NaN"),
        ("path: '$[*]', ratchet: up", "[1, 2]", "`aggregate` makes one of many"),
        ("path: $, ratchet: up, min: 5", "4", "expected a number of at least 5"),
    ],
)
def test_what_is_no_sound_number_is_never_pinned(project, keys, value, message):
    lane(project, keys, value)
    assert message in project.cli("pin", "t", code=1).said


def test_a_ratchet_that_was_edited_by_hand_is_named(project):
    project.write("d.json", '{"v": 1}')
    project.lane("cases: {id: a, check: assert, file: d.json, expect: {path: $.v, ratchet: up}}")
    project.cli("pin", "t")
    project.replace("results/t.json", '"value"', '"number"')
    assert project.run()["a"].divergence == "its ratchets in the pin are damaged"
    project.cli("pin", "t", code=2)
    project.cli("pin", "t", "--reason", "mended")
