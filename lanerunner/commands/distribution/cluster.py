"""`--scheduler ADDRESS`: each lane as one task on a Dask cluster whose workers hold the same commit."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

from lanerunner.checks.common.base import Verdict
from lanerunner.commands.distribution.shards import fingerprint
from lanerunner.commands.run import summed_up
from lanerunner.commands.selection import select, with_lanes_spelled_out
from lanerunner.data.views.show import listed
from lanerunner.engine.engine import EngineResult, Listener, Options
from lanerunner.engine.lane_state import result_of
from lanerunner.engine.plan import Selected
from lanerunner.errors import Interrupted, LanerunnerError, install_step
from lanerunner.files.disk import make_ignored
from lanerunner.files.globs import NEVER_MATCHED
from lanerunner.model import Cause, Lane, LaneResult, Problem, Project, Report, Status
from lanerunner.process.scratch import locked, own_temp_folder
from lanerunner.reports import json_report
from lanerunner.spec.project import find_project, load_project, spec_files, with_variant
from lanerunner.state.last_run import CaseRun, LastRun
from lanerunner.trees import git
from lanerunner.trees.snapshot import Snapshot
from lanerunner.version import __version__

PATIENCE = 30.0
"""Seconds to wait for the scheduler, and for a cluster that has no worker."""

Ended = tuple[LaneResult, Sequence[Problem]]


class Order(NamedTuple):
    """What a worker is to run, and what it must hold to be allowed to."""

    lane: str
    names: Sequence[str]
    tags: Sequence[str]
    flags: Sequence[str]
    variant: str | None
    root: str
    commit: str
    untracked: Mapping[str, str]
    """The entries of the client's untracked files, as a snapshot has them."""
    fingerprint: str
    typed_root: str | None = None
    """The `--root` that the client's next steps need."""
    version: str = __version__


def run_on_cluster(
    project: Project,
    address: str,
    names: Sequence[str],
    tags: Sequence[str],
    options: Options,
    listener: Listener,
    *,
    allow_infra: bool,
    keep: Callable[[Lane], bool] | None = None,
    own_files: Collection[Path] = (),
) -> Report:
    """Runs each selected lane on a worker. `own_files` are this command's reports, which no worker needs."""
    began = time.monotonic()
    names = with_lanes_spelled_out(project, names)
    selection = select(project, names, tags, keep)
    commit = _clean_commit(project)
    untracked = _untracked(project, own_files)
    flags = _flags(options)
    orders = []
    for selected in selection:
        lane = selected.lane
        order = Order(
            lane=lane.name,
            names=[name for name in names if name.partition(":")[0] == lane.name] or [lane.name],
            tags=tags,
            flags=flags,
            variant=lane.variant,
            root=str(project.root),
            commit=commit,
            untracked=untracked,
            fingerprint=fingerprint([selected]),
            typed_root=project.typed_root,
        )
        orders.append(order)

    results: dict[str, Ended] = {}
    interrupt = None
    with _connect(address) as client:
        if orders and untracked:
            _require_untracked_files(client, orders[0])
        _forget_last_runs(project, selection)
        futures = [client.submit(work, order, pure=False) for order in orders]
        try:
            for selected, result in _collect(client, dict(zip(futures, selection, strict=True))):
                results[selected.lane.name] = result
                _record(project, selected, result[0])
                by_id = {case.case_id: case for case in result[0].cases}
                for case in selected.cases:
                    listener.finished(case, by_id[case.id])
        except Interrupted as signal:
            interrupt = signal
    ended = [
        results.get(selected.lane.name) or _lost(selected, "interrupted before it had a verdict", Cause.INTERRUPT)
        for selected in selection
    ]
    outcome = EngineResult(tuple(lane for lane, _ in ended), {}, interrupt)
    problems = [problem for _, lane_problems in ended for problem in lane_problems]
    return summed_up(outcome, problems, began, allow_infra=allow_infra)


def _flags(options: Options) -> list[str]:
    flags = []
    if options.strict:
        flags.append("--strict")
    if options.reuse:
        flags.append("--reuse")
    if options.jobs:
        flags.append(f"--jobs={options.jobs}")
    return flags


def _forget_last_runs(project: Project, selection: Sequence[Selected]) -> None:
    """Until its lane ends, each selected case counts as never run."""
    with suppress(OSError):
        make_ignored(project.state)
    for selected in selection:
        running = {case.id for case in selected.cases}
        LastRun(project, selected.store.name).forget(running, {case.id for case in selected.lane.cases})


def _record(project: Project, selected: Selected, result: LaneResult) -> None:
    """Records the verdicts for `run --failed`, unless a worker that shares this checkout has. Outputs stay with it."""
    last = LastRun(project, selected.store.name)
    recorded = last.read().cases
    runs = [CaseRun.of(case)._replace(kept=()) for case in result.cases]
    if any(run.case_id not in recorded or recorded[run.case_id].status != run.status for run in runs):
        last.record(runs, {case.id for case in selected.lane.cases})


def _clean_commit(project: Project) -> str:
    """The commit that is checked out, if no tracked file differs from it."""
    commit = git.head(project.root)
    if commit is None:
        raise LanerunnerError(f"{project.root} is not a git checkout, so its commit can't be compared")
    changed = list(Snapshot.take(project.root, untracked=False).uncommitted)
    if changed:
        path = git.top_of(project.root) / changed[0]
        raise LanerunnerError(f"{path} has uncommitted changes, and a cluster runs only what is committed")
    return commit


def _untracked(project: Project, own_files: Collection[Path] = ()) -> dict[str, str]:
    """The entries of the files that a clean commit lacks, but for Python's bytecode."""
    snapshot = Snapshot.take(project.root)
    return {
        name: entry
        for name, entry in snapshot.uncommitted.items()
        if snapshot.top / name not in own_files and NEVER_MATCHED.isdisjoint(name.split("/"))
    }


def _require_untracked_files(client: Any, order: Order) -> None:
    """Raises if a worker lacks an untracked file. One that can't answer will say why for each of its lanes."""
    for lacking in client.run(_untracked_unlike_here, order, on_error="ignore").values():
        if lacking:
            raise _lack_of(lacking)


def _lack_of(names: list[str]) -> LanerunnerError:
    headline = "no files are sent to a cluster, and a worker lacks these untracked ones, or has other contents:"
    return LanerunnerError(listed(headline, names), "commit them, remove them, or add them to .gitignore")


def _connect(address: str) -> Any:
    if not address.strip():
        raise LanerunnerError("--scheduler needs an address, such as tcp://HOST:8786")
    try:
        from distributed import Client
    except ImportError:
        raise LanerunnerError(f"--scheduler needs Dask: {install_step('cluster')}") from None
    try:
        return Client(address, timeout=PATIENCE, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError) as error:
        raise LanerunnerError(f"can't reach the scheduler {address}: {error}") from None


def _collect(client: Any, pending: dict[Any, Selected]) -> Iterator[tuple[Selected, Ended]]:
    """Yields each lane as it ends. Dask gives a lost worker's task to another; with none left, the lane is an error."""
    last_had_worker = time.monotonic()
    while pending:
        for future in [future for future in pending if future.done()]:
            selected = pending.pop(future)
            yield selected, _result(future, selected)
        time.sleep(0.1)
        with suppress(OSError):
            if client.status == "running" and client.nthreads():
                last_had_worker = time.monotonic()
        if time.monotonic() - last_had_worker > PATIENCE:
            for selected in pending.values():
                yield selected, _lost(selected, f"the cluster had no worker for {PATIENCE:.0f}s")
            return


def _result(future: Any, selected: Selected) -> Ended:
    try:
        report = json_report.parse(future.result(timeout=PATIENCE))
    except Exception as error:  # Dask raises here whatever the task, the worker or the connection met
        return _lost(selected, f"the cluster gave no verdict: {error}")
    if not report.lanes:  # its `build` failed
        failure = report.problems[0]
        return _errors(selected, f"on a worker, {failure.message}", failure.next_step, Cause.INPUT)
    return report.lanes[0], report.problems


def _lost(selected: Selected, message: str, cause: Cause = Cause.INPUT) -> Ended:
    """A lane that the cluster didn't judge."""
    step = None
    if cause is not Cause.INTERRUPT:
        step = "see that the workers are up and hold this commit, then run it again"
    return _errors(selected, message, step, cause)


def _errors(selected: Selected, message: str, step: str | None, cause: Cause) -> Ended:
    """A lane in which every case is an error with this message."""
    cases = tuple(result_of(case, Verdict(Status.ERROR, message, step, cause=cause)) for case in selected.cases)
    return LaneResult(selected.lane.name, cases), ()


# The rest runs on a worker.


def work(order: Order) -> str:
    """Runs a lane, and returns its JSON report. A lock keeps a machine to one lane at a time."""
    project = _checkout(order)
    lock_folder = own_temp_folder() / "cluster"
    lock_folder.mkdir(exist_ok=True)
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        with locked(lock_folder) as lock:  # the process takes it over, so a worker that hangs doesn't keep it
            _require_same_code(project, order)
            process = _start(project, order, lock, stdout, stderr)
        with process:
            cancelled = _wait_while_wanted(process)
        stdout.seek(0)
        stderr.seek(0)
        report = stdout.read()
        said = stderr.read().decode(errors="replace")
    if cancelled:
        from distributed import Reschedule

        raise Reschedule
    if process.returncode not in (0, 1, 75) or not report:
        raise LanerunnerError(f"lanerunner exited with {process.returncode}: {said[-500:]}")
    return report.decode()


def _checkout(order: Order) -> Project:
    """The worker's project: under LANERUNNER_ROOT, around its working directory, or where the client has it."""
    root = os.environ.get("LANERUNNER_ROOT")
    if not root:
        here = find_project(Path.cwd())
        root = order.root
        if here and spec_files(here, order.lane):
            root = str(here.root)
    return with_variant(load_project(root), order.variant)


def _untracked_unlike_here(order: Order) -> list[str]:
    here = _untracked(_checkout(order))
    return [name for name, entry in order.untracked.items() if here.get(name) != entry]


def _require_same_code(project: Project, order: Order) -> None:
    if __version__ != order.version:
        raise LanerunnerError(f"a worker has lanerunner {__version__}, not {order.version}")
    commit = _clean_commit(project)
    if commit != order.commit:
        raise LanerunnerError(f"a worker's checkout {project.root} is at commit {commit[:12]}, not {order.commit[:12]}")
    top = git.top_of(project.root)
    lacking = [name for name in order.untracked if not os.path.lexists(top / name)]
    if lacking:  # the worker may have joined late
        raise _lack_of(lacking)
    if fingerprint(select(project, order.names, order.tags)) != order.fingerprint:
        raise LanerunnerError(f"a worker's checkout {project.root} has another spec or pin for this lane")


def _start(project: Project, order: Order, lock: int, stdout: IO[bytes], stderr: IO[bytes]) -> subprocess.Popen[bytes]:
    """Starts `lanerunner run` in a session of its own, so that it lives to clean up if the worker's group is killed."""
    command = [sys.executable, "-X", "utf8", "-P", "-m", "lanerunner.cli.tethered", str(lock), order.typed_root or ""]
    command += ["run", f"--root={project.root}", "--json", "--annotate=none", *order.flags]
    command += [f"--tag={tag}" for tag in order.tags]
    if order.variant:
        command.append(f"--variant={order.variant}")
    return subprocess.Popen(
        [*command, "--", *order.names],
        cwd=project.root,
        stdin=subprocess.PIPE,
        stdout=stdout,
        stderr=stderr,
        pass_fds=[lock],
        start_new_session=True,
    )


def _wait_while_wanted(process: subprocess.Popen[bytes]) -> bool:
    """Waits for the process. Returns True early if the task or its worker is to end: Dask stops no running task."""
    from distributed import Status as WorkerStatus
    from distributed import get_worker

    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    while task.state != "cancelled" and worker.status not in (WorkerStatus.closing, WorkerStatus.closed):
        with suppress(subprocess.TimeoutExpired):
            process.wait(timeout=0.5)
            return False
    return True
