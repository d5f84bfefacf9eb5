"""Time a cold `lanerunner run` of a rows replay beside Promptfoo and DeepEval on the same rows.

Needs `unshare`, and the variables of the lane framework_parity: PARITY_NODE and PARITY_PROMPTFOO, or
PARITY_DEEPEVAL_PYTHON, or all three. Every command runs without a network. Writing the corpus and Promptfoo's
configuration is not timed. A time counts only if the command gave the right outcomes.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PARITY = ROOT / "lanes/framework_parity"
SCHEMA = ROOT / "contracts/ticket.schema.json"
LANERUNNER = Path(sys.executable).with_name("lanerunner")
SOURCES = ("attempts.jsonl", "negative_controls.jsonl")
STAGES = [
    {"name": "transport", "expect": [{"path": "$.error", "absent": True}]},
    {"name": "schema", "parse": "$.output", "schema": SCHEMA.name},
    {"name": "task", "parse": "$.output", "same_as": "$.expected", "compare": ["order", "product", "issue", "action"]},
]
QUIET = {
    "PROMPTFOO_DISABLE_TELEMETRY": "1",
    "PROMPTFOO_DISABLE_UPDATE": "1",
    "DEEPEVAL_TELEMETRY_OPT_OUT": "1",
    "DEEPEVAL_UPDATE_WARNING_OPT_IN": "0",
    "DEEPEVAL_DISABLE_DOTENV": "1",
}


def timed(command: Sequence[str | Path], folder: Path, accepted: Sequence[int] = (0,)) -> float:
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), **QUIET}
    started = time.perf_counter()
    done = subprocess.run(["unshare", "-n", "-r", *command], cwd=folder, env=env, capture_output=True, text=True)
    seconds = time.perf_counter() - started
    if done.returncode not in accepted:
        sys.exit(f"{command[0]} exited {done.returncode}:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return seconds


class Replay:
    """A project with one pinned rows case, and the three ways to score its rows."""

    def __init__(self, folder: Path, scale: int) -> None:
        self.folder = folder
        self.script(ROOT / "lanes/offline_replay/generate.py", folder, "--scale", str(scale))
        self.script(PARITY / "promptfoo_config.py", "config.json", SCHEMA, *SOURCES)
        records = map(json.loads, (folder / "oracle.jsonl").read_bytes().splitlines())
        self.oracle = sorted(records, key=lambda record: record["id"])
        counts = {stage["name"]: Counter(record[stage["name"]] for record in self.oracle) for stage in STAGES}
        case = {"id": "replay", "check": "rows", "files": SOURCES, "key": "$.id", "stages": STAGES, "counts": counts}
        lane = folder / "lanes/replay"
        lane.mkdir(parents=True)
        (lane / "cases.yaml").write_text(json.dumps({"cases": [{**case, "pin": True}]}))
        (lane / "contract.md").write_text("Each row keeps its outcome.\n")
        shutil.copy(SCHEMA, folder)
        timed([LANERUNNER, "pin", "replay"], folder)

    def script(self, *words: str | Path) -> bytes:
        return subprocess.check_output([sys.executable, *words], cwd=self.folder)

    def lanerunner(self) -> float:
        shutil.rmtree(self.folder / ".lanerunner", ignore_errors=True)
        return timed([LANERUNNER, "run", "replay"], self.folder)

    def promptfoo(self) -> float:
        program = [os.environ["PARITY_NODE"], os.environ["PARITY_PROMPTFOO"]]
        flags = ["--no-cache", "--no-write", "--no-share", "--no-table", "--no-progress-bar"]
        command = [*program, "eval", "--config", "config.json", "--output", "results.json", *flags]
        return self.checked("promptfoo", timed(command, self.folder, accepted=(0, 100)))

    def deepeval(self) -> float:
        program = [os.environ["PARITY_DEEPEVAL_PYTHON"], PARITY / "deepeval_replay.py"]
        return self.checked("deepeval", timed([*program, "results.json", SCHEMA, *SOURCES], self.folder))

    def checked(self, framework: str, seconds: float) -> float:
        if json.loads(self.script(PARITY / "normalise.py", framework, "results.json")) != self.oracle:
            sys.exit(f"{framework} disagrees with the oracle, so its time means nothing")
        (self.folder / "results.json").unlink()
        return seconds


# name: (how to time it, the variables that it needs, how many times faster lanerunner should be)
RIVALS: Mapping[str, tuple[Callable[[Replay], float], tuple[str, ...], int]] = {
    "Promptfoo": (Replay.promptfoo, ("PARITY_NODE", "PARITY_PROMPTFOO"), 15),
    "DeepEval": (Replay.deepeval, ("PARITY_DEEPEVAL_PYTHON",), 8),
}


def table_row(replay: Replay, name: str, pairs: int) -> str:
    rival, _, target = RIVALS[name]
    times = [(replay.lanerunner(), rival(replay)) for _ in range(pairs)]
    ours, theirs = map(statistics.median, zip(*times, strict=True))
    ratio = statistics.median(other / own for own, other in times)
    verdict = "met" if ratio >= target else "missed"
    return f"| {len(replay.oracle):,} | {name} | {theirs:.2f} s | {ours:.3f} s | {ratio:.1f} | {target}, {verdict} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=5, metavar="N", help="alternating pairs per figure (default: 5)")
    pairs = parser.parse_args().pairs
    if pairs < 1:
        parser.error("--pairs must be at least 1")
    present = []
    for name, (_, variables, _) in RIVALS.items():
        if all(map(os.environ.get, variables)):
            present.append(name)
        else:
            print(f"{name} is left out: set {' and '.join(variables)}", file=sys.stderr)
    if not present:
        sys.exit("nothing to compare with")
    print("| rows | framework | its time | lanerunner | times faster | target |\n" + "| --- " * 6 + "|")
    for scale in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            replay = Replay(Path(folder), scale)
            for name in present:
                print(table_row(replay, name, pairs), flush=True)


if __name__ == "__main__":
    main()
