"""Turns questions into searches, and proofs into answers."""

import re
from typing import NamedTuple

from core import FactStore

UNKNOWN = "I don't know."


class Answer(NamedTuple):
    text: str
    trace: list[str]


def ask(store: FactStore, question: str) -> Answer:
    match = re.fullmatch(r"Is an? (\w+) an? (\w+)\?", question)
    proof = store.prove(match[1], match[2]) if match else []
    if not proof:
        return Answer(UNKNOWN, [])
    reasons = ", and ".join(f"every {fact.kind} is a {fact.parent}" for fact in proof)
    return Answer(f"Yes: {reasons}.", [f"{fact.kind} -> {fact.parent} ({fact.source})" for fact in proof])
