"""Write the synthetic replay corpus, its oracle and its manifest.

No model is called. Each attempt starts as the right answer, and a fixed number of them are then spoiled.
The oracle records what each fault is meant to do; it never looks at the spoiled answer.
"""

import argparse
import hashlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

Fields = dict[str, str]
Row = dict[str, object]

TICKETS = 120
ATTEMPTS_PER_TICKET = 3
STAGES = ("transport", "schema", "task")

PRODUCTS = ("kettle", "lamp", "router", "backpack", "headphones")
ISSUES = {
    "damaged": ("The {} came out of the box cracked.", "Something crushed the {} in transit."),
    "late": ("The {} should have come last week.", "Still no sign of the {}."),
    "wrong_item": ("I got a different model of {}.", "You sent the {} in another colour."),
    "overcharged": ("My card was billed twice for the {}.", "I paid over the listed price for the {}."),
}
ACTIONS = {
    "refund": ("I want my money back.", "Please return the payment."),
    "replace": ("Send another, please.", "Could you swap it?"),
    "explain": ("What happened?", "Tell me how this came about."),
}
CHOICES = {"product": PRODUCTS, "issue": tuple(ISSUES), "action": tuple(ACTIONS)}

# fault: (the stage that it breaks, how many saved attempts have it, how many negative controls have it)
FAULTS = {
    "timeout": ("transport", 5, 0),
    "connection_reset": ("transport", 4, 0),
    "http_503": ("transport", 3, 0),
    "cut_short": ("schema", 2, 1),
    "prose": ("schema", 1, 1),
    "missing_field": ("schema", 1, 1),
    "extra_field": ("schema", 0, 1),
    "wrong_type": ("schema", 0, 1),
    "unknown_label": ("schema", 0, 1),
    "other_order": ("task", 3, 2),
    "other_product": ("task", 3, 1),
    "other_issue": ("task", 6, 1),
    "other_action": ("task", 6, 2),
}


def draw(*seed: object) -> int:
    """A number that depends on the seed alone, on every Python version."""
    return int.from_bytes(hashlib.sha256(json.dumps(seed).encode()).digest()[:8])


def pick(options: Sequence[str], *seed: object) -> str:
    return options[draw(*seed) % len(options)]


def ticket(number: int) -> tuple[str, Fields]:
    fields = {"order": f"{pick(('EU', 'UK', 'US'), number, 'region')}-{draw(number, 'order') % 100_000:05}"}
    fields |= {name: pick(options, number, name) for name, options in CHOICES.items()}
    complaint = pick(ISSUES[fields["issue"]], number, "complaint").format(fields["product"])
    return f"Order {fields['order']}. {complaint} {pick(ACTIONS[fields['action']], number, 'wish')}", fields


def answer(fields: Fields, fault: str | None, style: int) -> str:
    """The text of an answer. Key order and white space vary, since neither may decide an outcome."""
    value: Row = dict(fields)
    match fault:
        case "cut_short":
            return json.dumps(value)[:-9]
        case "prose":
            return f"This customer has a problem with the {fields['product']}."
        case "missing_field":
            del value["action"]
        case "extra_field":
            value["confidence"] = "high"
        case "wrong_type":
            value["order"] = int(fields["order"][3:])
        case "unknown_label":
            value["issue"] = "unhappy"
        case "other_order":
            value["order"] = f"{fields['order'][:-1]}{(int(fields['order'][-1]) + 1) % 10}"
        case "other_product" | "other_issue" | "other_action":
            name = fault.removeprefix("other_")
            value[name] = CHOICES[name][CHOICES[name].index(fields[name]) - 1]
    return json.dumps(value, sort_keys=style == 1, indent=1 if style == 2 else None)


def entry(key: str, number: int, fault: str | None, style: int) -> tuple[Row, Row]:
    """A row of the corpus, and its record in the oracle."""
    text, fields = ticket(number)
    broken = STAGES.index(FAULTS[fault][0]) if fault else len(STAGES)
    reply = {"error": fault} if broken == 0 else {"output": answer(fields, fault, style)}
    outcomes = {stage: "pass" if i < broken else "fail" if i == broken else "not_run" for i, stage in enumerate(STAGES)}
    return {"id": key, "input": text, "expected": fields, **reply}, {"id": key, **outcomes}


def attempts(scale: int) -> Iterator[tuple[Row, Row]]:
    slots = [(number, attempt) for number in range(TICKETS * scale) for attempt in range(ATTEMPTS_PER_TICKET)]
    faults = [fault for fault, (_, count, _) in FAULTS.items() for _ in range(count * scale)]
    spoiled = dict(zip(sorted(slots, key=lambda slot: draw(*slot, "fault")), faults, strict=False))
    for number, attempt in slots:
        yield entry(f"t{number:03}-a{attempt + 1}", number, spoiled.get((number, attempt)), attempt)


def controls(scale: int) -> Iterator[tuple[Row, Row]]:
    faults = [fault for fault, (_, _, count) in FAULTS.items() for _ in range(count * scale)]
    for number, fault in enumerate(faults):
        yield entry(f"control-{number:02}-{fault}", number, fault, 0)


def write(folder: Path, scale: int) -> None:
    saved, negative = list(attempts(scale)), list(controls(scale))
    files = {
        "attempts.jsonl": [row for row, _ in saved],
        "negative_controls.jsonl": [row for row, _ in negative],
        "oracle.jsonl": [record for _, record in saved + negative],
    }
    folder.mkdir(parents=True, exist_ok=True)
    listed = []
    for name, rows in files.items():
        data = "".join(json.dumps(row) + "\n" for row in rows).encode()
        (folder / name).write_bytes(data)
        listed.append({"path": name, "bytes": len(data), "sha256": hashlib.sha256(data).hexdigest()})
    (folder / "manifest.json").write_bytes(json.dumps({"synthetic": True, "files": listed}, indent=2).encode() + b"\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scale", type=int, default=1, help="write this many times 372 rows, in the same proportions")
    args = parser.parse_args()
    write(args.folder, args.scale)
