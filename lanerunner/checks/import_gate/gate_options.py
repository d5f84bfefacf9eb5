"""The keys of an import gate: their types, the mistakes in them, and the gate that they make."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from lanerunner.checks.common.base import Complaints
from lanerunner.checks.common.rules import RUN_KEY, Rules, choice, either, flag, globs, list_of, text
from lanerunner.data.views.variables import filled_needle
from lanerunner.errors import NoVerdict
from lanerunner.files.places import VARIABLE, Places
from lanerunner.gates.gate import Gate
from lanerunner.model import Case, Spec

SCHEMA: Rules = {
    **RUN_KEY,
    "entry": globs("Files or globs to start from.", required=True),
    "roots": globs("Folders where modules are found; default: the root, and src."),
    "allow": list_of("Module prefixes; all else is refused.", empty=True),
    "forbid": list_of("Module prefixes that are refused."),
    "layers": list_of(
        "Module prefixes, highest first; an inner list is siblings that may not import each other.",
        either("", text(), list_of("")),
    ),
    "exhaustive": flag("Refuse a package or module that lies beside the layers and is in none."),
    "independent": list_of("Module prefixes of which none imports another."),
    "stdlib": either(
        "Under allow: whether, or which of, the standard library is allowed.", flag(), list_of("", empty=True)
    ),
    "transitive": flag("Follow modules found under roots; default true."),
    "parents": choice("ignore follows a package's __init__.py only where an import leads to it.", ["follow", "ignore"]),
    "except": globs("Files that may break the rule."),
    "ignore_imports": list_of("Edges to leave out: a.b -> c.d, with * for one part and ** for several.", empty=True),
    "baseline": flag("Accept the violations that the pin holds."),
    "type_checking": choice("ignore leaves out imports under TYPE_CHECKING.", ["count", "ignore"]),
    "dynamic": choice("ignore accepts imports of computed names.", ["fail", "ignore"]),
    "acyclic": flag("Refuse import cycles."),
}

_NO_MODULE = re.compile(
    r"""[\s\\;'"<>|*?,] | //        # characters that no name has
    | (?<![./])\.\.(?!/) | ^\.\./   # two dots in a name, or a path out of the root
    | ^\./*$ | ^/+$ | ^\.[\w.]+$    # a root itself, or a relative import
    | \.(?:py)?$""",
    re.VERBOSE,
)


class GateOptions(NamedTuple):
    entry: Sequence[str]
    roots: Sequence[str] | None
    allow: Sequence[str] | None
    forbid: Sequence[str]
    layers: Sequence[Sequence[str]]
    exhaustive: bool
    independent: Sequence[str]
    stdlib: bool | Sequence[str] | None
    transitive: bool
    ignore_parents: bool
    excepted: Sequence[str]
    ignore_imports: Sequence[str]
    baseline: bool
    ignore_type_checking: bool
    ignore_dynamic: bool
    acyclic: bool


def parse(spec: Spec) -> GateOptions:
    return GateOptions(
        entry=spec["entry"],
        roots=spec.get("roots"),
        allow=spec.get("allow"),
        forbid=spec.get("forbid", ()),
        layers=[[layer] if isinstance(layer, str) else layer for layer in spec.get("layers", ())],
        exhaustive=spec.get("exhaustive", False),
        independent=spec.get("independent", ()),
        stdlib=spec.get("stdlib"),
        transitive=spec.get("transitive", True),
        ignore_parents=spec.get("parents") == "ignore",
        excepted=spec.get("except", ()),
        ignore_imports=spec.get("ignore_imports", ()),
        baseline=spec.get("baseline", False),
        ignore_type_checking=spec.get("type_checking") == "ignore",
        ignore_dynamic=spec.get("dynamic") == "ignore",
        acyclic=spec.get("acyclic", False),
    )


def complaints(case: Case[GateOptions]) -> Complaints:
    options = case.options
    if options.allow is None and not (options.forbid or options.layers or options.independent or options.acyclic):
        yield (), "this gate has nothing to check; add `allow`, `forbid`, `layers`, `independent` or `acyclic: true`"
    if options.stdlib is not None and options.allow is None:
        yield ("stdlib",), "`stdlib` applies only under `allow`"
    if options.exhaustive and not options.layers:
        yield ("exhaustive",), "`exhaustive` applies only beside `layers`"
    if not options.transitive and options.excepted and set(options.excepted) == set(options.entry):
        yield ("except",), "`except` excuses every file that this gate reads, so it can never fail"
    yield from _prefix_complaints("allow", list(enumerate(options.allow or ())))
    yield from _prefix_complaints("forbid", list(enumerate(options.forbid)))
    ranked = [(index, prefix) for index, layer in enumerate(options.layers) for prefix in layer]
    yield from _prefix_complaints("layers", ranked)
    yield from _prefix_complaints("independent", list(enumerate(options.independent)))
    for index, edge in enumerate(options.ignore_imports):
        if fault := edge_fault(edge):
            yield ("ignore_imports", index), fault


def _prefix_complaints(key: str, prefixes: list[tuple[int, str]]) -> Complaints:
    """Each prefix comes with its index in the key's list."""
    divides = key in ("layers", "independent")
    seen = set()
    for index, prefix in prefixes:
        if fault := prefix_fault(prefix, key):
            yield (key, index), fault
        elif divides and prefix in seen:
            yield (key, index), f"{prefix} is listed twice"
        seen.add(prefix)
    if divides and len(prefixes) == 1:
        yield (key,), f"`{key}` needs two prefixes or more: with one it can never fail"


def prefix_fault(prefix: str, key: str) -> str | None:
    """Why a prefix can match no module."""
    plain = VARIABLE.sub("x", prefix)
    if key == "layers" and re.search(r"\s[|:]\s|\|", plain):
        return f"{prefix!r} can match no module; write siblings as a list, such as [shop.web, shop.api]"
    if _NO_MODULE.search(plain):
        return f"{prefix!r} can match no module; write a prefix such as `core` or `core.db`, from a root"
    return None


def edge_fault(edge: str) -> str | None:
    """Why an entry of `ignore_imports` is refused."""
    sides = [side.strip() for side in edge.split("->")]
    if len(sides) != 2 or not all(re.fullmatch(r"\S+", side) for side in sides):
        return f"{edge!r} is no edge; write the importer and the imported, as in `shop.db -> shop.web`"
    if sides == ["**", "**"]:
        return f"{edge!r} leaves out every import, so this gate can never fail"
    for side in sides:
        separator = "/" if "/" in side else "."
        for part in side.split(separator):
            if "*" in part and part not in ("*", "**"):
                return f"a wildcard stands for a whole part of a name, which {part} is not"
    return None


def gate_of(options: GateOptions, places: Places) -> Gate:
    """The gate with its globs matched and its variables replaced."""

    def filled(prefix: str) -> str:
        """`$LANE_DIR/ui` is that folder's path from the root."""
        return filled_needle(prefix, places).removeprefix(f"{places.root}/")

    def all_filled(prefixes: Sequence[str]) -> tuple[str, ...]:
        return tuple(map(filled, prefixes))

    def filled_edge(edge: str) -> str:
        return " -> ".join(filled(side.strip()) for side in edge.split("->"))

    if options.roots is None:
        roots = [folder for folder in (places.root, places.path("src")) if os.path.isdir(folder)]
    else:
        roots = [places.path(folder) for folder in options.roots]
        missing = [places.name(folder) for folder in roots if not os.path.isdir(folder)]
        if missing:
            raise NoVerdict(f"roots: there is no folder {', '.join(missing)}")
    stdlib: bool | tuple[str, ...] = options.stdlib is not False
    if isinstance(options.stdlib, Sequence):
        stdlib = all_filled(options.stdlib)
    entries = tuple(places.existing(options.entry))
    allow = None
    if options.allow is not None:
        allow = all_filled(options.allow)
    forbid = all_filled(options.forbid)
    excepted: frozenset[str] = frozenset()
    if options.excepted:
        excepted = frozenset(places.existing(options.excepted))
    return Gate(
        root=places.root,
        entries=entries,
        roots=tuple(roots),
        allow=allow,
        forbid=forbid,
        stdlib=stdlib,
        transitive=options.transitive,
        excepted=excepted,
        ignore_type_checking=options.ignore_type_checking,
        ignore_dynamic=options.ignore_dynamic,
        acyclic=options.acyclic,
        layers=tuple(map(all_filled, options.layers)),
        exhaustive=options.exhaustive,
        independent=all_filled(options.independent),
        ignore_parents=options.ignore_parents,
        ignore_imports=tuple(map(filled_edge, options.ignore_imports)),
    )
