"""DICOM files as frames, and frames stacked into series."""

import re
import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pydicom
from pydicom import uid
from pydicom.datadict import keyword_dict
from pydicom.dataset import Dataset
from pydicom.multival import MultiValue
from pydicom.tag import BaseTag

from quietscan.io.dicom_pixels import Pixels, check_inflation, locate_pixels
from quietscan.io.series import (
    FLOOR_HU,
    PLANES,
    Corner,
    LeftOut,
    ScanFile,
    Series,
    corner_of,
    from_the_sides,
    padding_as_air,
)

CT_CLASSES = {
    uid.CTImageStorage,
    uid.EnhancedCTImageStorage,
    uid.LegacyConvertedEnhancedCTImageStorage,
}
# Where an enhanced file keeps, shared or per frame, what a plain one has at its top level.
FUNCTIONAL_GROUPS = (
    "CTImageFrameTypeSequence",
    "CTReconstructionSequence",
    "FrameContentSequence",
    "PixelMeasuresSequence",
    "PixelValueTransformationSequence",
    "PlaneOrientationSequence",
    "PlanePositionSequence",
)
ANATOMY_WORDS = {
    "head": r"\b(head\b|brain|skull)",
    "chest": r"\b(chest|thora|lung|heart|cardiac)",
    "abdomen": r"abd|\b(liver|pancrea|kidney|renal|pelvi|colon)",
}
SAME_PLACE_MM = 0.01


@dataclass(frozen=True)
class Frame:
    """One image of a file, with what it takes to place and to decode it."""

    file: ScanFile
    index: int
    pixels: Pixels
    patient_id: str
    study: str
    series: str
    instance: str
    description: str
    acquisition: tuple[float, float, str]  # number, time point, kernel
    number: float
    shape: tuple[int, int]
    pixel_mm: tuple[float, float]
    orientation: tuple[float, ...]
    plane: str
    position: float  # mm along the normal
    corner: Corner
    thickness_mm: float | None
    anatomy: str | None
    rescale: tuple[float, float]
    padding: tuple[int, ...]  # the lowest and highest stored value, if declared

    def read(self) -> np.ndarray:
        return padding_as_air(*self.rescaled())

    def rescaled(self) -> tuple[np.ndarray, np.ndarray | bool]:
        """The frame in HU with its padding as stored, and where the header declares padding."""
        with self.file.reading():
            stored = self.pixels.decode(self.file.path, self.index)
        slope, intercept = self.rescale
        hu = stored * slope + intercept
        if not self.padding:
            return hu, False
        declared = (stored >= min(self.padding)) & (stored <= max(self.padding))
        # Tissue may share the declared value, so that is padding only in runs from either side.
        return hu, from_the_sides(declared) | (declared & (hu < FLOOR_HU))


def read_frames(file: ScanFile) -> list[Frame]:
    """The CT frames of a file, from its header alone."""
    with file.reading():
        with file.path.open("rb") as stream:
            start = stream.read(132)
        if len(start) < 132 and not any(start[:128]) and file.path.suffix.lower() == ".dcm":
            raise file.error("is truncated")
        # Old files have no preamble and begin with an element of group 2 or 8.
        if start[128:] != b"DICM" and not re.match(rb"[\x02\x08]\0[\0-\x20]\0", start):
            raise LeftOut("neither DICOM nor NIfTI")
        check_inflation(file)
        header = pydicom.dcmread(file.path, defer_size=4096, force=True)
        kind = header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID")
        known = kind in uid.UID_dictionary and "Storage" in kind.name
        if (known and kind not in CT_CLASSES) or header.get("Modality") not in ("CT", "", None):
            raise LeftOut("not a CT image")
        if kind and not known and "PixelData" not in header and "SeriesInstanceUID" in header:
            raise LeftOut("not a CT image")  # a maker's private object
        pixels = locate_pixels(file, header)
        count = pixels.layout["number_of_frames"]
        frames = [_frame(file, header, index, pixels) for index in range(count)]
    if all(isinstance(frame, LeftOut) for frame in frames):
        raise LeftOut(*map(str, frames[:1]))
    return [frame for frame in frames if isinstance(frame, Frame)]


def _frame(file: ScanFile, header: Dataset, index: int, pixels: Pixels) -> Frame | LeftOut:
    per_frame = header.get("PerFrameFunctionalGroupsSequence")
    groups = [per_frame[index]] if per_frame else []
    groups += header.get("SharedFunctionalGroupsSequence", [])
    sources = [item for g in groups for name in FUNCTIONAL_GROUPS for item in g.get(name) or []]

    def get(*keywords: str, default: Any = None) -> Any:
        tags = [BaseTag(keyword_dict[keyword]) for keyword in keywords]
        values = (s[tag].value for s in (*sources, header) for tag in tags if tag in s)
        return next((value for value in values if value not in (None, "")), default)

    kind = get("FrameType", "ImageType", default="")
    if {"LOCALIZER", "SCOUT", "TOPOGRAM"} & set(kind if isinstance(kind, MultiValue) else [kind]):
        return LeftOut("a localizer")
    unit = get("RescaleType", default="HU").upper()
    # Anonymisers and converters write US, "unspecified", on ordinary slices too.
    in_hu = unit.startswith(("HU", "HOUN")) or (unit == "US" and "ORIGINAL" in kind)
    intercept = get("RescaleIntercept")
    if not in_hu or intercept is None or header.SamplesPerPixel != 1:
        return LeftOut("values are not in HU")
    if (spacing := get("PixelSpacing")) is None:
        return LeftOut("no pixel spacing")

    orientation = np.array(get("ImageOrientationPatient", default=(1, 0, 0, 0, 1, 0)), float)
    normal = np.cross(orientation[:3], orientation[3:])
    axis = int(np.abs(normal).argmax())
    number = float(get("InstanceNumber", default=0))
    if (corner := get("ImagePositionPatient")) is None:
        position = float(get("SliceLocation", default=number)) + index
    else:
        position = float(np.array(corner, float) @ normal * np.sign(normal[axis]))
    rescale = (float(get("RescaleSlope", default=1)), float(intercept))
    pixel_mm = (float(spacing[0]), float(spacing[1]))
    if not np.isfinite([position, *rescale, *pixel_mm]).all() or min(pixel_mm) <= 0:
        raise file.error("has an impossible position, spacing or rescale")
    # The padding value is often written with the other signedness than the pixels.
    wrap = 2**15 * header.PixelRepresentation
    limits = (get("PixelPaddingValue"), get("PixelPaddingRangeLimit"))
    return Frame(
        file,
        index,
        pixels,
        patient_id=str(get("PatientID", default="")).strip(),
        study=str(get("StudyInstanceUID", default="")),
        series=str(get("SeriesInstanceUID", default=file.path.parent)),
        instance=str(get("SOPInstanceUID", default="")),
        description=str(get("SeriesDescription", default="")),
        acquisition=(
            float(get("FrameAcquisitionNumber", "AcquisitionNumber", default=0)),
            float(get("TemporalPositionIndex", "TemporalPositionIdentifier", default=0)),
            str(get("ConvolutionKernel", default="")),
        ),
        number=number,
        shape=(header.Rows, header.Columns),
        pixel_mm=pixel_mm,
        orientation=tuple(orientation.round(2).tolist()),
        plane=PLANES[axis],
        position=position,
        corner=() if corner is None else corner_of(np.array(corner, float), normal),
        thickness_mm=float(get("SliceThickness", default=0)) or None,
        anatomy=_anatomy(header),
        rescale=rescale,
        padding=tuple((v + wrap) % 2**16 - wrap for v in limits if isinstance(v, int)),
    )


def _anatomy(header: Dataset) -> str | None:
    """The region named by the most specific field that names exactly one."""
    for keyword in ("BodyPartExamined", "SeriesDescription", "ProtocolName", "StudyDescription"):
        text = str(header.get(keyword, "")).lower().replace("_", " ")
        named = [name for name, words in ANATOMY_WORDS.items() if re.search(words, text)]
        if len(named) == 1:
            return named[0]
    return None


def stack(frames: list[Frame], patient: str) -> tuple[list[Series], list[ScanFile]]:
    """One patient's frames as series, and the files left out as copies of others."""
    alike: dict[tuple, list[Frame]] = defaultdict(list)
    seen: dict[tuple, list[Frame]] = defaultdict(list)
    copies = []
    for frame in frames:
        key = (frame.series, frame.shape, tuple(np.round(frame.pixel_mm, 3)), frame.orientation)
        twins = seen[key, frame.instance, frame.index, frame.position]
        if any(np.array_equal(frame.read(), twin.read()) for twin in twins):
            copies.append(frame.file)
        else:
            twins.append(frame)
            alike[key].append(frame)
    passes = [run for key in sorted(alike) for run in _passes(alike[key])]
    return [_series(run, patient) for run in passes], list(dict.fromkeys(copies))


def _passes(frames: list[Frame]) -> list[list[Frame]]:
    """Split frames into passes through the patient, none of which covers a place twice.

    A step-and-shoot scan numbers each rotation anew, so acquisitions that do not overlap join up.
    """
    blocks: dict[tuple, list[Frame]] = defaultdict(list)
    visits: Counter[tuple] = Counter()
    for frame in sorted(frames, key=lambda f: (f.number, f.index, f.instance)):
        place = (frame.acquisition, round(frame.position / SAME_PLACE_MM))
        blocks[frame.acquisition, visits[place]].append(frame)
        visits[place] += 1
    passes: list[list[Frame]] = []
    for _, block in sorted(blocks.items()):
        low = min(frame.position for frame in block) - SAME_PLACE_MM
        high = max(frame.position for frame in block) + SAME_PLACE_MM
        if passes and not any(low < frame.position < high for frame in passes[-1]):
            passes[-1] += block
        else:
            passes.append(block)
    return [sorted(run, key=lambda frame: frame.position) for run in passes]


def _series(frames: list[Frame], patient: str) -> Series:
    first = frames[0]
    thicknesses = [frame.thickness_mm for frame in frames if frame.thickness_mm]
    return Series(
        patient,
        pixel_mm=first.pixel_mm,
        thickness_mm=statistics.median_low(thicknesses) if thicknesses else None,
        plane=first.plane,
        anatomy=first.anatomy,
        files=tuple(dict.fromkeys(frame.file.path for frame in frames)),
        shape=(len(frames), *first.shape),
        loaders=[frame.read for frame in frames],
        positions=tuple(frame.position for frame in frames),
        corners=tuple(frame.corner for frame in frames),
        description=first.description,
    )
