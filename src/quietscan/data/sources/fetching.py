"""Bringing a data set here. A part counts only once it is verified and moved into its place."""

import json
import logging
import shutil
from pathlib import Path, PurePosixPath
from typing import Any

from PIL import Image

from quietscan.data.own import ARCHIVES
from quietscan.data.sources import box, tcia
from quietscan.data.sources.catalogue import CATALOGUE
from quietscan.data.sources.folders import unpacked
from quietscan.data.sources.parts import Part, contents, is_whole, parts, pending, visible_files
from quietscan.data.sources.settings import Source
from quietscan.data.sources.transfer import Fault, Refusal, checksum_of, download, retried
from quietscan.errors import QuietscanError
from quietscan.files import digest, write_atomically
from quietscan.io.archives import Damaged, Unfit, unpack
from quietscan.progress import progress

log = logging.getLogger(__name__)
KEPT = {
    "box": (".ima", ".dcm"),
    "tcia": (".dcm",),
    "files": (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp"),
}


def _transfer(part: Part, source: Source, target: Path) -> None:
    entry = CATALOGUE[part.set]
    address = (source.mirror or entry.address).rstrip("/")
    if entry.route == "box":
        url = box.archive_url(address, source, part.remote)
    elif entry.route == "files":
        url = f"{address}/{part.remote}"
    elif part.name.endswith("projections"):  # up to 9 GB, which tcia-utils would hold in memory
        url = tcia.series_url(address, part.remote)
    else:
        return tcia.download_series(address, part.remote, target, source)
    download(url, target, source, part.label)


def _open(part: Part, file: Path, folder: Path) -> None:
    """Put the contents of the downloaded `file` in `folder`, or say what is wrong with them."""
    entry = CATALOGUE[part.set]

    def keep(path: PurePosixPath) -> bool:
        clean = entry.inside is None or entry.inside in path.parts
        return clean and path.suffix.lower() in KEPT[entry.route]

    if part.checksum and (found := checksum_of(file, part.checksum.split(":")[0])) != part.checksum:
        raise Damaged(f"its checksum is {found}, not {part.checksum}")
    if entry.route == "files" and not part.remote.endswith(ARCHIVES):
        try:
            with Image.open(file) as image:
                image.verify()
        except (OSError, SyntaxError):
            raise Damaged("it is cut short or no image") from None
        folder.mkdir()
        shutil.copy(file, folder / part.remote)
    else:
        unpack(file, folder, keep, entry.password)
    if not (files := contents(folder)["files"]) or part.files not in (None, files):
        count = f"it holds {files} images, not {part.files or 'one or more'}"
        if entry.route == "tcia":  # whose archives are small, and packed anew for each request
            raise Damaged(count)
        raise Unfit(f"{count}; to accept it, give its checksum in sources.{part.set}.checksums")
    if entry.route == "tcia" and not tcia.holds_series(folder, part.remote):
        raise Damaged(f"its files are not those of series {part.remote}")


def _finish(fresh: Path, folder: Path, receipt: Path, facts: dict[str, Any]) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    for parent in (folder.parent, receipt.parent):
        parent.mkdir(parents=True, exist_ok=True)
    # Neither counts without the other, and in this order a kill between them loses no download.
    write_atomically(receipt, json.dumps(facts | contents(fresh)).encode())
    fresh.replace(folder)


def _refuse_change(part: Part, facts: dict[str, Any]) -> None:
    """Where no checksum is published, the first download's hash takes its place."""
    if part.checksum or not part.receipt.exists():
        return
    before = json.loads(part.receipt.read_bytes())
    same_request = all(before[key] == facts[key] for key in ("from", "checked"))
    if same_request and before["unpacked"] != facts["unpacked"]:
        shutil.rmtree(part.scratch)  # or the next run would not ask the server again
        raise QuietscanError(
            f"{part.label} differs from what was downloaded before: its files have "
            f"{facts['unpacked']}, not {before['unpacked']}. Set sources.{part.set}.mirror to a "
            f"true copy, or delete {part.receipt} to accept the new files"
        )


def _altered(part: Part) -> bool:
    return json.loads(part.receipt.read_bytes())["unpacked"] != _hash_of(part.folder)


def _hash_of(folder: Path) -> str:
    return f"sha256:{digest(*visible_files(folder))}"


def fetch_part(part: Part, source: Source) -> None:
    file, fresh = part.scratch / "download", part.scratch / "unpacked"
    part.scratch.mkdir(parents=True, exist_ok=True)
    bad: set[str] = set()

    def attempt() -> str:
        if not file.exists():
            _transfer(part, source, file)
        checksum = checksum_of(file)
        shutil.rmtree(fresh, ignore_errors=True)
        try:
            _open(part, file, fresh)
        except Unfit as fault:
            raise Refusal(f"{fault} (the download is kept as {file})") from None
        except Damaged as fault:
            file.unlink()
            kind = Refusal if checksum in bad else Fault  # the same bytes twice are the server's
            bad.add(checksum)
            raise kind(str(fault)) from None
        return checksum

    cohort = CATALOGUE[part.set].cohort
    advice = f"Run again to go on from here, set sources.{part.set}.mirror, or name a copy in " + (
        f"scans.{cohort}" if cohort else f"datasets.{part.set}"
    )
    checksum = retried(part.label, attempt, source, advice)
    facts = {"from": part.remote, "download": checksum, "checked": part.checksum}
    facts["unpacked"] = _hash_of(fresh)
    _refuse_change(part, facts)
    _finish(fresh, part.folder, part.receipt, facts)
    shutil.rmtree(part.scratch)


def fetch(name: str, source: Source) -> None:
    """Download and unpack what is missing of a set, or no longer has its recorded hash."""
    missing = pending(name, source)
    missing += [part for part in parts(name, source) if part not in missing and _altered(part)]
    if missing:
        entry = CATALOGUE[name]
        log.warning("Downloading %s (terms: %s)", entry.title, entry.terms)
    for part in progress(missing, CATALOGUE[name].title, len(missing)):
        fetch_part(part, source)
    for part in parts(name, source):  # left by a run that was killed as it finished them
        shutil.rmtree(part.scratch, ignore_errors=True)


def unpack_given(key: str, archives: list[Path], password: str | None = None) -> None:
    """Unpack a user's archives, which stay as they are, unless that has been done."""
    folder, receipt = unpacked(key)
    facts = {"archives": digest(*archives)}
    if is_whole(folder, receipt) and facts.items() <= json.loads(receipt.read_bytes()).items():
        return
    fresh = folder.with_name(f".{key}.partial")
    shutil.rmtree(fresh, ignore_errors=True)
    for number, archive in enumerate(archives, 1):
        try:
            unpack(archive, fresh / archive.name, password=password)
        except (Damaged, Unfit) as fault:
            shutil.rmtree(fresh)
            raise QuietscanError(
                f"cannot unpack archive {number} of {len(archives)} given for {key}: {fault}; "
                "replace it, or unpack it yourself and name the folder"
            ) from None
    # A folder that wraps all else is no patient, and its name must not reach a log.
    inner = fresh
    while len(inside := list(inner.iterdir())) == 1 and inside[0].is_dir():
        inner = inside[0]
    _finish(inner, folder, receipt, facts)
    shutil.rmtree(fresh, ignore_errors=True)
