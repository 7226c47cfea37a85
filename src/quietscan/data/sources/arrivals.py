"""One try at getting a part's files from one address, verified."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import pydicom
from PIL import Image

from quietscan.data.own import ARCHIVES
from quietscan.data.sources import box, hub, idc, tcia
from quietscan.data.sources.catalogue import CATALOGUE
from quietscan.data.sources.parts import Copy, Part, contents, short_hash, visible_files
from quietscan.data.sources.settings import Source
from quietscan.data.sources.transfer import Fault, Refusal, Remote, checksum_of, download
from quietscan.io.archives import Damaged, Unfit, unpack

KEPT = {
    "box": (".ima", ".dcm"),
    "tcia": (".dcm",),
    "files": (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp"),
}
MOST_DAMAGED = 3  # whole downloads from one address


@dataclass(frozen=True)
class Arrival:
    """A folder of verified files. `checksum` is of the archive that held them, if one did."""

    folder: Path
    copy: Copy
    checksum: str | None


def from_bucket(part: Part, copy: Copy) -> bool:
    return bool(part.pin) and copy.address.via == "idc"


def located(part: Part, copy: Copy, source: Source) -> Remote:
    """Where the copy's one file is."""
    base, route = copy.address.url.rstrip("/"), CATALOGUE[part.set].route
    if copy.address.on_hub:
        return hub.find(base, copy.remote, source)
    if route == "box":
        return Remote(box.archive_url(base, source, copy.remote))
    return Remote(tcia.series_url(base, copy.remote) if part.pin else f"{base}/{copy.remote}")


def _transfer(part: Part, copy: Copy, source: Source, target: Path) -> str | None:
    """Returns the checksum that the server states, if it does."""
    if part.pin and not part.rebinning:  # tcia-utils would hold 9 GB of projections in memory
        tcia.download_series(copy.address.url.rstrip("/"), copy.remote, target, source)
        return None
    remote = located(part, copy, source)
    download(remote, target, source, part.label)
    return remote.checksum


def _name_by_instance(folder: Path, uid: str) -> None:
    """Each service names a series' files in its own way, so they take their own UIDs."""
    tags, named = ["SeriesInstanceUID", "SOPInstanceUID"], {}
    files = visible_files(folder)
    for file in files:
        try:
            header = pydicom.dcmread(file, stop_before_pixels=True, specific_tags=tags)  # type: ignore[arg-type]
        except Exception:  # parsers fail on damaged bytes in any number of ways
            break
        instance = str(header.get(tags[1]))
        if header.get(tags[0]) == uid and re.fullmatch(r"\d[\d.]*", instance):
            named[instance] = file
    if len(named) != len(files):
        raise Damaged(f"its files are not those of series {uid}")
    for instance, file in named.items():
        file.replace(folder / f"{instance}.dcm")


def _open(part: Part, copy: Copy, file: Path, folder: Path) -> None:
    """Put the contents of the downloaded `file` in `folder`, or say what is wrong with them."""
    entry = CATALOGUE[part.set]

    def keep(path: PurePosixPath) -> bool:
        if entry.names:
            return bool(re.fullmatch(entry.names, path.name))
        clean = entry.inside is None or entry.inside in path.parts
        return clean and path.suffix.lower() in KEPT[entry.route]

    if entry.route == "files" and not part.name.endswith(ARCHIVES):
        try:
            with Image.open(file) as image:
                image.verify()
        except (OSError, SyntaxError):
            raise Damaged("it is cut short or no image") from None
        folder.mkdir()
        shutil.copy(file, folder / part.name)
    else:
        unpack(file, folder, keep, entry.password)
    if entry.names and entry.inside:  # in one place, wherever this copy had them
        (folder / entry.inside).mkdir(exist_ok=True)
        for image_file in visible_files(folder):
            image_file.replace(folder / entry.inside / image_file.name)
    if not (files := contents(folder)["files"]) or copy.files not in (None, files):
        count = f"it holds {files} images, not {copy.files or 'one or more'}"
        if part.pin:  # whose archives are packed anew for each request
            raise Damaged(count)
        raise Unfit(
            f"{count}; to accept it, give its checksum in "
            f"scales.<scale>.sources.{part.set}.checksums"
        )


def _verify(file: Path, sha256: str, *expected: str | None) -> None:
    for checksum in filter(None, expected):
        found = sha256 if checksum.startswith("sha256") else checksum_of(file, "md5")
        if found != checksum:
            raise Damaged(f"its checksum is {found}, not {checksum}")


def arrive(part: Part, copy: Copy, source: Source, damaged: list[tuple[Copy, str]]) -> Arrival:
    """Raises Fault or Refusal. `damaged` gathers the part's bad downloads, from try to try."""
    work = part.scratch / short_hash([copy.address.url, copy.remote])
    file, folder, checksum = work / "download", work / "files", None
    work.mkdir(parents=True, exist_ok=True)
    try:
        if part.pin and from_bucket(part, copy):
            idc.download_series(copy.address.url.rstrip("/"), part.pin, folder, source)
        else:
            stated = None if file.exists() else _transfer(part, copy, source, file)
            _verify(file, checksum := checksum_of(file), copy.checksum, stated)
            shutil.rmtree(folder, ignore_errors=True)
            _open(part, copy, file, folder)
        if part.pin and not part.rebinning:  # the rebinning reads the projections' headers
            _name_by_instance(folder, part.pin.uid)
    except Unfit as fault:
        shutil.rmtree(folder, ignore_errors=True)
        raise Refusal(f"{fault} (the download is kept as {file})") from None
    except Damaged as fault:
        shutil.rmtree(work)
        before = [bad for own, bad in damaged if own == copy]
        damaged.append((copy, checksum or ""))
        # The same bytes twice are the server's, and not a fault on the way.
        hopeless = (checksum or "") in before or len(before) + 1 >= MOST_DAMAGED
        raise (Refusal if hopeless else Fault)(str(fault)) from None
    return Arrival(folder, copy, checksum)
