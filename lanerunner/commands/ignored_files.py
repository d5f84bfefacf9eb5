"""Says of a red in a scratch tree what git ignores in the checkout, and which line of settings would supply it."""

import json
import os
import re
import shlex
from collections.abc import Collection
from pathlib import Path

from lanerunner.data.views.show import listed
from lanerunner.files.places import is_environment
from lanerunner.spec.settings import settings_files
from lanerunner.trees import git
from lanerunner.trees.scratch_trees import ScratchTree

_LEFT_BY_TOOLS = re.compile(
    r"(^|/)(\.lanerunner|__pycache__|\.\w+_cache|[^/]+\.egg-info|\.DS_Store|\.gitattributes)(/|$)"
)
_NODE_INSTALLERS = {
    "pnpm-lock.yaml": ("pnpm install --frozen-lockfile", "pnpm run build", "pnpm -r run build"),
    "yarn.lock": ("yarn install --frozen-lockfile", "yarn run build", None),
    "package-lock.json": ("npm ci", "npm run build", "npm run build --workspaces --if-present"),
}
"""By lock file: how to install, to build the root's package, and to build each package of a workspace."""
_BUILDERS = {"Makefile": "make", "CMakeLists.txt": "cmake -B build && cmake --build build"}
_MAX_BORROWED = 5


def advice(tree: ScratchTree, said: str, own_files: Collection[Path] = ()) -> str | None:
    """Says what the tree lacks and how to supply it, or None. Paths that `said`, the red's text, names come first."""
    lacking = _lacking(tree, own_files)
    named = [path for path in lacking if path.rstrip("/") in said]
    lines = []
    if not tree.project.setup:
        setup = _node_setup(tree, lacking) or _python_setup(tree, lacking)
        if setup:
            lines.append(f"setup = {json.dumps(setup)}")
    builder = next((command for file, command in _BUILDERS.items() if (tree.project.root / file).exists()), None)
    if lacking and builder and not tree.project.build:
        lines.append(f"build = {json.dumps(builder)}")
    if lacking:
        wanted = [path.rstrip("/") for path in (named or lacking)[:_MAX_BORROWED]]
        lines.append(f"borrow = {json.dumps([*tree.project.borrow, *wanted], ensure_ascii=False)}")
    absent = ""
    if tree.not_borrowed:
        absent = listed("`borrow` names these paths, which your checkout lacks too:", tree.not_borrowed)
    if not lines:
        return absent or None
    fact = "a fresh tree was judged, in which the project is not installed"
    if lacking:
        fact = listed(
            "a fresh tree was judged; it lacks these paths, which git ignores:", dict.fromkeys(named + lacking)
        )
    if absent:
        fact += f"\n{absent}"
    in_pyproject = settings_files(tree.checkout) == ["pyproject.toml"]
    place = "[tool.lanerunner] in pyproject.toml" if in_pyproject else "lanerunner.toml"
    choices = "\n  or: ".join(lines)
    return (
        f"{fact}\nif that is the cause, commit one line in {place}:\n  {choices}\n"
        "`setup` installs dependencies, `build` makes the program, and `borrow` copies paths from the checkout"
    )


def _lacking(tree: ScratchTree, own_files: Collection[Path]) -> list[str]:
    """The ignored paths that the checkout has and the tree lacks, from the root. A folder ends in `/`."""
    lacking: list[str] = []
    for name in sorted(git.ignored_paths(tree.source)):
        path = tree.source / name
        if _LEFT_BY_TOOLS.search(name) or is_environment(path) or path in own_files or os.path.lexists(tree.top / name):
            continue
        from_root = os.path.relpath(path, tree.checkout.root)
        if name.endswith("/"):
            from_root += "/"
        if not (lacking and lacking[-1].endswith("/") and from_root.startswith(lacking[-1])):
            lacking.append(from_root)
    return lacking


def _node_setup(tree: ScratchTree, lacking: list[str]) -> str | None:
    root = tree.project.root
    lock = next((file for file in _NODE_INSTALLERS if (root / file).exists()), None)
    built = [path for path in lacking if not path.endswith("node_modules/")]
    if not lock or not lacking:
        return None
    install, build, build_each = _NODE_INSTALLERS[lock]
    if built and _has_build_script(root):
        return f"{install} && {build}"
    if build_each and any(_has_build_script((root / path).parent) for path in built):
        return f"{install} && {build_each}"
    if built == lacking:
        return None
    return install


def _has_build_script(package: Path) -> bool:
    manifest = package / "package.json"
    return manifest.is_file() and bool(re.search(rb'"build"\s*:\s*"', manifest.read_bytes()))


def _python_setup(tree: ScratchTree, lacking: list[str]) -> str | None:
    """The command that installs the project, if modules must be built, or Poetry looks for its own environment."""
    root = tree.project.root
    if (root / "poetry.lock").exists() and "VIRTUAL_ENV" not in tree.inherited:
        return "poetry install"
    built = [install for install in tree.installs if install.needs_build or install.programs]
    if not built and not (tree.installs and any(path.endswith((".so", ".py")) for path in lacking)):
        return None
    if (root / "poetry.lock").exists():
        return "poetry install"
    if (root / "uv.lock").exists():
        return "uv sync"
    installs = built or tree.installs
    folders = {os.path.relpath(install.folder_in(tree.top), root) for install in installs}
    has_pip = (installs[0].environment / "bin/pip").exists()
    installer = "pip" if has_pip else "uv pip"
    return f"{installer} install " + " ".join(f"-e {shlex.quote(folder)}" for folder in sorted(folders))
