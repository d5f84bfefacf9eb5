"""`--against REF`: the same budget at another commit, on this machine, now. It can convict, and never excuses."""

from lanerunner.engine.engine import EngineResult
from lanerunner.errors import Interrupted, LanerunnerError
from lanerunner.model import CaseResult, LaneResult, Project, Status
from lanerunner.units import show_duration
from lanerunner.vcs import git, trees
from lanerunner.workflows.scratch_run import SetupFailed, move_to, results_in

SLOWER = 1.25


class Baseline:
    def __init__(self, project: Project, ref: str) -> None:
        self._project, self._ref = project, ref
        self._commit = git.commit_of(project.root, ref)

    def settle(self, outcome: EngineResult) -> EngineResult:
        try:
            return outcome._replace(lanes=tuple(map(self._settle_lane, outcome.lanes)))
        except Interrupted as interrupt:
            return outcome._replace(interrupt=interrupt)

    def _settle_lane(self, lane: LaneResult) -> LaneResult:
        excused = {case.case_id for case in lane.cases if case.status is Status.INFRA}
        if not excused:
            return lane
        try:
            with trees.scratch_tree(self._project, self._commit) as tree:
                move_to(tree, self._project, self._commit, lane.lane)
                before, trouble = results_in(tree, lane.lane, excused), "the case has no time there"
        except (LanerunnerError, OSError) as error:  # today's verdicts stand; what `setup` printed may hold a secret
            before, trouble = {}, "its setup command failed" if isinstance(error, SetupFailed) else str(error)
        cases = (
            self._compare(case, before.get(case.case_id), trouble) if case.case_id in excused else case
            for case in lane.cases
        )
        return lane._replace(cases=tuple(cases))

    def _compare(self, today: CaseResult, before: CaseResult | None, trouble: str) -> CaseResult:
        if before is None or "reported" not in before.details:
            why = f"the case is {before.status} there" if before else trouble
            return today._replace(warnings=(*today.warnings, f"--against {self._ref} settles nothing: {why}"))
        now, then = _time(today), max(_time(before), 1e-6)
        details = {**today.details, "against": {"commit": self._commit, "seconds": then}}
        message = f"{today.divergence}\n{self._ref} takes {show_duration(then)} on this machine now"
        if now <= SLOWER * then:
            return today._replace(details=details, divergence=f"{message}, so today's code is not much slower")
        return today._replace(
            status=Status.OVER_BUDGET,
            details=details,
            divergence=f"{message}, and today's code {now / then:.1f} times as long",
            next_step=f"see what changed since {self._ref}: git diff {self._ref}",
        )


def _time(case: CaseResult) -> float:
    """The figure that the budget holds."""
    details = case.details
    if details["reported"] is not None:
        return float(details["reported"])
    return float(details["measurement"]["wall" if "wall_ms" in details else "cpu"])
