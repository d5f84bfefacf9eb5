"""The commit that last changed a case's reference, and whether the reference was measured on that commit's code."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from lanerunner.errors import NoVerdict
from lanerunner.files.blob import sha256
from lanerunner.files.globs import NEVER_MATCHED
from lanerunner.formats.canonical import compact
from lanerunner.formats.decode import text_of
from lanerunner.formats.json import parse_json
from lanerunner.model import Case, Project
from lanerunner.vcs import git

_SPEC_FILES = ("cases.yaml", "cases.yml", "contract.md")


def reference_commit(root: Path, file: str, case_id: str, stored: Any) -> str | None:
    """None if HEAD doesn't hold this reference. Raises NoVerdict if a shallow clone lacks the commit."""

    def holds_it(commit: str) -> bool:
        with suppress(ValueError, KeyError, TypeError):
            return bool(parse_json(text_of(git.file_at(root, commit, file) or b""))["cases"][case_id] == stored)
        return False

    commit = git.head(root)
    if commit is None or not holds_it(commit):
        return None
    while True:
        commit = git.git(root, "rev-list", "-1", commit, "--", file)
        header = git.git(root, "cat-file", "commit", commit).partition("\n\n")[0].split("\n")
        parents = [line.removeprefix("parent ") for line in header if line.startswith("parent ")]
        if parents and not git.git(root, "rev-parse", f"{commit}^@"):
            raise NoVerdict(
                f"this clone is shallow, and ends at {commit[:7]} before it shows which commit changed the reference",
                "fetch the history: git fetch --unshallow",
            )
        if (earlier := next(filter(holds_it, parents), None)) is None:
            return commit
        commit = earlier


def measured_on(project: Project, case: Case[Any]) -> list[str]:
    """Digests of the code as it is now: with the untracked files, and without those outside the lanes' folders.

    None outside git.
    """
    top = git.top_of(project.root)
    try:
        tracked = {entry.name: entry.digest for entry in git.index(top)}
        names = [str(path.relative_to(top)) for path in git.uncommitted(top)]
        changed = _blobs(top, [name for name in names if _is_code(project, name)])
    except git.GitError:
        return []
    lane = os.path.relpath(project.root / case.location.file, top).rpartition("/")[0] + "/"
    usual = {name: blob for name, blob in changed.items() if name in tracked or name.startswith(lane)}
    return sorted({_digest(project, case, tracked | files) for files in (changed, usual)})


def code_at(project: Project, case: Case[Any], commit: str) -> str:
    """One of `measured_on`, if the reference was measured on the files of this commit, with today's command."""
    listing = git.git(git.top_of(project.root), "ls-tree", "-r", "-z", commit)
    lines = (line.partition("\t") for line in listing.split("\0") if line)
    return _digest(project, case, {name: about.split()[2] for about, _, name in lines})


def _blobs(top: Path, names: list[str]) -> dict[str, str]:
    """The id that git would give each file; empty for one that is gone."""
    blobs, files = {}, []
    for name in names:
        if (top / name).is_symlink():
            blobs[name] = git.git(top, "hash-object", "--stdin", stdin=os.fsencode(os.readlink(top / name)))
        elif (top / name).is_file():
            files.append(name)
        else:
            blobs[name] = "a changed submodule" if (top / name).exists() else ""
    for start in range(0, len(files), 200):
        batch = files[start : start + 200]
        blobs.update(zip(batch, git.git(top, "hash-object", "--", *batch).split(), strict=True))
    return blobs


def _is_code(project: Project, name: str) -> bool:
    """Pins and specs are not: a limit is often set after the reference is measured."""
    parts, results = name.split("/"), project.root / project.results
    if parts[-1] in _SPEC_FILES or any(part in NEVER_MATCHED for part in parts):
        return False
    return not (git.top_of(project.root) / name).is_relative_to(results)


def _digest(project: Project, case: Case[Any], files: Mapping[str, str]) -> str:
    runs = [[run.command, run.call, run.args, run.each, run.cwd, run.stdin, dict(run.env)] for run in case.runs()]
    code = sorted(os.fsencode(f"{name} {blob}") for name, blob in files.items() if blob and _is_code(project, name))
    return sha256(b"\0".join([compact(runs, sort_keys=True), *code]))[:16]
