"""`setup` builds the other side of a race. Today's side is the checkout as it stands, unless its build is old."""

import os
import re
from pathlib import Path

from lanerunner.model import Project
from lanerunner.spec.lane_globs import is_foreign
from lanerunner.vcs import git, trees

_COMPILED = re.compile(r"\.(?:[cm]?[jt]s|[jt]sx|vue|svelte|[ch](?:pp|xx)?|cc|pyx|rs|go|zig|java|kt|cs|swift)$")


def stale_build(checkout: Project, tree: Project, commit: str) -> str | None:
    """A warning, if a source that differs from the commit's is newer than all that the checkout has built.

    `tree` has just been set up, so what git ignores there shows where build products lie.
    """
    top = git.top_of(checkout.root)
    products = [top / name for name in _built_in(trees.top_of(tree.root)) if (top / name).is_file()]
    if not products:
        return None
    built = max(product.stat().st_mtime for product in products)
    for source in sorted({*git.changed_since(top, commit), *git.uncommitted(top)}):
        if _COMPILED.search(source.name) and source.is_file() and source.stat().st_mtime > built:
            nearest = max(products, key=lambda product: len(os.path.commonpath([product, source])))
            return (
                f"{source.relative_to(top)} is newer than {nearest.relative_to(top)} and all else that `setup` builds, "
                "so the race built a copy of today's code, and other cases may have run an old build; "
                "build first, or give the run a `needs` that builds"
            )
    return None


def _built_in(top: Path) -> list[str]:
    ignored = git.git(top, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory").split("\0")
    own = (name.rstrip("/") for name in ignored if name and not (top / name).is_symlink())
    built = (name for name in own if not any(is_foreign(f"{top}/{part}") for part in (name, *Path(name).parents[:-1])))
    return [file for name in built for file in trees.files_under(top, name)]
