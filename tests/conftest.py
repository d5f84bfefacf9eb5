"""The `project` fixture: a real folder, driven through the real command line or the API."""

import signal
import sys
import tempfile
from pathlib import Path

import pytest
from called_code import BOT, GRADING, LOGIC
from harness import Sandbox, clean_environment


@pytest.fixture
def tmp_path(tmp_path):
    """A path that no test has had: pytest reuses the names of folders that it removed, and the API caches by path."""
    return Path(tempfile.mkdtemp(prefix="", dir=tmp_path))


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty project, in a folder with a space and an accent in its name."""
    clean_environment(monkeypatch, tmp_path)
    return Sandbox(tmp_path.resolve() / "my projéct")


@pytest.fixture
def logic(project):
    project.write("logic.py", LOGIC)
    return project


@pytest.fixture
def bot(project):
    project.write("bot.py", BOT)
    project.write("grading.py", GRADING)
    project.write("r.json", "[1, 2, 3, 4]")
    return project


def pytest_configure():
    # Where PYTHONDONTWRITEBYTECODE is set, each worker would rewrite the assertions of all tests again.
    sys.dont_write_bytecode = False
    # A shell starts a background job with INT and QUIT ignored, and the commands under test would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)
