"""What the other cases of a lane change in a case's warnings and next step."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from lanerunner.engine.waiving import NEEDLESS
from lanerunner.model import Case, CaseResult, Cause
from lanerunner.views.warnings import is_of_an_idle_rule


def without_idle_warnings(cases: Sequence[Case], results: Mapping[str, CaseResult]) -> Iterator[CaseResult]:
    """A view rule is idle only if it matches in no item of a `for_each`; in one that didn't run, it may.

    Likewise, the waiver that items share is needless only if all of them pass.
    """
    items = [case for case in cases if case.item is not None]
    everywhere: dict[str, set[str]] = {}
    unproven = {case.written_id for case in items if case.id not in results or results[case.id].cause}
    for case in items:
        result = results.get(case.id)
        if result is None or result.cause in (None, Cause.CHECK, Cause.PIN):
            warnings = set(result.warnings if result else ())
            everywhere[case.written_id] = everywhere.get(case.written_id, warnings) & warnings
    for case in items:
        if (result := results.get(case.id)) and result.warnings:
            idle = everywhere.get(case.written_id, set())
            kept = (one for one in result.warnings if one in idle or not is_of_an_idle_rule(one))
            yield result._replace(warnings=tuple(w for w in kept if w != NEEDLESS or case.written_id not in unproven))


def without_repinning(
    cases: Sequence[Case], off_the_pin: Mapping[str, CaseResult], unsteady: Collection[str]
) -> Iterator[CaseResult]:
    """Pinning again is no advice for an output that another case has seen change between executions."""
    witnesses = {_source(case): case.id for case in cases if case.id in unsteady}
    for case in cases:
        if case.id in off_the_pin and (source := _source(case)) and (witness := witnesses.get(source)):
            step = f"mend {witness} first: it shows that this output changes from one execution to the next"
            yield off_the_pin[case.id]._replace(next_step=step)


def _source(case: Case) -> tuple[object, ...] | None:
    subject = case.subject
    if subject.run is None:
        return None
    return subject.run.name or repr(subject.run), case.item, subject.stream or "stdout", subject.patterns
