"""`bisect`: the first commit that turns a case red, found by git in a scratch tree."""

import re
from collections.abc import Callable, Collection
from typing import Literal, NamedTuple

from lanerunner.checks.common.base import Verdict
from lanerunner.engine import judging
from lanerunner.engine.engine import Options
from lanerunner.engine.evidence import CaseEvidence
from lanerunner.errors import LanerunnerError, Refusal, SpecError
from lanerunner.model import CaseResult, Cause, Project, Status
from lanerunner.vcs import borrowing, git, trees
from lanerunner.workflows.diagnosis.hidden_crashes import signs_in
from lanerunner.workflows.diagnosis.races import racing
from lanerunner.workflows.scratch_run import SetupFailed, move_to, results_in, setup_hint
from lanerunner.workflows.secrecy import hider
from lanerunner.workflows.selection import select

_RED = (Status.REGRESSION, Status.OVER_BUDGET)
_EXCUSED = (Status.INFRA, Cause.CHECK)


class Step(NamedTuple):
    commit: str
    subject: str
    verdict: Literal["good", "bad", "skip"]
    why: str
    red: tuple[CaseResult, ...] = ()


class _HiddenCrashes:
    """Takes a failure for a crash if rows raised, or a part of a pipeline died, as none does at the good end."""

    def __init__(self) -> None:
        self.signs: dict[str, set[str]] = {}
        self.usual: dict[str, set[str]] = {}

    def judge(self, evidence: CaseEvidence) -> Verdict:
        assert evidence.executions
        verdict, name = judging.judge(evidence), evidence.task.case.id
        self.signs[name] = signs = signs_in(evidence.executions, evidence.task)
        return verdict._replace(cause=Cause.CRASH) if signs - self.usual.get(name, signs) else verdict


def bisect(project: Project, name: str, good: str, bad: str, tell: Callable[[Step], None]) -> Step:
    """Only the cases that are red at the bad end are followed, so that one without a verdict there hides no other."""
    selected, *others = select(project, [name])
    if others:
        raise LanerunnerError(
            f"{name} matches {len(others) + 1} lanes, and bisect follows one: {selected.lane.name}, say"
        )
    lane, ids = selected.lane, [case.id for case in selected.cases]
    ends = git.commit_of(project.root, good), git.commit_of(project.root, bad)
    connected = git.is_ancestor(project.root, *ends)
    if git.history_is_cut(project.root, *ends) or (not connected and git.shallow(project.root)):
        raise LanerunnerError(
            f"this is a shallow clone, and it lacks commits between {good} and {bad}\nnext: git fetch --unshallow"
        )
    if not connected:
        raise LanerunnerError(f"{good} is not an ancestor of {bad}, so no line of commits leads from one to the other")
    with (
        trees.scratch_tree(project, ends[1]) as tree,
        trees.scratch_tree(project, None) as search,
        racing(project, Options()) as options,
    ):
        top, hide = search.root, hider(project, lane)  # git keeps its search where no command runs
        borrowing.borrow_head(git.top_of(project.root), top)
        steps: dict[str, Step] = {}
        crashes = _HiddenCrashes()

        def judge(commit: str, ids: Collection[str], may_crash: Collection[str]) -> Step:
            subject = hide(git.git(top, "log", "-1", "--no-show-signature", "--format=%s", commit))
            try:
                move_to(tree, project, commit, lane.name)
                results = results_in(tree, lane.name, ids, options._replace(judge=crashes.judge))
                step = _step(commit, subject, results, ids, may_crash)
            except (SetupFailed, SpecError) as failure:
                step = Step(commit, subject, "skip", str(failure))
            steps[commit] = step._replace(why=hide(step.why))
            tell(steps[commit])
            return steps[commit]

        last = judge(ends[1], ids, ids)
        red = [case.case_id for case in last.red]
        crashed = [case.case_id for case in last.red if case.cause is Cause.CRASH]
        at_the_bad_end = dict(crashes.signs)
        if last.verdict == "good":
            raise LanerunnerError(
                f"{name} is green at {bad}; if it is red in your checkout, the cause is not committed"
            )
        if last.verdict == "skip":
            raise LanerunnerError(f"{name} has no verdict at {bad}: {last.why}\n{setup_hint(project)}")
        if (first := judge(ends[0], red, crashed)).verdict != "good":
            raise LanerunnerError(
                f"{name} is not green at {good}: {first.why}\ngive another --good; {setup_hint(project)}"
            )
        crashes.usual = dict(crashes.signs)
        crashed += [case for case in red if at_the_bad_end.get(case, set()) - crashes.usual.get(case, set())]
        said = git.call(top, "bisect", "start", "--no-checkout", ends[1], ends[0])
        while not (found := re.search(rb"(?m)^([0-9a-f]{40,64}) is the first '?bad'? commit", said.stdout)):
            if said.returncode:
                raise _undecided(said.stdout + said.stderr, steps)
            step = judge(git.commit_of(top, "BISECT_HEAD"), red, crashed)
            said = git.call(top, "bisect", step.verdict, step.commit)
        return steps[found[1].decode()]


def _undecided(said: bytes, steps: dict[str, Step]) -> LanerunnerError:
    text = said.decode(errors="replace")
    suspects = [step for step in steps.values() if re.search(f"(?m)^{step.commit}$", text)]
    if not suspects:
        return git.GitError(f"git bisect: {text.strip()}")
    lines = "".join(f"  {step.commit} {step.subject}\n" for step in suspects)
    return Refusal(
        f"commits with no verdict hide the first red one; it is one of:\n{lines}"
        "next: read those commits, or mend what keeps them from running, with `setup` for instance"
    )


def _step(
    commit: str, subject: str, results: dict[str, CaseResult], ids: Collection[str], may_crash: Collection[str]
) -> Step:
    """`infra` is good where the machine explains an overrun, and no verdict where a race was too noisy.

    A crash that the bad end lacks hides the verdict.
    """
    judged = [results[name] for name in ids if name in results]
    red = [
        case for case in judged if case.status in _RED and (case.cause is not Cause.CRASH or case.case_id in may_crash)
    ]
    if red:
        return Step(commit, subject, "bad", f"{red[0].case_id}: {red[0].divergence}", tuple(red))
    if unjudged := [
        case for case in judged if case.status is not Status.PASS and (case.status, case.cause) != _EXCUSED
    ]:
        return Step(commit, subject, "skip", f"{unjudged[0].case_id}: {unjudged[0].divergence}")
    return Step(commit, subject, "good", "") if judged else Step(commit, subject, "skip", "the case has no item here")
