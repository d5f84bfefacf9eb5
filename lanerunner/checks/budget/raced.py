"""What races make of a budget's verdict: `slower_by`, `larger_by`, `--settle`, `--against`, and a new reference."""

import statistics
from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from typing import Any

from lanerunner.budget.bases import Base, Stored
from lanerunner.budget.interval import Interval
from lanerunner.budget.race_rule import ROUNDS, RaceResult, decide, on_reference
from lanerunner.budget.race_text import causes, change, function_lines, percent, summary
from lanerunner.budget.racing import BaseFails, CaseRaces, Race
from lanerunner.budget.records import Clock, Measurement
from lanerunner.budget.verdict import BudgetVerdict, Settled
from lanerunner.checks.budget.keys import Budget
from lanerunner.checks.common.base import Evidence, Verdict
from lanerunner.data.views.show import bounded
from lanerunner.errors import LanerunnerError, NoVerdict
from lanerunner.model import Case, Cause, Status, Unchecked
from lanerunner.units import show_duration

AGAINST = 1.25
"""Beyond this ratio, `--against` puts an overrun down to the code, though the machine seemed to explain it."""
SETTLING = 1.1
"""A factor that only `--settle` will use is measured as precisely as this limit would need."""
_MILDEST_FIRST = (Status.PASS, Status.SKIPPED, Status.INFRA, Status.ERROR, Status.OVER_BUDGET)
_FILES_SHOWN, _FILES_REPORTED = 5, 200

Rule = Callable[[dict[str, Settled]], BudgetVerdict]
"""Holds the run to its fixed limits, given what races have settled."""


class RacedBudget:
    """Judges one budget case for which the command may run races."""

    def __init__(self, case: Case[Budget], evidence: Evidence, races: CaseRaces) -> None:
        self._case, self._budget, self._evidence = case, case.options, evidence
        self._races, self._flags, self._history = races, races.flags, races.history
        self._most = self._budget.rounds or ROUNDS
        self._shown: dict[Clock, Interval] = {}
        """The verdict's ratios, if it raced the code of the new reference's base. They are recorded as they are."""
        self._pin = evidence.advised("pin", case.lane)

    def verdict(self, rule: Rule, verdict_of: Callable[[BudgetVerdict], Verdict]) -> Verdict:
        """The worst of the verdict on the fixed limits and those of the races."""
        ruling = rule({})
        verdict = verdict_of(ruling)
        try:
            if self._flags.settle and ruling.estimate and self._budget.tags.cpu:
                try:
                    settled, details = self._settled(ruling.estimate.excused_sleep)
                except NoVerdict as obstacle:
                    message = f"{verdict.message}\n--settle settles nothing: {_with_next_step(obstacle)}"
                    verdict = verdict._replace(message=message)
                else:
                    verdict = _with_details(verdict_of(rule(settled)), details)
            if self._flags.against and verdict.status is Status.INFRA:
                verdict = self._overrun_against(self._flags.against, verdict)
            if self._budget.relative_limits:
                for relative in self._relative_verdicts():
                    verdict = _worse(verdict, relative)
            if self._flags.recording and verdict.status is Status.PASS and (self._flags.replacing or not self._stored):
                verdict = _with_details(verdict, {"base": self._new_base()})
        except LanerunnerError as failure:  # of git, or a damaged reference
            verdict = _worse(verdict, Verdict(Status.ERROR, str(failure), cause=Cause.INPUT))
        return verdict

    @cached_property
    def _stored(self) -> Stored | None:
        return self._evidence.stored_reference(may_be_damaged=self._flags.replacing)

    def _own_base(self, clocks: Collection[str]) -> Base | None:
        if not self._stored:
            return None
        return self._history.base_of(self._stored, self._case, clocks)

    def _base_named(self, ref: str) -> Base:
        if self._flags.bisecting:
            return Base(ref)
        return Base(self._history.merge_base(ref))

    def _pinned_run(self, base: Base) -> Measurement | None:
        """The reference's measurement. For the reference's own base, the times are divided by the recorded factors.

        That estimates what the base commit would have taken when the reference was measured.
        """
        if not self._stored:
            return None
        reference = self._evidence.reference()
        if not reference:
            return None
        run = reference.measurement
        if not base.of_reference:
            return run
        return run._replace(wall=run.wall / base.factor("wall"), cpu=run.cpu / base.factor("cpu"))

    def _decide(self, base: Base, limit: float, clock: Clock) -> RaceResult:
        race = self._races.race(base.commit)
        result = race.decide(base, limit, clock, self._most, self._pinned_run(base))
        if result.decision.outcome == "beyond" and not self._flags.accepting and not self._flags.bisecting:
            return result._replace(functions=race.slower_functions(result))
        return result

    def _new_base(self) -> dict[str, Any]:
        """What a new reference records of its base. Without a commit, the base is found by the measured code."""
        notes: dict[str, Any] = {"workload": self._races.workload()}
        commit = self._history.newest_on_default_branch()
        if commit is None:
            return notes
        if self._races.has_code_of(commit):
            return notes | {"commit": commit}
        limits = dict.fromkeys(self._budget.settled_clocks, SETTLING) | self._budget.relative_limits
        try:
            factors = {clock: self._factor(commit, limit, clock) for clock, limit in limits.items()}
        except NoVerdict:
            return notes
        return notes | {"commit": commit, "factors": factors}

    def _has_code_of_new_base(self, commit: str) -> bool:
        """Whether a race with this commit gives a new reference's factors. If today's code is the same, it has none."""
        newest = self._history.newest_on_default_branch()
        if newest is None or self._races.has_code_of(newest):
            return False
        return self._history.code_at(commit) == self._history.code_at(newest)

    def _factor(self, commit: str, limit: float, clock: Clock) -> float:
        """Today's figure over the commit's; 1 unless they are shown to differ."""
        interval = self._shown.get(clock) or self._races.race(commit).measure(limit, clock, self._most)
        if interval.holds(1):
            return 1.0
        return round(interval.ratio, 5)

    def _settled(self, excused_sleep: float) -> tuple[dict[str, Settled], dict[str, Any]]:
        """Estimates each overrun as the reference's time, by today's ratio to the reference."""
        run, limits = self._evidence.measurement(), self._budget.limits
        overruns = [clock for clock in self._budget.settled_clocks if getattr(run, clock) > getattr(limits, clock)]
        if not overruns:
            if self._budget.reported:
                raise NoVerdict("the reference holds no reported time")
            return {}, {}
        base = self._base_to_settle(overruns)
        pinned = self._pinned_run(base)
        assert pinned
        settled = {}
        for clock in overruns:
            limit = getattr(limits, clock)
            result = self._decide(base, limit / max(getattr(pinned, clock), 1e-6), clock)
            estimate = on_reference(result, pinned)
            if clock == "wall":  # a sleep that both commits have here is still no fault of the processor
                estimate = max(estimate, run.asleep or 0.0) - min(excused_sleep, estimate)
            first, *others = _clauses(result, base, slower=estimate > limit)
            others += [f"{growth.function} ({growth.place}) takes longer" for growth in result.functions]
            settled[str(clock)] = Settled(estimate, (f"raced: {first}", *others))
        if gap := next(self._gaps(base), None):
            raise NoVerdict(gap.what, gap.next_step)
        return settled, {"race": _details(result, base, self._races.race(base.commit))}

    def _base_to_settle(self, clocks: Collection[str]) -> Base:
        """The reference's base. Raises NoVerdict unless it has the code and the workload that were measured."""
        stored, base = self._stored, self._own_base(clocks)
        step = f"measure it again, and commit that with the code: {self._pin} --reference"
        if stored is None or base is None:
            raise NoVerdict("the case has no committed reference", step)
        if base.other_code:
            raise NoVerdict(f"the reference was measured on other code than {base.commit[:7]} has", step)
        if not stored.keys() & {"code", "code_sha256"}:
            raise NoVerdict("the reference doesn't record which code it was measured on", step)
        if "workload" in stored:
            changed = stored["workload"] != self._races.workload()
        else:
            changed = bool(self._races.race(base.commit).changed_inputs)
        if changed:
            raise NoVerdict("the reference was measured on another command or other inputs", step)
        return base

    def _overrun_against(self, ref: str, verdict: Verdict) -> Verdict:
        """Turns `infra` into `over_budget` if today's code is much slower than the base of `--against`."""
        clock = self._budget.wall_clock if self._budget.limits.wall else "cpu"
        try:
            base = self._base_named(ref)
            result = self._decide(base, AGAINST, clock)
        except NoVerdict as obstacle:
            warning = f"--against {ref} settles nothing: {_with_next_step(obstacle)}"
            return verdict._replace(warnings=(*verdict.warnings, warning))
        then = statistics.median(round_.then.figure(clock) for round_ in result.rounds)
        outcome = result.decision.outcome
        conclusion = {
            "inside": "so today's code is not much slower",
            "open": f"and it is too noisy to tell whether today's code takes over {AGAINST} times as long",
            "beyond": f"and today's code {result.decision.interval.ratio:.1f} times as long",
        }[outcome]
        clauses = "; ".join(_clauses(result, base, slower=outcome == "beyond"))
        race = self._races.race(base.commit)
        details = {"race": _details(result, base, race), "against": {"commit": base.commit, "seconds": then}}
        opinion = f"{ref} takes {show_duration(then)} on this machine now, {conclusion}: {clauses}"
        message = "\n".join([str(verdict.message), opinion, *function_lines(result.functions)])
        verdict = _with_details(verdict._replace(message=message), details)
        if outcome != "beyond":
            return verdict
        return verdict._replace(status=Status.OVER_BUDGET, next_step=self._bisect(base))

    def _relative_verdicts(self) -> Iterator[Verdict]:
        """The verdicts of `slower_by` and `larger_by`, against each base that the flags ask for."""
        try:
            if self._flags.against:
                yield from self._race_merge_base(self._flags.against)
            else:
                yield from self._race_reference()
        except NoVerdict as obstacle:
            if self._flags.accepting:
                yield Verdict(warnings=(f"the new reference was not compared with the old: {obstacle}",))
            else:
                yield Verdict(Status.ERROR, str(obstacle), obstacle.next_step, cause=Cause.INPUT)

    def _race_merge_base(self, ref: str) -> Iterator[Verdict]:
        """Races the merge base. The case's own reference bounds what the branch has accepted, and any new case."""
        base = self._base_named(ref)
        if self._flags.bisecting:
            if self._stored and self._stored.get("commit") == base.commit:
                base = base._replace(factors=_slowdowns(self._stored.get("factors", {})))
            yield from self._race_base(base)
            return
        earlier = list(self._history.references_at(base.commit))
        reason = None
        if self._stored and all(stored != self._stored for _, _, stored in earlier):
            reason = self._stored.get("reason")
        if reason:
            own = self._own_base(self._budget.relative_limits)
            if own is None or not self._history.is_ancestor(own.commit, base.commit):
                yield from self._race_reference(reason)  # it was measured on the branch, with all that it accepts
                return
            base = base._replace(factors=_slowdowns(own.factors), lock_files=own.lock_files, reason=reason)
        needs_reference = bool(reason) or self._flags.reference_too
        try:
            yield from self._race_base(base)
        except BaseFails as failure:
            place = self._evidence.reference_file, self._case.id
            if not reason and any((file, case_id) == place for file, case_id, _ in earlier):
                raise
            if not self._stored:
                step = f"give it a reference of its own: {self._pin}; or, {failure.next_step}"
                raise NoVerdict(str(failure), step) from None
            needs_reference = True
        if needs_reference:
            yield from self._race_reference(reason)

    def _race_reference(self, reason: str | None = None) -> Iterator[Verdict]:
        if base := self._own_base(self._budget.relative_limits):
            yield from self._race_base(base._replace(reason=reason))
        elif not self._flags.pinning:  # or no reference could ever be recorded
            yield self._without_a_base()

    def _without_a_base(self) -> Verdict:
        if not self._stored:
            message = "there is nothing to race: the case has no reference"
            step = f"{self._pin}, and commit the pin with the code; or name a commit with --against"
            return Verdict(Status.ERROR, message, step, cause=Cause.PIN, only_pin_differs=True)
        message = "there is nothing to race: the code that the reference measured is not committed yet"
        step = "commit the pin with the code"
        if self._flags.strict:
            return Verdict(Status.ERROR, message, step, cause=Cause.PIN, only_pin_differs=True)
        return Verdict(Status.SKIPPED, f"{message}; {step}", cause=Cause.PIN, only_pin_differs=True)

    def _race_base(self, base: Base) -> Iterator[Verdict]:
        """Races a base, and gives a verdict for each relative limit."""
        race = self._races.race(base.commit)
        gives_factors = self._flags.replacing and self._has_code_of_new_base(base.commit)
        passed = True
        for number, (clock, limit) in enumerate(self._budget.relative_limits.items()):
            if gives_factors:
                race.measure(limit, clock, self._most)  # a factor needs more rounds than a verdict
            result = self._decide(base, limit * base.factor(clock), clock)
            if gives_factors:
                self._shown[clock] = result.decision.interval
            passed &= result.decision.outcome == "inside"
            key = "memory_race" if number else "race"
            details = {key: _details(result, base, race)}
            yield self._verdict_of(result, base, race)._replace(details=details)
        if passed and not self._flags.accepting and not self._flags.bisecting:
            self._evidence.add_unchecked(*self._gaps(base))

    def _verdict_of(self, result: RaceResult, base: Base, race: Race) -> Verdict:
        outcome, allowed = result.decision.outcome, percent(result.limit)
        if outcome == "inside":
            return Verdict()
        first, *others = _clauses(result, base, slower=outcome == "beyond")
        if self._flags.accepting:
            return Verdict(warnings=(f"the new reference accepts this: {'; '.join([first, *others])}",))
        if outcome == "open":
            message = "; ".join([f"too noisy to tell whether it is within {allowed}: {first}", *others])
            step = "run on a quieter machine, or raise `rounds`; --allow-infra lets it pass unproven"
            return Verdict(Status.INFRA, message, step, cause=Cause.INPUT)
        headline = "; ".join([f"{first}, where {allowed} is allowed", *others])
        return self._over_budget([headline, *function_lines(result.functions)], base, race)

    def _over_budget(self, lines: list[str], base: Base, race: Race) -> Verdict:
        """Adds to a lost race where to look."""
        if race.files:
            lines.append(f"files that differ: {', '.join(bounded(race.files, _FILES_SHOWN))}")
        step = f'{self._bisect(base)}; or accept it: {self._pin} --reference --reason "why"'
        return Verdict(Status.OVER_BUDGET, "\n".join(lines), step)

    def _bisect(self, base: Base) -> str:
        """The step that finds the loss. A gain that is lost again shows only against the commit of the reference."""
        good = base.commit
        if self._stored and base.of_reference and min(base.factors.values(), default=1) < 1:
            good = self._history.first_with_reference(self._stored) or good
        bisect = self._evidence.advised("bisect", self._case.address)
        return f"find the commit that made it so: {bisect} --good {good[:7]}"

    def _gaps(self, base: Base) -> Iterator[Unchecked]:
        """What a race with this base can't show."""
        race, name = self._races.race(base.commit), base.commit[:7]
        if base.other_code and not self._flags.replacing:
            yield Unchecked(
                f"no commit holds the code that the reference measured, so {name}, which may be slower, was raced",
                f"measure it again, and commit that with the code: {self._pin} --reference",
            )
        if files := race.shared_dependencies(base):
            yield Unchecked(
                f"{', '.join(bounded(files, 3))} changed since {name}, but both sides of the race use the same "
                "installed packages",
                "have `setup` in the project's settings install each side's own; or accept the change unraced: "
                f'{self._pin} --reference --reason "why"',
            )
        if gap := race.shared_program():
            yield gap


def _with_details(verdict: Verdict, details: dict[str, Any]) -> Verdict:
    return verdict._replace(details={**verdict.details, **details})


def _slowdowns(factors: Any) -> dict[str, float]:
    """The factors that loosen a limit."""
    return {clock: factor for clock, factor in factors.items() if factor > 1}


def _worse(first: Verdict, second: Verdict) -> Verdict:
    """One verdict of two: the worse status, with the messages of both."""
    milder, worse = sorted((first, second), key=lambda verdict: _MILDEST_FIRST.index(verdict.status))
    return worse._replace(
        message="\n".join(dict.fromkeys(filter(None, [worse.message, milder.message]))) or None,
        details={**milder.details, **worse.details},
        pinned=first.pinned,
        warnings=(*first.warnings, *second.warnings),
        only_pin_differs=worse.only_pin_differs and milder.status is Status.PASS,
    )


def _clauses(result: RaceResult, base: Base, *, slower: bool) -> list[str]:
    clauses = [summary(result.decision, result.commit[:7], result.clock)]
    if slower:
        clauses += causes(result.rounds, result.decision, result.clock)
    if base.factor(result.clock) != 1:
        clauses.append(
            f"the limit counts from the reference, which is {change(base.factor(result.clock), result.clock)}"
        )
    if base.reason:
        clauses.append(f'the branch has accepted a new reference: "{base.reason}"')
    if result.turns:
        clauses.append(f"the runs took turns, since {result.turns}")
    return clauses


def _details(result: RaceResult, base: Base, race: Race) -> dict[str, Any]:
    alone = decide([round_._replace(shared=None) for round_ in result.rounds], result.limit, result.clock)
    return {
        "commit": result.commit,
        **_rounded(result.decision.interval),
        "alone": _rounded(alone.interval),
        "rounds": len(result.rounds),
        "limit": round(result.limit, 5),
        "factor": base.factor(result.clock),
        "ratios": [round(ratio, 5) for ratio in result.decision.ratios],
        "files": race.files[:_FILES_REPORTED],
        "profile": [growth._asdict() for growth in result.functions],
        "summary": "; ".join(_clauses(result, base, slower=False)),
    }


def _rounded(interval: Interval) -> dict[str, float]:
    return {name: round(value, 5) for name, value in interval._asdict().items()}


def _with_next_step(obstacle: NoVerdict) -> str:
    if obstacle.next_step:
        return f"{obstacle}; {obstacle.next_step}"
    return str(obstacle)
