"""`--scheduler ADDRESS`: each lane as one task on a Dask cluster whose workers hold the same commit."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from lanerunner.checks.common.base import Verdict
from lanerunner.engine.engine import EngineResult, Listener, Options
from lanerunner.engine.lane_state import result_of
from lanerunner.engine.plan import Selected
from lanerunner.errors import Interrupted, LanerunnerError
from lanerunner.model import Cause, Lane, LaneResult, Problem, Project, Report, Status
from lanerunner.process.scratch import locked, own_temp_folder
from lanerunner.reports import json_report
from lanerunner.spec.project import find_project, load_project, spec_files, with_variant
from lanerunner.vcs import git
from lanerunner.version import __version__
from lanerunner.workflows.distribution.shards import fingerprint
from lanerunner.workflows.run import summed_up
from lanerunner.workflows.selection import select, with_lanes_spelled_out

PATIENCE = 30.0
"""Seconds to wait for the scheduler, and for a cluster that has no worker."""

Ended = tuple[LaneResult, Sequence[Problem]]


class Order(NamedTuple):
    """What a worker is to run, and what it must hold to be allowed to."""

    names: Sequence[str]
    tags: Sequence[str]
    flags: Sequence[str]
    root: str
    commit: str
    fingerprint: str
    version: str = __version__
    variant: str | None = None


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
) -> Report:
    names = with_lanes_spelled_out(project, names)
    began, selection = time.monotonic(), select(project, names, tags, keep)
    commit = _clean_commit(project)
    flags = [*(["--strict"] if options.strict else []), *([f"--jobs={options.jobs}"] if options.jobs else [])]
    results: dict[str, Ended] = {}
    interrupt = None
    with _connect(address) as client:
        pending = {}
        for selected in selection:
            own = [name for name in names if name.partition(":")[0] == selected.lane.name] or [selected.lane.name]
            order = Order(own, tags, flags, str(project.root), commit, fingerprint([selected]))
            pending[client.submit(work, order._replace(variant=selected.lane.variant), pure=False)] = selected
        try:
            for selected, result in _collect(client, pending):
                results[selected.lane.name] = result
                by_id = {case.case_id: case for case in result[0].cases}
                for case in selected.cases:
                    listener.finished(case, by_id[case.id])
        except Interrupted as signal:
            interrupt = signal
    ended = [
        results.get(one.lane.name) or _lost(one, "interrupted before it had a verdict", Cause.INTERRUPT)
        for one in selection
    ]
    outcome = EngineResult(tuple(lane for lane, _ in ended), {}, interrupt)
    return summed_up(outcome, [problem for _, found in ended for problem in found], began, allow_infra=allow_infra)


def _clean_commit(project: Project) -> str:
    commit = git.head(project.root)
    if commit is None:
        raise LanerunnerError(f"{project.root} is not a git checkout, so its commit can't be compared")
    if dirty := git.uncommitted(project.root, untracked=False):
        raise LanerunnerError(f"{dirty[0]} has uncommitted changes, and a cluster runs only what is committed")
    return commit


def _connect(address: str) -> Any:
    if not address.strip():
        raise LanerunnerError("--scheduler needs an address, such as tcp://HOST:8786")
    try:
        from distributed import Client
    except ImportError:
        raise LanerunnerError("--scheduler needs Dask: install lanerunner with the extra `cluster`") from None
    try:
        return Client(address, timeout=PATIENCE, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError) as error:
        raise LanerunnerError(f"can't reach the scheduler {address}: {error}") from None


def _collect(client: Any, pending: dict[Any, Selected]) -> Iterator[tuple[Selected, Ended]]:
    """Each lane as it ends. Dask gives a lost worker's task to another; with none left, the lane is an error."""
    staffed = time.monotonic()
    while pending:
        for future in [future for future in pending if future.done()]:
            selected = pending.pop(future)
            try:
                report = json_report.parse(future.result(timeout=PATIENCE))
                yield selected, (report.lanes[0], report.problems)
            except Exception as error:  # Dask raises here whatever the task, the worker or the connection met
                yield selected, _lost(selected, f"the cluster gave no verdict: {error}")
        time.sleep(0.1)
        with suppress(OSError):
            staffed = time.monotonic() if client.status == "running" and client.nthreads() else staffed
        if time.monotonic() - staffed > PATIENCE:
            yield from ((one, _lost(one, f"the cluster had no worker for {PATIENCE:.0f}s")) for one in pending.values())
            return


def _lost(selected: Selected, message: str, cause: Cause = Cause.INPUT) -> Ended:
    step = None if cause is Cause.INTERRUPT else "see that the workers are up and hold this commit, then run it again"
    cases = tuple(result_of(case, Verdict(Status.ERROR, message, step, cause=cause)) for case in selected.cases)
    return LaneResult(selected.lane.name, cases), ()


def work(order: Order) -> str:
    """On a worker: the lane's JSON report. A lock that the command inherits keeps a machine to one lane at a time."""
    lane, here = order.names[0].partition(":")[0], find_project(Path.cwd())
    root = os.environ.get("LANERUNNER_ROOT") or (here.root if here and spec_files(here, lane) else order.root)
    project, turns = with_variant(load_project(root), order.variant), own_temp_folder() / "cluster"
    turns.mkdir(exist_ok=True)
    with locked(turns) as lock:
        if __version__ != order.version:
            raise LanerunnerError(f"a worker has lanerunner {__version__}, not {order.version}")
        if (commit := _clean_commit(project)) != order.commit:
            raise LanerunnerError(
                f"a worker's checkout {project.root} is at commit {commit[:12]}, not {order.commit[:12]}"
            )
        if fingerprint(select(project, order.names, order.tags)) != order.fingerprint:
            raise LanerunnerError(f"a worker's checkout {project.root} has another spec or pin for this lane")
        flags = [f"--root={project.root}", "--json", "--annotate=none", *(f"--tag={tag}" for tag in order.tags)]
        flags += [f"--variant={order.variant}"] if order.variant else []
        return _report_of([*flags, *order.flags, "--", *order.names], str(project.root), lock)


def _report_of(arguments: list[str], root: str, lock: int) -> str:
    """Dask can't stop a task that is running, so this one looks whether it is still wanted."""
    from distributed import get_worker

    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    command, pipe = [sys.executable, "-P", "-m", "lanerunner", "run", *arguments], subprocess.PIPE
    with subprocess.Popen(
        command, cwd=root, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, pass_fds=[lock]
    ) as process:
        while True:
            try:
                report, said = process.communicate(timeout=0.5)
                break
            except subprocess.TimeoutExpired:
                if task.state == "cancelled":
                    process.terminate()
    if process.returncode not in (0, 1, 75) or not report:
        raise LanerunnerError(f"lanerunner exited with {process.returncode}: {said.decode(errors='replace')[-500:]}")
    return report.decode()
