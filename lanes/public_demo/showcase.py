"""Plays four scenes with the example's packages, and prints what each claims and whether it held."""

import json
import time
from collections.abc import Callable
from typing import Any

from chat import UNKNOWN, Answer, ask
from core import Fact, FactStore
from teaching import ReviewQueue

SEED = [("wren", "bird"), ("bird", "vertebrate"), ("trout", "fish"), ("fish", "vertebrate")]
Played = tuple[Answer, dict[str, bool]]


def same_question_same_trace(store: FactStore) -> Played:
    first, second = ask(store, "Is a wren a bird?"), ask(store, "Is a wren a bird?")
    return first, {"the answer has a trace": bool(first.trace), "asking again gives the same": first == second}


def unknown_is_admitted(store: FactStore) -> Played:
    answer = ask(store, "Is a wren a fish?")
    return answer, {"the answer admits it": answer.text == UNKNOWN, "no trace is made up": not answer.trace}


def fact_counts_after_review(store: FactStore) -> Played:
    queue, question = ReviewQueue(store), "Is a newt a vertebrate?"
    proposal = queue.propose("newt", "vertebrate")
    before = ask(store, question)
    accepted = queue.review(proposal)
    after = ask(store, question)
    return after, {
        "unknown while only proposed": before.text == UNKNOWN,
        "known once reviewed": accepted and bool(after.trace),
        "a circular fact is rejected": not queue.review(queue.propose("vertebrate", "wren")),
    }


def two_hops_carry_their_trace(store: FactStore) -> Played:
    answer = ask(store, "Is a trout a vertebrate?")
    hops = [step.split()[0] for step in answer.trace]
    return answer, {"both hops are in the trace, in order": hops == ["trout", "fish"]}


def play(scene: Callable[[FactStore], Played]) -> dict[str, Any]:
    began, store = time.perf_counter(), FactStore()
    for kind, parent in SEED:
        store.add(Fact(kind, parent, "seed"))
    answer, claims = scene(store)
    return {
        "scene": scene.__name__,
        "answer": answer.text,
        "trace": answer.trace,
        "claims": claims,
        "all_claims_supported": all(claims.values()),
        "total_runtime_ms": milliseconds_since(began),
    }


def milliseconds_since(began: float) -> float:
    return round((time.perf_counter() - began) * 1000, 3)


def main() -> None:
    began = time.perf_counter()
    scenes = (same_question_same_trace, unknown_is_admitted, fact_counts_after_review, two_hops_carry_their_trace)
    played = [play(scene) for scene in scenes]
    supported = all(scene["all_claims_supported"] for scene in played)
    report = {"scenes": played, "all_claims_supported": supported, "total_runtime_ms": milliseconds_since(began)}
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()
