"""The audit of what is rendered from the records: tables, claims, and whatever dvc.lock hashes."""

import hashlib
import json
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from ruamel.yaml import YAML

from quietscan.data.layout import Layout
from quietscan.pipeline import params, studies
from quietscan.pipeline.audit.stored import read_text

LOCK = Path("dvc.lock")
SHOWN = 30  # characters either side of a difference


def text_faults(path: Path, expected: str) -> Iterator[str]:
    pairs = zip_longest(read_text(path).splitlines(), expected.splitlines(), fillvalue="")
    for number, (found, wanted) in enumerate(pairs, 1):
        if found != wanted:
            column = next(i for i, (a, b) in enumerate(zip_longest(found, wanted)) if a != b)
            near = slice(max(column - SHOWN, 0), column + SHOWN)
            yield f"{path}:{number}: has {found[near]!r}, but the records give {wanted[near]!r}"


def _dvc_hash(path: Path) -> str:
    if not path.is_dir():
        return hashlib.md5(path.read_bytes(), usedforsecurity=False).hexdigest()
    names = sorted(f.relative_to(path).as_posix() for f in path.rglob("*") if f.is_file())
    listing = json.dumps([{"md5": _dvc_hash(path / name), "relpath": name} for name in names])
    return hashlib.md5(listing.encode(), usedforsecurity=False).hexdigest() + ".dir"


def locked(layout: Layout) -> dict[Path, str]:
    """The hashes that dvc.lock has for these results. It keeps those of removed runs, too."""
    stages = YAML(typ="safe").load(read_text(LOCK))["stages"]
    outs = {Path(o["path"]): o["md5"] for stage in stages.values() for o in stage.get("outs", ())}
    listed = {
        (layout.of(study).metrics(run).parent, run)
        for study in studies.names()
        for kind in ("filters", "runs")
        for run in params.entries(kind, study)
    }
    of_runs = {folder for folder, _ in listed}
    return {
        path: md5
        for path, md5 in outs.items()
        if path.is_relative_to(layout.reports)
        and (path.parent not in of_runs or (path.parent, path.stem) in listed)
    }


def lock_faults(hashes: dict[Path, str]) -> Iterator[str]:
    """This covers provenance, and the figures and page, which need the images to be drawn again."""
    for path, md5 in hashes.items():
        if not path.exists():
            yield f"{path}: is missing, though {LOCK} records it"
        elif _dvc_hash(path) != md5:
            yield f"{path}: does not have the hash that {LOCK} records"
