"""Small scans, photographs and archives, in the forms that the sources give them."""

import functools
import io
import struct
import tarfile
import zipfile
import zlib

import numpy as np
from PIL import Image
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset

SIDE = 64
PLACE, INSTANCE = (
    b"1234.567",
    b"2.25.9876543210",
)  # patched for each slice: far quicker than writing


def new_uid(*names):
    return f"2.25.{zlib.crc32(repr(names).encode()) + 1}"


def body(patient, index, dose=1.0, kernel="B30"):
    """A disc whose insert moves with the slice, with noise that grows as the dose falls."""
    rows, columns = np.indices((SIDE, SIDE)) - SIDE / 2
    hu = np.where(np.hypot(rows, columns) < 26, 20.0, -1000.0)
    turn = index + zlib.crc32(patient.encode()) % 7
    hu[np.hypot(rows - 12 * np.sin(turn), columns - 12 * np.cos(turn)) < 7] = 400
    rng = np.random.default_rng(zlib.crc32(repr((patient, index, dose, kernel)).encode()))
    noise = (6 if kernel == "B30" else 18) / dose**0.5
    return np.rint(hu + rng.normal(0, noise, hu.shape)).clip(-1024).astype(np.int16)


def series(patient, slices, dose=1.0, kernel="B30", signed=False, **elements):
    """The DICOM files of `slices` slices, 2 mm apart from the feet up. GE's pixels are `signed`."""
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    defaults = {
        "SOPClassUID": uid.CTImageStorage,
        "Modality": "CT",
        "ImageType": ["ORIGINAL", "PRIMARY", "AXIAL"],
        "PatientID": patient,
        "StudyInstanceUID": new_uid(patient),
        "SeriesInstanceUID": new_uid(patient, dose, kernel),
        "BodyPartExamined": "ABDOMEN",
        "ConvolutionKernel": kernel,
        "ImagePositionPatient": [0, 0, PLACE.decode()],
        "ImageOrientationPatient": [1, 0, 0, 0, 1, 0],
        "PixelSpacing": [5, 5],
        "SliceThickness": 3,
        "RescaleSlope": 1,
        "RescaleIntercept": -1024,
    }
    dataset.update(defaults | elements)
    dataset.set_pixel_data(np.zeros((SIDE, SIDE), "i2" if signed else "u2"), "MONOCHROME2", 16)
    dataset.SOPInstanceUID = INSTANCE.decode()
    dataset.save_as(stream := io.BytesIO(), enforce_file_format=True)
    header = stream.getvalue()[: -2 * SIDE**2]
    first = zlib.crc32(dataset.SeriesInstanceUID.encode()) % 800_000 + 100_000
    return [
        header.replace(PLACE, b"%08.1f" % (2 * n)).replace(INSTANCE, b"2.25.%d%04d" % (first, n))
        + (body(patient, n, dose, kernel) + 1024).astype("<i2").tobytes()
        for n in range(slices)
    ]


def photo(name, side=48):
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    blocks = Image.fromarray(rng.integers(0, 256, (4, 4, 3), np.uint8))
    kind = Image.registered_extensions()["." + name.rpartition(".")[2]]
    blocks.resize((side, side), Image.Resampling.BICUBIC).save(stream := io.BytesIO(), kind)
    return stream.getvalue()


def lay_out(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def packed(name, files):
    """`files` as the kind of archive that `name` ends in."""
    stream = io.BytesIO()
    if name.endswith(".zip"):
        with zipfile.ZipFile(stream, "w") as archive:
            for path, content in files.items():
                archive.writestr(zipfile.ZipInfo(path), content, zipfile.ZIP_DEFLATED, 1)
    else:
        with tarfile.open(fileobj=stream, mode="w:gz" if name.endswith("gz") else "w") as archive:
            for path, content in files.items():
                info = tarfile.TarInfo(path)
                info.size = len(content)
                archive.addfile(info, io.BytesIO(content))
    return stream.getvalue()


def _encrypted(plain, password):
    """PKWARE's traditional cipher (APPNOTE 6.1), which zipfile reads but cannot write."""
    keys, out = [0x12345678, 0x23456789, 0x34567890], bytearray()

    def crc(key, byte):
        return zlib.crc32(bytes([byte]), key ^ 0xFFFFFFFF) ^ 0xFFFFFFFF

    def update(byte):
        keys[0] = crc(keys[0], byte)
        keys[1] = ((keys[1] + (keys[0] & 255)) * 134775813 + 1) & 0xFFFFFFFF
        keys[2] = crc(keys[2], keys[1] >> 24)

    for byte in password:
        update(byte)
    for byte in plain:
        out.append(byte ^ ((keys[2] | 2) * ((keys[2] | 2) ^ 1) >> 8) & 255)
        update(byte)
    return bytes(out)


@functools.cache
def locked_zip(names, password):
    entries = directory = b""
    for name in names:
        content, path = photo(name), name.encode()
        crc = zlib.crc32(content)
        data = _encrypted(bytes(11) + bytes([crc >> 24]) + content, password.encode())
        facts = struct.pack("<5H3L2H", 20, 1, 0, 0, 33, crc, len(data), len(content), len(path), 0)
        directory += b"PK\1\2\x14\0" + facts + struct.pack("<3H2L", 0, 0, 0, 0, len(entries)) + path
        entries += b"PK\3\4" + facts + path + data
    end = struct.pack("<4H2LH", 0, 0, len(names), len(names), len(directory), len(entries), 0)
    return entries + directory + b"PK\5\6" + end
