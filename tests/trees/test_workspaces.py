"""In a JavaScript workspace, node_modules links to the repository's own packages. No other tree may follow those."""

import os

import pytest

from lanerunner.errors import headline

LINK, COPY = (f"""setup = '{how} "$LANE_CHECKOUT/node_modules" .'\n""" for how in ("ln -s", "cp -a"))


@pytest.fixture
def workspace(project):
    """`load.sh` finds a package as Node does: in the nearest node_modules, from the working directory upward."""
    project.write(".gitignore", "node_modules\ntmp\nstore\n")
    project.write("load.sh", 'until [ -d "node_modules/$1" ]; do [ "$PWD" != / ] || exit 1; cd ..; done\n'
                  'cd -P "node_modules/$1" && sh main.sh\n')  # fmt: skip
    project.write("packages/price/main.sh", "echo 10\n")
    project.write("node_modules/left-pad/main.sh", "echo padded\n")
    (project / "node_modules/@shop").mkdir()
    (project / "node_modules/@shop/price").symlink_to("../../packages/price")
    project.lane("""
        cases: {id: price, check: text, run: {command: [sh, load.sh, "@shop/price"]}, equals: "10"}
        controls: {id: dearer, edit: {file: packages/price/main.sh, replace: "10", with: "11"}, fails: price}
    """)
    return project


@pytest.mark.parametrize("settings", [LINK, COPY])
def test_the_checkouts_node_modules_leads_to_the_trees_own_packages(workspace, settings):
    workspace.write("lanerunner.toml", settings)
    good = workspace.commit()
    assert "caught  dearer" in workspace.cli("audit").out
    workspace.write("packages/price/main.sh", "echo 11\n")
    bad = workspace.commit()
    workspace.commit()
    assert workspace.cli("bisect", "t", "--good", good).out.endswith(f"{bad}\n")


def test_installed_and_ignored_packages_may_be_linked(workspace):
    (workspace / "node_modules/@shop/price").unlink()
    workspace.write("store/price/main.sh", "echo 10\n")
    (workspace / "node_modules/@shop/price").symlink_to("../../store/price")
    workspace.lane("cases: {id: price, check: text, run: {command: sh load.sh @shop/price}, equals: '10'}")
    workspace.write("lanerunner.toml", LINK + 'borrow = ["store"]')
    workspace.commit()
    workspace.cli("audit")


def test_a_tree_inside_the_checkout_may_not_find_its_packages_further_up(workspace):
    (workspace / "tmp").mkdir()
    env = {"TMPDIR": str(workspace / "tmp")}
    workspace.cli("pin", "t")
    workspace.commit()
    assert "node_modules/" in workspace.cli("verify", env=env, code=1).said
    workspace.write("lanerunner.toml", COPY)
    workspace.cli("audit", env=env)


@pytest.mark.parametrize("command", ["sh load.sh @shop/price", "sh load.sh price", "node_modules/.bin/price"])
def test_vary_path_moves_the_workspaces_packages_too(workspace, command):
    workspace.write("packages/price/main.sh", '#!/bin/sh\nrealpath "$0"\n')
    os.chmod(workspace / "packages/price/main.sh", 0o755)
    (workspace / "node_modules/.bin").mkdir()
    (workspace / "node_modules/.bin/price").symlink_to("../@shop/price/main.sh")
    (workspace / "node_modules/price").symlink_to("../packages/price")
    workspace.lane(f"""
        cases:
          - {{id: own, check: byte_equality, run: {{command: {command}}}, vary: path}}
          - {{id: installed, check: byte_equality, run: {{command: sh load.sh left-pad}}, vary: path}}
    """)
    cases = workspace.run()
    assert "the output depends on path" in cases["own"].divergence
    assert cases["installed"].status == "pass"


def test_init_leaves_out_every_packages_build_with_one_glob(project):
    project.write(".gitignore", "dist\n/packages/[ab]/lib\n")
    for file in ("a/src", "b/src", "a/dist", "b/dist", "a/lib", "b/lib", "c/lib"):
        project.write(f"packages/{file}/index.js", "import 'node:fs'\n")
    project.commit()
    said = project.cli("init", "t", "--imports", "packages").out
    assert [line.split()[2] for line in said.split("\n") if "left out" in line] == [
        "packages/**/dist:",
        "packages/a/lib:",
        "packages/b/lib:",
    ]
    project.write("packages/c/dist/index.js", "import 'bundler-helper'\n")
    assert project.run()["dependencies"].status == "pass"
    project.write("packages/c/lib/index.js", "import 'left-pad'\n")
    assert project.run()["dependencies"].status == "regression"


def test_lanes_in_a_package_are_made_and_found_from_there(project):
    project.write("packages/api/hello.sh", "echo hello\n")
    project.commit()
    inside = {"cwd": project / "packages/api"}
    project.write("lanerunner.toml", 'lanes = ["lanes/*", "packages/*/lanes/*"]')
    assert "wrote lanes/v1.2/" in project.cli("init", "v1.2", "--", "echo", "hi").out
    for command in (["sh", "hello.sh"], ["./hello.sh"]):
        said = project.cli("init", "api.smoke", "--", *command, code=1, **inside).err
        assert "hello.sh write packages/api/hello.sh" in said and "--exit" not in said
    project.cli("init", "api.smoke", "--", "sh", "packages/api/hello.sh", **inside)
    assert (project / "packages/api/lanes/smoke/cases.yaml").exists()
    for typed in ("smoke", "lanes/smoke/"):
        assert "did you mean api.smoke?" in project.cli("run", typed, code=2, **inside).err


def test_init_says_when_it_starts_a_project_below_the_top_of_a_checkout(project):
    project.write("packages/api/README", "")
    project.commit()
    first, second = (project.cli("init", name, "--", "echo", "hi", cwd=project / "packages/api").out for name in "ab")
    assert f"won't find from {project.root}" in first and "warning" not in second


@pytest.mark.parametrize("stream", ["1", "2"])
def test_all_that_a_failed_build_said_is_kept(project, stream):
    project.write("build", f"exec >&{stream}; echo 'src/a.ts:3: no such name'; seq 100; exit 1")
    case = "{id: a, check: text, run: {command: echo ok, needs: build}, equals: ok}"
    project.lane(f"runs: {{build: {{command: sh build}}}}\ncases: {case}")
    assert project.read(project.run()["a"].kept["output"]).startswith("src/a.ts:3: no such name")


def test_a_long_stack_does_not_push_nodes_error_out_of_the_message(project):
    frames = [f"    at step{number} (node:internal/modules/esm/resolve:{number}:9)" for number in range(10)]
    error = "Error [ERR_MODULE_NOT_FOUND]: Cannot find package '@shop/price'"
    ending = ["  code: 'ERR_MODULE_NOT_FOUND'", "}", "", "Node.js v20.20.2", ""]
    project.write("crash", "\n".join(["node:internal/modules/esm/resolve:873", "", error, *frames, *ending]))
    project.lane("cases: {id: a, check: text, run: {command: cat crash >&2; exit 1}, equals: ok}")
    message = project.run()["a"].divergence
    assert error in message and "step1" in message and "step2" not in message
    assert headline(message).endswith(error)


def test_audit_says_once_what_several_cases_lack_under_paths(workspace):
    workspace.write("lanerunner.toml", COPY)
    workspace.lane("""
        paths: load.sh
        runs: {load: {command: "sh load.sh @shop/price || { echo no such package; exit 1; }"}}
        cases: [{id: a, check: text, run: load, equals: "10"}, {id: b, check: text, run: load, contains: "1"}]
    """)
    workspace.commit()
    said = workspace.cli("audit", code=1).out
    assert "regression a, b: " in said and said.count("no such package") == 1
