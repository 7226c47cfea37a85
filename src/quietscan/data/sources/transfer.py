"""One try at one file over HTTP, with a timeout and resuming."""

import hashlib
import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import requests

from quietscan.data.sources.settings import Source
from quietscan.progress import progress

CHUNK = 2**20
CONNECT_S = 20.0  # a host that is gone, or behind a firewall, should not cost a whole timeout
WORTH_RETRYING = (408, 425, 429)  # and the server's own faults, from 500 up


class Remote(NamedTuple):
    """A file on a server, with the headers that ask for it and any checksum that is stated."""

    url: str
    headers: Mapping[str, str] = {}
    checksum: str | None = None


class Fault(Exception):
    """A failure that another try may not meet. `advanced` says that the try got further anyway."""

    advanced = False
    retry_after_s = 0.0


class Refusal(Exception):
    """A failure that another try at this address would meet again."""


def _seconds(retry_after: str) -> float:
    """The header gives a number of seconds, or a date."""
    if retry_after.strip().isdecimal():
        return float(retry_after)
    date = parsedate_tz(retry_after)
    return max(mktime_tz(date) - time.time(), 0) if date else 0


def failure_of(status: int, headers: Mapping[str, str]) -> Fault | Refusal:
    words = f"the server answered with HTTP {status}"
    if status < 500 and status not in WORTH_RETRYING:
        return Refusal(words)
    fault = Fault(words)
    fault.retry_after_s = _seconds(headers.get("Retry-After", ""))
    return fault


def _fault(error: requests.RequestException, source: Source) -> Fault:
    if "timed out" in str(error) and not isinstance(error, requests.ConnectTimeout):
        return Fault(f"the server sent nothing for {source.timeout_s:g} s")
    return Fault(f"the connection failed or was cut ({type(error).__name__})")


def get(
    url: str, source: Source, session: requests.Session | None = None, **options: Any
) -> requests.Response:
    """A response that is no error. 416 is none: it answers a request for the rest of a file."""
    timeouts = min(CONNECT_S, source.timeout_s), source.timeout_s
    try:
        response = (session or requests).get(url, timeout=timeouts, **options)
    except requests.RequestException as error:
        raise _fault(error, source) from None
    if (status := response.status_code) >= 400 and status != 416:
        response.close()
        raise failure_of(status, response.headers)
    return response


def peek(remote: Remote, source: Source) -> None:
    """Raise unless the address starts to send a file, of which only the first bytes are read."""
    headers = {**remote.headers, "Range": "bytes=0-63", "Accept-Encoding": "identity"}
    with get(remote.url, source, headers=headers, stream=True) as response:
        try:
            first = next(response.iter_content(64), b"")
        except requests.RequestException as error:
            raise _fault(error, source) from None
    if not first:
        raise Fault("the server sent an empty file")
    refuse_pages(first)


def refuse_pages(start: bytes) -> None:
    if start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        raise Fault("the server sent a web page in place of the file")


def _validator(response: requests.Response) -> str:
    tag = response.headers.get("ETag", "W/")
    return response.headers.get("Last-Modified", "") if tag.startswith("W/") else tag


def download(remote: Remote, target: Path, source: Source, label: str) -> None:
    """One try at filling `target`. What an earlier try left is kept if the server can resume."""
    partial, version = target.with_suffix(".partial"), target.with_suffix(".version")
    held = partial.stat().st_size if partial.exists() else 0
    headers = {**remote.headers, "Accept-Encoding": "identity"}
    if held:
        headers["Range"] = f"bytes={held}-"
        if version.exists() and (known := version.read_text()):
            headers["If-Range"] = known  # or two versions of the file could be joined
    with get(remote.url, source, headers=headers, stream=True) as response:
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
