"""What `text` and `disjoint` share: the strings to look for, and subjects in which none could be found."""

from collections.abc import Iterator, Sequence

from lanerunner.checks.common.base import Evidence
from lanerunner.lane import Role
from lanerunner.model import Case, Spec
from lanerunner.views.paths import leaves, show_path


def written_strings(spec: Spec, key: str) -> Sequence[str]:
    """Those in the case itself; none where the key holds a subject."""
    return spec[key] if isinstance(spec.get(key), list) else ()


def strings_of(case: Case, evidence: Evidence, *, whole_texts: bool = False) -> Iterator[tuple[str, str]]:
    """Each string with its place. A text gives its lines, and with `whole_texts` itself too."""
    if case.second is None:
        return
    selected = f" {case.second.view.select} ->" if case.second.view.select else ""
    for view in evidence.views(Role.SECOND, data=True):
        if view.kind == "text":
            yield from ((f"{view.name}:{n}", line) for n, line in enumerate(view.value.split("\n"), 1) if line.strip())
            if whole_texts:
                yield view.name, view.value
        else:
            for place, leaf in leaves(view.value):
                if isinstance(leaf, str) and leaf:
                    yield f"{view.name}{selected} {show_path(place)}", leaf
