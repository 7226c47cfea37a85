"""Unpacking zip and tar files, inside one folder and within a limit, and packing a zip."""

import gzip
import lzma
import os
import shutil
import stat
import tarfile
import tempfile
import weakref
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from quietscan.errors import QuietscanError

# Scans of mostly air shrink some tenfold; an archive that grows more than this is not data.
MAX_EXPANSION = 200
MAX_FILES = 10**6
DAMAGE = (
    *(zipfile.BadZipFile, tarfile.TarError, gzip.BadGzipFile),
    *(EOFError, zlib.error, lzma.LZMAError),
)
Member = tuple[str, int | None, Callable[[], Any]]  # its name, its size if a plain file, its opener


class Damaged(Exception):
    """The archive is cut short or corrupt. No message names a member: it may be a patient's."""


class Unfit(Exception):
    """The archive is sound, but cannot or must not be unpacked."""


def _members(archive: Path, password: str | None) -> Iterator[Member]:
    with archive.open("rb") as stream:
        is_zip = stream.read(4) in (b"PK\3\4", b"PK\5\6")  # a tar starts with a name
    if is_zip:
        with zipfile.ZipFile(archive) as zipped:
            for info in (i for i in zipped.infolist() if not i.is_dir()):
                size = None if stat.S_ISLNK(info.external_attr >> 16) else info.file_size
                secret = password.encode() if password else None
                yield info.filename, size, partial(zipped.open, info, pwd=secret)
        return
    with tarfile.open(archive) as tarred:
        for member in (m for m in tarred if not m.isdir()):
            size = member.size if member.isfile() else None
            yield member.name, size, partial(tarred.extractfile, member)
        # tarfile takes a cut between two members for the end, which two empty blocks should mark.
        stream: IO[bytes] = tarred.fileobj  # type: ignore[assignment, no-redef]
        if not stream.read(1):
            raise EOFError
        while stream.read(2**20):  # a compressed stream is checked only at its end
            pass


def unpack(
    archive: Path,
    folder: Path,
    keep: Callable[[PurePosixPath], bool] = lambda _: True,
    password: str | None = None,
) -> None:
    """Write the plain files that `keep` accepts below `folder`, but for hidden ones."""
    room = MAX_EXPANSION * archive.stat().st_size
    folder.mkdir(parents=True, exist_ok=True)
    seen: Counter[PurePosixPath] = Counter()
    try:
        for count, (name, size, opener) in enumerate(_members(archive, password), 1):
            path = PurePosixPath(name.replace("\\", "/"))
            if size is None or path.is_absolute() or ".." in path.parts:
                raise Unfit("it holds a link, or a path that leads out of its folder")
            if (room := room - size) < 0 or count > MAX_FILES:
                raise Unfit(
                    f"it unpacks to over {MAX_EXPANSION} times its size or {MAX_FILES:,} files"
                )
            if path.name.startswith(".") or "__MACOSX" in path.parts or not keep(path):
                continue
            seen[path] += 1
            if seen[path] > 1:  # a flat export may give the slices of each series the same names
                path = path.with_name(f"{seen[path]}-{path.name}")
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            with opener() as packed, (folder / path).open("wb") as file:
                shutil.copyfileobj(packed, file)
    except DAMAGE:
        raise Damaged("it is cut short, damaged or no archive") from None
    except RuntimeError:  # zipfile's word for both
        raise Unfit("it needs a password, or a compression that Python lacks") from None


def is_zip(path: Path) -> bool:
    """By its name; it need not exist yet."""
    return path.suffix.lower() == ".zip" and not path.is_dir()


class Unpacked:
    """An archive's files in a temporary folder, which only its owner reads and goes with this."""

    def __init__(self, archive: Path, label: str) -> None:
        self.archive, self.folder = archive, Path(tempfile.mkdtemp(prefix="quietscan-"))
        remove = weakref.finalize(self, _remove, self.folder, os.getpid())
        try:
            unpack(archive, self.folder)
            return
        except (Damaged, Unfit) as fault:
            problem = f"{fault}; replace it, or unpack it yourself"
        except OSError as fault:
            problem = f"{fault.strerror}; check it, and that TMPDIR has room"
        remove()
        raise QuietscanError(f"cannot unpack {label}: {problem}")


def _remove(folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # a forked worker shares its parent's files
        shutil.rmtree(folder, ignore_errors=True)


def pack(folder: Path, archive: Path) -> None:
    """A zip of the folder's files, without their times, so that it is the same on every run."""
    with zipfile.ZipFile(archive, "w") as zipped:
        for path in sorted(path for path in folder.rglob("*") if path.is_file()):
            info = zipfile.ZipInfo(path.relative_to(folder).as_posix())
            info.compress_type, info.file_size = zipfile.ZIP_DEFLATED, path.stat().st_size
            with path.open("rb") as file, zipped.open(info, "w") as member:
                shutil.copyfileobj(file, member)
