"""`layers`, `independent`, `parents`, `ignore_imports` and `baseline`, as a lane writes them."""

import random

import pytest

import lanerunner
from lanerunner.gates.gate import Gate, check_gate


def gate(project, keys, entry="shop/**/*.py", **modules):
    """`db__x` is the file shop/db/x.py."""
    for name, text in {"__init__": "", **modules}.items():
        project.write(f"shop/{name if name == '__init__' else name.replace('__', '/')}.py", text)
    project.lane(f"cases:\n  - {{id: a, check: import_gate, entry: '{entry}', {keys}}}")
    return project.run()["a"]


def chains(case):
    found = case.details.get("violations", ())
    return [" ".join(f"{link['file'][5:-3]}:{link['line']}" for link in each["chain"]) for each in found]


@pytest.mark.parametrize(
    ("modules", "expected"),
    [
        ({"web": "import shop.db, shop.api"}, ["web:1"]),
        ({"web": "import shop.db", "api": "from shop import db"}, []),
        ({"db": "x = 1\nfrom .web import page"}, ["db:2"]),
        ({"db": "import shop.a", "a": "import shop.b", "b": "import shop.a, shop.api"}, ["db:1 a:1 b:1"]),
        ({"db": "import shop.a", "a": "import shop.web\nimport shop.web.x"}, ["db:1 a:1", "db:1 a:2"]),
        ({"db": "import shop.api", "api": "import shop.web"}, ["api:1", "db:1"]),
        ({"__init__": "import shop.web", "db": "import shop.a", "a": ""}, []),
        ({"__init__": "import shop.web", "db": "from shop import VERSION"}, ["db:1 __init__:1"]),
        ({"db": "import shop.web_extra", "web_extra": ""}, []),
    ],
)
def test_layers(project, modules, expected):
    case = gate(project, "layers: [[shop.web, shop.api], shop.db]", **{"web": "", "api": "", "db": "", **modules})
    assert (case.status, sorted(chains(case))) == ("regression" if expected else "pass", expected)


def test_a_red_names_both_layers_and_the_report_draws_them(project):
    case = gate(project, "layers: [shop.web, shop.db]", web="", db="from shop.web import page")
    assert case.divergence == "shop/db.py:1 imports shop.web.page, and shop.web is a layer above shop.db"
    page = lanerunner.render_report(lanerunner.run_lanes(lanerunner.load_project(project.root), ()), "html")
    assert "<title>shop.db imports shop.web: 1 new, 0 in the baseline</title>" in page
    assert page.index(">shop.web</text>") < page.index(">shop.db</text>")


def test_layers_agree_with_a_plain_search_on_random_graphs(tmp_path):
    for seed in range(40):
        chance, root = random.Random(seed), tmp_path / str(seed)
        root.mkdir()
        names = ["top", "middle", "bottom", *(f"m{n}" for n in range(6))]
        edges = {name: chance.sample(names, chance.randrange(3)) for name in names}
        for name, imported in edges.items():
            (root / f"{name}.py").write_text("".join(f"import {each}\n" for each in imported))
        expected = set()
        for depth, layer in enumerate(names[:3]):
            reached = list(edges[layer])
            for name in reached:
                reached += [each for each in edges[name] if name not in names[:3] and each not in reached]
            expected |= {(layer, name) for name in reached if name in names[:depth]}
        entries = tuple(map(str, root.iterdir()))
        found = check_gate(Gate(str(root), entries, (str(root),), layers=(("top",), ("middle",), ("bottom",))), {})
        assert {violation.between for violation in found.violations} == expected, seed


def test_independent_holds_both_ways(project):
    case = gate(project, "independent: [shop.a, shop.b]", a="import shop.b", b="import shop.c", c="import shop.a")
    assert chains(case) == ["a:1", "b:1 c:1"]
    assert "which must stay independent of shop.b" in case.divergence


def test_an_inner_prefix_has_its_own_files(project):
    modules = {"db__admin": "import shop.db.core", "db__core": "import shop.db.admin"}
    assert chains(gate(project, "layers: [shop.db.admin, shop.db]", **modules)) == ["db/core:1"]


def test_except_and_transitive_apply_to_layers(project):
    modules = {"web": "", "db": "import shop.a", "a": "import shop.web"}
    for keys in ("except: shop/db.py", "except: shop/a.py", "transitive: false"):
        assert gate(project, f"layers: [shop.web, shop.db], {keys}", **modules).status == "pass"


def test_a_layer_must_have_files_and_be_read(project):
    case = gate(project, "layers: [shop.web, shop.bd]", web="", db="")
    assert (case.status, case.divergence) == ("error", "layers: no file matches shop.bd")
    assert not gate(project, "layers: [shop.web, shop.db]", entry="shop/db.py").unchecked
    case = gate(project, "layers: [shop.web, shop.db]", entry="shop/web.py")
    assert (case.status, "no entry reaches a file of shop.db" in case.divergence) == ("error", True)


@pytest.mark.parametrize(
    ("file", "refused"),
    [
        ("shop/storage/deep/a.py", "shop/storage"),
        ("shop/util.py", "shop/util"),
        ("shop/data/other.py", "shop/data/other"),
        *((file, None) for file in ("shop/data/db/b.py", "shop/data/__init__.py", "shop/static/a.js", "tools/a.py")),
        ("shop/excused.py", None),
    ],
)
def test_exhaustive_refuses_what_lies_beside_the_layers(project, file, refused):
    project.write(file, "")
    keys = "layers: [shop.web, shop.data.db], exhaustive: true, except: shop/excused.py"
    case = gate(project, keys, entry="shop/web.py", web="import shop.data.db.a", data__db__a="", excused="")
    assert case.divergence == (refused and f"{file}:1 is in no layer, and `exhaustive` wants one for {refused}")


def test_exhaustive_in_the_root_counts_only_folders_that_the_gate_reads(project):
    for file in ("main.ts", "ui/a.ts", "db/a.ts", "tools/a.ts"):
        project.write(file, "")
    project.lane("cases: {id: a, check: import_gate, entry: [main.ts, ui/*, db/*], layers: [ui, db], exhaustive: true}")
    assert project.run()["a"].status == "pass"
    project.write("ui/a.ts", "import '../tools/a'")
    assert project.run()["a"].divergence.endswith("wants one for tools")


@pytest.mark.parametrize(
    ("keys", "says"), [("acyclic: true, exhaustive: true", "only beside"), ("allow: [.db]", "can match no module")]
)
def test_keys_that_could_do_nothing(project, keys, says):
    with pytest.raises(lanerunner.SpecError, match=says):
        gate(project, keys)


def test_parents_can_be_ignored(project):
    modules = {"__init__": "import flask", "db": "import shop.a", "a": ""}
    assert gate(project, "forbid: flask", "shop/db.py", **modules).status == "regression"
    assert gate(project, "forbid: flask, parents: ignore", "shop/db.py", **modules).status == "pass"
    modules["a"] = "import shop"
    assert gate(project, "forbid: flask, parents: ignore", "shop/db.py", **modules).status == "regression"


@pytest.mark.parametrize(
    ("edge", "matches"),
    [
        ("shop.db.a -> shop.web.b", True),
        ("shop.*.a->shop.web.*", True),
        ("shop.** -> **.b", True),
        ("shop.db -> shop.web.b", False),
        ("shop.db.a -> shop.web", False),
        ("shop.* -> shop.web.b", False),
        ("shop.db.a -> shop.web.b.**", False),
        ("shop.db.a -> shop.web.b.name", False),
    ],
)
def test_an_ignored_edge_is_of_whole_modules(project, edge, matches):
    keys = f"layers: [shop.web, shop.db], ignore_imports: ['{edge}']"
    case = gate(project, keys, db__a="from shop.web.b import name", web__b="")
    assert case.status == ("pass" if matches else "regression")
    assert ("matches no import" in (case.divergence or "")) != matches


def test_an_ignored_edge_is_not_followed_and_need_not_be_reached(project):
    keys = "forbid: flask, ignore_imports: [shop.db -> shop.a, shop.a -> flask]"
    assert gate(project, keys, "shop/db.py", db="from . import a", a="from flask import g").status == "pass"
    assert gate(project, keys, "shop/db.py", a="").divergence == "ignore_imports: shop.a -> flask matches no import"


def test_layers_and_ignores_take_paths_aliases_and_package_names(project):
    project.write("package.json", '{"workspaces": ["libs/*"]}')
    project.write("libs/db/package.json", '{"name": "@shop/db", "main": "index.js"}')
    project.write("libs/db/index.js", 'import "../../src/ui"')
    project.write("tsconfig.json", '{"compilerOptions": {"paths": {"@/*": ["./src/*"]}}}')
    project.write("src/ui/index.ts", 'import "@shop/db"')
    project.lane("""
        x-g: &g {check: import_gate, entry: src/ui/index.ts}
        cases:
          - {<<: *g, id: paths, layers: [src/ui, libs/db]}
          - {<<: *g, id: names, layers: ["@/ui", "@shop/db"]}
          - {<<: *g, id: path_ignored, layers: [ui, libs/db], ignore_imports: ["libs/*/index.js -> src/ui"]}
          - {<<: *g, id: name_ignored, layers: [ui, libs/db], ignore_imports: ["@shop/db -> @/ui"]}
        """)
    assert [case.status for case in project.run().values()] == ["regression", "regression", "pass", "pass"]


def test_a_baseline_holds_edges_and_only_shrinks_freely(project):
    keys = "forbid: requests, baseline: true"
    assert 'lanerunner pin t --reason "why"' in gate(project, keys, old="import requests").next_step
    assert "baseline gains shop/old.py -> requests" in project.cli("pin", "t", code=2).said
    project.cli("pin", "t", "--reason", "known")
    assert gate(project, keys, old="\n\nfrom requests import get").details["accepted"] == 1
    assert chains(gate(project, keys, new="import requests")) == ["new:1"]
    [warning] = gate(project, keys, old="", new="").warnings
    assert "still in the baseline" in warning
    project.commit()
    assert "baseline drops shop/old.py -> requests" in project.cli("verify", code=1).said
    project.cli("pin", "t")
    assert project.pin()["cases"][0]["details"] == {"baseline": []}
    assert gate(project, keys, old="import requests").status == "regression"


@pytest.mark.parametrize(
    ("rule", "change", "expected"),
    [
        ("layers: [shop.web, shop.db]", {"db__b": "import shop.util"}, "db/b:1 util:1"),
        ("layers: [shop.web, shop.db]", {"util": "import shop.web.a\nimport shop.web.b"}, "db/a:1 util:2"),
        ("layers: [shop.web, shop.db]", {"db__a": "import shop.util\nimport shop.web.a"}, "db/a:2"),
        ("acyclic: true", {"util": "import shop.web.a\nimport shop.db.a"}, "db/a:1 util:2"),
    ],
)
def test_a_baseline_covers_nothing_new_along_a_known_chain(project, rule, change, expected):
    modules = {"db__a": "import shop.util", "util": "import shop.web.a", "web__a": "import shop.db.a", "web__b": ""}
    gate(project, f"{rule}, baseline: true", **modules)
    project.cli("pin", "t", "--reason", "known")
    assert project.run()["a"].status == "pass"
    assert chains(gate(project, f"{rule}, baseline: true", **change)) == [expected]


def test_a_baseline_does_not_pin_a_stale_ignore(project):
    gate(project, "forbid: requests, baseline: true, ignore_imports: [shop.a -> gone]", a="import requests")
    assert "matches no import" in project.cli("pin", "t", "--reason", "known", code=1).said


@pytest.mark.parametrize(
    ("keys", "says"),
    [
        ("layers: [a]", "needs two prefixes"),
        ("independent: [a]", "needs two prefixes"),
        ("layers: [a, [b, a]]", "a is listed twice"),
        ("layers: [a, b | c]", "write siblings as a list"),
        ("layers: [a.*, b]", "can match no module"),
        ("forbid: .db", "can match no module"),
        ("forbid: ../db", "can match no module"),
        ("forbid: 'a\\b'", "can match no module"),
        ("forbid: a, ignore_imports: [a b]", "is no edge"),
        ("forbid: a, ignore_imports: [a -> b*]", "whole part"),
        ("forbid: a, ignore_imports: ['** -> **']", "can never fail"),
        ("forbid: a, transitive: false, except: app.py", "can never fail"),
        ("baseline: true", "nothing to check"),
    ],
)
def test_a_rule_that_could_not_fail_is_a_spec_error(project, keys, says):
    project.lane(f"cases: {{id: a, check: import_gate, entry: app.py, {keys}}}")
    with pytest.raises(lanerunner.LanerunnerError, match=says):
        project.run()
