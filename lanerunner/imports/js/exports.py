"""The `exports` and `imports` of a package.json, by Node's algorithm."""

from collections.abc import Collection, Iterator
from typing import Any

from lanerunner.imports.js.files import star_match, table


def subpaths(exports: Any) -> dict[str, Any]:
    """`exports` in its long form: a text, a list or conditions alone stand for the subpath `.`."""
    return exports if any(key.startswith(".") for key in table(exports)) else {".": exports}


def targets(mapping: dict[str, Any], key: str, conditions: Collection[str]) -> list[str]:
    """What `key` leads to: first under these conditions, then under the others, and declarations last.

    Node takes only the first. The rest serve where that one isn't built, or only a bundler's condition is given.
    """
    star = None
    if key not in mapping:
        stars = {pattern: found for pattern in mapping if (found := star_match(pattern, key))}
        if not stars:
            return []
        key = max(stars, key=lambda pattern: (pattern.index("*"), len(pattern)))
        star = stars[key]
    active = list(_leaves(mapping[key], conditions))
    if active[:1] == [None]:
        return []
    others = sorted(filter(None, _leaves(mapping[key], None)), key=lambda target: ".d." in target)
    return [target.replace("*", star or "*") for target in dict.fromkeys([*filter(None, active), *others])]


def _leaves(value: Any, conditions: Collection[str] | None) -> Iterator[str | None]:
    if isinstance(value, dict):
        for condition, inner in value.items():
            if conditions is None or condition in conditions:
                yield from _leaves(inner, conditions)
    elif isinstance(value, list):
        for inner in filter(None, value):
            yield from _leaves(inner, conditions)
    else:
        yield value if isinstance(value, str) else None
