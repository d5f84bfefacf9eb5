"""`tolerance` for the numbers in a text, and for an image's channels."""

import pytest
from PIL import Image


@pytest.mark.parametrize(
    ("want", "got", "status"),
    [
        ("e 1.0 in 12ms.\n", "e 1.04e0 in 12.01ms.\n", "pass"),
        ("x=-0.01,y=.5", "x=0.01,y=0.5", "pass"),
        ("e 1.0\n", "e 1.2\n", "regression"),
        ("e 1.0\n", "f 1.0\n", "regression"),
        ("e -1.0\n", "e 1.0\n", "regression"),
        ("e 1.0\n", "e 1.0 1.0\n", "regression"),
        ("e 1.0\n", "e 1.0\ne 1.0\n", "regression"),
        ("e 1.0\n", "e nan\n", "regression"),
        ("1 v1.10", "1 v1.11", "regression"),
        ("1 1.10.0", "1 1.11.0", "regression"),
        ("1 00ab12", "1 0ab12", "regression"),
        ("no number", "no number", "error"),
    ],
)
def test_a_tolerance_applies_to_the_numbers_of_a_text_and_to_nothing_else(project, want, got, status):
    project.lane("cases: {id: a, check: equals, file: got, format: text, golden: want, tolerance: 0.05}")
    project.write("want", want)
    project.write("got", got)
    assert project.run()["a"].status == status


def test_the_diff_of_a_text_leaves_out_the_lines_within_the_tolerance(project):
    project.lane("cases: {id: a, check: equals, file: got, format: text, golden: want, tolerance: 0.05}")
    project.write("want", "a 1.0\nb 2.0\nc 3.0\n")
    project.write("got", "a 1.01\nnew\nb 2.5\nc 3.01\n")
    said = project.run()["a"].divergence
    assert "+b 2.5" in said and "1.01" not in said and "3.01" not in said


def test_the_strings_in_data_stay_exact(project):
    project.lane("cases: {id: a, check: equals, file: got.json, value: [1, 'room 1.0'], tolerance: 0.5}")
    project.write("got.json", '[1, "room 1.1"]')
    assert project.run()["a"].status == "regression"


def draw(project, name, level=100, spots=0, size=(100, 20), mode="L"):
    image = Image.new(mode, size, level)
    for x in range(spots):
        image.putpixel((x, 0), 255)
    image.save(project / name)


@pytest.mark.parametrize("oracle", ["golden: want.png", "expected: {file: want.png}", "pin: true"])
def test_an_image_may_differ_a_little_everywhere_and_much_in_a_share_of_its_pixels(project, oracle):
    project.lane(f"cases: {{id: a, check: equals, file: got.png, {oracle}, tolerance: {{abs: 2, pixels: 0.1%}}}}")
    draw(project, "want.png")
    draw(project, "got.png")
    project.cli("pin", "t")
    draw(project, "got.png", 102, spots=2)
    assert "nothing to change" in project.cli("pin", "t").out
    draw(project, "got.png", 102, spots=3)
    assert "3 of them by more than 2, where the tolerance allows 2" in project.run()["a"].divergence
    for other in ({"level": 103}, {"size": (101, 20)}, {"size": (20, 100)}):
        draw(project, "got.png", **other)
        assert project.run()["a"].status == "regression"


def test_deep_grey_is_compared_in_its_own_steps(project):
    project.lane("cases: {id: a, check: equals, file: got.png, golden: want.png, tolerance: 2}")
    draw(project, "want.png", 1000, mode="I;16")
    for level, status in ((1002, "pass"), (1003, "regression")):
        draw(project, "got.png", level, mode="I;16")
        assert project.run()["a"].status == status


@pytest.mark.parametrize("check", ["equals", "sha_pin, format: image"])
def test_the_golden_of_an_image_is_the_picture(project, check):
    project.lane(f"cases: {{id: a, check: {check}, file: got.png, golden: want.png}}")
    draw(project, "want.png")
    draw(project, "got.png", 0)
    assert len(project.run()["a"].details["images"]) == 2
    project.cli("pin", "t", "--reason", "darker")
    assert (project / "want.png").read_bytes() == (project / "got.png").read_bytes()


@pytest.mark.parametrize(("file", "tolerance"), [("json", "{pixels: 1%}"), ("png", "{rel: 0.1}")])
def test_a_part_of_a_tolerance_that_cannot_apply_is_unchecked(project, file, tolerance):
    project.lane(f"cases: {{id: a, check: equals, file: got.{file}, golden: want.{file}, tolerance: {tolerance}}}")
    for name in ("got", "want"):
        project.write(f"{name}.json", "1")
        draw(project, f"{name}.png")
    assert project.run()["a"].unchecked
