"""Makes every process of one side's run record its profile, and reads what they recorded."""

import json
import os
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from lanerunner.budget.profiles import perf, python_probe
from lanerunner.budget.profiles.growth import Function, Growth, OwnTime, Profile
from lanerunner.process.scratch import scratch_folder
from lanerunner.process.spawn import Command
from lanerunner.trees.redirect import PROBE
from lanerunner.trees.scratch_trees import ScratchTree

SLOWER = 30
"""How many times its timeout a run may take under the probes."""
_NODE_PROBE = Path(__file__).with_name("node_probe.cjs")


class Sample(NamedTuple):
    """CPU time that one process spent in one function."""

    name: str
    path: str
    line: int | None
    seconds: float


class Recording:
    def __init__(self, folder: Path, top: Path, *, native: bool) -> None:
        """The probes write to `folder`, which lies outside the tree at `top`. With `native`, `perf` records too."""
        self._folder = folder
        self._top = top.resolve()
        self._native = native
        folder.mkdir()
        self._node_probe = str(shutil.copy(_NODE_PROBE, folder))

    def with_probes(self, command: Command) -> Command:
        """Changes a command so that it records. Variables carry the probes, so they reach what a script starts."""
        require = f"--require {json.dumps(self._node_probe, ensure_ascii=False)}"
        variables = {
            PROBE: "\n".join([python_probe.__file__, str(self._folder), str(self._top)]),
            "NODE_OPTIONS": f"{command.env.get('NODE_OPTIONS', '')} {require}".strip(),
        }
        command = command._replace(env={**command.env, **variables}, timeout=command.timeout * SLOWER)
        if self._native:
            return perf.recorded(command, self._folder)
        return command

    def profile(self) -> Profile:
        seconds: dict[Function, float] = {}
        heaviest: dict[Function, Sample] = {}
        for sample in [*self._python_samples(), *self._node_samples(), *self._native_samples()]:
            function = Function(sample.name, self._name(sample.path))
            seconds[function] = seconds.get(function, 0.0) + sample.seconds
            if function not in heaviest or sample.seconds > heaviest[function].seconds:
                heaviest[function] = sample
        return {function: OwnTime(seconds[function], heaviest[function].line) for function in seconds}

    def located(self, growth: Growth) -> Growth:
        """Gives a native function its source file and line in place of its binary, if that has debug information."""
        if growth.line is None and (source := perf.source_of(growth.function, self._folder)):
            return growth._replace(file=self._name(source[0]), line=source[1])
        return growth

    def _name(self, path: str) -> str:
        """A file of the tree from its top, and any other by its last name."""
        place = Path(os.path.normpath(path))
        if place.is_relative_to(self._top):
            return str(place.relative_to(self._top))
        return place.name

    def _is_own(self, path: str) -> bool:
        place = Path(path)
        if not place.is_relative_to(self._top):
            return False
        return {"node_modules", "site-packages"}.isdisjoint(place.relative_to(self._top).parts)

    def _python_samples(self) -> Iterator[Sample]:
        for file in self._folder.glob("*.python"):
            fields = os.fsdecode(file.read_bytes()).split("\0")
            for start in range(0, len(fields) - 4, 4):
                name, path, line, seconds = fields[start : start + 4]
                yield Sample(name, path, int(line), float(seconds))

    def _node_samples(self) -> Iterator[Sample]:
        """V8 samples by the clock on the wall, so each sample gets an equal share of the process's CPU time."""
        for file in self._folder.glob("*.node"):
            saved = json.loads(file.read_bytes())
            frames = {node["id"]: node["callFrame"] for node in saved["nodes"]}
            counts = Counter(node for node in saved["samples"] if frames[node]["functionName"] != "(idle)")
            each = saved["cpu"] / max(counts.total(), 1)
            for node, frame in self._owners(saved["nodes"]).items():
                name = frame["functionName"] or "(anonymous)"
                yield Sample(name, _path_of(frame), frame["lineNumber"] + 1, counts[node] * each)

    def _owners(self, nodes: list[Any]) -> dict[int, Any]:
        """For each node of V8's call tree, the innermost function of the project on its stack.

        A function without a name counts for the named one that called it, if there is one.
        """
        by_id = {node["id"]: node for node in nodes}
        owners = {}
        waiting: list[tuple[Any, Any]] = [(nodes[0], None)]
        while waiting:
            node, owner = waiting.pop()
            frame = node["callFrame"]
            is_in_named = owner and owner["functionName"]
            if self._is_own(_path_of(frame)) and (frame["functionName"] or not is_in_named):
                owner = frame
            if owner:
                owners[node["id"]] = owner
            waiting += [(by_id[child], owner) for child in node.get("children", ())]
        return owners

    def _native_samples(self) -> Iterator[Sample]:
        """The project's own binaries, and the libraries of its programs. An interpreter's inside is left out."""
        hits = perf.hits(self._folder)
        interpreters = {int(file.name.partition(".")[0]) for file in self._folder.glob("[0-9]*")}
        own_programs = {hit.pid for hit in hits if self._is_own(hit.binary)} - interpreters
        for hit, seconds in hits.items():
            if hit.pid in own_programs or self._is_own(hit.binary):
                yield Sample(hit.symbol, hit.binary, None, seconds)


@contextmanager
def recordings(trees: Sequence[ScratchTree]) -> Iterator[list[Recording]]:
    """While the block runs, every command in these trees records its profile."""
    with scratch_folder(trees[0].folder / "profiles") as folder:
        native = perf.works(folder)
        made = [Recording(folder / str(number), tree.top, native=native) for number, tree in enumerate(trees)]
        try:
            for tree, recording in zip(trees, made, strict=True):
                tree.probe = recording.with_probes
            yield made
        finally:
            for tree in trees:
                tree.probe = None


def _path_of(frame: Any) -> str:
    url: str = frame["url"]
    if url.startswith("file://"):
        return unquote(url.removeprefix("file://"))
    return url
