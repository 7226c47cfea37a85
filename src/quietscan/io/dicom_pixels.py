"""Finding and decoding the pixel data of a DICOM file."""

import struct
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom import uid
from pydicom.dataset import Dataset
from pydicom.encaps import get_frame
from pydicom.filereader import read_dataset
from pydicom.pixels import as_pixel_options, get_decoder, pixel_array

from quietscan.io.series import GIB, ScanFile

MOST_INFLATED = 2 * GIB  # pydicom holds a deflated file in memory as a whole
BEST_DEFLATION = 1032
FRAME_HEADERS = {*range(0xC0, 0xD0), 0xF7} - {0xC4, 0xC8, 0xCC}  # JPEG's and JPEG-LS's markers


@dataclass(frozen=True)
class Pixels:
    """Where a file's pixel data are, so that a frame is decoded without parsing the header."""

    syntax: uid.UID
    offset: int
    layout: dict[str, Any]  # pydicom's decoding options

    def decode(self, path: Path, index: int) -> np.ndarray:
        if self.syntax.is_deflated:
            return pixel_array(pydicom.dcmread(path, force=True), index=index)
        with path.open("rb") as stream:
            if coded_size := CODED_SIZE.get(self.syntax):
                stream.seek(self.offset)
                frame = get_frame(stream, index, number_of_frames=self.layout["number_of_frames"])
                if coded_size(frame) != (self.layout["rows"], self.layout["columns"]):
                    raise ValueError("the compressed image has another size than the header says")
            stream.seek(self.offset)
            return get_decoder(self.syntax).as_array(stream, index=index, **self.layout)[0]


def locate_pixels(file: ScanFile, header: Dataset) -> Pixels:
    # pydicom drops compressed pixel data whose end it cannot find.
    element: Any = header.get_item("PixelData", keep_deferred=True)
    if element is None:
        raise file.error("is truncated or has no pixel data")
    # Without a transfer syntax a file is little endian, and its pixels are plain.
    syntax = header.file_meta.get("TransferSyntaxUID") or uid.ImplicitVRLittleEndian
    layout = as_pixel_options(header, pixel_keyword="PixelData", pixel_vr=element.VR or "OW")
    shape = (layout["number_of_frames"], header.Rows, header.Columns)
    file.check_size(shape, header.BitsAllocated // 8)
    if not syntax.is_encapsulated:
        held = element.length
        if not syntax.is_deflated:
            held = min(held, file.path.stat().st_size - element.value_tell)
        if held < np.prod(shape) * header.BitsAllocated // 8:
            raise file.error("is truncated")
    return Pixels(syntax, element.value_tell, layout)


def check_inflation(file: ScanFile) -> None:
    """Refuse a deflated file that would fill the memory. Its header is deflated too."""
    if file.path.stat().st_size * BEST_DEFLATION < MOST_INFLATED:
        return
    with file.path.open("rb") as stream:
        if stream.read(132)[128:] != b"DICM":
            stream.seek(0)
        meta = read_dataset(stream, False, True, stop_when=lambda tag, *_: tag.group != 2)
        if meta.get("TransferSyntaxUID") != uid.DeflatedExplicitVRLittleEndian:
            return
        inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
        while not inflater.eof and (chunk := stream.read(2**14)):
            if (size := size + len(inflater.decompress(chunk))) > MOST_INFLATED:
                raise file.error(f"inflates to more than the limit of {MOST_INFLATED // GIB} GiB")


def _jpeg_size(stream: bytes) -> tuple[int, ...]:
    """Follow the markers up to the scan, since GDCM ends the process on a broken chain."""
    at, size = 2, ()
    while (marker := stream[at : at + 2]) != b"\xff\xda":
        if not marker.startswith(b"\xff"):
            raise ValueError("broken JPEG header")
        if marker[1] in FRAME_HEADERS:
            size = struct.unpack_from(">2H", stream, at + 5)
        at += 1 if marker == b"\xff\xff" else 2 + int.from_bytes(stream[at + 2 : at + 4])
    return size


def _jpeg2000_size(stream: bytes) -> tuple[int, ...]:
    right, bottom, left, top = struct.unpack_from(">4I", stream, stream.index(b"\xffO\xffQ") + 8)
    return bottom - top, right - left


# A decoder allocates what the compressed stream asks for, whatever the header says.
CODED_SIZE = {
    **dict.fromkeys([*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes], _jpeg_size),
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, _jpeg2000_size),
}
