"""Kills `lanerunner pin` with SIGKILL, many times, and checks what each kill leaves.

usage: python benchmarks/faults.py [--kills 200] [--seed 0]

Every other kill comes at a random moment of the command; the rest are aimed at its writing. After each, the pin
must be the old one or the new one, whole; `verify --static` must pass or say how to recover; and `pin` must then
leave results/ exactly as an undisturbed one does. Exits 1 if any kill breaks that.
"""

import argparse
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

LANERUNNER = [sys.executable, "-m", "lanerunner"]
PIN = ("pin", "t", "--reason", "new data")
SPEC = "cases: [{id: item, check: sha_pin, file: $LANE_ITEM, for_each: {glob: 'data/*'}}]\n"
PIN_FILE = "results/t.json"


def environment(root: Path) -> dict[str, str]:
    return {**os.environ, "TMPDIR": str(root / "tmp")}


def lanerunner(root: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([*LANERUNNER, *arguments], cwd=root, env=environment(root), capture_output=True, text=True)


def results(root: Path) -> dict[str, bytes]:
    return {str(path.relative_to(root)): path.read_bytes() for path in root.glob("results/**/*") if path.is_file()}


def write_data(root: Path, numbers: range, text: str) -> None:
    shutil.rmtree(root / "data", ignore_errors=True)
    (root / "data").mkdir()
    for number in numbers:
        (root / "data" / str(number)).write_text(f"{text} {number}\n")


def prepare(root: Path) -> None:
    """A pinned lane whose next `pin` moves, adds and removes entries."""
    (root / "tmp").mkdir()
    (root / "lanes/t").mkdir(parents=True)
    (root / "lanes/t/cases.yaml").write_text(SPEC)
    (root / "lanes/t/contract.md").write_text("# Many outputs\n")
    write_data(root, range(60), "old")
    lanerunner(root, *PIN).check_returncode()
    shutil.copytree(root / "results", root / "old results")
    write_data(root, range(5, 65), "new")


def start_pin(root: Path, *, until_writing: bool) -> subprocess.Popen[bytes]:
    """From the old pin."""
    shutil.rmtree(root / "results")
    shutil.copytree(root / "old results", root / "results")
    process = subprocess.Popen([*LANERUNNER, *PIN], cwd=root, env=environment(root), stdout=subprocess.DEVNULL)
    while until_writing and process.poll() is None and not (root / "results/.lanerunner-staging").exists():
        time.sleep(0.0002)
    return process


def time_pin(root: Path) -> tuple[float, float]:
    """The seconds that an undisturbed `pin` takes in all, and for its writing."""
    began = time.monotonic()
    process = start_pin(root, until_writing=True)
    writing = time.monotonic()
    while (root / "results/.lanerunner-staging").exists() and process.poll() is None:
        time.sleep(0.0002)
    written = time.monotonic()
    process.wait()
    return time.monotonic() - began, written - writing


def aftermath(root: Path, old: dict[str, bytes], new: dict[str, bytes]) -> str:
    left = results(root)
    if left.get(PIN_FILE) not in (old[PIN_FILE], new[PIN_FILE]):
        return "BROKEN: the pin is neither the old one nor the new one"
    moved = left[PIN_FILE] == new[PIN_FILE]
    verified = lanerunner(root, "verify", "--static")
    told = verified.returncode == 1 and "lanerunner pin t" in verified.stdout
    if not told and (verified.returncode or not moved):
        return "BROKEN: verify doesn't say how to recover"
    if lanerunner(root, *(PIN[:2] if moved else PIN)).returncode or results(root) != new:
        return "BROKEN: the next pin doesn't recover"
    if any(root.glob("tmp/lanerunner-*/runs/*")):
        return "BROKEN: scratch folders are left"
    if moved:
        return "new pin, outputs mended by the next pin" if told else "new pin, complete"
    return "old pin, untouched" if left == old else "old pin, killed while staging"


def kills(root: Path, count: int, seed: int) -> Iterator[str]:
    """What each kill left. `root` is an empty folder."""
    chance = random.Random(seed)
    prepare(root)
    old = results(root)
    whole, writing = sorted(time_pin(root) for _ in range(3))[1]
    new = results(root)
    for number in range(count):
        aimed = bool(number % 2)
        while True:  # a pin that ended by itself was not killed, so that try doesn't count
            process = start_pin(root, until_writing=aimed)
            time.sleep(chance.uniform(0, writing if aimed else whole))
            process.kill()
            if process.wait():
                break
        yield aftermath(root, old, new) if process.returncode < 0 else "BROKEN: pin failed by itself"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        tally = Counter(kills(Path(folder), arguments.kills, arguments.seed))
    for outcome, count in sorted(tally.items()):
        print(f"{count:5}  {outcome}")
    broken = sum(count for outcome, count in tally.items() if outcome.startswith("BROKEN"))
    print(f"{broken} of {arguments.kills} kills broke a promise")
    return int(broken > 0)


if __name__ == "__main__":
    sys.exit(main())
