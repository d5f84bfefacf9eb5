"""A red names the time that a packed file holds."""

import gzip
import io
import zipfile

import pytest

from lanerunner.data.diff.outputs import describe_bytes


def zipped(name, content, year=2020):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(zipfile.ZipInfo(name, (year, 1, 1, 0, 0, 0)), content)
    return packed.getvalue()


def described(old, new):
    return "\n".join(describe_bytes(old, new, ("pinned", "now")))


def test_the_time_in_a_lone_gzip_header():
    said = described(gzip.compress(b"a\n", mtime=0), gzip.compress(b"a\n", mtime=86400))
    assert "gzip header (`gzip -n` leaves it out): pinned none, now 1970-01-02T00:00:00Z" in said
    assert "content is the same" in said


def test_a_time_hides_no_change_of_the_content():
    assert "+b" in described(gzip.compress(b"a\n", mtime=1), gzip.compress(b"b\n", mtime=2))


def test_a_damaged_gzip_file_is_compared_as_bytes():
    whole = gzip.compress(b"a\n", mtime=1)
    assert described(whole, whole[:-6]).startswith("binary:")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (zipped("a", "x"), zipped("a", "x", 2021), "a: mtime: pinned"),
        (gzip.compress(b"x", mtime=1), gzip.compress(b"x", mtime=2), "gzip header"),
    ],
    ids=["zip", "gzip"],
)
def test_the_time_in_a_nested_archive_under_a_view(project, old, new, cause):
    project.lane("cases: [{id: a, check: sha_pin, file: outer.zip, format: archive, strip: [mtime]}]")
    project.write("outer.zip", zipped("inner", old))
    project.cli("pin", "t")
    project.write("outer.zip", zipped("inner", new))
    assert cause in project.run()["a"].divergence
