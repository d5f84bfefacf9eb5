"""An image's digest covers each frame's size and duration, and what release 0.2 pinned without them still verifies."""

import hashlib
import io
import json

import pytest
from PIL import Image

from lanerunner.data.formats.canonical import canonical
from lanerunner.data.formats.image import digests_of


def animation(kind="GIF", durations=(100, 100), second_size=(2, 1)):
    first, second = Image.new("RGB", (2, 1), "red"), Image.new("RGB", second_size, "blue")
    stream = io.BytesIO()
    first.save(stream, kind, save_all=True, append_images=[second], duration=list(durations), lossless=True)
    return stream.getvalue()


@pytest.mark.parametrize("kind", ["GIF", "PNG", "WEBP"])
def test_a_duration_counts_whatever_the_encoding(kind):
    assert digests_of(animation(kind)).whole == digests_of(animation()).whole
    assert digests_of(animation(kind, (100, 500))).whole != digests_of(animation()).whole


def test_the_size_of_a_later_page_counts():
    wide, tall = digests_of(animation("TIFF")), digests_of(animation("TIFF", second_size=(1, 2)))
    assert (wide.pixels == tall.pixels, wide.whole == tall.whole) == (True, False)


def pin_as_0_2_did(project, in_a_set):
    view = canonical({"width": 2, "height": 1, "sha256": digests_of(animation()).pixels})
    output = canonical({"a.gif": hashlib.sha256(view).hexdigest()}) if in_a_set else view
    pin = project.pin()
    pin["cases"][0]["details"] = {"sha256": hashlib.sha256(output).hexdigest(), "bytes": len(output)}
    project.write("results/t.json", canonical(pin))
    project.write("results/t/outputs/a-ca978112", output)
    (project / "results/t/outputs/a-ca978112.contents").unlink(missing_ok=True)


@pytest.mark.parametrize(
    ("head", "keys"),
    [
        ("", "check: sha_pin, file: a.gif, format: image"),
        ("frozen: true", "check: sha_pin, files: [a.gif], format: image"),
        ("", "check: equals, pin: true, file: a.gif"),
    ],
)
def test_an_animation_of_0_2_verifies_until_pin_migrates_it(project, head, keys):
    project.lane(f"{head}\ncases: {{id: a, {keys}}}")
    project.write("a.gif", animation())
    project.cli("pin", "t")
    migrated = json.loads(project.read("results/t.json"))["cases"][0]["details"]
    pin_as_0_2_did(project, in_a_set="files" in keys)
    project.cli("verify", "--allow-dirty")
    assert "gains the size and duration of each frame" in project.cli("pin", "t").out
    assert project.pin()["cases"][0]["details"] == migrated
    project.write("a.gif", animation(durations=(100, 500)))
    case = project.run()["a"]
    assert case.status == "regression"
    assert "equals" in keys or "frame 2: pinned 100 ms, now 500 ms" in case.divergence
    project.cli("pin", "t", code=1 if head else 2)
