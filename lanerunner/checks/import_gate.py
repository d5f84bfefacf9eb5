"""`import_gate`: no import breaks the rule."""

import marshal
import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from lanerunner.checks.common.base import Check, Details, Evidence, Figure, Move, Verdict
from lanerunner.checks.common.gate_options import SCHEMA, GateOptions, blind_prefixes, complaints, gate_of, parse
from lanerunner.checks.common.reads import Read, Use, input_or_output
from lanerunner.errors import NotPinned
from lanerunner.files.places import Places
from lanerunner.model import Case, Location, Status
from lanerunner.units import plural
from lanerunner.views.show import joined, listed

if TYPE_CHECKING:
    from lanerunner.imports.gate import Findings, Gate, Link, Violation

MOST_DETAILS = 100
_IMPORTABLE = (
    *(f"**/*.{suffix}" for suffix in ("py", "pyi", "[jt]s", "[jt]sx", "[cm][jt]s", "vue", "svelte", "astro")),
    *("**/package.json", "**/[jt]sconfig*.json", "**/pnpm-workspace.yaml"),
)


def judge(case: Case[GateOptions], evidence: Evidence) -> Verdict:
    from lanerunner.imports.gate import ScanError
    from lanerunner.imports.gate_warnings import gate_warnings

    places = evidence.places
    gate = gate_of(case.options, places)
    blind = list(blind_prefixes(case.options, gate, places))
    if case.options.baseline:
        with suppress(NotPinned):
            gate = gate._replace(baseline=frozenset(evidence.pinned().get("baseline", ())))
    try:
        findings = _checked(gate, case, evidence)
    except ScanError as error:
        location = Location(places.name(error.file), error.line or 1)
        return Verdict(Status.ERROR, f"{location} {error}", location=location)
    if empty := [prefix for prefix, size in findings.sizes.items() if not (size or any(findings.files_of(prefix)))]:
        key = "independent" if empty[0] in gate.independent else "layers"
        step = f"mend the name in {case.location}, or add the folder that holds it to `roots`"
        return Verdict(Status.ERROR, f"{key}: no file matches {', '.join(empty)}", step)

    violations, unresolved = _statements(findings.violations), findings.unresolved()
    warnings = [*blind, *(() if violations else gate_warnings(gate, findings))]
    if unresolved:
        lines = [f"{places.name(link.file)}:{link.line} {link.imported}" for link in unresolved]
        warnings.append(listed("these imports look like the project's own, but no file was found to follow:", lines))
    verdict = Verdict(details=_details(gate, findings, violations, unresolved, places))
    repin = f"lanerunner pin {shlex.quote(case.lane)}"
    if case.options.baseline:
        verdict = verdict._replace(pinned={"baseline": sorted(findings.edges)})
        if mended := sorted(gate.baseline - findings.edges):
            warnings.append(listed(f"mended, but still in the baseline; `{repin}` drops these:", mended))
    verdict = verdict._replace(warnings=tuple(warnings))

    stale = [f"ignore_imports: {edge} matches no import" for edge in findings.graph.unmatched_ignores]
    if not violations and not stale:
        return verdict
    message = "\n".join(
        [*stale, *([joined([_describe(each, places) for each in violations], "violation")] if violations else [])]
    )
    verdict = verdict._replace(status=Status.REGRESSION, message=message)
    if stale:
        return verdict._replace(next_step=f"remove it from {case.location}, or mend its spelling")
    last = violations[0].chain[-1]
    other = (
        f'accept it with: {repin} --reason "why"' if case.options.baseline else f"change the rule in {case.location}"
    )
    return verdict._replace(
        next_step=f"remove {'an import of the cycle' if violations[0].is_cycle else 'the import'}, or {other}",
        location=Location(places.name(last.file), last.line),
        repinnable=case.options.baseline,
    )


class _Scans(dict[str, Any]):
    """One gate's. It takes over what an earlier gate has scanned: those of a lane mostly read the same files."""

    def __init__(self, own: dict[str, Any], others: dict[str, Any]) -> None:
        super().__init__(own)
        self._others = others

    def __missing__(self, key: str) -> Any:
        return self.setdefault(key, self._others[key])


def _checked(gate: "Gate", case: Case[GateOptions], evidence: Evidence) -> "Findings":
    """Only what is found in a file's own bytes is cached. Imports are resolved anew each time."""
    from lanerunner.imports.gate import check_gate

    slot, version = f"imports {case.address}", sys.version.encode()
    payload = evidence.cache.get(slot, version)
    scans = _Scans(marshal.loads(payload) if payload else {}, evidence.cache.in_memory)
    known = len(scans)
    findings = check_gate(gate, scans)
    if len(scans) != known:
        evidence.cache.in_memory.update(scans)
        # The scans of contents that have since changed are dropped once they are half of all.
        kept = dict(scans) if not known or len(scans) <= 2 * findings.files else {}
        evidence.cache.put(slot, marshal.dumps(kept), version)
    return findings


def _statements(violations: list["Violation"]) -> list["Violation"]:
    """One for each line, and first those that aren't reached through another: mending them may mend the rest."""
    by_line: dict[tuple[object, ...], Violation] = {}
    for violation in violations:
        first, last = violation.chain[0], violation.chain[-1]
        start = (first.file, first.line, violation.between) if violation.between else ()
        by_line.setdefault((last.file, last.line, *start), violation)
    return sorted(
        by_line.values(), key=lambda found: any((link.file, link.line) in by_line for link in found.chain[:-1])
    )


def _describe(violation: "Violation", places: Places) -> str:
    *way, last = violation.chain
    text = f"{places.name(last.file)}:{last.line} {violation.reason}"
    route = " -> ".join(f"{places.name(link.file)}:{link.line}" for link in violation.chain)
    return f"{text} (by {route})" if way else text


def _details(
    gate: "Gate", findings: "Findings", violations: list["Violation"], unresolved: list["Link"], places: Places
) -> Details:
    def shown(link: "Link") -> Details:
        return link._replace(file=places.name(link.file))._asdict()

    accepted = _statements(findings.accepted)
    crossings: dict[tuple[str, str], dict[str, Any]] = {}
    for kind, found in (("new", violations), ("accepted", accepted)):
        for low, high in filter(None, (violation.between for violation in found)):
            crossings.setdefault((low, high), {"from": low, "to": high, "new": 0, "accepted": 0})[kind] += 1
    some = {
        "violations": [
            {"reason": found.reason, "chain": list(map(shown, found.chain))} for found in violations[:MOST_DETAILS]
        ],
        "unresolved": list(map(shown, unresolved[:MOST_DETAILS])),
        "accepted": len(accepted),
        "layers": [[{"name": name, "files": findings.sizes[name]} for name in layer] for layer in gate.layers],
        "independent": [{"name": name, "files": findings.sizes[name]} for name in gate.independent],
        "crossings": list(crossings.values()),
    }
    return {"files": findings.files, "imports": findings.imports} | {key: value for key, value in some.items() if value}


def moves(old: Details | None, new: Details) -> Iterator[Move]:
    before, after = (set((details or {}).get("baseline", ())) for details in (old, new))
    yield from (Move(f"baseline gains {edge}") for edge in sorted(after - before))
    yield from (Move(f"baseline drops {edge}", needs_reason=False) for edge in sorted(before - after))


def score(details: Details) -> str | None:
    return f"{plural(details['accepted'], 'violation')} in the baseline" if "accepted" in details else None


def figures(details: Details) -> Iterator[Figure]:
    from lanerunner.checks.common.gate_figures import layers_figure

    crossings = details.get("crossings", ())
    if layers := details.get("layers"):
        depth = {box["name"]: row for row, layer in enumerate(layers) for box in layer}
        yield layers_figure(
            layers, [each for each in crossings if depth.get(each["to"], 0) <= depth.get(each["from"], 0)]
        )
    if "independent" in details:
        yield layers_figure([details["independent"]], crossings)
    chains = [violation["chain"] for violation in details.get("violations", ())[:5]]
    yield Figure("chains", {"chains": [chain for chain in chains if len(chain) > 1]})


def reads(case: Case[GateOptions], places: Places) -> Iterator[Read]:
    options = case.options
    yield Read(input_or_output(case), globs=options.entry)
    yield Read(Use.PRESENCE, options.roots or (), options.excepted, folders=True)
    yield from (Read(Use.IMPORTABLE, globs=_IMPORTABLE, base=root) for root in options.roots or ["."])
    yield Read(Use.IMPORTED, _opened(options, places))


def _opened(options: GateOptions, places: Places) -> Iterator[str]:
    """The files that the walk reads, but for installed ones."""
    from lanerunner.imports.gate import ScanError, check_gate

    with suppress(ScanError):  # the case will be red, and say why
        graph = check_gate(gate_of(options, places), {}).graph
        for file in (*graph.imports, *graph.settings_files):
            if "/node_modules/" not in file and os.path.commonpath([file, places.root]) == places.root:
                yield file


CHECK = Check(
    summary="No import breaks the rule.",
    schema=SCHEMA,
    parse=parse,
    judge=judge,
    complaints=complaints,
    reads=reads,
    moves=moves,
    score=score,
    figures=figures,
)
