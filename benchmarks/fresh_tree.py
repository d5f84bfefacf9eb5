"""`verify` of one `echo` case, beside `git worktree add` and its removal, in a large synthetic repository.

    python benchmarks/fresh_tree.py [--pairs N] [--files N] [--tags N]

Prints the median ratio of alternating pairs, and exits with 1 if it is over 1.5.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

LIMIT = 1.5
LANERUNNER = [sys.executable, "-m", "lanerunner"]
GIT = ["git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid", "-c", "gc.auto=0"]


def timed(folder: Path, *commands: list[str]) -> float:
    began = time.perf_counter()
    for command in commands:
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def make_repository(root: Path, files: int, tags: int) -> None:
    """Its objects and tags are packed, as a clone's are."""
    for number in range(files):
        file = root / f"src/{number // 100}/{number}.txt"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"line of file {number}\n" * 50)
    lane = root / "lanes/echo"
    lane.mkdir(parents=True)
    (lane / "contract.md").write_text("# Echo\n")
    (lane / "cases.yaml").write_text("cases: [{id: a, check: text, run: {command: [echo, hi]}, equals: hi}]\n")
    timed(root, [*LANERUNNER, "pin", "echo"], [*GIT, "init", "-q"], [*GIT, "add", "-A"], [*GIT, "commit", "-qm", "All"])
    creations = "".join(f"create refs/tags/v{number} HEAD\n" for number in range(tags))
    subprocess.run([*GIT, "update-ref", "--stdin"], cwd=root, input=creations, text=True, check=True)
    timed(root, [*GIT, "gc", "-q"], [*GIT, "status"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=5)
    parser.add_argument("--files", type=int, default=20_000)
    parser.add_argument("--tags", type=int, default=20_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        root, work_tree = Path(folder, "repository"), f"{folder}/work-tree"
        make_repository(root, arguments.files, arguments.tags)
        sides = {
            "verify": [[*LANERUNNER, "verify"]],
            "git": [[*GIT, "worktree", "add", "-q", "--detach", work_tree], [*GIT, "worktree", "remove", work_tree]],
        }
        ratios = []
        for pair in range(arguments.pairs):
            seconds = {name: timed(root, *sides[name]) for name in sorted(sides, reverse=bool(pair % 2))}
            ratios.append(seconds["verify"] / seconds["git"])
            print(f"verify {seconds['verify']:.2f} s, git worktree {seconds['git']:.2f} s")
    ratio = statistics.median(ratios)
    print(f"verify takes {ratio:.2f} times as long (from {min(ratios):.2f} to {max(ratios):.2f}); the limit is {LIMIT}")
    return int(ratio > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
