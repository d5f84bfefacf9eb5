"""Characters that don't show, or that look like others, written as `\\uXXXX` so that a reader sees them."""

import re
from collections.abc import Set

_BLANK = "\u034f\u115f\u1160\u2800\u3164\uffa0"
"""Printable by their category, and still blank."""
_FOREIGN_LETTERS = (
    "\u0430\u0435\u043e\u0440\u0441\u0443\u0445\u0456\u0458\u0455\u0410\u0412\u0415\u041a\u041c\u041d\u041e\u0420"
    "\u0421\u0422\u0425\u0406\u03bf\u03bd\u0391\u0392\u0395\u0396\u0397\u0399\u039a\u039c\u039d\u039f\u03a1\u03a4"
    "\u03a5\u03a7"
)
"""Cyrillic and Greek letters that look like Latin ones."""
_PUNCTUATION = "\u2010\u2011\u2012\u2013\u2014\u2212\u2018\u2019\u02bc\u2032\u201c\u201d\u2044\u2215\u00d7\u2236"
_AS_ASCII = str.maketrans(
    _FOREIGN_LETTERS + _PUNCTUATION, "aeopcyxijsABEKMHOPCTXIovABEZHIKMNOPTYX" + "------''''\"\"//x:", _BLANK + "\\"
)
_AMONG_LATIN = rf"(?<=[A-Za-z])(?<!\\[nrt])[{_FOREIGN_LETTERS}]|[{_FOREIGN_LETTERS}](?=[A-Za-z])"


def escaped(character: str) -> str:
    """Escapes a character as JSON does, which is a form that masking reads."""
    units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2)
    return "".join(f"\\u{unit}" for unit in units.split())


def visible(text: str, also: Set[str] = frozenset()) -> str:
    """Escapes each character that doesn't show, each foreign letter in a Latin word, and each of `also`."""
    if text.isascii() and text.isprintable():
        return text
    hidden = {char for char in set(text) if char in also or char in _BLANK or not (char.isprintable() or char == "\t")}
    text = re.sub(_AMONG_LATIN, lambda letter: escaped(letter[0]), text)
    return text.translate({ord(char): escaped(char) for char in hidden})


def told_apart(left: str, right: str) -> tuple[str, str]:
    """Both made visible. Where a word of one only looks like a word of the other, what differs is escaped too."""
    telling: set[str] = set()
    if not (left.isascii() and right.isascii()):
        left_words = set(left.split(" "))
        right_words = set(right.split(" "))
        twins = {_appearance(word): word for word in left_words - right_words}
        for word in right_words - left_words:
            twin = twins.get(_appearance(word))
            if twin is not None:
                differing = set(word) ^ set(twin) or word + twin
                telling |= {char for char in differing if not char.isascii()}
    return visible(left, telling), visible(right, telling)


def _appearance(word: str) -> str:
    """Reduces a word to how it looks, so that lookalikes compare equal."""
    from unicodedata import normalize

    plain = normalize("NFKD", word).translate(_AS_ASCII)
    return "".join(char for char in plain if char.isprintable() and not "\ufe00" <= char <= "\ufe0f")


def names_of_escapes(shown: str, characters: Set[str]) -> str:
    """What the first few of these characters are, as far as `shown` has them escaped."""
    from unicodedata import name

    names = [
        f"{escaped(char)} is {name(char)}" for char in sorted(characters) if name(char, "") and escaped(char) in shown
    ]
    return ", ".join(names[:4])
