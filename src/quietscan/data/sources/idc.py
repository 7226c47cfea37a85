"""One series from the public bucket of NCI Imaging Data Commons (IDC), over plain HTTPS.

IDC's own client, idc-index, only logs a failed transfer, and needs over 300 MB of packages to look
up the folders that ldct.csv pins.
"""

import hashlib
import re
from collections.abc import Iterator
from multiprocessing.pool import ThreadPool
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from xml.etree import ElementTree

import requests

from quietscan.data.sources.ldct import Pin
from quietscan.data.sources.settings import Source
from quietscan.data.sources.transfer import Fault, Refusal, get

CONNECTIONS = 8  # for each series: its files are small, so most of the time is waiting


class Listed(NamedTuple):
    key: str
    size: int
    etag: str


def pages(bucket: str, pin: Pin, source: Source) -> Iterator[list[Listed]]:
    """The series' files, up to a thousand at a time (S3's ListObjectsV2)."""
    query = {"list-type": "2", "prefix": f"{pin.folder}/"}
    while True:
        try:
            page = ElementTree.fromstring(get(f"{bucket}/", source, params=query).content)
        except ElementTree.ParseError:
            page = None
        if page is None or not page.tag.endswith("ListBucketResult"):
            raise Fault("the server sent something else than the bucket's listing")
        rows = (
            [item.findtext(f"{{*}}{field}", "") for field in ("Key", "Size", "ETag")]
            for item in page.iterfind("{*}Contents")
        )
        yield [Listed(k, int(size), tag.strip('"')) for k, size, tag in rows if k.endswith(".dcm")]
        if not (token := page.findtext("{*}NextContinuationToken")):
            return
        query["continuation-token"] = token


def _is_sound(content: bytes, listed: Listed) -> bool:
    """An ETag is the file's MD5, unless it was uploaded in pieces: then it has another form."""
    md5 = hashlib.md5(content, usedforsecurity=False).hexdigest()
    comparable = re.fullmatch("[0-9a-f]{32}", listed.etag)
    return len(content) == listed.size and (md5 == listed.etag or not comparable)


def download_series(bucket: str, pin: Pin, folder: Path, source: Source) -> None:
    """One try at filling `folder`. The files that earlier tries verified are kept."""
    listing = (listed for page in pages(bucket, pin, source) for listed in page)
    files = {PurePosixPath(listed.key).name: listed for listed in listing}
    if len(files) != pin.files:
        raise Refusal(f"the bucket has {len(files)} files in {pin.folder}, not {pin.files}")
    folder.mkdir(exist_ok=True)
    for file in folder.iterdir():
        if file.name in files and file.stat().st_size == files[file.name].size:
            del files[file.name]
        else:
            file.unlink()
    waiting, done = [*files.items()], []
    failures: list[Fault | Refusal] = []

    def bring(share: int) -> None:
        with requests.Session() as session:
            for name, listed in waiting[share::CONNECTIONS]:
                if failures:  # all connections pause, as a server that says SlowDown asks
                    return
                try:
                    content = get(f"{bucket}/{listed.key}", source, session).content
                    if not _is_sound(content, listed):
                        raise Fault("a file differs from the size or MD5 that the bucket lists")
                except (Fault, Refusal) as failure:
                    return failures.append(failure)
                (folder / name).write_bytes(content)  # one that is cut short has the wrong size
                done.append(name)

    with ThreadPool(CONNECTIONS) as pool:
        pool.map(bring, range(CONNECTIONS))
    if failures:
        failure = max(failures, key=lambda f: getattr(f, "retry_after_s", 0))
        if isinstance(failure, Fault):
            failure.advanced = bool(done)
        raise failure
