"""The answers of a run with `each`, in `.lanerunner/answers/<lane>/`, so that `--reuse` needn't pay for them again.

A run has a folder, with a file for each execution, so that no answer serves as its own repeat.
A file has a heading, which says what the answers came from, and then the lines of the rows that had no error, in the
order of their arrival. Where there are secrets or needles, a digest stands for each row. An output that holds one is
not kept, since a masked answer is another answer. Keeping is a courtesy: where it fails, the verdicts stand.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from lanerunner.files.blob import Blob, sha256
from lanerunner.files.disk import remove_tree, slug
from lanerunner.masking.sinks import FileSink
from lanerunner.model import Project

if TYPE_CHECKING:
    from sqlite3 import Connection

VERSION = 1
_INPUT, _DIGEST, _OUTPUT, _ELAPSED = '{"input":', '{"input_sha256":', ',"output":', ',"elapsed_ms":'
_BATCH_BYTES = 1 << 18
_skip_value = json.JSONDecoder(parse_int=str, parse_float=str).raw_decode


class Origin(NamedTuple):
    """What answers came from."""

    run: str
    """A digest of the run."""
    snapshot: str | None
    """The project's files, if they are known."""


class KeptAnswers:
    """The file of one execution. Its earlier answers stay until the first new one arrives."""

    def __init__(self, project: Project, lane: str, label: str, repeat: int, origin: Origin, sink: FileSink) -> None:
        self._file = project.state / "answers" / lane / slug(label) / f"{repeat}.jsonl"
        self._is_first = repeat == 0
        self._origin, self._sink = origin, sink
        self._index: Connection | None = None
        self._stream: BinaryIO | None = None
        self.why_none: str | None = None
        """Why `--reuse` takes nothing from the file."""
        self.taken = 0

    def earlier_origin(self) -> Origin | None:
        """That of the answers in the file; None if there is none that this version reads."""
        try:
            with open(self._file, "rb") as stream:
                heading = json.loads(stream.readline())
            return Origin(heading["run"], heading["snapshot"]) if heading["version"] == VERSION else None
        except (OSError, ValueError, TypeError, KeyError):
            return None

    @property
    def reusable(self) -> bool:
        return self._index is not None

    def load(self) -> None:
        """Makes the earlier answers reusable, and carries them over. The index lies on disk, whatever its size."""
        import sqlite3

        self._index = index = sqlite3.connect("", check_same_thread=False)
        index.execute("CREATE TABLE answers (digest TEXT, answer TEXT)")
        index.execute("CREATE INDEX by_digest ON answers (digest)")
        with suppress(OSError), open(self._file, "rb") as stream:
            stream.readline()
            while batch := stream.readlines(_BATCH_BYTES):
                text = self._admitted(b"".join(line for line in batch if line.endswith(b"\n")))
                index.executemany("INSERT INTO answers VALUES (?, ?)", _entries(text.splitlines(keepends=True)))
                self._append(text)

    def take(self, row: str) -> str:
        """A kept answer to this row, as its milliseconds, a space and its output; or nothing. Each is given once."""
        assert self._index
        query = "SELECT rowid, answer FROM answers WHERE digest = ? ORDER BY rowid LIMIT 1"
        found = self._index.execute(query, [sha256(row.encode())]).fetchone()
        if found is None:
            return ""
        self._index.execute("DELETE FROM answers WHERE rowid = ?", [found[0]])
        self.taken += 1
        return str(found[1])

    def add(self, text: bytes) -> None:
        """Keeps lines that have just arrived."""
        self._append(self._admitted(text))

    def _admitted(self, text: bytes) -> bytes:
        """What may be kept of some lines. A digest of a row takes far less time than a search of it."""
        if self._sink.hides_nothing:
            return text
        lines = list(_without_inputs(text.splitlines(keepends=True)))
        outputs = dict.fromkeys(output for _, output in lines)
        if not self._sink.admits(Blob("\n".join(outputs).encode())):  # one search usually spares one of each
            admitted = {output for output in outputs if self._sink.admits(Blob(output.encode()))}
            lines = [(line, output) for line, output in lines if output in admitted]
        return "".join(line for line, _ in lines).encode()

    def _append(self, text: bytes) -> None:
        with suppress(OSError):
            self._stream = self._stream or self._begun()
            self._stream.write(text)
            self._stream.flush()

    def _begun(self) -> BinaryIO:
        """Replaces the file. Another lanerunner that is writing it keeps the old one, so their lines never mix."""
        if self._is_first and not self.reusable:
            remove_tree(self._file.parent)  # older repeats may be of another model, and would dilute these answers
        self._file.parent.mkdir(parents=True, exist_ok=True)
        self._file.unlink(missing_ok=True)
        stream = open(self._file, "xb")  # noqa: SIM115 - closed by close
        stream.write(json.dumps({"version": VERSION, **self._origin._asdict()}).encode() + b"\n")
        return stream

    def close(self) -> None:
        if self._index:
            self._index.close()
        if self._stream:
            with suppress(OSError):
                self._stream.close()


def _parts(line: bytes) -> tuple[str, str]:
    """The digest of a line's row, and all that follows the row. Raises ValueError for a damaged line."""
    text = line.decode()
    if text.startswith(_DIGEST):
        digest, end = _skip_value(text, len(_DIGEST))
        return str(digest), text[end:]
    _, end = _skip_value(text, len(_INPUT))
    return sha256(text[len(_INPUT) : end].encode()), text[end:]


def _without_inputs(lines: list[bytes]) -> Iterator[tuple[str, str]]:
    """Each line with a digest in place of its row, and the part of it that the run gave: its output and score."""
    for line in lines:
        with suppress(ValueError, RecursionError):
            digest, rest = _parts(line)
            yield f'{_DIGEST}"{digest}"{rest}', rest.rpartition(_ELAPSED)[0]


def _entries(lines: list[bytes]) -> Iterator[tuple[str, str]]:
    """The digest of each line's row, with the answer as `take` gives it. Outputs stay text, and keep every digit."""
    for line in lines:
        with suppress(ValueError, RecursionError):
            digest, rest = _parts(line)
            _, end = _skip_value(rest, len(_OUTPUT))
            elapsed = float(rest.rpartition(_ELAPSED)[2].removesuffix("}\n"))
            yield digest, f"{elapsed} {rest[len(_OUTPUT) : end]}"
