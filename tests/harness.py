"""What the tests share. Every JSON report and every pin that passes through here is held to contracts/."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

import fork_server
import jsonschema_rs
import psutil

import lanerunner

REPOSITORY = Path(__file__).resolve().parent.parent
LANERUNNER = [sys.executable, "-m", "lanerunner"]
PLAIN_HTTP = (REPOSITORY / "tests/plain_http.py").read_bytes()
SEARCH_PATH = os.pathsep.join(dict.fromkeys(map(os.path.realpath, [Path(sys.executable).parent, *os.get_exec_path()])))
"""The tests' Python comes first. No folder comes twice, since each scratch tree follows all links on PATH."""
TIMEOUT = 180
UNPRIVILEGED = ["setpriv", "--bounding-set", "-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
"""For `under`: root ignores file modes, unless it gives up these rights."""
SCHEMAS = {
    name: jsonschema_rs.validator_for(json.loads((REPOSITORY / "contracts" / f"{name}.schema.json").read_bytes()))
    for name in ("cases", "pin", "report")
}


def clean_environment(monkeypatch, tmp_path):
    """No CI system, no git settings of the user's, and `python3` is the one that runs the tests."""
    for name in list(os.environ):
        if name.startswith(("GITHUB_", "GIT_", "LANE_")) or name in ("CI", "TF_BUILD", "NO_COLOR", "FORCE_COLOR"):
            monkeypatch.delenv(name)
    for name in ("PYTHONHASHSEED", "OMP_NUM_THREADS"):  # a Dask cluster sets them in the process that starts it
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", SEARCH_PATH)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(REPOSITORY / "tests/gitconfig"))
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.invalid")


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def said(self):
        return self.out + self.err

    @property
    def report(self):
        report = json.loads(self.out)
        SCHEMAS["report"].validate(report)
        return report

    @property
    def cases(self):
        return {case["case_id"]: case for lane in self.report["lanes"] for case in lane["cases"]}

    @property
    def statuses(self):
        return {name: case["status"] for name, case in self.cases.items()}


class Sandbox:
    def __init__(self, root):
        self.root = root
        root.mkdir(parents=True)

    def __truediv__(self, name):
        return self.root / name

    def write(self, name, content):
        """Text is dedented; bytes are written as they are."""
        (self / name).parent.mkdir(parents=True, exist_ok=True)
        (self / name).write_bytes(content if isinstance(content, bytes) else dedent(content).lstrip("\n").encode())

    def read(self, name):
        return (self / name).read_text(encoding="utf-8")

    def replace(self, name, old, new):
        assert old in self.read(name)
        (self / name).write_bytes(self.read(name).replace(old, new).encode())

    def lane(self, spec, name="t", contract="# A lane\n"):
        self.write(f"lanes/{name}/cases.yaml", spec)
        self.write(f"lanes/{name}/contract.md", contract)

    def start(self, *arguments, env=None, under=(), **options):
        options = {"cwd": self.root, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        command = [*under, *LANERUNNER, *map(str, arguments)]
        return subprocess.Popen(command, env={**os.environ, **(env or {})}, stdin=subprocess.DEVNULL, **options)

    def cli(self, *arguments, code=0, env=None, cwd=None, **options):
        """Run lanerunner, and expect this exit code; None accepts any. With options for Popen, it starts anew."""
        cwd, variables = cwd or self.root, {**os.environ, **(env or {})}
        if not options and fork_server.can_run(variables):
            variables = {name: os.fspath(value) for name, value in variables.items()}
            status, *streams = fork_server.run(list(map(str, arguments)), cwd, variables, TIMEOUT)
        else:
            with self.start(*arguments, env=env, cwd=cwd, **options) as process:
                streams = process.communicate(timeout=TIMEOUT)
            status = process.returncode
        out, err = (data.decode(errors="replace") for data in streams)
        ran = Ran(status, out, err)
        assert not re.search(r'File "[^"]*lanerunner/[^"]*\.py", line|a fault in lanerunner itself', ran.said), ran.said
        assert code in (None, ran.code), f"exit {ran.code}, not {code}:\n{ran.said}"
        if arguments[:1] == ("pin",):
            for file in re.findall(r"(?m): pinned in (.*\.json)$", out):
                if (self / file).exists():
                    SCHEMAS["pin"].validate(json.loads(self.read(file)))
        return ran

    def run(self, *names, **options):
        """Run through the API, which is quicker. Gives each CaseResult by its id."""
        report = lanerunner.run_lanes(lanerunner.load_project(self.root), names, **options)
        text = lanerunner.render_report(report, "json")
        assert "a fault in lanerunner itself" not in text, text
        SCHEMAS["report"].validate(json.loads(text))
        return {case.case_id: case for _, case in report.results()}

    def pin(self, lane="t"):
        return json.loads(self.read(f"results/{lane}.json"))

    def scratch_left(self):
        """The scratch folders of runs that are still there."""
        return list(Path(os.environ["TMPDIR"]).glob("lanerunner-*/runs/*"))

    def git(self, *arguments):
        return subprocess.run(
            ["git", *arguments], cwd=self.root, check=True, capture_output=True, text=True
        ).stdout.strip()

    def commit(self, message="work"):
        if not (self / ".git").exists():
            self.git("init", "-q", "-b", "main")
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
