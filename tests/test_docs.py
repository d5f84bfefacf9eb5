"""The manual is held to the product: its specs load, its commands run and print what it shows, and it lacks nothing.

A page's blocks are played in order, in one shell and an empty folder. A block whose first line is `# PATH` is written
to that path. In a `console` block, `$ ` starts a command, `> ` continues it, and a line `...` stands for any output.
With UPDATE_DOCS=1, output that differs is written into the page.
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
from importlib import import_module
from typing import NamedTuple

import pytest
import yaml
from harness import REPOSITORY

import lanerunner
from lanerunner.checks import registry as checks
from lanerunner.checks.common.rules import RUN, SUBJECT
from lanerunner.cli.main import COMMANDS
from lanerunner.reports import kinds as reports
from lanerunner.spec.lane_schema import ANY_CASE, LANE
from lanerunner.spec.parsing import parse_spec

PAGES = [
    "README.md",
    "CHANGELOG.md",
    "CONTRIBUTING.md",
    *sorted(path.relative_to(REPOSITORY).as_posix() for path in REPOSITORY.glob("docs/**/*.md")),
]
ABOUT_CI = ("README.md", "docs/ci.md", "docs/scale.md")
# What these show depends on the machine's load, or on tools that the tests don't install.
NOT_PLAYED = ("docs/checks/budget.md", "docs/speed.md")
# These start from nothing. Elsewhere, the contract.md that each lane needs is taken for granted.
FROM_NOTHING = ("README.md", "docs/tutorial.md")

FENCE = re.compile(r"(?ms)^( *)(`{3,})(\w*)\n(.*?)^\1\2$")
COMMAND = re.compile(r"(?m)^\$ (.*\n(?:> .*\n)*)((?:(?!\$ ).*\n)*)")
FILE_NAME = re.compile(r"# ([\w./-]+\.\w+)\n")
END_OF_OUTPUT = "\x1e"


class Block(NamedTuple):
    language: str
    text: str
    offset: int


class Shown(NamedTuple):
    command: str
    output: str
    offset: int


def read(page):
    return (REPOSITORY / page).read_text(encoding="utf-8")


def blocks(page, language=None):
    found = (Block(fence[3], fence[4], fence.start(4)) for fence in FENCE.finditer(read(page)))
    return [block for block in found if language in (None, block.language)]


def prose(page):
    return FENCE.sub("", read(page))


def script_of(page):
    """A shell script that plays the page, and what the page shows for each command."""
    lines, shown = ["exec 2>&1"], []
    for block in blocks(page):
        if block.language == "console":
            for found in COMMAND.finditer(block.text):
                command = found[1].replace("\n> ", "\n")
                shown.append(Shown(command, found[2], block.offset + found.start(2)))
                lines.append(f"(exit ${{status:-0}}); {command}status=$?; printf {END_OF_OUTPUT}")
        elif name := FILE_NAME.match(block.text):
            folder = os.path.dirname(name[1]) or "."
            lines.append(f"mkdir -p {folder}; printf %s {shlex.quote(block.text)} > {name[1]}")
            if name[1].endswith("/cases.yaml") and page not in FROM_NOTHING:
                lines.append(f"touch {folder}/contract.md")
    return "\n".join(lines), shown


def steady(output):
    """Without times, a race's figures, digests and commit ids, or the padding that depends on them."""
    output = re.sub(r"\d{4}-\d\d-\d\dT[\d:.+Z-]+", "<time>", output)
    output = re.sub(r"\b\d+(\.\d+)?m?s\b", "<time>", output)
    output = re.sub(r"(?m)  <time>$", "", output)  # a case's line has none under a millisecond
    output = re.sub(r'(?<="seconds": )[\d.e-]+', "<time>", output)
    output = re.sub(r"[\d.]+%(?= slower| more| to )|[\d.]+%, \d+ rounds", "<race>", output)
    output = re.sub(r"\b[0-9a-f]{7,64}\b", "<digest>", output)
    return "".join(" ".join(line.split()) + "\n" for line in output.strip().splitlines())


def agrees(shown, printed):
    parts = re.split(r"(?m)^\.\.\.\n", steady(shown))
    return re.fullmatch(r"(?:.*\n)*".join(map(re.escape, parts)), steady(printed)) is not None


def keys_in(rule):
    """Every key that a Cerberus rule names, at any depth."""
    for inner in (*rule.get("anyof", ()), *filter(None, [rule.get("valuesrules")])):
        yield from keys_in(inner)
    if rule.get("type") == "list":
        yield from keys_in(rule["schema"])
    elif "schema" in rule:
        yield from keys_of(rule["schema"])


def keys_of(rules):
    return {name for key, rule in rules.items() for name in (key, *keys_in(rule))}


def missing(names, page):
    """The names that stand in no code span of the page."""
    spans = " ".join(re.findall(r"`([^`]+)`", prose(page)))
    return sorted(set(names) - set(re.findall(r"[\w-]+", spans)))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "yaml")])
def test_yaml_examples_load(page):
    for block in blocks(page, "yaml"):
        if re.search(r"(?m)^ {0,3}cases:", block.text):
            assert parse_spec(block.text.encode(), page)["cases"]
        else:
            assert page in ABOUT_CI, f"this is not a whole cases.yaml:\n{block.text}"
            assert yaml.safe_load(block.text)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "console") and not p.startswith(NOT_PLAYED)])
def test_commands_print_what_the_page_shows(page, project):
    script, shown = script_of(page)
    folder = project / "shop"  # an attestation shows its name
    folder.mkdir()
    done = subprocess.run(
        ["bash", "-c", script], cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=600
    )
    *printed, rest = done.stdout.decode().split(END_OF_OUTPUT)
    assert shown and len(printed) == len(shown) and not rest, done.stdout.decode() + done.stderr.decode()

    wrong = [(one, output) for one, output in zip(shown, printed, strict=True) if not agrees(one.output, output)]
    if wrong and os.environ.get("UPDATE_DOCS"):
        text = read(page)
        for one, output in reversed(wrong):
            text = text[: one.offset] + output + text[one.offset + len(one.output) :]
        (REPOSITORY / page).write_text(text, encoding="utf-8")
        pytest.skip(f"{page} was rewritten: read it")
    for one, output in wrong:
        assert steady(output) == steady(one.output), f"$ {one.command}{output}"


def test_only_times_and_digests_may_differ():
    assert agrees("pass  a  12ms\nsha256 0123abcd4567\n", "pass a\nsha256 ffff0000ffff\n")
    assert agrees("first\n...\nlast\n", "first\n1\n2\nlast\n")
    assert not agrees("pinned 12, now 13\n", "pinned 12, now 14\n")
    assert not agrees("first\n", "first\nmore\n")
    assert not agrees("", "sh: no such command\n")


def test_the_api_example_runs(project):
    project.cli("init", "--example", "public_demo")
    [example], [shown] = (blocks("docs/reference/api.md", language) for language in ("python", "text"))
    done = subprocess.run([sys.executable, "-c", example.text], cwd=project.root, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, shown.text), done.stderr


@pytest.mark.parametrize("page", PAGES)
def test_relative_links_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?![a-z]+:)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        path, _, anchor = link.partition("#")
        target = (REPOSITORY / page).parent / path if path else REPOSITORY / page
        if not target.exists() or (anchor and target.suffix == ".md" and anchor not in anchors(target)):
            broken.append(link)
    assert not broken


@pytest.mark.parametrize("name", checks.MODULES)
def test_a_check_has_a_page_with_its_keys(name):
    own = {key: rule for key, rule in checks.check_named(name).schema.items() if key not in SUBJECT}
    assert not missing({*own, *keys_of(own) - keys_of(SUBJECT) - borrowed_by(name)}, f"docs/checks/{name}.md")
    assert f"(../checks/{name}.md)" in read("docs/reference/cases.md")


def borrowed_by(name):
    """The stages of `rows` take the matchers of `assert`, whose page has them."""
    return keys_of(checks.check_named("assert").schema) if name == "rows" else set()


def test_the_reference_has_every_shared_key():
    lane = {key: rule for key, rule in LANE.items() if key != "controls"}
    of_a_run = keys_of({**RUN, "each": {}})  # the view keys under `each` are those of any subject
    shared = keys_of(lane | ANY_CASE | SUBJECT) - of_a_run
    assert not missing({"controls", *shared}, "docs/reference/cases.md")
    assert not missing(of_a_run, "docs/reference/runs.md")
    assert not missing(keys_in(LANE["controls"]), "docs/causes.md")


@pytest.mark.parametrize("name", COMMANDS)
def test_the_reference_has_every_flag(name):
    parser = argparse.ArgumentParser(add_help=False)
    import_module(f"lanerunner.cli.{name}_command").configure(parser)
    flags = re.findall(r"(?<![\w-])--?[a-z][\w-]*", " ".join(parser._option_string_actions))
    assert name in anchors("docs/reference/commands.md")
    assert not missing(flags, "docs/reference/commands.md")


def test_the_reference_has_every_report_field_and_public_name():
    records = (lanerunner.Report, lanerunner.LaneResult, lanerunner.CaseResult, lanerunner.Problem)
    fields = [field for record in records for field in record._fields if field != "invocation"]  # JSON omits it
    assert not missing([*fields, *lanerunner.Status, *lanerunner.Cause], "docs/reference/commands.md")
    assert not missing(reports.MODULES, "docs/ci.md")
    assert not missing(lanerunner.__all__, "docs/reference/api.md")
