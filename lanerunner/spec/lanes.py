"""Loads lanes: reads each spec, through the cache, and expands `for_each`."""

import os
from collections.abc import Iterable, Iterator

from lanerunner.errors import LanerunnerError, NoVerdict, SpecError, explain, suggest
from lanerunner.files.cache import Cache
from lanerunner.files.places import Places
from lanerunner.formats.canonical import compact
from lanerunner.formats.decode import DecodeError, text_of
from lanerunner.formats.json import parse_json
from lanerunner.model import Case, CaseId, Lane, Location, Project, Spec
from lanerunner.spec.building import Runs, build_case, build_lane
from lanerunner.spec.defaults import case_with, merged, runs_with
from lanerunner.spec.project import find_specs, no_such_lane

MAX_FILE_BYTES = 16 << 20


def load_lanes(project: Project, names: Iterable[str], *, cached: bool = True) -> list[Lane]:
    """Raises one SpecError with the mistakes of all of them."""
    lanes, problems = [], []
    cache = Cache(project.state if cached else None)
    for name, files in find_specs(project, list(names)).items():
        if not files:
            raise no_such_lane(project, name)
        try:
            lanes.append(_load(project, name, files, cache))
        except SpecError as error:
            problems += error.problems
    if problems:
        raise SpecError(problems)
    return lanes


def require_variant(lane: Lane) -> None:
    """Only a lane that is used needs to have the chosen variant."""
    if lane.variant and lane.variant not in lane.variants:
        hint = suggest(lane.variant, lane.variants) or f"; it has {', '.join(lane.variants)}"
        raise LanerunnerError(f"the lane {lane.name} has no variant {lane.variant} (--variant or $LANE_VARIANT){hint}")


def _load(project: Project, name: str, files: list[str], cache: Cache) -> Lane:
    file, *others = files
    folder = os.path.dirname(file)
    problems = [
        f"{other}:1:1: the lane has {file} too; keep one"
        if os.path.dirname(other) == folder
        else f"{other}:1:1: two lanes have the name {name}, this one and {folder}; rename one of the folders"
        for other in others
    ]
    if ":" in name or "@" in name:
        problems.append(f"{file}:1:1: a lane's name can't hold : or @; rename {folder}")
    try:
        contract = _contract(project, f"{folder}/contract.md")
    except SpecError as error:
        problems += error.problems
    try:
        parsed = _parsed(_read(project, file, "the spec"), file, cache)
    except SpecError as error:
        problems += error.problems
    if problems:
        raise SpecError(problems)
    variants = parsed["lane"].get("variants")
    variant = (project.settings.variant or variants[0]) if variants else None
    places = Places.of(str(project.root), folder, variant=variant)
    cases = tuple(_cases(name, file, parsed, project.settings.defaults, places))
    if problems := list(dict.fromkeys([*_misnamed(cases), *_paths_as_needles(cases, parsed, places)])):
        raise SpecError(problems)
    return build_lane(name, folder, file, parsed["lane"], cases, contract)._replace(variant=variant)


def lane_as_written(project: Project, lane: Lane, data: bytes) -> Lane:
    """The lane with another text of its spec, such as an earlier commit's. Raises SpecError."""
    parsed = _parsed(data, lane.spec_file, Cache(None))
    places = Places.of(str(project.root), lane.folder, variant=lane.variant)
    cases = tuple(_cases(lane.name, lane.spec_file, parsed, project.settings.defaults, places))
    return build_lane(lane.name, lane.folder, lane.spec_file, parsed["lane"], cases, lane.contract)


def _cases(lane: str, file: str, parsed: Spec, project_defaults: Spec, places: Places) -> Iterator[Case]:
    defaults = merged(project_defaults, parsed["lane"].get("defaults", {}))
    written = runs_with(defaults, parsed["lane"].get("runs", {}))
    runs = Runs(written)
    for position, (spec, line) in enumerate(zip(parsed["cases"], parsed["lines"], strict=True)):
        spec, location = case_with(defaults, spec), Location(file, line)
        if (row := parsed.get("rows", {}).get(str(position))) is None:
            yield from _expanded(build_case(lane, spec, location, runs), places)
            continue
        its_runs = Runs(written, row["columns"], runs_with(defaults, row["runs"]))
        spec = {**spec, "for_each_row": row["columns"]}  # so that the row counts in spec_sha256
        yield _with_item(build_case(lane, spec, location, its_runs), row["item"])


def _paths_as_needles(cases: Iterable[Case], parsed: Spec, places: Places) -> Iterator[str]:
    for case in cases:
        if position := parsed.get("bare_needles", {}).get(case.written_id):
            from lanerunner.checks.disjoint import path_mistake

            if mistake := path_mistake(case, places.including({"LANE_ITEM": case.item} if case.item else {})):
                yield f"{case.location.file}:{position}: {mistake}"


def _misnamed(cases: Iterable[Case]) -> Iterator[str]:
    """The mistakes in ids that show only once `for_each` has its items."""
    lines: dict[str, int] = {}
    written = set()
    for case in cases:
        for name in case.after:
            if name not in lines and name not in written:
                yield f"{case.location}:1: there is no earlier case {name}{suggest(name, lines)}"
        if case.id in lines:
            yield f"{case.location}:1: duplicate id {case.id} (first on line {lines[case.id]})"
        lines.setdefault(case.id, case.location.line)
        written.add(case.written_id)


def _read(project: Project, file: str, what: str) -> bytes:
    try:
        with open(f"{project.root}/{file}", "rb", buffering=0) as stream:
            size = os.fstat(stream.fileno()).st_size
            data = stream.read() if 0 < size <= MAX_FILE_BYTES else b""
    except OSError as error:
        raise SpecError([f"{file}:1:1: can't read {explain(error, what)}"]) from None
    if size > MAX_FILE_BYTES:
        raise SpecError([f"{file}:1:1: {what} is larger than the limit of {MAX_FILE_BYTES >> 20} MiB"])
    return data


def _contract(project: Project, file: str) -> str:
    try:
        return text_of(_read(project, file, "the contract, which every lane needs"))
    except DecodeError as error:
        raise SpecError([f"{file}:{error.line}:1: {error.problem}; save the file as UTF-8"]) from None


def _parsed(data: bytes, file: str, cache: Cache) -> Spec:
    if payload := cache.get(file, data):
        return dict(parse_json(payload.decode(), limit_depth=False))
    from lanerunner.spec.parsing import parse_spec

    parsed = parse_spec(data, file)
    cache.put(file, compact(parsed), data)
    return parsed


def _expanded(case: Case, places: Places) -> list[Case]:
    items = case.listed_items
    if case.item_globs:
        try:
            items = tuple(places.name(path) for path in places.existing(case.item_globs, folders=True))
        except (NoVerdict, OSError) as error:
            case = case._replace(problem=f"for_each: {explain(error) if isinstance(error, OSError) else error}")
    return [_with_item(case, item) for item in items] or [case]


def _with_item(case: Case, item: str) -> Case:
    return case._replace(id=str(CaseId(case.written_id, item)), item=item)
