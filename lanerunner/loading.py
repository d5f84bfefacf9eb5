"""Imports a library without its look-up of its own version.

That look-up loads `importlib.metadata`, and with it `email`, `zipfile` and `socket`: a fifth of a short run.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

_METADATA = "importlib.metadata"


@contextmanager
def without_metadata() -> Iterator[None]:
    """Only on the command line. Another program may want that version, or be importing on another thread."""
    if "lanerunner.cli.main" not in sys.modules or _METADATA in sys.modules:
        yield
        return
    sys.modules[_METADATA] = stand_in = ModuleType(_METADATA)
    vars(stand_in).update(version=lambda name: "unknown", PackageNotFoundError=LookupError)
    try:
        yield
    finally:
        del sys.modules[_METADATA]
