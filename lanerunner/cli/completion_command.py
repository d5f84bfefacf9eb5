"""`lanerunner completion`. The script that it prints calls it again, with the words typed so far after `--`."""

import argparse
import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from itertools import pairwise
from typing import Any

from lanerunner.cli.arguments import COMMANDS, Parser, configured, split_command
from lanerunner.cli.console import Console
from lanerunner.commands.selection import tags_of
from lanerunner.errors import LanerunnerError
from lanerunner.model import Project
from lanerunner.reports.kinds import MODULES
from lanerunner.spec.lanes import load_lanes
from lanerunner.spec.project import lane_names, load_project

EXAMPLES = """\
  lanerunner completion bash > ~/.local/share/bash-completion/completions/lanerunner
  lanerunner completion zsh > "${fpath[1]}/_lanerunner"
  lanerunner completion fish > ~/.config/fish/completions/lanerunner.fish"""

_SCRIPTS = {
    "bash": r"""_lanerunner() {
    local line
    COMPREPLY=()
    while IFS= read -r line; do
        COMPREPLY+=("$line")
    done < <("${COMP_WORDS[0]/#\~/$HOME}" completion bash -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2> /dev/null)
    if [[ ${COMPREPLY[0]-} == *= ]]; then compopt -o nospace 2> /dev/null; fi
    return 0
}
complete -o default -F _lanerunner lanerunner
""",
    "zsh": r"""#compdef lanerunner
_lanerunner() {
    local -a found
    found=(${(f)"$(${~words[1]} completion zsh -- "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2> /dev/null)"})
    if (( ! $#found )); then
        compset -P '*='
        _files
    elif [[ $found[1] == *= ]]; then
        compadd -S '' -a found
    else
        compadd -a found
    fi
}
if [[ $funcstack[1] == _lanerunner ]]; then _lanerunner "$@"; else compdef _lanerunner lanerunner; fi
""",
    "fish": r"""function __lanerunner_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct | string unescape)
    $words[1] completion fish -- $words[2..] "$current" 2> /dev/null | string match '*'
    or __fish_complete_path "$current"
end
complete -c lanerunner -f -a '(__lanerunner_complete)'
""",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=list(_SCRIPTS), metavar="SHELL", help="bash, zsh or fish")
    parser.set_defaults(command=[])


def execute(arguments: argparse.Namespace) -> int:
    words = arguments.command
    if not words:
        Console(sys.stdout).write(_SCRIPTS[arguments.shell])
        return 0
    complete = _for_bash if arguments.shell == "bash" else candidates
    offers = complete(words)
    Console(sys.stdout).write("".join(f"{offer}\n" for offer in offers if offer.isprintable()))
    return 0


def _for_bash(pieces: list[str]) -> list[str]:
    """The candidates for bash, which leaves quoting in, breaks words at `:` and `=`, and replaces only what follows."""
    words: list[str] = []
    for before, piece in zip(["", *pieces], pieces, strict=False):
        plain = re.sub(r"""\\(.)|['"]""", lambda quoting: quoting[1] or "", piece)
        if words and {before, piece} & {":", "="}:
            words[-1] += plain
        else:
            words.append(plain)
    kept = len(words[-1])
    if pieces[-1] not in (":", "="):
        kept -= len(plain)
    endings = [candidate[kept:] for candidate in candidates(words)]
    if pieces[-1].startswith(("'", '"')):
        return endings
    return [re.sub(r"[^\w.:=/+@%,-]", r"\\\g<0>", ending) for ending in endings]


class _ListingParser(Parser):
    """Keeps a list of its arguments, which argparse doesn't give out."""

    def __init__(self, **settings: Any) -> None:
        self.actions: list[argparse.Action] = []
        super().__init__(**settings)

    def add_argument(self, *names: Any, **settings: Any) -> argparse.Action:
        self.actions.append(super().add_argument(*names, **settings))
        return self.actions[-1]

    def add_mutually_exclusive_group(self, **_: Any) -> Any:
        return self


def candidates(words: list[str]) -> list[str]:
    """What may stand in the last word: a command, a flag, its value, a lane or a case. Else shells offer files."""
    *typed, current = words
    with suppress(LanerunnerError, OSError):
        return [choice for choice in dict.fromkeys(_choices(typed, current)) if choice.startswith(current)]
    return []


def _choices(typed: list[str], current: str) -> Iterable[str]:
    name, rest = split_command(typed)
    if not name and typed[-1:] != ["--root"]:
        if current.startswith("-"):
            return ["--help", "--root", "--version"]
        return COMMANDS
    if name not in COMMANDS or "--" in rest:
        return ()
    actions = configured(_ListingParser, name).actions
    flags = {flag: action for action in actions for flag in action.option_strings}
    flag, equals, _ = current.partition("=")
    if equals and flag in flags:
        return [f"{flag}={value}" for value in _values(flags[flag], typed, current)]
    if rest and rest[-1] in flags and flags[rest[-1]].nargs != 0:
        return _values(flags[rest[-1]], typed, current)
    if current.startswith("-"):
        return flags
    return [value for action in actions if not action.option_strings for value in _values(action, typed, current)]


def _values(action: argparse.Action, typed: list[str], current: str) -> Iterable[str]:
    if action.choices:
        return map(str, action.choices)
    if action.dest == "report":
        is_at_the_path = "=" in current.removeprefix("--report=")
        if is_at_the_path:
            return []
        return [f"{kind}=" for kind in MODULES]
    if action.dest == "tag":
        project = _project(typed)
        lanes = load_lanes(project, lane_names(project))
        return sorted({tag for lane in lanes for case in lane.cases for tag in tags_of(lane, case)})
    if str(action.metavar).startswith("LANE"):
        return _names(_project(typed), current, cases="CASE" in str(action.metavar))
    return ()


def _names(project: Project, current: str, *, cases: bool) -> list[str]:
    """The lanes that fit, and once only one does, its cases too."""
    lane, colon, _ = current.partition(":")
    names = [name for name in lane_names(project) if name.startswith(lane)]
    if colon:
        names = [name for name in names if name == lane]
    if cases and len(names) == 1 and current:
        with suppress(LanerunnerError):
            [loaded] = load_lanes(project, names)
            ids = (case_id for case in loaded.cases for case_id in (case.written_id, case.id))
            return [*names, *(f"{names[0]}:{case_id}" for case_id in ids)]
    return names


def _project(typed: list[str]) -> Project:
    root = None
    for before, word in pairwise(["", *typed]):
        if word.startswith("--root="):
            root = os.path.expanduser(word.removeprefix("--root="))
        elif before == "--root":
            root = os.path.expanduser(word)
    return load_project(root)
