"""Reds and warnings on the shapes that real tools produce: they have to lead to the cause."""

import json

import pytest

PACKAGES = [{"about": {"name": name, "version": "1.0"}, "editable": False} for name in ("pip", "ruff", "wheel")]


def changed(project, new):
    project.write("out.json", json.dumps(PACKAGES))
    project.lane("cases: {id: a, check: sha_pin, file: out.json, format: json}")
    project.cli("pin", "t")
    project.write("out.json", json.dumps(new))
    return [line.strip() for line in project.run()["a"].divergence.split("\n")[1:]]


def test_records_are_compared_by_name_and_a_new_order_is_one_line(project):
    upgraded = {"about": {"name": "ruff", "version": "2.0"}, "editable": False}
    order, version = changed(project, [upgraded, PACKAGES[2], PACKAGES[0]])
    assert order.startswith(
        '$: pinned ["pip","ruff","wheel"], now ["ruff","wheel","pip"]; by name, the records come in'
    )
    assert version == '$[0].about.version: pinned "1.0", now "2.0" (name "ruff")'


def test_a_records_own_fields_come_before_its_lists(project):
    upgraded = {"needs": {"a": {"b": 1}}, "about": {"name": "ruff", "version": "2.0"}, "editable": True}
    lines = changed(project, [PACKAGES[0], upgraded, PACKAGES[2]])
    assert [line.partition(":")[0] for line in lines] == ["$[1].editable", "$[1].needs", "$[1].about.version"]


def test_a_record_that_comes_and_one_that_goes_are_not_compared(project):
    lines = changed(project, [{"about": {"name": "new"}}, *PACKAGES[:2]])
    assert [line.partition(" {")[0] for line in lines] == ["$[0]: pinned nothing, now", "$[2]: pinned"]
    assert [line.rpartition("(")[2] for line in lines] == ['name "new")', 'name "wheel")']


@pytest.mark.parametrize(
    ("keys", "status", "says"),
    [
        ("entry: app.py, forbid: shop/db", "error", "write shop.db"),
        ("entry: app.py, forbid: shop.bd", "error", "shop has no such module"),
        ("entry: app.py, forbid: [flask, shops.cart]", "pass", ""),
        ("entry: shop, forbid: shop.db", "error", "shop is a folder"),
        ("entry: app.py, allow: shop", "pass", ""),
    ],
)
def test_a_gate_that_looks_at_the_wrong_thing_says_so(project, keys, status, says):
    project.write("app.py", "import __main__\nfrom shop import web\n")
    for name, text in (("__init__", ""), ("web", "from shop import db\n"), ("db/__init__", "")):
        project.write(f"shop/{name}.py", text)
    project.lane(f"cases: {{id: a, check: import_gate, {keys}}}")
    case = project.run()["a"]
    said = " ".join(filter(None, [case.divergence, case.next_step, *case.warnings]))
    assert (case.status, says in said, bool(said)) == (status, True, bool(says))


def test_violations_behind_another_come_last_and_a_line_counts_once(project):
    project.write("app.py", "from db import a, b\nimport far\n")
    project.write("db/__init__.py", "from db import inner\n")
    project.write("far.py", "import further\n")
    project.write("further.py", "import db\n")
    project.lane("cases: {id: a, check: import_gate, entry: app.py, forbid: db}")
    lines = project.run()["a"].divergence.split("\n")[1:]
    assert [line.split()[0] for line in lines] == ["app.py:1", "further.py:1", "db/__init__.py:1"]


def test_init_keeps_the_part_of_a_path_below_the_root(project):
    project.write("lint.py", 'import json, os\nprint(json.dumps([{"file": os.path.abspath("src/a.py")}]))\n')
    project.cli("init", "t", "--", "python3", "lint.py")
    assert "warning" not in project.cli("pin", "t").out
    project.root = project.root.rename(project.root.with_name("src"))
    assert project.run("t:output_is_pinned")["output_is_pinned"].status == "pass"
    project.replace("lint.py", "src/a.py", "old/src/a.py")
    assert 'pinned "<root>/src/a.py", now "<root>/old/src/a.py"' in project.cli("run", code=1).out


def test_init_shows_what_went_wrong_or_may_have(project):
    assert "nowhere: No such file" in project.cli("init", "a", "--", "cat nowhere | wc -c", code=1).err
    said = project.cli("init", "e", "--", "cat nowhere || true").out
    assert "the lane pins stderr" in said
    assert "on stderr, in good time:\n\n```text\ncat nowhere || true\n" in project.read("lanes/e/contract.md")
    assert "put -- before the command" in project.cli("init", "b", "echo", "x", code=2).err
    assert "no part of the command's text stays" in project.cli("init", "c", "--", "date", "+%s%N", code=1).err
    assert "first nothing, then" in project.cli("init", "d", "--", "echo x >> n; cat n", code=1).err


@pytest.mark.parametrize("secrets", ["", "secrets: [TOKEN]\n"])
def test_release_notes_show_how_a_gate_was_weakened_unless_a_secret_could_be_in_them(project, secrets):
    project.write("app.py", "")
    project.lane(secrets + "cases: {id: a, check: import_gate, entry: app.py, forbid: db}")
    project.cli("pin", "t")
    before = project.commit()
    project.replace("lanes/t/cases.yaml", "forbid: db", "forbid: db, except: app.py, allow_unchecked: true")
    project.cli("pin", "t", "--reason", "for now")
    assert ("case.except: was nothing, now" in project.cli("diff", "--since", before).out) == (not secrets)


def test_a_run_of_skips_is_not_green_in_junit(project):
    project.lane("cases: {id: a, check: text, file: f, equals: x, requires: {env: NOT_SET}}")
    project.cli("run", "--report=junit=j.xml", code=1)
    assert 'errors="1"' in project.read("j.xml")


def test_a_one_line_summary_of_a_crash_keeps_its_last_words(project):
    project.lane("cases: {id: a, check: text, run: {command: 'echo start >&2; echo boom >&2; exit 3'}, equals: x}")
    project.cli("run", "--report=junit=j.xml", code=1)
    assert 'its stderr ends: boom"' in project.read("j.xml")
