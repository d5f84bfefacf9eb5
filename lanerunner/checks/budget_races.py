"""What races make of a budget's verdict: `slower_by`, `--settle` and `--against`."""

import shlex
import statistics
from collections.abc import Callable
from typing import Any

from lanerunner.checks.budget_spec import Budget
from lanerunner.checks.common.base import Evidence, Races, Verdict
from lanerunner.errors import NoVerdict
from lanerunner.model import Case, Cause, Status
from lanerunner.timing.interval import Interval
from lanerunner.timing.race import ROUNDS, Clock, Race, decide, on_reference
from lanerunner.timing.race_text import causes, percent, summary
from lanerunner.timing.verdict import BudgetVerdict, Settled
from lanerunner.units import show_duration

AGAINST = 1.25
"""Beyond this ratio, `--against` convicts an overrun that the machine seemed to explain."""
_MILDEST_FIRST = (Status.PASS, Status.SKIPPED, Status.INFRA, Status.ERROR, Status.OVER_BUDGET)


class RacedBudget:
    def __init__(self, case: Case[Budget], evidence: Evidence, read: Callable[[Evidence], float] | None) -> None:
        self._case, self._budget, self._evidence, self._read = case, case.options, evidence, read
        self._wall: Clock = "reported" if read else "wall"

    def verdict(self, rule: Callable[..., BudgetVerdict], verdict_of: Callable[[BudgetVerdict], Verdict]) -> Verdict:
        """`rule` holds the run to its own limits, given what races have settled."""
        races, verdict = self._evidence.races(), verdict_of(ruling := rule())
        if races is None:
            message = "`slower_by` needs a race, and this command runs none"
            return _worse(verdict, Verdict(Status.SKIPPED, message, cause=Cause.REQUIREMENT))
        if races.settle and ruling.estimate and self._budget.tags.cpu:
            try:
                settled, shown = self._settled(races, ruling.estimate.excused_sleep)
                verdict = verdict_of(rule(settled))
                verdict = verdict._replace(details={**verdict.details, **shown})
            except NoVerdict as obstacle:
                verdict = verdict._replace(message=f"{verdict.message}\n--settle settles nothing: {_said(obstacle)}")
        if races.against and verdict.status is Status.INFRA:
            verdict = self._second_opinion(races, races.against, verdict)
        if self._budget.slower_by:
            held = [self._held_to(races, races.against)] if races.against else []
            if races.reference_too or not held:
                held.append(self._held_to(races, None))
            for one in sorted(held, key=lambda one: _MILDEST_FIRST.index(one.status)):
                verdict = _worse(verdict, one)
        return verdict

    def _race(self, races: Races, commit: str, limit: float, clock: Clock) -> Race:
        read = self._read if clock == "reported" else None
        return races.race(commit, limit, clock, self._budget.rounds or ROUNDS, read)

    def _settled(self, races: Races, excused_sleep: float) -> tuple[dict[str, Settled], dict[str, Any]]:
        run, reference, limits = self._evidence.measurement(), self._evidence.reference(), self._budget.limits
        overruns: list[tuple[Clock, float]] = []
        if limits.cpu and run.cpu > limits.cpu:
            overruns.append(("cpu", limits.cpu))
        if limits.wall and run.wall > limits.wall and not self._read:
            overruns.append(("wall", limits.wall))
        if not overruns:
            if self._read:
                raise NoVerdict("the reference holds no reported time")
            return {}, {}
        if reference is None or (commit := races.reference_commit(as_measured=True)) is None:
            raise NoVerdict(f"the case has no committed reference; pin and commit one: {self._pin()} --reference")
        settled = {}
        for clock, limit in overruns:
            before = reference.measurement.wall if clock == "wall" else reference.measurement.cpu
            race = self._race(races, commit, limit / max(before, 1e-6), clock)
            estimate = on_reference(race, reference.measurement)
            if clock == "wall":  # a sleep that both commits have here is still no fault of the processor
                estimate = max(estimate, run.asleep or 0.0) - min(excused_sleep, estimate)
            clauses = _clauses(race, commit[:7], slower=estimate > limit)
            settled[str(clock)] = Settled(estimate, (f"raced: {clauses[0]}", *clauses[1:]))
        return settled, _details(race, commit[:7])

    def _second_opinion(self, races: Races, ref: str, verdict: Verdict) -> Verdict:
        """It can convict, and never excuses."""
        clock: Clock = self._wall if self._budget.limits.wall else "cpu"
        try:
            race = self._race(races, races.against_commit or ref, AGAINST, clock)
        except NoVerdict as obstacle:
            return verdict._replace(warnings=(*verdict.warnings, f"--against {ref} settles nothing: {_said(obstacle)}"))
        then = statistics.median(one.then.reported or getattr(one.then.measurement, clock, 0.0) for one in race.rounds)
        details = {**verdict.details, **_details(race, ref), "against": {"commit": race.commit, "seconds": then}}
        outcome = race.decision.outcome
        conclusion = {
            "inside": "so today's code is not much slower",
            "open": f"and it is too noisy to tell whether today's code takes over {AGAINST} times as long",
            "beyond": f"and today's code {race.decision.interval.ratio:.1f} times as long",
        }[outcome]
        message = (
            f"{verdict.message}\n{ref} takes {show_duration(then)} on this machine now, {conclusion}: "
            + "; ".join(_clauses(race, ref, slower=outcome == "beyond"))
        )
        verdict = verdict._replace(details=details, message=message)
        if outcome != "beyond":
            return verdict
        return verdict._replace(status=Status.OVER_BUDGET, next_step=f"see what changed since {ref}: git diff {ref}")

    def _held_to(self, races: Races, ref: str | None) -> Verdict:
        """`slower_by`, against that commit or else the reference commit."""
        limit = 1 + (self._budget.slower_by or 0) / 100
        try:
            if (commit := races.against_commit if ref else races.reference_commit()) is None:
                return self._without_a_commit(races)
            race = self._race(races, commit, limit, self._wall)
            accepted = races.accepted_since(commit) if ref and race.decision.outcome == "beyond" else None
        except NoVerdict as obstacle:
            if races.accepting:
                return Verdict(warnings=(f"the new reference was not compared with the old: {obstacle}",))
            return Verdict(Status.ERROR, str(obstacle), obstacle.next_step, cause=Cause.INPUT)
        name, outcome = commit[:7], race.decision.outcome
        clauses, details = _clauses(race, name, slower=outcome == "beyond"), _details(race, name)
        stale = tuple(filter(None, [races.stale_build(commit)]))
        if outcome == "inside":
            return Verdict(details=details, warnings=stale)
        if races.accepting:
            return Verdict(details=details, warnings=(f"the new reference accepts this: {'; '.join(clauses)}",))
        if outcome == "open":
            message = "; ".join(
                [f"too noisy to tell whether it is within {percent(limit)}: {clauses[0]}", *clauses[1:]]
            )
            step = "run on a quieter machine, or raise `rounds`; --allow-infra lets it pass unproven"
            return Verdict(Status.INFRA, message, step, details, cause=Cause.INPUT, warnings=stale)
        message = "; ".join([f"{clauses[0]}, where {percent(limit)} is allowed", *clauses[1:]])
        step = f"find the commit that made it so: lanerunner bisect {shlex.quote(self._case.address)} --good {name}"
        if accepted:
            step = f"{accepted[0][:7]} has since accepted a slowdown ({accepted[1]}); to allow it, leave out --against"
        elif not ref:
            step += f'; or accept it: {self._pin()} --reference --reason "why"'
        return Verdict(Status.OVER_BUDGET, message, step, details, warnings=stale)

    def _without_a_commit(self, races: Races) -> Verdict:
        """`pin` passes it, or no reference could ever be recorded."""
        pinned = self._evidence.reference() is not None
        message = f"`slower_by` was not judged: its reference is not {'committed' if pinned else 'pinned'} yet"
        step = "commit the pin with the code" if pinned else f"{self._pin()}, and commit the pin with the code"
        status = Status.ERROR if races.strict else Status.SKIPPED
        message += "" if races.strict else f"; {step}"  # a skipped case is shown without its next step
        return Verdict(status, message, step, cause=Cause.PIN, repinnable=True)

    def _pin(self) -> str:
        return f"lanerunner pin {shlex.quote(self._case.lane)}"


def _worse(first: Verdict, second: Verdict) -> Verdict:
    """One verdict of two: the worse status, with the messages of both."""
    milder, worse = sorted((first, second), key=lambda one: _MILDEST_FIRST.index(one.status))
    return worse._replace(
        message="\n".join(filter(None, [worse.message, milder.message])) or None,
        details={**milder.details, **worse.details},
        pinned=first.pinned,
        warnings=(*first.warnings, *second.warnings),
    )


def _clauses(race: Race, other: str, *, slower: bool) -> list[str]:
    return [
        summary(race.decision, other),
        *(causes(race.rounds, race.decision, race.clock) if slower else ()),
        *([f"the runs took turns, since {race.turns}"] if race.turns else ()),
    ]


def _details(race: Race, other: str) -> dict[str, Any]:
    alone = decide([one._replace(shared=None) for one in race.rounds], race.limit, race.clock)
    return {
        "race": {
            "commit": race.commit,
            **_rounded(race.decision.interval),
            "alone": _rounded(alone.interval),
            "rounds": len(race.rounds),
            "limit": round(race.limit, 5),
            "ratios": [round(ratio, 5) for ratio in race.decision.ratios],
            "summary": "; ".join(_clauses(race, other, slower=False)),
        }
    }


def _rounded(found: Interval) -> dict[str, float]:
    return {name: round(value, 5) for name, value in found._asdict().items()}


def _said(obstacle: NoVerdict) -> str:
    return f"{obstacle}; {obstacle.next_step}" if obstacle.next_step else str(obstacle)
