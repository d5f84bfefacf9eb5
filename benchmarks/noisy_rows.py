"""How often `worse_by` passes, fails or stays open, on synthetic rows whose answers flip at random.

    python benchmarks/noisy_rows.py [TRIALS]

A model knows 80% of 200 rows, and each answer flips with the given chance. Every trial draws a new pin, and then looks
after each round, as a run does. A worse model has forgotten so many rows that its true pass rate is 10 points lower,
to the nearest row. Exits 1 if the rates at 2% of noise miss their targets.
"""

import math
import random
import sys
from collections import Counter

from lanerunner.checks.rows.noise import PINNED_EXECUTIONS, Decision, decide

ROWS, KNOWN, LIMIT, ROUNDS = 200, 160, 0.05, 5


def flipped(rng: random.Random, noise: float) -> list[int]:
    """The rows that flip in one execution, drawn by the gaps between them."""
    rows, row = [], -1
    while True:
        row += 1 + int(math.log(1 - rng.random()) / math.log(1 - noise))
        if row >= ROWS:
            return rows
        rows.append(row)


def execute(passes: list[int], known: int, rng: random.Random, noise: float) -> list[int]:
    """Adds one execution to each row's passes."""
    passes = [count + 1 for count in passes[:known]] + passes[known:]
    for row in flipped(rng, noise):
        passes[row] += -1 if row < known else 1
    return passes


def trial(rng: random.Random, noise: float, fall: float) -> tuple[Decision, int]:
    """The decision, and the rounds that it took."""
    pinned = today = [0] * ROWS
    for _ in range(PINNED_EXECUTIONS):
        pinned = execute(pinned, KNOWN, rng, noise)
    known = KNOWN - round(fall * ROWS / (1 - 2 * noise))
    for rounds in range(1, ROUNDS + 1):
        today = execute(today, known, rng, noise)
        decision = decide(Counter(zip(pinned, today, strict=True)), rounds, LIMIT)
        if decision is not Decision.OPEN:
            break
    return decision, rounds


def main() -> int:
    trials = int(sys.argv[1]) if sys.argv[1:] else 5000
    rng, missed = random.Random(1), False
    print("| answers that flip | model | `pass` | `regression` | `error` | mean rounds |\n" + "| --- " * 6 + "|")
    for noise in (0.02, 0.05, 0.10):
        for name, fall in (("unchanged", 0.0), ("10 points worse", 0.10)):
            results = [trial(rng, noise, fall) for _ in range(trials)]
            counts = Counter(decision for decision, _ in results)
            inside, beyond, still_open = (counts[decision] / trials for decision in Decision)
            rounds = sum(rounds for _, rounds in results) / trials
            print(f"| {noise:.0%} | {name} | {inside:.2%} | {beyond:.2%} | {still_open:.2%} | {rounds:.1f} |")
            if noise == 0.02 and fall:
                missed |= beyond < 0.95 or inside > 0.001
            elif noise == 0.02:
                missed |= inside < 0.98 or beyond > 0.001
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
