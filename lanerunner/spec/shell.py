"""Reads a command for the slips that let it succeed without doing its work. Nothing is executed."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_OPERATOR_WORD = (
    r"\d?(?:<{1,3}|>>?)|&>>?|\|[|&]?|&&|;|\d?>&\d|\d>>?\S+|(?:<|&?>>?)(?:(?:/dev/|\$\{?LANE_)\S+|[\w./-]+\.[a-z]\w*)"
)
_TAKES_OPERATORS = {"expr", "test", "[", "tr"}
_SEPARATOR_OPTIONS = {"cut": "-d", "paste": "-d", "awk": "-F", "sort": "-t", "join": "-t", "column": "-s"}

_TOKEN = r"""(?xs)(?P<blank>[ \t\r]+|\\\n|\#[^\n]*)
    | (?P<redirect>&>>?|<<<|\d*(?:<<-?|>>|[<>][&|]?)(?!\())
    | (?P<operator>&&|\|[|&]?|;;|[;&\n)]|[<>]?\((?!\())
    | (?P<word>(?:\\.|\$'(?:\\.|[^'\\])*+'|'[^']*+'|"(?:\\.|\$\((?:[^()]|\([^()]*+\))*+\)|[^"\\])*+"|`[^`]*+`
        |\$\{[^}]*+\}|\$?\((?<![^$\s;&|]\()(?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+\)|[^\s;&|<>()])++)
    | ."""
_SYNTAX = frozenset("\n\\'\"`#$&|;<>()")
_QUOTED = r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\""""
_CANNOT_FAIL = {"echo", "printf", "true", ":", "yes", "set", "export", "unset", "trap", "umask", "local", "shift"}
_CANNOT_FAIL |= {"exit", "return", "break", "continue", "sleep", "seq", "date", "pwd"}
_KEYWORDS = {"if", "elif", "while", "until", "then", "else", "do", "fi", "done", "esac", "{", "}", "!"}
_BASH_ONLY = {"&>", "&>>", "|&", "<<<", "<(", ">("}
_BASH_COMMANDS = {"[[", "source", "function", "declare", "let", "pushd", "shopt", "mapfile"}


def operator_in(words: Sequence[str]) -> str | None:
    """The first word of a list command that only a shell would understand."""
    program = os.path.basename(words[0])
    if program in _TAKES_OPERATORS:
        return None
    for index, word in enumerate(words[1:], 1):
        if not any(sign in word[:2] for sign in "<>|&;"):
            continue
        before = words[index - 1]
        is_value = before == _SEPARATOR_OPTIONS.get(program) or re.fullmatch(r"--[\w-]*(sep|delim)[\w-]*", before)
        lacks_operand = index == len(words) - 1 and not re.search(r"\w", word)
        ends_exec = word == ";" and program in ("find", "fd", "tmux")
        if re.fullmatch(_OPERATOR_WORD, word) and not (is_value or lacks_operand or ends_exec):
            return word
    return None


class _Simple(NamedTuple):
    """One simple command, with the keywords before it and the operator after it."""

    keywords: list[str]
    words: list[str]
    ending: str

    @property
    def may_fail(self) -> bool:
        program = next((word for word in self.words if not re.match(r"\w+=", word)), None)
        if program is None:
            return any(re.search(r"\$\((?!\()|`", word) for word in self.words)
        return program not in _CANNOT_FAIL


def _tokens(script: str) -> Iterator[tuple[str, str]]:
    """Words and operators, without comments, here-documents and the targets of redirections."""
    if not _SYNTAX.intersection(script):  # spares most runs the time to compile the pattern
        yield from (("word", word) for word in script.split())
        return
    token, position, redirect, delimiters = re.compile(_TOKEN), 0, "", []
    while match := token.match(script, position):
        kind, text, position = match.lastgroup, match[0], match.end()
        if kind == "word" and redirect:
            if redirect.rstrip("-").lstrip("0123456789") == "<<":
                delimiters.append(re.sub(r"""['"\\]""", "", text))
        elif kind and kind != "blank":
            yield kind, text
        if kind != "blank":
            redirect = text if kind == "redirect" else ""
        while text == "\n" and delimiters:
            end = re.compile(rf"(?m)^\t*{re.escape(delimiters.pop(0))}$").search(script, position)
            position = end.end() if end else len(script)


def _commands(script: str) -> Iterator[_Simple]:
    keywords: list[str] = []
    words: list[str] = []
    in_pattern = False
    for kind, text in (*_tokens(script), ("operator", "\n")):
        if in_pattern:
            in_pattern = text not in (")", "esac")
        elif kind == "word" and not words and text in _KEYWORDS:
            keywords.append(text)
        elif kind == "word":
            words.append(text)
            if words[0] == "case" and text == "in":
                words, in_pattern = [], True
        elif kind == "operator":
            if words[:1] == ["for"] or (words and text == "("):  # the head of a loop, or of a function
                keywords, words = [*keywords, "for" if words[0] == "for" else "()"], []
            if words or keywords or text not in ("\n", "("):
                yield _Simple(keywords, words, text)
                keywords, words = [], []
            in_pattern = text == ";;"


def _substitutions(words: Sequence[str]) -> Iterator[str]:
    for word in words:
        if inner := re.fullmatch(r"""[^'\\(`]*(?:\$\((?!\()(.*)\)|`(.*)`)[^()`]*""", word, re.DOTALL):
            yield inner[1] or inner[2] or ""


def loses_pipeline_failure(script: str, depth: int = 3) -> bool:
    """Whether a command that may fail stands before a pipe, without `pipefail`."""
    for command in _commands(script):
        if command.words[:1] == ["set"] and "pipefail" in command.words:
            return False
        if command.ending in ("|", "|&") and (command.may_fail or not command.words):
            return True
        if depth and any(loses_pipeline_failure(inner, depth - 1) for inner in _substitutions(command.words)):
            return True
    return False


def unchecked_command(script: str) -> str | None:
    """The first command after whose failure the script would carry on, as it does without `set -e`."""
    unchecked = in_chain = None
    in_condition = in_function = False
    for command in _commands(script):
        keywords, words, ending = command
        for keyword in keywords:
            if keyword in ("if", "elif", "while", "until", "then", "do"):
                in_condition = keyword not in ("then", "do")
            if keyword in ("else", "elif") or (keyword == "}" and in_function):
                unchecked = None
            in_function = keyword == "()" or (in_function and keyword != "}")
        if any("$?" in word for word in words) or words == ["exit"] or ending == ";;":
            unchecked = None
        if unchecked and (words or "done" in keywords):
            return unchecked
        if words[:1] == ["set"] and any(re.fullmatch(r"-\w*e\w*|errexit", word) for word in words):
            return None
        is_test = in_condition or (ending == "&&" and words[:1] in (["["], ["test"]))
        in_chain = in_chain or unchecked or (" ".join(words) if command.may_fail and not is_test else None)
        unchecked = in_chain if ending in (";", "\n", ")") else None
        in_chain = in_chain if ending == "&&" else None
    return None


def bashism_in(script: str, depth: int = 3) -> str | None:
    """The first piece of syntax that bash has and a plain sh, such as dash, reads otherwise."""
    if not script:
        return None
    for kind, text in _tokens(script):
        if text in _BASH_ONLY:
            return text
        if kind == "word" and ("{" in text or "$'" in text) and "$(" not in text and "`" not in text:
            bare = re.sub(rf"{_QUOTED}|\$\{{[^}}]*\}}", lambda found: found[0][0].replace("$", "_"), text)
            if found := re.search(r"\$'|\{[^{}]*(?:,|\w\.\.\w)[^{}]*\}", bare):
                return "$'...'" if found[0] == "$'" else found[0]
    for _, words, _ in _commands(script):
        if words and words[0] in _BASH_COMMANDS:
            return words[0]
        if words and words[0].startswith("(("):
            return "(("
        if words[:1] in (["["], ["test"]) and "==" in words:
            return "=="
        if words[:2] == ["echo", "-e"]:
            return "echo -e"
        for inner in _substitutions(words) if depth else ():
            if inside := bashism_in(inner, depth - 1):
                return inside
    return None
