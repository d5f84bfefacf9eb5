"""The canonical bytes of each format are fixed for good. If this fails, mend the code and never the fixture."""

import hashlib
import io
import struct
import sys

import pytest
from harness import REPOSITORY
from judging import expect, judge
from PIL import Image

from lanerunner.data.formats import image
from lanerunner.data.views.view import view_of
from lanerunner.errors import Mismatch, NoVerdict
from lanerunner.files.blob import Blob, Document
from lanerunner.lane import ViewSpec

FIXTURE = REPOSITORY / "tests/fixtures/formats_v1"
VIEWS = {
    "archive.tar.gz": ViewSpec("archive"),
    "archive.zip": ViewSpec("archive"),
    "frames.gif": ViewSpec("image"),
    "grey16.png": ViewSpec("image"),
    "rgb.png": ViewSpec("image"),
    "numbers.csv": ViewSpec("csv", numbers=True),
    "toml.toml": ViewSpec("toml"),
    "yaml_stream.yaml": ViewSpec("yaml_stream"),
}
RED, BLUE = bytes([255, 0, 0, 255]), bytes([0, 0, 255, 255])


def view(name, data=None):
    return view_of(Document(name, Blob(data or (FIXTURE / name).read_bytes())), VIEWS[name])


@pytest.mark.parametrize("name", sorted(VIEWS.keys() - {"frames.gif"}))
def test_canonical_bytes(name):
    assert view(name).blob().read() == (FIXTURE / f"{name}.json").read_bytes()


@pytest.mark.parametrize(
    ("name", "pixels"),
    [("rgb.png", RED + BLUE), ("grey16.png", struct.pack("<2i", 1, 60000))],
)
def test_an_image_is_its_pixels(name, pixels):
    assert view(name).value == {"width": 2, "height": 1, "sha256": hashlib.sha256(pixels).hexdigest()}


def test_an_animation_is_its_pixels_and_then_each_size_and_duration():
    pixels = RED + BLUE + BLUE + RED
    digests = image.digests_of((FIXTURE / "frames.gif").read_bytes())
    assert view("frames.gif").value["sha256"] == hashlib.sha256(pixels + b"2x1 0\n2x1 0\n").hexdigest()
    in_0_2 = view("frames.gif").blob().read().replace(digests.whole.encode(), digests.pixels.encode())
    assert in_0_2 == (FIXTURE / "frames.gif.json").read_bytes()


@pytest.mark.parametrize("kind", ["BMP", "GIF", "TIFF", "PPM"])
def test_another_encoding_is_the_same_image(kind):
    with Image.open(FIXTURE / "rgb.png") as picture:
        picture.save(stream := io.BytesIO(), kind)
    assert view("rgb.png", stream.getvalue()).value == view("rgb.png").value


def test_an_image_that_cannot_be_read(monkeypatch):
    for data in (b"<svg/>", (FIXTURE / "rgb.png").read_bytes()[:45]):
        with pytest.raises(Mismatch, match="not valid image data"):
            view("rgb.png", data)
    monkeypatch.setattr(image, "MAX_PIXELS", 3)
    with pytest.raises(NoVerdict, match="more than the limit"):
        view("frames.gif")
    monkeypatch.setitem(sys.modules, "PIL", None)
    with pytest.raises(NoVerdict, match="without Pillow") as caught:
        view("rgb.png")
    assert "pip install '.[image]'" in caught.value.next_step


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("d.toml", "a = 1\na = 2\n", "d.toml is not valid TOML: cannot overwrite a value at line 2"),
        ("d.toml", "a = " + "[" * 300 + "]" * 300, "error: nested deeper than the limit"),
        ("d.yaml", "a: 1\n---\na: 2\n", "d.yaml holds several YAML documents; the second starts at line 2"),
        ("d.yaml", "!a [" * 150 + "]" * 150, "error: nested deeper than the limit"),
    ],
    ids=["repeated key", "deep TOML", "several documents", "deep tags"],
)
def test_what_is_not_read_says_why(project, name, content, message):
    expect(judge(project, f"check: equals, value: 1, file: {name}", {name: content}), message)
