"""Header values as scanners and converters write them, which is not always as DICOM says."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from pydicom.charset import convert_encodings, decode_bytes, encode_string
from pydicom.datadict import dictionary_has_tag, dictionary_VR
from pydicom.dataelem import DataElement, RawDataElement
from pydicom.dataset import Dataset
from pydicom.multival import MultiValue
from pydicom.valuerep import CUSTOMIZABLE_CHARSET_VR, TEXT_VR_DELIMS, format_number_as_ds


def texts(value: Any) -> list[str]:
    """The values of an element that are not blank."""
    parts = value if isinstance(value, MultiValue | list | tuple) else [value]
    return [text for part in parts if part is not None and (text := str(part).strip("\0 "))]


def numbers(value: Any) -> list[float]:
    """A lone comma is a decimal one. Several, or one beside a point, part the values."""
    found: list[str] = []
    for text in texts(value):
        decimal = text.count(",") == 1 and "." not in text
        found += [text.replace(",", ".")] if decimal else re.split(r"[,/]", text)
    return [*map(float, found)]


def number(value: Any, default: float = 0.0) -> float:
    """For values that a slice can do without: anything but a number counts as absent."""
    with suppress(ValueError, IndexError):
        if abs(found := numbers(value)[0]) < float("inf"):
            return found
    return default


def ready_for_writing(header: Dataset) -> None:
    """Drop private elements and mend decimals, at any depth, in a header that was just read.

    Text becomes bytes: pydicom cannot encode all that it decodes, and files misname their
    character set.
    """
    for tag in list(header.keys()):
        raw = header.get_item(tag)
        if tag.is_private:
            del header[tag]
            continue
        vr = dictionary_VR(tag) if raw.VR in (None, "UN") and dictionary_has_tag(tag) else raw.VR
        if vr == "SQ":
            for item in header[tag].value:
                ready_for_writing(item)
        elif isinstance(raw, RawDataElement) and raw.value:
            if vr in CUSTOMIZABLE_CHARSET_VR:
                header[tag] = DataElement(tag, vr, raw.value)
            elif vr == "DS" and re.search(rb"[,/]", raw.value):
                with suppress(ValueError):
                    header[tag].value = [*map(format_number_as_ds, numbers(header[tag].value))]


def prefix_text(header: Dataset, keyword: str, prefix: str, limit: int) -> None:
    """Put ASCII before a text that is held as bytes, and cut that to `limit` characters in all."""
    value = header.get(keyword) or b""
    raw = b"\\".join(value) if isinstance(value, MultiValue) else value
    encodings: Sequence[str] = convert_encodings(header.get("SpecificCharacterSet"))
    room = max(0, limit - len(prefix) - 1)
    if len(text := decode_bytes(raw, encodings, TEXT_VR_DELIMS).rstrip("\0 ")) > room:
        escapes = b"\x1b" in raw
        cut = text[:room]
        raw = encode_string(cut, encodings) if escapes else cut.encode(encodings[0], "replace")
    start = prefix[:limit].encode("ascii", "replace")
    setattr(header, keyword, (start + b" " + raw).rstrip(b"\0 "))
