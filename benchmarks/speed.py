"""lanerunner's wall time beside its peers', as the median ratio of alternating pairs.

    python benchmarks/speed.py [--pairs N] [--work DIR] [WORD...]

It installs this checkout, as a user would, and the peers into virtual environments under --work.
Words choose the comparisons whose names hold them; `growth` chooses the table of ten-fold sizes.
The replay beside Promptfoo and DeepEval runs only if the variables that replay.py names are set.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import workloads
from workloads import Comparison, Tools

CHECKOUT = Path(__file__).resolve().parent.parent
PEERS = ["lit", "pytest", "import-linter", "django"]


def install(work: Path) -> Tools:
    for name, requirements in (("peers", PEERS), ("lanerunner", [f"{CHECKOUT}[js]"])):
        if not (work / name).exists():
            subprocess.run([sys.executable, "-m", "venv", work / name], check=True)
        pip = [work / name / "bin/python", "-m", "pip", "install", "--quiet", *requirements]
        subprocess.run(pip, check=True, capture_output=True)
    return Tools(str(work / "lanerunner/bin/lanerunner"), work / "peers/bin")


def timed(command: list[str], folder: Path, remove: tuple[str, ...] = (), exit_code: int = 0) -> tuple[float, int]:
    """Wall seconds and peak resident bytes. A command that ends otherwise than it should stops the benchmark."""
    for name in remove:
        shutil.rmtree(folder / name, ignore_errors=True)
    with tempfile.TemporaryFile() as log:
        began = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != exit_code:
            log.seek(0)
            sys.exit(f"{command} exited with {process.returncode}:\n{log.read()[-2000:].decode(errors='replace')}")
    return seconds, usage.ru_maxrss * 1024


def compare(one: Comparison, folder: Path, pairs: int) -> str:
    caches = (".lanerunner", ".import_linter_cache", ".pytest_cache", "__pycache__") if one.cold else ()
    sides = [lambda: timed(one.ours, folder, caches), lambda: timed(one.theirs, folder, caches)]
    ours: list[tuple[float, int]] = []
    theirs: list[tuple[float, int]] = []
    for pair in range(pairs + 1):
        for side in (0, 1) if pair % 2 else (1, 0):
            (ours, theirs)[side].append(sides[side]())
    del ours[0], theirs[0]  # the first pair warms the page cache
    ratio = statistics.median(mine[0] / other[0] for mine, other in zip(ours, theirs, strict=True))
    peak = max(memory for _, memory in ours)
    met = ratio <= one.target and peak <= (one.memory or peak)
    times = " | ".join(f"{statistics.median(seconds for seconds, _ in side):.3f} s" for side in (ours, theirs))
    figure = f"{ratio:.2f}x" + (f", {peak >> 20} MiB" if one.memory else "")
    target = f"{one.target}x" + (f", {one.memory >> 20} MiB" if one.memory else "")
    state = "cold" if one.cold else "warm"
    return f"| {one.work}, {state} | {one.peer} | {times} | {figure} | {target} | {'met' if met else 'MISSED'} |"


def growth(tools: Tools, work: Path) -> None:
    print("\n| work | at a tenth | at full size | time | memory |\n| --- | --- | --- | --- | --- |")
    for name, (build, exit_code) in workloads.GROWTH.items():
        figures = []
        for scale in (1, 10):
            with tempfile.TemporaryDirectory(dir=work) as folder:
                builder = os.fork()  # a child starts with its parent's peak memory, so the parent must stay small
                if not builder:
                    build(Path(folder), tools, scale)
                    os._exit(0)
                os.waitpid(builder, 0)
                runs = [
                    timed([tools.lanerunner, "run", "-j2"], Path(folder), (".lanerunner",), exit_code) for _ in range(3)
                ]
                figures.append(sorted(runs)[1])
        (small, little), (large, much) = figures
        sizes = " | ".join(f"{seconds:.2f} s, {memory >> 20} MiB" for seconds, memory in figures)
        print(f"| {name} | {sizes} | {large / small:.1f}x | {much / little:.1f}x |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--pairs", type=int, default=9)
    parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir()) / "lanerunner-benchmarks")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    tools = install(arguments.work)

    def chosen(name: str) -> bool:
        return not arguments.words or any(word in name for word in arguments.words)

    print("| work | peer | lanerunner | peer | ratio | target | |\n| --- | --- | --- | --- | --- | --- | --- |")
    for build in filter(lambda build: chosen(build.__name__), workloads.COMPARISONS):
        with tempfile.TemporaryDirectory(dir=arguments.work) as folder:
            for comparison in build(Path(folder), tools):
                print(compare(comparison, Path(folder), arguments.pairs), flush=True)
    if chosen("replay") and any(name.startswith("PARITY_") for name in os.environ):
        print(flush=True)
        replay = [sys.executable, Path(__file__).with_name("replay.py"), f"--pairs={min(arguments.pairs, 5)}"]
        subprocess.run(replay, check=True)
    if chosen("growth"):
        growth(tools, arguments.work)


if __name__ == "__main__":
    main()
