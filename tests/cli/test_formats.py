"""NIfTI, .npy and photographs come back as they were, but for their values."""

import gzip
import itertools
from pathlib import Path

import nibabel
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from quietscan.io import voxels
from quietscan.io.images import read_image
from quietscan.io.scan import PLAIN, Coding

RNG = np.random.default_rng(0)
HU = RNG.integers(-1000, 1000, (5, 8, 9)).astype(np.int16)
AFFINE = np.diag([-0.5, -0.75, 2, 1]) + np.outer([3, 4, 5, 0], [0, 0, 0, 1])
PHOTO = RNG.integers(10, 256, (12, 16, 4), np.uint8)


@pytest.mark.parametrize("axes", list(itertools.permutations(range(3))))
def test_nifti_keeps_its_header_in_every_storage_order(denoise, monkeypatch, axes):
    monkeypatch.setattr(voxels, "SLAB_BYTES", 2 * HU[0].nbytes)
    for signs in ([1, 1, 1], [-1, 1, -1]):
        image = nibabel.Nifti1Image(HU.T, AFFINE).as_reoriented(np.column_stack([axes, signs]))
        image.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", b"kept"))
        nibabel.save(image, "a.nii")
        denoise("a.nii", "b.nii.gz", "--overwrite")
        np.testing.assert_array_equal(nibabel.load("b.nii.gz").dataobj, image.get_fdata() + 7)
        before, after = Path("a.nii").read_bytes(), gzip.decompress(Path("b.nii.gz").read_bytes())
        assert after[: -HU.nbytes] == before[: -HU.nbytes]


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@pytest.mark.parametrize("dtype", [">i2", "u1", ">f4"])
def test_nifti_scaled_to_fill_its_type_does_not_overflow(denoise, kind, dtype):
    header = kind.header_class(endianness=">")
    nibabel.save(kind(HU.T + 0.25, AFFINE, header, dtype=np.dtype(dtype)), "a.nii.gz")
    denoise("a.nii.gz", "b.nii")
    before, after = nibabel.load("a.nii.gz"), nibabel.load("b.nii")
    np.testing.assert_allclose(after.get_fdata(), before.get_fdata() + 7, atol=0.501)
    assert type(after) is kind and (after.affine == AFFINE).all()


@pytest.mark.parametrize(
    "array",
    [HU, HU[0], HU[0].T, np.asfortranarray(HU), HU.astype(">f8"), HU.astype("f4") / 40 + 10],
)
def test_arrays_keep_their_shape_and_type(denoise, array):
    np.save("a.npy", array)
    denoise("a.npy", "out")
    result = np.load("out/a.npy")
    assert (result.shape, result.dtype) == (array.shape, array.dtype)
    np.testing.assert_allclose(result, array + 7, atol=0.01)


def test_a_dip_of_noise_is_denoised_and_padding_is_not(denoise):
    array = HU[0].copy()
    array[0], array[4, 4], array[5, 5] = -2048, -1500, -2048
    np.save("a.npy", array)
    denoise("a.npy", "b.npy")
    assert np.load("b.npy")[[0, 4, 5], [3, 4, 5]].tolist() == [-2048, -993, -2048]


@given(st.sampled_from(["i1", "i2", "u2", "i4"]), st.floats(0.01, 20), st.floats(-9000, 100))
def test_any_coding_that_is_used_holds_clinical_values(dtype, slope, intercept):
    own = Coding(np.dtype(dtype), slope, intercept)
    coding, hu = own if own.roomy else PLAIN, np.linspace(-1000, 4000, 77)
    assert np.abs(coding.encode(hu) * coding.slope + coding.intercept - hu).max() <= 0.5 + 1e-9


@pytest.mark.parametrize(
    ("name", "channels"),
    [("a.PNG", 4), ("a.png", 2), ("a.png", 1), ("a.tif", 4), ("a.bmp", 3), ("a.webp", 4)],
)
def test_photographs_keep_format_mode_and_alpha(denoise, name, channels):
    samples = PHOTO[..., :channels]
    Image.fromarray(samples.squeeze()).save(name, lossless=True, exact=True)
    denoise(name, "out", net="rgb")
    with Image.open(name) as before, Image.open(f"out/{name}") as after:
        assert (after.format, after.mode) == (before.format, before.mode)
        change = np.atleast_3d(after).astype(int) - samples
    assert (change == {1: [-7], 2: [-7, 0], 3: [-7] * 3, 4: [-7, -7, -7, 0]}[channels]).all()


def test_sixteen_bits_and_georeferences_are_kept(denoise):
    deep = RNG.integers(2000, 65536, (12, 16, 3), np.uint16)
    scale = (33550, "d", 3, (0.5, 0.5, 0.0), True)
    tifffile.imwrite("a.tif", deep, photometric="rgb", extratags=[scale])
    Path("a.ppm").write_bytes(b"P5 16 12 65535\n" + deep[..., 0].astype(">u2").tobytes())
    Image.fromarray(deep[..., 0]).save("a.png")
    for name in ("a.tif", "a.ppm", "a.png"):
        denoise(name, "out", net="rgb")
    np.testing.assert_array_equal(tifffile.imread("out/a.tif"), deep - 7 * 257)
    with tifffile.TiffFile("out/a.tif") as file:
        assert file.pages[0].tags[33550].value == scale[3]
    for name in ("out/a.ppm", "out/a.png"):
        np.testing.assert_array_equal(read_image(Path(name)).colour, deep[..., :1] - 7 * 257)


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_a_turned_photograph_is_shown_the_same_way_up(denoise, name):
    exif = Image.Exif()
    exif.update({274: 6, 271: "Maker"})
    ramp = np.add.outer(np.arange(12) * 9, np.arange(16) * 5) + 20
    Image.fromarray(ramp.astype(np.uint8)).convert("RGB").save(name, exif=exif)
    denoise(name, "out", net="rgb")
    with Image.open(name) as before, Image.open(f"out/{name}") as after:
        assert after.getexif()[271] == "Maker"
        shown = [np.asarray(ImageOps.exif_transpose(image), int) for image in (before, after)]
    assert np.abs(shown[1] - shown[0] + 7).max() <= 1
