"""`byte_equality`: every execution gives the same view. With `vary`, a difference is traced to its factor."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

from lanerunner.checks.byte_equality.vary import ALL, FACTORS, factors_at_fault, plan_variation
from lanerunner.checks.common.base import Attempt, Check, Complaints, Demands, Evidence, Verdict, refuse_empty
from lanerunner.checks.common.goldens import GOLDEN, expects_nothing, golden_complaints
from lanerunner.checks.common.pinned import figures, hold_to_pin, output_of, picture_details
from lanerunner.checks.common.rules import ALLOW_EMPTY, STORE, SUBJECT, choice, flag, integer, list_of
from lanerunner.data.diff.advice import flake_advice, shared_state
from lanerunner.data.diff.differences import differences, reordered, same_spelling
from lanerunner.data.diff.outputs import as_json, describe_bytes
from lanerunner.data.views.contents import by_digest, parts_behind, with_parts
from lanerunner.data.views.paths import show_path
from lanerunner.data.views.show import listed, show
from lanerunner.data.views.view import View
from lanerunner.errors import Crash, Mismatch
from lanerunner.files.blob import MAX_DIFFED
from lanerunner.lane import Role, Subject
from lanerunner.model import Case, Spec, Status

_LABELS = ("first", "then")


class Options(NamedTuple):
    repeat: int
    vary: tuple[str, ...]
    pin: bool
    any_key_order: bool


def parse(spec: Spec) -> Options:
    vary = tuple(dict.fromkeys(spec.get("vary", ())))
    pin = spec.get("pin", "golden" in spec)
    return Options(spec.get("repeat", 2), vary, pin, spec.get("key_order") == "ignore")


def judge(case: Case[Options], evidence: Evidence) -> Verdict:
    if not expects_nothing(case, evidence):
        refuse_empty(case, evidence.documents())
    first = evidence.views()
    output = output_of(first, case.subject)
    varied = plan_variation(case.options.vary, evidence)
    # Varying takes two further executions, since the first may happen to equal either setting.
    fewest = 3 if varied.factors else 2
    executions = max(case.options.repeat, fewest)
    for attempt in map(varied.attempt, range(1, executions)):
        if not _same_bytes(evidence, attempt) and not _alike(first, _views(evidence, attempt), case.options):
            verdict = _divergence(case, evidence, attempt)
            break
    else:
        verdict = Verdict(details={"executions": executions})
        if case.options.pin:
            verdict = hold_to_pin(case, evidence, output)
    details = {"sha256": output.sha256(), **verdict.details}
    if case.options.vary:
        details["varied"] = list(varied.factors)
    evidence.add_unchecked(*varied.unchecked)
    return verdict._replace(details=details)


def _same_bytes(evidence: Evidence, attempt: Attempt) -> bool:
    """Whether an attempt gave the first one's bytes. Equal bytes have equal views, and need no parsing."""

    def digests(of: Attempt) -> list[tuple[str, str]]:
        return [(name, blob.sha256()) for name, blob in evidence.documents(Role.OWN, of)]

    try:
        return digests(Attempt()) == digests(attempt)
    except (Crash, Mismatch):
        return False


def _views(evidence: Evidence, attempt: Attempt) -> list[View] | Crash | Mismatch:
    """An attempt's views, or how it failed: that is a difference too."""
    try:
        return evidence.views(Role.OWN, attempt)
    except (Crash, Mismatch) as failure:
        return failure


def _alike(left: list[View] | Exception, right: list[View] | Exception, options: Options) -> bool:
    if isinstance(left, Exception) or isinstance(right, Exception):
        return type(left) is type(right)
    if [view.name for view in left] != [view.name for view in right]:
        return False
    return all(_same_view(*pair, options) for pair in zip(left, right, strict=True))


def _same_view(left: View, right: View, options: Options) -> bool:
    if left.kind != "data":
        return left.blob().sha256() == right.blob().sha256()
    if same_spelling(left.value, right.value):
        return True
    return options.any_key_order and left.blob().sha256() == right.blob().sha256()


def _divergence(case: Case[Options], evidence: Evidence, attempt: Attempt) -> Verdict:
    options, settings = case.options, dict(attempt.settings)
    first, other = evidence.views(), _views(evidence, attempt)
    factors = []
    if settings:
        factors = factors_at_fault(attempt, lambda trial: not _alike(other, _views(evidence, trial), options))
    if factors:
        headline = f"the output depends on {' and '.join(factors)}"
    else:
        headline = f"execution {attempt.number + 1} differs from the first"
        if settings:
            headline += ", and differs again with nothing varied"
        if "clock" in settings:
            headline += " but the clock, which runs on"
    next_step = "; ".join(FACTORS[factor].mend for factor in factors)
    if isinstance(other, Exception):
        raise type(other)(f"{headline}: {other}", next_step or shared_state(case.subject))
    unequal = [pair for pair in _paired(first, other) if not _same_view(*pair, options)]
    lines = chain(_unpaired(first, other), *(_describe(*pair, bool(case.subject.files)) for pair in unequal))
    details: dict[str, Any] = {}
    if attempt.settings:
        details["varies_with"] = factors
    if unequal and all(view.blob().size <= MAX_DIFFED for view in unequal[0]):
        old, new, contents = _compared(*unequal[0])
        next_step = next_step or _remedy(old, new, unequal[0][0], case.subject)
        details |= picture_details(old, new, contents, _LABELS)
    next_step = next_step or "make the output deterministic"
    return Verdict(Status.REGRESSION, listed(headline, lines), next_step, details=details, differing=attempt)


def _compared(left: View, right: View) -> tuple[bytes, bytes, dict[str, bytes]]:
    old, new = (with_parts(view.blob(), [view], files=False) for view in (left, right))
    return old.read(), new.read(), by_digest(parts_behind(old), parts_behind(new))


def _remedy(old: bytes, new: bytes, view: View, subject: Subject) -> str:
    if old == new:
        return "if the order of keys doesn't matter, add `key_order: ignore`"
    if view.kind != "data" and (values := as_json(old, new)) and not any(differences(*values)):
        return "if only the data matters, give the case `format: json` and `key_order: ignore`"
    return flake_advice(old, new, subject._replace(file=view.name, files=None))


def _paired(first: list[View], other: list[View]) -> Iterator[tuple[View, View]]:
    by_name = {view.name: view for view in other}
    return ((view, by_name[view.name]) for view in first if view.name in by_name)


def _unpaired(first: list[View], other: list[View]) -> Iterator[str]:
    before, after = ({view.name for view in views} for views in (first, other))
    for name in sorted(before ^ after):
        which = "first" if name in before else "later"
        yield f"{name}: written only by the {which} execution"


def _describe(left: View, right: View, with_name: bool) -> Iterator[str]:
    old, new = left.blob(), right.blob()
    lines: Iterable[str]
    if max(old.size, new.size) > MAX_DIFFED:
        lines = [f"{old.size:,} bytes, then {new.size:,} bytes: too many to compare"]
    elif old.sha256() == new.sha256():
        lines = (
            f"{show_path(change.place)}: keys in the order {show(change.old)}, then {show(change.new)}"
            for change in reordered(left.value, right.value)
        )
    else:
        before, after, contents = _compared(left, right)
        lines = describe_bytes(before, after, _LABELS, contents=contents)
    if not with_name:
        return iter(lines)
    return chain([f"{left.name}:"], (f"  {line}" for line in lines))


def complaints(case: Case[Options]) -> Complaints:
    yield from golden_complaints(case)
    if case.subject.run is None:
        yield (), "byte_equality compares executions, so it needs `run`; to hold a file still, use sha_pin"


CHECK: Check[Options] = Check(
    summary="Every execution gives the same view.",
    schema={
        **SUBJECT,
        **ALLOW_EMPTY,
        **STORE,
        **GOLDEN,
        "repeat": integer("How many executions; default 2.", min=2, max=1000),
        "vary": list_of("What to change between executions.", choice("", [*FACTORS, ALL])),
        "pin": flag("Also hold the view to the pinned digest."),
        "key_order": choice("ignore accepts keys in another order.", ["strict", "ignore"]),
    },
    parse=parse,
    judge=judge,
    complaints=complaints,
    demands=lambda case: Demands(repeats=True, digested=case.options.pin),
    pins_bytes=True,
    figures=figures,
)
