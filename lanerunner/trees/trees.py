"""Where commands run. A `Tree` is the user's checkout; `scratch_trees.py` has those that lanerunner makes."""

import os
import re
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from lanerunner.data.formats.decode import loose_text
from lanerunner.data.views.show import error_above_stack
from lanerunner.errors import Refusal, explain, headline
from lanerunner.files.places import is_environment
from lanerunner.model import REPOSITORY_VARIABLES, Project, Unchecked
from lanerunner.process.scratch import scratch_folder
from lanerunner.process.spawn import Command, Observation, StartError, observe
from lanerunner.trees.installs import Install, installs_in
from lanerunner.trees.top import top_of

if TYPE_CHECKING:
    from lanerunner.trees.overlays import Overlays

SHELLS = {"sh": ("/bin/sh",), "bash": ("bash", "--norc", "-e", "-o", "pipefail")}
"""What runs a string command. Without --norc, a bash that ssh started reads ~/.bashrc."""
STEP_TIMEOUT = 3600.0
"""For `setup`, and for `build`."""
_QUOTED_BYTES, _QUOTED_LINES = 8000, 40
_SET_FOR_A_RUN = r"LANE_ITEM|LANE_VARIANT|LANE_(OUT|PORT)(_\w+)?"


class SetupFailed(Refusal):
    """A tree can't be made ready, so no case runs in it. `summary` says why in one line."""

    def __init__(self, message: str, summary: str | None = None) -> None:
        super().__init__(message)
        self.summary = summary or headline(message)


class Tree:
    """A project's files, with the environment and the preparation that its commands get."""

    is_scratch = False

    def __init__(self, project: Project, folder: Path) -> None:
        """`folder` is an empty one, for what the tree needs beside the project's files."""
        self.folder = folder
        self.project = project
        """The project at this tree's root."""
        self.checkout = project
        """The project that the user works in."""
        self.top = top_of(project.root)
        self._prepared = False
        self._failure: SetupFailed | None = None
        self._built: set[Install] = set()
        self._overlays: Overlays | None = None
        self._lock = threading.RLock()

    def prepare(self) -> None:
        """Runs `build`, unless that is done. Raises SetupFailed."""
        self._once(self._build)

    def _once(self, preparation: Callable[[], None]) -> None:
        """Runs the preparation at the first call. If it failed, each later call raises the same."""
        if self._failure:
            raise self._failure
        if not self._prepared:
            try:
                preparation()
            except SetupFailed as failure:
                self._failure = failure
                raise
            self._prepared = True

    def _build(self) -> None:
        if self.project.build:
            before = self.installs
            self._run_step("build", self.project.build)
            self.installs = self._find_installs()
            self._built = {install for install in self.installs if install not in before}

    @cached_property
    def inherited(self) -> Mapping[str, str]:
        """This process's variables, without those that an outer lanerunner set for it."""
        outer = {name for name in os.environ if name.startswith("LANE_") and re.fullmatch(_SET_FOR_A_RUN, name)}
        return {name: value for name, value in os.environ.items() if name not in outer}

    def moved(self, text: str) -> str:
        """A variable's value, with this tree's paths in place of the checkout's."""
        return text

    def enclose(self, command: Command) -> Command:
        """Changes a command so that it finds this tree's code, and no other copy of it."""
        redirected = [install for install in self.installs if install.needs_redirect]
        if not redirected:
            return command
        from lanerunner.trees.overlays import Overlays

        with self._lock:
            if self._overlays is None:
                self._overlays = Overlays(self.folder / "python", self.top, redirected)
        return self._overlays.enclose(command, {install.environment for install in redirected})

    def unchecked(self) -> Iterator[Unchecked]:
        """Names the installed copies that commands may load although they may be of other code."""
        for install in self.installs:
            if install.needs_build and install not in self._built:
                yield Unchecked(
                    f"{install.environment} has a built copy of {install.name}, which may be of other code",
                    "install it as editable, or add to the project's settings: build = \"pip install -e "
                    f'{os.path.relpath(install.folder_in(self.top), self.project.root)}"',
                )

    @cached_property
    def installs(self) -> list[Install]:
        return self._find_installs()

    def _find_installs(self) -> list[Install]:
        top = top_of(self.checkout.root)
        return [install for environment in self.environments() for install in installs_in(environment, top)]

    def environments(self) -> list[Path]:
        """The user's environments: that of the Python on PATH, and those in the checkout's root or at its top."""
        environments = []
        with_python = [folder for folder in os.get_exec_path() if os.access(os.path.join(folder, "python3"), os.X_OK)]
        if with_python:  # shutil, which has `which`, loads three compressors
            environments.append(Path(with_python[0]).parent.resolve())
            if not is_environment(environments[0]):
                environments.append(Path(os.path.expanduser("~/.local")))
        for folder in dict.fromkeys((self.checkout.root, top_of(self.checkout.root))):
            with suppress(OSError), os.scandir(folder) as entries:
                environments += [
                    Path(entry).resolve() for entry in entries if entry.is_dir() and is_environment(entry.path)
                ]
        return list(dict.fromkeys(environments))

    def _run_step(
        self, name: str, step: str | tuple[str, ...], enclose: Callable[[Command], Command] | None = None, **more: str
    ) -> None:
        """Runs `setup` or `build` in the root, with `more` variables."""
        root = str(self.project.root)
        env = {key: value for key, value in self.inherited.items() if key not in REPOSITORY_VARIABLES}
        if self.project.variant:
            env["LANE_VARIANT"] = self.project.variant
        with scratch_folder(self.folder / "steps") as scratch:
            env |= {"PWD": root, "LANE_ROOT": root, "LANE_OUT": str(scratch)}
            command = Command(self._words_of(step), root, env, timeout=STEP_TIMEOUT)
            if enclose:
                command = enclose(command)
            try:
                ended = observe(command._replace(env={**command.env, **more}), str(scratch))
            except StartError as error:
                raise SetupFailed(f"the {name} command can't start: {explain(error)}") from None
            if ended.stopped_by:
                raise _step_failed(f"the {name} command was stopped at its {ended.stopped_by}", ended)
            if ended.exit_status:
                raise _step_failed(f"the {name} command exited with {ended.exit_status}", ended)

    def _words_of(self, step: str | tuple[str, ...]) -> tuple[str, ...]:
        if not isinstance(step, str):
            return step
        return (*SHELLS[self.project.defaults.get("shell") or "bash"], "-c", step)


def _step_failed(what: str, ended: Observation) -> SetupFailed:
    """Quotes the ends of both streams, since compilers differ in where they complain. The summary prefers stderr."""
    quoted = []
    summary = None
    for name, blob in (("stdout", ended.stdout), ("stderr", ended.stderr)):
        if text := loose_text(blob.tail(_QUOTED_BYTES)).rstrip():
            lines = text.split("\n")[-_QUOTED_LINES:]
            quoted.append("\n  ".join([f"its {name} ends:", *lines]))
            summary = f"{what}; its {name} ends: {error_above_stack(lines) or lines[-1].strip()}"
    output = "\n".join(quoted) or "it printed nothing"
    return SetupFailed(f"{what}; {output}", summary)
