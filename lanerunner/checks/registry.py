"""The checks that a spec can name. Each is the `CHECK` of its module, imported when first used."""

from functools import cache
from importlib import import_module
from typing import Any

from lanerunner.checks.common.base import Check

MODULES = {
    "assert": "assertion",
    "budget": "budget",
    "byte_equality": "byte_equality",
    "disjoint": "disjoint",
    "equals": "equals",
    "import_gate": "import_gate",
    "manifest": "manifest",
    "rows": "rows",
    "schema": "schema",
    "sha_pin": "sha_pin",
    "spans": "spans",
    "text": "text",
    "tree": "tree",
}


@cache
def check_named(name: str) -> Check[Any]:
    check: Check[Any] = import_module(f"lanerunner.checks.{MODULES[name]}").CHECK
    return check
