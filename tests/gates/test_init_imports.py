"""`init --imports`."""

import pytest
import yaml

import lanerunner
from lanerunner.commands.init.gate_lane import from_imports

SHOP = {
    "shop/__init__.py": "",
    "shop/web.py": "import shop.db, flask",
    "shop/api.py": "from shop import db",
    "shop/db/__init__.py": "",
    "shop/db/rows.py": "from sqlalchemy.orm import Session",
}


def init(project, files, path="shop"):
    for name, text in files.items():
        project.write(name, text)
    return from_imports(lanerunner.Project(project.root), "t", path)


def red(project):
    return [name for name, case in project.run().items() if case.status != "pass"]


def ini(contract, top=""):
    lines = contract.replace("; ", "\n").replace(", ", "\n  ")
    return f"[importlinter]\nroot_package = shop\n{top}\n[importlinter:contract:rule]\nname = A rule\n{lines}\n"


@pytest.mark.parametrize(
    ("contract", "harmless", "breaking"),
    [
        ("type = layers; layers = shop.web | shop.api, shop.db", ("web", "shop.db.rows"), ("api", "shop.web")),
        ("type = layers; layers = shop.web : shop.api, shop.db", ("api", "shop.web"), ("db/rows", "shop.api")),
        ("type = layers; containers = shop; layers = web, (mail), db", ("api", "shop.web"), ("db/rows", "shop.web")),
        ("type = independence; modules = shop.web, shop.api", ("db/rows", "os"), ("db/__init__", "shop.api")),
        (
            "type = forbidden; source_modules = shop.api; forbidden_modules = flask",
            ("__init__", "flask"),
            ("db/__init__", "flask"),
        ),
        (
            "type = forbidden; source_modules = shop.db; forbidden_modules = shop.*",
            ("db/rows", "shop.db"),
            ("db/rows", "shop.api"),
        ),
        (
            "type = forbidden; source_modules = shop.api; forbidden_modules = flask; allow_indirect_imports = True",
            ("db/__init__", "flask"),
            ("api", "flask"),
        ),
        (
            "type = forbidden; source_modules = shop; forbidden_modules = sqlalchemy; "
            "ignore_imports = shop.db.* -> sqlalchemy",
            ("db/more", "sqlalchemy.sql"),
            ("api", "sqlalchemy"),
        ),
        *(
            (f"type = layers; containers = shop; exhaustive = true; {keys}", ("db/more", "os"), (added, "os"))
            for keys in (
                "layers = web | api, db",
                "layers = web : api, db",
                "layers = web, db; exhaustive_ignores = api",
            )
            for added in ("mail", "mail/__init__")
        ),
        ("type = layers; layers = shop.web, (shop.mail), shop.db", ("new", "shop.web"), ("mail/out", "shop.web")),
        ("type = independence; modules = shop.db.*, shop.api", ("new", "shop.api"), ("db/new", "shop.api")),
        (
            "type = forbidden; source_modules = shop.**.rows; forbidden_modules = flask",
            ("db/new", "flask"),
            ("new/rows", "flask"),
        ),
        (
            "type = forbidden; source_modules = shop; forbidden_modules = shop.db.rows",
            ("db/rows", "shop.api"),
            ("api", "shop.db.rows"),
        ),
        (
            "type = forbidden; source_modules = shop.db; forbidden_modules = shop",
            ("db/__init__", "shop.db.rows"),
            ("db/rows", "shop.api"),
        ),
        (
            "type = forbidden; source_modules = shop.web, shop.api; forbidden_modules = shop.db; "
            "ignored_imports = shop.web -> shop.db; allowed_imports = shop.api -> shop.db, shop.x -> shop.db",
            ("mail", "shop.db"),
            ("api", "shop.db.rows"),
        ),
        (
            "type = protected; protected_modules = shop.db; allowed_importers = shop.web, shop.api",
            ("db/more", "shop.db.rows"),
            ("mail", "shop.db.rows"),
        ),
    ],
)
def test_a_contract_keeps_its_meaning(project, contract, harmless, breaking):
    assert init(project, {**SHOP, ".importlinter": ini(contract)}).origin == ".importlinter"
    for (module, imported), expected in ((harmless, False), (breaking, True)):
        file = f"shop/{module}.py"
        project.write(file, f"{SHOP.get(file, '')}\nimport {imported}\n")
        assert bool(red(project)) == expected


def test_contracts_from_pyproject_in_a_subproject(project):
    settings = """
        [tool.importlinter]
        root_packages = ["shop"]
        exclude_type_checking_imports = true
        [[tool.importlinter.contracts]]
        name = "Web: above storage"
        type = "layers"
        layers = ["shop.web", "shop.db"]
        [[tool.importlinter.contracts]]
        name = "Ours"
        type = "custom_kind"
        """
    typed = "import typing\nif typing.TYPE_CHECKING:\n    import shop.web"
    for name, text in {**SHOP, "shop/db/typed.py": typed, "shop/skeleton/app.py": "import {{ name }}"}.items():
        project.write(f"back/src/{name}", text)
    project.write("back/pyproject.toml", settings)
    said = project.cli("init", "t", "--imports", "back/src/shop").out
    assert '"Ours" is not carried over: no gate is of the type custom_kind' in said
    assert "left out back/src/shop/skeleton/app.py: line 1 has an import statement that can't be read" in said
    assert "warning" not in project.cli("pin", "t").out
    project.write("back/src/shop/db/typed.py", "import shop.web")
    assert red(project) == ["web_above_storage"]


def test_contracts_from_a_toml_file_of_their_own(project):
    settings = 'root_package = "shop"\n[[contracts]]\nname = "x"\ntype = "layers"\nlayers = ["shop.db", "shop.web"]'
    assert init(project, {**SHOP, "importlinter.toml": settings}).origin == "importlinter.toml"
    assert red(project) == ["x"]


def test_a_broken_contract_stays_broken_and_init_says_so(project):
    lane = init(project, {**SHOP, "setup.cfg": ini("type = layers; layers = shop.db, shop.web")})
    assert (lane.red, red(project)) == ({"rule": 1}, ["rule"])


def test_an_import_that_import_linter_misses_is_not_ignored(project):
    """An ignored edge would also hide a later statement, which the contract refuses."""
    files = {
        "shop/db/late.py": "import_module('shop.web')",
        ".importlinter": ini("type = layers; layers = shop.web, shop.db"),
    }
    assert init(project, {**SHOP, **files}).red == {"rule": 1}


def test_a_contract_with_an_unknown_option_is_not_carried_over(project):
    lane = init(project, {**SHOP, ".importlinter": ini("type = layers; layers = shop.web, shop.db; stricter = true")})
    assert (lane.origin, lane.notes) == (None, ['"A rule" is not carried over: no gate has its option stricter'])


def test_from_the_graph_as_it_stands(project):
    lane = init(project, {**SHOP, "shop/{{ app }}/x.py": "import shop.web", "shop/db/old.py": "import shop.api"})
    assert lane.notes == ["left out shop/{{ app }}: it is a template"]
    cases = {case["id"]: case for case in yaml.safe_load(project.read("lanes/t/cases.yaml"))["cases"]}
    assert cases["dependencies"]["allow"] == ["shop", "flask", "sqlalchemy"]
    assert len(cases["layers"]["ignore_imports"]) == 1
    assert red(project) == []
    project.write("shop/db/__init__.py", "import shop.web, requests")
    assert red(project) == ["layers", "dependencies", "no_cycles"]


def test_an_ignored_import_has_its_full_name_beside_a_script(project):
    files = {"__init__.py": "", "a.py": "#!python\nimport pkg.b\nimport pkg.b", "b.py": "import pkg.a"}
    layers, *_ = init(project, {f"sub/pkg/{name}": text for name, text in files.items()}, "sub/pkg").drafts
    assert layers.keys["ignore_imports"] == ["pkg.b -> pkg.a"]


def test_from_a_typescript_folder(project):
    files = {
        "tsconfig.json": '{"compilerOptions": {"paths": {"@/*": ["./src/*"]}}}',
        "src/main.ts": "import './ui/Page.vue'; import '../styles/all.css'",
        "src/ui/Page.vue": "<script>import '@/db'; import 'vue/dist/x'</script>",
        "src/db/index.ts": "import 'node:fs'; import '@scope/sql/x'",
        "styles/all.css": "",
    }
    layers, dependencies, _ = init(project, files, "src").drafts
    assert layers.keys["layers"] == ["src/main", "src/ui", "src/db"]
    assert dependencies.keys["allow"] == ["src", "@scope/sql", "styles/all.css", "vue"]
    assert red(project) == []
    project.write("src/db/pool.ts", "import '@/ui/Page.vue'")
    assert red(project) == ["layers"]


PACKAGES = {
    "packages/a/package.json": "{}",
    "packages/a/src/index.ts": "",
    "packages/b/package.json": "{}",
    "packages/b/src/index.ts": "",
}


def test_a_later_install_or_build_turns_no_gate_red(project):
    project.commit()
    init(project, PACKAGES | {".gitignore": "dist/\n/packages/a/lib", "packages/b/lib/own.ts": ""}, "packages")
    for file in ("a/dist/index.d.ts", "b/node_modules/x/index.d.ts"):
        project.write(f"packages/{file}", "import 'lodash'")
    assert red(project) == []
    project.write("packages/b/lib/own.ts", "import 'lodash'")
    assert red(project) == ["dependencies"]


def test_an_imported_file_of_a_new_kind_is_gated_too(project):
    init(project, PACKAGES, "packages")
    project.write("packages/a/src/index.ts", "import './view'")
    project.write("packages/a/src/view.tsx", "import 'lodash'")
    assert red(project) == ["dependencies"]


def test_tests_and_declarations_are_in_no_layer(project):
    files = {"src/app.ts": "import './db'", "src/db/index.ts": "", "src/db/a.test.ts": "import '../app'"}
    layers, *_ = init(project, files | {"src/env.d.ts": ""}, "src").drafts
    assert layers.keys == {"entry": ["src/**/*.ts", "!src/**/*.test.*"], "layers": ["src/app", "src/db"]}
    assert red(project) == []


@pytest.mark.parametrize(
    ("files", "path", "says"),
    [
        ({}, "shop", "no package or folder shop"),
        ({"shop/a.txt": ""}, "shop", "holds no Python"),
        ({}, "..", "outside the project"),
        ({**SHOP, ".importlinter": "importlinter"}, "shop", "can't be read as import-linter's settings"),
        ({**SHOP, "lanes/t/contract.md": "mine"}, "shop", "never overwrites"),
    ],
)
def test_refusals(project, files, path, says):
    with pytest.raises(lanerunner.LanerunnerError, match=says):
        init(project, files, path)
    assert not (project / "lanes/t/cases.yaml").exists()
