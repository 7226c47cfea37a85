"""Unpacking zip and tar files, inside one folder and within a limit."""

import gzip
import lzma
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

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
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            with opener() as packed, (folder / path).open("wb") as file:
                shutil.copyfileobj(packed, file)
    except DAMAGE:
        raise Damaged("it is cut short, damaged or no archive") from None
    except RuntimeError:  # zipfile's word for both
        raise Unfit("it needs a password, or a compression that Python lacks") from None
