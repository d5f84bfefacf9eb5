"""The folders that make Python run the code of a copy of the checkout, however the checkout's is installed."""

from pathlib import Path

from lanerunner.process.scratch import own_temp_folder

Origins = tuple[tuple[str, str], ...]
"""Pairs of a Python environment, or "" for any, and a checkout whose code it would import."""

HOOK = "python-hook"
"""The name of the folder that holds lanerunner's `sitecustomize`."""
_REDIRECT = Path(__file__).parent.parent / "caller" / "redirect.py"
_START = """\
import os, sys
if sys.version_info >= (3, 8):
    from _lanerunner_redirect import start
    start(os.path.dirname(__file__), *{!a})
"""
"""An older Python can't parse the module, and would say so on stderr."""


def python_path(root: Path, checkout: Path, copy: Path, scratch: Path, others: Origins = ()) -> tuple[str, ...]:
    """For the project at `root` in `copy`. `scratch` is a folder of that copy's own, which lies outside it."""
    return hook_for((*others, ("", str(checkout.resolve()))), copy, scratch), str(root), str(root / "src")


def hook_for(origins: Origins, copy: Path, scratch: Path) -> str:
    if not (hook := scratch / HOOK).exists():
        hook.mkdir(parents=True)
        (hook / "_lanerunner_redirect.py").write_bytes(_REDIRECT.read_bytes())
        (hook / "sitecustomize.py").write_text(_START.format((str(copy.resolve()), str(own_temp_folder()), *origins)))
    return str(hook)
