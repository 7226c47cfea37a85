"""The header of a derived CT image (DICOM PS3.3, C.7.6.1.1.2 and C.12.4)."""

import copy
import uuid
from typing import Any

import numpy as np
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.multival import MultiValue

from quietscan.io.dicom import CT_CLASSES, Frame
from quietscan.io.scan import PLAIN, Coding, Derivation

NOTICE = "For research use only. Not for diagnosis."
SERIES_NUMBER_STEP = 1000
# What describes the source's pixels, encoding or creation.
STALE = (
    *("SmallestImagePixelValue", "LargestImagePixelValue", "HistogramSequence"),
    *("SmallestPixelValueInSeries", "LargestPixelValueInSeries", "IconImageSequence"),
    *("SmallestImagePixelValueInPlane", "LargestImagePixelValueInPlane"),
    *("ExtendedOffsetTable", "ExtendedOffsetTableLengths", "EncapsulatedPixelDataValueTotalLength"),
    *("InstanceCreationDate", "InstanceCreationTime", "InstanceCreatorUID", "LengthToEnd"),
    *("MACParametersSequence", "DerivationCodeSequence", "SourceImageSequence"),
    *("PixelPaddingValue", "PixelPaddingRangeLimit", "PlanarConfiguration"),
)
LOSSY = {
    uid.JPEGBaseline8Bit: "ISO_10918_1",
    uid.JPEGExtended12Bit: "ISO_10918_1",
    uid.JPEGLSNearLossless: "ISO_14495_1",
    uid.JPEG2000: "ISO_15444_1",
    uid.HTJ2K: "ISO_15444_15",
}
WORD_BYTES = {"OW": 2, "OF": 4, "OL": 4, "OD": 8, "OV": 8}


def derive(header: Dataset, frames: list[Frame], coding: Coding, how: Derivation) -> None:
    """Turn a source's header into that of its processed copy, in Explicit VR Little Endian."""
    first = frames[0]
    for tag in [tag for tag in header.keys() if tag.is_private]:  # noqa: SIM118 - left unparsed
        del header[tag]
    for keyword in STALE:
        header.pop(keyword, None)
    if not first.pixels.syntax.is_little_endian:
        _swap_words(header)
    scan = first.patient_id, first.study, first.series, header.get("FrameOfReferenceUID")
    _restore_required(header, _uid(*scan))
    _refer_to_source(header, first, how)
    _describe(header, first, how)
    _code_pixels(header, first, coding)
    _note_lossy_source(header, frames)

    series = *scan, how.recipe
    header.SeriesInstanceUID = _uid(*series)
    instance = first.instance or first.file.path.name
    header.SOPInstanceUID = _uid(*series, instance, first.position)
    for keyword in ("ConcatenationUID", "SOPInstanceUIDOfConcatenationSource"):
        if keyword in header:
            header[keyword].value = _uid(*series, header[keyword].value)
    header.preamble = None  # it may point into the source's pixels
    header.file_meta = FileMetaDataset()
    header.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian


def _uid(*parts: object) -> str:
    """The same work on the same source gives the same UID (PS3.5, B.2)."""
    return f"2.25.{uuid.uuid5(uuid.NAMESPACE_OID, repr(('quietscan', *parts))).int}"


def _item(**elements: Any) -> Dataset:
    item = Dataset()
    for keyword, value in elements.items():
        setattr(item, keyword, value)
    return item


def _code(value: str, meaning: str) -> list[Dataset]:
    return [_item(CodeValue=value, CodingSchemeDesignator="DCM", CodeMeaning=meaning)]


def _groups(header: Dataset) -> list[Dataset]:
    shared = header.get("SharedFunctionalGroupsSequence", [])
    return [*shared, *header.get("PerFrameFunctionalGroupsSequence", [])]


def _in_groups(header: Dataset, keyword: str) -> list[Dataset]:
    return [item for group in _groups(header) for item in group.get(keyword) or []]


def _is_enhanced(header: Dataset) -> bool:
    return "PerFrameFunctionalGroupsSequence" in header


def _restore_required(header: Dataset, study: str) -> None:
    """Anonymisers blank or scramble some of what an archive needs to accept a file."""
    if header.get("SOPClassUID") not in CT_CLASSES:
        enhanced = _is_enhanced(header)
        header.SOPClassUID = uid.EnhancedCTImageStorage if enhanced else uid.CTImageStorage
        if not enhanced and not {"Laterality", "ImageLaterality"} & set(header.dir("Laterality")):
            header.Laterality = None
    header.StudyInstanceUID = header.get("StudyInstanceUID") or study


def _swap_words(header: Dataset) -> None:
    """pydicom leaves overlays and look-up tables in the byte order that they came in."""
    for element in header.iterall():
        if element.VR in WORD_BYTES and element.value:
            words = np.frombuffer(element.value, f"u{WORD_BYTES[element.VR]}")
            element.value = words.byteswap().tobytes()


def _refer_to_source(header: Dataset, first: Frame, how: Derivation) -> None:
    sentence = f"{how.sentence} {NOTICE}"
    instance = {
        "ReferencedSOPClassUID": header.SOPClassUID,
        "ReferencedSOPInstanceUID": first.instance,
    }
    source = _item(
        **instance,
        PurposeOfReferenceCodeSequence=_code(
            "121322", "Source image for image processing operation"
        ),
        SpatialLocationsPreserved="YES",
    )
    if not _is_enhanced(header):
        header.DerivationDescription = sentence
        header.DerivationCodeSequence = _code(*how.code)
        if first.instance:
            header.SourceImageSequence = [source]
        return
    for group in _groups(header):
        group.pop("DerivationImageSequence", None)
    for number, group in enumerate(header.PerFrameFunctionalGroupsSequence, 1):
        frame = copy.deepcopy(source)
        frame.ReferencedFrameNumber = number
        group.DerivationImageSequence = [
            _item(
                DerivationDescription=sentence,
                DerivationCodeSequence=_code(*how.code),
                SourceImageSequence=[frame],
            )
        ]
    series = _item(
        SeriesInstanceUID=header.get("SeriesInstanceUID"), ReferencedSOPSequence=[_item(**instance)]
    )
    study = _item(StudyInstanceUID=header.StudyInstanceUID, ReferencedSeriesSequence=[series])
    header.SourceImageEvidenceSequence = [study]


def _describe(header: Dataset, first: Frame, how: Derivation) -> None:
    marks = ["DERIVED", "PRIMARY" if _is_enhanced(header) else "SECONDARY"]  # as its IOD demands
    typed = [(item, "FrameType") for item in _in_groups(header, "CTImageFrameTypeSequence")]
    for item, keyword in [(header, "ImageType"), *typed]:
        rest = kind[2:] if isinstance(kind := item.get(keyword), MultiValue) else []
        setattr(item, keyword, [*marks, *(rest or ["AXIAL"])])
    header.SeriesDescription = f"RESEARCH ONLY {how.word} {first.description}"[:64].strip()
    header.ImageComments = f"{NOTICE} {header.get('ImageComments') or ''}"[:10240].strip()
    header.SeriesNumber = (int(header.get("SeriesNumber") or 0) + SERIES_NUMBER_STEP) % 2**31
    software = _item(
        Manufacturer="Quietscan",
        ContributionDescription=how.sentence,
        PurposeOfReferenceCodeSequence=_code("109102", "Processing Equipment"),
    )
    earlier = header.get("ContributingEquipmentSequence", [])
    header.ContributingEquipmentSequence = [*earlier, software]


def _code_pixels(header: Dataset, first: Frame, coding: Coding) -> None:
    signed = coding.dtype.kind == "i"
    header.BitsAllocated, header.BitsStored, header.HighBit = 16, 16, 15
    header.PixelRepresentation = int(signed)
    for item in [header, *_in_groups(header, "PixelValueTransformationSequence")]:
        if "RescaleIntercept" in item:
            item.RescaleType = "HU"  # implied only in an ORIGINAL image
            if coding is PLAIN:
                item.RescaleSlope, item.RescaleIntercept = "1", "0"
    slope, intercept = first.rescale
    limits = coding.encode(np.array(first.padding) * slope + intercept).tolist()
    for keyword, value in zip(("PixelPaddingValue", "PixelPaddingRangeLimit"), limits):  # noqa: B905
        header.add_new(keyword, "SS" if signed else "US", value)


def _note_lossy_source(header: Dataset, frames: list[Frame]) -> None:
    """Loss stays on record after decoding, also where only the transfer syntax told of it."""
    first = frames[0]
    method, said = LOSSY.get(first.pixels.syntax), header.get("LossyImageCompression")
    # JPEG 2000 and JPEG-LS have a lossless setting, so their header is believed.
    if method is None or (said == "00" and method != "ISO_10918_1"):
        return
    header.LossyImageCompression = "01"
    if not header.get("LossyImageCompressionMethod"):
        header.LossyImageCompressionMethod = method
    if not header.get("LossyImageCompressionRatio"):
        plain = len(frames) * np.prod(first.shape) * first.pixels.layout["bits_allocated"] / 8
        packed = first.file.path.stat().st_size - first.pixels.offset
        header.LossyImageCompressionRatio = f"{plain / packed:.2f}"
