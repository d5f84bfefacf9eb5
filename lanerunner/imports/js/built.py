"""From a file that a package's build writes back to its source, so that a verdict doesn't depend on the build."""

import os
import re
from collections.abc import Iterator

from lanerunner.imports.js.tsconfig import Tsconfig

_OUTPUT_FOLDERS = frozenset({"dist", "build", "lib", "out", "esm", "cjs", "es", "mjs", "umd", "commonjs", "types"})
_OUTPUT_EXTENSION = re.compile(r"(?:\.(?:esm?|cjs|umd|module|modern|min))*(?:\.d\.[cm]?ts|\.[cm]?jsx?)$")


def is_built(path: str, package: str, config: Tsconfig) -> bool:
    first = path.removeprefix(f"{package}/").partition("/")[0]
    return first in _OUTPUT_FOLDERS or any(path.startswith(f"{folder}/") for folder in config.out_dirs)


def sources_of(path: str, package: str, config: Tsconfig) -> Iterator[str]:
    """Paths without an extension: by `outDir` and `rootDir`, as TypeScript does, then `dist/x.js` as `src/x`."""
    stem = _OUTPUT_EXTENSION.sub("", path)
    for out in config.out_dirs:
        if stem.startswith(f"{out}/") and out.startswith(f"{package}/"):
            for folder in (config.root_dir,) if config.root_dir else (f"{package}/src", *config.included, package):
                yield folder + stem.removeprefix(out)
    parts = stem.removeprefix(f"{package}/").split("/")
    while parts and parts[0] in _OUTPUT_FOLDERS:
        del parts[0]
        yield from (os.path.join(package, folder, *parts) for folder in ("src", "source"))
        if parts[:1] == ["src"] or not os.path.exists(path):
            yield os.path.join(package, *parts or ["index"])
