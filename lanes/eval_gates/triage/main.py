"""Ask a model for the four fields of each ticket, and print the rows with its answers: main.py SCHEMA TICKETS"""

import json
import sys
from pathlib import Path

from adapters.chat import Chat, TransportError

PROMPTS = Path(__file__).resolve().parents[1] / "prompts"


def preamble() -> list[dict[str, str]]:
    messages = [{"role": "system", "content": (PROMPTS / "system.md").read_text(encoding="utf-8")}]
    for example in json.loads((PROMPTS / "examples.json").read_bytes()):
        messages.append({"role": "user", "content": example["ticket"]})
        messages.append({"role": "assistant", "content": json.dumps(example["answer"])})
    return messages


def main(schema: Path, tickets: Path) -> None:
    chat, opening, shape = Chat.from_environment(), preamble(), json.loads(schema.read_bytes())
    for row in map(json.loads, tickets.read_bytes().splitlines()):
        try:
            row["output"] = chat.ask([*opening, {"role": "user", "content": row["input"]}], shape)
        except TransportError as error:
            row["error"] = str(error)
        print(json.dumps(row), flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
