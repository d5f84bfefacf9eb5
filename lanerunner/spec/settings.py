"""Reads a project's settings, from lanerunner.toml or pyproject.toml."""

import json
import os
import re
from pathlib import Path
from typing import Any

from lanerunner.errors import LanerunnerError, suggest
from lanerunner.formats.decode import text_of
from lanerunner.model import Project, Settings
from lanerunner.process.system import usable_cores
from lanerunner.spec.defaults import DEFAULT_KEYS
from lanerunner.spec.lane_globs import fixed_part
from lanerunner.units import parse_duration

SETTINGS_FILES = ("lanerunner.toml", "pyproject.toml")
_OWN_TABLE = rb"""tool\.["']?lanerunner|\[tool\](?:[^\n]|\n(?!\[))*?\nlanerunner *[.=]"""
_KEYS = ("lanes", "results", "jobs", "setup", "scratch", "defaults")


def holds_settings(name: str, data: bytes | None) -> bool:
    """Of one of SETTINGS_FILES. A pyproject.toml without a table for lanerunner has none."""
    return data is not None and (name == "lanerunner.toml" or bool(re.search(_OWN_TABLE, data)))


def settings_files(project: Project) -> list[str]:
    files = (project.root / name for name in SETTINGS_FILES)
    return [file.name for file in files if file.is_file() and holds_settings(file.name, file.read_bytes())]


def configured(root: Path) -> Project | None:
    """The project that the settings in this folder describe, if it has any."""
    for file in (root / name for name in SETTINGS_FILES):
        if not file.is_file():
            continue
        data, own = file.read_bytes(), file.name == "lanerunner.toml"
        if not own and b"lanerunner" not in data:
            continue
        import tomllib

        try:
            table = tomllib.loads(text_of(data))
            if isinstance(tools := table.get("tool"), dict) and "lanerunner" in tools:
                return _project(root, tools["lanerunner"])
            if own:
                return _project(root, table)
        except ValueError as error:
            raise LanerunnerError(f"{file}: {error}") from None
    return None


def _project(root: Path, table: Any) -> Project:
    if not isinstance(table, dict):
        raise ValueError("[tool.lanerunner] must be a table")
    _refuse_unknown(table, _KEYS)
    lanes = table.get("lanes", "lanes")
    if isinstance(lanes, str) and "*" in lanes and not (root / lanes).is_dir():
        lanes = [lanes]
    globs = _lane_globs(lanes) if isinstance(lanes, list) else ()
    project = Project(
        root,
        fixed_part(next(glob for glob in globs if glob[0] != "!")) if globs else _folder("lanes", lanes),
        _folder("results", table.get("results", "results")),
        parse_jobs(table.get("jobs", 1)),
        _setup(table["setup"]) if "setup" in table else None,
    )
    settings = Settings(
        lane_globs=globs,
        scratch=_scratch(table["scratch"]) if "scratch" in table else None,
        defaults=_defaults(table.get("defaults", {})),
    )
    if project.results in (project.lanes, *map(fixed_part, globs)):
        raise ValueError("lanes and results must be different folders")
    return project.with_settings(settings)


def _refuse_unknown(table: dict[str, Any], known: tuple[str, ...], prefix: str = "") -> None:
    if unknown := [key for key in table if key not in known]:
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
    return tuple("!" * value.startswith("!") + _folder("lanes", value.removeprefix("!")) for value in values)


def _setup(value: Any) -> str | tuple[str, ...]:
    if isinstance(value, list) and value and all(isinstance(word, str) for word in value):
        return tuple(value)
    if not isinstance(value, str):
        raise ValueError("setup must be a command: a string, or a list of words")
    return value


def _scratch(value: Any) -> str:
    if not isinstance(value, str) or "\0" in value or os.path.normpath(value) == ".":
        raise ValueError(f"scratch must name a folder other than the root, not {value!r}")
    return os.path.normpath(os.path.expanduser(value))


def _defaults(table: Any) -> dict[str, Any]:
    """In the form that the same keys have in a spec, where a number or a boolean is the text as typed."""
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
            defaults[key] = [_text(name, one) for one in (value if isinstance(value, list) else [value])]
        else:
            defaults[key] = _text(name, value)
    if defaults.get("shell", "sh") not in ("sh", "bash"):
        raise ValueError(f"defaults.shell can't be {defaults['shell']!r}; it takes sh, bash")
    if defaults.get("python") == "":
        raise ValueError("defaults.python is empty")
    try:
        if parse_duration(defaults.get("timeout", "1")) <= 0:
            raise ValueError("it must be more than nothing")
    except ValueError as error:
        raise ValueError(f"defaults.timeout: {error}") from None
    return defaults


def _text(name: str, value: Any) -> str:
    if not isinstance(value, str | int):  # a float such as 3.10 has lost its spelling
        raise ValueError(f"{name} must be text in quotes, not {value!r}")
    if isinstance(value, str) and "${LANE_ITEM." in value:
        raise ValueError(f"{name} can't use a column, since it goes to every run")
    return str(value).lower() if isinstance(value, bool) else str(value)


def portable_settings(project: Project) -> str:
    """The text of a lanerunner.toml under which a lane keeps its name and its digests; empty if it needs none."""
    lanes, defaults = project.settings.lane_globs or project.lanes, project.settings.defaults
    if (lanes, project.results) == ("lanes", "results") and not defaults:
        return ""
    table = {"lanes": lanes, "results": project.results} | ({"defaults": defaults} if defaults else {})
    return "".join(f"{key} = {_toml(value)}\n" for key, value in table.items())


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(inner)}" for key, inner in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
