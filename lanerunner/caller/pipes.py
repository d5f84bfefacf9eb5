"""What the readers and writers of pipes share."""

from __future__ import annotations

import os

TICK = 0.02
"""How often a wait for output looks whether the process has ended. Its children may hold its pipes open."""
CHUNK = 1 << 16


def rest_after_writing(pipe: int, data: memoryview) -> memoryview:
    """Writes what the pipe takes. Nothing is left for a reader that has gone."""
    try:
        return data[os.write(pipe, data) :]
    except BrokenPipeError:
        return data[:0]
