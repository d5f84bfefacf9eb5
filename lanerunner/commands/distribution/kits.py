"""Kits: one lane as a small project with a manifest, packed into a folder or fetched from one."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from lanerunner.checks.case_files import lane_reads
from lanerunner.checks.common.reads import Use
from lanerunner.commands.distribution.download import Downloader, check_url
from lanerunner.data.formats.canonical import canonical
from lanerunner.data.formats.readers import parse
from lanerunner.data.views.show import clip
from lanerunner.engine.masking import ProjectSecrets
from lanerunner.errors import LanerunnerError, Refusal
from lanerunner.files import manifests
from lanerunner.files.blob import MAX_DIFFED, Blob
from lanerunner.files.disk import remove_tree
from lanerunner.files.globs import NEVER_MATCHED
from lanerunner.model import CONTRACTS_FOLDER, Lane, Project
from lanerunner.pins.golden_files import golden_paths
from lanerunner.pins.store import PinStore
from lanerunner.pins.variants import existing_stores
from lanerunner.spec.lanes import load_lanes
from lanerunner.spec.project import SPEC_NAMES, inside, lane_folders, with_variant
from lanerunner.spec.settings import portable_settings
from lanerunner.trees import git
from lanerunner.trees.copying import files_under
from lanerunner.units import show_size

MANIFEST = "manifest.json"
MAX_MANIFEST = 16 << 20
MAX_DEPTH = 100


@contextmanager
def _staged(target: Path) -> Iterator[Path]:
    """A folder that becomes `target` if all goes well. Otherwise nothing is left, not even a parent."""
    if os.path.lexists(target):
        raise LanerunnerError(f"{target} already exists; name a new folder")
    nearest = next(parent for parent in target.absolute().parents if parent.exists())
    staging = nearest / f".lanerunner-kit-{os.urandom(4).hex()}"
    staging.mkdir()
    try:
        yield staging
        target.parent.mkdir(parents=True, exist_ok=True)
        staging.rename(target)
    finally:
        remove_tree(staging)


def pack(project: Project, name: str, target: Path) -> tuple[int, list[str]]:
    """Packs a lane into a new folder.

    Returns the number of files, and those that stay behind because git ignores them or they hold a secret.
    """
    [lane] = load_lanes(project, [name])
    stores = existing_stores(project, name)
    for store in stores:
        if store.fault:
            raise store.fault
    if not stores:
        raise LanerunnerError(f"{name} has no pin to pack", project.advised("pin", name))
    candidates = _files_of(project, lane, stores)
    left_out = _ignored(project, lane, stores, candidates)
    left_out |= _with_secrets(project, lane, stores, [file for file in candidates if file not in left_out])
    files = [file for file in candidates if file not in left_out]
    with _staged(target) as kit:
        for file in files:
            _copy(project, file, kit)
        settings = portable_settings(project)
        if settings:
            (kit / "lanerunner.toml").write_bytes(settings.encode())
            files.append("lanerunner.toml")
        listings = [_listing(kit, file) for file in sorted(files)]
        (kit / MANIFEST).write_bytes(canonical({"version": 1, "lane": name, "files": listings}))
    return len(files), [file for file in candidates if file in left_out]


def _files_of(project: Project, lane: Lane, stores: list[PinStore]) -> list[str]:
    """The files of the lane's folder, the shared schemas, the pins and the goldens, from the root."""
    pins = [place for store in stores for place in (store.pin_file, store.folder, store.lane_file)]
    variants = [load_lanes(with_variant(project, variant), [lane.name])[0] for variant in lane.variants]
    goldens = [path for path in golden_paths(variants or [lane]) if not path.startswith("../")]
    parts = (lane.folder, CONTRACTS_FOLDER, *pins, *goldens, f"{project.results}/.gitattributes")
    files = list(dict.fromkeys(file for part in parts for file in files_under(project.root, part)))
    return _without_inner_lanes(project, lane, files)


def _copy(project: Project, file: str, kit: Path) -> None:
    """Copies a file into the kit; for a link, the file that it leads to."""
    source = Path(os.path.realpath(project.root / file))
    in_project = source.is_file() and source.is_relative_to(project.root)
    if not in_project or not NEVER_MATCHED.isdisjoint(source.relative_to(project.root).parts):
        raise LanerunnerError(f"{file} is a link that doesn't lead to a file of the project, and can't be packed")
    (kit / file).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, kit / file)


def _with_secrets(project: Project, lane: Lane, stores: list[PinStore], files: list[str]) -> set[str]:
    """The files that hold a secret or a needle. Needles that the lane's own spec or needle files publish are none."""
    paths = {str(project.root / file): file for file in files if (project.root / file).is_file()}
    needed = [lane.spec_file, lane.contract_file, *(store.pin_file for store in stores)]
    reaches = [reach for _, reach in lane_reads(project, lane, {Use.NEEDLES})]
    needle_files = [paths[path] for reach in reaches for path in reach.among(paths)]
    public = b"\n".join((project.root / file).read_bytes() for file in (*needed, *needle_files))
    sink = ProjectSecrets.of(project).sink_for_publishing(public)
    holders = {file for path, file in paths.items() if sink.holds_secret(Blob(path).head(MAX_DIFFED))}
    for file in needed:
        if file in holders:
            raise Refusal(f"{file} holds the value of a secret, and a kit needs that file", "take the secret out")
    return holders


def _without_inner_lanes(project: Project, lane: Lane, files: list[str]) -> list[str]:
    """Drops the files of the lanes inside this one's folder, but for the data that its own cases read."""
    inner = {folder for folder in lane_folders(project) if inside(folder, [lane.folder])}
    theirs = {f"{project.root}/{file}" for file in files if inside(file, inner)}
    data = [file for file in theirs if os.path.basename(file) not in SPEC_NAMES]
    theirs -= {file for _, reach in lane_reads(project, lane) for file in reach.among(data)}
    return [file for file in files if f"{project.root}/{file}" not in theirs]


def is_kit_of(project: Project, lane: Lane) -> bool:
    with suppress(OSError, ValueError):
        manifest = parse((project.root / MANIFEST).read_bytes(), "json")
        return type(manifest) is dict and manifest.get("lane") == lane.name
    return False


def _ignored(project: Project, lane: Lane, stores: list[PinStore], files: list[str]) -> set[str]:
    """The files that git ignores, and the links that lead to one. The pin's own files are packed all the same."""
    if not git.in_repository(project.root):
        return set()
    visible = {project.root / file for file in git.visible_files(project.root)}
    if not visible:  # the whole project is ignored; that says nothing of single files
        return set()
    needed = {lane.spec_file, lane.contract_file}
    for store in stores:
        needed |= {store.pin_file, store.lane_file, store.reference_file, *store.stored_files()}

    def hidden(file: Path) -> bool:
        ends = (file.parent.resolve() / file.name, Path(os.path.realpath(file)))
        return any(end.is_relative_to(project.root) and end.exists() and end not in visible for end in ends)

    return {file for file in files if file not in needed and hidden(project.root / file)}


def _listing(kit: Path, file: str) -> dict[str, object]:
    blob = Blob(str(kit / file))
    listing: dict[str, object] = {"path": file, "bytes": blob.size, "sha256": blob.sha256()}
    if (kit / file).stat().st_mode & stat.S_IXUSR:
        listing["executable"] = True
    return listing


def fetch(url: str, target: Path, *, max_bytes: int, seconds: float) -> int:
    """Downloads a kit into a new folder, and returns the number of its files.

    The digests catch a damaged or partial download. Trust rests on HTTPS.
    """
    base = check_url(url).removesuffix(f"/{MANIFEST}").rstrip("/")
    with _staged(target) as kit, Downloader(base, seconds) as downloader:
        downloader.save(f"{base}/{MANIFEST}", kit / MANIFEST, min(MAX_MANIFEST, max_bytes))
        listings, executable = _read_manifest(kit / MANIFEST)
        total = sum(listing.size or 0 for listing in listings)
        if total > max_bytes:
            raise Refusal(f"the kit is {show_size(total)}, over the cap of {show_size(max_bytes)} (see --max-bytes)")
        for path, digest, size in listings:
            downloader.save(f"{base}/{quote(os.fsencode(path))}", kit / path, size or 0)
            blob = Blob(str(kit / path))
            if (blob.size, blob.sha256()) != (size, digest):
                raise Refusal(
                    f"{path} is not what the manifest lists: {blob.size:,} bytes with sha256 {blob.sha256()[:12]}, "
                    f"listed {size:,} with {digest[:12]}",
                    "fetch it again, or ask its publisher to pack it again",
                )
            if path in executable:
                (kit / path).chmod(0o755)
    return len(listings)


def _plain(path: str) -> bool:
    """Whether a kit may hold this path. A file in a tool's folder could run code unseen by whoever reads the kit."""
    parts = path.lower().split("/")
    return "\\" not in path and len(parts) <= MAX_DEPTH and NEVER_MATCHED.isdisjoint(parts)


def _read_manifest(file: Path) -> tuple[list[manifests.Listing], set[str]]:
    try:
        data = parse(file.read_bytes(), "json")
        listings = manifests.from_data(data)
        if not listings or any(listing.size is None for listing in listings):
            raise ValueError("it must list files, each with its `bytes`")
    except ValueError as error:
        raise Refusal(f"{MANIFEST} is not a kit's manifest: {error}") from None
    faults = list(manifests.unsafe([manifests.Listing(MANIFEST, ""), *listings]))
    faults += [f"unsafe path: {clip(listing.path)}" for listing in listings if not _plain(listing.path)]
    if faults:
        raise Refusal(f"{MANIFEST} is refused: {faults[0]}")
    return listings, {entry["path"] for entry in data["files"] if entry.get("executable") is True}
