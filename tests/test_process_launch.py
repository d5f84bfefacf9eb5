"""`launch` starts a program as Popen would: each test runs both ways."""

import errno
import os
import signal
import subprocess
import sys

import pytest

from lanerunner.process import launch as module
from lanerunner.process.launch import launch


@pytest.fixture(params=["directly", "through Popen"])
def start(request, monkeypatch, tmp_path):
    if request.param == "through Popen":
        monkeypatch.setattr(module, "_LAST_ARGUMENTS", None)

    def start(*argv, env=None, cwd=tmp_path, umask=-1):
        env = {"PATH": os.environ["PATH"]} if env is None else env
        with open(os.devnull) as nothing, open(tmp_path / "output", "w+") as output:
            pid = launch(argv[0], argv, str(cwd), env, (nothing.fileno(), output.fileno(), output.fileno()), umask)
            assert os.waitpid(pid, 0)[1] == 0
        return (tmp_path / "output").read_bytes()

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
        with pytest.raises(OSError) as caught:
            start(program, cwd=cwd)
        assert (caught.value.errno, caught.value.filename) == expected


@pytest.mark.parametrize(("word", "env"), [("a\0", {}), ("a", {"A": "b\0C=d"}), ("a", {"A=B": "c"})])
def test_text_that_the_system_cannot_take_is_refused(start, word, env):
    with pytest.raises(ValueError, match=r"null byte|variable name"):
        start("echo", word, env=env)


def test_a_failure_is_seen_while_our_own_streams_are_closed():
    code = """
import os
from lanerunner.process.launch import launch
streams = (os.open(os.devnull, os.O_RDWR),) * 3
os.closerange(0, 3)
try:
    launch("no-such-program", ["x"], "/", {}, streams, -1)
except FileNotFoundError:
    os._exit(7)
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 7
