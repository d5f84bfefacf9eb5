"""Proposed facts wait here, and reach the store only through a review."""

from core import Fact, FactStore


class ReviewQueue:
    def __init__(self, store: FactStore) -> None:
        self._store = store
        self._waiting: list[Fact] = []

    def propose(self, kind: str, parent: str) -> Fact:
        proposal = Fact(kind, parent, "proposed")
        self._waiting.append(proposal)
        return proposal

    def review(self, proposal: Fact) -> bool:
        """Accept a proposal, unless it would make a kind its own ancestor."""
        self._waiting.remove(proposal)
        accepted = proposal.kind != proposal.parent and not self._store.prove(proposal.parent, proposal.kind)
        if accepted:
            self._store.add(proposal._replace(source="reviewed"))
        return accepted
