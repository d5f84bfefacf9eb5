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
    """By number only: a name such as localhost can be made to lead elsewhere."""
    try:
        return ipaddress.ip_address(urlsplit(url).hostname or "").is_loopback
    except ValueError:
        return False


def check_url(url: str) -> str:
    """The URL as it is sent."""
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
    """The time cap is an alarm, since a socket's timeout starts again with every byte. Main thread only."""

    def __init__(self, base: str, seconds: float) -> None:
        direct = [urllib.request.ProxyHandler({})] if _on_loopback(base) else []
        self._opener = urllib.request.build_opener(_NoDowngrade(), *direct)
        self._seconds, self._alarm = seconds, alarm(seconds, self._expire)

    def __enter__(self) -> Self:
        self._alarm.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._alarm.__exit__(None, None, None)

    def _expire(self) -> None:
        raise Refusal(f"the download took longer than the cap of {show_duration(self._seconds)} (see --timeout)")

    def save(self, url: str, file: Path, most: int) -> None:
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            with self._opener.open(url) as response, file.open("xb") as stream:
                while chunk := response.read1(1 << 16):
                    if stream.tell() + len(chunk) > most:
                        raise Refusal(f"{url} is longer than the {most:,} bytes that it may have")
                    stream.write(chunk)
        except (OSError, http.client.HTTPException, ValueError) as error:
            status = f"HTTP {error.code} " if isinstance(error, HTTPError) else ""
            raise Refusal(f"can't fetch {url}: {status}{getattr(error, 'reason', error)}") from None
