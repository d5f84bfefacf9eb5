"""`--shard I/N` and `merge`: a stable split of a selection, and a join that accepts only the exact set."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from lanerunner.commands.run import report_of
from lanerunner.data.formats.canonical import compact
from lanerunner.engine.plan import Selected, make_plan
from lanerunner.errors import LanerunnerError
from lanerunner.files.blob import sha256
from lanerunner.model import LaneResult, Location, Problem, Project, Report, Status, statuses_that_count
from lanerunner.pins.entries import spec_digest
from lanerunner.spec.project import lane_folders
from lanerunner.trees import git

_SHARED = {"count": "number of shards", "commit": "commit", "selection": "variant, selection, spec or pin"}
"""The keys in which all shards of one run agree, and what a message calls them."""


def fingerprint(selection: Sequence[Selected]) -> str:
    """A digest that is the same wherever the same cases are selected, with the same specs, variants and pins."""
    lanes = []
    for selected in sorted(selection, key=lambda selected: selected.lane.name):
        lane = selected.lane
        cases = [[case.id, spec_digest(lane, case)] for case in selected.cases]
        lanes.append([lane.name, lane.variant, selected.store.sha256, selected.gone, cases])
    return sha256(compact(lanes))


def split(
    project: Project, selection: Sequence[Selected], index: int, count: int
) -> tuple[list[Selected], dict[str, Any]]:
    """Returns this shard's part of the selection, and what its report says of the whole.

    A group's shard follows from the id of its first case alone, so that adding a case moves no other group.
    """

    def in_this_shard(lane: str, name: str) -> bool:
        return int(sha256(compact([lane, name])), 16) % count == index - 1

    part = []
    all_ids = {}
    for selected in selection:
        lane = selected.lane.name
        all_ids[lane] = [*(case.id for case in selected.cases), *selected.gone]
        groups = zip(selected.cases, _groups(project, selected), strict=True)
        cases = tuple(case for case, group in groups if in_this_shard(lane, group))
        gone = tuple(name for name in selected.gone if in_this_shard(lane, name))
        if cases or gone:
            part.append(selected._replace(cases=cases, gone=gone))
    about = {
        "index": index,
        "count": count,
        "commit": git.head(project.root),
        "selection": fingerprint(selection),
        "cases": all_ids,
    }
    return part, about


def _groups(project: Project, selected: Selected) -> list[str]:
    """For each case, the id of the first of those that it is tied to by a run or by `after`."""
    tasks, _, gates = make_plan(str(project.root), [selected])
    leader = list(range(len(tasks)))

    def find(number: int) -> int:
        while leader[number] != number:
            leader[number] = leader[leader[number]]
            number = leader[number]
        return number

    def tie(one: int, other: int) -> None:
        low, high = sorted((find(one), find(other)))
        leader[high] = low

    first_user: dict[object, int] = {}
    for task in tasks:
        for gate in task.after:
            if gate not in first_user:
                for awaited in gates[gate]:
                    tie(awaited, task.number)
        for shared in (*task.reached, *task.after):
            tie(first_user.setdefault(shared, task.number), task.number)
    return [tasks[find(task.number)].case.id for task in tasks]


def as_shard(report: Report, about: Mapping[str, Any]) -> Report:
    """Marks a report as a shard's. One whose cases were all skipped is green: only the merge can tell if all were."""
    report = report._replace(shard=about)
    all_skipped = statuses_that_count(report.lanes) == {Status.SKIPPED}
    if all_skipped and about["count"] > 1 and not report.problems and not report.interrupted:
        return report._replace(exit_code=0)
    return report


def merge(project: Project, reports: Sequence[tuple[str, Report]], *, allow_infra: bool) -> Report:
    """Joins the reports of all shards. Each comes with the name of its file."""
    about = _exact_set(reports)
    lanes = tuple(_joined(lane, ids, [report for _, report in reports]) for lane, ids in about["cases"].items())
    for name, report in reports:
        foreign = [lane.lane for lane in report.lanes if lane.lane not in about["cases"]]
        if foreign:
            raise LanerunnerError(f"the shards don't add up: the lane {foreign[0]} in {name} is foreign")
    problems = tuple(dict.fromkeys(problem for _, report in reports for problem in report.problems))
    warnings = tuple(dict.fromkeys(warning for _, report in reports for warning in report.warnings))
    merged = report_of(lanes, (*problems, *_stale(project, about)), allow_infra=allow_infra)
    return merged._replace(
        left_out=reports[0][1].left_out, warnings=warnings, seconds=max(report.seconds for _, report in reports)
    )


def _stale(project: Project, about: Mapping[str, Any]) -> Iterator[Problem]:
    """Yields a problem if the project is checked out here at another commit: an earlier job left the shards."""
    if not about["commit"] or not lane_folders(project):
        return
    here = git.head(project.root)
    if here and here != about["commit"]:
        message = f"the shards were run at commit {about['commit'][:12]}, and this checkout is at {here[:12]}"
        yield Problem(None, message, Location(project.lanes), "run every shard again, or check out their commit")


def _exact_set(reports: Sequence[tuple[str, Report]]) -> Mapping[str, Any]:
    """Returns what the shards say of the whole. Raises LanerunnerError unless each is there once, and all agree."""
    files: dict[int, str] = {}
    first_name, first_report = reports[0]
    first = first_report.shard or {}
    for name, report in reports:
        shard = report.shard
        if report.problems and not report.lanes and not shard:
            raise LanerunnerError(f"the run that wrote {name} judged nothing: {report.problems[0].message}")
        if not isinstance(shard, dict) or not _well_formed(shard):
            raise LanerunnerError(
                f"{name} is not the report of a shard; write one with: run --shard I/N --report json=FILE"
            )
        for key, what in _SHARED.items():
            if shard[key] != first[key]:
                raise LanerunnerError(
                    f"{name} is a foreign shard: its {what} is not that of {first_name}",
                    "run every shard at one commit, with the same arguments",
                )
        if shard["index"] in files:
            raise LanerunnerError(f"shard {shard['index']} is repeated: in {files[shard['index']]} and in {name}")
        files[shard["index"]] = name
    if len(files) < first["count"]:
        missing = next(index for index in range(1, first["count"] + 1) if index not in files)
        raise LanerunnerError(
            f"shard {missing}/{first['count']} is missing: {len(files)} of {first['count']} were given"
        )
    return first


def _well_formed(shard: dict[str, Any]) -> bool:
    kinds = {"index": int, "count": int, "commit": (str, type(None)), "selection": str, "cases": dict}
    typed = all(isinstance(shard.get(key, ...), kind) for key, kind in kinds.items())  # type: ignore[arg-type]
    if not typed or not 1 <= shard["index"] <= shard["count"]:
        return False
    return all(type(ids) is list and set(map(type, ids)) == {str} for ids in shard["cases"].values())


def _joined(name: str, ids: list[str], reports: list[Report]) -> LaneResult:
    parts = [lane for report in reports for lane in report.lanes if lane.lane == name]
    cases = [case for part in parts for case in part.cases]
    wanted = Counter(ids)
    reported = Counter(case.case_id for case in cases)
    missing = list(wanted - reported)
    if missing:
        raise LanerunnerError(f"the shards don't add up: {name}:{missing[0]} is in none of them")
    extra = list(reported - wanted)
    if extra:
        raise LanerunnerError(f"the shards don't add up: {name}:{extra[0]} is repeated or foreign")
    by_id = {case.case_id: case for case in cases}
    warnings = dict.fromkeys(warning for part in parts for warning in part.warnings)
    return parts[0]._replace(cases=tuple(by_id[case_id] for case_id in ids), warnings=tuple(warnings))
