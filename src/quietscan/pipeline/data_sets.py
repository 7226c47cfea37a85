"""What a scale needs of each data set, and the record of what it got."""

import hashlib
import json
import logging
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from quietscan.data.layout import Layout
from quietscan.data.own import (
    DROPS,
    archives_in,
    files_in,
    given_path,
    refuse_linked_folders,
    require_private,
)
from quietscan.data.sources.catalogue import CATALOGUE, OF_COHORT, DataSet
from quietscan.data.sources.folders import folder_of
from quietscan.data.sources.parts import Part, parts, pending
from quietscan.data.sources.settings import Source
from quietscan.errors import QuietscanError
from quietscan.files import digest
from quietscan.pipeline import params

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Need:
    """A cohort or a set of photographs. `name` is its published set, which a new cohort lacks."""

    section: str
    key: str
    name: str | None
    source: Source | None
    given: Path | None

    @property
    def entry(self) -> DataSet | None:
        return CATALOGUE[self.name] if self.name else None

    @cached_property
    def parts(self) -> list[Part]:
        return parts(self.name, self.source) if self.name and self.source and not self.given else []

    @cached_property
    def missing(self) -> list[Part]:
        return pending(self.name, self.source) if self.name and self.source and self.parts else []


def source(layout: Layout, name: str) -> Source | None:
    """None if the scale does not use the set."""
    return params.read(f"scales.{layout.scale}.sources", dict[str, Source], {}).get(name)


def _given(section: str, name: str) -> Path | None:
    return given_path(section, name, params.read(f"{section}.{name}", Path, DROPS[section] / name))


def given(name: str) -> Path | None:
    """The folder or archive that the user gave in the published set's place."""
    cohort = CATALOGUE[name].cohort
    return _given("scans", cohort) if cohort else _given("datasets", name)


def locate(layout: Layout, name: str) -> Path | None:
    return folder_of(name, given(name), source(layout, name))


def wanted(layout: Layout, target: str) -> list[Need]:
    """`target` is a cohort, or a domain of photographs."""
    if target in params.read("photos", dict):
        sets = params.read(f"photos.{target}.sets", dict)
        return [Need("datasets", n, n, source(layout, n), _given("datasets", n)) for n in sets]
    name = OF_COHORT.get(target)
    settings = source(layout, name) if name else None
    return [Need("scans", target, name, settings, _given("scans", target))]


def _fingerprint(path: Path) -> str:
    """Changes with any file's content or name, and gives away neither."""
    try:
        files = {file.relative_to(path).as_posix(): digest(file) for file in files_in(path)}
    except OSError as error:
        raise QuietscanError(f"cannot read a file in {path} ({error.strerror})") from None
    return hashlib.sha256(repr(files).encode()).hexdigest()


def provide(need: Need, layout: Layout) -> dict[str, Any]:
    """Make the set ready to read, and return what later stages and auditors should know of it."""
    # Imported where they are used: most runs download and unpack nothing, and should start quickly.
    if need.given:
        require_private(f"{need.section}.{need.key}", layout)
        refuse_linked_folders(f"{need.section}.{need.key}", need.given)
        if archives := archives_in(need.given):
            from quietscan.data.sources.fetching import unpack_given

            unpack_given(need.key, archives, need.entry.password if need.entry else None)
        # `prepare` depends on a cohort's folder itself, which need not be read twice.
        return {"state": "given"} | (
            {"sha256": _fingerprint(need.given)} if need.section == "datasets" else {}
        )
    if not (need.name and need.entry and need.source):
        return {"state": "not used"}
    if need.entry.route == "gated":
        log.warning("%s", need.entry.missing)
        return {"state": "missing"}
    from quietscan.data.sources.fetching import fetch

    fetch(need.name, need.source)
    receipts = {part.name: json.loads(part.receipt.read_bytes()) for part in need.parts}
    return {"state": "downloaded", "parts": receipts}
