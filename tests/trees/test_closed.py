"""Every feature that makes a tree, against every way back from it to the checkout."""

import json
import os
import shutil
import venv

import pytest

WAYS = {
    "path": "tool",
    "link_on_path": "linked-tool",
    "variable": 'sh "$TOOLS/tool"',
    "variable_with_a_flag": 'sh "${FLAGS#--from=}/tool"',
    "variable_in_the_spec": 'sh "$1/tool"',
    "node_path": 'sh "${NODE_PATH#*:}/tool"',
    "workspace_link": "sh node_modules/shop/tool",
    "editable": "python3 -m by_path",
    "import_hook": "python3 -m by_hook",
    "copied": "python3 -m by_copy",
    "isolated": "python3 -IB -m by_path",
    "own_pythonpath": "PYTHONPATH=x python3 -m by_copy",
    "own_python": ".venv/bin/python -IB -m by_hook",
    "console_script": "shop",
}
HOOK = """
import sys
from importlib.util import spec_from_file_location

class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        return spec_from_file_location(name, {file!r}) if name == "by_hook" else None

sys.meta_path.insert(0, Finder)
"""
INSTALL = """
import sysconfig
open(sysconfig.get_path("purelib") + "/installed.py", "w").close()
open("node_modules/written", "w").close()
"""
SAY_WHERE = "import os; print(os.path.realpath(__file__))"


@pytest.fixture
def shop(project, monkeypatch, tmp_path):
    """Each way starts a program that prints where it lies. `look.sh` logs that, beside the root of its tree."""
    venv.create(project / ".venv", symlinks=True)
    [site] = project.root.glob(".venv/lib/*/site-packages")
    for module in ("a/by_path", "b/by_hook", "c/by_copy"):
        project.write(f"packages/{module}.py", SAY_WHERE)
    (site / "by_path.pth").write_bytes(bytes(project / "packages/a"))
    (site / "finder.py").write_text(HOOK.format(file=str(project / "packages/b/by_hook.py")), encoding="utf-8")
    (site / "by_hook.pth").write_text("import finder")
    shutil.copy(project / "packages/c/by_copy.py", site)
    project.write(f"{site}/by_copy-1.dist-info/RECORD", "by_copy.py,,")
    origin = {"url": (project / "packages/c").as_uri(), "dir_info": {}}
    project.write(f"{site}/by_copy-1.dist-info/direct_url.json", json.dumps(origin))
    python = project / ".venv/bin/python"
    project.write(".venv/bin/shop", f"#!/bin/sh\n'''exec' \"{python}\" \"$0\" \"$@\"\n' '''\nimport by_path\n")
    project.write("tools/tool", '#!/bin/sh\nrealpath "$0"\n')
    for program in (".venv/bin/shop", "tools/tool"):
        (project / program).chmod(0o755)
    (project / "node_modules").mkdir()
    (project / "node_modules/shop").symlink_to("../tools")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/linked-tool").symlink_to(project / "tools/tool")
    tools = project / "tools"
    variables = {"TOOLS": tools, "FLAGS": f"--from={tools}", "NODE_PATH": f"/lib:{tools}", "LOG": tmp_path / "log"}
    variables["PATH"] = f"{project / '.venv/bin'}:{tools}:{tmp_path / 'bin'}:{os.environ['PATH']}"
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    looks = [f'printf "{way}\\t%s\\t%s\\n" "$LANE_ROOT" "$({command})"' for way, command in WAYS.items()]
    project.write("look.sh", "export PYTHONDONTWRITEBYTECODE=1\n{\n" + "\n".join(looks) + '\n} >> "$LOG"\ncat word\n')
    project.write("word", "right\n")
    project.write("install.py", INSTALL)
    project.write(".gitignore", ".venv/\nnode_modules/\n")
    project.write("lanerunner.toml", 'setup = "python3 -B install.py"\nborrow = ["node_modules"]')
    return project


RUN = 'run: {command: [sh, look.sh, "${env:TOOLS}"]}'
TEXT = f"cases: {{id: a, check: text, {RUN}, equals: right}}\n"


def verify(shop):
    shop.lane(TEXT)
    shop.cli("pin", "t")
    shop.commit()
    return lambda: shop.cli("verify")


def audit(shop):
    shop.lane(TEXT + "controls: {id: c, edit: {file: word, replace: right, with: wrong}, fails: a}")
    shop.commit()
    return lambda: shop.cli("audit")


def bisect(shop):
    shop.lane(TEXT)
    good = shop.commit()
    shop.write("word", "wrong\n")
    shop.commit()
    return lambda: shop.cli("bisect", "t", "--good", good)


def race(shop):
    shop.replace("look.sh", "{\n", "test -e looked || {\n: > looked\n")
    shop.write("looked", "")
    shop.replace(".gitignore", ".venv/", "looked\n.venv/")
    shop.lane(f"cases: {{id: a, check: budget, {RUN}, slower_by: 900%, rounds: 2}}")
    base = shop.commit()
    shop.write("word", "other\n")
    return lambda: shop.cli("run", "--against", base, code=None)


def vary_path(shop):
    shop.lane(f"cases: {{id: a, check: byte_equality, {RUN}, vary: path}}")
    shop.commit()
    return lambda: shop.cli("run")


def hook(shop):
    shop.lane(TEXT)
    shop.commit()
    shop.write("word", "wrong\n")
    return lambda: shop.cli("run", "--changed", "HEAD", env={"GIT_INDEX_FILE": ".git/index"})


def contents(root):
    files = (path for path in root.rglob("*") if not {".git", ".lanerunner"} & set(path.relative_to(root).parts))
    return {path: path.is_file() and not path.is_symlink() and path.read_bytes() for path in files}


@pytest.mark.parametrize("feature", [verify, audit, bisect, race, vary_path, hook])
def test_no_way_leads_back_to_the_checkout(shop, tmp_path, feature):
    command = feature(shop)
    (tmp_path / "log").unlink(missing_ok=True)
    before = contents(shop.root)
    command()
    assert contents(shop.root) == before
    seen = [line.split("\t") for line in (tmp_path / "log").read_text(encoding="utf-8").splitlines()]
    assert {way for way, root, _ in seen if root != str(shop.root)} == set(WAYS)
    assert [(way, found) for way, root, found in seen if not found.startswith(f"{root}/")] == []
