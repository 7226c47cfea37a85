"""DICOM-CT-PD files of an analytic phantom, in the format's own coordinates.

Nothing here comes from the product. Seen from the table, x points right, y up and z into the
gantry. The angle starts at the top and runs anticlockwise. With the detector at the bottom, channel
1 is on the left and row 1 is the farthest.
"""

import io
import struct
from dataclasses import dataclass

import numpy as np
import pydicom
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset

# Centre, half axes in mm, and HU added.
ELLIPSOIDS = (
    ((18, -12, 100), (105, 85, 900), 1000),
    ((55, 20, 104), (22, 22, 60), 300),
    ((-35, -30, 92), (20, 20, 50), -200),
)
# A Gaussian with these deviations. At z = 100 it changes by 22 HU for each mm that a slice is off.
CLOUD = ((30, -50, 105), (12, 12, 5), 180)
SPOTS = {  # shifts in angle, z and radius
    "FFSNONE": [(0, 0, 0)],
    "FFSXY": [(-0.002, 0, 0), (0.024, 0, 0)],
    "FFSZ": [(0, 0, 0), (0, -4, 20)],
    "FFSXYZ": [(-0.002, 0, 0), (0.024, 0, 0), (-0.002, -4, 20), (0.024, -4, 20)],
}


@dataclass(frozen=True)
class Machine:
    """Shifts and offsets are larger than a real scanner's, so that coarse pixels show them."""

    channels: int = 160
    rows: int = 12
    channel_mm: float = 3.4
    row_mm: float = 2.8
    radius: float = 595.0
    distance: float = 1085.6
    centre: tuple[float, float] = (82.625, 6.5)
    turn: int = 240
    views: int = 360
    feed: float = 11.0
    middle: float = 100.0
    sense: int = -1
    spots: str = "FFSNONE"
    water: float = 0.0192
    photons: float = 2e5

    def positions(self):
        """Angle, z and the three shifts of each view."""
        k = np.arange(self.views)
        angle = (0.7 + self.sense * 2 * np.pi * k / self.turn) % (2 * np.pi)
        z = self.middle + self.feed * (k - (self.views - 1) / 2) / self.turn
        shifts = np.array(SPOTS[self.spots], float)[k % len(SPOTS[self.spots])]
        return np.column_stack([angle, z, shifts])

    def integrals(self, position):
        """(channels, rows), from the chords of each ray."""
        angle, z, d_angle, d_z, d_radius = position
        reach, aside = self.radius + d_radius, angle + d_angle
        source = np.array([-reach * np.sin(aside), reach * np.cos(aside), z + d_z])
        fan = (np.arange(1, self.channels + 1) - self.centre[0]) * self.channel_mm / self.distance
        ends = np.empty((self.channels, self.rows, 3))
        ends[..., 0] = (self.distance * np.sin(angle + fan) - self.radius * np.sin(angle))[:, None]
        ends[..., 1] = (self.radius * np.cos(angle) - self.distance * np.cos(angle + fan))[:, None]
        ends[..., 2] = z - (np.arange(1, self.rows + 1) - self.centre[1]) * self.row_mm
        rays = ends - source
        rays /= np.linalg.norm(rays, axis=-1, keepdims=True)
        total = np.zeros((self.channels, self.rows))
        for centre, axes, hu in ELLIPSOIDS:
            start, way = (source - centre) / axes, rays / axes
            a, b = np.einsum("...i,...i", way, way), way @ start
            total += hu * 2 * np.sqrt(np.maximum(b**2 - a * (start @ start - 1), 0)) / a
        centre, axes, hu = CLOUD
        start, way = (source - centre) / axes, rays / axes
        a, b = np.einsum("...i,...i", way, way), way @ start
        total += hu * np.sqrt(2 * np.pi / a) * np.exp((b**2 / a - start @ start) / 2)
        return total * self.water / 1000


SMALL = Machine(channels=24, channel_mm=24, centre=(12.75, 6.5), turn=24, views=40)


def truth(z, size, pixel_mm):
    """The slice in HU, upright as seen from the table: its ellipses, and the cloud."""
    axis = (np.arange(size) - (size - 1) / 2) * pixel_mm
    x, y, hu = axis[None], -axis[:, None], np.full((size, size), -1000.0)
    for (cx, cy, cz), (ax, ay, az), added in ELLIPSOIDS:
        hu += added * (((x - cx) / ax) ** 2 + ((y - cy) / ay) ** 2 + ((z - cz) / az) ** 2 < 1)
    (cx, cy, cz), (ax, ay, az), added = CLOUD
    return hu, added * np.exp(
        -(((x - cx) / ax) ** 2 + ((y - cy) / ay) ** 2 + ((z - cz) / az) ** 2) / 2
    )


def _template(m, explicit, transposed, changes):
    """A file that pydicom wrote, and where the values that change from view to view lie in it."""
    ds = Dataset()
    ds.file_meta = FileMetaDataset()
    syntax = uid.ExplicitVRLittleEndian if explicit else uid.ImplicitVRLittleEndian
    ds.file_meta.TransferSyntaxUID = syntax
    ds.SOPClassUID, ds.SOPInstanceUID = uid.RawDataStorage, "1.2.3"
    ds.Modality, ds.PatientID, ds.InstanceNumber = "CT", "Anonymous", "00000000"
    ds.ReferencedImageSequence = [Dataset()]
    ds["ReferencedImageSequence"].is_undefined_length = True
    ds.Rows, ds.Columns = (m.rows, m.channels) if transposed else (m.channels, m.rows)
    ds.BitsAllocated, ds.PixelRepresentation = 16, 0
    ds.RescaleIntercept, ds.RescaleSlope = "-0.5", "0.0000000000"
    elements = {
        0x70291002: ("FL", m.channel_mm),
        0x70291006: ("FL", m.row_mm),
        0x7029100B: ("CS", "CYLINDRICAL"),
        0x70291010: ("US", m.rows),
        0x70291011: ("US", m.channels),
        0x70311003: ("FL", m.radius),
        0x70311031: ("FL", m.distance),
        0x70311033: ("FL", list(m.centre)),
        0x7033100E: ("CS", m.spots),
        0x70331013: ("US", m.turn),
        0x70331065: ("FL", [m.photons] * m.channels),
        0x70371009: ("CS", "HELICAL" if m.feed else "AXIAL"),
        0x7037100A: ("CS", "FANBEAM"),
        0x70391009: ("CS", "YES"),
        0x70411001: ("DS", str(m.water)),
        0x7FE00010: ("OW", bytes(2 * m.channels * m.rows)),
    }
    moving = [0x70311001, 0x70311002, 0x7033100B, 0x7033100C, 0x7033100D]
    for tag, element in (elements | dict.fromkeys(moving, ("FL", 0.0)) | changes).items():
        if element:
            ds.add_new(tag, *element)
    stream = io.BytesIO()
    ds.save_as(stream, enforce_file_format=True)
    saved = pydicom.dcmread(io.BytesIO(stream.getvalue()))
    tags = [*moving, 0x00200013, 0x00281053, 0x7FE00010]
    return bytearray(stream.getvalue()), [saved.get_item(tag).value_tell for tag in tags]


def write_scan(folder, m, explicit=False, transposed=False, changes=None, first=1, measure=None):
    """Write the views under names in no order, and return the files in the order of the scan.

    `changes` maps tags to (VR, value), or to None to leave one out.
    """
    folder.mkdir(parents=True, exist_ok=True)
    content, places = _template(m, explicit, transposed, changes or {})
    names = first + np.random.default_rng(0).permutation(m.views)
    files = [folder / f"{name:06}.dcm" for name in names]
    for k, position in enumerate(m.positions()):
        slope = round(2e-4 * (1 + k % 3 / 2), 10)
        stored = np.rint(((measure or m.integrals)(position) + 0.5) / slope).astype("<u2")
        values = [struct.pack("<f", value) for value in position]
        values += [b"%08d" % (first + k), b"%.10f" % slope]
        values.append((stored.T if transposed else stored).tobytes())
        for place, value in zip(places, values, strict=True):
            content[place : place + len(value)] = value
        files[k].write_bytes(content)
    return files
