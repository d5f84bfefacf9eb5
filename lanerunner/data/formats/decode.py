"""Bytes to text, and the errors that every format raises."""

import webencodings

COLOUR = r"\x1b\[[0-9;:]*[mK]"
"""What a logger puts around a word to colour it, perhaps in the middle of a text that is searched for."""


class DecodeError(ValueError):
    """Bytes that don't parse. Lines and columns count from 1. `quote` is what the message adds from the document."""

    def __init__(
        self,
        problem: str,
        line: int | None = None,
        column: int | None = None,
        *,
        next_step: str | None = None,
        quote: str = "",
    ) -> None:
        self.place = ""
        if line is not None:
            self.place = f" at line {line}"
            if column is not None:
                self.place += f", column {column}"
        super().__init__(problem + quote + self.place)
        self.problem = problem
        self.line = line
        self.column = column
        self.next_step = next_step


class Unexpected(DecodeError):
    """A well-formed document that isn't what the view keys say. The problem follows its name: `has no ...`."""


class Unreadable(DecodeError):
    """A document that may be well formed, but that lanerunner can't judge. The problem follows its name."""


class AmbiguousDelimiter(Unreadable):
    """A table that parses with more than one of the usual separators."""


class TooLarge(Unreadable):
    """A document that is past one of lanerunner's limits."""


def characters(data: bytes, errors: str = "strict") -> str:
    """Decodes UTF-8, or UTF-16 with a byte-order mark. The mark is dropped, and line ends are kept."""
    try:
        text: str = webencodings.decode(data, webencodings.UTF8, errors)[0]
    except UnicodeDecodeError as error:
        problem = f"byte 0x{error.object[error.start]:02x} is not {error.encoding.upper()}"
        raise DecodeError(problem, error.object.count(b"\n", 0, error.start) + 1) from None
    return text


def text_of(data: bytes, errors: str = "strict") -> str:
    """Like `characters`, with every line end as a line feed."""
    return characters(data, errors).replace("\r\n", "\n").replace("\r", "\n")


def loose_text(data: bytes) -> str:
    """The text of any bytes, to show or to search. Each byte that can't be decoded becomes U+FFFD."""
    return text_of(data, "replace")


def text_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")
