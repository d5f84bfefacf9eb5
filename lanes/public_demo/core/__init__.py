"""A store of facts of the form "a X is a Y", and the search that answers from them."""

from collections import deque
from typing import NamedTuple


class Fact(NamedTuple):
    kind: str
    parent: str
    source: str


class FactStore:
    def __init__(self) -> None:
        self._by_kind: dict[str, list[Fact]] = {}

    def add(self, fact: Fact) -> None:
        self._by_kind.setdefault(fact.kind, []).append(fact)

    def prove(self, kind: str, ancestor: str) -> list[Fact]:
        """The shortest chain of facts from a kind up to an ancestor; empty if there is none."""
        chains: deque[list[Fact]] = deque([fact] for fact in self._by_kind.get(kind, ()))
        seen = {kind}
        while chains:
            chain = chains.popleft()
            reached = chain[-1].parent
            if reached == ancestor:
                return chain
            if reached not in seen:
                seen.add(reached)
                chains.extend([*chain, fact] for fact in self._by_kind.get(reached, ()))
        return []
