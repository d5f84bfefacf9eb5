"""`pin -i`, through a pseudo-terminal."""

import fcntl
import os
import select
import subprocess
import termios
from contextlib import suppress

import pytest
from harness import LANERUNNER

PROMPT = "quit > "


class Terminal:
    def __init__(self, project, *arguments, command=("pin", "-i")):
        self.master, self.slave = os.openpty()
        self.screen, self._seen = "", 0
        self.process = subprocess.Popen(
            [*LANERUNNER, *command, *arguments],
            cwd=project.root,
            env={**os.environ, "TERM": "xterm"},
            stdin=self.slave,
            stdout=self.slave,
            stderr=self.slave,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.master)
        os.close(self.slave)

    def until(self, text):
        """What came since the last call, up to this text."""
        while (at := self.screen.find(text, self._seen)) < 0:
            assert select.select([self.master], [], [], 60)[0], self.screen
            with suppress(OSError):
                self.screen += os.read(self.master, 65536).decode(errors="replace")
        new, self._seen = self.screen[self._seen : at], at + len(text)
        return new

    def type(self, keys):
        os.write(self.master, keys.encode())

    def answer(self, *keys):
        for key in keys:
            self.until(PROMPT)
            self.type(key)

    @property
    def code(self):
        code = self.process.wait(60)
        assert termios.tcgetattr(self.slave)[3] & termios.ECHO, "the terminal was not restored"
        return code


@pytest.fixture(autouse=True)
def changed(project):
    project.lane("cases: [{id: o, for_each: [a, b, c], check: sha_pin, file: $LANE_ITEM}]")
    for name in "abc":
        project.write(name, f"old {name}\n")
    project.cli("pin", "t")
    for name in "abc":
        project.write(name, f"new{name} {name}\n")


def reasons(project):
    return [entry["reason"] for entry in project.pin()["cases"]]


def test_one_coloured_change_at_a_time_one_key_and_then_the_reason(project):
    with Terminal(project, "t") as terminal:
        first = terminal.until(PROMPT)
        assert "change 1 of 3" in first and "newb" not in first
        assert "\x1b[31m  -\x1b[0m\x1b[31;7mold\x1b[0m\x1b[31m a" in first and "\x1b[32;7mnewa\x1b[0m" in first
        terminal.type("a")
        terminal.answer("\x1b[Axr", "a")
        terminal.until("Reason")
        terminal.type("\n")
        terminal.until("Reason")
        terminal.type("größr\x1b[De\n")
        terminal.until("1 change not accepted:\r\n  o[b]")
        assert terminal.code == 0
    assert reasons(project) == ["größer", None, "größer"]
    assert project.cli("run", "--failed", "--json", code=1).statuses == {"o[b]": "regression"}
    assert [case.status for case in project.run().values()] == ["pass", "regression", "pass"]
    project.cli("verify", "--static")


def test_a_run_with_several_changes_offers_the_review_on_a_terminal(project):
    with Terminal(project, command=["run"]) as terminal:
        terminal.until("3 outputs differ from their pin; to review each: lanerunner pin t -i")
        assert terminal.code == 1
    assert "to review" not in project.cli("run", code=1).said


def test_a_rejected_change_of_the_last_run_has_still_failed(project):
    project.lane("cases: [{id: o, for_each: [a, b, c], check: sha_pin, run: {command: [cat, $LANE_ITEM]}}]")
    project.commit()
    project.cli("run", code=1)
    with Terminal(project, "t", "--from-last", "--reason", "given") as terminal:
        terminal.answer(*"ara")
        assert terminal.code == 0
    assert project.cli("run", "--failed", "--json", code=1).statuses == {"o[b]": "regression"}


def test_one_key_accepts_a_group_and_the_odd_change_comes_first(project):
    project.lane("cases: [{id: o, for_each: [a, b, c], check: sha_pin, run: {command: [cat, $LANE_ITEM]}}]")
    for name, text in {"a": "new a", "b": "new b", "c": "nwe c"}.items():
        project.write(name, text + "\n")
    with Terminal(project, "t", "--reason", "given") as terminal:
        odd = terminal.until(PROMPT)
        assert "change 1 of 2" in odd and "nwe" in odd and "cat c < /dev/null" in odd
        terminal.type("r")
        assert "2 cases have this change: o[a], o[b]" in terminal.until(PROMPT)
        terminal.type("a")
        assert terminal.code == 0
    assert reasons(project) == ["given", "given", None]


def test_undo_goes_back_one_change_also_from_the_reason(project):
    with Terminal(project, "t") as terminal:
        terminal.answer("ua", "u", "r", "a", "q")
        terminal.until("Reason")
        terminal.type("u\n")
        terminal.answer("a")
        terminal.until("Reason")
        terminal.type("meant\n")
        assert terminal.code == 0
    assert reasons(project) == [None, "meant", "meant"]


def test_without_colours_the_changed_words_have_marks_below_them(project):
    done = subprocess.run([*LANERUNNER, "pin", "t", "-i"], cwd=project.root, input=b"q\n", capture_output=True)
    assert b"  -old a\n   ^^^\n  +newa a\n   ^^^^\n" in done.stdout


def test_quitting_keeps_what_was_accepted(project):
    with Terminal(project, "t", "--reason", "given") as terminal:
        terminal.answer("accept\n", "q")
        assert terminal.code == 0
    assert reasons(project) == ["given", None, None]


@pytest.mark.parametrize(("keys", "code"), [(["q"], 0), (["r", "r", "r"], 0), (["a", "\x03"], 130), (["a", "\x04"], 2)])
def test_nothing_is_written_without_an_accepted_change_or_after_an_interrupt(project, keys, code):
    before = project.read("results/t.json")
    with Terminal(project, "t", "--reason", "given") as terminal:
        terminal.answer(*keys)
        assert terminal.code == code
    assert project.read("results/t.json") == before


def test_a_pin_that_moves_during_the_review_is_not_overwritten(project):
    with Terminal(project, "t", "--reason", "mine") as terminal:
        terminal.answer("a", "a")
        project.cli("pin", "t:o[a]", "--reason", "theirs")
        terminal.answer("a")
        assert terminal.code == 2
    assert reasons(project) == ["theirs", None, None]


def test_a_weakening_and_a_new_output_are_reviewed_too_and_secrets_are_masked(project, monkeypatch):
    monkeypatch.setenv("TOKEN", "swordfish-123")
    project.write("d", "first \x1b[2J\n")
    project.write("a", "key swordfish-123\n")
    project.lane("opt_in: true\nsecrets: [TOKEN]\n" + project.read("lanes/t/cases.yaml").replace("c]", "c, d]"))
    with Terminal(project, "t") as terminal:
        assert "opt_in added" in terminal.until(PROMPT)
        terminal.type("r")
        terminal.answer(*"rrr")
        assert "+first \\x1b[2J" in terminal.until(PROMPT)
        terminal.type("a")
        terminal.until("pinned in")
        assert terminal.code == 0 and "swordfish" not in terminal.screen
    assert "opt_in added" in project.cli("verify", "t", "--static", code=1).said


def test_answers_may_come_from_a_pipe_but_not_from_nowhere(project):
    assert "--dry-run" in project.cli("pin", "t", "-i", code=2).err
    for answers, code in ((b"a\nr\n", 2), (b"maybe\n", 2), (b"r\naccept\nr\nmeant", 0)):
        done = subprocess.run([*LANERUNNER, "pin", "t", "-i"], cwd=project.root, input=answers, capture_output=True)
        assert done.returncode == code
    assert reasons(project) == [None, "meant", None]
