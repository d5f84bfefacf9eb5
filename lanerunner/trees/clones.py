"""Repositories that read another's objects and share nothing else.

A git work tree shares its branches, stash and settings with the user's checkout, so a command in it could change them.
"""

import os
import re
import shutil
from pathlib import Path

from lanerunner.trees import git

_SETTINGS = re.compile(
    r"(?!lfs\.storage$|.*\.(pushurl|lfspushurl|mirror)$)(filter|lfs|remote|user|credential|http|url)\..*"
    r"|core\.(autocrlf|eol|symlinks|excludesfile|attributesfile|sshcommand)|submodule\..*\.url"
)
"""Those that decide what a checkout holds, or how to fetch what a partial clone lacks."""
_OWN_SETTINGS = {"submodule.active": ".", "submodule.recurse": "false", "gc.auto": "0", "checkout.workers": "0"}
_NO_PUSH = "a-scratch-tree-never-pushes"


def clone(source: Path, target: Path) -> None:
    """Make `target` a repository with nothing checked out, and copies of the source's branches and tags."""
    asked = ("--show-object-format", "--path-format=absolute", "--git-common-dir")
    hashing, _, common = _ask(source, "rev-parse", *asked).partition("\n")
    target.mkdir(parents=True, exist_ok=True)
    git.git(target, "init", "--quiet", "--template=", f"--object-format={hashing}")
    own = target / ".git"
    (own / "objects/info/alternates").write_bytes(os.fsencode(common) + b"/objects\n")
    (own / "info").mkdir(exist_ok=True)
    for name in ("shallow", "info/attributes", "info/exclude"):
        if os.path.isfile(f"{common}/{name}"):
            shutil.copyfile(f"{common}/{name}", own / name)
    with (own / "config").open("ab") as config:
        config.write(os.fsencode(_settings(source)))
    _copy_refs(source, target)


def _copy_refs(source: Path, target: Path) -> None:
    kinds = [f"refs/{kind}" for kind in ("heads", "tags", "remotes", "replace")]

    def listed(line_format: str) -> bytes:
        refs = _ask(source, "for-each-ref", f"--format={line_format}", *kinds)
        if not refs:
            return b""
        return os.fsencode(f"{refs}\n")

    if (target / ".git/reftable").exists():
        git.git(target, "update-ref", "--stdin", stdin=listed("create %(refname) %(objectname)"))
    else:  # update-ref would write a file for each, and a repository may have thousands of tags
        (target / ".git/packed-refs").write_bytes(listed("%(objectname) %(refname)"))


def _ask(source: Path, *arguments: str, stdin: bytes = b"") -> str:
    """Runs git in a checkout, or in the git folder of a submodule whose own checkout may be gone."""
    if (source / ".git").exists():
        return git.git(source, *arguments, stdin=stdin)
    return git.git(source, "--git-dir=.", "--work-tree=.", *arguments, stdin=stdin)


def _settings(source: Path) -> str:
    """The text of the clone's configuration file."""
    listed = (line.partition("\n") for line in _ask(source, "config", "--local", "--includes", "-lz").split("\0"))
    pairs = [(key, value if valued else "true") for key, valued, value in listed if _SETTINGS.fullmatch(key)]
    pairs += [(f"{key[:-4]}.pushurl", _NO_PUSH) for key, _ in pairs if re.fullmatch(r"remote\..*\.url", key)]
    lines = []
    for key, value in [*pairs, *_OWN_SETTINGS.items()]:
        heading, _, name = key.rpartition(".")
        section, dot, subsection = heading.partition(".")
        if dot:
            section += f" {_quoted(subsection)}"
        lines.append(f"[{section}]\n\t{name} = {_quoted(value)}\n")
    return "".join(lines)


def _quoted(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text).replace("\n", r"\n") + '"'


def check_out(source: Path, target: Path, commit: str, *, fetch_all: bool = False) -> list[str]:
    """Make an empty `target` that commit of `source`. Returns why each submodule that could not be had is missing.

    A submodule comes from the source's clone of it, or is fetched if that lacks its commit. One that the source
    never cloned stays empty, unless `fetch_all`.
    """
    clone(source, target)
    git.git(target, "checkout", "--quiet", "--force", "--detach", commit)
    return _add_submodules(source, target, fetch_all)


def check_out_staged(source: Path, target: Path) -> list[str]:
    """Like `check_out`, for what a hook's `git commit` is about to commit. It is staged in the target too."""
    staged = git.git(source, "write-tree", keep="GIT_INDEX_FILE")
    clone(source, target)
    _follow_head(source, target)
    git.git(target, "read-tree", "--reset", "-u", staged)
    return _add_submodules(source, target, fetch_all=False)


def _add_submodules(source: Path, target: Path, fetch_all: bool) -> list[str]:
    """Checks out the submodules, and returns why each that could not be had is missing."""
    if not (target / ".gitmodules").exists():
        return []
    missing = []
    for entry in git.index(target):
        if entry.mode != git.SUBMODULE:
            continue
        clones = _clones(source, target, entry.name)
        try:
            if holder := next((folder for folder in clones if _has(folder, entry.digest)), None):
                missing += check_out(holder, target / entry.name, entry.digest, fetch_all=fetch_all)
            elif clones or fetch_all:
                git.git(target, "submodule", "--quiet", "update", "--init", "--checkout", "--recursive", entry.name)
        except git.GitError as error:
            missing.append(f"the submodule {entry.name} can't be checked out at {entry.digest[:12]}: {error}")
    return missing


def _clones(source: Path, target: Path, path: str) -> list[Path]:
    """Where the source keeps the submodule that the target has at this path."""
    listed = git.ask(target, "config", "-z", "--file=.gitmodules", "--get-regexp", r"^submodule\..*\.path$") or ""
    pairs = (line.partition("\n") for line in listed.split("\0"))
    names = [key.removeprefix("submodule.").removesuffix(".path") for key, _, value in pairs if value == path]
    homes = _ask(source, "rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir").split("\n")
    stored = [Path(home, "modules", name) for home in homes for name in names]
    clones = [folder for folder in stored if (folder / "HEAD").is_file()]
    if (source / path / ".git").exists():
        clones.insert(0, source / path)
    return clones


def _has(source: Path, commit: str) -> bool:
    return not _ask(source, "cat-file", "--batch-check", stdin=commit.encode()).endswith(" missing")


def clone_head(source: Path, target: Path) -> None:
    """Give a copy of a checkout's files a repository that is on the same commit and branch."""
    clone(source, target)
    _follow_head(source, target)
    staged = "".join(f"{entry.mode} {entry.digest}\t{entry.name}\0" for entry in git.index(source))
    git.git(target, "update-index", "-z", "--index-info", stdin=os.fsencode(staged))


def _follow_head(source: Path, target: Path) -> None:
    if branch := git.ask(source, "symbolic-ref", "--quiet", "HEAD"):
        git.git(target, "symbolic-ref", "HEAD", branch)
    elif commit := git.head(source):
        git.git(target, "update-ref", "--no-deref", "HEAD", commit)
