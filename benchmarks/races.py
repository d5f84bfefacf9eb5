"""Races of real programs against known truth, beside taking turns and beside hyperfine's means.

    python benchmarks/races.py [--cycles N] [--minutes N] [--work DIR] [--program NAME] [--machine NAME] [--small]
    python benchmarks/races.py --simulate

Each program reads synthetic Markdown, sized so that a run takes about 0.1 s. More work is a longer input. Every trial
goes through the command line, and is added to trials.jsonl under --work as it ends. Both baselines get as many runs
of each side as the race had rounds: taking turns is the race's own rule on its runs that were alone, and hyperfine
fails a mean over 5% higher. Needs Linux, two idle cores, pip, npm, jq, xz and hyperfine.

--small tries slight sleeps and slight losses of parallelism instead, to find the smallest that a race detects.
--simulate runs no program. It counts the rule's errors in simulated races that look again after every round.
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
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from verdicts import CORES, LANERUNNER, load

from lanerunner.budget.race_rule import FIRST_LOOK, ROUNDS, Round, Solo, decide
from lanerunner.budget.records import Measurement

LIMIT, WALL = 1.05, 1.2
SMALL = (0.1, 0.25)
Trial = dict[str, Any]


class Program(NamedTuple):
    command: str
    cpu: float = 0.1
    """The seconds of CPU time that its input is sized for."""
    parallel: tuple[str, str] | None = None
    """The option that makes it use two cores, and the one that doesn't."""


_MARKED = "console.log(require('marked').parse(fs.readFileSync(0, 'utf8')))"
PROGRAMS = {
    "python": Program(f"{sys.executable} -S -m markdown", 0.11),
    "node": Program(f'node -e "{_MARKED}"', 0.11),
    "jq": Program("""jq -R 'split(" ") | map(ascii_upcase)'"""),
    "xz": Program("xz -T2 -1 --block-size=32k", 0.12, ("-T2", "-T1")),
    "xargs": Program(r"xargs -P2 -d '\n' -n1 basename --", 0.12, ("-P2", "-P1")),
}
ROWS = {
    "unchanged": ("race", ["unchanged"]),
    "10% more CPU work": ("race", ["1.1"]),
    "more sleep, or lost parallelism": ("race", ["sleep", "sleep beside", "serial"]),
    "`--settle`, unchanged": ("settle", ["unchanged"]),
    "`--settle`, 1.5 times the work": ("settle", ["1.5"]),
}


def markdown(lines: int) -> str:
    chance = random.Random(1)
    words = ["".join(chance.choices("abcdefghijklmnop", k=chance.randint(2, 9))) for _ in range(3000)]
    return "".join(
        f"- **{chance.choice(words)}** {' '.join(chance.choices(words, k=10))} [a](b)\n" if number % 8 else "\n# A\n\n"
        for number in range(lines)
    )


def write(folder: Path, script: str, lines: int) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "app.sh").write_text(script + "\n")
    (folder / "input.md").write_text(markdown(lines))
    return folder


def cpu_times(*folders: Path, cores: Iterable[int] = CORES) -> list[float]:
    """Of the programs in these folders, run at once."""
    command = ["taskset", "-c", ",".join(map(str, cores)), "sh", "app.sh"]
    times = []
    for process in [subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) for folder in folders]:
        _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode:
            sys.exit(f"app.sh failed in {folders[0]}")
        times.append(usage.ru_utime + usage.ru_stime)
    return times


def hyperfine(runs: int, *folders: Path) -> list[float]:
    """The mean wall times."""
    with tempfile.NamedTemporaryFile() as export:
        commands = [f"env -C '{folder}' sh app.sh" for folder in folders]
        options = ["-N", f"--runs={runs}", "--export-json", export.name]
        subprocess.run(["hyperfine", *options, *commands], check=True, capture_output=True)
        return [result["mean"] for result in json.loads(Path(export.name).read_bytes())["results"]]


class Project:
    """A repository whose one commit holds a program's input and its references."""

    def __init__(self, name: str, folder: Path) -> None:
        self.name, self.root, self.then = name, folder / "now", folder / "then"
        program = PROGRAMS[name]
        script = f"{program.command} < input.md"
        lines = self._lines_for(script, program.cpu)
        [quiet] = hyperfine(5, write(self.then, script, lines))
        self.versions = {
            "unchanged": (script, lines),
            **{str(factor): (script, self._lines_times(script, lines, factor)) for factor in (1.1, 1.5)},
            "sleep": (f"{script}; sleep {quiet / 2:.3f}", lines),
            "sleep beside": (f"sleep {quiet * 1.5:.3f} & {script}; wait", lines),
        }
        for share in SMALL:
            nap = share * program.cpu / (len(CORES) if program.parallel else 1)
            self.versions[f"{share:.0%} more sleep"] = f"{script}; sleep {nap:.3f}", lines
        if program.parallel:
            serial = program.command.replace(*program.parallel)
            self.versions["serial"] = f"{serial} < input.md", lines
            for share in SMALL:
                first = round(share * markdown(lines).count("\n"))
                split = f"head -{first} input.md | {serial}; tail -n +{first + 1} input.md | {program.command}"
                self.versions[f"{share:.0%} of it serial"] = split, lines
        sizes = ", ".join(str(self.versions[code][1]) for code in ("unchanged", "1.1", "1.5"))
        print(f"{name}: {quiet:.3f} s; inputs of {sizes} lines", file=sys.stderr)
        self._pin()

    def _lines_for(self, script: str, seconds: float) -> int:
        def cpu(lines: int) -> float:
            write(self.root, script, lines)
            return statistics.median(cpu_times(self.root)[0] for _ in range(3))

        lines = 8
        while cpu(lines) < seconds:
            lines *= 2
        return min((lines * eighths // 8 for eighths in range(4, 9)), key=lambda count: abs(cpu(count) - seconds))

    def _lines_times(self, script: str, lines: int, factor: float) -> int:
        """The input that takes this many times the CPU time, start-up included."""
        more = 2 * lines
        for pairs in (2, 3, 4, 10) if factor < WALL else (2, 2, 4):
            write(self.root, script, more)
            times = (cpu_times(self.then, self.root, cores=[CORES[pair % 2]]) for pair in range(pairs))
            gained = statistics.median(now / then for then, now in times) - 1
            more = lines + round((more - lines) * (factor - 1) / max(gained, (factor - 1) / 4))
        return more

    def _pin(self) -> None:
        def write_spec(wall: float) -> None:
            shared = "check: budget, run: {command: [sh, app.sh]}"
            (self.root / "lanes/t/cases.yaml").write_text(
                f"cases:\n- {{id: race, {shared}, slower_by: {LIMIT - 1:.0%}}}\n"
                f"- {{id: settle, {shared}, wall: {wall:.4f}s, sensitivity: hardware}}\n"
            )

        def call(*command: str) -> None:
            subprocess.run(command, cwd=self.root, check=True, capture_output=True)

        (write(self.root, *self.versions["unchanged"]) / "lanes/t").mkdir(parents=True)
        (self.root / "lanes/t/contract.md").write_text("# t\n")
        write_spec(600)
        call("git", "init")
        call(*LANERUNNER, "pin", "t")
        reference = json.loads((self.root / "results/t/reference.json").read_bytes())["cases"]["settle"]
        write_spec(WALL * reference["measurement"]["wall"])
        call("git", "add", "-A")
        call("git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid", "commit", "-m", "Pin")

    def trial(self, case: str, code: str) -> Trial:
        write(self.root, *self.versions[code])
        began = time.monotonic()
        command = [*LANERUNNER, "run", f"t:{case}", "--json", "--settle"]
        [result] = json.loads(subprocess.run(command, cwd=self.root, capture_output=True).stdout)["lanes"][0]["cases"]
        seconds, race = time.monotonic() - began, result["details"].get("race")
        then, now = hyperfine(race["rounds"] if race else FIRST_LOOK, self.then, self.root)
        return {
            "program": self.name,
            "case": case,
            "code": code,
            "seconds": round(seconds, 2),
            "status": result["status"],
            "message": result["divergence"],
            "race": race,
            "turns": in_turns(case, race) if race else result["status"],
            "hyperfine": "over_budget" if now > LIMIT * then else "pass",
            "hyperfine_ratio": round(now / then, 4),
        }


def in_turns(case: str, race: dict[str, Any]) -> str:
    alone, limit = race["alone"], race["limit"]
    if case == "settle":
        return "over_budget" if alone["ratio"] > limit else "infra"
    return "pass" if alone["high"] <= limit else "over_budget" if alone["low"] > limit else "infra"


def trials(projects: list[Project], machines: list[str], cycles: int, *, small: bool) -> Iterator[Trial]:
    """Every cycle has every kind of trial but the sleeps and the lost parallelism, so a run that is cut stays fair."""
    for cycle in range(cycles):
        rare = {0: ["sleep", "serial"], 1: ["sleep beside"], 2: ["serial"]}.get(cycle % 6, [])
        for machine in machines:
            kinds = [("race", code) for code in ("unchanged", "1.1", *rare)]
            kinds += [("settle", "unchanged"), ("settle", "1.5")] if machine == "loaded" else []
            if small:
                kinds = [("race", f"{share:.0%} {what}") for what in ("more sleep", "of it serial") for share in SMALL]
            for project in projects:
                with load(2 * len(CORES) if machine == "loaded" else 0):
                    for case, code in kinds:
                        if code in project.versions:
                            yield {"machine": machine, **project.trial(case, code)}


def table(done: list[Trial]) -> bool:
    """Prints the table, and returns whether the targets were met."""
    print("| code | trials | race | median rounds | taking turns | hyperfine |\n" + "| --- " * 6 + "|")
    shares, rounds = [], []
    for name, (case, codes) in ROWS.items():
        row = [trial for trial in done if trial["case"] == case and trial["code"] in codes]
        counts = [Counter(trial[judge] for trial in row) for judge in ("status", "turns", "hyperfine")]
        ours, *others = (", ".join(f"{n} `{status}`" for status, n in count.most_common()) for count in counts)
        rounds.append(statistics.median([trial["race"]["rounds"] for trial in row if trial["race"]] or [0]))
        shares.append(Counter({status: n / len(row) for status, n in counts[0].items()}))
        print(f"| {name} | {len(row)} | {ours} | {rounds[-1]:g} | {' | '.join(others)} |")
    same, more, asleep, settled, slower = shares
    targets = {
        "unchanged": not same["over_budget"] and same["pass"] >= 0.9 and rounds[0] <= 8,
        "more work": not more["pass"] and more["over_budget"] >= 0.9,
        "sleep and parallelism": asleep["over_budget"] == 1,
        "settled, unchanged": settled["infra"] + settled["pass"] >= 0.95,
        "settled, more work": slower["over_budget"] == 1,
    }
    print("\n" + "; ".join(f"{name}: {'met' if met else 'MISSED'}" for name, met in targets.items()))
    return all(targets.values())


def simulate(races: int = 1000) -> None:
    """A round's ratio varies by `noise` on the shared core, and by 14% between runs that are alone."""
    chance = random.Random(1)

    def alone(cpu: float) -> Solo:
        cpu *= chance.lognormvariate(0, 0.1)
        return Solo(Measurement(cpu, cpu, 2, asleep=0.0, runnable=[cpu]))

    def race(truth: float, noise: float) -> str:
        rounds: list[Round] = []
        while len(rounds) < ROUNDS:
            rounds.append(Round(alone(1), alone(truth), (1, truth * chance.lognormvariate(0, noise))))
            if len(rounds) >= FIRST_LOOK and (outcome := decide(rounds, LIMIT).outcome) != "open":
                return outcome
        return "open"

    print("| slowdown | noise | pass | over_budget | infra |\n" + "| --- " * 5 + "|")
    for truth in (1, LIMIT, 1.1):
        for noise in (0.01, 0.03, 0.1):
            found = Counter(race(truth, noise) for _ in range(races))
            cells = " | ".join(f"{found[outcome] / races:.1%}" for outcome in ("inside", "beyond", "open"))
            print(f"| {truth - 1:.0%} | {noise:.0%} | {cells} |", flush=True)


def install(work: Path) -> None:
    os.environ.update(PYTHONPATH=str(work / "python"), NODE_PATH=str(work / "node_modules"))
    if not (work / "python").exists():
        subprocess.run([sys.executable, "-m", "pip", "install", "-q", "-t", work / "python", "markdown"], check=True)
    if not (work / "node_modules").exists():
        subprocess.run(["npm", "install", "--silent", "--prefix", work, "marked@15"], check=True)
    os.environ.pop("NODE_EXTRA_CA_CERTS", None)  # reading them would be most of Node's time


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cycles", type=int, default=6, help="trials of each program in each cell")
    parser.add_argument("--minutes", type=float, default=90, help="start no trial after this long")
    parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir()) / "lanerunner-races")
    parser.add_argument("--program", action="append", choices=list(PROGRAMS))
    parser.add_argument("--machine", action="append", choices=["quiet", "loaded"])
    parser.add_argument("--small", action="store_true")
    parser.add_argument("--simulate", action="store_true")
    arguments = parser.parse_args()
    if arguments.simulate:
        simulate()
        return 0
    began, work, done = time.monotonic(), arguments.work.resolve(), []
    os.sched_setaffinity(0, CORES)
    shutil.rmtree(work / "projects", ignore_errors=True)
    install(work)
    projects = [Project(name, work / "projects" / name) for name in arguments.program or PROGRAMS]
    with (work / "trials.jsonl").open("w") as log:
        for trial in trials(
            projects, arguments.machine or ["quiet", "loaded"], arguments.cycles, small=arguments.small
        ):
            done.append(trial)
            print(json.dumps(trial), file=log, flush=True)
            if time.monotonic() - began > 60 * arguments.minutes:
                print("Cut short by --minutes.\n")
                break
    if arguments.small:
        for (code, status), count in sorted(Counter((trial["code"], trial["status"]) for trial in done).items()):
            print(f"{code}: {count} {status}")
    met = arguments.small or table(done)
    print(f"{len(done)} trials in {(time.monotonic() - began) / 60:.1f} minutes")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
