"""`list --markdown`: what each lane claims, as one table."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lanerunner.data.formats.canonical import compact
from lanerunner.model import PASS_RATE, Lane
from lanerunner.pins.score_record import distinct
from lanerunner.pins.store import PinStore
from lanerunner.reports.templating import markdown_text


class Claims(NamedTuple):
    lane: str
    pin_sha256: str | None
    pin_fault: str | None
    invariants: list[str]
    meta: list[str]
    scores: list[str]
    waivers: list[str]


def claims_of(lane: Lane, store: PinStore) -> Claims:
    name = lane.name
    if lane.variant:
        name += f"@{lane.variant}"
    pin_sha256 = store.sha256 if store.pin else None
    pin_fault = None
    if store.fault:
        pin_fault = str(store.fault)
    invariants = list(dict.fromkeys(invariant for case in lane.cases for invariant in case.invariants))
    waivers = list(dict.fromkeys(_waivers(lane)))
    return Claims(name, pin_sha256, pin_fault, invariants, list(_meta(lane)), list(_scores(store)), waivers)


def _meta(lane: Lane) -> Iterator[str]:
    for key, value in lane.meta.items():
        if isinstance(value, str):
            yield f"{key}: {value}"
        else:
            yield f"{key}: {compact(value).decode()}"


def _scores(store: PinStore) -> Iterator[str]:
    if store.scores_fault:
        yield str(store.scores_fault)
    for case_id, case in store.scores.items():
        for score in sorted(distinct(list(case.scores.values())), key=lambda score: score.name != PASS_RATE):
            yield f"{case_id}: {score.name} {score.text()}"


def _waivers(lane: Lane) -> Iterator[str]:
    for case in lane.cases:
        if case.waiver:
            text = case.written_id
            if case.waiver.items:
                text += f" for {', '.join(case.waiver.items)}"
            text += f", until {case.waiver.until}"
            if not case.waiver.lasts:
                text += " (run out)"
            yield f"{text}: {case.waiver.reason}"


def claims_table(lanes: Iterable[Claims]) -> str:
    rows = [["lane", "invariants", "pin (sha256)", "meta", "scores", "waivers"], ["---"] * 6]
    for claims in lanes:
        pin = markdown_text(claims.pin_fault or "not pinned")
        if claims.pin_sha256:
            pin = f"`{claims.pin_sha256}`"
        lists = ("<br>".join(map(markdown_text, lines)) for lines in (claims.meta, claims.scores, claims.waivers))
        rows.append([markdown_text(claims.lane), markdown_text(", ".join(claims.invariants)), pin, *lists])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
