"""The variables by which programs find their code, for commands in a scratch tree."""

import os
from collections.abc import Mapping
from pathlib import Path

from lanerunner.model import Project
from lanerunner.process.scratch import own_temp_folder
from lanerunner.vcs.trees import checkout_of, top_of

BUILD_PATHS = ("LD_LIBRARY_PATH", "CLASSPATH")
LIBRARY_PATHS = ("PYTHONPATH", "NODE_PATH", "PERL5LIB", "RUBYLIB", *BUILD_PATHS)


def library_paths(tree: Project, env: Mapping[str, str]) -> dict[str, str]:
    """Those variables, with a scratch tree's folders in place of the checkout's, where it has them."""
    if not tree.root.is_relative_to(own_temp_folder() / "trees"):
        return {}
    checkout, top = checkout_of(tree), top_of(tree.root)

    def moved(entry: str) -> str:
        real = Path(os.path.realpath(entry))
        if not os.path.isabs(entry) or not real.is_relative_to(checkout) or real.is_relative_to(own_temp_folder()):
            return entry
        there = top / real.relative_to(checkout)
        return str(there) if (there.parent if there.name == "*" else there).exists() else entry

    return {name: os.pathsep.join(map(moved, env[name].split(os.pathsep))) for name in LIBRARY_PATHS if name in env}
