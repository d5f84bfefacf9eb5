"""The process that scans a share of a large gate's files: their paths come on stdin, and its cache goes to stdout."""

import gc
import marshal
import os
import sys
from contextlib import suppress
from typing import Any

from lanerunner.gates.imports import ScanError
from lanerunner.gates.sources import Sources


def main() -> None:
    gc.disable()
    cache: dict[str, Any] = {}
    sources = Sources(cache)
    for file in sys.stdin.buffer.read().split(b"\0"):
        with suppress(ScanError):  # the gate meets it again, and reports it
            sources.scan(os.fsdecode(file))
    with open(sys.stdout.fileno(), "wb") as stream:
        marshal.dump(cache, stream)


if __name__ == "__main__":
    main()
