"""The small files beside an image that place it on the map or say more about its bands."""

import glob
import os
import shutil
from pathlib import Path
from xml.dom import minidom
from xml.parsers.expat import ExpatError

from quietscan.errors import QuietscanError

# These follow the image's whole name. GDAL's metadata, a mask, and overviews.
METADATA, MASK, OVERVIEWS = ".aux.xml", ".msk", ".ovr"
# These replace its extension, so other files may share them. World file, CRS, MapInfo and RPCs.
SHARED = (".wld", ".prj", ".tab", ".rpb", ".rpc", "_rpc.txt", ".imd")
TIFF_MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def _names(image: Path) -> dict[str, tuple[str, str]]:
    """The start and the ending of each kind's name."""
    extension = image.suffix.lower()
    names = {ending: (image.name, ending) for ending in (METADATA, MASK, OVERVIEWS)}
    names["world"] = image.stem, f"{extension[:2]}{extension[-1:]}w"
    names["long world"] = image.stem, f"{extension}w"
    return names | {ending: (image.stem, ending) for ending in SHARED}


def path_of(image: Path, kind: str) -> Path:
    return image.with_name("".join(_names(image)[kind]))


def find(image: Path) -> dict[str, Path]:
    """Those that exist, by their kind."""
    paths = (
        (kind, image.with_name(start + spelling))
        for kind, (start, ending) in _names(image).items()
        for spelling in (ending.upper(), ending[:-3].upper() + ending[-3:], ending)
    )
    return {kind: path for kind, path in paths if os.path.isfile(path)}  # noqa: PTH113 (long names)


def is_tiff(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) in TIFF_MAGIC


def copy_placement(source: Path, target: Path) -> None:
    """Copy the files that say nothing of the pixels' values."""
    for kind, path in find(source).items():
        if kind not in (METADATA, MASK, OVERVIEWS):
            shutil.copyfile(path, path_of(target, kind))


def copy_metadata(source: Path, target: Path, without: tuple[str, ...] = ()) -> None:
    """Copy GDAL's metadata, less the old pixels' statistics and any pointer to overviews.

    `without` names further XML elements to leave out.
    """
    if not (path := find(source).get(METADATA)) or not path.stat().st_size:
        return
    try:
        document = minidom.parseString(path.read_bytes())
    except ExpatError as error:
        raise QuietscanError(
            f"its {METADATA} file is damaged ({error}): repair or delete that file"
        ) from None
    for node in document.getElementsByTagName("*"):
        if node.parentNode and (
            node.tagName in ("Histograms", *without)
            or node.getAttribute("domain").upper() == "OVERVIEWS"
            or node.getAttribute("key").startswith("STATISTICS_")
        ):
            node.parentNode.removeChild(node)
    text = document.documentElement.toxml()  # type: ignore[union-attr]
    path_of(target, METADATA).write_text(text, encoding="utf-8")


def displaced(source: Path, target: Path) -> list[Path]:
    """What lies beside `target` and has to go when a copy of `source` takes that name."""
    if not (present := find(target)):
        return []
    namesakes = set(target.parent.glob(f"{glob.escape(target.stem)}.*"))
    shared = any(
        path != target and path.suffix.lower() not in (".xml", *SHARED)
        for path in namesakes - set(present.values())
    )
    coming = find(source)
    return [p for kind, p in present.items() if kind in coming or not (shared and kind in SHARED)]


def move(source: Path, target: Path) -> None:
    """Rename an image and its side files."""
    for kind, path in find(source).items():
        path.replace(path_of(target, kind))
    source.replace(target)
