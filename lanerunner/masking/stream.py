"""Masks a command's output as it comes, although a secret may lie across chunks and lines."""

import codecs
import re

from lanerunner.formats.decode import COLOUR
from lanerunner.masking.mask import MASK, Mask

_CONTEXT = 256
"""How far back a secret that ends in new text is looked for."""
_LONGEST_LINE = 1 << 16


class LineStream:
    """Gives whole lines, without colours. One whose end may be the start of a secret waits for the next."""

    def __init__(self, mask: Mask) -> None:
        self._mask = mask
        self._decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
        self._shown = self._waiting = ""

    def feed(self, chunk: bytes) -> list[str]:
        """The lines that are ready. An empty chunk ends the stream."""
        if self._mask.unread:
            told, self._shown = self._shown, self._mask.why_withheld
            return [self._shown] if chunk and not told else []
        text = re.sub(COLOUR, "", self._waiting + self._decoder.decode(chunk, final=not chunk))
        ready = self._ready(text) if chunk else len(text)
        self._waiting = text[ready:]
        return self._masked(text, ready).splitlines() if ready else []

    def _ready(self, text: str) -> int:
        end = _line_start(text, len(text))
        if self._mask and end:
            end = _line_start(text, end - self._mask.unfinished(text[max(0, end - _CONTEXT) : end]))
        return end if len(text) - end <= _LONGEST_LINE else len(text) - _CONTEXT

    def _masked(self, text: str, ready: int) -> str:
        if not self._mask:
            return text[:ready]
        whole, at = self._shown + text, len(self._shown)
        stop, parts = at + ready, []
        for start, end in self._mask.spans(whole):
            if end > at and start < stop:
                parts += [whole[at:start], MASK]
                at = end
        self._shown = whole[max(0, stop - _CONTEXT) : stop]
        return "".join(parts) + whole[at:stop]


def _line_start(text: str, at: int) -> int:
    """A carriage return ends a line too, unless a line feed may yet follow it."""
    return max(text.rfind("\n", 0, at), text.rfind("\r", 0, max(0, at - 1))) + 1
