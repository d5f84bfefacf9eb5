"""What `text` and `disjoint` share: the strings to look for, and subjects in which none could be found."""

from collections.abc import Iterator, Sequence

from lanerunner.checks.common.base import Evidence
from lanerunner.formats.signatures import HEAD, is_archive
from lanerunner.lane import Role
from lanerunner.model import Case, Spec
from lanerunner.views.paths import leaves, show_path
from lanerunner.views.view import View


def written_strings(spec: Spec, key: str) -> Sequence[str]:
    """Those in the case itself; none where the key holds a subject."""
    return spec[key] if isinstance(spec.get(key), list) else ()


def compressed(views: list[View]) -> Iterator[str]:
    """A warning for the first document whose text is packed."""
    for view in views:
        if view.kind != "data" and view.source:
            with view.source.open() as stream:
                head = stream.read(HEAD)
            if head.startswith((b"\x1f\x8b", b"\x28\xb5\x2f\xfd")) or (is_archive(head) and head[257:262] != b"ustar"):
                yield f"{view.name} is compressed, so what it holds was not searched; unpack it in a run"
                return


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
