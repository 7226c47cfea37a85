"""Files that are the same bytes whenever their content is the same."""

import csv
import hashlib
import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any


def write_atomically(path: Path, content: bytes) -> None:
    """Readers see the old content or the new, whenever the writer dies."""
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def write_json(path: Path, value: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    text = json.dumps(value, indent=2, sort_keys=True, allow_nan=False)
    path.write_text(text + "\n", encoding="utf-8")


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def _sha256(file: Path) -> bytes:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").digest()


def combined_digest(*paths: Path) -> str:
    """The SHA-256 of the SHA-256s of these files, and of all files in these folders.

    In a shell: `sha256sum FILES | cut -c1-64 | xxd -r -p | sha256sum`. Trainings and downloads
    are stored under such hashes, so another formula would repeat them all.
    """
    total = hashlib.sha256()
    for path in paths:
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            if not file.is_dir():
                total.update(_sha256(file))
    return total.hexdigest()


def digest(*paths: Path) -> str:
    """Of one file, what `sha256sum` prints. Of several, or of a folder, the `combined_digest`."""
    if len(paths) == 1 and not paths[0].is_dir():
        return _sha256(paths[0]).hex()
    return combined_digest(*paths)


def old_digest(sha256: str) -> str:
    """What releases up to 0.4.0 stored for the file that has this SHA-256: a hash of the hash."""
    return hashlib.sha256(bytes.fromhex(sha256)).hexdigest()


def same_digest(one: object, other: object) -> bool:
    """Whether two stored values are hashes of one file, whichever releases stored them."""
    if not all(re.fullmatch("[0-9a-f]{64}", str(value)) for value in (one, other)):
        return one == other
    return one in (other, old_digest(str(other))) or old_digest(str(one)) == other
