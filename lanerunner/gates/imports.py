"""An import as it is written, and what it leads to: the values that pass between scanners, resolvers and rules."""

from typing import NamedTuple

NEEDS_EXTRA = "is JavaScript or TypeScript, which needs the js extra"


class ScanError(Exception):
    """A file whose imports can't be known, so that the gate has no verdict.

    Scanners see only content and leave `file` empty; `Sources` fills it in.
    """

    def __init__(self, cause: str, line: int | None = None, file: str = "") -> None:
        super().__init__(cause)
        self.file = file
        self.line = line


class Import(NamedTuple):
    """An import as it is written."""

    line: int
    module: str | None  # with its leading dots, or a JavaScript specifier; None if computed at run time
    names: tuple[str, ...] = ()  # what follows `from module import`
    typing_only: bool = False
    from_self: bool = False  # the dots start at the module (`package=__name__`), not at its package
    call: str = ""  # in JavaScript, "require" or "import" if it is a call and not a statement


class Scan(NamedTuple):
    """All that the graph needs from one file. It depends on the file's content alone."""

    imports: list[Import]
    exports: tuple[str, ...] | None = ()  # `__all__`; None if computed at run time
    is_script: bool = False  # it has a `#!` line or a test for `__main__`
    extends_path: bool = False  # as a package's `__init__.py`, it adds the folders of that name under other roots


class Name(NamedTuple):
    """One spelling of a module, with the character at which a prefix of it may end."""

    text: str
    separator: str = "."


class Target(NamedTuple):
    """What an import leads to."""

    label: str  # for messages
    names: tuple[Name, ...] = ()  # `allow` must cover one, and `forbid` none
    aliases: tuple[Name, ...] = ()  # further spellings, which only `forbid` sees
    file: str | None = None  # its source, if that is to be followed
    parents: tuple[str, ...] = ()  # the files that are loaded on the way to it
    stdlib: bool = False
    may_be_installed: bool = False  # an installed package may be meant rather than `file`
    module: str = ""  # the whole module, without a name that is taken from it; "" for a relative specifier
    place: str | None = None  # its path, if it is the project's own: also of data, or of a file that is missing
    unresolved: bool = False  # its name may be the project's own, and no file was found
    missing_root: str | None = None  # a folder of the project that has a module of this name, and wasn't searched


COMPUTED = Target("a computed name")


class Link(NamedTuple):
    """One step of a chain, for a report: at `line`, the absolute path `file` imports `imported`."""

    file: str
    line: int
    imported: str


class Edge(NamedTuple):
    """One import of the graph."""

    file: str
    line: int
    target: Target

    @property
    def link(self) -> Link:
        return Link(self.file, self.line, self.target.label)


def is_python(file: str) -> bool:
    return file.endswith((".py", ".pyi", ".pyw"))
