"""An encoding never hides a text from a check for its absence, and never moves a digest."""

import hashlib

import pytest
from judging import HOLDS, expect, judge
from samples import zipped

from lanerunner.data.formats.json import json_lines
from lanerunner.files.blob import Blob

CHECKS = ["check: text, not_contains: Zoë-hunter2", "check: disjoint, needles: [Zoë-hunter2]"]
LINE = "key=Zoë-hunter2\n"


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize(
    "content",
    [
        b"\xff\xfe" + LINE.encode(),
        b"\xfe\xff" + LINE.encode() + b"x",
        "a log\n".encode("utf-16") + LINE.encode(),
        LINE.encode("utf-16"),
        LINE.encode("cp1252"),
    ],
    ids=["false mark", "false mark and even length", "appended to", "UTF-16", "Windows-1252"],
)
def test_a_text_is_found_in_any_reading(project, check, content):
    assert judge(project, f"{check}, file: d", {"d": content}).status == "regression"
    expect(judge(project, f"{check}, file: d", {"d": content.replace(b"2", b"3")}), HOLDS)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32"])
def test_wide_ascii_is_found_without_a_mark(project, encoding):
    result = judge(project, "check: text, not_contains: hunter2, file: d", {"d": "key=hunter2".encode(encoding)})
    expect(result, "it is there in another encoding")


def test_what_is_redacted_is_gone_from_every_reading(project):
    case = r"check: text, not_contains: hunter2, file: d, redact: {pattern: 'key=\S+'}"
    expect(judge(project, case, {"d": "key=hunter2".encode("utf-16")}), HOLDS)


@pytest.mark.parametrize(
    ("content", "text"),
    [
        (b"\xef\xbb\xbfZo\xc3\xab\r\n", b"Zo\xc3\xab\n"),
        (b"\xff\xfeZ\0o\0\xeb\0\r\0", b"Zo\xc3\xab\n"),
        (b"\xfe\xff\0Z\0o\0\xeb\0\n", b"Zo\xc3\xab\n"),
        (b"Zo\xeb\r\n", b"Zo\xeb\n"),
    ],
)
def test_the_digest_of_a_text(project, content, text):
    case = f"check: sha_pin, file: d, format: text, sha256: {hashlib.sha256(text).hexdigest()}"
    expect(judge(project, case, {"d": content}), HOLDS)


def test_a_text_that_only_starts_like_utf_16_says_so(project):
    result = judge(project, "check: text, file: d, format: text, contains: a", {"d": b"\xff\xfeabc"})
    expect(result, "d is not valid text: byte 0x63 is not UTF-16-LE at line 1")


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_rows_that_straddle_the_chunks_of_a_stream(line_end):
    rows = ["é" * (2**19 - 2) + "x", "y" * 2**21, "z"]
    assert list(json_lines(Blob("".join(f'"{row}"{line_end}' for row in rows).encode()))) == rows


@pytest.mark.parametrize("check", CHECKS)
def test_the_members_of_an_archive_are_searched(project, check):
    inner = zipped({"conf.py": LINE * 9})
    result = judge(project, f"{check}, file: d", {"d": zipped({"lib.jar": inner})})
    expect(result, "in its member lib.jar/conf.py")
    clean = judge(project, f"{check}, file: d", {"d": zipped({"conf.py": "key=\n"})})
    assert (clean.status, clean.warnings) == ("pass", ())
    cut = judge(project, f"{check}, file: d", {"d": zipped({"lib.jar": inner[:-9]})})
    expect(cut, "error: d: its member lib.jar is compressed and was not searched")
