"""`import_gate`: no import breaks the rule."""

import marshal
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from lanerunner.checks.common.base import Check, Details, Evidence, Figure, Move, Verdict
from lanerunner.checks.common.reads import Read, Use, input_or_output
from lanerunner.checks.import_gate.gate_figures import layers_figure
from lanerunner.checks.import_gate.gate_options import SCHEMA, GateOptions, complaints, gate_of, parse
from lanerunner.data.views.show import joined, listed
from lanerunner.errors import NotPinned, NoVerdict, install_step
from lanerunner.files.places import Places
from lanerunner.gates.gaps import Gaps
from lanerunner.gates.gate import Findings, Gate, Violation, check_gate
from lanerunner.gates.imports import NEEDS_EXTRA, Link, ScanError
from lanerunner.model import Case, Location, Status, Unchecked
from lanerunner.process.system import usable_cores
from lanerunner.units import plural

MOST_DETAILS = 100
_IMPORTABLE = (
    *(f"**/*.{suffix}" for suffix in ("py", "pyi", "[jt]s", "[jt]sx", "[cm][jt]s", "vue", "svelte", "astro")),
    *("**/package.json", "**/[jt]sconfig*.json", "**/pnpm-workspace.yaml", "**/pyproject.toml", "**/setup.cfg"),
)


def judge(case: Case[GateOptions], evidence: Evidence) -> Verdict:
    gate = gate_of(case.options, evidence.places)
    if case.options.baseline:
        with suppress(NotPinned):
            gate = gate._replace(baseline=frozenset(evidence.pinned().get("baseline", ())))
    try:
        findings = _check_with_cache(gate, case, evidence)
        _refuse_empty_layers(case, gate, findings)
        return _verdict(case, gate, findings, evidence)
    except ScanError as error:
        location = Location(evidence.places.name(error.file), error.line or 1)
        step = None
        if str(error) == NEEDS_EXTRA:
            step = install_step("js")
        return Verdict(Status.ERROR, f"{location} {error}", step, location=location)


def _refuse_empty_layers(case: Case[GateOptions], gate: Gate, findings: Findings) -> None:
    unread = [prefix for prefix, size in findings.sizes.items() if not size]
    empty = [prefix for prefix in unread if not any(findings.graph.naming.files(prefix))]
    if empty:
        key = "independent" if empty[0] in gate.independent else "layers"
        step = f"mend the name in {case.location}, or add the folder that holds it to `roots`"
        raise NoVerdict(f"{key}: no file matches {', '.join(empty)}", step)


def _verdict(case: Case[GateOptions], gate: Gate, findings: Findings, evidence: Evidence) -> Verdict:
    places = evidence.places
    violations = _one_per_line(findings.violations)
    gaps = Gaps(gate, findings)
    unresolved = [edge.link for edge in gaps.unresolved]
    evidence.add_unchecked(*(Unchecked(*gap) for gap in gaps))
    verdict = Verdict(details=_details(gate, findings, violations, unresolved, places))
    repin = evidence.advised("pin", case.lane)
    if case.options.baseline:
        verdict = verdict._replace(pinned={"baseline": sorted(findings.edges)})
        mended = sorted(gate.baseline - findings.edges)
        if mended:
            warning = listed(f"mended, but still in the baseline; `{repin}` drops these:", mended)
            verdict = verdict._replace(warnings=(warning,))

    lines = [f"ignore_imports: {edge} matches no import" for edge in findings.graph.unmatched_ignores]
    if violations:
        lines.append(joined([_describe(violation, places) for violation in violations], "violation"))
    if not lines:
        return verdict
    verdict = verdict._replace(status=Status.REGRESSION, message="\n".join(lines))
    if findings.graph.unmatched_ignores:
        return verdict._replace(next_step=f"remove it from {case.location}, or mend its spelling")
    other = f"change the rule in {case.location}"
    if case.options.baseline:
        other = f'accept it with: {repin} --reason "why"'
    last = violations[0].chain[-1]
    return verdict._replace(
        next_step=f"{violations[0].remedy}, or {other}",
        location=Location(places.name(last.file), last.line),
        only_pin_differs=case.options.baseline,
    )


class _Scans(dict[str, Any]):
    """One gate's cache of scans. It takes over those of earlier gates, which mostly read the same files."""

    def __init__(self, own: dict[str, Any], others: dict[str, Any]) -> None:
        super().__init__(own)
        self._others = others

    def __missing__(self, key: str) -> Any:
        return self.setdefault(key, self._others[key])


def _check_with_cache(gate: Gate, case: Case[GateOptions], evidence: Evidence) -> Findings:
    """Checks the gate. Only what is found in a file's own bytes is cached; imports are resolved anew each time."""
    slot = f"imports {case.address}"
    version = sys.version.encode()
    payload = evidence.cache.get(slot, version)
    stored = {}
    if payload:
        stored = marshal.loads(payload)
    scans = _Scans(stored, evidence.cache.in_memory)
    known = len(scans)
    findings = check_gate(gate, scans, cores=usable_cores())
    if len(scans) != known:
        evidence.cache.in_memory.update(scans)
        # The scans of contents that have since changed are dropped once they are half of all.
        kept = {}
        if not known or len(scans) <= 2 * findings.files:
            kept = dict(scans)
        evidence.cache.put(slot, marshal.dumps(kept), version)
    return findings


def _one_per_line(violations: list[Violation]) -> list[Violation]:
    """One violation for each line. Those that aren't reached through another come first: they may mend the rest."""
    by_line: dict[tuple[object, ...], Violation] = {}
    for violation in violations:
        first, last = violation.chain[0], violation.chain[-1]
        line: tuple[object, ...] = (last.file, last.line)
        if violation.between:
            line += (first.file, first.line, violation.between)
        by_line.setdefault(line, violation)

    def follows_another(violation: Violation) -> bool:
        return any((link.file, link.line) in by_line for link in violation.chain[:-1])

    return sorted(by_line.values(), key=follows_another)


def _describe(violation: Violation, places: Places) -> str:
    *way, last = violation.chain
    text = f"{places.name(last.file)}:{last.line} {violation.reason}"
    if not way:
        return text
    route = " -> ".join(f"{places.name(link.file)}:{link.line}" for link in violation.chain)
    return f"{text} (by {route})"


def _details(
    gate: Gate, findings: Findings, violations: list[Violation], unresolved: list[Link], places: Places
) -> Details:
    def shown(link: Link) -> Details:
        return link._replace(file=places.name(link.file))._asdict()

    accepted = _one_per_line(findings.accepted)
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


def remark(details: Details) -> str | None:
    if "accepted" not in details:
        return None
    return f"{plural(details['accepted'], 'violation')} in the baseline"


def figures(details: Details) -> Iterator[Figure]:
    crossings = details.get("crossings", ())
    layers = details.get("layers")
    if layers:
        depth = {box["name"]: row for row, layer in enumerate(layers) for box in layer}
        upward = [crossing for crossing in crossings if depth.get(crossing["to"], 0) <= depth.get(crossing["from"], 0)]
        yield layers_figure(layers, upward)
    if "independent" in details:
        yield layers_figure([details["independent"]], crossings)
    chains = [violation["chain"] for violation in details.get("violations", ())[:5]]
    yield Figure("chains", {"chains": [chain for chain in chains if len(chain) > 1]})


def reads(case: Case[GateOptions], places: Places) -> Iterator[Read]:
    options = case.options
    yield Read(input_or_output(case), globs=options.entry)
    yield Read(Use.PRESENCE, options.roots or (), options.excepted, folders=True)
    yield from (Read(Use.IMPORTABLE, globs=_IMPORTABLE, base=root) for root in options.roots or ["."])
    yield Read(Use.IMPORTED, _opened(options, places), folders=True)


def _opened(options: GateOptions, places: Places) -> Iterator[str]:
    """The files that the walk reads. If it misses one, any file may be the cause, so the whole root stands for it."""
    try:
        findings = check_gate(gate_of(options, places), {})
    except ScanError:
        yield places.root
        return
    if any(edge.target.unresolved for edge in findings.graph.edges()):
        yield places.root
    for file in (*findings.graph.imports, *findings.graph.settings_files):
        yield os.path.realpath(file)


CHECK = Check(
    summary="No import breaks the rule.",
    schema=SCHEMA,
    parse=parse,
    judge=judge,
    complaints=complaints,
    reads=reads,
    moves=moves,
    remark=remark,
    figures=figures,
)
