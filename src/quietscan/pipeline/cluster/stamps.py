"""Stamps by which the submit host and the jobs notice that files changed."""

import hashlib
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from quietscan.files import digest as digest_of

LOOK_INTERVAL_S = 0.5


def stamp(files: Iterable[str]) -> str:
    """A digest that changes when one of `files` is written or removed. It reads no contents."""
    digest = hashlib.sha256()
    for file in sorted(files):
        try:
            status = Path(file).stat()
            digest.update(ascii((file, status.st_size, status.st_mtime_ns)).encode())
        except OSError:  # it is gone, or NFS has a stale handle of it
            digest.update(ascii(file).encode())
    return digest.hexdigest()


def stamp_trees(paths: Iterable[str]) -> str:
    """`stamp` of the files at or below `paths`."""
    return stamp(map(str, _files_in(paths)))


def contents_of_trees(paths: Iterable[str]) -> str:
    """A digest of their names and contents, on which machines agree even if on times they don't."""
    try:
        files = sorted((str(file), digest_of(file)) for file in _files_in(paths))
    except OSError:
        return "unreadable"
    return hashlib.sha256(ascii(files).encode()).hexdigest()


def _files_in(paths: Iterable[str]) -> Iterator[Path]:
    found = (item for path in map(Path, paths) for item in (path, *path.rglob("*")))
    return (item for item in found if not item.is_dir())


def comes_true(condition: Callable[[], bool], seconds: float) -> bool:
    """A network file system may take this long to show what another machine wrote."""
    deadline = time.monotonic() + seconds
    while True:
        last_look = time.monotonic() >= deadline
        if (true := condition()) or last_look:
            return true
        time.sleep(LOOK_INTERVAL_S)
