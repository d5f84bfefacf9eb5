"""The strings of a second subject, for `contains` and `needles`."""

from collections.abc import Iterator

from lanerunner.checks.common.base import Evidence
from lanerunner.lane import Role
from lanerunner.model import Spec
from lanerunner.views.paths import leaves, show_path


def strings_of(spec: Spec, key: str, evidence: Evidence, *, whole_texts: bool = False) -> Iterator[tuple[str, str]]:
    """Each string with its place. A text gives its lines, and with `whole_texts` itself too."""
    if isinstance(spec[key], list):
        yield from ((f"{key}[{index}]", string) for index, string in enumerate(spec[key]))
        return
    selected = f" {spec[key]['select']} ->" if "select" in spec[key] else ""
    for view in evidence.views(Role.SECOND, data=True):
        if view.kind == "text":
            yield from ((f"{view.name}:{n}", line) for n, line in enumerate(view.value.split("\n"), 1) if line.strip())
            if whole_texts:
                yield view.name, view.value
        else:
            for place, leaf in leaves(view.value):
                if isinstance(leaf, str) and leaf:
                    yield f"{view.name}{selected} {show_path(place)}", leaf
