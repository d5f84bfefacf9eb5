"""What `verify` judges: a fresh checkout of HEAD, where no ignored or uncommitted file can help."""

import os
import shlex
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from lanerunner.checks.case_files import lane_reads
from lanerunner.checks.common.reads import Use
from lanerunner.commands.release.verify import Request, Verification, verify_lanes
from lanerunner.commands.run import building_first, setup_problem, with_problems
from lanerunner.commands.scratch_run import add_own_needles, seen_from_checkout, take_own_settings
from lanerunner.commands.selection import default_lanes, lanes_of, select
from lanerunner.data.views.show import listed
from lanerunner.engine.engine import Listener, Options
from lanerunner.files.blob import Blob
from lanerunner.files.stamps import Stamps, stamp, stamps_of
from lanerunner.model import Lane, Location, Problem, Project, Report
from lanerunner.spec.non_lanes import non_lanes
from lanerunner.trees import git
from lanerunner.trees.scratch_trees import ScratchTree, at_commit
from lanerunner.trees.snapshot import Snapshot
from lanerunner.trees.trees import SetupFailed


def verify(
    project: Project, names: Sequence[str], request: Request, options: Options, listener: Listener | None = None
) -> Verification:
    """Judges HEAD. Unless the request is `fresh`, a dirty checkout is judged in place, and never vouched for."""
    if request.fresh:
        commit = git.commit_of(project.root, "HEAD")
        dirty = _uncommitted(Snapshot.take(project.root), request.own_files)
        verification = _verify_commit(project, commit, names, request, options, listener)
        report = verification.report
        if dirty:
            note = listed("--fresh judges HEAD, and not these uncommitted changes:", dirty)
            report = report._replace(warnings=(*report.warnings, note))
        return verification._replace(report=report)
    refusals = []
    if not request.static and (request.attest or not request.allow_dirty):
        commit_or_refusal = _clean_commit(project, request)
        if isinstance(commit_or_refusal, str):
            return _verify_commit(project, commit_or_refusal, names, request, options, listener)
        refusals.append(commit_or_refusal)
    try:
        with building_first(project, options, lambda: [] if request.static else select(project, names)) as options:
            verification = verify_lanes(project, names, request, options, listener)
    except SetupFailed as failure:
        verification = Verification(Report(1, (), (setup_problem(project, failure),)))
    return verification._replace(report=with_problems(verification.report, refusals))


def _uncommitted(snapshot: Snapshot, own_files: Collection[Path]) -> list[str]:
    return [name for name in snapshot.uncommitted if snapshot.top / name not in own_files]


def _clean_commit(project: Project, request: Request) -> str | Problem:
    """The commit that is checked out, if the tree is clean; otherwise the problem that makes it count as dirty."""

    def refusal(message: str, step: str) -> Problem:
        other_way = "a dirty tree is never attested" if request.attest else "or pass --allow-dirty"
        return Problem(None, message, Location(project.lanes), f"{step}; {other_way}")

    if request.allow_dirty:
        return refusal("--allow-dirty judges the working tree, which counts as dirty", "leave out --allow-dirty")
    try:
        snapshot = Snapshot.take(project.root)
    except git.GitError as error:
        step = "mend what git says" if git.in_repository(project.root) else "commit it"
        return refusal(f"the tree counts as dirty, since git can't vouch for it: {error}", step)
    if dirty := _uncommitted(snapshot, request.own_files):
        message = listed("the tree is dirty, so what is verified is not what would be tagged; uncommitted:", dirty)
        return refusal(message, "commit or remove those files, list them in .gitignore, or judge HEAD with --fresh")
    return snapshot.commit or refusal("the tree counts as dirty: it has no commit yet", "commit it")


def _verify_commit(
    project: Project, commit: str, names: Sequence[str], request: Request, options: Options, listener: Listener | None
) -> Verification:
    with at_commit(project, commit, fetch_all=True) as tree:
        unsound = list(_missing_submodules(tree))
        stamps = _stamps_of_tracked_files(tree)
        try:
            take_own_settings(tree)
            if not request.static:
                tree.prepare(names_checkout=False)
            needles = add_own_needles(tree, names)
        except SetupFailed as failure:
            verification = Verification(Report(1, (), (setup_problem(tree.project, failure),)))
        else:
            borrowed = _borrowed(tree, needles)
            options = options._replace(tree=tree, records_in=project)
            verification = verify_lanes(tree.project, names, request, options, listener)._replace(borrowed=borrowed)
            unsound += _oracles_outside(tree, default_lanes(lanes_of(tree.project, names), names))
            if _may_be_written(stamps):
                unsound += _changed_files(tree, commit)
        if not names:  # git leaves out a folder that it can't read
            problems = non_lanes(project).problems
            unsound += [problem for problem in problems if not os.access(project.root / problem.location.file, os.R_OK)]
        report = _with_steps(project, with_problems(verification.report, unsound), request)
        report = seen_from_checkout(report, tree, request.own_files)
    if unsound:
        return verification._replace(report=report, commit=None)
    return verification._replace(report=report, commit=commit)


def _missing_submodules(tree: ScratchTree) -> Iterator[Problem]:
    for why in tree.missing:
        yield Problem(None, why, Location(tree.project.lanes), "git submodule update --init --recursive")


def _borrowed(tree: ScratchTree, needles: Collection[str]) -> dict[str, str | None]:
    """The digest of each borrowed file as the tree has it, and None for a folder. Needles may be secret."""
    digests: dict[str, str | None] = {}
    secret = set(map(os.path.realpath, needles))
    for path in tree.borrowed:
        name = os.path.relpath(path, tree.checkout.root)
        copy = tree.top / os.path.relpath(path, tree.source)
        if copy.is_dir():
            digests[f"{name}/"] = None
        elif copy.is_file() and os.path.realpath(path) not in secret:
            digests[name] = Blob(str(copy)).sha256()
    return digests


def _oracles_outside(tree: ScratchTree, lanes: Sequence[Lane]) -> Iterator[Problem]:
    """Yields a problem for each lane with oracles that a tag wouldn't hold. Needles may be secret, and are exempt."""
    for lane in lanes:
        files: dict[Use, set[str]] = {Use.ORACLE: set(), Use.NEEDLES: set()}
        for use, reach in lane_reads(tree.project, lane, set(files)):
            files[use].update(reach.existing())
        outside = [file for file in files[Use.ORACLE] - files[Use.NEEDLES] if not _is_inside(file, tree)]
        if outside:
            names = sorted(tree.moved(file).removeprefix(f"{tree.project.root}/") for file in outside)
            message = listed("the tree counts as dirty: these oracles lie outside the repository:", names)
            yield Problem(lane.name, message, Location(lane.spec_file), "commit the files themselves")


def _is_inside(file: str, tree: ScratchTree) -> bool:
    return Path(tree.moved(file)).resolve().is_relative_to(tree.top)


def _stamps_of_tracked_files(tree: ScratchTree) -> Stamps | None:
    """The stamps of the tracked files. None if stamps could miss a change: with submodules, or a broken link."""
    if (tree.top / ".gitmodules").exists():
        return None
    top = str(tree.top)
    try:
        return stamps_of(f"{top}/{name}" for name in git.git(tree.top, "ls-files", "-z").split("\0")[:-1])
    except OSError:
        return None


def _may_be_written(stamps: Stamps | None) -> bool:
    """Whether any of the files may have been written. This spares `git diff`, which reads all of a new checkout."""
    try:
        return stamps is None or any(stamp(path) != before for path, before in stamps.items())
    except OSError:
        return True


def _changed_files(tree: ScratchTree, commit: str) -> Iterator[Problem]:
    """Yields a problem if the run changed committed files: later cases then judged something other than the commit."""
    try:
        names = git.git(tree.top, "diff", "-z", "--name-only", "--ignore-submodules=untracked", commit, "--")
    except git.GitError as error:
        message = f"git can't tell whether the run changed committed files: {error}"
        yield Problem(None, message, Location(tree.project.lanes), "have the commands leave .git alone")
        return
    changed = [name for name in names.split("\0")[:-1] if tree.top / name not in tree.relinked]
    if changed:
        message = listed("the tree became dirty during the run; these committed files changed:", changed)
        step = "have runs write to $LANE_OUT; if `setup` or `build` changes these files, commit what it makes of them"
        yield Problem(None, message, Location(tree.project.lanes), step)


def _with_steps(project: Project, report: Report, request: Request) -> Report:
    """Advises `verify` for each red case that has no next step: a `run` in the checkout may well be green."""
    command = project.advised("verify")
    if request.fresh:
        command += " --fresh"
    lanes = []
    for lane in report.lanes:
        step = f"mend it, commit, then: {command} {shlex.quote(lane.lane)}"
        cases = []
        for case in lane.cases:
            if case.status.red and not case.next_step:
                cases.append(case._replace(next_step=step))
            else:
                cases.append(case)
        lanes.append(lane._replace(cases=tuple(cases)))
    return report._replace(lanes=tuple(lanes))
