"""Runs the command line in forks of one process that has imported lanerunner, which spares each test the imports."""

import atexit
import gc
import importlib
import json
import os
import pkgutil
import select
import signal
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

_PYTHON_READS = ("PYTHON", "LC_", "LANG", "LD_", "TZ", "FAKETIME")
_LIBRARIES = (
    *("jinja2", "jsonpath_rfc9535", "jsonschema_rs", "psutil", "rapidfuzz", "regex", "tabulate", "webencodings"),
    *("difflib", "fractions", "tomllib", "yaml"),
)
"""What lanerunner imports only inside functions."""
_USUAL = dict(os.environ)


def can_run(env):
    """Whether a fork is as good as a new interpreter, which reads some variables as it starts."""
    return not any(name.startswith(_PYTHON_READS) for name, _ in env.items() ^ _USUAL.items())


def run(arguments, cwd, env, timeout):
    """Returns the exit code, stdout and stderr."""
    server = _server()
    with tempfile.TemporaryDirectory(dir=_USUAL.get("TMPDIR", "/tmp")) as folder:
        request = {"arguments": arguments, "cwd": str(cwd), "env": env, "folder": folder}
        print(json.dumps(request), file=server.stdin, flush=True)
        if not select.select([server.stdout], [], [], timeout)[0]:
            _server.cache_clear()
            os.killpg(server.pid, signal.SIGTERM)
            raise TimeoutError(f"lanerunner {arguments} took over {timeout} s")
        return int(server.stdout.readline()), Path(folder, "1").read_bytes(), Path(folder, "2").read_bytes()


@cache
def _server():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-P", __file__], env=_USUAL, process_group=0, **pipes)


def _serve():
    """Returns in each fork, with the request that it is to carry out."""
    import lanerunner

    for module in pkgutil.walk_packages(lanerunner.__path__, "lanerunner."):
        if not module.name.startswith(("lanerunner.__main__", "lanerunner.pytest", "lanerunner.gates.js")):
            importlib.import_module(module.name)
    for library in _LIBRARIES:
        importlib.import_module(library)
    gc.freeze()
    for line in sys.stdin:
        if (child := os.fork()) == 0:
            return json.loads(line)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
    sys.exit()


def _carry_out(request):
    from lanerunner.cli.main import main

    for number, file in enumerate([os.devnull, f"{request['folder']}/1", f"{request['folder']}/2"]):
        with open(file, "wb" if number else "rb") as stream:
            os.dup2(stream.fileno(), number)
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    sys.argv = ["lanerunner", *request["arguments"]]
    code = 1
    atexit.register(lambda: _leave(code))
    try:
        code = main()
    except SystemExit as exiting:
        code = exiting.code


def _leave(code):
    """Ends a fork after its threads and other exit handlers, but before Python takes each module apart."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)


if __name__ == "__main__":
    _carry_out(_serve())
