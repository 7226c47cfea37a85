"""Stamps by which the submit host and the jobs notice that files changed."""

import hashlib
from collections.abc import Iterable
from pathlib import Path


def stamp(files: Iterable[str]) -> str:
    """A digest that changes when one of `files` is written or removed. It reads no contents."""
    digest = hashlib.sha256()
    for file in sorted(files):
        try:
            status = Path(file).stat()
            digest.update(ascii((file, status.st_size, status.st_mtime_ns)).encode())
        except FileNotFoundError:
            digest.update(ascii(file).encode())
    return digest.hexdigest()


def stamp_trees(paths: Iterable[str]) -> str:
    """`stamp` of the files at or below `paths`."""
    found = (item for path in map(Path, paths) for item in (path, *path.rglob("*")))
    return stamp(str(item) for item in found if not item.is_dir())
