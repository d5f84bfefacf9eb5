"""Print a synthetic log of 25,000 characters in which a field lies across each multiple of 4,096."""

import sys

LENGTH = 25_000
CHUNK = 4096
# Each line, and how many of its characters come before the boundary.
PLANTED = (
    ("Reference: LOG-2048", 1),
    ("Destination: Cold store 🧊 north", 25),
    ("Due: 2031-11-30", 4),
    ("Crates: 1250", 10),
    ("Weight (kg): 18750.25", 19),
    ("Fragile: no", 10),
)


def filled(text: str, length: int) -> str:
    """The text, with routine entries added until it has just that length and ends a line."""
    while len(text) < length:
        entry = text.count("\n") + 1
        text += f"Entry {entry} 📦 bay {entry * 7 % 23} was swept and nothing was moved.\n"
    return text[: length - 1] + "\n"


def log() -> str:
    text = "Synthetic example of a long depot log\n"
    for number, (line, before) in enumerate(PLANTED, 1):
        text = filled(text, number * CHUNK - before) + line + "\n"
    return filled(text, LENGTH)


if __name__ == "__main__":
    sys.stdout.buffer.write(log().encode())
