"""A lane's results with its secrets and needles hidden."""

import os
import shlex
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from lanerunner.files.scratch import remove_tree
from lanerunner.masking.mask import Mask
from lanerunner.model import CaseResult, Cause, LaneResult, Status

Hide = Callable[[str], str]
_OUR_TEXTS = ("sha256", "expected_sha256", "commit", "until")
"""Keys of `details` that never hold a command's words, and whose form programs rely on."""
_KEYED_BY_DATA = ("groups", "ratchets")


def masked(result: LaneResult, mask: Mask, discreet: Collection[str] = ()) -> LaneResult:
    """`discreet` are the cases whose check never quotes what it reads."""
    hide = cache(mask.hide_known)
    cases = (_without_output(case, mask, case.case_id in discreet) if mask.unread else case for case in result.cases)
    return result._replace(
        cases=tuple(_masked_case(case, hide) for case in cases),
        warnings=tuple(map(hide, result.warnings)),
        review=tuple(map(hide, result.review)),
        contract=hide(result.contract),
    )


def masked_details(case: CaseResult, mask: Mask) -> CaseResult:
    """A waiver's reason is the spec's text, and no output."""
    waiver = {key: value for key, value in case.details.items() if key == "waived"}
    return case._replace(details=_masked_data(case.details, mask.apply) | waiver)


def _masked_case(case: CaseResult, hide: Hide) -> CaseResult:
    return case._replace(
        divergence=case.divergence and hide(case.divergence),
        details=_masked_data(case.details, hide),
        next_step=case.next_step and hide(case.next_step),
        description=case.description and hide(case.description),
        warnings=tuple(map(hide, case.warnings)),
    )


def _masked_data(value: Any, hide: Hide, name: str = "") -> Any:
    if isinstance(value, str):
        return value if name in _OUR_TEXTS else hide(value)
    if isinstance(value, list | tuple):
        return [_masked_data(element, hide) for element in value]
    if not isinstance(value, Mapping):
        return value
    members = {}
    for number, (key, member) in enumerate(value.items(), 1):
        shown = f"{hide(key)} ({number})" if name in _KEYED_BY_DATA and hide(key) != key else key
        members[shown] = _masked_data(member, hide, key)
    return members


def _without_output(case: CaseResult, mask: Mask, discreet: bool) -> CaseResult:
    """Only what lanerunner itself has to say, since the output may hold a needle that can't be masked."""
    message, step = case.divergence or "", case.next_step
    if case.cause in (Cause.CRASH, Cause.TIMEOUT):
        message = f"{message.split(chr(10))[0].partition('; ')[0]}; {mask.why_withheld}"
    elif discreet:
        return case
    elif case.cause in (Cause.CHECK, Cause.INPUT) and case.status in (Status.REGRESSION, Status.ERROR):
        message = f"the {case.check} check {'failed' if case.cause is Cause.CHECK else 'had no input to judge'}"
        message, step = f"{message}; {mask.why_withheld}", _see_needles(mask)
    return masked_details(case, mask)._replace(
        divergence=message or None,
        next_step=step,
        warnings=(f"it has warnings; {mask.why_withheld}",) if case.warnings else (),
    )


def _see_needles(mask: Mask) -> str:
    lane = mask.unread[0].partition(":")[0]
    return f"see that those needles can be read, then run the whole lane: lanerunner run {shlex.quote(lane)}"


def purge(folder: Path, mask: Mask, largest: int) -> int:
    """Removes all below a kept folder that holds something hidden, or is too large to tell, and counts it."""
    removed = 0
    for parent, folders, files in os.walk(folder):
        for path in (Path(parent, name) for name in (*folders, *files)):
            with suppress(OSError):
                if _gives_away(path, mask, largest, named=Path(parent) != folder):
                    os.chmod(parent, 0o755)
                    (remove_tree if path.is_dir() and not path.is_symlink() else os.unlink)(path)
                    removed += 1
    return removed


def _gives_away(path: Path, mask: Mask, largest: int, *, named: bool) -> bool:
    """`named` is whether a command chose its name."""
    if named and mask.withholds(os.fsencode(path.name)):
        return True
    if path.is_symlink():
        return mask.withholds(os.fsencode(os.readlink(path)))
    if not os.access(path, os.R_OK):
        return True
    return path.is_file() and (path.stat().st_size > largest or mask.withholds(path.read_bytes()))
