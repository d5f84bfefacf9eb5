"""However a package in a subfolder is installed, Python in a scratch tree imports that tree's copy of it."""

import json
import os
import shutil
import subprocess
import sys

import pytest

SOURCE = "packages/price/src"
FINDER = """
import sys
from importlib.machinery import PathFinder

class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        package, _, child = name.partition(".")
        return PathFinder.find_spec(name, [{source!r} + "/price" * bool(child)]) if package == "price" else None

sys.meta_path.{add}
"""


def by_path(source, site):
    (site / "price.pth").write_bytes(os.fsencode(source) + b"\n")


def by_finder(source, site, add="append(Finder)"):
    """As setuptools does it, which also finds a package's modules in the checkout."""
    (site / "price_finder.py").write_text(FINDER.format(source=str(source), add=add), encoding="utf-8")
    (site / "price.pth").write_text("import price_finder\n")


def by_first_finder(source, site):
    by_finder(source, site, "insert(0, Finder())")


def by_links(source, site):
    """The strict mode of setuptools."""
    (farm := source.parent / "build/price").mkdir(parents=True)
    for file in (source / "price").glob("*.py"):
        (farm / file.name).symlink_to(file)
    by_path(farm.parent, site)


def by_copy(source, site):
    """`pip install packages/price`"""
    shutil.copytree(source / "price", site / "price")
    (record := site / "price-1.dist-info").mkdir()
    (record / "RECORD").write_text("".join(f"price/{file.name},,\n" for file in (source / "price").iterdir()))
    (record / "direct_url.json").write_text(json.dumps({"dir_info": {}, "url": source.parent.as_uri()}))


@pytest.fixture
def site(project, monkeypatch):
    """That of a virtual environment inside the checkout, which is first on PATH."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project / ".venv"], check=True)
    monkeypatch.setenv("PATH", f"{project / '.venv/bin'}:{os.environ['PATH']}")
    [site] = project.root.glob(".venv/lib/*/site-packages")
    (site / "dependency.py").write_text("")
    project.write(".gitignore", ".venv\nbuild\n__pycache__\nvendor\n")
    project.write(f"{SOURCE}/price/__init__.py", "import dependency")
    project.write(f"{SOURCE}/price/rate.py", "print(10)")
    project.lane(f"""
        cases: {{id: a, check: text, run: {{command: [python3, -c, import price.rate]}}, equals: "10"}}
        controls: {{id: dearer, edit: {{file: {SOURCE}/price/rate.py, replace: "10", with: "11"}}, fails: a}}
    """)
    return site


@pytest.mark.parametrize("install", [by_path, by_finder, by_first_finder, by_links, by_copy])
def test_fresh_judges_the_commits_package(project, site, install):
    install(project / SOURCE, site)
    project.cli("pin", "t")
    project.commit()
    project.cli("verify", "--fresh")
    project.write(f"{SOURCE}/price/rate.py", "print(11)")
    project.commit()
    project.write(f"{SOURCE}/price/rate.py", "print(10)")
    assert 'got "11"' in project.cli("verify", "--fresh", code=1).out
    project.git("rm", "-qf", "--cached", f"{SOURCE}/price/rate.py")
    project.git("commit", "-qm", "forget a module")
    assert "No module named 'price.rate'" in project.cli("verify", "--fresh", code=1).out


def test_audit_edits_the_package_and_misses_it_in_paths(project, site):
    by_finder(project / SOURCE, site)
    project.replace("lanes/t/cases.yaml", "cases:", "paths: .gitignore\ncases:")
    project.commit()
    said = project.cli("audit", code=1).out
    assert "caught  dearer" in said
    assert "No module named 'price'" in said


@pytest.mark.parametrize("install", [by_finder, by_copy])
def test_a_race_times_the_commits_package(project, site, install):
    project.write("bench.py", "import price.rate")
    project.lane("cases: {id: a, check: budget, run: {command: [python3, bench.py]}, slower_by: 20%}")
    install(project / SOURCE, site)
    project.cli("pin", "t")
    project.commit()
    project.write(f"{SOURCE}/price/rate.py", "import time; time.sleep(0.5)")
    assert project.run()["a"].status == "over_budget"


def test_vary_path_moves_the_package(project, site):
    by_finder(project / SOURCE, site)
    project.write(f"{SOURCE}/price/rate.py", "print(__file__)")
    project.lane("cases: {id: a, check: byte_equality, run: {command: [python3, -c, import price.rate]}, vary: path}")
    project.commit()
    assert "depends on path" in project.run()["a"].divergence


def test_a_sitecustomize_and_installed_folders_still_serve(project, site, monkeypatch):
    by_path(project / SOURCE, site)
    (site / "dependency.py").unlink()
    project.write("vendor/dependency.py", "import sitecustomize; assert sitecustomize.OWN")
    project.write("vendor/dependency-1.dist-info/RECORD", "")
    project.write("vendor/sitecustomize.py", "OWN = True")
    monkeypatch.setenv("PYTHONPATH", str(project / "vendor"))
    project.write("lanerunner.toml", 'borrow = ["vendor"]')
    project.commit()
    assert "caught  dearer" in project.cli("audit").out


def installed_elsewhere(project, site, install, name="price"):
    """The environment was set up in another checkout of the project, as it is for a new worktree."""
    project.write("packages/price/pyproject.toml", f'[project]\nname = "{name}"\ndependencies = ["price"]\n')
    project.commit()
    project.git("clone", "-q", ".", str(other := project.root.with_name(f"{project.root.name}-other")))
    install(other / SOURCE, site)
    (record := site / "price-1.dist-info").mkdir(exist_ok=True)
    (record / "direct_url.json").write_text(json.dumps({"url": (other / SOURCE).parent.as_uri()}))


@pytest.mark.parametrize("install", [by_path, by_finder, by_copy])
def test_a_package_from_another_checkout_does_not_stand_in(project, site, install):
    installed_elsewhere(project, site, install)
    assert "warning" not in project.cli("pin", "t").out
    project.commit()
    assert "caught  dearer" in project.cli("audit").out
    project.write(f"{SOURCE}/price/rate.py", "print(11)")
    project.commit()
    said = project.cli("run", code=1).out
    assert 'got "11"' in said
    assert 'got "11"' in project.cli("verify", "--fresh", code=1).out


def test_a_race_in_another_checkout_times_its_own_commits(project, site):
    keys = "slower_by: 20%, rounds: 2, reported: {path: $, unit: ms}"
    project.lane("cases: {id: a, check: budget, run: {command: [python3, -c, import price.rate]}, " + keys + "}")
    installed_elsewhere(project, site, by_path)
    project.write(f"{SOURCE}/price/rate.py", "print(200)")
    assert "it reports 200ms against 10ms" in project.cli("run", "--against", "HEAD", code=1).out


def test_a_develop_install_of_another_checkout_does_not_stand_in(project, site):
    installed_elsewhere(project, site, by_path)
    shutil.rmtree(site / "price-1.dist-info")
    (site / "price.egg-link").write_bytes((site / "price.pth").read_bytes() + b"../")
    project.write(f"{SOURCE}/price/rate.py", "print(11)")
    assert 'got "11"' in project.run()["a"].divergence


def test_a_dependency_from_another_project_stays(project, site):
    installed_elsewhere(project, site, by_path, name="price-list")
    project.write(f"{SOURCE}/price/rate.py", "print(11)")
    assert project.run()["a"].status == "pass"


@pytest.mark.parametrize("python", ["python3", "python3, -I", ".venv/bin/python", "env, PYTHONPATH=x, python3"])
def test_a_copy_never_stands_in_for_the_checkout(project, site, python):
    project.replace("lanes/t/cases.yaml", "[python3,", f"[{python},")
    by_copy(project / SOURCE, site)
    project.write(f"{SOURCE}/price/rate.py", "print(11)")
    os.utime(project / SOURCE / "price/rate.py", (0, 0))
    assert 'got "11"' in project.run()["a"].divergence
    (project / SOURCE / "price/rate.py").unlink()
    assert "No module named 'price.rate'" in project.run()["a"].divergence


def test_a_work_tree_inside_the_checkout_does_not_stand_in(project, site):
    project.write("packages/price/pyproject.toml", '[project]\nname = "price"\n')
    project.commit()
    project.git("worktree", "add", "-q", "build/other")
    by_path(project / "build/other" / SOURCE, site)
    origin = {"url": (project / "build/other/packages/price").as_uri(), "dir_info": {"editable": True}}
    project.write(f"{site}/price-1.dist-info/direct_url.json", json.dumps(origin))
    project.write(f"{SOURCE}/price/rate.py", "print(11)")
    assert 'got "11"' in project.run()["a"].divergence


@pytest.mark.parametrize("built", ["price/fast.so", "../../../bin/price"])
def test_a_built_copy_is_unchecked_unless_build_has_just_installed_it(project, site, built):
    by_copy(project / SOURCE, site)
    with (site / "price-1.dist-info/RECORD").open("a") as record:
        record.write(f"{built},,\n")
    case = project.run()["a"]
    assert case.status == "error" and "has a built copy of price" in case.divergence
    assert 'build = "pip install -e packages/price"' in case.next_step
    project.write(
        "lanerunner.toml", "build = 'sed -i -e \"\" .venv/lib/*/site-packages/price-1.dist-info/direct_url.json'"
    )
    assert project.run()["a"].status == "pass"


def test_verify_runs_no_program_that_an_install_copied(project, site):
    by_copy(project / SOURCE, site)
    project.write(".venv/bin/price", "#!/bin/sh\necho 10")
    (project / ".venv/bin/price").chmod(0o755)
    project.replace("lanes/t/cases.yaml", "[python3, -c, import price.rate]", "[price]")
    project.cli("pin", "t")
    project.commit()
    project.cli("verify")
    with (site / "price-1.dist-info/RECORD").open("a") as record:
        record.write("../../../bin/price,,\n")
    assert 'setup = "uv pip install -e packages/price"' in project.cli("verify", code=1).out
