"""`history`: chooses the releases, and finds each lane's pin and spec at each of them."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache

from lanerunner.commands.release.lane_timeline import Pinned, lane_timeline
from lanerunner.commands.release.pins_in_git import StoreAt, hide_secrets_of, stores_at
from lanerunner.commands.selection import matching
from lanerunner.errors import LanerunnerError, SpecError, suggest
from lanerunner.model import Lane, Project
from lanerunner.reports.timeline import Release, Timeline
from lanerunner.spec.lane_globs import folders_for
from lanerunner.spec.lanes import lane_as_written
from lanerunner.spec.project import SPEC_NAMES, lane_names, wanted_globs
from lanerunner.spec.settings import SETTINGS_FILES, settings_in
from lanerunner.trees import git
from lanerunner.trees.commits import Commit, CommitRange, Repository

History = dict[int, StoreAt]
"""One pin, by the number of each release that has it."""


def timeline(project: Project, names: Sequence[str], tags: str | None, last: int) -> Timeline:
    """The named lanes, or else all, at the `last` tags that match a glob, and at HEAD if that has no tag."""
    if not git.head(project.root):
        raise LanerunnerError(f"history reads pins from git, and no commit holds {project.root}; commit the project")
    with Repository.at(project.root) as repository:
        baseline, shown = _releases(repository, tags, last)
        releases = [*baseline, *shown]
        commits = [repository.commit(release.commit) for release in releases]
        while len(commits) > 2 and not _pins(project, commits[:2]):  # of those before the first pin, the last will do
            del releases[0], commits[0]
        hide_secrets_of(project, commits)
        between = cache(CommitRange)
        lanes = []
        for lane, variants in _chosen(project, _pins(project, commits), names).items():
            for variant in sorted(variants, key=lambda name: name or ""):
                pins = list(_pinned(variants[variant], commits))
                lanes.append(lane_timeline(lane, variant, pins, between))
    warnings = []
    if git.shallow(project.root):
        warnings.append("this clone is shallow, so tags and reasons may be missing; run: git fetch --unshallow --tags")
    found = Timeline(releases, lanes, warnings)
    if releases[0] in baseline:
        return found.without_first_release()
    return found


def _releases(repository: Repository, glob: str | None, last: int) -> tuple[list[Release], list[Release]]:
    """The release that the first is compared with, if there is one, and those to show."""
    listed = git.git(
        repository.root, "for-each-ref", "--sort=version:refname", "--format=%(refname:strip=2)", "refs/tags"
    )
    tags = []
    for name in sorted(filter(None, listed.split("\n")), key=_version_in):
        if commit := repository.find(f"refs/tags/{name}"):
            tags.append(Release(name, commit.digest))
    chosen = [tag for tag in tags if glob is None or fnmatchcase(tag.name, glob)]
    if glob is not None and not chosen:
        step = "see: git tag"
        if git.shallow(repository.root):
            step = "this clone is shallow, so run: git fetch --unshallow --tags"
        raise LanerunnerError(f"no tag matches {shlex.quote(glob)}; {step}")
    head = Release("HEAD", git.commit_of(repository.root, "HEAD"))
    if all(tag.commit != head.commit for tag in tags):
        chosen.append(head)
    ordered = _in_order(repository, chosen)
    kept = {head, *[release for release in ordered if release is not head][-last:]}
    shown = [release for release in ordered if release in kept]
    return ordered[: ordered.index(shown[0])][-1:], shown


def _version_in(tag: str) -> list[int]:
    """The numbers of a tag's version, whatever stands before them: `v1.0` comes before `2.5`."""
    version = re.search(r"\d+(\.\d+)*", tag)
    if version is None:
        return []
    return [int(number) for number in version[0].split(".")]


def _in_order(repository: Repository, by_version: list[Release]) -> list[Release]:
    """Each release after all that it descends from, and otherwise by version. Dates can't tell: v1.1 may follow v2."""
    ranks: dict[str, int] = {}
    for rank, release in enumerate(by_version):
        ranks.setdefault(release.commit, rank)
    tips = "".join(f"{commit}\n" for commit in ranks).encode()
    graph = git.git(repository.root, "rev-list", "--topo-order", "--parents", "--stdin", stdin=tips)
    places = {}
    for age, line in enumerate(graph.split("\n")):
        commit, *parents = line.split()
        places[commit] = ranks[commit], -age
        for parent in parents:
            ranks[parent] = min(ranks[commit], ranks.get(parent, len(by_version)))
    return sorted(by_version, key=lambda release: places[release.commit])


def _project_at(project: Project, commit: Commit) -> Project:
    """The project with the settings of a commit, whose lanes and results may lie elsewhere than today's."""
    for name in SETTINGS_FILES:
        try:
            configured = settings_in(project.root, name, commit.read(name))
        except LanerunnerError:
            return project
        if configured:
            return configured
    return Project(project.root)


def _pins(project: Project, commits: Sequence[Commit]) -> dict[str, dict[str | None, History]]:
    """The pins that these commits hold, by lane and variant. No pin is read yet."""
    pins: dict[str, dict[str | None, History]] = {}
    for number, commit in enumerate(commits):
        then = _project_at(project, commit)._replace(typed_root=project.typed_root)
        for store in stores_at(then, commit):
            pins.setdefault(store.lane, {}).setdefault(store.variant, {})[number] = store
    return pins


def _chosen(
    project: Project, pins: dict[str, dict[str | None, History]], names: Sequence[str]
) -> dict[str, dict[str | None, History]]:
    """The pins of the named lanes, or else of all."""
    wanted: set[str] = set()
    if not names:
        wanted.update(pins)
    for name in names:
        matches = matching(name, pins)
        if not matches:
            raise _no_pin(project, name, list(pins))
        wanted.update(matches)
    chosen = {lane: _joined(_real_pins(pins[lane])) for lane in sorted(wanted)}
    if not any(chosen.values()):
        raise LanerunnerError(f"none of these releases holds a pin; commit what this writes: {project.advised('pin')}")
    return chosen


def _no_pin(project: Project, name: str, pinned: list[str]) -> LanerunnerError:
    lane = name.partition(":")[0].partition("@")[0]
    if lane in pinned:
        return LanerunnerError(f"history takes whole lanes, so write {lane} in place of {name}")
    hint = suggest(name, pinned) or f"; see: {project.advised('history')}"
    if name in lane_names(project):
        hint = f"; commit what this writes: {project.advised('pin', name)}"
    return LanerunnerError(f"none of these releases holds a pin of {name}{hint}")


def _real_pins(variants: dict[str | None, History]) -> dict[str | None, History]:
    """Leaves out the JSON files of the user's own that lie among the pins."""
    return {variant: stores for variant, stores in variants.items() if any(map(_is_pin, stores.values()))}


def _is_pin(store: StoreAt) -> bool:
    with suppress(git.NotFetched):
        return store.is_pin
    return True


def _joined(variants: dict[str | None, History]) -> dict[str | None, History]:
    """Joins a lane's history from before it had variants to that of its first variant, which took over the pin."""
    plain = variants.get(None, {})
    for variant, stores in variants.items():
        if variant and plain and not plain.keys() & stores.keys():
            record = stores[min(stores)].record
            if record and record.variants[:1] == (variant,):
                joined = {**variants, variant: plain | stores}
                del joined[None]
                return joined
    return variants


def _pinned(stores: History, commits: Sequence[Commit]) -> Iterator[Pinned | None]:
    """The lane at each release. What is as it was at the release before is not parsed again."""
    specs: dict[object, Lane | str] = {}
    parsed: dict[object, StoreAt] = {}
    for number, commit in enumerate(commits):
        store = stores.get(number)
        if store is None:
            yield None
            continue
        places = store.pin_file, store.folder, os.path.dirname(store.lane_file)
        files = places, tuple(map(commit.entry, places))
        spec_file = _spec_file(store)
        spec = spec_file, spec_file and commit.entry(spec_file), store.variant
        if spec not in specs:
            specs[spec] = _lane_at(store, spec_file)
        yield Pinned(commit, parsed.setdefault(files, store), specs[spec])


def _spec_file(store: StoreAt) -> str | None:
    folders = [f"{store.project.lanes}/{store.lane}"]
    if store.project.lane_globs:
        folders = [folder for glob in wanted_globs(store.project) for folder in folders_for(glob, store.lane)]
    files = (f"{folder}/{name}" for folder in folders for name in SPEC_NAMES)
    return next(filter(store.commit.entry, files), None)


def _lane_at(store: StoreAt, spec_file: str | None) -> Lane | str:
    """The lane as the store's commit specifies it, or else why that is unknown."""
    if spec_file is None:
        return "the lane has a pin, and no spec"
    empty = Lane(store.lane, os.path.dirname(spec_file), spec_file, {}, (), "", variant=store.variant)
    try:
        lane = lane_as_written(store.project, empty, store.read(spec_file) or b"", expand_globs=False)
    except SpecError as error:
        return error.problems[0]
    except git.NotFetched as error:
        return str(error)
    return lane._replace(variant=store.variant)
