"""Runs the example evaluation lanes as a user would: in a copy, through the command line."""

import json
import os
import subprocess
import sys
from pathlib import Path

import fork_server
from harness import TIMEOUT, Ran

ROOT = Path(__file__).resolve().parents[1]
DEFAULT_LANES = ("offline_replay", "golden_evals", "fixture_oracles", "eval_gates", "http_service", "noisy_eval")
LANES = (*DEFAULT_LANES, "framework_parity", "eval_live")
CORPUS = ROOT / "lanes/offline_replay/corpus"
GATES = ROOT / "lanes/eval_gates"
SCHEMA = ROOT / "contracts/ticket.schema.json"


def _environment(variables):
    """One that leads to no endpoint or framework that the caller has set up."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return {"PATH": path, "PYTHONDONTWRITEBYTECODE": "1", **{name: str(value) for name, value in variables.items()}}


def call(*command):
    return subprocess.run(command, cwd=ROOT, env=_environment({}), capture_output=True, text=True, timeout=TIMEOUT)


def cli(project, *words, **variables):
    code, out, err = fork_server.run(words, project, _environment(variables), TIMEOUT)
    return Ran(code, out.decode(), err.decode())


def run(project, *words, **variables):
    done = cli(project, "run", *words, "--json", **variables)
    assert done.out, done.err
    return done, done.cases


def not_passed(cases):
    return {name: case["status"] for name, case in cases.items() if case["status"] != "pass"}


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".lanerunner" not in path.parts)
    return {path.relative_to(folder): path.read_bytes() for path in files}


def rows(text):
    return [json.loads(line) for line in text.splitlines()]
