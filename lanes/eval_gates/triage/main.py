"""Asks a model for the four fields of a support ticket."""

import json
from pathlib import Path

from .adapters.chat import Chat

PROMPTS = Path(__file__).resolve().parents[1] / "prompts"


def preamble() -> list[dict[str, str]]:
    messages = [{"role": "system", "content": (PROMPTS / "system.md").read_text(encoding="utf-8")}]
    for example in json.loads((PROMPTS / "examples.json").read_bytes()):
        messages.append({"role": "user", "content": example["ticket"]})
        messages.append({"role": "assistant", "content": json.dumps(example["answer"])})
    return messages


def triage(ticket: str, schema: str) -> str:
    messages = [*preamble(), {"role": "user", "content": ticket}]
    return Chat.from_environment().ask(messages, json.loads(Path(schema).read_bytes()))
