"""DICOM as scanners, archives and converters really write it."""

import zlib

import imagecodecs
import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid
from pydicom.encaps import encapsulate

from quietscan import read_ct
from quietscan.errors import QuietscanError
from quietscan.io.hounsfield import OFFSET, doubt_about
from tests.io.test_dicom import OUTSIDE, image, item, write

RADIUS = np.hypot(*(np.indices((48, 48)) - 23.5))
ROOT = "1.2.840.10008.1.2."
# By transfer syntax: an encoder of 12 bits, and the error that it may make.
ENCODERS = {
    "4.51": (lambda a: imagecodecs.jpeg8_encode(a, 100, bitspersample=12), 2),
    "4.57": (lambda a: imagecodecs.jpeg8_encode(a, lossless=1, predictor=6, bitspersample=12), 0),
    "4.70": (lambda a: imagecodecs.jpeg8_encode(a, lossless=1, predictor=1, bitspersample=12), 0),
    "4.80": (imagecodecs.jpegls_encode, 0),
    "4.81": (lambda a: imagecodecs.jpegls_encode(a, 2), 2),
    "4.90": (lambda a: imagecodecs.jpeg2k_encode(a, codecformat="j2k", bitspersample=12), 0),
    "4.201": (lambda a: imagecodecs.htj2k_encode(a, reversible=True), 0),
    "4.110": (lambda a: imagecodecs.jpegxl_encode(a, lossless=True, bitspersample=12), 0),
    "1.98": (np.ndarray.tobytes, 0),
    "8.1": (lambda a: zlib.compress(a.tobytes(), wbits=-15), 0),
}


def body(seed=0, tissue=40):
    noise = np.random.default_rng(seed).normal(0, 5, RADIUS.shape)
    return np.rint(np.where(RADIUS < 18, tissue, -1000) + noise).clip(-1024).astype(np.int16)


def replace_bytes(path, old, new):
    content = path.read_bytes()
    assert content.count(old) == 1 and len(old) == len(new)
    path.write_bytes(content.replace(old, new))


def compressed(path, syntax, stream, **elements):
    """pydicom writes no syntax that it does not know, so that goes in afterwards."""
    dataset = pydicom.dcmread(write(path, RescaleIntercept=-1024))
    dataset.update({"BitsStored": 12, "HighBit": 11, "PixelRepresentation": 0} | elements)
    dataset.PixelData = encapsulate([stream], fragments_per_frame=2)
    dataset["PixelData"].is_undefined_length, dataset["PixelData"].VR = True, "OB"
    wanted = (ROOT + syntax).encode()
    wanted += b"\0" * (len(wanted) % 2)
    stand_in = {22: uid.JPEG2000Lossless, 24: uid.HTJ2K}[len(wanted)]
    dataset.file_meta.TransferSyntaxUID = stand_in
    dataset.save_as(path)
    replace_bytes(path, stand_in.encode().ljust(len(wanted), b"\0"), wanted)
    return path


@pytest.mark.parametrize("syntax", ENCODERS)
def test_each_standard_compression_is_read_and_a_cut_one_refused(tmp_path, syntax):
    encode, error = ENCODERS[syntax]
    stream = encode((body() + 1024).astype(np.uint16))
    (series,) = read_ct(compressed(tmp_path / "a", syntax, stream))
    np.testing.assert_allclose(series.read(0), body(), atol=error)
    with pytest.raises(QuietscanError, match="damaged"):
        read_ct(compressed(tmp_path / "a", syntax, stream[: len(stream) // 2]))[0].read(0)


@pytest.mark.parametrize("syntax", ["4.70", "4.80", "4.90"])
def test_a_sign_survives_a_codec_that_has_none(tmp_path, syntax):
    stream = ENCODERS[syntax][0](body().view(np.uint16) & 0xFFF)
    path = compressed(tmp_path / "a", syntax, stream, PixelRepresentation=1, RescaleIntercept=0)
    np.testing.assert_array_equal(read_ct(path)[0].read(0), body())


def test_video_is_not_called_damage(tmp_path):
    with pytest.raises(QuietscanError, match="export it uncompressed"):
        read_ct(compressed(tmp_path / "a", "4.102", bytes(64)))


def loosely_written(path, syntax=uid.ExplicitVRLittleEndian, spacing=b"0,5\\0,75"):
    elements = {"RescaleSlope": "0.25", "RescaleIntercept": "-10.5", "SliceThickness": "1.25"}
    write(path, image() * 4, "12.5", syntax, InstanceNumber=4711, SeriesNumber=4712, **elements)
    for text in (b"0.25", b"-10.5", b"1.25", b"12.5"):
        replace_bytes(path, text, text.replace(b".", b","))
    for old, new in ((b"0.5\\0.75", spacing), (b"4711", b"n/a "), (b"4712", b"none")):
        replace_bytes(path, old, new)
    return path


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian])
@pytest.mark.parametrize(
    ("spacing", "mm"),
    [(b"0,5\\0,75", 0.75), (b"0.5,0.75", 0.75), (b"0.5\0\0\0\0\0", 0.5), (b"+5.0E-1\\", 0.5)],
)
def test_numbers_are_read_as_they_are_written(tmp_path, syntax, spacing, mm):
    (series,) = read_ct(loosely_written(tmp_path / "a", syntax, spacing))
    assert (series.pixel_mm, series.thickness_mm, series.positions) == ((0.5, mm), 1.25, (12.5,))
    np.testing.assert_array_equal(series.read(0), image() - 10.5)


def test_no_error_quotes_a_header(tmp_path):
    replace_bytes(write(tmp_path / "a"), b"0.5\\0.75", b"SECRET\\1")
    with pytest.raises(QuietscanError, match="damaged") as error:
        read_ct(tmp_path)
    assert "SECRET" not in str(error.value)


@given(st.integers(400, 900), st.integers(0, 30), st.integers(0, 99))
def test_jitter_in_the_last_digit_parts_no_series(tmp_path_factory, microns, tilt, seed):
    folder, rng = tmp_path_factory.mktemp("jitter"), np.random.default_rng(seed)

    def jittered(*values):
        return [f"{value + rng.integers(-1, 2) * 1e-5:.5f}" for value in values]

    mm, sine = (microns + 0.5) / 1000, (tilt + 0.5) / 100  # where rounding flips
    for z in range(4):
        write(
            folder / str(z),
            image(z),
            PixelSpacing=jittered(mm, mm),
            ImageOrientationPatient=jittered(1, 0, 0, 0, (1 - sine**2) ** 0.5, sine),
            ImagePositionPatient=jittered(-250, -250, z),
        )
    (series,) = read_ct(folder)
    np.testing.assert_array_equal(series.hu, [image(z) for z in range(4)])


@pytest.mark.parametrize(
    "elements",
    [
        {"RescaleSlope": None, "RescaleIntercept": None},
        {"RescaleSlope": 0},
        {"RescaleType": "US", "ImageType": ["DERIVED", "SECONDARY"]},
    ],
)
def test_a_series_that_names_no_unit_is_judged_as_a_whole(tmp_path, elements):
    slices = [np.full((48, 48), 40, np.int16), body(), np.full((48, 48), -1000, np.int16)]
    for z, hu in enumerate(slices):
        write(tmp_path / str(z), hu, z, **elements)
    np.testing.assert_array_equal(read_ct(tmp_path)[0].hu, slices)


@pytest.mark.parametrize("intercept", [None, 0])
@pytest.mark.parametrize("padding", [-2000, -1024, -1000, 0])
def test_stored_values_do_not_pass_as_hu(tmp_path, intercept, padding):
    stored = np.where(OUTSIDE, padding, body() + 1024).astype(np.int16)
    with pytest.raises(QuietscanError, match=r"HU \+ 1024"):
        read_ct(write(tmp_path / "a", stored, RescaleIntercept=intercept))


def test_real_slices_are_told_from_themselves_with_an_offset(samples):
    for path in sorted(path for path in (samples / "ct").rglob("*") if path.is_file()):
        dataset = pydicom.dcmread(path)
        hu = pydicom.pixels.apply_rescale(dataset.pixel_array, dataset)
        assert doubt_about([hu]) is None
        assert doubt_about([hu + 1024]) == doubt_about([hu + 1000]) == OFFSET


@pytest.mark.parametrize(("dtype", "intercept"), [(np.int16, 0), (np.uint16, -1024)])
@pytest.mark.parametrize("columns", [slice(22, 26), slice(0, 4)])
def test_saturated_metal_stays_metal_beside_padding_of_its_value(
    tmp_path, dtype, intercept, columns
):
    top = np.iinfo(dtype).max
    hu = np.where(RADIUS > 27, top + intercept, body(tissue=40).astype(int))
    hu[20:28, :30] = 9000
    hu[22:26, columns] = top + intercept
    hu[3, 24] = top + intercept - 5  # in air: a negative value that wrapped
    write(tmp_path / "a", (hu - intercept).astype(dtype), RescaleIntercept=intercept)
    expected = np.where(RADIUS > 27, -1000, hu)
    expected[3, 24] = -1000
    np.testing.assert_array_equal(read_ct(tmp_path)[0].read(0), expected)


MARKS = {
    "percent": lambda phase, z: {"NominalPercentageOfCardiacPhase": 30 * phase},
    "trigger": lambda phase, z: {"TriggerTime": 300 * phase},
    "comment": lambda phase, z: {"ImageComments": f"{30 * phase}%"},
    "slabs": lambda phase, z: {"AcquisitionNumber": z // 2},
    "slabs and phases": lambda phase, z: {"TriggerTime": phase, "AcquisitionNumber": z // 2},
    "time": lambda phase, z: {"AcquisitionTime": f"1200{phase}{z}"},
    "energy": lambda phase, z: {"KVP": 80 + 20 * phase},
    "one for each slice": lambda phase, z: {"ImageComments": f"slice {z}", "TriggerTime": z},
    "none": lambda phase, z: {},
}
NUMBERS = {
    "each from 1": lambda phase, z: z,
    "one runs back": lambda phase, z: 9 - z if phase == 1 else z,
    "by phase": lambda phase, z: 10 * phase + z,
    "by place": lambda phase, z: 10 * z + phase,
}


def write_phases(folder, mark, numbering, content, missing=None):
    names = np.random.default_rng(0).permutation(12)
    for name, (phase, z) in zip(names, np.ndindex(3, 4), strict=True):
        if (phase, z) != missing:
            elements = MARKS[mark](phase, z) | {"InstanceNumber": NUMBERS[numbering](phase, z)}
            write(folder / str(name), content(phase, z), z + 0.005 + (phase - 1) / 1e4, **elements)


@pytest.mark.parametrize("mark", MARKS)
@pytest.mark.parametrize("numbering", NUMBERS)
def test_phases_under_one_uid_are_never_mixed(tmp_path, mark, numbering):
    write_phases(tmp_path, mark, numbering, lambda phase, z: body(4 * phase + z, 100 * phase))
    found = sorted(np.rint(series.hu[:, 24, 24] / 100).tolist() for series in read_ct(tmp_path))
    assert found == [[phase] * 4 for phase in range(3)]


@pytest.mark.parametrize("mark", ["percent", "trigger", "none"])
@pytest.mark.parametrize("numbering", NUMBERS)
def test_a_missing_slice_is_not_filled_from_another_phase(tmp_path, mark, numbering):
    write_phases(tmp_path, mark, numbering, lambda phase, z: body(z, 100 * phase), missing=(0, 1))
    found = sorted(np.rint(series.hu[:, 24, 24] / 100).tolist() for series in read_ct(tmp_path))
    assert found == [[0] * 3, [1] * 4, [2] * 4]


@pytest.mark.parametrize("mark", ["percent", "trigger", "comment", "time", "energy"])
def test_the_header_decides_where_the_pixels_would_mislead(tmp_path, mark):
    write_phases(tmp_path, mark, "each from 1", lambda phase, z: image((phase + z) % 3))
    expected = [[image((phase + z) % 3) for z in range(4)] for phase in range(3)]
    np.testing.assert_array_equal([series.hu for series in read_ct(tmp_path)], expected)


def test_phases_within_one_enhanced_file(tmp_path):
    order = [(1, 0), (0, 0), (0, 1), (1, 1)]
    frames = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=[0, 0, z])],
            CardiacSynchronizationSequence=[item(NominalPercentageOfCardiacPhase=40.0 * phase)],
        )
        for phase, z in order
    ]
    stored = np.stack([image(2 * phase + z) for phase, z in order])
    write(tmp_path / "a", stored, PerFrameFunctionalGroupsSequence=frames)
    expected = [[image(0), image(1)], [image(2), image(3)]]
    np.testing.assert_array_equal([series.hu for series in read_ct(tmp_path)], expected)
