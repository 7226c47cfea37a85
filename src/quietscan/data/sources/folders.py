"""Where each data set is: the user's own copy, or the download."""

from pathlib import Path

from quietscan.data.own import archives_in, leaves
from quietscan.data.sources.catalogue import CATALOGUE
from quietscan.data.sources.parts import DOWNLOADS, Part, is_whole, pending
from quietscan.errors import QuietscanError


def unpacked(key: str) -> tuple[Path, Path]:
    """The folder and the receipt for the user's archives of a cohort or a set of photographs."""
    return DOWNLOADS / "unpacked" / key, DOWNLOADS / "receipts" / "unpacked" / f"{key}.json"


def _not_fetched(folder: Path, key: str) -> QuietscanError:
    stage = "fetch-photos" if key in CATALOGUE and not CATALOGUE[key].cohort else f"fetch@{key}"
    return QuietscanError(
        f"{folder} is missing or incomplete: run `dvc repro --force --single-item {stage}`"
    )


def opened(key: str, path: Path) -> Path:
    """The folder to read for a user's path: itself, or what its archives hold."""
    if not archives_in(path):
        return path
    folder, receipt = unpacked(key)
    if not is_whole(folder, receipt):
        raise _not_fetched(folder, key)
    return folder


def require_fetched(wanted: list[Part]) -> None:
    for part in pending(wanted):
        raise _not_fetched(part.folder, CATALOGUE[part.set].cohort or part.set)


def folder_of(name: str, given: Path | None, wanted: list[Part]) -> Path | None:
    """The unpacked set. None if it is not given and none of its parts is wanted."""
    entry = CATALOGUE[name]
    if given:
        folder = opened(entry.cohort or name, given)
    elif wanted:
        require_fetched(wanted)
        folder = DOWNLOADS / name
    else:
        return None
    if entry.inside:
        return next((leaf for leaf, _ in leaves(folder) if leaf.name == entry.inside), folder)
    return folder
