"""Makes a Python process import from a copy of the checkout whatever it would import from the checkout.

A `sitecustomize` starts it, so it runs after every editable install has set itself up. It imports nothing at the start
that Python hasn't: a race would not see the cost of such a module.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from importlib.machinery import ModuleSpec
    from typing import Any

_SOURCE_FOLDERS = ("src", "lib", "python", "")
_STARTED: "set[tuple[str, str]]" = set()


class Redirect:
    def __init__(self, checkout: str, copy: str, temp: str) -> None:
        self._checkout, self._copy = os.path.join(checkout, ""), os.path.join(copy, "")
        self._records = {entry: distributions(entry) for entry in sys.path if os.path.isabs(entry)}
        installed = [sys.prefix, sys.base_prefix, *(entry for entry, found in self._records.items() if found)]
        folders = (os.path.join(folder, "") for folder in installed)
        self._left_alone = (self._copy, temp, *(one for one in folders if not self._checkout.startswith(one)))
        self._installed_copies: set[str] = set()

    def install(self) -> None:
        """A folder that the copy lacks stays on the path: it may hold links to the checkout's modules."""
        moved = {old: new for old in sys.path if os.path.isdir(new := self._moved(old))}
        sys.path[:] = dict.fromkeys(new for old in sys.path for new in (*self._sources_of(old), moved.get(old, old)))
        for finder in sys.meta_path:
            if hasattr(finder, "find_spec"):
                self._wrap(finder)

    def _moved(self, path: str) -> str:
        """Its place in the copy, if it is a part of the checkout and no installed dependency."""
        if not os.path.isabs(path) or (path + "/").startswith(self._left_alone):
            return path
        real = os.path.realpath(path) + "/"
        if not real.startswith(self._checkout) or real.startswith(self._left_alone) or "/.lanerunner/" in real:
            return path
        return (self._copy + real[len(self._checkout) :])[:-1]

    def _sources_of(self, entry: str) -> "Iterator[str]":
        """The copy's folders for what `pip install ./folder` put here. Compiled packages would need a build."""
        for record in self._records.get(entry, ()):
            if not ((origin := origin_of(record)) + "/").startswith(self._checkout):
                continue
            if (copy := copy_of(record, origin)) and not copy[2]:
                self._installed_copies.update(os.path.join(entry, file) for file in copy[1])
                yield self._moved(copy[0])

    def _wrap(self, finder: "Any") -> None:
        """In place, since programs look for their finders in `sys.meta_path`, and derive from Python's own."""
        find = finder.find_spec
        if isinstance(finder, type) and hasattr(find, "__func__"):
            method = find.__func__
            finder.find_spec = classmethod(lambda cls, *a, **k: self._find(method.__get__(cls), *a, **k))  # type: ignore[attr-defined]
        else:
            finder.find_spec = lambda *a, **k: self._find(find, *a, **k)

    def _find(self, find: "Any", fullname: str, path: "Any" = None, target: "Any" = None) -> "ModuleSpec | None":
        spec: ModuleSpec | None = find(fullname, path and [self._moved(str(entry)) for entry in path], target)
        if spec is None or not spec.has_location or not spec.origin:
            return spec
        if (file := self._moved(spec.origin)) == spec.origin:
            return None if file in self._installed_copies else spec
        from importlib.util import spec_from_file_location

        return spec_from_file_location(fullname, file) if os.path.isfile(file) else None


def distributions(folder: str) -> "list[str]":
    try:
        return [os.path.join(folder, name) for name in os.listdir(folder) if name.endswith(".dist-info")]
    except OSError:
        return []


def text_of(file: str) -> str:
    try:
        with open(file, "rb") as stream:
            return os.fsdecode(stream.read())
    except OSError:
        return ""


def origin_of(record: str) -> str:
    """The folder that a distribution was installed from (PEP 610), if it was."""
    first, *escaped = text_of(f"{record}/direct_url.json").partition('"file://')[2].partition('"')[0].split("%")
    path = os.fsencode(first) + b"".join(bytes.fromhex(part[:2]) + os.fsencode(part[2:]) for part in escaped)
    return os.path.realpath(os.fsdecode(path)) if path else ""


def copy_of(record: str, origin: str) -> "tuple[str, list[str], bool] | None":
    """Unless the install is editable: the folder of its sources, the modules copied, and whether it is compiled."""
    files = [line.split(",")[0] for line in text_of(f"{record}/RECORD").splitlines()]
    modules = [file for file in files if file.endswith(".py") and not file.startswith("..")]
    for folder in (os.path.join(origin, name) for name in _SOURCE_FOLDERS):
        if any(os.path.isfile(os.path.join(folder, file)) for file in modules):
            return folder, modules, any(file.endswith(".so") for file in files)
    return None


def start(here: str, copy: str, temp: str, *origins: "tuple[str, str]") -> None:
    """The `sitecustomize` that the one in `here` hides runs first. An origin may hold for one environment only."""
    sys.path[:] = [entry for entry in sys.path if entry != here]
    own = sys.modules.pop("sitecustomize")
    try:
        import sitecustomize  # type: ignore[import-not-found]  # noqa: F401
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", own)
        for environment, checkout in origins:
            if environment in ("", os.path.realpath(sys.prefix)) and (checkout, copy) not in _STARTED:
                _STARTED.add((checkout, copy))
                Redirect(checkout, copy, os.path.join(temp, "")).install()
