"""`byte_equality`: every execution gives the same view. With `vary`, a difference is traced to its factor."""

from collections.abc import Iterable, Iterator
from itertools import chain

from lanerunner.checks.common.base import Attempt, Check, Complaints, Demands, Evidence, Verdict, refuse_empty
from lanerunner.checks.common.pinned import MAX_DIFFED, STEADY, explainer, hold_to_pin, output_of
from lanerunner.checks.common.rules import ALLOW_EMPTY, STORE, SUBJECT, choice, flag, integer, list_of
from lanerunner.diff.differences import Labels, as_json, describe_bytes, differences, reordered, same_spelling
from lanerunner.errors import Crash, Mismatch
from lanerunner.lane import Role, Subject
from lanerunner.model import Case, Spec, Status
from lanerunner.views.paths import show_path
from lanerunner.views.show import listed, show
from lanerunner.views.view import View

SETTINGS = {"hash_seed": 8, "timezone": 2, "locale": 2}
"""How many settings of each factor are tried when looking for the one at fault."""
MENDS = {
    "hash_seed": "sort sets, and whatever is built from them, before they are written",
    "timezone": "write times in UTC, or fix TZ in the run's `env` and take timezone out of `vary`",
    "locale": "format and sort without the locale, or fix LC_ALL in the run's `env` and take it out of `vary`",
}


def judge(case: Case, evidence: Evidence) -> Verdict:
    spec = case.spec
    refuse_empty(case, evidence.documents())
    first = evidence.views()
    output = output_of(first, case.subject)
    attempts = _attempts(spec)
    for attempt in attempts:
        if not _same_bytes(evidence, attempt) and not _alike(first, _views(evidence, attempt), spec):
            verdict = _divergence(case, evidence, attempt)
            return verdict._replace(details={"sha256": output.sha256(), **verdict.details})
    if not spec.get("pin"):
        return Verdict(details={"sha256": output.sha256(), "executions": len(attempts) + 1})
    verdict = hold_to_pin(case, evidence, output, explainer(case.subject))
    if verdict.status is Status.REGRESSION and "files" not in spec and output.size <= MAX_DIFFED:
        stored = evidence.pinned_output(evidence.pinned_digest())
        if stored is not None and (advice := _advice(stored, output.read(), case.subject)):
            return verdict._replace(next_step=f"{advice}\notherwise, {verdict.next_step}")
    return verdict


def _attempts(spec: Spec) -> list[Attempt]:
    """The executions after the first. Varying takes two, since the first may happen to equal either setting."""
    factors = spec.get("vary", [])
    further = max(spec.get("repeat", 2) - 1, 2 if factors else 1)
    return [Attempt(n + 1, tuple((factor, n) for factor in factors)) for n in range(further)]


def _same_bytes(evidence: Evidence, attempt: Attempt) -> bool:
    """A shortcut: equal bytes have equal views, and need no parsing."""
    try:
        first, other = (
            [(name, blob.sha256()) for name, blob in evidence.documents(Role.OWN, a)] for a in (Attempt(), attempt)
        )
    except (Crash, Mismatch):
        return False
    return first == other


def _views(evidence: Evidence, attempt: Attempt) -> list[View] | Crash | Mismatch:
    """An attempt's views, or how it failed: that is a difference too."""
    try:
        return evidence.views(Role.OWN, attempt)
    except (Crash, Mismatch) as failure:
        return failure


def _alike(left: list[View] | Exception, right: list[View] | Exception, spec: Spec) -> bool:
    if isinstance(left, Exception) or isinstance(right, Exception):
        return type(left) is type(right)
    if [view.name for view in left] != [view.name for view in right]:
        return False
    return all(_same_view(*pair, spec) for pair in zip(left, right, strict=True))


def _same_view(left: View, right: View, spec: Spec) -> bool:
    if left.kind != "data":
        return left.blob().sha256() == right.blob().sha256()
    if same_spelling(left.value, right.value):
        return True
    return spec.get("key_order") == "ignore" and left.blob().sha256() == right.blob().sha256()


def _divergence(case: Case, evidence: Evidence, attempt: Attempt) -> Verdict:
    spec = case.spec
    factors = _at_fault(spec, evidence, attempt) if attempt.settings else []
    if factors:
        headline = f"the output depends on {' and '.join(factors)}"
    else:
        headline = f"execution {attempt.number + 1} differs from the first"
        headline += ", and differs again with nothing varied" if attempt.settings else ""
    first, other = evidence.views(), _views(evidence, attempt)
    if isinstance(other, Exception):
        raise type(other)(f"{headline}: {other}")
    labels = ("first", "then")
    unequal = [pair for pair in _paired(first, other) if not _same_view(*pair, spec)]
    lines = chain(_strangers(first, other), *(_describe(*pair, labels, "files" in spec) for pair in unequal))
    next_step = "; ".join(MENDS[factor] for factor in factors)
    if not factors and unequal and all(view.blob().size <= MAX_DIFFED for view in unequal[0]):
        next_step = _remedy(*unequal[0], case.subject)
    return Verdict(
        Status.REGRESSION,
        listed(headline, lines),
        next_step or STEADY,
        details={"varies_with": factors} if attempt.settings else {},
        differing=attempt,
    )


def _remedy(left: View, right: View, subject: Subject) -> str:
    old, new = left.blob().read(), right.blob().read()
    if old == new:
        return "if the order of keys doesn't matter, add `key_order: ignore`"
    if left.kind != "data" and (values := as_json(old, new)) and not any(differences(*values)):
        return "if only the data matters, give the case `format: json` and `key_order: ignore`"
    return _advice(old, new, subject)


def _at_fault(spec: Spec, evidence: Evidence, attempt: Attempt) -> list[str]:
    """The factors whose change alone changes the attempt's output; none if it changes by itself."""
    base, held = _views(evidence, attempt), dict(attempt.settings)

    def changes(settings: dict[str, int], number: int = attempt.number) -> bool:
        return not _alike(base, _views(evidence, Attempt(number, tuple(settings.items()))), spec)

    def matters(factor: str) -> bool:
        others = ({**held, factor: held[factor] + step} for step in range(1, SETTINGS[factor]))
        unset = {name: setting for name, setting in held.items() if name != factor}
        return any(map(changes, chain(others, [unset])))

    if changes(held, -1):
        return []
    factors = [factor for factor in held if matters(factor)]
    # Output that changes only now and then would be blamed on whichever factor was being tried.
    if changes(held, -2):
        return []
    # With no one factor at fault, it is either all of them together or the first execution, as with a cold cache.
    return factors or (list(held) if changes({}, -2) else [])


def _paired(first: list[View], other: list[View]) -> Iterator[tuple[View, View]]:
    by_name = {view.name: view for view in other}
    return ((view, by_name[view.name]) for view in first if view.name in by_name)


def _strangers(first: list[View], other: list[View]) -> Iterator[str]:
    before, after = ({view.name for view in views} for views in (first, other))
    for name in sorted(before ^ after):
        yield f"{name}: written only by the {'first' if name in before else 'later'} execution"


def _describe(left: View, right: View, labels: Labels, with_name: bool) -> Iterator[str]:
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
        lines = describe_bytes(old.read(), new.read(), labels)
    return chain([f"{left.name}:"], (f"  {line}" for line in lines)) if with_name else iter(lines)


def _advice(old: bytes, new: bytes, subject: Subject) -> str:
    from lanerunner.diff.volatile import advice

    return advice(old, new, subject) or ""


def complaints(case: Case) -> Complaints:
    spec = case.spec
    if "run" not in spec:
        yield (), "byte_equality compares executions, so it needs `run`; to hold a file still, use sha_pin"


CHECK: Check[Spec] = Check(
    summary="Every execution gives the same view.",
    schema={
        **SUBJECT,
        **ALLOW_EMPTY,
        **STORE,
        "repeat": integer("How many executions; default 2.", min=2, max=1000),
        "vary": list_of("What to change between executions.", choice("", list(SETTINGS))),
        "pin": flag("Also hold the view to the pinned digest."),
        "key_order": choice("ignore accepts keys in another order.", ["strict", "ignore"]),
    },
    parse=dict,
    judge=judge,
    complaints=complaints,
    demands=lambda case: Demands(repeats=True, digested=bool(case.spec.get("pin"))),
)
