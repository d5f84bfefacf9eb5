"""Judging one case, and saying what its result must be."""

import hashlib
import json

HOLDS = None


def judge(project, keys, files=None):
    """The result of one case, given as the inside of a flow mapping. Files that aren't text or bytes are JSON."""
    for name, content in (files or {}).items():
        content = content if isinstance(content, str | bytes) else json.dumps(content)
        project.write(name, content.encode() if isinstance(content, str) else content)
    project.lane(f"cases:\n- {{id: a, {keys}}}\n".encode())
    return project.run()["a"]


def expect(result, message):
    """`message` is HOLDS, or part of a regression's message, or `error: ` and part of an error's."""
    if message is HOLDS:
        assert (result.status, result.divergence) == ("pass", None)
    else:
        assert message.removeprefix("error: ") in (result.divergence or "")
        assert result.status == ("error" if message.startswith("error: ") else "regression")


def digest(content):
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()
