"""Where each data set is: the user's own copy, or the download."""

from pathlib import Path

from quietscan.data.layout import Layout
from quietscan.data.own import archives_in, given_path, leaves
from quietscan.data.sources.catalogue import CATALOGUE
from quietscan.data.sources.parts import DOWNLOADS, is_whole, pending
from quietscan.data.sources.settings import Source, source
from quietscan.errors import QuietscanError

__all__ = ["Source", "given", "is_own", "locate", "opened", "source", "unpacked"]


def given(name: str) -> Path | None:
    """The folder or archive that the user gave in the set's place."""
    cohort = CATALOGUE[name].cohort
    return given_path("scans", cohort) if cohort else given_path("datasets", name)


def is_own(layout: Layout, name: str) -> bool:
    return given(name) is not None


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


def locate(layout: Layout, name: str) -> Path | None:
    """The unpacked set. None if the scale does not use it, or if it is gated and absent."""
    entry = CATALOGUE[name]
    if own := given(name):
        folder = opened(entry.cohort or name, own)
    elif (settings := source(layout, name)) and entry.route != "gated":
        folder = DOWNLOADS / name
        if missing := pending(name, settings):
            raise _not_fetched(missing[0].folder, entry.cohort or name)
    else:
        return None
    if entry.inside:
        return next((leaf for leaf, _ in leaves(folder) if leaf.name == entry.inside), folder)
    return folder
