"""What the other cases of a lane change in a case's warnings and next step."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from lanerunner.data.views.warnings import IdleRule
from lanerunner.engine.judging import NEEDLESS_WAIVER
from lanerunner.model import Case, CaseResult, Cause


def without_idle_warnings(cases: Sequence[Case], results: Mapping[str, CaseResult]) -> Iterator[CaseResult]:
    """Drops the warnings of a `for_each` item that don't hold for all items.

    A view rule is idle only if it matches in no item; in one that didn't run, it may. Only the first item says so.

    Likewise, the waiver that items share is needless only if all of them pass.
    """
    items = [case for case in cases if case.item is not None]
    everywhere: dict[str, set[str]] = {}
    unproven = {case.written_id for case in items if case.id not in results or results[case.id].cause}
    for case in items:
        result = results.get(case.id)
        if result is None or result.cause in (None, Cause.CHECK, Cause.PIN):
            warnings = set()
            if result:
                warnings = set(result.warnings)
            everywhere[case.written_id] = everywhere.get(case.written_id, warnings) & warnings
    for case in items:
        result = results.get(case.id)
        if result and result.warnings:
            unfounded: set[str] = {warning for warning in result.warnings if isinstance(warning, IdleRule)}
            unfounded -= everywhere.pop(case.written_id, set())
            if case.written_id in unproven:
                unfounded.add(NEEDLESS_WAIVER)
            founded = tuple(warning for warning in result.warnings if warning not in unfounded)
            yield result._replace(warnings=founded)


def pointing_at_unsteady_cases(
    cases: Sequence[Case], off_the_pin: Mapping[str, CaseResult], unsteady: Collection[str]
) -> Iterator[CaseResult]:
    """Gives another next step to a case that is off its pin, if a sibling saw that output vary between executions."""
    siblings = {_source(case): case.id for case in cases if case.id in unsteady and case.subject.run}
    for case in cases:
        if case.id in off_the_pin and (sibling := siblings.get(_source(case))):
            step = f"mend {sibling} first: it shows that this output changes from one execution to the next"
            yield off_the_pin[case.id]._replace(next_step=step)


def _source(case: Case) -> tuple[object, ...] | None:
    subject = case.subject
    if subject.run is None:
        return None
    return subject.run.name or repr(subject.run), case.item, subject.stream or "stdout", subject.patterns
