"""One series from NBIA, The Cancer Imaging Archive's own service, through tcia-utils."""

import logging
import threading
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

from quietscan.data.sources.settings import Source
from quietscan.data.sources.transfer import Fault, Refusal, get, refuse_pages

_LENDING = threading.Lock()  # one series at a time, since tcia-utils is patched for each


def series_url(api: str, uid: str) -> str:
    return f"{api}/getImage?NewFileNames=Yes&SeriesInstanceUID={uid}"


def lacking() -> str:
    """What to install before images can come this way, if anything."""
    return "" if find_spec("tcia_utils") else "it needs tcia-utils: pip install 'quietscan[tcia]'"


def download_series(api: str, uid: str, target: Path, source: Source) -> None:
    """One try at putting the series' zip in `target`.

    tcia-utils takes no address or timeout and swallows errors, so it is lent our request function.
    """
    if advice := lacking():
        raise Refusal(advice)
    # The import would turn on everyone's INFO lines.
    with _LENDING, patch("logging.basicConfig"):
        from tcia_utils import nbia
    faults: list[Exception] = []

    def request(url: str, **options: Any) -> object:
        try:
            response = get(url, source, **options)
            refuse_pages(response.content[:64])
        except (Fault, Refusal) as fault:
            faults.append(fault)
            raise
        return response

    zipped = target.with_name(f"{uid}.zip")
    zipped.unlink(missing_ok=True)  # or half of one would be skipped as finished
    lent = {"requests": SimpleNamespace(get=request), "setApiUrl": lambda *_: f"{api}/"}
    logging.getLogger(nbia.__name__).setLevel(logging.CRITICAL)
    with _LENDING, patch.multiple(nbia, **lent):  # type: ignore[call-overload]
        nbia.downloadSeries([uid], path=str(target.parent), input_type="list", as_zip=True)
    if faults or not zipped.exists():
        raise faults[0] if faults else Fault("tcia-utils saved nothing")
    zipped.replace(target)
