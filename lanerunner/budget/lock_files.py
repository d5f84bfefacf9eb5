"""Lock and requirements files, and the packages that a tree has installed from them."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase, translate
from pathlib import Path
from typing import Any

from lanerunner.data.formats.canonical import compact
from lanerunner.data.formats.decode import DecodeError
from lanerunner.data.formats.readers import parse
from lanerunner.files.blob import sha256

_PYTHON = (
    "*requirements*.txt",
    "*requirements*.lock",
    "constraints*.txt",
    "uv.lock",
    "poetry.lock",
    "pdm.lock",
    "Pipfile.lock",
    "pylock*.toml",
    "pixi.lock",
    "conda-lock.yml",
    "environment.yml",
    "environment.yaml",
)
_NODE = ("package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml", "bun.lock", "bun.lockb")
_RUBY = ("Gemfile.lock", "gems.locked")
_PHP = ("composer.lock",)
_FILE_NAME = re.compile("|".join(map(translate, (*_PYTHON, *_NODE, *_RUBY, *_PHP))))


def is_lock_file(name: str) -> bool:
    """Whether a path names one. Cargo's and Go's are none: their builds never take other versions than the file's."""
    folder, file = os.path.split(name)
    if os.path.basename(folder) == "requirements" and file.endswith(".txt"):
        return True
    return _FILE_NAME.fullmatch(file) is not None


def digest_of(name: str, content: bytes | None) -> str:
    """A digest of the dependencies that a file states, without comments or the project's own version."""
    if content is None:
        return ""
    file = os.path.basename(name)
    try:
        if file in ("package-lock.json", "npm-shrinkwrap.json"):
            content = compact(_npm_dependencies(parse(content, "json")), sort_keys=True)
        elif file == "uv.lock" or fnmatchcase(file, "pylock*.toml"):
            content = compact(_without_own_versions(parse(content, "toml")), sort_keys=True)
        elif file == "pixi.lock":
            content = compact(_without_own_versions(parse(content, "yaml")), sort_keys=True)
        elif file == "bun.lock":
            content = re.sub(rb'(?m)^ *"version": .*\n', b"", content)  # only workspaces have such a line
        elif file in _RUBY:
            for gem in re.findall(rb"(?m)^PATH\s+remote: .*\s+specs:\s+(\S+)", content):
                content = re.sub(rb"(?m)^ +%s \(\d.*$" % re.escape(gem), b"", content)
        elif file in _PHP:
            content = compact({**parse(content, "json"), "content-hash": None}, sort_keys=True)
        elif file.endswith(".txt"):
            lines = (re.sub(rb"(^|\s)#.*", b"", line).strip() for line in content.splitlines())
            content = b"\n".join(filter(None, lines))
    except (DecodeError, AttributeError, TypeError):
        pass  # of a file that isn't what its name says, every byte counts
    return sha256(content)[:16]


def _npm_dependencies(lock: dict[str, Any]) -> dict[str, Any]:
    lock.pop("version", None)
    for folder, package in lock.get("packages", {}).items():
        if "node_modules/" not in folder:
            package.pop("version", None)
    return lock


def _without_own_versions(lock: dict[str, Any]) -> dict[str, Any]:
    """Drops the version of each package that is a folder of the project."""
    for package in (*lock.get("package", ()), *lock.get("packages", ())):
        sources = {*package, *package.get("source", ())}
        if sources & {"editable", "virtual", "directory"} or package.get("pypi", "").startswith("."):
            package.pop("version", None)
            package.pop("sha256", None)
    return lock


def installed_from(name: str, top: Path) -> set[str]:
    """The packages under a folder, with their versions, of the kind that this lock file lists.

    A workspace's own packages are links, which the walk doesn't follow.
    """
    kinds = dict.fromkeys(_NODE, _node_package) | dict.fromkeys(_RUBY, _gems) | dict.fromkeys(_PHP, _composer_packages)
    packages_in = kinds.get(os.path.basename(name), _python_packages)
    return {package for folder, _, files in os.walk(top) for package in packages_in(folder, files)}


def _node_package(folder: str, files: list[str]) -> Iterator[str]:
    if "package.json" in files and "/node_modules/" in folder:
        yield sha256(Path(folder, "package.json").read_bytes())


def _gems(folder: str, files: list[str]) -> Iterator[str]:
    if folder.endswith("/specifications"):
        yield from files


def _composer_packages(folder: str, files: list[str]) -> Iterator[str]:
    if folder.endswith("/composer") and "installed.json" in files:
        yield sha256(Path(folder, "installed.json").read_bytes())


def _python_packages(folder: str, files: list[str]) -> Iterator[str]:
    """The Python packages that a folder records, but for those installed from a folder, as the project itself is."""
    if folder.endswith("/conda-meta"):
        yield from files
    elif folder.endswith(".dist-info"):
        origin = b""
        if "direct_url.json" in files:
            origin = Path(folder, "direct_url.json").read_bytes()
        if b'"dir_info"' not in origin:
            yield f"{os.path.basename(folder)} {sha256(origin)}"
