from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from quietscan.errors import QuietscanError
from quietscan.io.ct import read_ct
from quietscan.physics.phantoms.canvas import Canvas, Patient
from quietscan.physics.phantoms.patient import REGIONS, phantom
from quietscan.physics.phantoms.tubes import Tubes, cover, tree


@cache
def made(anatomy, seed=0):
    return phantom(anatomy, seed, 4, 256)


def body(hu):
    return ndimage.binary_fill_holes(ndimage.binary_opening(hu > -400, iterations=3))


def flat(z=0.0, thickness=2.0):
    canvas = Canvas(Patient(0), z, size=128, width=128, thickness=thickness, warp=0)
    canvas.hu[:] = 0
    return canvas


@settings(max_examples=40)
@given(
    st.sampled_from(list(REGIONS)), st.integers(0, 2**63), st.integers(1, 3), st.integers(16, 70)
)
def test_any_patient_is_a_valid_scan(anatomy, seed, slices, size):
    hu = phantom(anatomy, seed, slices, size).hu
    assert hu.shape == (slices, size, size) and hu.dtype == np.float32
    assert hu.min() >= -1024 and hu.max() < 3071
    assert (hu[:, 0, 0] == -1000).all()
    assert ((hu > -200).mean((1, 2)) > 0.05).all()


@pytest.mark.parametrize("anatomy", REGIONS)
def test_one_seed_is_one_patient(anatomy):
    first, other = phantom(anatomy, 1, 2, 64), phantom(anatomy, 2, 2, 64)
    tree.cache_clear()
    assert phantom(anatomy, 1, 2, 64).hu.tobytes() == first.hu.tobytes()
    assert other.pixel_mm != first.pixel_mm
    assert np.abs(other.hu - first.hu).mean() > 20
    assert np.abs(first.hu[0] - first.hu[1]).mean() > 20


@pytest.mark.parametrize("anatomy", REGIONS)
def test_size_changes_only_the_pixels(anatomy):
    large, small = made(anatomy), phantom(anatomy, 0, 4, 64)
    assert small.pixel_mm == pytest.approx(4 * large.pixel_mm)
    binned = large.hu.reshape(4, 64, 4, 64, 4).mean((2, 4))
    assert np.corrcoef(binned.ravel(), small.hu.ravel())[0, 1] > 0.97


@pytest.mark.parametrize(
    ("anatomy", "low", "high"),
    [("head", 200, 280), ("chest", 300, 500), ("abdomen", 290, 500), ("piglet", 150, 230)],
)
def test_fields_of_view_are_clinical(anatomy, low, high):
    assert all(low < 16 * phantom(anatomy, seed, 1, 16).pixel_mm < high for seed in range(5))


def test_each_anatomy_holds_its_tissues():
    def share(anatomy, low, high):
        values = np.concatenate([hu[body(hu)] for hu in made(anatomy).hu])
        return ((values > low) & (values < high)).mean()

    assert share("chest", -1000, -600) > 0.15 > share("abdomen", -1000, -600)
    assert share("abdomen", -130, -60) > 0.15 > share("piglet", -130, -60)
    assert share("head", 15, 50) > 0.4
    assert share("head", 500, 3000) > 0.08 > share("abdomen", 500, 3000) > 0.001


def test_a_piglet_is_deeper_than_wide_and_an_adult_is_not():
    def aspect(anatomy):
        inside = body(made(anatomy).hu[1])
        return inside.any(1).sum() / inside.any(0).sum()

    assert aspect("piglet") > 1.05 and aspect("abdomen") < 0.9


def test_neighbouring_slices_show_the_same_anatomy():
    hu = phantom("head", 0, 40, 48).hu
    assert np.abs(np.diff(hu, axis=0)).mean() < 0.3 * np.abs(hu[20:] - hu[:20]).mean()


def test_an_ellipsoid_has_its_volume():
    total = 0.0
    for z in np.arange(-20, 21, 2.0):
        canvas = flat(float(z))
        canvas.paint(canvas.ellipsoid((3, -2, 0), (25, 12, 15), 0.7), 1.0)
        total += 2 * canvas.hu.sum()
    assert total == pytest.approx(4 / 3 * np.pi * 25 * 12 * 15, rel=0.02)


@pytest.mark.parametrize("thickness", [0.3, 1.0, 4.0])
def test_a_sheet_keeps_its_mass_however_thin(thickness):
    canvas = flat()
    across = canvas.sheet(canvas.y, thickness).sum(0)
    assert across.mean() == pytest.approx(thickness, rel=0.02)


@pytest.mark.parametrize("radius", [1.0, 3.0, 10.0])
def test_a_tube_through_the_slice_has_its_area(radius):
    tube = Tubes(np.array([[0.0, 0, -30]]), np.array([[0.0, 0, 30]]), np.array([radius]))
    assert cover(flat(), tube).sum() == pytest.approx(np.pi * radius**2, rel=0.2)
    assert not cover(flat(z=50.0), tube).any()


def test_noise_has_unit_variance():
    assert flat(z=0.7).noise("any", 2).std() == pytest.approx(1, abs=0.1)


def test_bad_requests_are_explained():
    with pytest.raises(QuietscanError, match="did you mean 'chest'"):
        phantom("chets", 0, 1)
    with pytest.raises(QuietscanError, match="1 slice"):
        phantom("chest", 0, 0)


@pytest.mark.parametrize(("anatomy", "real"), [("chest", "tcga-luad"), ("abdomen", "hcc-tace-seg")])
def test_edges_are_about_as_dense_as_in_real_scans(samples, anatomy, real):
    def edges(hu, pixel_mm):
        smooth = ndimage.gaussian_filter(hu, 1 / pixel_mm)
        slope = np.hypot(*np.gradient(smooth, pixel_mm))[body(smooth)]
        return (slope > 20).mean(), (slope > 100).mean()

    scans = read_ct(samples / "ct" / real)[::3]
    expected = np.median([edges(s.read(len(s) // 2), s.pixel_mm[0]) for s in scans], axis=0)
    patients = [phantom(anatomy, seed, 2) for seed in range(3)]
    found = np.median([edges(hu, p.pixel_mm) for p in patients for hu in p.hu], axis=0)
    assert found == pytest.approx(expected, rel=0.35)
