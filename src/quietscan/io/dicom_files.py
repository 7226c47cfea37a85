"""A DICOM file, written back frame by frame as part of a derived series."""

import math
import struct
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pydicom
from pydicom.filebase import DicomBytesIO

from quietscan.io.dicom import Frame, read_frames
from quietscan.io.dicom_header import derive
from quietscan.io.scan import PLAIN, Coding, Derivation, Place, Scan, Slice
from quietscan.io.series import LeftOut, ScanFile


class Dicom(Scan):
    format = "DICOM"

    def __init__(self, file: ScanFile) -> None:
        self.file = file
        self.take(read_frames(file))
        if len(self.frames) < self.frames[0].pixels.layout["number_of_frames"]:
            raise LeftOut("CT slices and other frames in one file")
        if self._length >= 2**32:
            raise file.error("has more than the 4 GiB of pixels that plain DICOM can hold")

    def take(self, frames: list[Frame]) -> None:
        self.frames = sorted(frames, key=lambda frame: frame.index)
        self.places = [
            Place(f.position, f.shape, f.pixel_mm, f.plane, f.corner, f.phase) for f in self.frames
        ]

    @property
    def _length(self) -> int:
        return 2 * sum(math.prod(place.shape) for place in self.places)

    def read(self, index: int) -> Slice:
        return Slice.of(self.places[index], *self.frames[index].rescaled())

    def write(self, path: Path, slices: Iterable[np.ndarray], how: Derivation) -> None:
        signed = self.frames[0].pixels.layout["pixel_representation"]
        codings = [Coding(np.dtype("<i2" if signed else "<u2"), *f.rescale) for f in self.frames]
        if not all(coding.roomy for coding in codings):
            codings = [PLAIN] * len(codings)
        encoded = DicomBytesIO()
        with self.file.reading():
            header = pydicom.dcmread(self.file.path, stop_before_pixels=True, force=True)
            derive(header, self.frames, codings[0], how)
            pydicom.dcmwrite(encoded, header, enforce_file_format=True)
        with path.open("wb") as file:
            file.write(encoded.getvalue())
            # The last element, written here since pydicom would want all frames at once.
            file.write(struct.pack("<2H2s2xI", 0x7FE0, 0x0010, b"OW", self._length))
            for coding, hu in zip(codings, slices, strict=True):
                file.write(coding.encode(hu).tobytes())
