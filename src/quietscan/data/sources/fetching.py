"""Bringing data sets here. A part counts only once it is verified and moved into its place."""

import json
import logging
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import replace
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any

from quietscan.data.sources.arrivals import Arrival, arrive
from quietscan.data.sources.catalogue import CATALOGUE
from quietscan.data.sources.folders import unpacked
from quietscan.data.sources.parts import (
    AT_ONCE,
    DOWNLOADS,
    RAW_AT_ONCE,
    Copy,
    Part,
    contents,
    is_finished,
    is_whole,
    visible_files,
)
from quietscan.data.sources.retrying import Retrier
from quietscan.data.sources.settings import Source
from quietscan.errors import QuietscanError
from quietscan.files import combined_digest, digest, same_digest, write_atomically
from quietscan.io.archives import Damaged, Unfit, unpack
from quietscan.progress import progress

log = logging.getLogger(__name__)
NOT_STARTED = f"not started, since the raw files of {RAW_AT_ONCE} failed series are on the disk"


def _finish(fresh: Path, folder: Path, receipt: Path, facts: dict[str, Any]) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    for parent in (folder.parent, receipt.parent):
        parent.mkdir(parents=True, exist_ok=True)
    # Neither counts without the other, and in this order a kill between them loses no download.
    write_atomically(receipt, json.dumps(facts | contents(fresh)).encode())
    fresh.replace(folder)


def _refuse_change(part: Part, facts: dict[str, Any]) -> None:
    """Where no checksum is published, the first download's hash takes its place."""
    if facts["checked"] or not part.receipt.exists():
        return
    before = json.loads(part.receipt.read_bytes())
    same_request = all(before.get(key) == facts.get(key) for key in ("from", "checked", "via"))
    if same_request and before["unpacked"] != facts["unpacked"]:
        shutil.rmtree(part.scratch)  # or the next run would not ask the server again
        raise QuietscanError(
            f"it differs from what was downloaded before: its files have {facts['unpacked']}, not "
            f"{before['unpacked']}. Name a true copy in scales.<scale>.sources.{part.set}"
            f".addresses, or delete {part.receipt} to accept the new files"
        )


def _hash_of(folder: Path) -> str:
    return f"sha256:{combined_digest(*visible_files(folder))}"


def _is_intact(part: Part) -> bool:
    if not is_finished(part):
        return False
    return json.loads(part.receipt.read_bytes())["unpacked"] == _hash_of(part.folder)


def _arrival(part: Part, source: Source, retrier: Retrier) -> Arrival:
    if part.rebinning and is_finished(raw := replace(part, rebinning=None)):
        return Arrival(raw.folder, part.copies[0], None)  # which an earlier release kept
    damaged: list[tuple[Copy, str]] = []
    return retrier.first(
        part.label, part.copies, lambda copy: arrive(part, copy, source, damaged), source.tries
    )


def _fetch_part(part: Part, source: Source, retrier: Retrier) -> None:
    arrival = _arrival(part, source, retrier)
    fresh, copy = arrival.folder, arrival.copy
    facts: dict[str, Any] = {"from": copy.remote, "checked": copy.checksum}
    facts |= {"download": arrival.checksum} | ({"via": copy.address.via} if part.pin else {})
    if part.rebinning:
        from quietscan.data.sources.rebinned import write_rebinned  # loads PyTorch and Numba

        fresh = part.scratch / "rebinned"
        write_rebinned(arrival.folder, part, fresh)
        facts["rebinning"] = part.rebinning.facts
    facts["unpacked"] = _hash_of(fresh)
    if not part.rebinning:  # whose last digits depend on the processor
        _refuse_change(part, facts)
    _finish(fresh, part.folder, part.receipt, facts)
    shutil.rmtree(part.scratch)


def _tell_of_other_rebinnings(missing: list[Part]) -> None:
    """Once for each folder of slices that other settings made of the series to be fetched."""
    others = {}
    for part in missing:
        for receipt in (DOWNLOADS / "receipts" / part.place.parent).glob(f"*/{part.name}.json"):
            if part.rebinning and receipt != part.receipt:
                old, new = json.loads(receipt.read_bytes())["rebinning"], part.rebinning.facts
                changed = sorted(key for key in old | new if old.get(key) != new.get(key))
                others[DOWNLOADS / part.place.parent / receipt.parents[1].name] = changed
    for folder, changed in others.items():
        log.warning(
            "The slices in %s were rebinned with other %s, so their raw files are needed again. "
            "They stay, in case you go back; delete that folder if you will not.",
            folder,
            ", ".join(changed),
        )


def _in_parallel(
    missing: list[Part], workers: int, sources: Mapping[str, Source], retrier: Retrier
) -> Iterator[tuple[Part, str]]:
    """The parts that failed, each with its reason."""
    keeping: list[Part] = []

    def work(part: Part) -> tuple[Part, str]:
        if len(keeping) >= RAW_AT_ONCE:  # or a fault in every series would fill the disk
            return part, NOT_STARTED
        try:
            _fetch_part(part, sources[part.set], retrier)
        except QuietscanError as error:
            if part.rebinning and contents(part.scratch)["bytes"]:
                keeping.append(part)
            return part, str(error)
        return part, ""

    # Unlike an executor's, these threads do not hold up Ctrl-C.
    with ThreadPool(workers) as pool:
        ended = progress(pool.imap_unordered(work, missing), "downloading", len(missing))
        yield from ((part, reason) for part, reason in ended if reason)


def fetch(wanted: list[Part], sources: Mapping[str, Source]) -> dict[Part, str]:
    """Get the parts that are missing, or no longer have their recorded hash.

    One that fails stops no other. Those that failed are returned, each with its reason.
    """
    missing = [part for part in wanted if not _is_intact(part)]
    for entry in dict.fromkeys(CATALOGUE[part.set] for part in missing):
        log.warning("Downloading %s (terms: %s)", entry.title, entry.terms)
    raw = [part for part in missing if part.rebinning]
    _tell_of_other_rebinnings(raw)
    retrier = Retrier()
    failed = dict(_in_parallel([p for p in missing if not p.rebinning], AT_ONCE, sources, retrier))
    failed |= _in_parallel(raw, RAW_AT_ONCE, sources, retrier)
    # Left by a run that was killed as it finished a part, or by a part that is no longer wanted.
    for name in {part.set for part in wanted} - {part.set for part in failed}:
        shutil.rmtree(DOWNLOADS / "partial" / name, ignore_errors=True)
    return {part: failed[part] for part in wanted if part in failed}


def unpack_given(key: str, archives: list[Path], password: str | None = None) -> None:
    """Unpack a user's archives, which stay as they are, unless that has been done."""
    folder, receipt = unpacked(key)
    facts = {"archives": digest(*archives)}
    before = json.loads(receipt.read_bytes()) if is_whole(folder, receipt) else {}
    if same_digest(before.get("archives"), facts["archives"]):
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
