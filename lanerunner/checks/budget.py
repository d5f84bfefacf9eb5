"""`budget`: the process tree stays inside its limits, and an overrun is laid at the right door."""

from typing import Any

from lanerunner.checks.common.base import Check, Complaints, Demands, Evidence, Verdict
from lanerunner.checks.common.rules import DATA_SUBJECT, choice, jsonpath, list_of, record, text
from lanerunner.errors import Mismatch, NoVerdict
from lanerunner.formats.values import is_number
from lanerunner.model import Case, Spec, Status
from lanerunner.timing.estimate import Tags
from lanerunner.timing.verdict import Limits, rule, spending
from lanerunner.units import parse_duration, parse_size, show_duration
from lanerunner.views.paths import MISSING, query
from lanerunner.views.show import show

_UNITS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "m": 60.0, "h": 3600.0}
_SUBJECT_KEYS = ("stream", "file", "format", "select")


def limits_of(spec: Spec) -> Limits:
    wall, cpu = (parse_duration(spec[key]) if key in spec else None for key in ("wall", "cpu"))
    return Limits(wall, cpu, parse_size(spec["memory"]) if "memory" in spec else None)


def _tags(spec: Spec) -> Tags:
    names = spec.get("sensitivity", ())
    return Tags(
        cpu="cpu" in names or "hardware" in names,
        disk="disk" in names or "hardware" in names,
        asleep=next((name for name in names if name in ("network", "gpu")), None),
        excuse_up_to=parse_duration(spec.get("excuse_up_to", "0")),
    )


def judge(case: Case, evidence: Evidence) -> Verdict:
    limits, tags, run, reference = limits_of(case.spec), _tags(case.spec), evidence.measurement(), evidence.reference()
    pinned = _pinned(limits)
    details: dict[str, Any] = {
        **pinned,
        "sensitivity": case.spec.get("sensitivity", ["none"]),
        "measurement": run._asdict(),
        "reference": reference.as_data() if reference else None,
    }
    if evidence.timed_out():
        message = f"stopped at its timeout after {show_duration(run.wall)}, so it has no time to hold to a budget"
        return Verdict(Status.OVER_BUDGET, message, details=details)
    if limits.memory is not None and (run.memory is None or ("memory" in run.bounds and run.memory > limits.memory)):
        raise NoVerdict("the run's memory could not be read: it ended before the first sample, or the system hides it")
    reported = _reported(case.spec["reported"], evidence) if "reported" in case.spec else None
    slow = any(item.over and item.name != "memory" for item in spending(run, limits, reported))
    here = evidence.calibration() if slow and tags.cpu and reference else None
    ruling = rule(run, limits, tags, reference, here, reported)
    details |= {
        "reported": reported,
        "excuse_up_to": tags.excuse_up_to,
        "calibration": here._asdict() if here else None,
        "estimate": {"wall": ruling.estimate.wall, "cpu": ruling.estimate.cpu} if ruling.estimate else None,
    }
    next_steps = {
        Status.INFRA: "leave the budget as it is, and run on a quieter machine; --allow-infra lets it pass unproven",
        Status.OVER_BUDGET: f"find the commit that made it so: lanerunner bisect {case.address} --good REF",
    }
    return Verdict(
        ruling.status, ruling.message, next_steps.get(ruling.status), details, pinned, warnings=ruling.warnings
    )


def _pinned(limits: Limits) -> dict[str, float]:
    def milliseconds(seconds: float) -> float:
        exact = round(seconds * 1000, 6)
        return int(exact) if exact.is_integer() else exact

    times = {key: milliseconds(limit) for key, limit in (("wall_ms", limits.wall), ("cpu_ms", limits.cpu)) if limit}
    return times | ({"memory_bytes": limits.memory} if limits.memory else {})


def _reported(reported: Spec, evidence: Evidence) -> float:
    [view] = evidence.views(data=True)
    found = query(reported["path"]).get(view.value)
    if found is MISSING or not is_number(found) or not 0 <= found < 1e300:
        raise Mismatch(f"{reported['path']}: expected a time in {view.name}, got {show(found)}")
    return float(found) * _UNITS[reported["unit"]]


def complaints(case: Case) -> Complaints:
    spec = case.spec
    tags = spec.get("sensitivity", ())
    if not any(key in spec for key in Limits._fields):
        yield (), "this budget has nothing to check; add `wall`, `cpu` or `memory`"
    if "reported" in spec and "wall" not in spec:
        yield ("reported",), "a reported time is held against `wall`, which is missing"
    if "reported" in spec and not query(spec["reported"]["path"]).singular:
        yield ("reported", "path"), "this path must name one value"
    if "reported" not in spec:
        yield from (
            ((key,), f"`{key}` means nothing to a budget without `reported`") for key in _SUBJECT_KEYS if key in spec
        )
    if "none" in tags and len(tags) > 1:
        yield ("sensitivity",), "`none` can't stand beside other tags"
    if ("network" in tags or "gpu" in tags) and "excuse_up_to" not in spec:
        yield ("sensitivity",), "`network` and `gpu` need `excuse_up_to`, or the budget could never fail"
    if "excuse_up_to" in spec and not ("network" in tags or "gpu" in tags):
        yield ("excuse_up_to",), "`excuse_up_to` applies only to the sensitivity tags `network` and `gpu`"


CHECK: Check[Spec] = Check(
    summary="The process tree stays inside its limits of time and memory.",
    schema={
        "run": {**DATA_SUBJECT["run"], "required": True},
        **{key: DATA_SUBJECT[key] for key in _SUBJECT_KEYS},
        "wall": text("The limit on wall time.", like="duration"),
        "cpu": text("The limit on the tree's CPU time.", like="duration"),
        "memory": text("The limit on the peak of the tree's summed resident memory.", like="size"),
        "reported": record(
            "Hold `wall` against a time that the output states.",
            {"path": jsonpath(required=True), "unit": choice("", list(_UNITS), required=True)},
        ),
        "sensitivity": list_of(
            "What may excuse an overrun.", choice("", ["none", "cpu", "disk", "hardware", "network", "gpu"])
        ),
        "excuse_up_to": text("The most time asleep that network or gpu excuses.", like="duration"),
    },
    parse=dict,
    judge=judge,
    complaints=complaints,
    demands=lambda case: Demands(measured=True),
)
