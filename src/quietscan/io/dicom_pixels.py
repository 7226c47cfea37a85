"""Finding and decoding the pixel data of a DICOM file."""

import struct
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import pydicom
from pydicom import uid
from pydicom.dataset import Dataset
from pydicom.encaps import get_frame
from pydicom.filereader import read_dataset
from pydicom.pixels import as_pixel_options, get_decoder, pixel_array
from pydicom.pixels.utils import get_j2k_parameters

from quietscan.errors import QuietscanError
from quietscan.io.series import GIB, ScanFile

MOST_INFLATED = 2 * GIB  # pydicom holds a deflated file in memory as a whole
BEST_DEFLATION = 1032
JPEG_XL = [f"1.2.840.10008.1.2.4.{number}" for number in (110, 111, 112)]
JPEG_2000 = uid.JPEG2000TransferSyntaxes
# The decoder in imagecodecs for each transfer syntax.
CODECS: dict[str, str] = {
    **dict.fromkeys(uid.JPEGTransferSyntaxes, "jpeg_decode"),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "jpegls_decode"),
    **dict.fromkeys(JPEG_2000, "jpeg2k_decode"),
    **dict.fromkeys(JPEG_XL, "jpegxl_decode"),
}
PLAIN_FRAMES, DEFLATED_FRAMES = "1.2.840.10008.1.2.1.98", "1.2.840.10008.1.2.8.1"
FRAMED = (*CODECS, PLAIN_FRAMES, DEFLATED_FRAMES)  # pydicom decodes the others


@dataclass(frozen=True)
class Pixels:
    """Where a file's pixel data are, so that a frame is decoded without parsing the header."""

    syntax: uid.UID
    offset: int
    layout: dict[str, Any]  # pydicom's decoding options

    def decode(self, file: ScanFile, index: int) -> np.ndarray:
        if self.syntax == uid.DeflatedExplicitVRLittleEndian:
            return pixel_array(pydicom.dcmread(file.path, force=True), index=index)
        with file.path.open("rb") as stream:
            stream.seek(self.offset)
            if self.syntax not in FRAMED:
                return get_decoder(self.syntax).as_array(stream, index=index, **self.layout)[0]
            frame = get_frame(stream, index, number_of_frames=self.layout["number_of_frames"])
        values = self._unpacked(frame)
        if values is None:
            raise file.error(
                "is damaged: its image is cut or has another size than the header says"
            )
        # Most codecs know no sign, and bits above those stored may hold anything.
        bits = min(self.layout["bits_stored"], 8 * values.itemsize)
        if self.syntax in JPEG_2000:
            bits = int(get_j2k_parameters(frame).get("precision", bits))
        spare = 8 * values.itemsize - bits
        typed = values.view(f"{'ui'[self.layout['pixel_representation']]}{values.itemsize}")
        return typed << spare >> spare

    def _unpacked(self, frame: bytes) -> np.ndarray | None:
        """None for what is not one whole image of the header's size."""
        import imagecodecs

        shape, size = (self.layout["rows"], self.layout["columns"]), self.layout["bits_allocated"]
        # OpenJPEG allocates what the stream asks for, and libjpeg fills a cut image with grey.
        if self.syntax in JPEG_2000 and _jpeg2000_size(frame) != shape:
            return None
        if self.syntax in uid.JPEGTransferSyntaxes and b"\xff\xd9" not in frame:
            return None
        room = bytearray(shape[0] * shape[1] * size // 8)
        if self.syntax == DEFLATED_FRAMES:
            frame = zlib.decompressobj(-zlib.MAX_WBITS).decompress(frame, len(room))
        if self.syntax not in CODECS:
            return np.frombuffer(frame[: len(room)], f"<u{size // 8}").reshape(shape)
        try:
            values = getattr(imagecodecs, CODECS[self.syntax])(frame, out=room)
        except ValueError:  # it does not fit into `room`
            return None
        return values if values.shape == shape else None


def locate_pixels(file: ScanFile, header: Dataset) -> Pixels:
    # pydicom drops compressed pixel data whose end it cannot find.
    element: Any = header.get_item("PixelData", keep_deferred=True)
    if element is None:
        raise file.error("is truncated or has no pixel data")
    # Without a transfer syntax a file is little endian, and its pixels are plain.
    syntax = header.file_meta.get("TransferSyntaxUID") or uid.ImplicitVRLittleEndian
    if syntax not in (*FRAMED, *uid.UncompressedTransferSyntaxes, uid.RLELossless):
        raise QuietscanError(
            f"{file.label} has a video or private transfer syntax: export it uncompressed"
        )
    layout = as_pixel_options(header, pixel_keyword="PixelData", pixel_vr=element.VR or "OW")
    shape = (layout["number_of_frames"], header.Rows, header.Columns)
    file.check_size(shape, header.BitsAllocated // 8)
    if syntax in uid.UncompressedTransferSyntaxes:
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


def _jpeg2000_size(stream: bytes) -> tuple[int, ...]:
    right, bottom, left, top = struct.unpack_from(">4I", stream, stream.index(b"\xffO\xffQ") + 8)
    return bottom - top, right - left
