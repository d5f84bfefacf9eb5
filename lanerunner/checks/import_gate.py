"""`import_gate`: no import breaks the rule."""

import marshal
import os
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from lanerunner.checks.common.base import Check, Complaints, Details, Evidence, Figure, Verdict
from lanerunner.checks.common.reads import Read, Use, input_or_output
from lanerunner.checks.common.rules import RUN_KEY, choice, either, flag, globs, list_of
from lanerunner.errors import NoVerdict
from lanerunner.files.places import Places
from lanerunner.model import Case, Location, Spec, Status
from lanerunner.views.show import joined

if TYPE_CHECKING:
    from lanerunner.imports.gate import Gate, Violation

_IMPORTABLE = (
    *(f"**/*.{suffix}" for suffix in ("py", "pyi", "[jt]s", "[jt]sx", "[cm][jt]s", "vue", "svelte", "astro")),
    *("**/package.json", "**/[jt]sconfig*.json", "**/pnpm-workspace.yaml"),
)


def judge(case: Case, evidence: Evidence) -> Verdict:
    from lanerunner.imports.doubts import doubts
    from lanerunner.imports.gate import ScanError, check_gate

    places = evidence.places
    slot, version = f"imports {case.address}", sys.version.encode()
    payload = evidence.cache.get(slot, version)
    scans: dict[str, Any] = marshal.loads(payload) if payload else {}
    known = len(scans)
    gate = _gate(case.spec, places)
    try:
        findings = check_gate(gate, scans)
    except ScanError as error:
        location = Location(places.name(error.file), error.line or 1)
        return Verdict(Status.ERROR, f"{location} {error}", location=location)
    if len(scans) != known:
        # The scans of contents that have since changed are dropped once they are half of all.
        evidence.cache.put(slot, marshal.dumps(scans if len(scans) <= 2 * findings.files else {}), version)
    details: dict[str, Any] = {"files": findings.files, "imports": findings.imports}
    if not findings.violations:
        return Verdict(details=details, warnings=tuple(doubts(gate, findings.modules)))
    violations = _statements(findings.violations)
    details["violations"] = [
        {
            "reason": found.reason,
            "chain": [link._replace(file=places.name(link.file))._asdict() for link in found.chain],
        }
        for found in violations[:100]
    ]
    last = violations[0].chain[-1]
    return Verdict(
        Status.REGRESSION,
        joined([_describe(violation, places) for violation in violations], "violation"),
        f"remove the import, or change the rule in {case.location}",
        details,
        location=Location(places.name(last.file), last.line),
    )


def _statements(violations: list["Violation"]) -> list["Violation"]:
    """One for each line, and first those that aren't reached through another: mending them may mend the rest."""
    by_line: dict[tuple[str, int], Violation] = {}
    for violation in violations:
        by_line.setdefault((violation.chain[-1].file, violation.chain[-1].line), violation)
    return sorted(
        by_line.values(), key=lambda found: any((link.file, link.line) in by_line for link in found.chain[:-1])
    )


def _gate(spec: Spec, places: Places) -> "Gate":
    from lanerunner.imports.gate import Gate

    if "roots" in spec:
        roots = [places.path(folder) for folder in spec["roots"]]
        if missing := [places.name(folder) for folder in roots if not os.path.isdir(folder)]:
            raise NoVerdict(f"roots: there is no folder {', '.join(missing)}")
    else:
        roots = [folder for folder in (places.root, places.path("src")) if os.path.isdir(folder)]
    stdlib, entries = spec.get("stdlib", True), tuple(places.existing(spec["entry"]))
    slashed = [prefix for prefix in spec.get("forbid", ()) if "/" in prefix.rstrip("/").removeprefix("./")]
    if slashed and all(entry.endswith((".py", ".pyi")) for entry in entries):
        raise NoVerdict(f"forbid: {slashed[0]} can match no Python module; write {slashed[0].replace('/', '.')}")
    return Gate(
        root=places.root,
        entries=entries,
        roots=tuple(roots),
        allow=tuple(spec["allow"]) if "allow" in spec else None,
        forbid=tuple(spec.get("forbid", ())),
        stdlib=stdlib if isinstance(stdlib, bool) else tuple(stdlib),
        transitive=spec.get("transitive", True),
        excepted=frozenset(places.existing(spec["except"]) if "except" in spec else ()),
        ignore_type_checking=spec.get("type_checking") == "ignore",
        ignore_dynamic=spec.get("dynamic") == "ignore",
        acyclic=spec.get("acyclic", False),
    )


def _describe(violation: "Violation", places: Places) -> str:
    *way, last = violation.chain
    text = f"{places.name(last.file)}:{last.line} {violation.reason}"
    route = " -> ".join(f"{places.name(link.file)}:{link.line}" for link in violation.chain)
    return f"{text} (by {route})" if way else text


def complaints(case: Case) -> Complaints:
    spec = case.spec
    if "allow" not in spec and "forbid" not in spec and not spec.get("acyclic"):
        yield (), "this gate has nothing to check; add `allow`, `forbid` or `acyclic: true`"
    if "stdlib" in spec and "allow" not in spec:
        yield ("stdlib",), "`stdlib` applies only under `allow`"
    for key in ("allow", "forbid"):
        for index, prefix in enumerate(spec.get(key, ())):
            if any(character in prefix for character in "*?, ") or prefix.endswith((".", ".py")):
                yield (key, index), f"{prefix!r} can match no module; write a prefix such as `core` or `core.db`"


def reads(case: Case, places: Places) -> Iterator[Read]:
    spec = case.spec
    yield Read(input_or_output(case), globs=spec["entry"])
    yield Read(Use.PRESENCE, spec.get("roots", ()), spec.get("except", ()), folders=True)
    yield from (Read(Use.IMPORTABLE, globs=_IMPORTABLE, base=root) for root in spec.get("roots", ["."]))


def figures(details: Details) -> Iterator[Figure]:
    chains = [violation["chain"] for violation in details.get("violations", ())[:5]]
    yield Figure("chains", {"chains": [chain for chain in chains if len(chain) > 1]})


CHECK: Check[Spec] = Check(
    summary="No import breaks the rule.",
    schema={
        **RUN_KEY,
        "entry": globs("Files or globs to start from.", required=True),
        "roots": globs("Folders where modules are found; default: the root, and src."),
        "allow": list_of("Module prefixes; all else is refused.", empty=True),
        "forbid": list_of("Module prefixes that are refused."),
        "stdlib": either(
            "Under allow: whether, or which of, the standard library is allowed.", flag(), list_of("", empty=True)
        ),
        "transitive": flag("Follow modules found under roots; default true."),
        "except": globs("Files that may break the rule."),
        "type_checking": choice("ignore leaves out imports under TYPE_CHECKING.", ["count", "ignore"]),
        "dynamic": choice("ignore accepts imports of computed names.", ["fail", "ignore"]),
        "acyclic": flag("Refuse import cycles."),
    },
    parse=dict,
    judge=judge,
    figures=figures,
    reads=reads,
    complaints=complaints,
)
