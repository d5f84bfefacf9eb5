"""What the reader of commands finds, held against what sh and bash really do where they can show it."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lanerunner.spec.shell import bashism_in, loses_pipeline_failure, operator_in, unchecked_command


def fault_is_lost(script):
    """`gen` fails the first time that it is called. Says whether sh exits with 0 all the same."""
    gen = 'gen() { [ -n "$called" ] || { called=1; return 3; }; }\n'
    return subprocess.run(["sh", "-c", gen + script], capture_output=True, stdin=subprocess.DEVNULL).returncode == 0


@pytest.mark.parametrize(
    "script",
    [
        "gen | sort",
        "gen 2>&1|sort",
        "echo a | gen | cat",
        "gen |\n  sort",
        "(gen) | sort",
        "{ gen; } | sort",
        "x=$(gen | sort)",
        'x="$(gen | sort)"',
        "set -e; gen | sort",
        "cat <<END\nit's\nEND\ngen | sort",
        "gen; echo done",
        "gen\necho done\n",
        "gen > /dev/null\n# a comment\ntrue",
        "x=$(gen); echo $x",
        "for x in a b; do gen; done",
        "for x in a b\ndo\n  gen\ndone",
        "if true; then gen; fi; echo done",
        "gen; set -e",
        "true && gen; true",
        "(gen); echo done",
        "(gen; echo done)",
        "gen && echo made; echo done",
    ],
)
def test_a_failure_that_sh_loses_is_found(script):
    assert fault_is_lost(script)
    assert loses_pipeline_failure(script) or unchecked_command(script)


@pytest.mark.parametrize(
    "script",
    [
        "gen",
        "gen;",
        "gen\n\n# a | b; c\n",
        "gen 'a | b; c'",
        'gen "a | b; \\" | c"',
        "gen a\\|b \\; c",
        "gen \\\n  --more",
        'gen "$(echo "a | b")"',
        "gen $((1 | 2)) ${x:-a|b}",
        "gen <<'END'\na | b\nc; d\nEND",
        "gen <<-END\n\ta | b\n\tEND\n",
        "gen >| /dev/null 2>&1",
        "gen && echo done",
        "gen &&\n  echo done",
        "gen || exit 1; echo done",
        "gen || { echo failed; exit 1; }; echo done",
        "gen; exit $?",
        "gen; status=$?; echo done; exit $status",
        "set -eu; gen; echo done",
        "set -o errexit\ngen\necho done",
        "x=1; export x; echo starting; gen",
        "printf 'a\\n' | gen",
        "if true; then gen; else false; fi",
        "if test -d /; then gen; fi",
        "case a in a|b) gen;; *) false;; esac",
        "case a in\n  a|b)\n    gen\n    ;;\n  *) false\nesac",
        "for x in a b; do gen || exit 1; done",
        "twice() { gen; }; twice",
        "(gen)",
    ],
)
def test_a_failure_that_sh_reports_gets_no_warning(script):
    assert not fault_is_lost(script)
    assert (loses_pipeline_failure(script), unchecked_command(script), bashism_in(script)) == (False, None, None)


def test_the_unchecked_command_is_named():
    assert unchecked_command("echo go\npython3 make.py --all > log\ncat out") == "python3 make.py --all"
    assert not loses_pipeline_failure("set -eo pipefail; gen | sort")


@pytest.mark.parametrize(
    ("script", "found"),
    [
        ("work &> /dev/null", "&>"),
        ("work&>>log", "&>>"),
        ("work |& cat", "|&"),
        ("diff <(a) b", "<("),
        ("cat <<< text", "<<<"),
        ("if [[ -f x ]]; then work; fi", "[["),
        ("source env.sh && work", "source"),
        ("for i in {1..100}; do work; done", "{1..100}"),
        ("cat out.{a,b}", "{a,b}"),
        ("sort -t $'\\t'", "$'...'"),
        ("[ a == b ] || work", "=="),
        ("((n++))", "(("),
        ("echo '&> {1..3} [[' \"<(a) $'\" source # &>", None),
        ("work & >log wait", None),
        ("find . -exec cat {} + ; awk '{print $1,$2}' ${x:-a,b}", None),
        ("grep 'a$' file ${x}'b'", None),
        ("x=$(work &> log)", "&>"),
        ("echo -e 'a\\tb'", "echo -e"),
    ],
)
def test_bashisms(script, found):
    assert bashism_in(script) == found


@pytest.mark.parametrize(
    ("words", "found"),
    [
        ("sort < in.txt", "<"),
        ("work > out.txt", ">"),
        ("work >$LANE_OUT/x", ">$LANE_OUT/x"),
        ("work 2>&1", "2>&1"),
        ("work 2>/dev/null", "2>/dev/null"),
        ("ls -t | head", "|"),
        ("make && work", "&&"),
        ("cut -d | -f1", None),
        ("work --separator | in.txt", None),
        ("work --quote >", None),
        ("expr 1 < 2", None),
        ("find . -exec cat {} ; -print", None),
        ("pip install a>=1 <b> a|b", None),
    ],
)
def test_operators_in_a_list(words, found):
    assert operator_in(words.split()) == found


PIECES = [*"'\"`\\\n;&|<>(){}$# a", "<<", "case", " in ", "for ", "$(", "esac"]


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_no_text_crashes_the_reader_and_quoted_text_is_never_read(text):
    for read in (loses_pipeline_failure, unchecked_command, bashism_in):
        read(text)
        assert not read("work '" + text.replace("'", "'\\''") + "'")
