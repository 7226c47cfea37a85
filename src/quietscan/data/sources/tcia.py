"""One series from The Cancer Imaging Archive, through tcia-utils."""

import logging
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pydicom

from quietscan.data.sources.settings import Source
from quietscan.data.sources.transfer import Fault, Refusal, get, refuse_pages
from quietscan.errors import QuietscanError


def series_url(api: str, uid: str) -> str:
    return f"{api}/getImage?NewFileNames=Yes&SeriesInstanceUID={uid}"


def download_series(api: str, uid: str, target: Path, source: Source) -> None:
    """One try at putting the series' zip in `target`.

    tcia-utils takes no address or timeout and swallows errors, so it is lent our request function.
    """
    try:
        with patch("logging.basicConfig"):  # the import would turn on everyone's INFO lines
            from tcia_utils import nbia
    except ImportError:
        raise QuietscanError("TCIA needs tcia-utils: pip install 'quietscan[tcia]'") from None
    faults: list[Exception] = []

    def request(url: str, **options: object) -> object:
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
    with patch.multiple(nbia, **lent):  # type: ignore[call-overload]
        nbia.downloadSeries([uid], path=str(target.parent), input_type="list", as_zip=True)
    if faults or not zipped.exists():
        raise faults[0] if faults else Fault("tcia-utils saved nothing")
    zipped.replace(target)


def holds_series(folder: Path, uid: str) -> bool:
    """Whether every file is DICOM, of this series, and an image or view of its own."""
    tags, instances = ["SeriesInstanceUID", "SOPInstanceUID"], set()
    for file in folder.rglob("*.dcm"):
        try:
            header = pydicom.dcmread(file, stop_before_pixels=True, specific_tags=tags)  # type: ignore[arg-type]
        except Exception:  # parsers fail on damaged bytes in any number of ways
            return False
        if header.get(tags[0]) != uid or header.get(tags[1]) in instances:
            return False
        instances.add(header.get(tags[1]))
    return True
