"""`bisect`: the first commit that turns a case red, found by git in a scratch work tree."""

import re
from collections.abc import Callable
from typing import Literal, NamedTuple

from lanerunner.errors import LanerunnerError, Refusal, SpecError
from lanerunner.model import CaseResult, Project, Status
from lanerunner.vcs import git, trees
from lanerunner.workflows.scratch_run import SetupFailed, move_to, results_in, setup_hint
from lanerunner.workflows.secrecy import hider
from lanerunner.workflows.selection import select

_RED = (Status.REGRESSION, Status.OVER_BUDGET)


class Step(NamedTuple):
    commit: str
    subject: str
    verdict: Literal["good", "bad", "skip"]
    why: str
    red: tuple[str, ...] = ()


def bisect(project: Project, name: str, good: str, bad: str, tell: Callable[[Step], None]) -> Step:
    """Only the cases that are red at the bad end are followed, so that one without a verdict there hides no other."""
    [(lane, cases, _)] = select(project, [name])
    ends = git.commit_of(project.root, good), git.commit_of(project.root, bad)
    if git.call(project.root, "merge-base", "--is-ancestor", *ends).returncode:
        raise LanerunnerError(f"{good} is not an ancestor of {bad}, so no line of commits leads from one to the other")
    with trees.scratch_tree(project, ends[1]) as tree:
        top, hide = git.top_of(tree.root), hider(project, lane)
        steps: dict[str, Step] = {}

        def judge(commit: str, ids: tuple[str, ...]) -> Step:
            subject = hide(git.git(top, "log", "-1", "--no-show-signature", "--format=%s", commit))
            try:
                move_to(tree, project, commit, lane.name)
                step = _step(commit, subject, ids, results_in(tree, lane.name, ids))
            except (SetupFailed, SpecError) as failure:
                step = Step(commit, subject, "skip", str(failure))
            steps[commit] = step._replace(why=hide(step.why))
            tell(steps[commit])
            return steps[commit]

        last = judge(ends[1], tuple(case.id for case in cases))
        if last.verdict == "good":
            raise LanerunnerError(
                f"{name} is green at {bad}; if it is red in your checkout, the cause is not committed"
            )
        if last.verdict == "skip":
            raise LanerunnerError(f"{name} has no verdict at {bad}: {last.why}\n{setup_hint(project)}")
        if (first := judge(ends[0], last.red)).verdict != "good":
            raise LanerunnerError(
                f"{name} is not green at {good}: {first.why}\ngive another --good; {setup_hint(project)}"
            )
        said = git.call(top, "bisect", "start", "--no-checkout", ends[1], ends[0])
        while not (found := re.search(rb"(?m)^([0-9a-f]{40,64}) is the first '?bad'? commit", said.stdout)):
            if said.returncode:
                raise _undecided(said.stdout + said.stderr, steps)
            step = judge(git.commit_of(top, "BISECT_HEAD"), last.red)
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


def _step(commit: str, subject: str, ids: tuple[str, ...], results: dict[str, CaseResult]) -> Step:
    """`infra` is good: the machine explains it, not the commit."""
    judged = [results[name] for name in ids if name in results]
    if red := [case for case in judged if case.status in _RED]:
        return Step(
            commit, subject, "bad", f"{red[0].case_id}: {red[0].divergence}", tuple(case.case_id for case in red)
        )
    if unjudged := [case for case in judged if case.status in (Status.ERROR, Status.SKIPPED)]:
        return Step(commit, subject, "skip", f"{unjudged[0].case_id}: {unjudged[0].divergence}")
    return Step(commit, subject, "good", "") if judged else Step(commit, subject, "skip", "the case has no item here")
