"""`format: archive`, held to what GNU tar and zipfile wrote."""

import gzip
import hashlib
import io
import os
import random
import struct
import subprocess
import tarfile
import tracemalloc
import zipfile

import pytest
from samples import zipped

from lanerunner.data.diff.outputs import describe_bytes
from lanerunner.data.formats import archive
from lanerunner.data.views.view import view_of
from lanerunner.errors import Mismatch, NoVerdict
from lanerunner.files.blob import Blob, Document
from lanerunner.spec.building import build_view


def members(data, **spec):
    return view_of(Document("a", Blob(data)), build_view({"format": "archive", **spec})).value


def tarred(files):
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w") as written:
        for name, content in files:
            info = tarfile.TarInfo(name)
            info.size = len(content)
            written.addfile(info, io.BytesIO(content))
    return stream.getvalue()


@pytest.mark.parametrize("compression", [[], ["--gzip"]])
def test_a_tar_of_every_kind_of_member(project, compression):
    project.write("d/a.txt", "one\n")
    os.chmod(project / "d", 0o750)
    os.chmod(project / "d/a.txt", 0o640)
    os.link(project / "d/a.txt", project / "d/b.txt")
    os.symlink("a.txt", project / "d/c")
    fixed = ["--sort=name", "--mtime=@1577836800", "--owner=ink:7", "--group=pen:8"]
    data = subprocess.run(["tar", "-c", *compression, *fixed, "d"], cwd=project.root, capture_output=True).stdout
    common = {"sha256": None, "bytes": None, "mtime": "2020-01-01T00:00:00Z", "owner": "7:8 (ink:pen)"}
    assert members(data) == {
        "d/": {**common, "mode": "0750"},
        "d/a.txt": {**common, "mode": "0640", "bytes": 4, "sha256": hashlib.sha256(b"one\n").hexdigest()},
        "d/b.txt": {**common, "mode": "0640", "target": "d/a.txt", "type": "hard link"},
        "d/c": {**common, "mode": "0777", "target": "a.txt"},
    }


def test_order_and_compression_are_no_part_of_the_view():
    files = {"a": b"1", "d/": b"", "d/b": b"2"}
    assert members(zipped(files)) == members(zipped(dict(reversed(files.items())), compression=zipfile.ZIP_STORED))
    assert members(b"#!/bin/sh\n" + zipped(files)) == members(zipped(files))
    assert members(zipped(files))["d/"]["sha256"] is None


def test_stripping_a_field_keeps_a_member_of_that_name():
    assert list(members(zipped({"mtime": b"1", "a": b"2"}), strip=["mtime", "a"])) == ["mtime"]


TAR = tarred([("a", b"1"), ("b", b"2" * 600)])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (zipped([("a", b"1"), ("a", b"1")]), "a has two members named a"),
        (tarred([("a", b"1"), ("a", b"2")]), "a has two members named a"),
        (b"", "not valid zip or tar"),
        (b"plain text\n" * 99, "not valid zip or tar"),
        (zipped({"a": b"1"})[:-9], "not valid zip or tar"),
        (zipped({"a": b"same"}, compression=zipfile.ZIP_STORED).replace(b"same", b"lame"), "CRC"),
        (TAR[:1024], "cut short"),
        (TAR[:1700], "end of data"),
        (TAR[:1024] + b"x" + TAR[1025:], "header is damaged"),
        (TAR + TAR, "more data follows"),
        (gzip.compress(TAR)[:-8] + bytes(8), "CRC"),
    ],
    ids=range(11),
)
def test_a_damaged_archive_is_never_read_in_part(data, message):
    with pytest.raises(Mismatch, match=message):
        members(data)


def header(size, kind=tarfile.REGTYPE):
    info = tarfile.TarInfo("big")
    info.size, info.type = size, kind
    return gzip.compress(info.tobuf(tarfile.GNU_FORMAT))


def test_a_bomb_is_refused_for_what_it_declares(monkeypatch):
    with pytest.raises(NoVerdict, match="unpacks to more than the limit of 256MiB or 100 times its own size"):
        members(header(10 << 30))
    long_name = header(1 << 30, tarfile.GNUTYPE_LONGNAME) + gzip.compress(bytes(17 << 20), 1)
    for before in (b"", header(0)):
        with pytest.raises(NoVerdict, match="a header or an index of more than"):
            members(before + long_name)
    monkeypatch.setattr(archive, "ALWAYS_UNPACKED", 1 << 20)
    monkeypatch.setattr(archive, "MAX_MEMBERS", 3)
    for bomb in (zipped({"a": bytes(2 << 20)}), gzip.compress(TAR + bytes(4 << 20))):
        with pytest.raises(NoVerdict, match="unpacks to more"):
            members(bomb)
    with pytest.raises(NoVerdict, match="limit of 3 members"):
        members(zipped(dict.fromkeys("abcd", b"")))
    assert members(zipped({"a": bytes(2 << 20)}, compression=zipfile.ZIP_STORED))["a"]["bytes"] == 2 << 20


@pytest.mark.parametrize(
    ("old", "new", "lines"),
    [
        (
            zipped({"a": b"1"}),
            zipped({"a": b"1"}, 2021),
            ['a: mtime: old "2020-01-02T03:04:06", new "2021-01-02T03:04:06"'],
        ),
        (zipped({"a": b"1"}), zipped({"b": b"1"}), ["removed member a", "added member b"]),
        (zipped({"a": b"1", "b": b""}), zipped({"b": b"", "a": b"1"}), ['the same members in another order: old "a"']),
        (gzip.compress(TAR, mtime=1), gzip.compress(TAR, mtime=2), ["the same members; the time in the gzip header"]),
        (
            zipped({"in.jar": zipped({"v.txt": b"one\n"})}),
            zipped({"in.jar": zipped({"v.txt": b"two\n"})}),
            ["in.jar: old sha256", "  v.txt: old sha256", "    @@", "    -one", "    +two"],
        ),
        (zipped({"a": b"1"}), zipped({"a": b"1"})[:-9], ["binary: "]),
    ],
    ids=range(6),
)
def test_a_diff_names_the_member_and_the_field(old, new, lines):
    described = list(describe_bytes(old, new, ("old", "new")))
    assert [line[: len(start)] for line, start in zip(described, lines, strict=True)] == lines


def zip_of(content, compression):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", compression, compresslevel=1) as written:
        written.writestr("a", content)
        written.writestr("empty", b"")
    return stream.getvalue()


@pytest.mark.parametrize("compression", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_bzip2_or_lzma_member_is_read_in_bounded_memory(compression):
    content = bytes(32 << 20) + random.Random(1).randbytes(100_000)
    data = zip_of(content, compression)
    tracemalloc.start()
    try:
        found = members(data)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (found["a"]["sha256"], found["empty"]["bytes"]) == (hashlib.sha256(content).hexdigest(), 0)
    assert peak < 16 << 20


@pytest.mark.parametrize("compression", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
@pytest.mark.parametrize(("field", "value"), [(16, 1), (20, 12), (24, 10)])
def test_a_member_with_a_false_checksum_or_size_is_refused(compression, field, value):
    data = bytearray(zip_of(b"some text\n" * 1000, compression))
    struct.pack_into("<I", data, data.index(b"PK\1\2") + field, value)
    with pytest.raises(Mismatch, match=r"checksum|cut short"):
        members(bytes(data))


def test_a_huge_lzma_dictionary_is_refused(monkeypatch):
    monkeypatch.setattr(archive, "MAX_DICTIONARY", 5000)
    with pytest.raises(NoVerdict, match="LZMA dictionary"):
        members(zip_of(bytes(6000), zipfile.ZIP_LZMA))
