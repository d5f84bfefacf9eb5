"""Reads a project's settings, from lanerunner.toml or pyproject.toml."""

import json
import os
from pathlib import Path
from typing import Any

from lanerunner.data.formats.decode import text_of
from lanerunner.errors import SettingsError, suggest
from lanerunner.model import Project
from lanerunner.process.system import usable_cores
from lanerunner.spec.lane_globs import fixed_part
from lanerunner.units import parse_duration

SETTINGS_FILES = ("lanerunner.toml", "pyproject.toml")
DEFAULT_KEYS = ("env", "inherit_env", "shell", "python", "timeout")
"""The keys of a run that a project's or a lane's `defaults` may set."""
_KEYS = ("lanes", "results", "jobs", "setup", "build", "borrow", "scratch", "defaults")


def holds_settings(name: str, data: bytes | None) -> bool:
    """Whether this content of one of SETTINGS_FILES has settings for lanerunner, even wrong ones."""
    try:
        return settings_in(Path(), name, data) is not None
    except SettingsError:
        return True


def settings_files(project: Project) -> list[str]:
    files = (project.root / name for name in SETTINGS_FILES)
    return [file.name for file in files if file.is_file() and holds_settings(file.name, file.read_bytes())]


def configured(root: Path) -> Project | None:
    """The project that the settings in this folder describe, if it has any."""
    for file in (root / name for name in SETTINGS_FILES):
        if not file.is_file():
            continue
        project = settings_in(root, file.name, file.read_bytes())
        if project:
            return project
    return None


def settings_in(root: Path, name: str, data: bytes | None) -> Project | None:
    """The project that this content of one of SETTINGS_FILES describes, if it describes one."""
    own = name == "lanerunner.toml"
    if data is None or (not own and b"lanerunner" not in data):
        return None
    import tomllib

    try:
        table = tomllib.loads(text_of(data))
        tools = table.get("tool")
        if isinstance(tools, dict) and "lanerunner" in tools:
            return _project(root, tools["lanerunner"])
        if not own:
            return None
        return _project(root, table)
    except ValueError as error:
        raise SettingsError(f"{root / name}: {error}", root / name) from None


def _project(root: Path, table: Any) -> Project:
    if not isinstance(table, dict):
        raise ValueError("[tool.lanerunner] must be a table")
    _refuse_unknown(table, _KEYS)
    lanes = table.get("lanes", "lanes")
    if isinstance(lanes, str) and "*" in lanes and not (root / lanes).is_dir():
        lanes = [lanes]
    globs: tuple[str, ...] = ()
    if isinstance(lanes, list):
        globs = _lane_globs(lanes)
        lanes_folder = fixed_part(next(glob for glob in globs if not glob.startswith("!")))
    else:
        lanes_folder = _folder("lanes", lanes)
    project = Project(
        root,
        lanes_folder,
        _folder("results", table.get("results", "results")),
        parse_jobs(table.get("jobs", 1)),
        setup=_command("setup", table.get("setup")),
        build=_command("build", table.get("build")),
        borrow=_borrowed(table.get("borrow", [])),
        lane_globs=globs,
        scratch=_scratch(table.get("scratch")),
        defaults=_defaults(table.get("defaults", {})),
    )
    if project.results in (project.lanes, *map(fixed_part, globs)):
        raise ValueError("lanes and results must be different folders")
    return project


def _refuse_unknown(table: dict[str, Any], known: tuple[str, ...], prefix: str = "") -> None:
    unknown = [key for key in table if key not in known]
    if unknown:
        hint = suggest(unknown[0], known) or f"; the keys here are {', '.join(known)}"
        raise ValueError(f"unknown setting {prefix}{unknown[0]}{hint}")


def parse_jobs(value: Any) -> int:
    if value == "auto":
        return usable_cores()
    if isinstance(value, bool) or not str(value).isdecimal() or int(value) < 1:
        raise ValueError(f'jobs must be a number from 1, or "auto", not {value!r}')
    return int(value)


def _folder(key: str, value: Any) -> str:
    if not isinstance(value, str) or "\0" in value or os.path.normpath(value).split("/")[0] in ("", ".", ".."):
        raise ValueError(f"{key} must name a folder inside the project, not {value!r}")
    return os.path.normpath(value)


def _lane_globs(values: list[Any]) -> tuple[str, ...]:
    if not all(isinstance(value, str) for value in values) or all(value.startswith("!") for value in values):
        raise ValueError('lanes must be a folder, or a list of globs that match lane folders, such as ["evals/*"]')
    globs = []
    for value in values:
        sign = "!" if value.startswith("!") else ""
        globs.append(sign + _folder("lanes", value.removeprefix("!")))
    return tuple(globs)


def _command(key: str, value: Any) -> str | tuple[str, ...] | None:
    if value is None:
        return None
    if isinstance(value, list) and value and all(isinstance(word, str) for word in value):
        return tuple(value)
    if not isinstance(value, str):
        raise ValueError(f"{key} must be a command: a string, or a list of words")
    return value


def _borrowed(paths: Any) -> tuple[str, ...]:
    if not isinstance(paths, list):
        raise ValueError('borrow must be a list of paths that git ignores, such as ["node_modules"]')
    for path in paths:
        if not isinstance(path, str) or "\0" in path or os.path.isabs(path) or os.path.normpath(path) == ".":
            raise ValueError(f"borrow takes files and folders by their path from the project's root, not {path!r}")
    return tuple(map(os.path.normpath, paths))


def _scratch(value: Any) -> str | None:
    if value is None:
        return None
    if not isinstance(value, str) or "\0" in value or os.path.normpath(value) == ".":
        raise ValueError(f"scratch must name a folder other than the root, not {value!r}")
    return os.path.normpath(os.path.expanduser(value))


def _defaults(table: Any) -> dict[str, Any]:
    """Reads `defaults` into the form that its keys have in a spec, where a number or a boolean is text."""
    if not isinstance(table, dict):
        raise ValueError("defaults must be a table")
    _refuse_unknown(table, DEFAULT_KEYS, "defaults.")
    defaults: dict[str, Any] = {}
    for key, value in table.items():
        name = f"defaults.{key}"
        if key == "env":
            if not isinstance(value, dict):
                raise ValueError(f"{name} must be a table of variables")
            defaults[key] = {variable: _text(f"{name}.{variable}", text) for variable, text in value.items()}
        elif key == "inherit_env":
            variables = value if isinstance(value, list) else [value]
            defaults[key] = [_text(name, variable) for variable in variables]
        else:
            defaults[key] = _text(name, value)
    _check_defaults(defaults)
    return defaults


def _check_defaults(defaults: dict[str, Any]) -> None:
    """Raises ValueError for a `shell`, `python` or `timeout` that no run could have."""
    if defaults.get("shell", "sh") not in ("sh", "bash"):
        raise ValueError(f"defaults.shell can't be {defaults['shell']!r}; it takes sh, bash")
    if defaults.get("python") == "":
        raise ValueError("defaults.python is empty")
    try:
        if parse_duration(defaults.get("timeout", "1")) <= 0:
            raise ValueError("it must be more than nothing")
    except ValueError as error:
        raise ValueError(f"defaults.timeout: {error}") from None


def _text(name: str, value: Any) -> str:
    if not isinstance(value, str | int):  # a float such as 3.10 has lost its spelling
        raise ValueError(f"{name} must be text in quotes, not {value!r}")
    if isinstance(value, str) and "${LANE_ITEM." in value:
        raise ValueError(f"{name} can't use a column, since it goes to every run")
    if isinstance(value, bool):
        return str(value).lower()
    return str(value)


def portable_settings(project: Project) -> str:
    """The text of a lanerunner.toml under which a lane keeps its name and its digests; empty if it needs none."""
    table: dict[str, Any] = {"lanes": project.lane_globs or project.lanes, "results": project.results}
    if project.defaults:
        table["defaults"] = project.defaults
    if table == {"lanes": "lanes", "results": "results"}:
        return ""
    return "".join(f"{key} = {_toml(value)}\n" for key, value in table.items())


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(inner)}" for key, inner in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
