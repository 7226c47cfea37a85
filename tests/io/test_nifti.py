import gzip
import itertools

import nibabel
import numpy as np
import pytest

from quietscan.errors import QuietscanError
from quietscan.io.ct import read_ct

# (slice, row, column) as DICOM shows it: up the patient, to the back, to the left.
HU = np.random.default_rng(0).integers(-1000, 1000, (4, 5, 6)).astype(np.int16)
AFFINE = np.diag([-0.5, -0.75, 2, 1])


def save(path, hu=HU, affine=AFFINE):
    path.parent.mkdir(parents=True, exist_ok=True)
    nibabel.save(nibabel.Nifti1Image(hu.T, affine), path)
    return path


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz"])
@pytest.mark.parametrize("axes", list(itertools.permutations(range(3))))
def test_every_storage_order_gives_the_dicom_view(tmp_path, axes, name):
    for signs in itertools.product([1, -1], repeat=3):
        stored = nibabel.Nifti1Image(HU.T, AFFINE).as_reoriented(np.column_stack([axes, signs]))
        nibabel.save(stored, tmp_path / name)
        (series,) = read_ct(tmp_path / name)
        np.testing.assert_array_equal(series.hu, HU)
        assert (series.pixel_mm, series.thickness_mm, series.plane) == ((0.75, 0.5), 2, "axial")


def test_a_coronal_reformat_keeps_its_plane_with_the_head_on_top(tmp_path):
    affine = np.array([[-1, 0, 0, 0], [0, 0, -3, 0], [0, 1, 0, 0], [0, 0, 0, 1.0]])
    (series,) = read_ct(save(tmp_path / "a.nii", affine=affine))
    assert (series.plane, series.thickness_mm) == ("coronal", 3)
    np.testing.assert_array_equal(series.hu, HU[:, ::-1])


def test_scaling_units_and_padding_apply(tmp_path):
    stored = 2 * (HU + 2048).astype(np.uint16)
    stored[:, 0, 0] = 0
    image = nibabel.Nifti1Image(stored.T[..., None], np.diag([-5e-4, -5e-4, 2e-3, 1]))
    image.header.set_slope_inter(0.5, -2048)
    image.header.set_xyzt_units("meter")
    nibabel.save(image, tmp_path / "a.nii")
    (series,) = read_ct(tmp_path)
    np.testing.assert_array_equal(series.hu, np.where(stored, HU, -1000))
    assert series.pixel_mm == pytest.approx((0.5, 0.5))


def test_the_patient_is_the_top_folder_or_the_file_name(tmp_path):
    for name in ("a/early/ct.nii", "a/late.nii.gz", "b.1.nii.gz", "c.nii"):
        save(tmp_path / name)
    assert [series.patient for series in read_ct(tmp_path)] == ["a", "a", "b.1", "c"]


def test_a_zipped_file_is_unpacked_once(tmp_path):
    path = save(tmp_path / "a.nii.gz", HU[::-1], np.diag([-1, -1, -2, 1]))
    (series,) = read_ct(path)
    series.read(0)
    path.unlink()
    np.testing.assert_array_equal(series.hu, HU)


def test_each_phase_is_a_series_and_masks_are_left_out(tmp_path, caplog):
    save(tmp_path / "mask.nii.gz", (HU > 0).astype(np.uint8))
    save(tmp_path / "with mask.nii.gz", np.stack([HU, HU > 0]))
    save(tmp_path / "phases.nii.gz", np.stack([HU, HU + 9]))
    np.testing.assert_array_equal([series.hu for series in read_ct(tmp_path)], [HU, HU + 9])
    assert "with mask.nii.gz: values are not in HU" in caplog.text


def test_nan_is_air_outside_the_field_and_refused_inside(tmp_path):
    hu = HU.astype(np.float32)
    hu[0] = hu[:, 0] = hu[:, 1, 1] = np.nan
    (series,) = read_ct(save(tmp_path / "a.nii.gz", hu))
    np.testing.assert_array_equal(series.hu, np.nan_to_num(hu, nan=-1000))
    for value in (np.nan, np.inf):
        hu[-1, 3, 3] = value
        with pytest.raises(QuietscanError, match="NaN inside"):
            read_ct(save(tmp_path / "b.nii.gz", hu))[0].read(3)


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz"])
@pytest.mark.parametrize("kept", [0, 40, -30])
def test_a_truncated_file_is_refused(tmp_path, name, kept):
    path = save(tmp_path / name)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(QuietscanError, match="truncated"):
        read_ct(path)


def test_a_wrong_checksum_is_refused(tmp_path):
    packed = bytearray(gzip.compress(save(tmp_path / "a.nii", HU.repeat(99, 0)).read_bytes(), 0))
    packed[-50] ^= 1
    (tmp_path / "a.nii.gz").write_bytes(packed)
    with pytest.raises(QuietscanError, match="damaged"):
        read_ct(tmp_path / "a.nii.gz")[0].read(0)
