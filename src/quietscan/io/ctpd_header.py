"""The header of one DICOM-CT-PD file, which holds one view of a scan."""

import math
import os
import re
import struct
from typing import Any, NamedTuple

from pydicom import uid
from pydicom.filereader import data_element_generator

from quietscan.errors import QuietscanError
from quietscan.io.series import LeftOut, ScanFile
from quietscan.physics.trajectory import Detector

TAGS = {
    "PatientID": 0x0010_0020,
    "Manufacturer": 0x0008_0070,
    "SeriesDescription": 0x0008_103E,
    "GantryDetectorTilt": 0x0018_1120,
    "SeriesInstanceUID": 0x0020_000E,
    "InstanceNumber": 0x0020_0013,
    "Rows": 0x0028_0010,
    "Columns": 0x0028_0011,
    "BitsAllocated": 0x0028_0100,
    "PixelRepresentation": 0x0028_0103,
    "RescaleIntercept": 0x0028_1052,
    "RescaleSlope": 0x0028_1053,
    "DetectorElementTransverseSpacing": 0x7029_1002,
    "DetectorElementAxialSpacing": 0x7029_1006,
    "DetectorShape": 0x7029_100B,
    "NumberofDetectorRows": 0x7029_1010,
    "NumberofDetectorColumns": 0x7029_1011,
    "DetectorFocalCenterAngularPosition": 0x7031_1001,
    "DetectorFocalCenterAxialPosition": 0x7031_1002,
    "DetectorFocalCenterRadialDistance": 0x7031_1003,
    "ConstantRadialDistance": 0x7031_1031,
    "DetectorCentralElement": 0x7031_1033,
    "SourceAngularPositionShift": 0x7033_100B,
    "SourceAxialPositionShift": 0x7033_100C,
    "SourceRadialDistanceShift": 0x7033_100D,
    "FlyingFocalSpotMode": 0x7033_100E,
    "SpectrumIndex": 0x7033_1063,
    "PhotonStatistics": 0x7033_1065,
    "TypeofProjectionData": 0x7037_1009,
    "TypeofProjectionGeometry": 0x7037_100A,
    "LogFlag": 0x7039_1009,
    "WaterAttenuationCoefficient": 0x7041_1001,
    "PixelData": 0x7FE0_0010,
}
NAMES = {tag: name for name, tag in TAGS.items()}
SYNTAX = 0x0002_0010
# The values that are handled, the first being assumed of a file that does not say.
HANDLED = {
    "DetectorShape": ("CYLINDRICAL",),
    "TypeofProjectionGeometry": ("FANBEAM",),
    "TypeofProjectionData": ("HELICAL", "AXIAL"),
    "FlyingFocalSpotMode": ("FFSNONE", "FFSZ", "FFSXY", "FFSXYZ"),
    "LogFlag": ("YES",),
}
# Any other value is free text, which a message about a user's own scans must not quote.
QUOTABLE = {"FLAT", "SPHERICAL", "CONEBEAM", "PARALLELBEAM", "CIRCULAR", "NO"}


class Unhandled(QuietscanError):
    """A sound file, of a kind of scan that cannot be rebinned."""


class Common(NamedTuple):
    """What all views of a series share."""

    detector: Detector
    helical: bool
    water_per_mm: float
    channels_first: bool
    pixel: str
    patient: str
    description: str
    series: tuple[str, bytes]


class Header(NamedTuple):
    common: Common
    number: int
    view: tuple[float, ...]  # the fields of trajectory.VIEW
    rescale: tuple[float, float]  # slope, intercept
    pixels_at: int
    photons_at: int  # 0 unless the file has one count for each channel


def read_header(file: ScanFile) -> Header:
    """Raises LeftOut for a file that is not DICOM-CT-PD."""
    with file.reading():
        found, size = _elements(file)
        if "DetectorFocalCenterAngularPosition" not in found and "PixelData" in found:
            raise LeftOut("not a projection")
        if "PixelData" not in found:
            raise file.error("is truncated or holds no projection")
        return _header(_Values(file, found), size)


def _elements(file: ScanFile) -> tuple[dict[str, Any], int]:
    """Undecoded, so that implicit and explicit VR are alike. A Dataset takes many times as long."""
    with file.path.open("rb") as stream:
        if stream.read(132)[128:] != b"DICM":
            if file.path.suffix.lower() == ".dcm" and not file.path.name.startswith("._"):
                raise file.error("is truncated or not DICOM")
            raise LeftOut("not DICOM")
        meta = data_element_generator(stream, False, True, lambda tag, *_: tag >> 16 != 2)
        syntax = uid.UID(_text({int(e.tag): e.value for e in meta}[SYNTAX]))
        if syntax.is_deflated or not syntax.is_little_endian:
            raise Unhandled(f"{file.label} is stored as {syntax.name}; save it as little endian")
        elements = data_element_generator(stream, syntax.is_implicit_VR, True, defer_size=512)
        found = {name: e for e in elements if (name := NAMES.get(int(e.tag)))}
        return found, os.fstat(stream.fileno()).st_size


def _text(value: bytes | None) -> str:
    return (value or b"").decode("latin-1").strip("\0 ")


class _Values(NamedTuple):
    file: ScanFile
    found: dict[str, Any]

    def raw(self, name: str, required: bool = False) -> bytes:
        value = self.found[name].value if name in self.found else None
        if required and not value:
            raise self.file.error(f"has no {name}")
        return value or b""

    def text(self, name: str, required: bool = False) -> str:
        return _text(self.raw(name, required))

    def real(self, name: str, required: bool = True) -> float:
        return struct.unpack("<f", self.raw(name, required) or bytes(4))[0]

    def whole(self, name: str, required: bool = True) -> int:
        return int.from_bytes(self.raw(name, required), "little")

    def choice(self, name: str) -> str:
        value = self.text(name).upper() or HANDLED[name][0]
        if value not in HANDLED[name]:
            shown = value if value in QUOTABLE else "of an unknown kind"
            raise Unhandled(
                f"{self.file.label} has {name} {shown}, and only {' or '.join(HANDLED[name])} is "
                "handled; move this scan out of the folder, or use its images"
            )
        return value


def _header(values: _Values, size: int) -> Header:
    file, real = values.file, values.real
    chosen = {name: values.choice(name) for name in HANDLED}
    helical = chosen["TypeofProjectionData"] == "HELICAL"
    if helical and float(values.text("GantryDetectorTilt") or 0):
        raise Unhandled(f"{file.label} is of a helix with a tilted gantry; use its images")
    detector = Detector(
        values.whole("NumberofDetectorColumns"),
        values.whole("NumberofDetectorRows"),
        real("DetectorElementTransverseSpacing"),
        real("DetectorElementAxialSpacing"),
        real("ConstantRadialDistance"),
    )
    channel, row = struct.unpack("<2f", values.raw("DetectorCentralElement", True))
    # The rule of PyTomography's development source, which found it on two of Mayo's patients.
    # Another revision of it offers a fitted shift of -0.42 channels in place of these -1.5.
    if re.match(r"GE\b", values.text("Manufacturer").upper()):
        channel = detector.channels - channel  # GE counts it from the other end, and from 0
    flying = chosen["FlyingFocalSpotMode"] != "FFSNONE"
    radius = real("DetectorFocalCenterRadialDistance")
    # The format's angle starts at the top and runs anticlockwise, seen from the table.
    view = (
        -math.pi / 2 - real("DetectorFocalCenterAngularPosition"),
        real("DetectorFocalCenterAxialPosition"),
        radius,
        -real("SourceAngularPositionShift", flying),
        real("SourceAxialPositionShift", flying),
        real("SourceRadialDistanceShift", flying),
        channel - 1,
        row - 1,
    )
    slope, intercept, water = (
        float(values.text(name, True))
        for name in ("RescaleSlope", "RescaleIntercept", "WaterAttenuationCoefficient")
    )
    positive = (*vars(detector).values(), water, radius, detector.distance_mm - radius)
    if not math.isfinite(sum((*view, *positive, slope, intercept))) or min(positive) <= 0:
        raise file.error("gives a distance, angle or scale that cannot be")
    shape, elements = (
        (values.whole("Rows"), values.whole("Columns")),
        detector.channels * detector.rows,
    )
    if sorted(shape) != sorted((detector.channels, detector.rows)):
        raise file.error("holds an image of another size than its detector")
    pixels, photons = values.found["PixelData"], values.found.get("PhotonStatistics")
    if values.whole("BitsAllocated") != 16 or pixels.length != 2 * elements:
        raise Unhandled(f"{file.label} is not one uncompressed view of 16 bits; save it as that")
    if pixels.value_tell + pixels.length > size:
        raise file.error("is truncated")
    common = Common(
        detector,
        helical,
        water,
        channels_first=shape[0] == detector.channels,
        pixel="<i2" if values.whole("PixelRepresentation", False) else "<u2",
        patient=values.text("PatientID"),
        description=values.text("SeriesDescription"),
        series=(values.text("SeriesInstanceUID"), values.raw("SpectrumIndex")),
    )
    counted = photons is not None and photons.length == 4 * detector.channels
    number = int(values.text("InstanceNumber") or 0)
    photons_at = photons.value_tell if photons and counted else 0
    return Header(common, number, view, (slope, intercept), pixels.value_tell, photons_at)
