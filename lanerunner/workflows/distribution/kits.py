"""Kits: one lane as a small project with a manifest, packed into a folder or fetched from one."""

import os
import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from lanerunner.errors import LanerunnerError, Refusal
from lanerunner.files import manifests
from lanerunner.files.blob import Blob
from lanerunner.files.globs import NEVER_MATCHED
from lanerunner.files.scratch import remove_tree
from lanerunner.formats.canonical import canonical
from lanerunner.formats.registry import parse
from lanerunner.model import CONTRACTS_FOLDER, Lane, Project
from lanerunner.pins.store import PinStore
from lanerunner.pins.variants import existing_stores
from lanerunner.spec.lanes import load_lanes
from lanerunner.spec.project import SPEC_NAMES, inside, lane_folders
from lanerunner.spec.settings import portable_settings
from lanerunner.units import show_size
from lanerunner.vcs import git
from lanerunner.vcs.trees import files_under
from lanerunner.views.show import clip
from lanerunner.workflows.distribution.download import Downloader, check_url
from lanerunner.workflows.reads import reads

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
    """Returns the number of files, and those that stay behind because git ignores them: local secrets lie there."""
    [lane], stores = load_lanes(project, [name]), existing_stores(project, name)
    if fault := next((store.fault for store in stores if store.fault), None):
        raise fault
    if not stores:
        raise LanerunnerError(f"{name} has no pin to pack\nnext: lanerunner pin {shlex.quote(name)}")
    pins = [place for store in stores for place in (store.pin_file, store.folder, store.lane_file)]
    parts = (lane.folder, CONTRACTS_FOLDER, *pins, f"{project.results}/.gitattributes")
    found = list(dict.fromkeys(file for part in parts for file in files_under(project.root, part)))
    found = _without_inner_lanes(project, lane, found)
    ignored = _ignored(project, lane, stores, found)
    files = [file for file in found if file not in ignored]
    with _staged(target) as kit:
        for file in files:
            source = Path(os.path.realpath(project.root / file))
            ours = source.is_relative_to(project.root) and NEVER_MATCHED.isdisjoint(
                source.relative_to(project.root).parts
            )
            if not ours or not source.is_file():
                raise LanerunnerError(
                    f"{file} is a link that doesn't lead to a file of the project, and can't be packed"
                )
            (kit / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, kit / file)
        if settings := portable_settings(project):
            (kit / "lanerunner.toml").write_bytes(settings.encode())
            files.append("lanerunner.toml")
        listings = [_listing(kit, file) for file in sorted(files)]
        (kit / MANIFEST).write_bytes(canonical({"version": 1, "lane": name, "files": listings}))
    return len(files), [file for file in found if file in ignored]


def _without_inner_lanes(project: Project, lane: Lane, files: list[str]) -> list[str]:
    """Of a lane inside this one's folder, only the data that this one's cases name is packed."""
    inner = {folder for folder in lane_folders(project) if inside(folder, [lane.folder])}
    theirs = {f"{project.root}/{file}" for file in files if inside(file, inner)}
    data = [file for file in theirs if os.path.basename(file) not in SPEC_NAMES]
    theirs -= {file for _, reach in reads(project, lane) for file in reach.among(data)}
    return [file for file in files if f"{project.root}/{file}" not in theirs]


def is_kit_of(project: Project, lane: Lane) -> bool:
    with suppress(OSError, ValueError):
        manifest = parse((project.root / MANIFEST).read_bytes(), "json")
        return type(manifest) is dict and manifest.get("lane") == lane.name
    return False


def _ignored(project: Project, lane: Lane, stores: list[PinStore], files: list[str]) -> set[str]:
    """The files that git ignores, and the links that lead to one. The pin's own files are packed all the same."""
    try:
        visible = {project.root / file for file in git.visible_files(project.root)}
    except git.GitError:
        if (git.top_of(project.root) / ".git").exists():
            raise
        return set()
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
    executable = {"executable": True} if (kit / file).stat().st_mode & 0o100 else {}
    return {"path": file, "bytes": blob.size, "sha256": blob.sha256(), **executable}


def fetch(url: str, target: Path, *, max_bytes: int, seconds: float) -> int:
    """Returns the number of files. The digests catch a damaged or partial download; trust rests on HTTPS."""
    base = check_url(url).removesuffix(f"/{MANIFEST}").rstrip("/")
    with _staged(target) as kit, Downloader(base, seconds) as downloader:
        downloader.save(f"{base}/{MANIFEST}", kit / MANIFEST, min(MAX_MANIFEST, max_bytes))
        listings, executable = _read_manifest(kit / MANIFEST)
        if (total := sum(listing.size or 0 for listing in listings)) > max_bytes:
            raise Refusal(f"the kit is {show_size(total)}, over the cap of {show_size(max_bytes)} (see --max-bytes)")
        for path, digest, size in listings:
            downloader.save(f"{base}/{quote(os.fsencode(path))}", kit / path, size or 0)
            blob = Blob(str(kit / path))
            if (blob.size, blob.sha256()) != (size, digest):
                raise Refusal(
                    f"{path} is not what the manifest lists: {blob.size:,} bytes with sha256 {blob.sha256()[:12]}, "
                    f"listed {size:,} with {digest[:12]}\nnext: fetch it again, or ask its publisher to pack it again"
                )
            if path in executable:
                (kit / path).chmod(0o755)
    return len(listings)


def _plain(path: str) -> bool:
    """A file in a tool's folder could run code, or vouch for a spec, unseen by whoever reads the kit."""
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
