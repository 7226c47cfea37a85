"""The audit of what is rendered from the records: tables, claims, and whatever dvc.lock hashes."""

import hashlib
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from ruamel.yaml import YAML

from quietscan.auditing.stored import read_text
from quietscan.layout import Layout

LOCK = Path("dvc.lock")
SHOWN = 30  # characters either side of a difference


def text_faults(path: Path, expected: str) -> Iterator[str]:
    pairs = zip_longest(read_text(path).splitlines(), expected.splitlines(), fillvalue="")
    for number, (found, wanted) in enumerate(pairs, 1):
        if found != wanted:
            column = next(i for i, (a, b) in enumerate(zip_longest(found, wanted)) if a != b)
            near = slice(max(column - SHOWN, 0), column + SHOWN)
            yield f"{path}:{number}: has {found[near]!r}, but the records give {wanted[near]!r}"


def lock_faults(layout: Layout) -> Iterator[str]:
    """This covers the figures and the page, which cannot be drawn again without the images."""
    stages = YAML(typ="safe").load(read_text(LOCK))["stages"] if LOCK.exists() else {}
    for out in (out for stage in stages.values() for out in stage.get("outs", ())):
        path = Path(out["path"])
        if path.is_relative_to(layout.reports) and not out["md5"].endswith(".dir"):
            if not path.is_file():
                yield f"{path}: is missing, though {LOCK} records it"
            elif hashlib.md5(path.read_bytes(), usedforsecurity=False).hexdigest() != out["md5"]:
                yield f"{path}: is not the file whose hash {LOCK} records"
