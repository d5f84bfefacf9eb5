"""`--shard I/N` and `merge`: a stable split of a selection, and a join that accepts only the exact set."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from lanerunner.engine.plan import Selected, make_plan
from lanerunner.errors import LanerunnerError
from lanerunner.files.blob import sha256
from lanerunner.formats.canonical import compact
from lanerunner.model import LaneResult, Location, Problem, Project, Report, Status, statuses_that_count
from lanerunner.pins.entries import spec_digest
from lanerunner.spec.project import lane_folders
from lanerunner.vcs import git
from lanerunner.workflows.run import report_of


def fingerprint(selection: Sequence[Selected]) -> str:
    """The same wherever the same cases are selected, with the same specs, variants and pins."""
    lanes = [
        [
            lane.name,
            lane.variant,
            store.sha256,
            gone,
            [[case.id, spec_digest(lane, case)] for case in cases],
        ]
        for lane, cases, store, gone in sorted(selection, key=lambda selected: selected.lane.name)
    ]
    return sha256(compact(lanes))


def split(
    project: Project, selection: Sequence[Selected], index: int, count: int
) -> tuple[list[Selected], dict[str, Any]]:
    """This shard's part, and what its report says of the whole.

    A group's shard follows from the id of its first case alone, so that adding a case moves no other group.
    """

    def mine(lane: str, name: str) -> bool:
        return int(sha256(compact([lane, name])), 16) % count == index - 1

    part = []
    for selected in selection:
        lane = selected.lane
        cases = (
            case
            for case, group in zip(selected.cases, _groups(project, selected), strict=True)
            if mine(lane.name, group)
        )
        gone = tuple(name for name in selected.gone if mine(lane.name, name))
        part.append(selected._replace(cases=tuple(cases), gone=gone))
    whole = {lane.name: [*(case.id for case in cases), *gone] for lane, cases, _, gone in selection}
    about = {
        "index": index,
        "count": count,
        "commit": git.head(project.root),
        "selection": fingerprint(selection),
    }
    return [selected for selected in part if selected.cases or selected.gone], {**about, "cases": whole}


def _groups(project: Project, selected: Selected) -> list[str]:
    """For each case, the id of the first of those that it is tied to by a run or by `after`."""
    tasks, _, gates = make_plan(str(project.root), [selected])
    leader = list(range(len(tasks)))

    def find(number: int) -> int:
        while leader[number] != number:
            leader[number] = leader[leader[number]]
            number = leader[number]
        return number

    first_user: dict[object, int] = {}
    for task in tasks:
        awaited = [number for gate in task.after if gate not in first_user for number in gates[gate]]
        for other in (*awaited, *(first_user.setdefault(run, task.number) for run in (*task.reached, *task.after))):
            low, high = sorted((find(other), find(task.number)))
            leader[high] = low
    return [tasks[find(task.number)].case.id for task in tasks]


def as_shard(report: Report, about: Mapping[str, Any]) -> Report:
    """Whether all cases were skipped is a question for the merge: it must not depend on the split."""
    all_skipped = statuses_that_count(report.lanes) == {Status.SKIPPED} and not report.problems and about["count"] > 1
    return report._replace(shard=about, exit_code=0 if all_skipped and not report.interrupted else report.exit_code)


def merge(project: Project, reports: Sequence[tuple[str, Report]], *, allow_infra: bool) -> Report:
    """Takes each report with the name of its file."""
    about = _exact_set(reports)
    lanes = tuple(_joined(lane, ids, [report for _, report in reports]) for lane, ids in about["cases"].items())
    for name, report in reports:
        if foreign := [lane.lane for lane in report.lanes if lane.lane not in about["cases"]]:
            raise LanerunnerError(f"the shards don't add up: the lane {foreign[0]} in {name} is foreign")
    problems = tuple(dict.fromkeys(problem for _, report in reports for problem in report.problems))
    warnings = tuple(dict.fromkeys(warning for _, report in reports for warning in report.warnings))
    merged = report_of(lanes, (*problems, *_stale(project, about)), allow_infra=allow_infra)
    return merged._replace(
        left_out=reports[0][1].left_out, warnings=warnings, seconds=max(report.seconds for _, report in reports)
    )


def _stale(project: Project, about: Mapping[str, Any]) -> Iterator[Problem]:
    """Where the project is checked out, shards of another commit were left by an earlier job."""
    here = git.head(project.root) if about["commit"] and lane_folders(project) else None
    if here and here != about["commit"]:
        message = f"the shards were run at commit {about['commit'][:12]}, and this checkout is at {here[:12]}"
        yield Problem(None, message, Location(project.lanes), "run every shard again, or check out their commit")


def _exact_set(reports: Sequence[tuple[str, Report]]) -> Mapping[str, Any]:
    files: dict[int, str] = {}
    first_name, first = reports[0][0], reports[0][1].shard or {}
    for name, report in reports:
        shard = report.shard
        if report.problems and not report.lanes and not shard:
            raise LanerunnerError(f"the run that wrote {name} judged nothing: {report.problems[0].message}")
        if not isinstance(shard, dict) or not _well_formed(shard):
            raise LanerunnerError(
                f"{name} is not the report of a shard; write one with: run --shard I/N --report json=FILE"
            )
        for key, what in (
            ("count", "number of shards"),
            ("commit", "commit"),
            ("selection", "variant, selection, spec or pin"),
        ):
            if shard[key] != first[key]:
                raise LanerunnerError(
                    f"{name} is a foreign shard: its {what} is not that of {first_name}\n"
                    "next: run every shard at one commit, with the same arguments"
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
    for case_id, fault in _miscounted(Counter(ids), Counter(case.case_id for case in cases)):
        raise LanerunnerError(f"the shards don't add up: {name}:{case_id} {fault}")
    by_id = {case.case_id: case for case in cases}
    warnings = dict.fromkeys(warning for part in parts for warning in part.warnings)
    return parts[0]._replace(cases=tuple(by_id[case_id] for case_id in ids), warnings=tuple(warnings))


def _miscounted(wanted: Counter[str], found: Counter[str]) -> Iterator[tuple[str, str]]:
    yield from ((case_id, "is in none of them") for case_id in wanted - found)
    yield from ((case_id, "is repeated or foreign") for case_id in found - wanted)
