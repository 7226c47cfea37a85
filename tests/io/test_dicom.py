"""DICOM forms, and the rules of `read_ct` that need DICOM files to show."""

import logging
import shutil
import traceback
import warnings

import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset

from quietscan.errors import QuietscanError
from quietscan.io.ct import read_ct

OUTSIDE = np.hypot(*(np.indices((48, 48)) - 23.5)) > 24


def image(seed=0, size=48):
    return np.random.default_rng(seed).integers(-1000, 1000, (size, size)).astype(np.int16)


def item(**elements):
    dataset = Dataset()
    dataset.update({key: value for key, value in elements.items() if value is not None})
    return dataset


def write(path, stored=None, z=0, syntax=uid.ExplicitVRLittleEndian, padding=None, **elements):
    stored = image() if stored is None else stored
    defaults = {
        "SOPClassUID": uid.CTImageStorage,
        "Modality": "CT",
        "ImageType": ["ORIGINAL", "PRIMARY", "AXIAL"],
        "PatientID": "P1",
        "SeriesInstanceUID": "1.2.3",
        "ImagePositionPatient": [0, 0, z],
        "ImageOrientationPatient": [1, 0, 0, 0, 1, 0],
        "PixelSpacing": [0.5, 0.75],
        "SliceThickness": 2,
        "RescaleSlope": 1,
        "RescaleIntercept": 0,
    }
    dataset = item(**defaults | elements)
    dataset.file_meta = FileMetaDataset()
    dataset.set_pixel_data(stored, "MONOCHROME2", 16)
    if padding is not None:
        dataset.add_new("PixelPaddingValue", "SS" if padding < 0 else "US", padding)
    if syntax.is_compressed:
        dataset.compress(syntax)
    dataset.file_meta.TransferSyntaxUID = syntax
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


SYNTAXES = [
    uid.ExplicitVRLittleEndian,
    uid.ImplicitVRLittleEndian,
    uid.DeflatedExplicitVRLittleEndian,
    uid.RLELossless,
]


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_a_file_without_extension_reads_in_hu(tmp_path, syntax):
    stored = (image() + 1024).astype(np.uint16)
    path = write(tmp_path / "IM0", stored, syntax=syntax, RescaleIntercept=-1024)
    (series,) = read_ct(path)
    assert series.hu.dtype == np.float32
    np.testing.assert_array_equal(series.hu, [image()])
    assert (series.patient, series.pixel_mm, series.thickness_mm) == ("P1", (0.5, 0.75), 2)
    assert (series.plane, series.files, len(series)) == ("axial", (path,), 1)


def test_a_file_without_preamble_reads(tmp_path):
    dataset = pydicom.dcmread(write(tmp_path / "a", syntax=uid.ImplicitVRLittleEndian))
    dataset.preamble, dataset.file_meta = None, FileMetaDataset()
    dataset.save_as(tmp_path / "a", implicit_vr=True, little_endian=True)
    np.testing.assert_array_equal(read_ct(tmp_path)[0].read(0), image())


@given(st.permutations(range(4)), st.floats(-0.5, 0.5), st.sampled_from([1, -1]))
def test_slices_run_up_the_patient_whatever_the_names_and_tilt(tmp_path_factory, order, tilt, side):
    folder = tmp_path_factory.mktemp("order")
    cosines = [side, 0, 0, 0, round(np.cos(tilt), 6), round(np.sin(tilt), 6)]
    for name, z in enumerate(order):
        place = {"ImageOrientationPatient": cosines, "InstanceNumber": name}
        write(folder / str(name), image(z), z * z - 4, RescaleIntercept=z, **place)
    (series,) = read_ct(folder)
    np.testing.assert_array_equal(series.hu, [image(z) + z for z in range(4)])
    assert [int(path.name) for path in series.files] == list(np.argsort(order))


@pytest.mark.parametrize(
    ("value", "declared"),
    [
        (-2000, -2000),
        (-2000, 63536),
        (-1100, 64436),
        (0, 0),
        (-2048, None),
        (3071, None),
        (0, None),
    ],
)
def test_padding_is_air_and_tissue_of_the_same_value_is_not(tmp_path, value, declared):
    stored = np.where(OUTSIDE, value, image()).astype(np.int16)
    stored[24, 24] = 0
    write(tmp_path / "a", stored, padding=declared)
    np.testing.assert_array_equal(read_ct(tmp_path)[0].read(0), np.where(OUTSIDE, -1000, stored))


def test_negative_padding_in_unsigned_pixels_is_air(tmp_path):
    stored = np.where(OUTSIDE, 63536, image() + 1024).astype(np.uint16)
    write(tmp_path / "a", stored, RescaleIntercept=-1024)
    np.testing.assert_array_equal(read_ct(tmp_path)[0].read(0), np.where(OUTSIDE, -1000, image()))


def test_a_uniform_image_is_not_padding(tmp_path):
    write(tmp_path / "a", np.full((48, 48), 40, np.int16))
    assert (read_ct(tmp_path)[0].hu == 40).all()


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_enhanced_frames_have_their_own_place_and_rescale(tmp_path, syntax):
    frames = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=[0, 0, z])],
            PixelValueTransformationSequence=[
                item(RescaleSlope=0.5, RescaleIntercept=z, RescaleType="HU")
            ],
        )
        for z in (2, 0, 1)
    ]
    write(
        tmp_path / "a",
        np.stack([image(z) for z in (2, 0, 1)]),
        syntax=syntax,
        SOPClassUID=uid.EnhancedCTImageStorage,
        PerFrameFunctionalGroupsSequence=frames,
        SharedFunctionalGroupsSequence=[item(PixelMeasuresSequence=[item(PixelSpacing=[2, 3])])],
        **dict.fromkeys(["ImagePositionPatient", "PixelSpacing", "RescaleIntercept"]),
    )
    (series,) = read_ct(tmp_path)
    np.testing.assert_array_equal(series.hu, [image(z) / 2 + z for z in range(3)])
    assert series.pixel_mm == (2, 3) and len(series.files) == 1


def test_copies_count_once_and_a_changed_copy_is_kept(tmp_path, caplog):
    shutil.copy(write(tmp_path / "a"), tmp_path / "b")
    assert [len(series) for series in read_ct(tmp_path)] == [1]
    assert "a copy of another file" in caplog.text
    changed = pydicom.dcmread(tmp_path / "b")
    changed.PixelData = image(1).tobytes()
    changed.save_as(tmp_path / "b")
    assert len(read_ct(tmp_path)) == 2


@pytest.mark.parametrize(("numbers", "shift"), [((1, 2), 0), ((1, 2), 0.5), ((None, None), 0)])
def test_passes_under_one_uid_are_separate_series(tmp_path, numbers, shift):
    for phase, number in enumerate(numbers):
        for z in range(3):
            order = {"AcquisitionNumber": number, "InstanceNumber": 3 * phase + z}
            write(tmp_path / f"{z}{(z + phase) % 2}", image(phase), z + shift * phase, **order)
    first, second = read_ct(tmp_path)
    np.testing.assert_array_equal([first.hu, second.hu], [[image(0)] * 3, [image(1)] * 3])


def test_rotations_join_but_sizes_and_planes_do_not(tmp_path):
    for z in range(4):
        write(tmp_path / str(z), z=z, AcquisitionNumber=z // 2)
    write(tmp_path / "small", image(size=8), z=9)
    write(tmp_path / "coronal", ImageOrientationPatient=[1, 0, 0, 0, 0, -1])
    found = {(series.plane, series.shape) for series in read_ct(tmp_path)}
    assert found == {("axial", (4, 48, 48)), ("axial", (1, 8, 8)), ("coronal", (1, 48, 48))}


def test_the_order_of_series_does_not_follow_file_names(tmp_path):
    for folder, names in (("x", "abc"), ("y", "cab")):
        for n, name in enumerate(names):
            write(tmp_path / folder / name, image(n), SeriesInstanceUID=f"1.{n}")
    x, y = ([series.hu for series in read_ct(tmp_path / folder)] for folder in "xy")
    np.testing.assert_array_equal(x, y)


def test_one_slice_is_read_without_the_others(tmp_path):
    paths = [write(tmp_path / str(z), image(z), z) for z in range(2)]
    (series,) = read_ct(tmp_path)
    paths[0].unlink()
    np.testing.assert_array_equal(series.read(1), image(1))
    with pytest.raises(QuietscanError, match="cannot be read"):
        series.read(0)


@pytest.mark.parametrize(
    ("elements", "anatomy"),
    [
        ({"BodyPartExamined": "LUNG", "StudyDescription": "Head"}, "chest"),
        ({"SeriesDescription": "chest/abd", "StudyDescription": "CT ABD AND PELVIS"}, "abdomen"),
        ({"ProtocolName": "1_BRAIN"}, "head"),
        ({"StudyDescription": "Knee"}, None),
    ],
)
def test_anatomy_comes_from_the_header(tmp_path, elements, anatomy):
    assert read_ct(write(tmp_path / "a", **elements))[0].anatomy == anatomy


@pytest.mark.parametrize("placeholder", ["", "Anonymous", "ANON", "0000", "N/A", "Patient ID"])
def test_placeholder_ids_fall_back_to_the_folder(tmp_path, placeholder):
    for patient in "abcd":
        for kernel in "12":
            path = tmp_path / patient / kernel / "0.dcm"
            write(path, PatientID=placeholder, SeriesInstanceUID=f"1.{kernel}")
    assert [series.patient for series in read_ct(tmp_path)] == list("aabbccdd")


@pytest.mark.parametrize(
    ("files", "patients"),
    [
        ({"a/0": ("P1", "1.1"), "b/0": ("p1", "1.2")}, ["P1", "P1"]),
        ({"a/0": ("ANON1", "1.1"), "a/1": ("ANON2", "1.2")}, ["ANON1", "ANON2"]),
        ({"soft/0": ("", "1.1"), "sharp/0": ("", "1.1")}, ["sharp", "sharp"]),
        ({"a/0": ("P1", "1.1"), "a/1": ("", "1.2")}, ["P1", "P1"]),
        ({"a/0": ("P1", "1.1"), "b/0": ("", "1.1"), "c/0": ("", "1.2")}, ["P1", "P1", "c"]),
    ],
)
def test_one_person_is_one_patient(tmp_path, files, patients):
    for n, (name, (patient, study)) in enumerate(files.items()):
        write(
            tmp_path / name, PatientID=patient, StudyInstanceUID=study, SeriesInstanceUID=f"2.{n}"
        )
    assert [series.patient for series in read_ct(tmp_path)] == patients


@pytest.mark.parametrize(
    ("elements", "reason"),
    [
        ({"ImageType": ["ORIGINAL", "PRIMARY", "LOCALIZER"]}, "a localizer"),
        ({"Modality": "MR", "SOPClassUID": uid.MRImageStorage}, "not a CT image"),
        ({"SOPClassUID": uid.SecondaryCaptureImageStorage}, "not a CT image"),
        ({"RescaleType": "MGML"}, "values are not in HU"),
        ({"RescaleType": "US", "ImageType": ["DERIVED", "", "PERFUSION"]}, "values are not in HU"),
        ({"RescaleIntercept": None, "stored": image() + 1024}, "values are not in HU"),
        ({"PixelSpacing": None}, "no pixel spacing"),
    ],
)
def test_other_objects_are_left_out_with_one_line(tmp_path, caplog, elements, reason):
    other = write(tmp_path / "other", z=1, SeriesInstanceUID="1.9", **elements)
    with pytest.raises(QuietscanError, match=f"no CT images.*{reason}"):
        read_ct(tmp_path)
    caplog.clear()
    write(tmp_path / "ct")
    assert [len(series) for series in read_ct(tmp_path)] == [1]
    assert caplog.messages == [f"Left out {other}: {reason}"]


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_a_file_cut_anywhere_is_refused_before_any_slice_is_read(tmp_path, syntax):
    write(tmp_path / "good.dcm", z=1)
    whole = write(tmp_path / "cut.dcm", syntax=syntax).read_bytes()
    for length in [*range(0, 800, 7), len(whole) // 2, len(whole) - 20]:
        (tmp_path / "cut.dcm").write_bytes(whole[:length])
        with pytest.raises(QuietscanError, match=r"cut\.dcm is truncated"):
            read_ct(tmp_path)


@pytest.mark.filterwarnings("ignore:Invalid value|The value")
def test_private_reading_names_nothing(tmp_path, caplog):
    folder = tmp_path / "SECRET folder"
    invalid = {"PatientID": "SECRET", "StudyInstanceUID": "SECRET.uid"}
    write(folder / "SECRET 1.dcm", SeriesDescription="SECRET " * 20, **invalid)
    write(folder / "SECRET 2.dcm", RescaleType="SECRET", **invalid)
    (folder / "SECRET 3.txt").write_text("notes")
    caplog.clear()
    with caplog.at_level(logging.DEBUG), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        (series,) = read_ct(tmp_path, private=True)
        series.read(0)
        said = [repr(series)]
        whole = series.files[0].read_bytes()
        for name, content in (
            ("SECRET 4.dcm", whole.replace(b"0.5\\0.75", b"SECRET\\1")),
            ("SECRET 4.dcm", whole[:-99]),
            ("SECRET 4.nii.gz", b"SECRET"),
        ):
            (folder / name).write_bytes(content)
            with pytest.raises(QuietscanError, match="file 4 of 4") as error:
                read_ct(tmp_path, private=True)
            said += traceback.format_exception(error.value, limit=0)
            (folder / name).unlink()
    assert "file 2 of 3" in caplog.text
    assert "SECRET" not in f"{said} {caplog.text} {[str(w.message) for w in caught]}"
