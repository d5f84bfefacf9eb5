"""Makes a control's edit in a copy of the project."""

from pathlib import Path

from lanerunner.errors import NoVerdict, explain
from lanerunner.files.places import Places
from lanerunner.lane import Edit


def apply_edit(edit: Edit, places: Places) -> None:
    """A link is replaced and never written through: it may lead out of the copy."""
    file = Path(places.path(edit.file))
    name = places.name(str(file))
    if not file.parent.resolve().is_relative_to(places.root):
        raise NoVerdict(f"the edit's file {edit.file} is outside the project")
    try:
        old = None if edit.write is not None and not file.exists() else file.read_bytes()
        new = _edited(edit, old or b"")
        if new == old:
            raise NoVerdict(f"the edit {'changes' if edit.replace is None else 'matches'} nothing in {name}")
        mode = None if old is None else file.stat().st_mode
        if file.is_symlink() or old is not None:
            file.unlink()
        if new is not None:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(new)
            if mode is not None:
                file.chmod(mode)
    except OSError as error:
        raise NoVerdict(f"the edit matches nothing: {explain(error, name)}") from None


def _edited(edit: Edit, old: bytes) -> bytes | None:
    def saved(text: str) -> bytes:
        return text.replace("\n", "\r\n" if b"\r\n" in old else "\n").encode()

    if edit.replace is not None:
        return old.replace(saved(edit.replace), saved(edit.replacement))
    if edit.append is not None:
        return old + saved(edit.append)
    return None if edit.write is None else edit.write.encode()
