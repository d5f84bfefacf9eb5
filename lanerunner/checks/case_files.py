"""Which files a case reads, as far as its spec says, and for what use. Nothing runs."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress

from lanerunner.checks.common.reads import Read, Use
from lanerunner.checks.registry import check_named
from lanerunner.data.views.variables import strings_in
from lanerunner.errors import CaseFailure
from lanerunner.files import globs
from lanerunner.files.places import Places
from lanerunner.files.reach import Reach
from lanerunner.lane import Role, RunSpec
from lanerunner.model import CONTRACTS_FOLDER, Case, Lane, Project

BY_NAME = frozenset(Use) - {Use.IMPORTED}
"""The uses that take no scan of source code to know."""

_SCRIPT = r"\./.*|.*\.(py|[cm]?[jt]sx?|(ba|z)?sh|rb|pl|php|lua|[rR]|jl|go|java|awk|jq)"
_INTERPRETER = r"(python|pypy)[\d.]*|(ba|da|z)?sh|node|deno|bun|tsx|ruby|perl|php|lua|Rscript|source|\.|exec|env"
_MODULE_FOLDERS = (".", "src", "$LANE_DIR")


def case_reads(lane: Lane, case: Case, places: Places, uses: Collection[Use]) -> list[tuple[Use, Reach]]:
    """What a case and the runs that it reaches read, for these uses.

    Paths under `$LANE_OUT`, and those with a variable that is not set, are left out.
    """
    reaches: list[tuple[Use, Reach]] = []
    for source in (_of_check(case, places, uses), _of_spec(lane, case, places, uses)):
        with suppress(CaseFailure, OSError):  # the case will be red, and say why
            for read in source:
                if read.use in uses:
                    reaches += [(read.use, reach) for reach in _resolved(read, places)]
    return reaches


def case_files(lane: Lane, case: Case, places: Places, uses: Collection[Use]) -> list[str]:
    """The absolute paths of those that are there: oracles first, and then in the order of the spec."""
    files = (file for _, reach in case_reads(lane, case, places, uses) for file in reach.existing())
    return list(dict.fromkeys(files))


def run_files(run: RunSpec, places: Places, uses: Collection[Use]) -> list[str]:
    """The absolute paths of the existing files that one run reads, for these uses."""
    reads = [read for read in _of_run(run, places, uses) if read.use in uses]
    return [file for read in reads for reach in _resolved(read, places) for file in reach.existing()]


def oracle_files(case: Case, places: Places) -> list[str]:
    """The absolute paths of a case's existing oracles. It asks only the check, since it runs twice for every case."""
    try:
        paths = check_named(case.check).inputs(case, places)
        if not paths:
            return []
        read = Read(Use.ORACLE, paths)
        return list(dict.fromkeys(file for reach in _resolved(read, places) for file in reach.existing()))
    except (CaseFailure, OSError):  # the case will be red, and say why
        return []


def lane_reads(project: Project, lane: Lane, uses: Collection[Use] = BY_NAME) -> list[tuple[Use, Reach]]:
    """What any case of a lane reads."""
    reaches = []
    for case in lane.cases:
        places = Places.of(str(project.root), lane.folder, case.item, lane.variant)
        reaches += case_reads(lane, case, places, uses)
    return list(dict.fromkeys(reaches))


def lane_that_reads(
    project: Project, lanes: Iterable[Lane], file: str | os.PathLike[str], *, wildcards: bool = True
) -> str | None:
    """The first lane with a case that reads this existing file, by its own name or through a link."""
    real = os.path.realpath(file)
    if not os.path.isfile(real):
        return None
    for lane in lanes:
        for use, reach in lane_reads(project, lane, BY_NAME - {Use.PRESENCE}):
            if not wildcards and globs.split_literal(reach.pattern)[1]:
                continue
            with suppress(OSError):
                linked = use is not Use.IMPORTABLE and real in map(os.path.realpath, reach.on_disk())
                if linked or any(reach.among([real])):
                    return lane.name
    return None


def _of_check(case: Case, places: Places, uses: Collection[Use]) -> Iterator[Read]:
    check = check_named(case.check)
    if Use.ORACLE in uses:
        yield Read(Use.ORACLE, check.inputs(case, places))
    yield from check.reads(case, places)


def _of_spec(lane: Lane, case: Case, places: Places, uses: Collection[Use]) -> Iterator[Read]:
    for role, subject in case.subjects.items():
        if not subject.patterns:
            continue
        if role is Role.SECOND and check_named(case.check).hides:
            use = Use.NEEDLES
        elif subject.at_rest:
            use = Use.INPUT
        else:
            use = Use.OUTPUT
        paths = [subject.file] if subject.file else ()
        yield Read(use, paths, subject.files or ())
    if case.golden and case.golden.path:
        yield Read(Use.GOLDEN, [case.golden.path])
    if case.item_globs:
        yield Read(Use.INPUT, globs=case.item_globs, folders=True)
    for requires in filter(None, (lane.requires, case.requires)):
        yield Read(Use.PRESENCE, requires.files, folders=True)
    for run in case.runs():
        yield from _of_run(run, places, uses)


def _of_run(run: RunSpec, places: Places, uses: Collection[Use]) -> Iterator[Read]:
    if run.each:
        yield Read(Use.ROWS, [run.each])
    if run.stdin:
        yield Read(Use.STDIN, [run.stdin])
    if run.inputs:
        yield Read(Use.FIXTURE, globs=run.inputs)
    if run.workspace:
        yield Read(Use.INPUT, globs=["**"], base=run.workspace, folders=True)
    if run.scorer:
        yield from _scorer(run.scorer, places)
    if Use.PROGRAM in uses:
        yield from _programs(run, places)
    if Use.ARGUMENT in uses:
        yield from _arguments(run, places)


def _scorer(function: str, places: Places) -> Iterator[Read]:
    for module in _module_of(function, places):
        path = module.replace(".", "/")
        for folder in _MODULE_FOLDERS:
            yield Read(Use.SCORER, [f"{path}.py", f"{path}/__init__.py"], base=folder)


def _module_of(function: str, places: Places) -> Iterator[str]:
    """The module of a `module:function`, unless a variable in it is not set."""
    with suppress(CaseFailure):
        yield places.expand(function).partition(":")[0]


def _programs(run: RunSpec, places: Places) -> Iterator[Read]:
    """The files that a run may start as a script, or load as the module that it names."""
    scripts = []
    modules: list[str] = []
    if run.call:
        modules += _module_of(run.call, places)
    search_paths = {name: (run.env.get(name) or "").split(os.pathsep) for name in ("PATH", "PYTHONPATH")}
    for words in _simple_commands(run):
        starts_program = True
        for before, word in zip(["", *words], words, strict=False):
            if assignment := re.fullmatch(r"(\w+)=(.*)", word):
                search_paths.get(assignment[1], []).extend(assignment[2].split(os.pathsep))
            elif before == "-m":
                modules.append(word)
                starts_program = False
            elif not word.startswith("-"):
                if starts_program or re.fullmatch(_SCRIPT, word):
                    scripts.append(word)
                starts_program = bool(re.fullmatch(_INTERPRETER, os.path.basename(word)))
    files = [file for module in modules for file in _files_of_module(module)]
    paths = [os.path.join(folder, script) for folder in ("", *search_paths["PATH"]) for script in scripts]
    paths += [os.path.join(folder, file) for folder in ("", "src", *search_paths["PYTHONPATH"]) for file in files]
    yield Read(Use.PROGRAM, paths, base=run.cwd or ".", start=run.workspace or ".")
    if files:
        yield from (Read(Use.PROGRAM, files, base=folder) for folder in _MODULE_FOLDERS)


def _simple_commands(run: RunSpec) -> Iterator[list[str]]:
    """The words of each command, without quotes. Each word of a list may be shell code too, as after `sh -c`."""
    if isinstance(run.command, str):
        texts = [run.command]
    else:
        yield list(run.command)
        texts = [word for word in run.command if " " in word]
    for text in texts:
        for part in re.split(r"[;|&()`\n]", text):
            words = re.findall(r"""(?:'[^']*'|"[^"]*"|[^\s<>])+""", part)
            yield [re.sub("[\"']", "", word) for word in words]
            yield re.sub("[\"']", " ", part).split()


def _files_of_module(module: str) -> list[str]:
    """Where Python looks for a dotted name and the packages above it."""
    parts = module.split(".")
    if not all(part.isidentifier() for part in parts):
        return []
    path = "/".join(parts)
    packages = ["/".join(parts[: depth + 1]) for depth in range(len(parts))]
    return [f"{path}.py", f"{path}/__main__.py", *(f"{package}/__init__.py" for package in packages)]


def _arguments(run: RunSpec, places: Places) -> Iterator[Read]:
    words = list(dict.fromkeys(_words(run)))
    patterns = [word for word in words if re.fullmatch(r"[\w$][^\s*]*/[^\s*]*\*[^\s*]*", word)]
    base, start = run.cwd or ".", run.workspace or "."
    yield Read(Use.ARGUMENT, words, patterns, base, start=start)
    for word in filter(None, words):
        with suppress(CaseFailure):
            folder = places.path(word, places.path(base, places.path(start)))
            if _holds_fixtures(folder, places):
                yield Read(Use.ARGUMENT, globs=["**"], base=folder)


def _holds_fixtures(folder: str, places: Places) -> bool:
    """Whether a folder that a command names is taken to be read whole: one in the lane's folder or in contracts/."""
    in_lane = folder.startswith(f"{places.variables['LANE_DIR']}/")
    in_contracts = f"{folder}/".startswith(f"{places.root}/{CONTRACTS_FOLDER}/")
    return (in_lane or in_contracts) and os.path.isdir(folder)


def _words(run: RunSpec) -> Iterator[str]:
    """The words of its command, `env` and `args` that may be paths, also inside shell code and after a `=`."""
    yield from filter(None, run.env.values())
    yield from strings_in(run.args)
    texts = (run.command,) if isinstance(run.command, str) else run.command
    for text in texts:
        yield from (text, text.rpartition("=")[2])
        yield from (quoted[1:-1] for quoted in re.findall(r"""'[^']*'|"[^"]*\"""", text))
        yield from re.findall(r"[^\s;|&<>()=]+", re.sub("[\"']", "", text))


def _resolved(read: Read, places: Places) -> Iterator[Reach]:
    if not (read.paths or read.globs):
        return
    try:
        base = places.path(read.base, places.path(read.start))
    except CaseFailure:
        return
    for text in read.paths:
        with suppress(CaseFailure):
            yield Reach.at(places.path(text, base), folders=read.folders)
    exclusions = [text for text in read.globs if text.startswith("!")]
    for text in read.globs:
        if text not in exclusions:
            with suppress(CaseFailure):
                yield Reach.of(places, text, exclusions, base, folders=read.folders)
