"""The settings that `vary` changes between executions."""

import os
import subprocess
from functools import cache

_ZONES = ("EAST-14", "WEST+11:30")
"""POSIX rules, which need no zone database. They are over a day apart, so even the date differs."""
_ZONE_FILES = ("Pacific/Kiritimati", "Pacific/Pago_Pago")
_LOCALES = ("tr_tr.utf8", "de_de.utf8", "fr_fr.utf8", "en_us.utf8", "c.utf8")


def variables(factor: str, setting: int) -> dict[str, str]:
    """The environment for a factor's setting, counted from 0."""
    if factor == "hash_seed":
        return {"PYTHONHASHSEED": str(setting + 1), "PERL_HASH_SEED": str(setting + 1)}
    if factor == "timezone":
        return {"TZ": _zones()[setting % 2]}
    return {"LC_ALL": _other_locale() if setting % 2 else "C"}


@cache
def _zones() -> tuple[str, str]:
    """Named zones where the system has them, since Node and Java don't read POSIX rules."""
    return _ZONE_FILES if all(os.path.exists(f"/usr/share/zoneinfo/{zone}") for zone in _ZONE_FILES) else _ZONES


@cache
def _other_locale() -> str:
    """The installed locale least like C. One that isn't installed would make programs warn or fail."""
    try:
        listing = subprocess.run(["locale", "-a"], capture_output=True, text=True, errors="replace").stdout
    except OSError:
        listing = ""
    installed = {name.lower().replace("-", ""): name for name in listing.split()}
    return next((installed[name] for name in _LOCALES if name in installed), "C.UTF-8")
