"""One file over HTTP, with a timeout, retries and resuming."""

import hashlib
import logging
import re
import time
from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import TypeVar

import requests

from quietscan.data.sources.settings import Source
from quietscan.errors import QuietscanError
from quietscan.progress import progress

log = logging.getLogger(__name__)
T = TypeVar("T")
CHUNK = 2**20
WORTH_RETRYING = (408, 425, 429)  # and the server's own faults, from 500 up


class Fault(Exception):
    """A failure that another try may not meet. `advanced` says that the file grew all the same."""

    advanced = False


class Refusal(Exception):
    """A failure that another try would meet again."""


def retried(label: str, attempt: Callable[[], T], source: Source, advice: str) -> T:
    failures = 0
    while True:
        try:
            return attempt()
        except (Fault, Refusal) as fault:
            failures = 1 if getattr(fault, "advanced", False) else failures + 1
            if isinstance(fault, Refusal) or failures >= source.tries:
                raise QuietscanError(f"could not download {label}: {fault}. {advice}") from None
            log.warning("%s: %s; trying again", label, fault)
            time.sleep(source.timeout_s / 60 * 2 ** min(failures - 1, 5))


def _fault(error: requests.RequestException, source: Source) -> Fault:
    if "timed out" in str(error):
        return Fault(f"the server sent nothing for {source.timeout_s:g} s")
    return Fault(f"the connection failed or was cut ({type(error).__name__})")


def get(url: str, source: Source, **options: object) -> requests.Response:
    """A response that is no error. 416 is none: it answers a request for the rest of a file."""
    try:
        response = requests.get(url, timeout=source.timeout_s, **options)  # type: ignore[arg-type]
    except requests.RequestException as error:
        raise _fault(error, source) from None
    if (status := response.status_code) >= 400 and status != 416:
        response.close()
        kind = Fault if status >= 500 or status in WORTH_RETRYING else Refusal
        raise kind(f"the server answered with HTTP {status}")
    return response


def refuse_pages(start: bytes) -> None:
    if start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        raise Fault("the server sent a web page in place of the file")


def _validator(response: requests.Response) -> str:
    tag = response.headers.get("ETag", "W/")
    return response.headers.get("Last-Modified", "") if tag.startswith("W/") else tag


def download(url: str, target: Path, source: Source, label: str) -> None:
    """One try at filling `target`. What an earlier try left is kept if the server can resume."""
    partial, version = target.with_suffix(".partial"), target.with_suffix(".version")
    held = partial.stat().st_size if partial.exists() else 0
    headers = {"Accept-Encoding": "identity"}
    if held:
        headers["Range"] = f"bytes={held}-"
        if version.exists() and (known := version.read_text()):
            headers["If-Range"] = known  # or two versions of the file could be joined
    with get(url, source, headers=headers, stream=True) as response:
        resumed = response.status_code == 206
        offered = re.match(r"bytes (\*/)?(\d+)", response.headers.get("Content-Range", ""))
        if response.status_code in (206, 416) and not (offered and int(offered[2]) == held):
            partial.unlink(missing_ok=True)
            raise Fault("the server could not resume")
        if response.status_code != 416:
            start = held if resumed else 0
            total = -(-(start + int(response.headers.get("Content-Length", 0))) // CHUNK)
            try:
                chunks = response.iter_content(CHUNK)
                first = next(chunks, b"")
                if not resumed:
                    refuse_pages(first)
                with partial.open("ab" if resumed else "wb") as file:
                    version.write_text(_validator(response))
                    what = f"{label}, MiB"
                    file.writelines(progress(chain([first], chunks), what, total, start // CHUNK))
            except requests.RequestException as error:
                fault = _fault(error, source)
                fault.advanced = resumed and partial.stat().st_size > held
                raise fault from None
    partial.replace(target)


def checksum_of(file: Path, algorithm: str = "sha256") -> str:
    with file.open("rb") as stream:
        return f"{algorithm}:{hashlib.file_digest(stream, algorithm).hexdigest()}"
