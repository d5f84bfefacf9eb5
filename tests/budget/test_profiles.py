"""A lost race names the functions that got slower, and only those."""

import shutil

import pytest

from lanerunner.budget.profiles import perf
from lanerunner.budget.profiles.growth import Function, OwnTime, grown_most

PYTHON = """
import json

def same():
    for number in range(300_000):
        pass

def tally():
    return [json.dumps(number) for number in range(1)]
"""
NODE = """
function same() { let sum = 0; for (let i = 0; i < 5e6; i++) sum += i; return sum; }
function tally() { return Array.from({ length: 1 }, (_, i) => JSON.stringify({ i })); }
same(); tally();
"""
NATIVE = """
volatile long sum;
void same(void) { for (long i = 0; i < 8000000; i++) sum += i; }
void tally(void) { for (long i = 0; i < 1; i++) sum += i; }
int main(void) { same(); tally(); return 0; }
"""


def lost_race(project, command, file, fast, slow, *flags):
    project.lane(f"cases: [{{id: a, check: budget, slower_by: 20%, run: {{command: '{command}'}}}}]")
    project.commit()
    project.replace(file, fast, slow)
    project.commit()
    case = project.cli("run", "--against", "HEAD~1", "--json", *flags, code=1).cases["a"]
    assert case["status"] == "over_budget", case
    assert project.git("status", "--porcelain") == ""
    return case


def named(case):
    return [(one["function"], one["file"], one["line"]) for one in case["details"]["race"]["profile"]]


@pytest.mark.parametrize(
    ("command", "call"),
    [
        ("sh start.sh", "parts.tally()"),
        ("python3 -I app.py", "import threading; threading.Thread(target=parts.tally).start()"),
        ("python3 app.py", "from multiprocessing import Process as P; p = P(target=parts.tally); p.start(); p.join()"),
    ],
    ids=["behind a script", "in a thread", "in a child"],
)
def test_a_python_function_is_named_with_the_library_work_that_it_asks_for(project, command, call):
    project.write(".gitignore", "__pycache__\n")
    project.write("start.sh", "PYTHONPATH=elsewhere python3 app.py\n")
    imports = "import sys; sys.path.append('.'); import parts"
    project.write("app.py", f"{imports}\nif __name__ == '__main__':\n    parts.same()\n    {call}\n")
    project.write("parts.py", PYTHON)
    case = lost_race(project, command, "parts.py", "range(1)", "range(150_000)")
    assert named(case) == [("tally", "parts.py", 7)]
    assert "tally (parts.py:7): " in case["divergence"]


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_a_node_function_is_named_and_drawn(project, tmp_path):
    project.write("app.js", NODE)
    page = tmp_path / "report.html"
    case = lost_race(project, "node app.js; true", "app.js", "length: 1 ", "length: 2e5 ", "--report", f"html={page}")
    assert named(case)[0] == ("tally", "app.js", 2)
    drawn = page.read_text().partition("<code>tally</code>")[2]
    assert 'aria-label="base: ' in drawn
    assert 'aria-label="today: ' in drawn


def test_a_native_function_is_named_where_perf_works(project, tmp_path):
    if not (shutil.which("cc") and perf.works(tmp_path)):
        pytest.skip("needs a C compiler, and a perf that may record")
    project.write(".gitignore", "app\n")
    project.write("lanerunner.toml", 'build = "cc -g -o app app.c"\n')
    project.write("app.c", NATIVE)
    case = lost_race(project, "./app", "app.c", "i < 1;", "i < 40000000;")
    assert named(case)[0] == ("tally", "app.c", 3)


def test_a_sleep_names_no_function(project):
    project.write("app.py", "import time\ndef wait():\n    time.sleep(0.01)\nwait()\n")
    assert named(lost_race(project, "python3 app.py", "app.py", "0.01", "0.15")) == []


def test_a_run_that_fails_under_the_profiler_keeps_its_verdict(project):
    project.write("app.py", "import sys\nassert not sys.getprofile()\nsum(range(1))\n")
    assert named(lost_race(project, "python3 app.py", "app.py", "range(1)", "range(3_000_000)")) == []


def profile(**seconds):
    return {Function(name, "app.py"): OwnTime(time, 1) for name, time in seconds.items()}


@pytest.mark.parametrize(
    ("after", "names"),
    [
        (profile(big=10.9, small=2.0), ["small"]),
        (profile(big=10.0, small=1.0, new=0.5), ["new"]),
        (profile(big=10.0, small=1.2), []),
        (profile(big=10.0, small=2.0, slight=0.04), ["small"]),
        (profile(big=12.0, small=1.5, third=0.4, fourth=0.3), ["big", "small", "third"]),
    ],
)
def test_only_growth_beyond_noise_that_explains_the_slowdown_is_named(after, names):
    assert [one.function for one in grown_most(profile(big=10.0, small=1.0), after, slowdown=1.0)] == names
