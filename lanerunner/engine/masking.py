"""Gathers what a project hides: the values of all lanes' `secrets`, and the needles of their cases."""

import os
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, ClassVar

from lanerunner.checks.common.base import files_at_rest
from lanerunner.checks.registry import check_named
from lanerunner.data.formats.decode import loose_text
from lanerunner.engine.evidence import CaseEvidence
from lanerunner.engine.plan import unplanned
from lanerunner.errors import CaseFailure
from lanerunner.files.cache import Cache
from lanerunner.files.places import Places
from lanerunner.masking.sinks import FileSink, Hidden, TextSink
from lanerunner.masking.sinks import Sinks as Sinks
from lanerunner.model import Case, Lane, Project
from lanerunner.pins.store import PinStore

if TYPE_CHECKING:
    from lanerunner.masking.mask import Mask
    from lanerunner.masking.needles import Needle


def hiding_cases(lane: Lane) -> list[Case]:
    """The cases that have needles."""
    return [case for case in lane.cases if check_named(case.check).hides]


def may_hide(lane: Lane) -> bool:
    """Whether the lane has secrets or needles of its own."""
    return bool(lane.secrets) or any(check_named(name).hides for name in {case.check for case in lane.cases})


class ProjectSecrets:
    """The secrets and needles of one tree. It executes nothing, and reads no other lane's spec until a sink asks."""

    of_checkout: ClassVar["ProjectSecrets | None"] = None
    """Those of the project that the command line works on. A scratch tree lacks its ignored files and newer specs."""

    def __init__(self, project: Project, *, cached: bool = True) -> None:
        self.project, self._cached = project, cached
        self._checkout = self.of_checkout
        self._lock = threading.RLock()
        self._lanes: dict[tuple[str, str | None], Lane] = {}
        """By name and variant: those that run, and those that declare secrets or needles."""
        self._needle_cases: dict[tuple[str, str | None], list[Case]] = {}
        """For each of those lanes that has been looked through: its cases that have needles."""
        self._others_found = False
        self._env_values: dict[str, set[str]] = {}
        """By variable: the values that runs have given it."""
        self._run_needles: dict[str, dict[str, list[Needle]]] = {}
        """By lane and case: the needles that came from a run."""
        self._names: set[str] = set()
        self._values: set[str] = set()
        self._needles: dict[Needle, None] = {}
        self._stamps: dict[tuple[str, str | None, str], list[int]] = {}
        """By lane, variant and case: the state of the files whose needles have been read."""
        self._up_to_date = False
        self._masks: dict[str | None, Mask | None] = {}
        """That of the project under None, and one for each lane that has needles from a run."""
        self._unread: dict[str, tuple[str, ...]] = {}

    @classmethod
    def for_checkout(cls, project: Project) -> "ProjectSecrets":
        """Makes this the project whose secrets are hidden in every other tree too."""
        cls.of_checkout = None
        cls.of_checkout = cls(project)
        return cls.of_checkout

    @classmethod
    def of(cls, project: Project, *, cached: bool = True) -> "ProjectSecrets":
        """The secrets and needles of a project's tree. The checkout's are gathered only once."""
        if cls.of_checkout and cls.of_checkout.project.root == project.root:
            return cls.of_checkout
        return cls(project, cached=cached)

    def sinks(self, lane: Lane | None = None) -> Sinks:
        """The sinks for what one lane gives, or without a lane for anything else."""
        if lane and self._lanes.get((lane.name, lane.variant)) is not lane:
            self._add_lane(lane)

        def hidden() -> Hidden:
            with self._lock:
                return self._hidden(lane)

        return Sinks(TextSink(hidden), FileSink(hidden))

    def sink_for_publishing(self, public: bytes) -> FileSink:
        """For files that are published together with these bytes: a needle that stands in them is no secret there."""
        from lanerunner.masking.needles import Finder, Needle, fold

        self._read()
        texts = [fold(needle.text) for needle in self._needles]
        published = {texts[hit.needle] for hit, _ in Finder(map(Needle, texts)).search(loose_text(public))}
        needles = [needle for needle, text in zip(self._needles, texts, strict=True) if text not in published]
        hidden = Hidden(self._new_mask(needles))
        return FileSink(lambda: hidden)

    def variables(self) -> set[str]:
        """The names under `secrets`, in all lanes."""
        self._read()
        return self._names

    def add_spec(self, spec_file: str, data: bytes) -> None:
        """Hides what another version of a spec declares too, such as that of an earlier commit."""
        from lanerunner.spec.declarations import salvaged

        for lane in salvaged(self.project, spec_file, data):
            self._add_lane(lane._replace(name=f"{lane.name} at another commit {len(self._lanes)}"))

    def files_may_have_changed(self) -> None:
        """Has the files of needles read again: a run may write one anew, as one that logs in does."""
        self._up_to_date = False
        if self._checkout:
            self._checkout.files_may_have_changed()

    def saw_environment(self, variables: Mapping[str, str]) -> None:
        with self._lock:
            for name, value in variables.items():
                self._env_values.setdefault(name, set()).add(value)
                if name in self._names:
                    self._add(values=[value])

    def saw_needles(self, evidence: CaseEvidence) -> None:
        """Notes the needles that a case's run has given."""
        needles = _needles_of(evidence)
        if needles is not None:
            with self._lock:
                self._run_needles.setdefault(evidence.task.lane.name, {})[evidence.task.case.id] = needles
                self._masks.pop(evidence.task.lane.name, None)
                self._unread.pop(evidence.task.lane.name, None)

    def _hidden(self, lane: Lane | None) -> Hidden:
        self._read()
        if lane is None:
            return Hidden(self._mask(None))
        from_runs = self._run_needles.get(lane.name, {})
        if lane.name not in self._unread:
            self._unread[lane.name] = tuple(
                case.address
                for case in self._needle_cases[lane.name, lane.variant]
                if case.id not in from_runs and (lane.name, lane.variant, case.id) not in self._stamps
            )
        mask_name = lane.name if from_runs else None
        return Hidden(self._mask(mask_name), self._unread[lane.name])

    def _mask(self, lane_name: str | None) -> "Mask | None":
        if lane_name not in self._masks:
            needles = list(self._needles)
            if lane_name:
                for from_run in self._run_needles[lane_name].values():
                    needles += from_run
            self._masks[lane_name] = self._new_mask(needles)
        return self._masks[lane_name]

    def _new_mask(self, needles: list["Needle"]) -> "Mask | None":
        if not needles and not self._values:
            return None
        from lanerunner.masking.mask import Mask

        return Mask(needles, self._values)

    def _add_lane(self, lane: Lane) -> None:
        with self._lock:
            self._lanes[lane.name, lane.variant] = lane
            self._needle_cases.pop((lane.name, lane.variant), None)
            self._up_to_date = False

    def _find_other_lanes(self) -> None:
        """Adds the lanes that declare secrets or needles, in each of their variants."""
        from lanerunner.spec.declarations import declaring_lanes

        for lane in declaring_lanes(self.project, cached=self._cached):
            for variant in lane.variants or [None]:
                self._lanes.setdefault((lane.name, variant), lane._replace(variant=variant))
        self._others_found = True

    def _read(self) -> None:
        """Brings the secrets and the needles up to date. What was hidden once stays hidden."""
        if self._up_to_date:
            return
        if not self._others_found:
            self._find_other_lanes()
        self._read_secrets()
        self._unread.clear()
        for key, lane in self._lanes.items():
            if key not in self._needle_cases:
                self._needle_cases[key] = hiding_cases(lane)
                self._add(values=self._values_in_runs(lane))
            for case in self._needle_cases[key]:
                self._read_needles(lane, case)
        self._up_to_date = True

    def _read_secrets(self) -> None:
        """Takes the names under `secrets` with their values, and all that the checkout hides."""
        known = len(self._names)
        if self._checkout:
            self._checkout._read()
            self._names |= self._checkout._names
            self._add(self._checkout._needles, self._checkout._values)
        self._names.update(name for lane in self._lanes.values() for name in lane.secrets)
        if len(self._names) > known:
            self._needle_cases.clear()  # any lane's runs may set the new names
            for name in self._names:
                self._add(values=[os.environ.get(name, ""), *self._env_values.get(name, ())])

    def _add(self, needles: Iterable["Needle"] = (), values: Iterable[str] = ()) -> None:
        before = len(self._needles), len(self._values)
        self._needles.update(dict.fromkeys(needles))
        self._values.update(value for value in values if value.strip())
        if (len(self._needles), len(self._values)) != before:
            self._masks.clear()

    def _values_in_runs(self, lane: Lane) -> Iterator[str]:
        """The values that a lane's runs give to secret variables, as far as they are known without executing."""
        if not self._names:
            return
        for case in lane.cases:
            for run in case.runs():
                for name in self._names.intersection(run.env):
                    with suppress(CaseFailure):
                        yield self._places(lane, case).expand(run.env[name] or "")

    def _read_needles(self, lane: Lane, case: Case) -> None:
        """Reads the needles that a case has in its spec or in files, unless those files are unchanged."""
        if case.second and not case.second.at_rest:
            return
        key = lane.name, lane.variant, case.id
        known = self._stamps.pop(key, None)
        try:
            stamps = [os.stat(file).st_ctime_ns for file in files_at_rest(case.second, self._places(lane, case))]
        except (CaseFailure, OSError):
            return
        if stamps != known:
            task = unplanned(str(self.project.root), lane, case)
            needles = _needles_of(CaseEvidence(task, None, PinStore(self.project, lane.name), Cache(None)))
            if needles is None:
                return
            self._add(needles)
        self._stamps[key] = stamps

    def _places(self, lane: Lane, case: Case) -> Places:
        return Places.of(str(self.project.root), lane.folder, case.item, lane.variant)


def _needles_of(evidence: CaseEvidence) -> "list[Needle] | None":
    """A case's needles; None if this evidence doesn't hold them."""
    hides = evidence.task.check.hides
    assert hides
    try:
        return list(hides(evidence.task.case, evidence))
    except (CaseFailure, OSError):
        return None
