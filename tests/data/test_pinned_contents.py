"""Diffs that look inside a pinned set of files, an archive or an image, and what is stored for them."""

import base64
import io
import json

import pytest
from PIL import Image
from samples import zipped

SITE = "cases: {id: a, check: sha_pin, files: [site/*]}"
PACK = """
    import os, time, zipfile
    with zipfile.ZipFile(os.environ["LANE_OUT"] + "/a.zip", "w") as archive:
        archive.writestr(zipfile.ZipInfo("notes.txt", time.localtime()[:6]), "same")
    """


def stored(project):
    files = [*project.root.glob("results/**/*"), *project.root.glob(".lanerunner/last/**/*")]
    return b"".join(file.read_bytes() for file in files if file.is_file())


def png(colour):
    image = Image.new("RGB", (4, 2), "white")
    image.putpixel((3, 1), colour)
    image.save(stream := io.BytesIO(), "PNG")
    return stream.getvalue()


def test_run_diff_and_pin_show_what_changed_in_a_set_of_files(project):
    project.lane(SITE)
    project.write("site/a.html", "<h1>\nOpen\n")
    project.write("site/gone.txt", "farewell\n")
    project.cli("pin", "t")
    project.cli("verify", "--static")
    project.write("site/a.html", "<h1>\nClosed\n")
    (project / "site/gone.txt").unlink()
    assert "in site/a.html:\n    @@ -1,2 +1,2 @@ -pinned +now\n     <h1>\n    -Open\n    +Closed" in (
        project.run()["a"].divergence
    )
    assert "removed: site/gone.txt\n    @@ -1,1 +0,0 @@ -pinned +now\n    -farewell" in project.cli("diff", "t").out
    assert "+Closed" in project.cli("pin", "t", "--reason", "shut").out
    assert b"farewell" not in next(project.root.glob("results/t/outputs/*.contents")).read_bytes()


@pytest.mark.parametrize("damage", [None, "<<<<<<<", '{"site/a": {"sha256": "%s", "lines": ["forged"]}}'])
def test_a_pin_is_whole_without_the_contents(project, damage):
    project.lane(SITE)
    project.write("site/a", "one\n")
    project.cli("pin", "t")
    file = next(project.root.glob("results/t/outputs/*.contents"))
    good = file.read_text()
    file.write_text(damage.replace("%s", json.loads(good)["site/a"]["sha256"])) if damage else file.unlink()
    project.cli("verify", "--static")
    project.write("site/a", "two\n")
    assert project.run()["a"].divergence.endswith("\n  changed: site/a")
    project.write("site/a", "one\n")
    project.cli("pin", "t")
    assert file.read_text() == good


def test_no_secret_is_stored_with_a_set_of_files(project, monkeypatch):
    project.lane(SITE)
    for name, content in {"a": "plain\n", "b": "token hunter2-xyzzy\n", ".env": "KEY=undeclared\n"}.items():
        project.write(f"site/{name}", content)
    project.cli("pin", "t")
    assert b"hunter2" in stored(project) and b"undeclared" not in stored(project)
    monkeypatch.setenv("TOKEN", "hunter2-xyzzy")
    project.lane("secrets: [TOKEN]\n" + SITE)
    project.write("site/c.zip", zipped({"key": "hunter2-xyzzy" * 9}))
    project.cli("pin", "t", "--reason", "more")
    project.write("site/b", "again hunter2-xyzzy\n")
    assert "hunter2" not in project.cli("run", code=1).said + project.cli("diff").said
    assert b"plain" in stored(project) and b"hunter2" not in stored(project) and b"base64" not in stored(project)


def test_store_false_keeps_the_contents_out(project):
    project.lane(SITE)
    project.write("site/a", "one\n")
    project.cli("pin", "t")
    project.lane(SITE.replace("}", ", store: false}"))
    project.cli("pin", "t", "--reason", "private")
    assert not list(project.root.glob("results/t/outputs/*"))


@pytest.mark.parametrize("keys", ["file: a.zip", "file: a.zip, format: archive", "files: a.zip, strip: mtime"])
def test_a_diff_looks_inside_a_pinned_archive(project, keys):
    project.lane(f"cases: {{id: a, check: sha_pin, {keys}}}")
    project.write("a.zip", zipped({"v.py": "VERSION = 1\n", "same": "x"}))
    project.cli("pin", "t")
    project.write("a.zip", zipped({"v.py": "VERSION = 2\n", "same": "x"}))
    result = project.run()["a"]
    assert all(part in result.divergence for part in ("v.py: pinned sha256", "-VERSION = 1", "+VERSION = 2"))
    assert "strip" not in result.next_step


@pytest.mark.parametrize("check", ["sha_pin", "byte_equality, pin: true"])
def test_pin_sees_the_clock_in_an_archive(project, check):
    project.write("pack.py", PACK)
    case = f"cases: {{id: a, check: {check}, run: {{command: [python3, pack.py]}}, file: $LANE_OUT/a.zip%s}}"
    project.lane(case % "")
    said = project.cli("pin", "t", code=1).said
    assert "notes.txt: mtime: first" in said and "`format: archive` and `strip: [mtime]`" in said
    assert "--reason" not in said
    project.lane(case % ", format: archive, strip: [mtime]")
    project.cli("pin", "t")


@pytest.mark.parametrize("keys", ["file: a.png", "file: a.png, format: image", "files: a.png, format: image"])
def test_two_images_stand_side_by_side(project, keys):
    project.lane(f"cases: {{id: a, check: sha_pin, {keys}}}")
    project.write("a.png", png((0, 0, 0)))
    project.cli("pin", "t")
    project.write("a.png", png((0, 9, 0)))
    said = project.cli("run", "--report", "html=r.html", code=1).out
    assert "1 of 8 pixels differ, by up to 9 of 255, within x 3 to 3 and y 1 to 1" in said
    for colour in ((0, 0, 0), (0, 9, 0)):
        assert f'<img src="data:image/png;base64,{base64.b64encode(png(colour)).decode()}"' in project.read("r.html")


def test_release_notes_look_inside_too(project):
    project.lane(SITE)
    project.write("site/a", "Open\n")
    project.cli("pin", "t")
    commit = project.commit()
    project.write("site/a", "Closed\n")
    project.cli("pin", "t", "--reason", "shut")
    said = project.cli("diff", "--since", commit).out
    assert all(text in said for text in ("changed: site/a", "Open", "Closed"))
