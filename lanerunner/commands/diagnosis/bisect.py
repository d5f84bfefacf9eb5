"""`bisect`: the first commit that turns a case red, found by git in a scratch tree."""

import os
import re
from collections.abc import Callable, Collection
from typing import Literal, NamedTuple

from lanerunner.checks.case_files import case_files
from lanerunner.checks.common.base import Verdict
from lanerunner.checks.registry import check_named
from lanerunner.commands.diagnosis.row_errors import row_errors
from lanerunner.commands.scratch_run import lanes_at, results_in, setup_hint
from lanerunner.commands.selection import select
from lanerunner.engine import judging
from lanerunner.engine.engine import Options
from lanerunner.engine.evidence import CaseEvidence
from lanerunner.engine.race_runs import INPUTS
from lanerunner.engine.races import racing
from lanerunner.errors import LanerunnerError, Refusal, SpecError, headline
from lanerunner.files.places import Places
from lanerunner.model import CaseResult, Cause, Lane, Project, RaceFlags, Status
from lanerunner.process.scratch import own_temp_folder, scratch_folder
from lanerunner.trees import clones, git
from lanerunner.trees.scratch_trees import ScratchTree
from lanerunner.trees.trees import SetupFailed

_RED = (Status.REGRESSION, Status.OVER_BUDGET)
_EXCUSED = (Status.INFRA, Cause.CHECK)


class Step(NamedTuple):
    commit: str
    subject: str
    verdict: Literal["good", "bad", "skip"]
    why: str
    red: tuple[CaseResult, ...] = ()
    note: str = ""
    """One line: why it is skipped, or else what its races with the good end showed."""


class _RowCrashes:
    """Takes a failure for a crash if rows raised an error that none raises at the good end."""

    def __init__(self) -> None:
        self.errors: dict[str, set[str]] = {}
        self.usual: dict[str, set[str]] = {}

    def judge(self, evidence: CaseEvidence) -> Verdict:
        assert evidence.executions
        verdict = judging.judge(evidence)
        name = evidence.task.case.id
        errors = row_errors(evidence.executions, evidence.task)
        self.errors[name] = errors
        if errors - self.usual.get(name, errors):
            return verdict._replace(cause=Cause.CRASH)
        return verdict


def bisect(project: Project, name: str, good: str, bad: str, tell: Callable[[Step], None]) -> Step:
    """Finds the first red commit. It follows only the cases that are red at the bad end."""
    selected, *others = select(project, [name])
    if others:
        raise LanerunnerError(
            f"{name} matches {len(others) + 1} lanes, and bisect follows one: {selected.lane.name}, say"
        )
    lane = selected.lane
    ids = [case.id for case in selected.cases]
    ends = git.commit_of(project.root, good), git.commit_of(project.root, bad)
    connected = git.is_ancestor(project.root, *ends)
    if git.history_is_cut(project.root, *ends) or (not connected and git.shallow(project.root)):
        raise LanerunnerError(
            f"this is a shallow clone, and it lacks commits between {good} and {bad}", "git fetch --unshallow"
        )
    if not connected:
        raise LanerunnerError(f"{good} is not an ancestor of {bad}, so no line of commits leads from one to the other")
    with (
        scratch_folder(own_temp_folder() / "trees") as top,  # git keeps its search where no command runs
        racing(project, Options(), RaceFlags(against=ends[0], bisecting=True)) as options,
    ):
        clones.clone_head(git.top_of(project.root), top)
        steps: dict[str, Step] = {}
        crashes = _RowCrashes()

        def judge(commit: str, ids: Collection[str], may_crash: Collection[str]) -> Step:
            subject = git.git(top, "log", "-1", "--no-show-signature", "--format=%s", commit)
            try:
                with lanes_at(project, commit, [lane.name]) as tree:
                    _give_inputs(tree, lane, ids)
                    results = results_in(tree, lane.name, ids, options._replace(judge=crashes.judge))
                step = _step(commit, subject, results, ids, may_crash)
            except SetupFailed as failure:
                step = Step(commit, subject, "skip", str(failure), note=failure.summary)
            except SpecError as failure:
                step = _skipped(commit, subject, str(failure))
            steps[commit] = step
            tell(step)
            return step

        last = judge(ends[1], ids, ids)
        red = [case.case_id for case in last.red]
        crashed = [case.case_id for case in last.red if case.cause is Cause.CRASH]
        at_the_bad_end = dict(crashes.errors)
        if last.verdict == "good":
            raise LanerunnerError(
                f"{name} is green at {bad}; if it is red in your checkout, the cause is not committed"
            )
        if last.verdict == "skip":
            raise LanerunnerError(f"{name} has no verdict at {bad}: {last.why}\n{setup_hint(project)}")
        first = judge(ends[0], red, crashed)
        if first.verdict != "good":
            raise LanerunnerError(
                f"{name} is not green at {good}: {first.why}\ngive another --good; {setup_hint(project)}"
            )
        crashes.usual = dict(crashes.errors)
        crashed += [case for case in red if at_the_bad_end.get(case, set()) - crashes.usual.get(case, set())]
        said = git.call(top, "bisect", "start", "--no-checkout", ends[1], ends[0])
        while not (culprit := re.search(rb"(?m)^([0-9a-f]{40,64}) is the first '?bad'? commit", said.stdout)):
            if said.returncode:
                raise _undecided(said.stdout + said.stderr, steps)
            step = judge(git.commit_of(top, "BISECT_HEAD"), red, crashed)
            said = git.call(top, "bisect", step.verdict, step.commit)
        return steps[culprit[1].decode()]


def _give_inputs(tree: ScratchTree, lane: Lane, ids: Collection[str]) -> None:
    """Puts today's inputs in place of the commit's, for the cases that may race."""
    for case in lane.cases:
        if case.id in ids and check_named(case.check).measured:
            for project, move in ((tree.project, tree.discard), (tree.checkout, tree.replace)):
                places = Places.of(str(project.root), lane.folder, case.item, lane.variant)
                move([os.path.relpath(file, project.root) for file in case_files(lane, case, places, INPUTS)])


def _ratio(results: dict[str, CaseResult]) -> str:
    races = (case.details.get(key) for case in results.values() for key in ("race", "memory_race"))
    return ", ".join(race["summary"] for race in races if race)


def _undecided(said: bytes, steps: dict[str, Step]) -> LanerunnerError:
    text = said.decode(errors="replace")
    suspects = [step for step in steps.values() if re.search(f"(?m)^{step.commit}$", text)]
    if not suspects:
        return git.GitError(f"git bisect: {text.strip()}")
    lines = "".join(f"\n  {step.commit} {step.subject}" for step in suspects)
    return Refusal(
        f"commits with no verdict hide the first red one; it is one of:{lines}",
        "read those commits, or mend what keeps them from running, with `setup` for instance",
    )


def _step(
    commit: str, subject: str, results: dict[str, CaseResult], ids: Collection[str], may_crash: Collection[str]
) -> Step:
    """Judges a commit as good, bad or to be skipped, by its cases' results.

    `infra` is good if the machine explains an overrun. A race that was too noisy is skipped, and so is a crash that the
    bad end lacks.
    """
    judged = [results[name] for name in ids if name in results]
    red = [
        case for case in judged if case.status in _RED and (case.cause is not Cause.CRASH or case.case_id in may_crash)
    ]
    if red:
        return Step(commit, subject, "bad", f"{red[0].case_id}: {red[0].divergence}", tuple(red), _ratio(results))
    if not judged:
        return _skipped(commit, subject, "the case has no item here")
    for case in judged:
        if case.status is not Status.PASS and (case.status, case.cause) != _EXCUSED:
            return _skipped(commit, subject, f"{case.case_id}: {case.divergence}")
    return Step(commit, subject, "good", "", note=_ratio(results))


def _skipped(commit: str, subject: str, why: str) -> Step:
    return Step(commit, subject, "skip", why, note=headline(why))
