"""Loads lanes: reads each spec, through the cache, and expands `for_each`."""

import os
from collections.abc import Iterable, Iterator

from lanerunner.data.formats.canonical import compact
from lanerunner.data.formats.decode import DecodeError, text_of
from lanerunner.data.formats.json import parse_json
from lanerunner.errors import LanerunnerError, Mistake, NoVerdict, SpecError, explain, suggest
from lanerunner.files.cache import Cache
from lanerunner.files.places import Places
from lanerunner.model import Case, CaseId, Lane, Location, Project, Spec
from lanerunner.spec.building import (
    Runs,
    build_case,
    build_lane,
    case_with_defaults,
    merged_defaults,
    runs_with_defaults,
)
from lanerunner.spec.project import find_specs, no_such_lane

MAX_FILE_BYTES = 16 << 20


def load_lanes(project: Project, names: Iterable[str], *, cached: bool = True) -> list[Lane]:
    """Loads the named lanes. Raises one SpecError with the mistakes of all of them."""
    lanes = []
    mistakes = []
    cache = Cache(project.state if cached else None)
    for name, files in find_specs(project, list(names)).items():
        if not files:
            raise no_such_lane(project, name)
        try:
            lanes.append(load_lane(project, name, files, cache))
        except SpecError as error:
            mistakes += error.mistakes
    if mistakes:
        raise SpecError(mistakes)
    return lanes


def require_variant(lane: Lane) -> None:
    """Refuses a lane that lacks the chosen variant. Loading doesn't, since only the lanes in use need to have it."""
    if lane.variant and lane.variant not in lane.variants:
        hint = suggest(lane.variant, lane.variants) or f"; it has {', '.join(lane.variants)}"
        raise LanerunnerError(f"the lane {lane.name} has no variant {lane.variant} (--variant or $LANE_VARIANT){hint}")


def load_lane(project: Project, name: str, files: list[str], cache: Cache) -> Lane:
    """Loads a lane from its spec files, of which there must be one. Raises SpecError."""
    file, *others = files
    folder = os.path.dirname(file)
    mistakes = []
    for other in others:
        if os.path.dirname(other) == folder:
            message = f"the lane has {file} too; keep one"
        else:
            message = f"two lanes have the name {name}, this one and {folder}; rename one of the folders"
        mistakes.append(Mistake(message, other))
    if ":" in name or "@" in name:
        mistakes.append(Mistake(f"a lane's name can't hold : or @; rename {folder}", file))
    try:
        contract = _contract(project, f"{folder}/contract.md")
    except SpecError as error:
        mistakes += error.mistakes
    try:
        parsed = _parsed(_read(project, file, "the spec"), file, cache)
    except SpecError as error:
        mistakes += error.mistakes
    if mistakes:
        raise SpecError(mistakes)
    variants = parsed["lane"].get("variants")
    variant = None
    if variants:
        variant = project.variant or variants[0]
    places = Places.of(str(project.root), folder, variant=variant)
    cases = tuple(_cases(name, file, parsed, project.defaults, places))
    mistakes = [*_misnamed(cases), *_unknown_waived_items(cases), *_paths_as_needles(cases, parsed, places)]
    if mistakes:
        raise SpecError(list(dict.fromkeys(mistakes)))
    return build_lane(name, folder, file, parsed["lane"], cases, contract)._replace(variant=variant)


def lane_as_written(project: Project, lane: Lane, data: bytes, *, expand_globs: bool = True) -> Lane:
    """The lane with another text of its spec, such as an earlier commit's. Raises SpecError.

    Without `expand_globs` nothing on disk counts, and a case with a `for_each` glob stays one case.
    """
    parsed = _parsed(data, lane.spec_file, Cache(None))
    places = Places.of(str(project.root), lane.folder, variant=lane.variant)
    cases = tuple(_cases(lane.name, lane.spec_file, parsed, project.defaults, places, expand_globs=expand_globs))
    return build_lane(lane.name, lane.folder, lane.spec_file, parsed["lane"], cases, lane.contract)


def _cases(
    lane: str, file: str, parsed: Spec, project_defaults: Spec, places: Places, *, expand_globs: bool = True
) -> list[Case]:
    """The lane's cases, each with its item and the path of its golden. A glob takes no golden for an item."""
    frozen = parsed["lane"].get("frozen", False)
    cases: list[Case] = []
    for written in _written_cases(lane, file, parsed, project_defaults):
        items = [written]
        if expand_globs or not written.item_globs:
            items = _cases_for_items(written, places)
        cases += (_with_golden(case, places, frozen) for case in items)
    goldens = {(case.written_id, case.golden.path) for case in cases if case.golden and case.golden.path != case.item}
    return [case for case in cases if not (case.item_globs and (case.written_id, case.item) in goldens)]


def _with_golden(case: Case, places: Places, frozen: bool) -> Case:
    if case.golden is None or case.problem:
        return case
    from lanerunner.checks.common.goldens import golden_path

    if case.item is not None:
        places = places.including({"LANE_ITEM": case.item})
    try:
        return case._replace(golden=case.golden._replace(path=golden_path(case.golden.file, places), frozen=frozen))
    except NoVerdict as error:
        return case._replace(problem=f"golden: {error}")


def _written_cases(lane: str, file: str, parsed: Spec, project_defaults: Spec) -> Iterator[Case]:
    """One for each case of the spec, and for each row of a table."""
    defaults = merged_defaults(project_defaults, parsed["lane"].get("defaults", {}))
    written = runs_with_defaults(defaults, parsed["lane"].get("runs", {}))
    runs = Runs(written)
    for position, (spec, line) in enumerate(zip(parsed["cases"], parsed["lines"], strict=True)):
        spec = case_with_defaults(defaults, spec)
        location = Location(file, line)
        row = parsed.get("rows", {}).get(str(position))
        if row is None:
            yield build_case(lane, spec, location, runs)
            continue
        its_runs = Runs(written, row["columns"], runs_with_defaults(defaults, row["runs"]))
        spec = {**spec, "for_each_row": row["columns"]}  # so that the row counts in spec_sha256
        yield _with_item(build_case(lane, spec, location, its_runs), row["item"])


def _paths_as_needles(cases: Iterable[Case], parsed: Spec, places: Places) -> Iterator[Mistake]:
    """Refuses `needles: PATH`, which would look for the path and not for what the file holds."""
    for case in cases:
        position = parsed.get("single_needles", {}).get(case.written_id)
        if not position:
            continue
        from lanerunner.checks.disjoint import path_mistake

        variables = {}
        if case.item:
            variables["LANE_ITEM"] = case.item
        message = path_mistake(case, places.including(variables))
        if message:
            yield Mistake(message, case.location.file, *position)


def _misnamed(cases: Iterable[Case]) -> Iterator[Mistake]:
    """The mistakes in ids that show only once `for_each` has its items."""
    lines: dict[str, int] = {}
    written = set()
    for case in cases:
        for name in case.after:
            if name not in lines and name not in written:
                yield Mistake(f"there is no earlier case {name}{suggest(name, lines)}", *case.location)
        if case.id in lines:
            yield Mistake(f"duplicate id {case.id} (first on line {lines[case.id]})", *case.location)
        lines.setdefault(case.id, case.location.line)
        written.add(case.written_id)


def _unknown_waived_items(cases: Iterable[Case]) -> Iterator[Mistake]:
    """Finds waived items that a case lacks. A glob's items aren't checked, since this machine may lack some."""
    items: dict[str, list[str]] = {}
    waiving = [case for case in cases if "items" in case.spec.get("waive", ()) and not case.item_globs]
    for case in waiving:
        items.setdefault(case.written_id, []).extend(filter(None, [case.item]))
    for case in waiving:
        known = items[case.written_id]
        for name in case.spec["waive"]["items"]:
            if name not in known:
                hint = "; `items` are those of `for_each`"
                if known:
                    hint = suggest(name, known)
                yield Mistake(f"waive: the case has no item {name}{hint}", *case.location)


def _read(project: Project, file: str, what: str) -> bytes:
    try:
        with open(f"{project.root}/{file}", "rb", buffering=0) as stream:
            size = os.fstat(stream.fileno()).st_size
            data = b""
            if 0 < size <= MAX_FILE_BYTES:
                data = stream.read()
    except OSError as error:
        raise SpecError([Mistake(f"can't read {explain(error, what)}", file)]) from None
    if size > MAX_FILE_BYTES:
        raise SpecError([Mistake(f"{what} is larger than the limit of {MAX_FILE_BYTES >> 20} MiB", file)])
    return data


def _contract(project: Project, file: str) -> str:
    try:
        return text_of(_read(project, file, "the contract, which every lane needs"))
    except DecodeError as error:
        raise SpecError([Mistake(f"{error.problem}; save the file as UTF-8", file, error.line or 1)]) from None


def _parsed(data: bytes, file: str, cache: Cache) -> Spec:
    payload = cache.get(file, data)
    if payload:
        return dict(parse_json(payload.decode(), limit_depth=False))
    from lanerunner.spec.parsing import parse_spec  # it loads PyYAML and Cerberus

    parsed = parse_spec(data, file)
    cache.put(file, compact(parsed), data)
    return parsed


def _cases_for_items(case: Case, places: Places) -> list[Case]:
    """Expands `for_each` into a case for each item. A glob that fails leaves the one case, with a `problem`."""
    items = case.listed_items
    if case.item_globs:
        try:
            items = tuple(places.name(path) for path in places.existing(case.item_globs, folders=True))
        except NoVerdict as error:
            case = case._replace(problem=f"for_each: {error}")
        except OSError as error:
            case = case._replace(problem=f"for_each: {explain(error)}")
    return [_with_item(case, item) for item in items] or [case]


def _with_item(case: Case, item: str) -> Case:
    waiver = None
    if case.waiver and case.waiver.covers(item):
        waiver = case.waiver
    return case._replace(id=str(CaseId(case.written_id, item)), item=item, waiver=waiver)
