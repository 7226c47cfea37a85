"""Folders, and the real samples."""

import os

import nibabel
import numpy as np
import pydicom
import pytest

from quietscan.errors import QuietscanError
from quietscan.io.ct import read_ct


def test_a_path_without_ct_is_refused(tmp_path):
    with pytest.raises(QuietscanError, match="does not exist"):
        read_ct(tmp_path / "missing")
    with pytest.raises(QuietscanError, match="no CT images"):
        read_ct(tmp_path)


def test_links_are_followed_once_and_strays_share_one_line(tmp_path, caplog):
    for folder in ("cohort", "elsewhere"):
        (tmp_path / folder).mkdir()
    air = nibabel.Nifti1Image(np.full((2, 2, 2), -1000, np.int16), np.eye(4))
    nibabel.save(air, tmp_path / "elsewhere" / "ct.nii")
    cohort = tmp_path / "cohort"
    (cohort / "linked").symlink_to(tmp_path / "elsewhere")
    (cohort / "loop").symlink_to(cohort)
    os.mkfifo(cohort / "pipe")
    for n in range(5):
        (cohort / f"{n}.txt").write_text("notes")
    assert [series.patient for series in read_ct(str(cohort))] == ["linked"]
    (line,) = caplog.messages
    assert line.endswith("and 2 more: not DICOM, NIfTI, NRRD or MetaImage")


def test_the_clinical_samples_match_pydicom(samples):
    found = read_ct(samples / "ct")
    assert len({series.patient for series in found}) == 51
    assert sum(map(len, found)) == 128
    for series in found:
        heights = []
        for index, path in enumerate(series.files):
            dataset = pydicom.dcmread(path)
            plain = pydicom.pixels.apply_modality_lut(dataset.pixel_array, dataset)
            hu = series.read(index)
            assert (hu == plain.astype(np.float32))[plain > -1000].all()
            assert (np.abs(hu[plain <= -1000] + 1012) <= 12).all()
            heights.append(dataset.ImagePositionPatient[2])
        assert heights == sorted(heights)


def test_every_transfer_syntax_gives_the_same_slice(samples):
    paths = sorted((samples / "dicom-forms" / "transfer-syntaxes").iterdir())
    assert len(paths) == 7
    assert len({read_ct(path)[0].hu.tobytes() for path in paths}) == 1


@pytest.mark.parametrize(
    ("folder", "slices", "plane"),
    [
        ("coronal-reformat", 1, "coronal"),
        ("gantry-tilt", 2, "axial"),
        ("jpeg2000-no-extension", 4, "axial"),
        ("padding-2000", 1, "axial"),
        ("study-with-localizer", 2, "axial"),
        ("transfer-syntaxes", 1, "axial"),
    ],
)
def test_the_less_usual_forms(samples, folder, slices, plane):
    (series,) = read_ct(samples / "dicom-forms" / folder)
    assert (series.hu.shape, series.plane) == ((slices, 512, 512), plane)
    assert series.hu.min() >= -1024 and 500 < series.hu.max() < 3072
    assert series.hu[0, 0, 0] < -980


@pytest.mark.parametrize("offset", [0, 2, 4, 5, 6, 7, 11, 15, 17, 18, 19, 20, 30])
def test_a_damaged_jpeg_header_is_an_error_and_not_a_crash(samples, tmp_path, offset):
    (path,) = (samples / "dicom-forms" / "transfer-syntaxes").glob("*.4.70.dcm")
    damaged = bytearray(path.read_bytes())
    start = damaged.index(b"\xff\xd8\xff") + offset
    damaged[start : start + 32] = bytes(32)
    (tmp_path / "a.dcm").write_bytes(damaged)
    with pytest.raises(QuietscanError, match="damaged"):
        read_ct(tmp_path)[0].read(0)


def test_a_perfusion_map_is_not_ct(samples):
    with pytest.raises(QuietscanError, match="not in HU"):
        read_ct(samples / "dicom-forms" / "enhanced-multiframe")
