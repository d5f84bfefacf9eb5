"""The keys of an import gate: their types, the mistakes in them, and the gate that they make."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from lanerunner.checks.common.base import Complaints
from lanerunner.checks.common.rules import RUN_KEY, Rules, choice, either, flag, globs, list_of, text
from lanerunner.errors import NoVerdict
from lanerunner.files.places import VARIABLE, Places
from lanerunner.model import Case, Spec
from lanerunner.views.variables import has_variable, text_readings, unreplaced

if TYPE_CHECKING:
    from lanerunner.imports.gate import Gate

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


class GateOptions(NamedTuple):
    entry: Sequence[str]
    roots: Sequence[str] | None
    allow: Sequence[str] | None
    forbid: Sequence[str]
    layers: Sequence[Sequence[str]]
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

    @property
    def only_forbids(self) -> bool:
        return self.allow is None and not (self.layers or self.independent or self.acyclic)


def parse(spec: Spec) -> GateOptions:
    return GateOptions(
        entry=spec["entry"],
        roots=spec.get("roots"),
        allow=spec.get("allow"),
        forbid=spec.get("forbid", ()),
        layers=[[layer] if isinstance(layer, str) else layer for layer in spec.get("layers", ())],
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
    if options.only_forbids and not options.forbid:
        yield (), "this gate has nothing to check; add `allow`, `forbid`, `layers`, `independent` or `acyclic: true`"
    if options.stdlib is not None and options.allow is None:
        yield ("stdlib",), "`stdlib` applies only under `allow`"
    if not options.transitive and options.excepted and set(options.excepted) == set(options.entry):
        yield ("except",), "`except` excuses every file that this gate reads, so it can never fail"
    ranked = [(index, prefix) for index, layer in enumerate(options.layers) for prefix in layer]
    for key, prefixes in (
        ("allow", list(enumerate(options.allow or ()))),
        ("forbid", list(enumerate(options.forbid))),
        ("layers", ranked),
        ("independent", list(enumerate(options.independent))),
    ):
        for position, (index, prefix) in enumerate(prefixes):
            if fault := prefix_fault(prefix, key):
                yield (key, index), fault
            elif key in ("layers", "independent") and any(prefix == other for _, other in prefixes[:position]):
                yield (key, index), f"{prefix} is listed twice"
        if key in ("layers", "independent") and len(prefixes) == 1:
            yield (key,), f"`{key}` needs two prefixes or more: with one it can never fail"
    for index, edge in enumerate(options.ignore_imports):
        if fault := edge_fault(edge):
            yield ("ignore_imports", index), fault


def prefix_fault(prefix: str, key: str) -> str | None:
    plain = VARIABLE.sub("x", prefix)
    if key == "layers" and re.search(r"\s[|:]\s|\|", plain):
        return f"{prefix!r} can match no module; write siblings as a list, such as [shop.web, shop.api]"
    # In `allow`, a prefix that matches nothing only makes the gate stricter, and 0.1 took these.
    useless = key != "allow" and re.search(r"[\s\\;'\"<>|]|//|(?<![./])\.\.(?!/)|^\./*$|^/+$|^\.\./|^\.[\w.]+$", plain)
    if useless or any(character in plain for character in "*?, ") or plain.endswith((".", ".py")):
        return f"{prefix!r} can match no module; write a prefix such as `core` or `core.db`, from a root"
    return None


def edge_fault(edge: str) -> str | None:
    sides = [side.strip() for side in edge.split("->")]
    if len(sides) != 2 or not all(re.fullmatch(r"\S+", side) for side in sides):
        return f"{edge!r} is no edge; write the importer and the imported, as in `shop.db -> shop.web`"
    if sides == ["**", "**"]:
        return f"{edge!r} leaves out every import, so this gate can never fail"
    parts = (part for side in sides for part in side.split("/" if "/" in side else "."))
    if partial := next((part for part in parts if "*" in part and part not in ("*", "**")), None):
        return f"a wildcard stands for a whole part of a name, which {partial} is not"
    return None


def gate_of(options: GateOptions, places: Places) -> "Gate":
    from lanerunner.imports.gate import Gate

    def readings(prefix: str) -> list[str]:
        """The replaced one first. `$LANE_DIR/ui` is that folder's path from the root."""
        return [each.removeprefix(f"{places.root}/") for each in text_readings(prefix, places) if each] or [prefix]

    def both(prefixes: Sequence[str]) -> tuple[str, ...]:
        return tuple(reading for prefix in prefixes for reading in readings(prefix))

    if options.roots is None:
        roots = [folder for folder in (places.root, places.path("src")) if os.path.isdir(folder)]
    else:
        roots = [places.path(folder) for folder in options.roots]
        if missing := [places.name(folder) for folder in roots if not os.path.isdir(folder)]:
            raise NoVerdict(f"roots: there is no folder {', '.join(missing)}")
    return Gate(
        root=places.root,
        entries=tuple(places.existing(options.entry)),
        roots=tuple(roots),
        allow=None if options.allow is None else both(options.allow),
        forbid=both(options.forbid),
        stdlib=both(options.stdlib) if isinstance(options.stdlib, Sequence) else options.stdlib is not False,
        transitive=options.transitive,
        excepted=frozenset(places.existing(options.excepted) if options.excepted else ()),
        ignore_type_checking=options.ignore_type_checking,
        ignore_dynamic=options.ignore_dynamic,
        acyclic=options.acyclic,
        layers=tuple(tuple(readings(prefix)[0] for prefix in layer) for layer in options.layers),
        independent=tuple(readings(prefix)[0] for prefix in options.independent),
        ignore_parents=options.ignore_parents,
        ignore_imports=tuple(
            " -> ".join(readings(side.strip())[0] for side in edge.split("->")) for edge in options.ignore_imports
        ),
    )


def blind_prefixes(options: GateOptions, gate: "Gate", places: Places) -> Iterator[str]:
    """Warnings for the prefixes of `forbid` that can't match. Raises NoVerdict if the gate could then never fail."""
    from lanerunner.imports.gate_warnings import imported_as

    is_python = all(entry.endswith((".py", ".pyi")) for entry in gate.entries)
    faults = []
    for prefix in options.forbid:
        if unset := list(unreplaced(prefix, places)):
            yield from (f"forbid: {warning}" for warning in unset)
            continue
        name = text_readings(prefix, places)[0].removeprefix(f"{places.root}/").rstrip("/").removeprefix("./")
        if not is_python or all(map(str.isidentifier, name.split("."))) or (has_variable(name) and "/" not in name):
            continue
        fault = f"forbid: {prefix} can match no Python module; write {imported_as(name)}"
        if "/" in name:
            raise NoVerdict(fault)
        if not any(os.path.isdir(f"{root}/{name.partition('.')[0]}") for root in (*gate.roots, gate.root)):
            faults.append(fault)
    if options.only_forbids and len(faults) == len(options.forbid):
        raise NoVerdict("\n".join(faults))
    yield from faults
