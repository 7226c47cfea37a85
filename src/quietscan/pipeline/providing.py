"""Making data sets ready to read, and the record of what was got."""

import hashlib
import json
import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from quietscan.data.own import archives_in, files_in, refuse_linked_folders, require_private
from quietscan.data.sources.parts import Part
from quietscan.errors import QuietscanError
from quietscan.files import combined_digest
from quietscan.pipeline import params
from quietscan.pipeline.data_sets import Need

log = logging.getLogger(__name__)


def _fingerprint(path: Path) -> str:
    """Changes with any file's content or name, and gives away neither."""
    try:
        files = {f.relative_to(path).as_posix(): combined_digest(f) for f in files_in(path)}
    except OSError as error:
        raise QuietscanError(f"cannot read a file in {path} ({error.strerror})") from None
    return hashlib.sha256(repr(files).encode()).hexdigest()


def _open_given(need: Need, path: Path) -> dict[str, Any]:
    require_private(f"{need.section}.{need.key}", need.layout)
    refuse_linked_folders(f"{need.section}.{need.key}", path)
    if archives := archives_in(path):
        # Imported here: most runs download and unpack nothing, and should start quickly.
        from quietscan.data.sources.fetching import unpack_given

        unpack_given(need.key, archives, need.entry.password if need.entry else None)
    # `prepare` depends on a cohort's folder itself, which need not be read twice.
    return {"state": "given"} | (
        {"sha256": _fingerprint(path)} if need.section == "datasets" else {}
    )


def _record(need: Need) -> dict[str, Any]:
    if need.source and need.entry and need.entry.route == "gated":
        log.warning("%s", need.entry.missing)
        return {"state": "missing"}
    receipts = {part.name: json.loads(part.receipt.read_bytes()) for part in need.parts}
    return {"state": "downloaded", "parts": receipts} if receipts else {"state": "not used"}


def _only_tested_on(need: Need, target: str) -> bool:
    if need.section != "datasets":
        return False
    return set(params.read(f"photos.{target}.sets.{need.key}.shares", dict, {})) <= {"test"}


def _complaint(need: Need, target: str, failed: Mapping[Part, str]) -> Iterator[str]:
    """The set's parts that failed, by reason, and what can be done."""
    own = [part for part in need.parts if part in failed]
    if not (own and need.entry):
        return
    names = defaultdict(list)
    for part in own:
        names[failed[part]].append(part.name)
    yield from (f"{need.entry.title} {', '.join(group)}: {why}" for why, group in names.items())
    entry = f"scales.{need.layout.scale}.sources.{need.name}"
    yield f"  Give other `addresses` in {entry}, or name a copy in {need.section}.{need.key}."
    if _only_tested_on(need, target):
        yield f"  It is only tested on. To go on without its scores, delete {entry}."
    if any(part.rebinning for part in own):
        yield f"  For another patient's projections, list this one in {entry}.leave_out."


def provide(needs: list[Need], target: str) -> dict[str, dict[str, Any]]:
    """Make the sets ready to read. Returns what later stages and auditors should know of each."""
    given = {need.key: _open_given(need, need.given) for need in needs if need.given}
    if wanted := [part for need in needs for part in need.parts]:
        from quietscan.data.sources.fetching import fetch

        sources = {need.name: need.source for need in needs if need.name and need.source}
        if failed := fetch(wanted, sources):
            lines = [
                f"could not get {len(failed)} of {len(wanted)} parts; the others are finished."
            ]
            lines += (line for need in needs for line in _complaint(need, target, failed))
            lines.append(
                "Run again to go on from here. "
                f"`quietscan sources --scale {needs[0].layout.scale}` checks the addresses."
            )
            raise QuietscanError("\n".join(lines))
    return {need.key: given.get(need.key) or _record(need) for need in needs}
