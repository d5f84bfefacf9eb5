"""Ways in which a gate that holds may be looking at the wrong thing."""

import os
import re
from collections.abc import Iterator
from difflib import SequenceMatcher, get_close_matches
from functools import cached_property

from lanerunner.imports.gate import Findings, Gate
from lanerunner.imports.model import Name
from lanerunner.imports.rules import Prefixes
from lanerunner.imports.stdlib import NODE, PYTHON

_IMPORTED_AS = {
    "attrs": "attr",
    "beautifulsoup4": "bs4",
    "djangorestframework": "rest_framework",
    "gitpython": "git",
    "grpcio": "grpc",
    "mysqlclient": "MySQLdb",
    "opencv-python": "cv2",
    "pillow": "PIL",
    "protobuf": "google.protobuf",
    "psycopg2-binary": "psycopg2",
    "pycryptodome": "Crypto",
    "pyjwt": "jwt",
    "pyopenssl": "OpenSSL",
    "pyserial": "serial",
    "python-dateutil": "dateutil",
    "python-dotenv": "dotenv",
    "pytorch": "torch",
    "pyyaml": "yaml",
    "pyzmq": "zmq",
    "scikit-image": "skimage",
    "scikit-learn": "sklearn",
}
"""Common Python distributions whose module has another name."""


def imported_as(prefix: str) -> str:
    """The Python module that was probably meant by the name of a distribution, or by a path."""
    return _IMPORTED_AS.get(prefix.lower()) or prefix.strip("./").replace("/", ".").replace("-", "_")


def gate_warnings(gate: Gate, findings: Findings) -> Iterator[str]:
    for root in gate.roots:
        if root != gate.root and os.path.isfile(f"{root}/__init__.py"):
            yield f"the root {gate.name(root)} is itself a package; its modules are found from the folder above it"
    if gate.excepted.issuperset(findings.graph.imports):
        yield "except: it matches every file that the gate reads, so nothing can break the rule"
    # The highest layer may import anything, unless it has siblings.
    bound = [prefix for index, layer in enumerate(gate.layers) if index or len(layer) > 1 for prefix in layer]
    for prefix in dict.fromkeys([*bound, *gate.independent]):
        if not findings.sizes[prefix]:
            yield f"no entry reaches a file of {prefix}, so its imports were not read; add its files to `entry`"
    if gate.forbid:
        seen = _Seen(gate, findings)
        yield from (f"forbid: {slip}" for prefix in Prefixes(gate.forbid).prefixes if (slip := seen.slip_in(prefix)))


class _Seen:
    """What a gate imports, to hold a prefix against."""

    def __init__(self, gate: Gate, findings: Findings) -> None:
        self._gate, self._graph = gate, findings.graph
        self._targets = {target.label: target for imports in self._graph.imports.values() for _, target in imports}
        self._has_python = any(file.endswith(".py") for file in self._graph.imports)
        self._has_js = not all(file.endswith(".py") for file in self._graph.imports)

    def slip_in(self, prefix: str) -> str | None:
        """Why the prefix may not be what was meant."""
        if "$" in prefix[1:] or self._exists(prefix) or Prefixes([prefix]).covering(self._names):
            return None
        if not self._has_js and not all(map(str.isidentifier, prefix.split("."))):
            return None  # the check itself says that this is no Python name
        separator = "/" if "/" in prefix else "."
        parts = prefix.split(separator)
        for length in range(len(parts) - 1, 0, -1):
            outer = separator.join(parts[:length])
            if folder := next(filter(self._is_inner_folder, self._graph.naming.paths(outer)), None):
                return f"{self._gate.name(folder)} has no module {parts[length]}; see that {prefix} is spelled right"
            if self._exists(outer) and not self._mentions(outer, parts[length]):
                return f"{outer} has no {parts[length]}; see that {prefix} is spelled right"
            if (whole := self._targets.get(outer)) and separator == "." and (whole.stdlib or whole.file):
                return f"{outer} is imported whole, and a gate can't see whether {prefix} is then used"
            if self._exists(outer):
                return None
        top = parts[0].removeprefix("node:")
        if (self._has_python and top in PYTHON) or (self._has_js and top in NODE):
            return None
        meant = next(self._readings(prefix, top, prefix[len(parts[0]) :]), None)
        if meant:
            return f"nothing imports {prefix}, but {meant} is imported; see that you didn't mean that"
        if self._has_python and prefix.lower() in _IMPORTED_AS.keys() - {"attrs"}:
            return f"{prefix} is the name of a distribution, whose module is {imported_as(prefix)}"
        standard = [name for name in (PYTHON if self._has_python else NODE) if _is_near(top, name, 0.9)]
        return f"there is no standard module {top}; see that you didn't mean {min(standard)}" if standard else None

    def _exists(self, prefix: str) -> bool:
        naming = self._graph.naming
        return any(naming.files(prefix)) or any(map(os.path.isdir, naming.paths(prefix)))

    def _is_inner_folder(self, folder: str) -> bool:
        return os.path.isdir(folder) and not (folder.endswith("/") or folder == self._gate.root)

    def _mentions(self, module: str, name: str) -> bool:
        """A prefix may end in a name that a module defines. One that its text lacks is misspelled."""
        with open(next(self._graph.naming.files(module), os.devnull), "rb") as stream:
            return os.fsencode(name) in stream.read()

    def _readings(self, prefix: str, top: str, rest: str) -> Iterator[str]:
        """What is imported, and would match if the prefix's first part were mended or its start not left out."""
        own = {name for name, is_own in self._names.items() if is_own}
        tops = {_top(name): is_own for name, is_own in sorted(self._names.items(), key=lambda pair: pair[1])}
        for other, is_own in sorted(tops.items()):
            near = _is_near(top, other, 0.75, 1) if is_own else _is_near(top, other, 0.85)
            if (near or other == imported_as(top)) and Prefixes([other + rest]).covering(self._names):
                yield other + rest
        if "/" in prefix:  # a path, or a package of a scope, with a slip in any part
            length = prefix.count("/") + 1
            starts = {"/".join(text.split("/")[:length]) for text, separator in self._names if separator == "/"}
            yield from get_close_matches(prefix, sorted(starts), 1, 0.9)
        for text, separator in sorted(own, key=lambda name: (len(name.text), name)):
            start = f"{text}{separator}".find(f"{separator}{prefix}{separator}")
            if start >= 0 and (separator == "/") == self._has_js:
                yield text[: start + 1 + len(prefix)]

    @cached_property
    def _names(self) -> dict[Name, bool]:
        """Every name of all that is imported, and whether it is the project's own."""
        return {
            name: target.place is not None
            for imports in self._graph.imports.values()
            for _, target in imports
            for name in target.names
        }


def _top(name: Name) -> str:
    return name.text.partition(name.separator)[0]


def _is_near(typed: str, name: str, ratio: float, shortest: int = 6) -> bool:
    """`urllib3` and `boto3` are packages of their own, and no slips for `urllib` and `boto`."""
    if typed == name or typed.lower() == name.lower():
        return typed != name
    if len(typed) < shortest or re.sub(r"\d+$", "", typed) == re.sub(r"\d+$", "", name):
        return False
    matcher = SequenceMatcher(None, typed.lower(), name.lower())
    return matcher.real_quick_ratio() >= ratio and matcher.ratio() >= ratio
