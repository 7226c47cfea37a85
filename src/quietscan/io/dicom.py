"""DICOM files as frames."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pydicom
from pydicom import uid
from pydicom.datadict import keyword_dict
from pydicom.dataset import Dataset
from pydicom.tag import BaseTag

from quietscan.io.dicom_pixels import Pixels, check_inflation, locate_pixels
from quietscan.io.dicom_values import number, numbers, texts
from quietscan.io.hounsfield import NOT_HU
from quietscan.io.series import (
    FLOOR_HU,
    PLANES,
    Corner,
    LeftOut,
    ScanFile,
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
    "CardiacSynchronizationSequence",
    "CTImageFrameTypeSequence",
    "CTReconstructionSequence",
    "CTXRayDetailsSequence",
    "FrameContentSequence",
    "MultienergyCTCharacteristicsSequence",
    "PixelMeasuresSequence",
    "PixelValueTransformationSequence",
    "PlaneOrientationSequence",
    "PlanePositionSequence",
    "RespiratorySynchronizationSequence",
)
# What tells passes through the patient apart. Each is the first of its elements that is present.
PHASES = (
    ("NominalPercentageOfCardiacPhase",),
    ("NominalPercentageOfRespiratoryPhase",),
    ("TemporalPositionIndex", "TemporalPositionIdentifier"),
    ("MonoenergeticEnergyEquivalent",),
    ("ConvolutionKernel",),
    ("FrameAcquisitionNumber", "AcquisitionNumber"),
)
# These may do so too, but also change within a pass.
HINTS = (
    ("SeriesNumber",),
    ("SeriesDescription",),
    ("NominalCardiacTriggerDelayTime", "TriggerTime"),
    ("FrameComments", "ImageComments"),
    ("FrameType", "ImageType"),
    ("KVP",),
    ("SliceThickness",),
    ("StackID",),
)
TIMES = (
    ("FrameAcquisitionDateTime", "AcquisitionDateTime", "AcquisitionDate"),
    ("AcquisitionTime",),
    ("ContentDate",),
    ("ContentTime",),
)
# Image types of maps, whose background and values can look like air and tissue.
MAPS = re.compile(
    r"PERFUSION|CB[FV]|MTT|TTP|TMAX|IODINE|Z_?EFF|EFF_ATOMIC|ELECTRON|DENSITY|\bMAT_|\bMAP"
)
ITK_ROOT = "1.2.826.0.1.3680043.2.1125."  # of the UIDs that ITK and SimpleITK make
STRAY = "not DICOM, NIfTI, NRRD or MetaImage"
AXIAL = (1, 0, 0, 0, 1, 0)
ANATOMY_WORDS = {
    "head": r"\b(head\b|brain|skull)",
    "chest": r"\b(chest|thora|lung|heart|cardiac)",
    "abdomen": r"abd|\b(liver|pancrea|kidney|renal|pelvi|colon)",
}


@dataclass(frozen=True)
class Frame:
    """One image of a file, with what it takes to place and to decode it."""

    file: ScanFile
    index: int
    pixels: Pixels
    patient_id: str
    study: str
    series: str
    space: str | None  # the frame of reference
    instance: str
    description: str
    phase: tuple[tuple[float, str], ...]  # the values of PHASES
    hints: tuple[tuple[float, str], ...]  # and of HINTS
    time: tuple[str, ...]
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
    says_hu: bool  # otherwise the header names no unit
    padding: tuple[int, ...]  # the lowest and highest stored value, if declared

    @property
    def turn(self) -> tuple:
        """Its place in the order of scanning, as far as the header's numbers tell."""
        return self.phase, self.number, self.index

    def read(self) -> np.ndarray:
        return padding_as_air(*self.rescaled())

    def rescaled(self) -> tuple[np.ndarray, np.ndarray | bool]:
        """The frame in HU with its padding as stored, and where the header declares padding."""
        with self.file.reading():
            stored = self.pixels.decode(self.file, self.index)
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
            packed = re.search(r"\.(tar|tgz|gz|bz2|xz|7z|rar|zip)$", file.path.name, re.IGNORECASE)
            raise LeftOut("an archive, which you have to unpack first" if packed else STRAY)
        check_inflation(file)
        header = pydicom.dcmread(file.path, defer_size=4096, force=True)
        kind = header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID")
        known = kind in uid.UID_dictionary and "Storage" in kind.name
        other = (known and kind not in CT_CLASSES) or header.get("Modality") not in ("CT", "", None)
        if other and not _unlabelled(header):
            raise LeftOut("not a CT image")
        if kind and not known and "PixelData" not in header and "SeriesInstanceUID" in header:
            raise LeftOut("not a CT image")  # a maker's private object
        pixels = locate_pixels(file, header)
        count = pixels.layout["number_of_frames"]
        frames = [_frame(file, header, index, pixels) for index in range(count)]
    if all(isinstance(frame, LeftOut) for frame in frames):
        raise LeftOut(*map(str, frames[:1]))
    return [frame for frame in frames if isinstance(frame, Frame)]


def _by_itk(header: Dataset) -> bool:
    return str(header.get("SOPInstanceUID")).startswith(ITK_ROOT)


def _unlabelled(header: Dataset) -> bool:
    """ITK labels an image as a capture unless it is told the modality."""
    return (
        header.get("SOPClassUID") == uid.SecondaryCaptureImageStorage
        and header.get("Modality") == "OT"
        and _by_itk(header)
    )


def _frame(file: ScanFile, header: Dataset, index: int, pixels: Pixels) -> Frame | LeftOut:
    per_frame = header.get("PerFrameFunctionalGroupsSequence")
    groups = [per_frame[index]] if per_frame else []
    groups += header.get("SharedFunctionalGroupsSequence", [])
    sources = [item for g in groups for name in FUNCTIONAL_GROUPS for item in g.get(name) or []]

    def get(*keywords: str, default: Any = None) -> Any:
        tags = [BaseTag(keyword_dict[keyword]) for keyword in keywords]
        values = (s[tag].value for s in (*sources, header) for tag in tags if tag in s)
        return next((value for value in values if texts(value)), default)

    def label(keywords: tuple[str, ...]) -> tuple[float, str]:
        value = get(*keywords)
        return (as_number, "") if (as_number := number(value, -1)) >= 0 else (-1, str(texts(value)))

    kind = texts(get("FrameType", "ImageType"))
    if {"LOCALIZER", "SCOUT", "TOPOGRAM"} & set(kind):
        return LeftOut("a localizer")
    unit = "".join(texts(get("RescaleType", default="HU"))).upper()
    # Anonymisers and converters write US, "unspecified", on ordinary slices too.
    named = unit.startswith(("HU", "HOUN")) or (unit == "US" and "ORIGINAL" in kind)
    slope, intercept = numbers(get("RescaleSlope")), numbers(get("RescaleIntercept"))
    says_hu = named and bool(intercept) and slope != [0]
    mapped = any("RealWorldValueMappingSequence" in source for source in (header, *groups))
    mapped |= "ModalityLUTSequence" in header or bool(MAPS.search(" ".join(kind)))
    if header.SamplesPerPixel != 1 or not (named or unit == "US") or (mapped and not says_hu):
        return LeftOut(NOT_HU)
    if not (spacing := numbers(get("PixelSpacing", "NominalScannedPixelSpacing"))):
        return LeftOut("no pixel spacing")

    cosines = numbers(get("ImageOrientationPatient"))
    orientation = np.array(cosines if any(cosines) else AXIAL, float)
    normal = np.cross(orientation[:3], orientation[3:])
    axis = int(np.abs(normal).argmax())
    in_name = re.findall(r"\d{1,9}", file.path.stem)[-1:] if _by_itk(header) else None
    instance_number = number(get("InstanceNumber", default=in_name))
    if corner := numbers(get("ImagePositionPatient")):
        position = float(np.array(corner) @ normal * np.sign(normal[axis]))
    else:
        position = number(get("SliceLocation"), instance_number) + index
    rescale = (slope[0] if any(slope) else 1.0, intercept[0] if intercept else 0.0)
    pixel_mm = (spacing[0], spacing[:2][-1])  # one value stands for both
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
        series=str(get("SeriesInstanceUID", default=file.home.parent)),
        space=header.get("FrameOfReferenceUID"),
        instance=str(get("SOPInstanceUID", default="")),
        description=str(get("SeriesDescription", default="")),
        phase=tuple(map(label, PHASES)),
        hints=tuple(map(label, HINTS)),
        time=tuple(str(get(*keywords, default="")) for keywords in TIMES),
        number=instance_number,
        shape=(header.Rows, header.Columns),
        pixel_mm=pixel_mm,
        orientation=tuple(orientation.tolist()),
        plane=PLANES[axis],
        position=position,
        corner=corner_of(np.array(corner), normal) if corner else (),
        thickness_mm=abs(number(get("SliceThickness"))) or None,
        anatomy=_anatomy(header),
        rescale=rescale,
        says_hu=says_hu,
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
