"""Budget verdicts against known truth, beside a plain threshold and "the tag excuses everything".

    python benchmarks/verdicts.py [--repeats N] [--traces FILE] [--machine NAME]

Each workload is pinned on the quiet machine with a budget of 1.6 times its time there. It then runs unchanged
or regressed, on machines made slow in known ways. Needs Linux, two idle cores, taskset, awk and valgrind.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

LANERUNNER = [sys.executable, "-m", "lanerunner"]
BUDGET, REGRESSED = 1.6, 2.5
CORES = sorted(os.sched_getaffinity(0))[:2]

WORK = f"""{sys.executable} -S -c 'import sys
counts = {{}}
for n in range(int(float(sys.argv[1]) * 1_000_000)):
    counts[n % 1009] = counts.get(n % 1009, 0) + len(str(n))' """
CHILD = "awk 'BEGIN { for (i = 0; i < 200000; i++) s += i % 7 }'"
WORKLOADS = {
    "cpu-bound": lambda work, joiner: f"{WORK} {2 * work}",
    "parallel": lambda work, joiner: f"{WORK} {2 * work} {joiner} {WORK} {2 * work}; wait",
    "short children": lambda work, joiner: "\n".join([CHILD] * round(30 * work)),
    "part asleep": lambda work, joiner: f"{WORK} {work}; sleep 0.3",
}
MACHINES = {
    "quiet": [],
    "loaded": [],
    "one core": ["taskset", "-c", str(CORES[0])],
    "emulated": ["valgrind", "-q", "--tool=none", "--trace-children=yes"],
}


@contextmanager
def load(processes: int) -> Iterator[None]:
    """Each in a session of its own, or Linux's autogrouping would count them as one."""
    spin = ["timeout", "600", "sh", "-c", "while :; do :; done"]
    busy = [subprocess.Popen(spin, start_new_session=True) for _ in range(processes)]
    try:
        yield
    finally:
        for process in busy:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def run(root: Path, script: str, machine: str = "quiet") -> dict[str, Any]:
    (root / "work.sh").write_text(script)
    with load(3 * len(CORES) if machine == "loaded" else 0):
        done = subprocess.run([*MACHINES[machine], *LANERUNNER, "run", "--json"], cwd=root, capture_output=True)
    return json.loads(done.stdout)["lanes"][0]["cases"][0]


def pin(root: Path, script: str) -> float:
    """Makes the median of five quiet runs the reference, and returns its time."""

    def write_spec(wall: float) -> None:
        case = f"{{id: time, check: budget, run: {{command: [sh, work.sh]}}, wall: {wall:.3f}s, sensitivity: hardware}}"
        (root / "lanes/t/cases.yaml").write_text(f"cases: [{case}]")

    (root / "lanes/t").mkdir(parents=True)
    (root / "lanes/t/contract.md").write_text("# t\n")
    (root / "work.sh").write_text(script)
    write_spec(600)
    references = []
    for _ in range(5):
        subprocess.run([*LANERUNNER, "pin", "t", "--reference"], cwd=root, check=True, capture_output=True)
        text = (root / "results/t/reference.json").read_text()
        references.append((json.loads(text)["cases"]["time"]["measurement"]["wall"], text))
    quiet, text = sorted(references)[2]
    (root / "results/t/reference.json").write_text(text)
    write_spec(BUDGET * quiet)
    return float(quiet)


def versions(name: str, quiet: float) -> dict[str, str]:
    script = WORKLOADS[name]
    asleep = 0.3 if name == "part asleep" else 0.0
    found = {
        "unchanged": script(1, "&"),
        "more work": script((REGRESSED * quiet - asleep) / (quiet - asleep), "&"),
        "a sleep": f"{script(1, '&')}\nsleep {(REGRESSED - 1) * quiet:.3f}",
    }
    if name == "short children":
        found["more work in each"] = script(1, "&").replace("200000", "540000")
    if name == "parallel":  # on two cores the loss alone only doubles the time, which is the harder case
        found |= {"lost parallelism": script(REGRESSED / 2, ";"), "lost parallelism, 2x": script(1, ";")}
    return found


def trials(machines: list[str], repeats: int) -> Iterator[dict[str, Any]]:
    for name, script in WORKLOADS.items():
        with tempfile.TemporaryDirectory() as folder:
            quiet = pin(Path(folder), script(1, "&"))
            for machine in machines:
                for code, text in versions(name, quiet).items():
                    for _ in range(repeats if code == "unchanged" else 1):
                        case = run(Path(folder), text, machine)
                        print(f"{name}, {machine}, {code}: {case['status']}: {case['divergence']}", file=sys.stderr)
                        about = {"workload": name, "machine": machine, "code": code, "status": case["status"]}
                        yield about | {
                            key: case["details"][key] for key in ("wall_ms", "measurement", "reference", "calibration")
                        }


def table(done: list[dict[str, Any]]) -> bool:
    """Prints the confusion table, and returns whether the targets were met."""
    seen = Counter((truth(trial), trial["status"]) for trial in done)
    print("| truth | trials | lanerunner | a plain threshold | the tag excuses everything |\n" + "| --- " * 5 + "|")
    for kind in ("unchanged, inside the budget", "unchanged, the machine overran", "regressed"):
        counts = {status: count for (which, status), count in sorted(seen.items()) if which == kind}
        over, total = sum(count for status, count in counts.items() if status != "pass"), sum(counts.values())
        baselines = ({"pass": total - over, status: over} for status in ("over_budget", "infra"))
        cells = (", ".join(f"{n} `{status}`" for status, n in column.items() if n) for column in (counts, *baselines))
        print(f"| {kind} | {total} | {' | '.join(cells)} |")
    overruns = sum(count for (kind, _), count in seen.items() if kind == "unchanged, the machine overran")
    excused, waved = seen["unchanged, the machine overran", "infra"], seen["regressed", "infra"]
    print(
        f"\n{len(done)} trials: {waved} regressions called infra; {excused} of {overruns} machine overruns called infra"
    )
    return not waved and excused >= 0.95 * overruns


def truth(trial: dict[str, Any]) -> str:
    if trial["code"] != "unchanged":
        return "regressed"
    overran = trial["measurement"]["wall"] * 1000 > trial["wall_ms"]
    return "unchanged, the machine overran" if overran else "unchanged, inside the budget"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--repeats", type=int, default=3, help="trials of unchanged code in each cell")
    parser.add_argument("--traces", type=Path, help="write each trial's evidence here, as JSON Lines")
    parser.add_argument("--machine", action="append", choices=list(MACHINES))
    arguments = parser.parse_args()
    os.sched_setaffinity(0, CORES)
    done = list(trials(arguments.machine or list(MACHINES), arguments.repeats))
    if arguments.traces:
        arguments.traces.write_text("".join(json.dumps(trial) + "\n" for trial in done))
    return 0 if table(done) else 1


if __name__ == "__main__":
    sys.exit(main())
