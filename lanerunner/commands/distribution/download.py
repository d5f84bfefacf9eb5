"""Downloads over HTTPS, with a cap on bytes for each file and on seconds for all."""

import http.client
import ipaddress
import urllib.request
from pathlib import Path
from typing import Any, Self
from urllib.error import HTTPError
from urllib.parse import quote, urlsplit

from lanerunner.errors import LanerunnerError, Refusal
from lanerunner.process.signals import alarm
from lanerunner.units import show_duration


def _on_loopback(url: str) -> bool:
    """Whether its host is a loopback address. A name such as localhost is none: it can be made to lead elsewhere."""
    try:
        return ipaddress.ip_address(urlsplit(url).hostname or "").is_loopback
    except ValueError:
        return False


def check_url(url: str) -> str:
    """Refuses a URL that no kit may come from, and returns any other as it is to be sent."""
    try:
        parts = urlsplit(url)
    except ValueError as error:
        raise LanerunnerError(f"{url} is not a URL: {error}") from None
    if parts.username is not None or parts.query or parts.fragment:
        raise LanerunnerError("a kit's URL names a folder: it has no user, query or fragment")
    if not parts.hostname or not (parts.scheme == "https" or (parts.scheme == "http" and _on_loopback(url))):
        raise LanerunnerError(f"{url} is refused: a kit comes over HTTPS, or HTTP on a numeric loopback address")
    return parts._replace(path=quote(parts.path, safe="/%:@!$&'()*+,;=", errors="surrogateescape")).geturl()


class _NoDowngrade(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, req: Any, fp: Any, code: int, msg: str, headers: Any, newurl: str) -> Any:
        scheme = urlsplit(newurl).scheme
        if scheme != "https" and not (req.type == scheme == "http" and _on_loopback(newurl)):
            raise Refusal(f"{req.full_url} redirects to {newurl}, a downgrade from HTTPS or loopback, which is refused")
        fp.close()  # urllib would read a redirect's body whole, however long
        return super().redirect_request(req, fp, code, msg, headers, newurl)


class Downloader:
    """Saves URLs to files, within one cap on time.

    The cap is an alarm, since a socket's timeout starts again with every byte. So it works on the main thread only.
    """

    def __init__(self, base: str, seconds: float) -> None:
        handlers: list[urllib.request.BaseHandler] = [_NoDowngrade()]
        if _on_loopback(base):
            handlers.append(urllib.request.ProxyHandler({}))
        self._opener = urllib.request.build_opener(*handlers)
        self._seconds = seconds
        self._alarm = alarm(seconds, self._expire)

    def __enter__(self) -> Self:
        self._alarm.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._alarm.__exit__(None, None, None)

    def _expire(self) -> None:
        raise Refusal(f"the download took longer than the cap of {show_duration(self._seconds)} (see --timeout)")

    def save(self, url: str, file: Path, max_bytes: int) -> None:
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            with self._opener.open(url) as response, file.open("xb") as stream:
                while chunk := response.read1(1 << 16):
                    if stream.tell() + len(chunk) > max_bytes:
                        raise Refusal(f"{url} is longer than the {max_bytes:,} bytes that it may have")
                    stream.write(chunk)
        except (OSError, http.client.HTTPException, ValueError) as error:
            reason = str(getattr(error, "reason", error))
            if isinstance(error, HTTPError):
                reason = f"HTTP {error.code} {reason}"
            raise Refusal(f"can't fetch {url}: {reason}") from None
