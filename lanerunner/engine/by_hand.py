"""A case's run as one line for a shell, to be typed in the project's root.

The line runs in a subshell, and sets those of lanerunner's variables that it or a file of the project names. Its words
come from the spec, so `${env:NAME}` stays a variable, and no path of a scratch folder is in it.
"""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from lanerunner.errors import LanerunnerError
from lanerunner.files.places import VARIABLE
from lanerunner.lane import RunSpec
from lanerunner.masking.sinks import TextSink
from lanerunner.model import Case, Lane
from lanerunner.trees import git

_NEW_FOLDER = '"$(mktemp -d)"'
_PLAIN_SCRIPT = r"[\w./][\w./:=@%+, -]*"


def variables_in_files(root: Path) -> tuple[str, ...]:
    """The variables that the project's files name, other than its specs. Each stands for all that start with it.

    If git can't tell, that is all of them.
    """
    search = "grep", "--untracked", "-Ioh", "--no-color", "--no-line-number", "--no-column", "-E", "LANE_[A-Z]*"
    try:
        found = git.ask(root, "--no-literal-pathspecs", *search, "--", ":(top)", ":(top,exclude,glob)**/cases.y*ml")
    except LanerunnerError:
        return ("LANE_",)
    return tuple(set((found or "").split()))


def command_by_hand(lane: Lane, case: Case, sink: TextSink, in_files: tuple[str, ...]) -> str | None:
    """None if no line can stand for the run: it needs a service, a `call` or `each`, or its words hold a secret."""
    run = case.subject.run
    if run is None:
        return None
    runs = [*_needs(run), run]
    if any(one.call or one.each or one.ready for one in runs):
        return None
    known = {"LANE_ITEM": case.item, "LANE_VARIANT": lane.variant}
    line = _Line({name: value for name, value in known.items() if value is not None})
    variables = ['LANE_ROOT="$PWD"', f'LANE_DIR="$PWD"/{line.quoted(lane.folder)}', f"LANE_OUT={_NEW_FOLDER}"]
    variables += [f"{name}={line.quoted(value)}" for name, value in line.values.items()]
    variables += [f"LANE_OUT_{need.name}={_NEW_FOLDER}" for need in runs[:-1]]
    names = [variable.partition("=")[0] for variable in variables]
    steps = []
    for need in runs[:-1]:
        steps.append(f'(LANE_OUT="$LANE_OUT_{need.name}" && {line.of_run(need, names)}) >&2{_any_status(need)}')
    steps.append(line.of_run(run, names))
    named = (*in_files, *re.findall("LANE_[A-Z]*", " ".join(steps)))
    used = [variable for variable in variables if variable.startswith(named)]
    if used:
        steps.insert(0, f"export {' '.join(used)}")
    if sink.hide_output(line.texts) != line.texts:  # once it is quoted, a secret can't be recognised
        return None
    return f"({'; '.join(steps)})"


def from_folder(command: str, root: str) -> str:
    """The same command for another working directory, from which `root` leads to the project's root."""
    if root == ".":
        return command
    return f"(cd {shlex.quote(root)} || exit; {command[1:]}"


def _needs(run: RunSpec) -> list[RunSpec]:
    """The runs that this one needs, each once and after its own needs."""
    ordered: list[RunSpec] = []
    for need in run.needs:
        ordered += [*_needs(need), need]
    return list({need.name: need for need in ordered}.values())


def _any_status(need: RunSpec) -> str:
    """Ends the line if a need fails, unless its run accepts other statuses than 0."""
    return " || exit" if need.exit == (0,) else ""


class _Line:
    def __init__(self, values: dict[str, str]) -> None:
        self.values = values
        """The variables whose values are written out."""
        self.texts: list[str] = []
        """All of the spec that has gone into the line."""

    def of_run(self, run: RunSpec, variables: list[str]) -> str:
        steps = []
        if run.workspace:
            steps.append(f'cp -R {self._word(run.workspace)}/. "$LANE_OUT" && cd "$LANE_OUT"')
        if run.cwd:
            steps.append(f"cd {self._word(run.cwd)}")
        stdin = self._word(run.stdin or "/dev/null")
        if run.stdin and steps and not stdin.startswith(("/", '"$')):
            stdin = f'"$LANE_ROOT"/{stdin}'
        words = [*self._environment(run, variables), *self._command(run), "<", stdin]
        return " && ".join([*steps, " ".join(words)])

    def _environment(self, run: RunSpec, variables: list[str]) -> Iterator[str]:
        if run.inherit_env is not None:
            yield "env -i"
            names = [name for name in (*run.inherit_env, *variables) if name not in run.env]
            yield from (f'${{{name}+"{name}=${name}"}}' for name in names)
        elif run.env:
            yield "env"
            yield from (f"-u {self.quoted(name)}" for name, value in run.env.items() if value is None)
        yield from (self._word(f"{name}={value}") for name, value in run.env.items() if value is not None)

    def _command(self, run: RunSpec) -> list[str]:
        if not isinstance(run.command, str):
            words = [self._word(word) for word in run.command]
        elif re.fullmatch(_PLAIN_SCRIPT, run.command) and not run.env and run.inherit_env is None:
            self.texts.append(run.command)
            words = [run.command]
        elif run.shell == "sh":
            words = ["/bin/sh", "-c", self.quoted(run.command)]
        else:
            words = ["bash", "-e", "-o", "pipefail", "-c", self.quoted(run.command)]
        if run.inherit_env is not None and "PATH" not in (*run.inherit_env, *run.env):
            words[0] = f'"$(command -v {words[0]})"'
        return words

    def _word(self, text: str) -> str:
        """One word, in which the shell fills in the variables that lanerunner would."""
        word, literal, end = "", "", 0
        for match in VARIABLE.finditer(text):
            name = match[match.lastindex or 0]
            literal += text[end : match.start()]
            end = match.end()
            if name in self.values:
                literal += self.values[name]
            else:
                if literal:
                    word += self.quoted(literal)
                word += f'"${name}"'
                literal = ""
        literal += text[end:]
        if literal or not word:
            word += self.quoted(literal)
        return word

    def quoted(self, text: str) -> str:
        """A text as one word on one line, since a report indents lines and spells out control characters."""
        self.texts.append(text)
        if text.isprintable():
            return shlex.quote(text)
        return "$'" + "".join(map(_escaped, text)) + "'"


def _escaped(character: str) -> str:
    """A character as it is written between `$'` and `'`."""
    if character in "\\'":
        return "\\" + character
    if character == "\n":
        return "\\n"
    if character.isprintable():
        return character
    return "".join(f"\\x{byte:02x}" for byte in character.encode(errors="surrogateescape"))
