"""Services: a free port, the wait until one is ready, and what it means if one ends by itself."""

import re
import selectors
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from http.client import HTTPConnection, HTTPException, InvalidURL
from urllib.parse import quote

from lanerunner.data.formats.decode import loose_text
from lanerunner.data.views.patterns import Pattern
from lanerunner.engine.commands import ending, how_it_ended
from lanerunner.errors import Crash, NoVerdict, TimedOut
from lanerunner.files.blob import Blob
from lanerunner.files.places import Places
from lanerunner.lane import Ready, RunSpec
from lanerunner.process.service import Service
from lanerunner.process.spawn import Command
from lanerunner.units import show_duration

_LOOPBACK = ("127.0.0.1", "::1")
_DYING = 0.2
"""Seconds that a service is given to end, after a run that needs it has failed."""
_SOCKET_TIMEOUT = 5.0
"""For connecting, and for the rest of an answer that has begun."""
_ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|[()][A-Z0-9])")
"""Colours and cursor moves, links and titles, and the choice of a character set that `tput sgr0` prints."""
_NOT_LISTENING = "nothing listens on its $LANE_PORT"
_STILL_WAITING = "it took the request, and has not answered"


def free_port(taken: set[str]) -> str:
    """Finds a free port, and adds it to `taken`: the ports of services that may not have bound theirs yet."""
    while True:
        with socket.socket() as probe:
            probe.bind((_LOOPBACK[0], 0))
            port = str(probe.getsockname()[1])
        if port not in taken:
            taken.add(port)
            return port


class Serving:
    """One execution of a service, from its start until `stop`."""

    def __init__(self, spec: RunSpec, command: Command, places: Places, scratch: str) -> None:
        self._spec, self.places = spec, places
        self.process = Service(command, scratch)

    def wait_until_ready(self, ready: Ready, halt: threading.Event) -> None:
        """Raises TimedOut, Crash, or KeyboardInterrupt once `halt` is set."""
        began = time.monotonic()

        def must_give_up() -> bool:
            out_of_time = time.monotonic() - began >= ready.within.amount
            return out_of_time or halt.is_set() or self.process.exit_status is not None

        probe = self._probe(ready, must_give_up)
        obstacle = probe()
        while obstacle and not must_give_up():
            waited = time.monotonic() - began
            halt.wait(min(0.005 + waited / 20, 0.1))
            answer = probe()
            if answer != _STILL_WAITING or obstacle == _NOT_LISTENING:  # a probe that was cut short says least
                obstacle = answer
        if not obstacle:
            return
        if halt.is_set():
            raise KeyboardInterrupt
        if crash := self.crash():
            raise crash
        work = f"it has used {show_duration(self.process.cpu())} of CPU time"
        raise TimedOut(
            self._said(f"was not ready within {ready.within.text}: {obstacle}; {work}"),
            "see why; if it only needs longer, raise `within` under its `ready`",
        )

    def crash(self, *, patient: bool = False) -> Crash | None:
        """The failure of a service that has ended by itself, or that died while it was being stopped.

        A client sees its connection break before the service has ended, so ask `patient`ly after a failed run.
        """
        deadline = time.monotonic()
        if patient:
            deadline += _DYING
        while self.process.exit_status is None and time.monotonic() < deadline:
            time.sleep(0.01)
        if self.process.fatal_signal:
            return Crash(
                self._said(f"was told to stop with TERM, and {how_it_ended(-self.process.fatal_signal)}"),
                "mend its shutdown: on TERM a service may exit with any status, or die of that signal",
            )
        status = self.process.exit_status
        if status is None:
            return None
        step = "a service stays in the foreground until it is stopped" if status == 0 else None
        return Crash(self._said(f"ended by itself: it {how_it_ended(status)}"), step)

    def _said(self, what: str) -> str:
        return f"the service {self._spec.name} {what}{ending('output', Blob(self.process.output()))}"

    def _probe(self, ready: Ready, must_give_up: Callable[[], bool]) -> Callable[[], str | None]:
        """A function that says why the service isn't ready, if it isn't."""
        if ready.log:
            return partial(self._not_printed, Pattern.of(ready.log, self.places, re.MULTILINE))
        path = ready.http and quote(self.places.expand(ready.http), safe="/%:@!$&'()*+,;=?")
        return partial(_unanswered, int(self.places.variables["LANE_PORT"]), path, must_give_up)

    def _not_printed(self, pattern: Pattern) -> str | None:
        output = loose_text(self.process.output())
        if pattern.found_in(output) or pattern.found_in(_ESCAPE_SEQUENCE.sub("", output)):
            return None
        return f"it has not printed /{pattern.name}/, or holds it in a buffer"


def _unanswered(port: int, path: str | None, must_give_up: Callable[[], bool]) -> str | None:
    """Why a port gives no connection, or no 2xx for a path. It waits for an answer as long as it may."""
    connection = _connection_to(port)
    if connection is None:
        return _NOT_LISTENING
    try:
        if path is None:
            return None
        connection.request("GET", path)
        with selectors.DefaultSelector() as answer:
            answer.register(connection.sock, selectors.EVENT_READ)
            while not answer.select(0.05):
                if must_give_up():
                    return _STILL_WAITING
        status = connection.getresponse().status
        if 200 <= status < 300:
            return None
        return f"GET {path} gives {status}"
    except InvalidURL as error:
        raise NoVerdict(f"ready: {error}") from None
    except (OSError, HTTPException):
        return f"GET {path} gets no HTTP answer"
    finally:
        connection.close()


def _connection_to(port: int) -> HTTPConnection | None:
    """Connects to either loopback address: a server that is told to listen on `localhost` may choose either."""
    for host in _LOOPBACK:
        connection = HTTPConnection(host, port, timeout=_SOCKET_TIMEOUT)
        with suppress(OSError):
            connection.connect()
            return connection
    return None
