"""Finding AAPM's archives in its Box share, whose files have no published address."""

import json
import re
from collections.abc import Iterator
from itertools import count
from typing import Any

from quietscan.data.sources.settings import Source
from quietscan.data.sources.transfer import Fault, Refusal, get

FOLDERS = ("Patient_Data", "Training_Image_Data")
# The archives of 3mm B30 are named by the dose's word, the others by its initials.
PREFIXES = {"full": ("full_", "fd_"), "quarter": ("quarter_", "qd_")}


def _listing(page: str, source: Source) -> Iterator[dict[str, Any]]:
    """A shared folder's page carries its listing as JSON, twenty entries at a time."""
    for number in count(1):
        text = get(page, source, params={"page": number}).text
        try:
            data = re.split(r"Box\.postStreamData\s*=\s*", text)[1]
            folder = json.JSONDecoder().raw_decode(data)[0]["/app-api/enduserapp/shared-folder"]
            yield from folder["items"]
        except (LookupError, ValueError):
            raise Fault("Box sent a page without the folder's listing") from None
        if number >= folder.get("pageCount", 1):
            return


def _entry(page: str, source: Source, kind: str, starts: tuple[str, ...]) -> int:
    for item in _listing(page, source):
        name = item["name"].lower()
        if item["type"] == kind and name.startswith(starts) and (kind != "file" or ".zip" in name):
            return int(item["id"])
    raise Refusal(f"the Box share has no {kind} named {starts[0]}…")


def archive_url(share: str, source: Source, dose: str) -> str:
    page = share
    for name in (*FOLDERS, source.reconstruction):
        page = f"{share}/folder/{_entry(page, source, 'folder', (name.lower(),))}"
    file = _entry(page, source, "file", PREFIXES[dose])
    site, _, shared = share.rpartition("/s/")
    return f"{site}/index.php?rm=box_download_shared_file&shared_name={shared}&file_id=f_{file}"
