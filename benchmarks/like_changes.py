"""`run -q` of a synthetic lane in which every output changed alike, with grouping and without.

    python benchmarks/like_changes.py [--pairs N] [--cases N]

The cases read files and start no command, so nothing hides the cost of grouping. Without it, no key is computed and
each case is shown. Prints the median ratio of the CPU times of alternating pairs, and exits with 1 if it is over 2.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

LIMIT = 2
LANERUNNER = [sys.executable, "-m", "lanerunner"]
UNGROUPED = """
import runpy
from lanerunner.data.diff import likeness
likeness.change_key = lambda *outputs: None
likeness.grouped = lambda members, likeness: [[member] for member in members]
runpy.run_module("lanerunner", run_name="__main__")
"""


def write_outputs(root: Path, cases: int, word: str) -> None:
    for number in range(cases):
        lines = [f"line {line} of the listing for input {number}\n" for line in range(20)]
        lines[number % 20] = f"{word} ERROR in input {number}: expected a token after the {word} check\n"
        (root / "out" / f"{number}.txt").write_text("".join(lines))


def timed(root: Path, command: list[str]) -> tuple[float, str]:
    """The CPU seconds that a red run takes, and what it prints."""
    before = os.times()
    done = subprocess.run([*command, "run", "-q"], cwd=root, capture_output=True, text=True)
    after = os.times()
    assert done.returncode == 1, done.stderr
    return after.children_user + after.children_system - before.children_user - before.children_system, done.stdout


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=3)
    parser.add_argument("--cases", type=int, default=10_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        (root / "out").mkdir()
        (root / "lanes/t").mkdir(parents=True)
        (root / "lanes/t/contract.md").write_text("# Synthetic outputs\n")
        (root / "lanes/t/cases.yaml").write_text(
            "cases: [{id: a, for_each: {glob: out/*}, check: sha_pin, file: $LANE_ITEM}]\n"
        )
        write_outputs(root, arguments.cases, "STATIC")
        subprocess.run([*LANERUNNER, "pin", "t", "-q"], cwd=root, check=True, stdout=subprocess.DEVNULL)
        write_outputs(root, arguments.cases, "SYNTAX")
        ratios = []
        for _ in range(arguments.pairs):
            without, each = timed(root, [sys.executable, "-c", UNGROUPED])
            with_grouping, once = timed(root, LANERUNNER)
            assert (each.count("+SYNTAX"), once.count("+SYNTAX")) == (arguments.cases, 1)
            ratios.append(with_grouping / without)
            print(f"{with_grouping:.2f} s with grouping, {without:.2f} s without")
    ratio = statistics.median(ratios)
    print(f"{arguments.cases:,} changed cases: {ratio:.2f} times as long with grouping (limit {LIMIT})")
    return int(ratio > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
