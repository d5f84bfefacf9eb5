"""Asks the stand-in one question."""

from urllib.request import ProxyHandler, build_opener

_DIRECT = build_opener(ProxyHandler({}))


def ask(port: str, left: str, right: str) -> str:
    with _DIRECT.open(f"http://127.0.0.1:{port}/?n={left}&n={right}", timeout=30) as reply:
        return reply.read().decode()
