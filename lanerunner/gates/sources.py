"""The project's files on disk. A folder is listed once, and a source is scanned only if it isn't in the cache."""

import marshal
import os
import sys
from collections.abc import Iterable, Iterator, MutableMapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from hashlib import sha256
from typing import Any, NamedTuple

from lanerunner.gates.imports import Import, Scan, ScanError

SCANNER_VERSION = 4  # raise it whenever a scanner may give another result for the same bytes

HEAD_START = 300
"""About so many files are scanned in the time that another process takes to start."""
SMALLEST_SHARE = 80
_SAMPLES = 8
"""If none of so many files is in the cache, most of the others won't be either."""

LANGUAGES = {
    **dict.fromkeys((".py", ".pyi", ".pyw"), "python"),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), "javascript"),
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
    ".tsx": "tsx",
    ".vue": "vue",
    ".svelte": "svelte",
    ".astro": "astro",
}
_INTERPRETERS = {b"python": "python", b"pypy": "python", b"uv run": "python", b"node": "javascript"}


def read(file: str) -> bytes:
    try:
        with open(file, "rb", buffering=0) as stream:
            return stream.read()
    except OSError as error:
        raise ScanError(f"can't be read: {error.strerror}", file=file) from None


class Sources:
    """Scans source files. `cache` gains only values that `marshal` can write."""

    def __init__(self, cache: MutableMapping[str, Any]) -> None:
        self._cache = cache

    def scan(self, file: str, language: str | None = None) -> tuple[str, Scan]:
        """The file's language and imports. `language` is for a file that doesn't show its own."""
        data = read(file)
        language = _language_of(file, data) or language
        if not language:
            raise ScanError("is not Python, JavaScript or TypeScript, by its extension or by a #! line", file=file)
        key = _key(language, data)
        with suppress(KeyError):
            imports, *rest = self._cache[key]
            return language, Scan(list(map(Import._make, imports)), *rest)
        try:
            scan = _scan(data, language)
        except ScanError as error:
            error.file = file
            raise
        self._cache[key] = (tuple(map(tuple, scan.imports)), *scan[1:])
        return language, scan

    def scan_all(self, files: Sequence[str], cores: int) -> dict[str, tuple[str, Scan]]:
        """Scans these files. If they are many and new, another process takes a share."""
        theirs = files[HEAD_START::2]
        scans = {}
        is_worth_sharing = cores > 1 and len(theirs) >= SMALLEST_SHARE
        if is_worth_sharing and not any(map(self._is_cached, theirs[:: len(theirs) // _SAMPLES])):
            with _scanning_aside(theirs, self._cache), suppress(ScanError):  # the first in order is raised below
                for file in (*files[:HEAD_START], *files[HEAD_START + 1 :: 2]):
                    scans[file] = self.scan(file)
        return {file: scans.get(file) or self.scan(file) for file in files}

    def _is_cached(self, file: str) -> bool:
        with suppress(ScanError, KeyError):
            data = read(file)
            return bool(self._cache[_key(_language_of(file, data), data)])
        return False


@contextmanager
def _scanning_aside(files: Sequence[str], cache: MutableMapping[str, Any]) -> Iterator[None]:
    """Has another process scan these files meanwhile, and then adds its scans to the cache.

    It can only save time. They are keyed by content, and whatever it fails to scan is simply not in the cache.
    """
    import subprocess

    command = [sys.executable, "-P", "-m", "lanerunner.gates.second_core"]
    with ExitStack() as stack:
        output = None
        with suppress(OSError):
            pipe = subprocess.PIPE
            helper = subprocess.Popen(command, bufsize=0, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
            stack.enter_context(helper)
            stack.callback(helper.kill)
            assert helper.stdin
            helper.stdin.write(b"\0".join(map(os.fsencode, files)))
            helper.stdin.close()
            output = helper.stdout
        yield
        if output:
            with suppress(EOFError, ValueError, TypeError):
                cache.update(marshal.loads(output.read()))


def _key(language: str | None, data: bytes) -> str:
    return f"imports:{SCANNER_VERSION}:{language}:{sha256(data).hexdigest()}"


def _language_of(file: str, data: bytes) -> str | None:
    extension = os.path.splitext(file)[1]
    if extension in LANGUAGES:
        return LANGUAGES[extension]
    if data.startswith(b"#!"):
        first_line = data.partition(b"\n")[0]
        for interpreter, language in _INTERPRETERS.items():
            if interpreter in first_line:
                return language
    return None


def _scan(data: bytes, language: str) -> Scan:
    """Scans a source. A scanner is loaded only when it is needed: each has many patterns to compile."""
    if language == "python":
        from lanerunner.gates.python.py_scanner import scan_python

        return scan_python(data)
    from lanerunner.gates.js.js_scanner import scan_component, scan_js

    if language in ("vue", "svelte", "astro"):
        return scan_component(data, language)
    return scan_js(data, language)


class Listing(NamedTuple):
    files: set[str]
    folders: dict[str, str]  # name -> path
    compiled: set[str]  # the Python modules that are here as extensions or byte code


class Folders:
    """Lists folders, and knows the *bases*: those at which the names of modules start."""

    def __init__(self, root: str, roots: tuple[str, ...]) -> None:
        self.roots = roots
        self._root = root
        self.bases = self._bases(roots)
        self._listings: dict[str, Listing] = {}

    def _bases(self, roots: Iterable[str]) -> list[str]:
        """The roots, nearest first, since that gives the name that is shown; then the project's, for other files."""
        nearest_first = sorted(roots, key=lambda root: (-len(root), root))
        return [base.rstrip("/") + "/" for base in dict.fromkeys([*nearest_first, self._root])]

    def with_bases(self, folders: Iterable[str]) -> "Folders":
        """A copy that shares the listings, and in which names also start at these folders."""
        other = Folders(self._root, self.roots)
        other.bases = self._bases([*self.roots, *folders])
        other._listings = self._listings
        return other

    def listing(self, folder: str) -> Listing:
        if folder not in self._listings:
            try:
                self._listings[folder] = _list(folder)
            except OSError as error:
                raise ScanError(f"can't be listed: {error.strerror}", file=folder) from None
        return self._listings[folder]

    def spellings(self, path: str) -> list[str]:
        """`path` from each base that holds it; the base itself is ""."""
        inside = path + "/"
        return [path[len(prefix) :] for prefix in self.bases if inside.startswith(prefix)]


def _list(folder: str) -> Listing:
    listing = Listing(set(), {}, set())
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_symlink() and not os.path.exists(entry.path):
                continue
            if entry.is_dir():
                listing.folders[entry.name] = entry.path
                if entry.is_symlink():
                    listing.folders[entry.name] = _without_loop(entry.path)
            elif entry.is_file():
                listing.files.add(entry.name)
                if entry.name.endswith((".so", ".pyd", ".pyc")):
                    listing.compiled.add(entry.name.partition(".")[0])
    return listing


def _without_loop(link: str) -> str:
    """The folder above a link that it leads back to, or else the link. A loop gives files endlessly many paths."""
    folder = link
    while folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
        if os.path.samefile(folder, link):
            return folder
    return link
