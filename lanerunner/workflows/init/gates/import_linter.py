"""Reads import-linter's settings."""

import configparser
import os
import tomllib
from collections.abc import Iterable
from typing import Any, NamedTuple

import webencodings

from lanerunner.errors import LanerunnerError

FILES = ("setup.cfg", ".importlinter", "pyproject.toml", "importlinter.toml")  # in import-linter's order


class Section(NamedTuple):
    """The top-level settings, or one contract."""

    values: dict[str, Any]

    def text(self, key: str, default: str = "") -> str:
        return " ".join(self.items(key)) or default

    def items(self, key: str) -> list[str]:
        value = self.values.get(key, [])
        lines = (
            line.strip() for each in (value if isinstance(value, list) else [value]) for line in str(each).split("\n")
        )
        return [line for line in lines if line]

    def flag(self, key: str, default: bool = False) -> bool:
        return self.text(key, str(default)).lower() == "true"


class LinterSettings(NamedTuple):
    file: str
    top: Section
    contracts: list[Section]

    @property
    def packages(self) -> list[str]:
        return self.top.items("root_packages") or self.top.items("root_package")


def find_settings(folders: Iterable[str]) -> LinterSettings | None:
    for file in filter(os.path.isfile, (f"{folder}/{name}" for folder in folders for name in FILES)):
        with open(file, "rb") as stream:
            text = webencodings.decode(stream.read(), "utf-8")[0]
        if "root_package" not in text and "importlinter" not in text:
            continue
        try:
            found = _from_toml(file, text) if file.endswith(".toml") else _from_ini(file, text)
        except (configparser.Error, tomllib.TOMLDecodeError, AttributeError, TypeError, ValueError) as error:
            raise LanerunnerError(
                f"{os.path.relpath(file)} can't be read as import-linter's settings: {error}"
            ) from None
        if found:
            return found
    return None


def _from_toml(file: str, text: str) -> LinterSettings | None:
    whole = tomllib.loads(text)
    top = whole.get("tool", {}).get("importlinter", whole if file.endswith("/importlinter.toml") else None)
    return (
        LinterSettings(file, Section(top), [Section(dict(each)) for each in top.get("contracts", ())]) if top else None
    )


def _from_ini(file: str, text: str) -> LinterSettings | None:
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(text, os.path.basename(file))
    if not parser.has_section("importlinter"):
        return None
    names = [name for name in parser.sections() if name.startswith("importlinter:")]
    contracts = [Section({"id": name.rpartition(":")[2], **parser[name]}) for name in names]
    return LinterSettings(file, Section(dict(parser["importlinter"])), contracts)
