"""`history --html` of a synthetic project with 60 lanes and 20 tags, beside `git log -p` of the same files.

    python benchmarks/history.py [--lanes N] [--tags N] [--share SHARE] [--rounds N] [--keep FOLDER]

Each lane has a `rows` case in three groups, a named score with a limit, a pinned output, goldens and a budget. Before
each tag, a share of the lanes changes and is pinned again. Prints the median wall and CPU times, and exits with 1 if
the wall time is over 2 s.
"""

import argparse
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

LIMIT = 2
LANERUNNER = [sys.executable, "-P", "-m", "lanerunner"]
GIT = ["git", "-c", "user.name=synthetic", "-c", "user.email=synthetic@example.invalid", "-c", "gc.auto=0"]
SPEC = """\
cases:
  - id: accuracy
    check: rows
    file: $LANE_DIR/rows.json
    group_by: $.group
    stages: [{name: right, expect: [{path: $.ok, equals: true}]}]
    counts: {right: {min_pass_rate: 0.5}}
  - {id: latency, check: assert, file: $LANE_DIR/ms.json, expect: [{name: p95_ms, path: $, max: 900}]}
  - {id: banner, check: sha_pin, file: $LANE_DIR/banner.txt}
  - {id: prints, for_each: {glob: $LANE_DIR/*.src}, check: sha_pin, file: $LANE_ITEM, golden: $LANE_ITEM.out}
  - {id: speed, check: budget, run: {command: "true"}, wall: 20s}
"""
REASONS = ["a cheaper model", "a stricter grader", "new rows from support", "the tokenizer was replaced"]


def git(root: Path, *arguments: str) -> None:
    subprocess.run([*GIT, *arguments], cwd=root, check=True, stdout=subprocess.DEVNULL)


def write_lanes(root: Path, names: list[str]) -> None:
    """Pins one lane, and copies it under each name."""
    lane = root / "lanes/seed"
    lane.mkdir(parents=True)
    rows = [{"group": group, "ok": number < 80} for group in ("de", "en", "fr") for number in range(100)]
    files = {"cases.yaml": SPEC, "contract.md": "# Synthetic\n", "rows.json": json.dumps(rows), "ms.json": "400"}
    for name, text in (files | {"banner.txt": "one\n", "a.src": "a\n", "b.src": "b\n"}).items():
        (lane / name).write_text(text)
    git(root, "init", "-q")
    subprocess.run([*LANERUNNER, "pin", "seed", "-q"], cwd=root, check=True, stdout=subprocess.DEVNULL)
    pin = (root / "results/seed.json").read_text()
    for name in names:
        shutil.copytree(lane, root / "lanes" / name)
        shutil.copytree(root / "results/seed", root / "results" / name)
        (root / f"results/{name}.json").write_text(pin.replace("seed", name))
    shutil.rmtree(lane)
    shutil.rmtree(root / "results/seed")
    (root / "results/seed.json").unlink()


def change(root: Path, name: str, chance: random.Random) -> None:
    """Edits a lane and its pin as `pin --reason` would, which is far quicker than running it."""
    lane, results = root / "lanes" / name, root / "results" / name
    files = [root / f"results/{name}.json", *(results / f"{part}.json" for part in ("scores", "reference", "lane"))]
    pin, scores, references, record = contents = [json.loads(file.read_text()) for file in files]
    entries = {entry["case_id"]: entry for entry in pin["cases"]}
    reason = chance.choice(REASONS)
    accuracy, latency = (scores["scored_cases"][case] for case in ("accuracy", "latency"))
    step = chance.choice([-8, -2, 1, 1, 2, 2, 3, 3])
    for score in accuracy["scores"].values():
        score["value"] = min(1, max(0, round(score["value"] + step / 100, 2)))
    latency["scores"]["p95_ms"]["value"] += chance.choice([-9, -5, -3, 0, 0, 0, 0, 40])
    accuracy["reason"] = latency["reason"] = reason
    if chance.random() < 0.3:
        entries["banner"] |= {"reason": reason, "details": {"sha256": chance.randbytes(32).hex(), "bytes": 4}}
    if chance.random() < 0.3:
        (lane / "a.src.out").write_text(f"{chance.random()}\n")
        (results / "reasons").mkdir(exist_ok=True)
        why = {"reason": reason, "goldens": {"prints": [f"lanes/{name}/a.src.out"]}}
        (results / f"reasons/{chance.randbytes(4).hex()}.json").write_text(json.dumps(why))
    if chance.random() < 0.2:
        (lane / "cases.yaml").write_text(SPEC.replace("20s", f"{chance.randint(10, 30)}s"))
        entries["speed"] |= {"reason": reason, "spec_sha256": chance.randbytes(32).hex()}
    if chance.random() < 0.1:
        raced = f"{chance.randint(6, 40)}% slower than 3f2a1c9 (5% to 45%, 6 rounds)"
        references["cases"]["speed"] |= {"reason": reason, "raced": raced}
    waived = chance.random() < 0.08
    record["waivers"] = {"banner": {"reason": "waiting for a fix upstream", "until": "2099-01-31"}} if waived else {}
    for file, content in zip(files, contents, strict=True):
        file.write_text(json.dumps(content, indent=2))


def timed(root: Path, command: list[str]) -> tuple[float, float]:
    """Wall and CPU seconds."""
    before, start = os.times(), time.perf_counter()
    subprocess.run(command, cwd=root, check=True, stdout=subprocess.DEVNULL)
    after, wall = os.times(), time.perf_counter() - start
    return wall, after.children_user + after.children_system - before.children_user - before.children_system


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lanes", type=int, default=60)
    parser.add_argument("--tags", type=int, default=20)
    parser.add_argument("--share", type=float, default=0.3)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="build the project in this new folder, and leave it")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        root, chance = arguments.keep or Path(folder), random.Random(1)
        names = [f"lane_{number:02}" for number in range(arguments.lanes)]
        write_lanes(root, names)
        for number in range(arguments.tags):
            for name in names:
                if number and chance.random() < arguments.share:
                    change(root, name, chance)
            git(root, "add", "-A")
            git(root, "commit", "-q", "--allow-empty", "-m", f"Release {number}")
            git(root, "tag", "-a", "-m", "A release", f"v1.{number}")
        history = [*LANERUNNER, "history", "--last", str(arguments.tags), "--html", ".lanerunner/history.html"]
        peer = ["git", "log", "-p", "--", "lanes", "results"]
        rounds = [(*timed(root, history), *timed(root, peer)) for _ in range(arguments.rounds)]
    wall, cpu, _, peer_cpu = map(statistics.median, zip(*rounds, strict=True))
    print(f"{arguments.lanes} lanes at {arguments.tags} tags: {wall:.2f} s (limit {LIMIT} s), {cpu:.2f} s of CPU")
    print(f"that is {cpu / max(peer_cpu, 0.01):.1f} times the CPU time of git log -p")
    return int(wall > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
