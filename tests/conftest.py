"""The `project` fixture: a real folder, driven through the real command line or the API."""

import signal

import pytest
from harness import Sandbox, clean_environment


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty project, in a folder with a space and an accent in its name."""
    clean_environment(monkeypatch, tmp_path)
    return Sandbox(tmp_path.resolve() / "my projéct")


def pytest_configure():
    """A shell starts a background job with INT and QUIT ignored, and the commands under test would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)
