"""What a case's waiver makes of its verdict: the status stays, and `details` say that it doesn't count."""

from lanerunner.checks.common.base import Verdict
from lanerunner.model import Case, Status
from lanerunner.pins import waivers
from lanerunner.pins.store import PinStore

NEEDLESS = "it passes, so its `waive` can go"


def under_waiver(verdict: Verdict, case: Case, store: PinStore, *, pinning: bool = False) -> Verdict:
    """`pin` is about to record the waiver, so there it counts without a record."""
    if (waiver := case.waiver) is None or verdict.status is Status.SKIPPED:
        return verdict
    if verdict.status is Status.PASS:
        return verdict._replace(warnings=(*verdict.warnings, NEEDLESS))
    if waivers.counts(store, case) or (pinning and waiver.lasts):
        step = "mend it; if the change is meant, remove `waive` and pin" if verdict.repinnable else verdict.next_step
        return verdict._replace(details={**verdict.details, "waived": waiver._asdict()}, next_step=step)
    if not waiver.lasts:
        why, step = f"its waiver ran out on {waiver.until}: {waiver.reason}", verdict.next_step
    elif waivers.needs_recording(store, case):
        import shlex

        why = f"its waiver until {waiver.until} doesn't count yet: the case is pinned, and {store.lane_file} lacks it"
        step = f'record the waiver: lanerunner pin {shlex.quote(f"{case.lane}:{case.written_id}")} --reason "why"'
        step = "mend it: a frozen lane takes no new waiver" if store.pin and store.pin.frozen else step
    else:
        return verdict
    return verdict._replace(message=f"{verdict.message}\n{why}", next_step=step)
