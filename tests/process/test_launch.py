"""What a command starts with, and why it may not start."""

import errno
import os
import signal
import sys

import pytest

from lanerunner.process.spawn import Command, StartError, observe


@pytest.fixture
def start(tmp_path):
    def start(*argv, env=None, cwd=tmp_path, umask=None):
        env = {"PATH": os.environ["PATH"]} if env is None else env
        observation = observe(Command(argv, str(cwd), env, umask=umask), str(tmp_path))
        assert observation.exit_status == 0
        return observation.stdout.read()

    return start


def test_a_program_gets_its_folder_umask_and_session_and_no_other_descriptor(start, tmp_path):
    with open(os.devnull) as other:
        os.set_inheritable(other.fileno(), True)
        code = f"import os; print(os.getcwd(), os.umask(0), os.getsid(0) == os.getpid()); os.fstat({other.fileno()})"
        code = f"try: {code}\nexcept OSError: print('closed')"
        assert start(sys.executable, "-S", "-c", code, umask=7).decode() == f"{tmp_path} 7 True\nclosed\n"


def test_the_signals_that_python_ignores_are_restored(start):
    assert start("sh", "-c", "sh -c 'kill -PIPE $$'; echo $?").split()[-1] == b"%d" % (128 + signal.SIGPIPE)


def test_variables_arrive_byte_for_byte(start):
    assert start("env", env={"A": "é=\n\udcff", "EMPTY": ""}) == b"A=\xc3\xa9=\n\xff\nEMPTY=\n"
    assert start("env", env={}) == b""


def test_a_program_is_sought_anew_each_time_on_its_own_path(start, tmp_path):
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    assert start("echo", "old", env=env) == b"old\n"
    (tmp_path / "echo").write_text("#!/bin/sh\necho new\n")
    (tmp_path / "echo").chmod(0o755)
    assert start("echo", "old", env=env) == start("./echo") == b"new\n"


def test_a_failure_names_the_program_or_the_folder(start, tmp_path):
    (tmp_path / "data").touch()
    for program, cwd, expected in (
        ("no-such-program", tmp_path, (errno.ENOENT, "no-such-program")),
        ("./data", tmp_path, (errno.EACCES, "./data")),
        ("true", tmp_path / "gone", (errno.ENOENT, str(tmp_path / "gone"))),
    ):
        with pytest.raises(StartError) as caught:
            start(program, cwd=cwd)
        assert (caught.value.errno, caught.value.filename) == expected


@pytest.mark.parametrize(("word", "env"), [("a\0", {}), ("a", {"A": "b\0C=d"}), ("a", {"A=B": "c"})])
def test_text_that_the_system_cannot_take_is_refused(start, word, env):
    with pytest.raises(StartError, match=r"null byte|variable name"):
        start("echo", word, env=env)
