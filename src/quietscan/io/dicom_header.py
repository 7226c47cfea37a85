"""The header of a derived CT image (DICOM PS3.3, C.7.6.1.1.2, C.12.1.1.5 and C.12.4)."""

import copy
import uuid
from importlib.metadata import version
from typing import Any

import numpy as np
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.multival import MultiValue
from pydicom.valuerep import format_number_as_ds

from quietscan.io.dicom import CT_CLASSES, Frame
from quietscan.io.dicom_pixels import JPEG_XL
from quietscan.io.dicom_values import number, prefix_text, ready_for_writing, texts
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
    *("ManufacturerDeviceClassUID", "DeviceUID", "UDISequence", "GantryID"),
    *("DateOfManufacture", "DateOfInstallation"),
)
# What describes the equipment that made a file, and may also describe one that contributed to it.
EQUIPMENT = (
    *("Manufacturer", "ManufacturerModelName", "DeviceSerialNumber", "SoftwareVersions"),
    *("StationName", "InstitutionName", "InstitutionAddress", "InstitutionalDepartmentName"),
    *("InstitutionalDepartmentTypeCodeSequence", "SpatialResolution"),
    *("DateOfLastCalibration", "TimeOfLastCalibration"),
)
LOSSY: dict[str, str] = {
    uid.JPEGBaseline8Bit: "ISO_10918_1",
    uid.JPEGExtended12Bit: "ISO_10918_1",
    uid.JPEGLSNearLossless: "ISO_14495_1",
    uid.JPEG2000: "ISO_15444_1",
    uid.HTJ2K: "ISO_15444_15",
    JPEG_XL[1]: "ISO_10918_1",
    JPEG_XL[2]: "ISO_18181_1",
}
# What is in proportion to the dose.
DOSES = (
    *("XRayTubeCurrent", "XRayTubeCurrentInmA", "XRayTubeCurrentInuA", "CTDIvol"),
    *("Exposure", "ExposureInmAs", "ExposureInuAs"),
)
WORD_BYTES = {"OW": 2, "OF": 4, "OL": 4, "OD": 8, "OV": 8}


def derive(header: Dataset, frames: list[Frame], coding: Coding, how: Derivation) -> None:
    """Turn a source's header into that of its processed copy, in Explicit VR Little Endian."""
    first = frames[0]
    ready_for_writing(header)
    for keyword in STALE:
        header.pop(keyword, None)
    if first.pixels.syntax == uid.ExplicitVRBigEndian:
        _swap_words(header)
    scan = first.patient_id, first.study, first.series, first.space
    _restore_required(header, first, _uid(*scan))
    _name_equipment(header)
    _refer_to_source(header, first, how)
    _describe(header, how)
    _code_pixels(header, first, coding)
    _scale_dose(header, how.dose)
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


def _restore_required(header: Dataset, first: Frame, study: str) -> None:
    """Anonymisers and converters omit or scramble some of what an archive needs of a file."""
    if header.get("SOPClassUID") not in CT_CLASSES:
        enhanced = _is_enhanced(header)
        header.SOPClassUID = uid.EnhancedCTImageStorage if enhanced else uid.CTImageStorage
        if not enhanced and not {"Laterality", "ImageLaterality"} & set(header.dir("Laterality")):
            header.Laterality = None
    header.Modality, header.StudyInstanceUID = "CT", first.study or study
    if first.space:
        header.FrameOfReferenceUID = first.space
    if not _is_enhanced(header):
        if len(texts(header.get("PixelSpacing"))) != 2:
            header.PixelSpacing = [*map(format_number_as_ds, first.pixel_mm)]
        if not first.corner:  # then its number is all that places it
            header.pop("ImagePositionPatient", None)
            header.add_new("InstanceNumber", "IS", int(first.number))


def _swap_words(header: Dataset) -> None:
    """pydicom leaves overlays and look-up tables in the byte order that they came in."""
    for element in header.iterall():
        if element.VR in WORD_BYTES and element.value:
            words = np.frombuffer(element.value, f"u{WORD_BYTES[element.VR]}")
            element.value = words.byteswap().tobytes()


def _name_equipment(header: Dataset) -> None:
    """Quietscan made this file. What made the source, still described here, contributed to it."""
    source = Dataset()
    for keyword in EQUIPMENT:
        if keyword in header and not header[keyword].is_empty:
            source.add(header[keyword])
        header.pop(keyword, None)
    if source:
        source.setdefault("Manufacturer", "UNKNOWN")  # it may be empty only at the top level
        purpose = "109101", "Acquisition Equipment"
        if texts(header.get("ImageType"))[:1] == ["DERIVED"]:
            purpose = "109102", "Processing Equipment"
            for item in [header, *_in_groups(header, "DerivationImageSequence")[:1]]:
                if done := item.get("DerivationDescription"):
                    source.ContributionDescription = done
        source.PurposeOfReferenceCodeSequence = _code(*purpose)
        earlier = header.get("ContributingEquipmentSequence", [])
        header.ContributingEquipmentSequence = [*earlier, source]
    header.Manufacturer = header.ManufacturerModelName = "Quietscan"
    header.SoftwareVersions = version("quietscan")
    header.DeviceSerialNumber = "0"  # an enhanced file must have one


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
    for count, group in enumerate(header.PerFrameFunctionalGroupsSequence, 1):
        frame = copy.deepcopy(source)
        frame.ReferencedFrameNumber = count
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


def _describe(header: Dataset, how: Derivation) -> None:
    marks = ["DERIVED", "PRIMARY" if _is_enhanced(header) else "SECONDARY"]  # as its IOD demands
    typed = [(item, "FrameType") for item in _in_groups(header, "CTImageFrameTypeSequence")]
    for item, keyword in [(header, "ImageType"), *typed]:
        rest = kind[2:] if isinstance(kind := item.get(keyword), MultiValue) else []
        setattr(item, keyword, [*marks, *(rest or ["AXIAL"])])
    prefix_text(header, "SeriesDescription", f"RESEARCH ONLY {how.word}", 64)
    prefix_text(header, "ImageComments", NOTICE, 10240)
    series_number = int(number(header.get("SeriesNumber"))) + SERIES_NUMBER_STEP
    header.add_new("SeriesNumber", "IS", series_number % 2**31)
    header.add_new("ContentQualification", "CS", "RESEARCH")  # not made by approved software


def _code_pixels(header: Dataset, first: Frame, coding: Coding) -> None:
    signed = coding.dtype.kind == "i"
    header.BitsAllocated, header.BitsStored, header.HighBit = 16, 16, 15
    header.PixelRepresentation = int(signed)
    rescales = _in_groups(header, "PixelValueTransformationSequence")
    for item in [header, *rescales] if "RescaleIntercept" in header or not rescales else rescales:
        item.RescaleType = "HU"  # implied only in an ORIGINAL image
        if coding is PLAIN or not number(item.get("RescaleSlope")):
            item.RescaleSlope = "1"
        if coding is PLAIN or not texts(item.get("RescaleIntercept")):
            item.RescaleIntercept = "0"
    slope, intercept = first.rescale
    limits = coding.encode(np.array(first.padding) * slope + intercept).tolist()
    for keyword, value in zip(("PixelPaddingValue", "PixelPaddingRangeLimit"), limits):  # noqa: B905
        header.add_new(keyword, "SS" if signed else "US", value)


def _scale_dose(header: Dataset, dose: float) -> None:
    """Or a simulated scan would pass for one at full dose wherever the header is read."""
    for item in [header, *_in_groups(header, "CTExposureSequence")] if dose != 1 else []:
        for keyword in DOSES:
            if value := dose * number(item.get(keyword)):
                item[keyword].value = round(value, None if item[keyword].VR == "IS" else 3)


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
