"""`manifest`: each listed file is as listed, and nothing that it covers is unlisted."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lanerunner.checks.common.base import Check, Evidence, Verdict, files_at_rest, options_from, unsearched_links
from lanerunner.checks.common.reads import Read, Use, input_or_output
from lanerunner.checks.common.rules import RUN_KEY, globs, path
from lanerunner.data.formats.decode import text_of
from lanerunner.data.formats.readers import format_of, parse
from lanerunner.data.views.show import joined
from lanerunner.data.views.view import read_whole
from lanerunner.errors import Mismatch, NoVerdict
from lanerunner.files import manifests
from lanerunner.files.blob import Blob, Document
from lanerunner.files.manifests import Listing
from lanerunner.files.places import Places
from lanerunner.model import Case


class Options(NamedTuple):
    file: str
    base: str | None = None
    covers: Sequence[str] = ()


def judge(case: Case[Options], evidence: Evidence) -> Verdict:
    spec, places = case.options, evidence.places
    [document] = evidence.documents()
    listings = _read(document)
    if not listings:
        raise NoVerdict(f"{document.name} lists no files")
    file = places.path(spec.file)
    base = os.path.dirname(file)
    if spec.base:
        base = places.path(spec.base)
    findings = list(manifests.unsafe(listings))
    if not findings:
        findings = [fault for listing in listings for fault in _faults(listing, base, evidence)]
        known = {file, *(os.path.normpath(f"{base}/{listing.path}") for listing in listings)}
        covered = places.glob(spec.covers)
        findings += [f"unlisted: {places.name(found)}" for found in covered.paths if found not in known]
        if covered.idle and not findings:
            raise NoVerdict(f"covers: nothing matches {', '.join(covered.idle)} (paths start at the project's root)")
    if findings:
        raise Mismatch(
            joined(findings, "fault"), f"restore the files; if the change is meant, write {document.name} again"
        )
    evidence.add_unchecked(*unsearched_links(spec.covers, places))
    return Verdict(details={"files": len(listings)})


def _read(document: Document) -> list[Listing]:
    data = read_whole(document)
    try:
        text = text_of(data, "surrogateescape")
        if format_of(document.name) == "yaml":
            return manifests.from_data(parse(data, "yaml"))
        if text.lstrip().startswith(("{", "[")):
            return manifests.from_data(parse(data, "json"))
        return manifests.from_sums(text)
    except ValueError as error:
        raise Mismatch(f"{document.name} is not a manifest: {error}") from None


def _faults(listing: Listing, base: str, evidence: Evidence) -> Iterator[str]:
    places = evidence.places
    file = os.path.normpath(f"{base}/{listing.path}")
    name = places.name(file)
    if not os.path.realpath(file).startswith(os.path.join(os.path.realpath(base), "")):
        yield f"escaping path: {name} is a link that leads out of {places.name(base)}"
        return
    document = evidence.file(file)
    if document is None:
        yield f"missing: {name}"
        return
    blob = document.blob
    if blob.sha256() != listing.sha256:
        yield f"changed: {name}: listed sha256 {listing.sha256[:12]}, now {blob.sha256()[:12]}"
    elif listing.size not in (None, blob.size):
        yield f"wrong size: {name}: listed {listing.size} bytes, now {blob.size}"


def reads(case: Case[Options], places: Places) -> Iterator[Read]:
    yield Read(Use.PRESENCE, globs=case.options.covers)
    file = places.path(case.options.file)
    if os.path.isfile(file):
        paths = [listing.path for listing in _read(Document(file, Blob(file)))]
        yield Read(input_or_output(case), paths, base=case.options.base or os.path.dirname(file))


CHECK: Check[Options] = Check(
    summary="Files are as their manifest lists them.",
    schema={
        **RUN_KEY,
        "file": path("The manifest.", required=True),
        "base": path("Where its paths start; default: its folder."),
        "covers": globs("Globs, from the root, of files that must be listed."),
    },
    parse=lambda spec: options_from(Options, spec),
    judge=judge,
    reads=reads,
    inputs=lambda case, places: files_at_rest(case.subject, places),
)
