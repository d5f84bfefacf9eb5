"""The settings that `vary` changes between executions. Each factor's are counted from 0."""

import atexit
import glob
import os
import shutil
import subprocess
import time
from functools import cache
from pathlib import Path

from lanerunner.process.spawn import Command
from lanerunner.process.system import choosable_cores

_ZONES = ("EAST-14", "WEST+11:30")
"""POSIX rules, which need no zone database. They are over a day apart, so even the date differs."""
_ZONE_FILES = ("Pacific/Kiritimati", "Pacific/Pago_Pago")
_LOCALES = ("tr_tr.utf8", "de_de.utf8", "fr_fr.utf8", "en_us.utf8", "c.utf8")
_UMASKS = (0o077, 0o002)
_CLOCK_SHIFT = (400 * 24 + 7) * 3600 + 31 * 60
"""Changes the year, month, day, weekday, hour and minute."""
_USER_FOLDERS = ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME")
_TOOLCHAINS = {
    "ASDF_DATA_DIR": ".asdf", "CARGO_HOME": ".cargo", "GOPATH": "go", "PYENV_ROOT": ".pyenv",
    "PYTHONUSERBASE": ".local", "RBENV_ROOT": ".rbenv", "RUSTUP_HOME": ".rustup", "VOLTA_HOME": ".volta",
}  # fmt: skip
"""Programs that are installed in the home folder must still be found from another."""


def obstacle(factor: str) -> str | None:
    """Why this machine can't vary a factor, if it can't."""
    if factor == "locale" and _other_locale() is None:
        return "no locale but C is installed"
    if factor == "cores" and len(choosable_cores()) < 2:
        return "this process has only one core to choose from"
    if factor == "faketime" and _faketime() is None:
        return "libfaketime is not installed"
    return None


def varied(command: Command, factor: str, setting: int, scratch: str) -> Command:
    """The command under one setting of a factor."""
    if factor == "umask":
        return command._replace(umask=_UMASKS[setting % 2])
    if factor == "cores":
        if setting % 2:
            return command
        return command._replace(cores=choosable_cores()[:1])
    env = dict(command.env)
    if factor == "hash_seed":
        env |= dict.fromkeys(("PYTHONHASHSEED", "PERL_HASH_SEED"), str(setting + 1))
    elif factor == "timezone":
        env["TZ"] = _zones()[setting % 2]
    elif factor == "locale":
        env["LC_ALL"] = "C"
        if setting % 2:
            env["LC_ALL"] = _other_locale() or "C"
    elif factor == "home":
        env = _at_home(env, f"{scratch}/home-{setting % 2}")
    elif factor == "clock":
        start = _first_instant() + _CLOCK_SHIFT * (1 + setting % 2)
        env["FAKETIME"] = f"{start - time.time():+.3f}"
    elif factor == "faketime":
        env = {"FAKETIME": "+0"} | env | _preloading(env.get("LD_PRELOAD"), monotonic_too=bool(setting))
    return command._replace(env=env)


def _at_home(env: dict[str, str], home: str) -> dict[str, str]:
    """The environment with another home folder."""
    os.makedirs(home, exist_ok=True)
    toolchains = {name: os.path.expanduser(f"~/{folder}") for name, folder in _TOOLCHAINS.items()}
    installed = {name: folder for name, folder in toolchains.items() if os.path.isdir(folder)}
    kept = {name: value for name, value in env.items() if name not in _USER_FOLDERS}
    return installed | kept | {"HOME": home}


@cache
def _first_instant() -> int:
    """The time that shifted clocks count from, so that all executions of one setting start at the same instant."""
    return int(time.time())


def _preloading(others: str | None, *, monotonic_too: bool) -> dict[str, str]:
    """The variables that load libfaketime. Files keep their times: a source's date is an input, and not the clock."""
    return {
        "LD_PRELOAD": ":".join(filter(None, [others, _faketime()])),
        "FAKETIME_DONT_FAKE_MONOTONIC": "0" if monotonic_too else "1",
        "NO_FAKE_STAT": "1",
        "FAKE_UTIME": "0",
        **_shared_memory(),
    }


@cache
def _shared_memory() -> dict[str, str]:
    """The variable that gives all commands one block of libfaketime's shared memory, made by a shell that is killed.

    Otherwise the library makes one for each command, and leaves those of shells in /dev/shm.
    """
    env = {"LD_PRELOAD": _faketime() or "", "FAKETIME": "+0"}
    names = _output_of(["/bin/sh", "-c", 'echo "$FAKETIME_SHARED"; kill -KILL $$'], env).split()
    if len(names) != 2:
        return {}
    for file in (f"sem.{names[0].lstrip('/')}", names[1].lstrip("/")):
        atexit.register(Path("/dev/shm", file).unlink, missing_ok=True)
    return {"FAKETIME_SHARED": " ".join(names)}


@cache
def _faketime() -> str | None:
    """The first libfaketime that does move the date of a program."""
    prefixes = [os.path.dirname(folder) for folder in os.get_exec_path()] + ["/usr/local", "/usr"]
    libraries: list[str] = []
    for prefix in prefixes:
        for folder in ("lib*", "lib/*-linux-*"):
            libraries += glob.glob(f"{glob.escape(prefix)}/{folder}/faketime/libfaketimeMT.so.1")
    for library in dict.fromkeys(libraries):
        env = {"LD_PRELOAD": library, "FAKETIME": "2001-01-01 12:00:00"}
        if _output_of([shutil.which("date") or "/bin/date", "+%Y"], env).strip() == "2001":
            return library
    return None


@cache
def _zones() -> tuple[str, str]:
    """Named zones where the system has them, since Node and Java don't read POSIX rules."""
    if all(os.path.exists(f"/usr/share/zoneinfo/{zone}") for zone in _ZONE_FILES):
        return _ZONE_FILES
    return _ZONES


@cache
def _other_locale() -> str | None:
    """The installed locale least like C. One that isn't installed would make programs warn or fail."""
    names = _output_of(["locale", "-a"], None).split() or ["C.UTF-8"]  # musl has that one, and no `locale`
    installed = {name.lower().replace("-", ""): name for name in names if name not in ("C", "POSIX")}
    return next((installed[name] for name in (*_LOCALES, *installed) if name in installed), None)


def _output_of(command: list[str], env: dict[str, str] | None) -> str:
    try:
        return subprocess.run(command, env=env, capture_output=True, text=True, errors="replace", timeout=30).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ""
