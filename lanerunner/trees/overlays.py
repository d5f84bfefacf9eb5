"""A tree's own Python environments, each laid over one of the user's.

An overlay is an empty virtual environment with one `.pth` file, which adds the user's packages behind its own and
starts `redirect.py`. So an installer writes to the overlay, and neither PYTHONPATH nor -I stops the redirect.
"""

import os
import re
import shlex
import shutil
import threading
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from lanerunner.files.places import is_environment
from lanerunner.process.scratch import own_temp_folder
from lanerunner.process.spawn import Command, StartError, observe
from lanerunner.trees import redirect
from lanerunner.trees.installs import Install

_DESCRIBE = """\
import os, site, sys
assert sys.version_info >= (3, 8)
sites = site.getsitepackages()
if site.ENABLE_USER_SITE:
    sites.insert(0, site.getusersitepackages())
facts = [sys.executable, sys.prefix, os.path.basename(os.path.dirname(os.__file__)), sys.version.split()[0], *sites]
sys.stdout.buffer.write(os.fsencode("\\0".join(facts)))
"""
_SITECUSTOMIZE = """\
import os, sys
if sys.version_info >= (3, 8):
    import _lanerunner_redirect
    try:
        _lanerunner_redirect.run_hidden_sitecustomize(os.path.dirname(__file__))
    finally:
        {start}
"""
"""An older Python can't parse the module, and would say so on stderr."""
_HEAD = 1024


class Overlays:
    """The overlays of one tree. Each is made when a command first needs it."""

    def __init__(
        self,
        folder: Path,
        top: Path,
        installs: Sequence[Install],
        copied_from: Path | None = None,
        import_path: Sequence[Path] = (),
        *,
        keeps_compiled: bool = False,
    ) -> None:
        """`top` is the tree's. A scratch tree was `copied_from` another, and puts `import_path` before the user's."""
        self._folder = folder
        self._import_path = list(map(str, import_path))
        self._made: dict[Path, Path | None] = {}
        self._lock = threading.Lock()
        self._withheld: set[Path] = set()
        if copied_from:
            self._withheld = {install.environment / "bin" / name for install in installs for name in install.programs}
        sources = {str(install.work_tree) for install in installs} | {str(copied_from or top)}
        self._sources = sorted(sources, reverse=True)  # a work tree inside the checkout comes before the checkout
        self._top = top
        self._in_place = copied_from is None
        self._keeps_compiled = keeps_compiled or self._in_place
        self._kept = [str(own_temp_folder()), str(folder), *(str(install.environment) for install in installs)]
        self._hook = folder / "hook"
        self._hook.mkdir(parents=True)
        shutil.copyfile(redirect.__file__, self._hook / "_lanerunner_redirect.py")
        (self._hook / "sitecustomize.py").write_text(_SITECUSTOMIZE.format(start=self._start()))

    def _start(self, *also_kept: str) -> str:
        """The Python statement that starts the redirect."""
        arguments = self._sources, str(self._top), [*self._kept, *also_kept], self._keeps_compiled
        return f"_lanerunner_redirect.start{arguments!a}"

    def enclose(self, command: Command, only: Collection[Path] | None = None) -> Command:
        """Puts overlays in place of the environments that a command's PATH, program and variables lead to.

        With `only`, any other environment stays. Every Python gets the redirect through PYTHONPATH as well.
        """

        def over(programs: str) -> Path | None:
            folder = Path(command.cwd, programs).resolve()
            if only is not None and folder.parent not in only:
                return None
            return self.over(folder, command)

        env = dict(command.env)
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(self._hook), env.get("PYTHONPATH")]))
        if "PATH" in env:
            entries = env["PATH"].split(os.pathsep)
            active = next((entry for entry in entries if os.path.exists(Path(command.cwd, entry, "python3"))), None)
            if active is not None and (overlay := over(active)):
                env |= _activated(env, Path(command.cwd, active).resolve().parent, overlay)
                place = entries.index(active)
                entries.insert(place, f"{overlay}/bin")
                if is_environment(Path(command.cwd, active, "..")):
                    entries = [entry for entry in entries if entry != active]  # the overlay has all its programs
                env["PATH"] = os.pathsep.join(entries)
        program = command.executable or command.argv[0]
        programs, name = os.path.split(program)
        if programs and is_environment(Path(command.cwd, programs, "..")) and (overlay := over(programs)):
            return command._replace(env=env, argv=[f"{overlay}/bin/{name}", *command.argv[1:]], executable=None)
        return command._replace(env=env)

    def over(self, programs: Path, like: Command) -> Path | None:
        """The overlay for the Python in a folder of programs. None if it is the tree's own, or doesn't run."""
        if programs.is_relative_to(self._folder):
            return None
        if not self._in_place and programs.is_relative_to(self._top):
            return None
        with self._lock:
            if programs not in self._made:
                self._made[programs] = self._make(programs, like)
            return self._made[programs]

    def _make(self, programs: Path, like: Command) -> Path | None:
        overlay = self._folder / str(len(self._made))
        env = {name: value for name, value in like.env.items() if name != "PYTHONPATH"} | {"LANE_OUT": str(overlay)}
        try:
            asked = observe(Command([f"{programs}/python3", "-Bc", _DESCRIBE], like.cwd, env), str(self._folder))
        except StartError:
            return None
        if asked.exit_status:
            return None
        executable, prefix, library, version, *sites = os.fsdecode(asked.stdout.read()).split("\0")
        site = overlay / "lib" / library / "site-packages"
        site.mkdir(parents=True)
        (overlay / "lib64").symlink_to("lib")
        _write_configuration(overlay, Path(prefix), Path(executable), version)
        shutil.copyfile(redirect.__file__, site / "_lanerunner_redirect.py")
        lay_over = f"_lanerunner_redirect.lay_over{(self._import_path, list(filter(os.path.isdir, sites)))!a}"
        start = self._start(os.path.realpath(prefix))
        (site / "zzz-lanerunner.pth").write_text(f"import _lanerunner_redirect; {lay_over}; {start}\n")
        (overlay / "bin").mkdir()
        for name in {"python", "python3", f"python{version.rpartition('.')[0]}", os.path.basename(executable)}:
            (overlay / "bin" / name).symlink_to(os.path.realpath(executable))
        for program in Path(executable).parent.resolve().iterdir():
            if program not in self._withheld and not (overlay / "bin" / program.name).exists():
                with suppress(OSError):  # a folder, a broken link, or a file that the user can't read
                    _add_program(program, Path(prefix), overlay)
        return overlay


def _activated(env: Mapping[str, str], environment: Path, overlay: Path) -> dict[str, str]:
    """The variables by which uv, Poetry and PDM choose where to install."""
    if not is_environment(environment):
        if "VIRTUAL_ENV" in env or "CONDA_PREFIX" in env:
            return {"VIRTUAL_ENV": str(overlay)}
        return {}
    variables = {"VIRTUAL_ENV": str(overlay)}
    if "UV_PROJECT_ENVIRONMENT" in env or environment.name == ".venv":
        variables["UV_PROJECT_ENVIRONMENT"] = str(overlay)
    return variables


def _write_configuration(overlay: Path, prefix: Path, executable: Path, version: str) -> None:
    settings = {"home": str(executable.resolve().parent), "version": version}
    with suppress(FileNotFoundError):
        for line in os.fsdecode((prefix / "pyvenv.cfg").read_bytes()).splitlines():
            name, _, value = line.partition("=")
            settings[name.strip()] = value.strip()
    settings["include-system-site-packages"] = "false"
    (overlay / "pyvenv.cfg").write_bytes(os.fsencode("".join(f"{name} = {settings[name]}\n" for name in settings)))


def _add_program(program: Path, prefix: Path, overlay: Path) -> None:
    """Gives the overlay a program of the environment. It is never a link, which an installer could write through."""
    copy = overlay / "bin" / program.name
    with program.open("rb") as file:
        head = file.read(_HEAD)
    its_python = re.escape(bytes(prefix)) + rb"/bin/python[\d.]*"
    if re.match(rb"#!(/bin/sh\n'''exec' ['\"]?)?" + its_python, head):
        python = shlex.quote(f"{overlay}/bin/python")
        if " " in python:
            python = f"/usr/bin/env -S {python}"
        first, _, rest = program.read_bytes().partition(b"\n")
        flags = b"".join(re.split(its_python, first)[1:])
        copy.write_bytes(b"#!" + os.fsencode(python) + flags + b"\n" + rest)
        copy.chmod(0o755)
    elif not is_environment(prefix):
        return
    elif os.access(program, os.X_OK):
        write_launcher(copy, program)
    else:  # such as `activate`
        copy.write_bytes(program.read_bytes().replace(bytes(prefix), bytes(overlay)))


def write_launcher(file: Path, program: Path) -> None:
    """Writes a script that starts a program."""
    file.write_bytes(os.fsencode(f'#!/bin/sh\nexec {shlex.quote(str(program))} "$@"\n'))
    file.chmod(0o755)
