"""Imports Cerberus, on the command line without its look-up of its own version.

That look-up loads `importlib.metadata`, and with it `email`, `zipfile` and `socket`: a fifth of a short cold run.
Inside another program, which may want that version or be importing meanwhile, it is a plain import.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

__all__ = ["UnvalidatedSchema", "cerberus", "errors"]

_METADATA = "importlib.metadata"


@contextmanager
def _without_metadata() -> Iterator[None]:
    if "lanerunner.cli.main" not in sys.modules or _METADATA in sys.modules:
        yield
        return
    sys.modules[_METADATA] = stand_in = ModuleType(_METADATA)
    vars(stand_in).update(version=lambda name: "unknown", PackageNotFoundError=LookupError)
    try:
        yield
    finally:
        del sys.modules[_METADATA]


with _without_metadata():
    import cerberus
    from cerberus import errors
    from cerberus.schema import UnvalidatedSchema
