"""Services: a free port, the wait until one is ready, and what it means if one ends by itself."""

import re
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import quote

from lanerunner.engine.commands import ending, how_it_ended
from lanerunner.errors import Crash, NoVerdict, TimedOut
from lanerunner.files.blob import Blob
from lanerunner.files.places import Places
from lanerunner.formats.decode import loose_text
from lanerunner.lane import Ready, RunSpec
from lanerunner.process.service import Service
from lanerunner.process.spawn import Command
from lanerunner.units import show_duration
from lanerunner.views.patterns import Pattern

_LOOPBACK = ("127.0.0.1", "::1")
_DYING = 0.2
"""Seconds that a service is given to end, after a run that needs it has failed."""


def free_port(taken: set[str]) -> str:
    """`taken` holds the ports of services that may not have bound theirs yet, and gains this one."""
    while True:
        with socket.socket() as probe:
            probe.bind((_LOOPBACK[0], 0))
            if (port := str(probe.getsockname()[1])) not in taken:
                taken.add(port)
                return port


class Serving:
    """One execution of a service, from its start until `stop`."""

    def __init__(self, spec: RunSpec, command: Command, places: Places, scratch: str) -> None:
        self._spec, self.places = spec, places
        self.process = Service(command, scratch)

    def wait_until_ready(self, ready: Ready, halt: threading.Event) -> None:
        began, probe = time.monotonic(), self._probe(ready)
        while obstacle := probe(min(ready.within.amount - (waited := time.monotonic() - began), 1 + waited)):
            if crash := self.crash():
                raise crash
            if time.monotonic() - began >= ready.within.amount:
                step = "see why; if it only needs longer, raise `within` under its `ready`"
                work = f"it has used {show_duration(self.process.cpu())} of CPU time"
                raise TimedOut(self._said(f"was not ready within {ready.within.text}: {obstacle}; {work}"), step)
            if halt.wait(min(0.005 + waited / 20, 0.1)):
                raise KeyboardInterrupt

    def crash(self, *, patient: bool = False) -> Crash | None:
        """A client sees its connection break before the service has ended, so a failed one asks patiently."""
        deadline = time.monotonic() + (_DYING if patient else 0)
        while self.process.exit_status is None and time.monotonic() < deadline:
            time.sleep(0.01)
        if (status := self.process.exit_status) is None:
            return None
        step = "a service stays in the foreground until it is stopped" if status == 0 else None
        return Crash(self._said(f"ended by itself: it {how_it_ended(status)}"), step)

    def _said(self, what: str) -> str:
        return f"the service {self._spec.name} {what}{ending('output', Blob(self.process.output()))}"

    def _probe(self, ready: Ready) -> Callable[[float], str | None]:
        """A function that takes the seconds that it may spend, and says why the service isn't ready, if it isn't."""
        port = int(self.places.variables["LANE_PORT"])
        if ready.log:
            pattern = Pattern.of(ready.log, self.places, re.MULTILINE)
            missing = f"it has not printed /{ready.log}/, or holds it in a buffer"
            return lambda _: None if pattern.found_in(loose_text(self.process.output())) else missing
        path = ready.http and quote(self.places.expand(ready.http), safe="/%:@!$&'()*+,;=?")
        return lambda seconds: _unanswered(port, path, max(seconds, 0.05))


def _unanswered(port: int, path: str | None, seconds: float) -> str | None:
    """A server that is told to listen on `localhost` may choose either loopback address."""
    from http.client import HTTPConnection, HTTPException, InvalidURL

    for host in _LOOPBACK:
        connection = HTTPConnection(host, port, timeout=seconds)
        with suppress(OSError):
            connection.connect()
        if connection.sock is None:
            continue
        try:
            if path is None:
                return None
            connection.request("GET", path)
            status = connection.getresponse().status
            return None if 200 <= status < 300 else f"GET {path} gives {status}"
        except InvalidURL as error:
            raise NoVerdict(f"ready: {error}") from None
        except (OSError, HTTPException):
            return f"GET {path} gets no HTTP answer"
        finally:
            connection.close()
    return "nothing listens on its $LANE_PORT"
