"""`history`, and the table of claims."""

import json
import shutil
import tarfile

import pytest
from harness import REPOSITORY, Sandbox

SPEC = """
    cases:
      - id: recall
        check: rows
        file: rows.json
        stages: [{name: s, expect: [{path: $, equals: 1}]}]
        counts: {s: {min_pass_rate: 0.2}}
      - {id: delay, check: assert, file: ms.json, expect: [{name: ms, path: $, max: 50}]}
      - {id: banner, check: sha_pin, file: banner.txt}
"""
CASES = "lanes/t/cases.yaml"


def tag(project, name, *flags):
    project.commit()
    project.git("tag", *flags, name)


def first_release(project):
    project.lane(SPEC)
    project.write("rows.json", "[1, 1, 1, 0]")
    project.write("ms.json", "10")
    project.write("banner.txt", "one\n")
    project.cli("pin", "t")


@pytest.fixture
def released(project):
    first_release(project)
    tag(project, "v1.9")
    return project


class History:
    def __init__(self, project, *arguments, **options):
        self.data = json.loads(project.cli("history", "--json", *arguments, **options).out)
        self.releases = [release["name"] for release in self.data["releases"]]
        self.lanes = {"@".join(filter(None, (one["lane"], one["variant"]))): one for one in self.data["lanes"]}

    def row(self, case, name, lane="t"):
        [row] = [row for row in self.lanes[lane]["rows"] if (row["case_id"], row["name"]) == (case, name)]
        return [cell and cell["text"] + "!" * (cell["trend"] == "worse") for cell in row["cells"]]

    def changes(self, lane="t"):
        return {(one["release"], one["text"]): one["reasons"] for one in self.lanes[lane]["changes"]}


def test_scores_limits_outputs_and_waivers_with_every_reason(released):
    released.write("rows.json", "[1, 0, 0, 0]")
    released.write("banner.txt", "two\n")
    released.cli("pin", "t", "--reason", "first")
    released.commit()
    released.write("banner.txt", "three\n")
    released.write("ms.json", "60")
    released.replace(CASES, "max: 50", "max: 70")
    released.cli("pin", "t", "--reason", "second")
    tag(released, "v1.10", "-a", "-m", "annotated")
    released.replace(CASES, "id: banner,", "id: banner, waive: {reason: upstream, until: 2099-01-01},")
    released.cli("pin", "t", "--reason", "third")
    released.commit()
    shutil.rmtree(released / "results")
    released.write(CASES, "uncommitted, and broken")

    history = History(released)
    assert history.releases == ["v1.9", "v1.10", "HEAD"]
    assert history.row("recall", "pass rate") == ["0.750", "0.250!", "0.250"]
    assert history.row("recall", "stage s min_pass_rate") == ["0.2"] * 3
    assert history.row("delay", "ms") == ["10", "60!", "60"]
    assert history.row("delay", "ms max") == ["50", "70!", "70"]
    assert history.row("banner", "output") == ["pinned", "moved", "same"]
    assert history.row("banner", "waived until") == [None, None, "2099-01-01!"]
    assert history.changes() == {
        ("v1.10", "pass rate 0.750 -> 0.250"): ["first"],
        ("v1.10", "ms 10 -> 60"): ["second"],
        ("v1.10", "limit loosened: ms max 50 -> 70"): ["second"],
        ("v1.10", "output moved"): ["first", "second"],
        ("HEAD", "waived until 2099-01-01: upstream"): [],
    }


def test_an_accepted_slowdown_is_worse_and_a_speedup_is_not(project):
    shutil.copytree(REPOSITORY / "tests/fixtures/reference_0.2", project.root, dirs_exist_ok=True)
    tag(project, "v1")
    stored = json.loads(project.read("results/t/reference.json"))
    for name, change in (("v2", "12% slower"), ("v3", "5% faster")):
        stored["cases"]["a"] |= {"reason": f"for {name}", "raced": f"{change} than 3f2a1c9 (6 rounds)"}
        project.write("results/t/reference.json", json.dumps(stored))
        tag(project, name)
    history = History(project)
    assert history.row("a", "slowdown") == [None, "12% slower!", None]
    assert history.changes()["v2", "accepted: 12% slower than 3f2a1c9 (6 rounds)"] == ["for v2"]


def test_goldens_of_a_project_in_a_subfolder(project):
    inner = Sandbox(project / "packages/a")
    inner.lane("""
        cases:
          - {id: all, for_each: {glob: src/*.in}, check: sha_pin, file: $LANE_ITEM, golden: $LANE_ITEM.out}
          - {id: one, check: sha_pin, file: src/a.in, golden: {file: one.out, default: "a\\n"}}
    """)
    inner.write("src/a.in", "a\n")
    inner.write("src/b.in", "b\n")
    project.commit()
    inner.cli("pin", "t")
    tag(project, "v1")
    for reason in ("first", "second"):
        inner.write("src/a.in", f"{reason}\n")
        inner.write("src/c.in", "c\n")
        inner.cli("pin", "t", "--reason", reason)
        project.commit()
    shutil.rmtree(inner / "src")
    history = History(inner)
    assert history.row("all", "output") == history.row("one", "output") == ["pinned", "moved"]
    found = [(one["text"], one["items"]) for one in history.lanes["t"]["changes"]]
    assert ("golden added", ["src/c.in.out"]) in found
    assert ("golden moved", ["src/a.in.out"]) in found
    assert history.changes()["HEAD", "golden moved"] == ["first", "second"]


def test_tags_go_by_descent_and_then_by_version(released):
    released.git("tag", "v1.9-alias")
    released.git("tag", "a-blob", "HEAD:ms.json")
    tag(released, "v2.0-rc1")
    tag(released, "v2.0", "-a", "-m", "annotated")
    released.git("checkout", "-q", "-b", "maintenance", "v1.9")
    released.write("fix", "")
    tag(released, "v1.9.1")
    released.git("checkout", "-q", "main")
    assert History(released).releases == ["v1.9", "v1.9-alias", "v1.9.1", "v2.0-rc1", "v2.0"]
    released.commit()
    assert History(released, "--tags", "v1*", "--last", "1").releases == ["v1.9.1", "HEAD"]


def test_the_first_release_shown_is_compared_with_the_one_before(released):
    for name, rows in (("v2", "[1, 1, 0, 0]"), ("v3", "[1, 0, 0, 0]")):
        released.write("rows.json", rows)
        released.cli("pin", "t", "--reason", f"for {name}")
        tag(released, name)
    history = History(released, "--last", "1", "--html", "h.html")
    assert (history.releases, history.row("recall", "pass rate")) == (["v3"], ["0.250!"])
    assert history.changes() == {("v3", "pass rate 0.500 -> 0.250"): ["for v3"]}
    assert "1 thing got worse at v3" in released.read("h.html")


def test_a_damaged_pin_and_a_lane_that_goes_and_returns(released):
    pin = released.read("results/t.json")
    released.write("results/t.json", pin[:-40])
    released.write("results/mine.json", '{"not": "a pin"}')
    tag(released, "v2")
    (released / "results/t.json").unlink()
    tag(released, "v3")
    released.write("results/t.json", pin)
    released.replace("results/t/scores.json", "0.75", "0.5")
    released.write(CASES, "cases: [")
    tag(released, "v4")
    history = History(released)
    assert list(history.lanes) == ["t"]
    assert history.row(None, "pin") == [None, "unknown", "removed!", None]
    assert history.row(None, "limits") == [None, None, None, "unknown"]
    assert history.row("recall", "pass rate") == ["0.750", None, None, "0.500!"]
    assert history.changes()["v4", "pass rate 0.750 -> 0.500"] == ["none recorded"]
    assert any("results/t.json does not parse" in text for _, text in history.changes())


def test_variants_and_folders_that_moved(released):
    released.write("lanerunner.toml", 'lanes = ["evals/*"]\nresults = "pins"\n')
    released.replace(CASES, "cases:", "variants: [old, new]\ncases:")
    (released / "lanes").rename(released / "evals")
    (released / "results").rename(released / "pins")
    released.cli("pin", "t", "--reason", "two models")
    released.write("ms.json", "20")
    released.cli("pin", "t", "--variant", "new")
    tag(released, "v2")
    history = History(released)
    assert list(history.lanes) == ["t@new", "t@old"]
    assert history.row("delay", "ms max", "t@old") == ["50", "50"]
    assert history.row("delay", "ms", "t@new") == [None, "20"]


def test_the_pins_of_every_release(project, tmp_path):
    for release, folder in (("0.1", "."), ("0.2", "own")):
        with tarfile.open(REPOSITORY / f"tests/fixtures/release_{release}.tar.xz") as archive:
            archive.extractall(tmp_path / release, filter="data")
        for part in ("lanes", "results"):
            shutil.rmtree(project / part, ignore_errors=True)
            shutil.copytree(tmp_path / release / folder / part, project / part)
        tag(project, f"v{release}")
    shutil.copytree(REPOSITORY / "tests/fixtures/pin_v1_additions", project.root, dirs_exist_ok=True)
    project.commit()
    history = History(project)
    assert len(history.lanes) == 14
    rows = [row for lane in history.lanes.values() for row in lane["rows"]]
    assert not [row for row in rows for cell in row["cells"] if cell and cell["trend"] == "unknown"]
    assert {row["kind"] for row in rows} == {"score", "limit", "waiver", "output", "pin"}
    assert any(row["kind"] == "limit" and all(row["cells"]) for row in history.lanes["public_demo"]["rows"])


def test_a_shallow_clone_says_what_it_may_lack(released, tmp_path):
    tag(released, "v2")
    released.git("clone", "-q", "--depth", "1", f"file://{released.root}", str(tmp_path / "clone"))
    history = History(released, cwd=tmp_path / "clone")
    assert history.releases == ["v2"]
    assert "git fetch --unshallow --tags" in history.data["warnings"][0]


def test_every_form_keeps_text_as_text_and_hides_the_secrets_of_any_tag(released):
    released.write("rows.json", "[1, 0, 0, 0]")
    released.cli("pin", "t", "--reason", "<img src=x> | hunter2hunter2 swordfish99\n::error::\x1b[2J")
    for name, secret in (("<b>v2", "FIRST_KEY"), ("v3", "SECOND_KEY")):
        released.lane(f"secrets: [{secret}]\ncases: {{id: a, check: sha_pin, file: ms.json}}", "unpinned")
        tag(released, name)
    shutil.rmtree(released / "lanes/unpinned")
    env = {"FIRST_KEY": "hunter2hunter2", "SECOND_KEY": "swordfish99"}
    forms = ([], ["--markdown"], ["--json"])
    text, markdown, data = (released.cli("history", "--html", "h.html", *form, env=env).out for form in forms)
    page = released.read("h.html")
    for output in (text, markdown, data, page):
        assert "img src=x" in output
        assert not any(bad in output for bad in ("hunter2", "swordfish", "\x1b"))
    assert "\n::error" not in text + markdown + data
    assert not any(tag in page + markdown for tag in ("<img", "<b>v2", "<script"))
    assert page.count("<svg") == 3
    assert page.index("pass rate 0.750 -&gt; 0.250") < page.index("Every lane")


def test_mistakes_are_named(project):
    first_release(project)
    assert "no commit holds" in project.cli("history", code=2).err
    tag(project, "v1")
    assert "no tag matches 'r*'" in project.cli("history", "--tags", "r*", code=2).err
    assert "a number from 1" in project.cli("history", "--last", "0", code=2).err
    assert "a pin of other" in project.cli("history", "other", code=2).err
    assert "whole lanes" in project.cli("history", "t:banner", code=2).err
    assert "is not a report" in project.cli("history", "--html", "banner.txt", code=2).err
    assert project.read("banner.txt") == "one\n"
    assert project.cli("completion", "zsh", "--", "history", "--tags", "v1", "").out == "t\n"


def test_the_table_of_claims(released):
    released.replace(CASES, "cases:", "meta: {owner: a|b, models: [x]}\ncases:")
    released.replace(CASES, "id: banner,", "id: banner, waive: {reason: <i>soon, until: 2099-01-01},")
    assert released.cli("list", "--markdown").out.splitlines()[2].split(" | ")[3:] == [
        'owner: a\\|b<br>models: \\["x"\\]',
        "delay: ms 10<br>recall: pass rate 3 of 4 (0.750)",
        "banner, until 2099-01-01: &lt;i>soon |",
    ]


def test_a_ratchet_says_which_way_is_worse_and_a_removed_limit_is(project):
    entries = "{name: size, path: $.size, ratchet: down}, {name: free, path: $.free}, {path: $.size, max: 99}"
    project.lane(f"cases: {{id: a, check: assert, file: n.json, expect: [{entries}]}}")
    project.write("n.json", '{"size": 5, "free": 5}')
    project.cli("pin", "t")
    tag(project, "v1")
    project.write("n.json", '{"size": 6, "free": 6}')
    project.replace(CASES, ", {path: $.size, max: 99}", "")
    project.cli("pin", "t", "--reason", "a new parser")
    tag(project, "v2")
    history = History(project)
    assert history.row("a", "size") == history.row("a", "$.size ratchet") == ["5", "6!"]
    assert history.row("a", "free") == ["5", "6"]
    assert history.row("a", "$.size max") == ["99", "none!"]


def test_of_the_releases_before_the_first_pin_only_the_last_is_shown(project):
    for name in ("v1", "v2", "v3"):
        project.write("version", name)
        tag(project, name)
    first_release(project)
    tag(project, "v4")
    assert History(project).releases == ["v3", "v4"]


def test_an_old_tag_off_the_line_comes_first_whatever_its_prefix(project):
    tag(project, "0.9")
    project.git("checkout", "-q", "-b", "side")
    project.write("side", "")
    tag(project, "v1.0.1")
    project.git("checkout", "-q", "main")
    first_release(project)
    tag(project, "2.5.7")
    shown = project.cli("history", "--json").out
    assert json.loads(shown)["releases"][-1]["name"] == "2.5.7"
    assert "removed" not in shown
