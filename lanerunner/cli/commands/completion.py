"""`lanerunner completion`. The script that it prints calls it again, with the words typed so far after `--`."""

import argparse
import re
import sys

from lanerunner.cli.completing import candidates
from lanerunner.cli.console import Console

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
    if not (words := arguments.command):
        Console(sys.stdout).write(_SCRIPTS[arguments.shell])
        return 0
    found = _for_bash(words) if arguments.shell == "bash" else candidates(words)
    Console(sys.stdout).write("".join(f"{one}\n" for one in found if one.isprintable()))
    return 0


def _for_bash(pieces: list[str]) -> list[str]:
    """Bash leaves quoting in, breaks words at `:` and `=`, and replaces only what follows the break."""
    words: list[str] = []
    for before, piece in zip(["", *pieces], pieces, strict=False):
        plain = re.sub(r"""\\(.)|['"]""", lambda quoting: quoting[1] or "", piece)
        if words and {before, piece} & {":", "="}:
            words[-1] += plain
        else:
            words.append(plain)
    kept = len(words[-1]) - (0 if pieces[-1] in (":", "=") else len(plain))
    found = [one[kept:] for one in candidates(words)]
    return found if pieces[-1].startswith(("'", '"')) else [re.sub(r"[^\w.:=/+@%,-]", r"\\\g<0>", one) for one in found]
