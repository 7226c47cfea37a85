import numpy as np
import pytest
import torch
from scipy.ndimage import gaussian_filter1d

from quietscan.physics.dose import lower_dose
from quietscan.physics.geometry import Geometry
from quietscan.physics.projections import Projections, beam_of
from quietscan.physics.rescan import fan_radius_mm, rescan
from quietscan.physics.scanner import Scanner

GEOMETRY = Geometry(size=96, views=160, detectors=128, pitch_mm=2.4)
SCANNER = Scanner(views=240, detectors=160, field_mm=165, photons=2e4, bowtie=1)


def disc(height, width, pixel_mm, radius_mm=50):
    y, x = ((np.arange(n) - (n - 1) / 2) * pixel_mm for n in (height, width))
    return np.where(np.hypot(y[:, None], x) < radius_mm, 0, -1000).astype(np.float32)[None]


def middles(sinograms):
    stacked = torch.from_numpy(sinograms)[:, None]
    images = Projections(stacked, GEOMETRY, (1.25,) * len(stacked)).reconstruct(stacked)
    return images[:, 0, 26:70, 26:70].numpy()


@pytest.mark.parametrize(
    ("shape", "pixel_mm"), [((96, 96), 1.25), ((256, 300), 0.5), ((90, 900), 1.25)]
)
def test_the_full_dose_is_the_images_chords_whatever_its_pixels(shape, pixel_mm):
    low, full = rescan(disc(*shape, pixel_mm), pixel_mm, GEOMETRY, 1, SCANNER, [0])
    offsets = beam_of(GEOMETRY, 1).offsets_mm.numpy()
    chords = 2 * 0.0192 * np.sqrt(np.maximum(50**2 - offsets**2, 0))
    assert np.abs(full[0] - chords)[:, np.abs(np.abs(offsets) - 50) > 5].max() < 0.04
    assert np.array_equal(low, full)


def test_what_lies_outside_the_fan_leaves_no_streaks():
    body = disc(200, 200, 1.25)
    arm = np.where(disc(200, 200, 1.25, fan_radius_mm(GEOMETRY) + 1) < 0, 500, body)
    both = rescan(np.concatenate([body, arm]), 1.25, GEOMETRY, 1, SCANNER, [0, 0])[1]
    assert np.array_equal(*both)


@pytest.mark.parametrize("level", [0.2, 1, 8])
def test_the_added_noise_is_what_the_slices_own_noise_lacks(level):
    clean = disc(96, 96, 1.25).repeat(6, 0)
    scanner = Scanner(views=160, detectors=128, field_mm=167, photons=2e4, bowtie=1)
    scanned = lower_dose(clean, 1.25, 1 / (1 + level**2), scanner, range(6), measure=False)
    low, full = rescan(scanned, 1.25, GEOMETRY, 0.25, scanner, range(10, 16))
    added = middles(low - full) + 1000
    assert added.std() == pytest.approx(3**0.5 * scanned[:, 26:70, 26:70].std(), rel=0.15)
    assert abs(added.mean()) < 0.05 * added.std()


def test_a_sharp_kernel_is_not_taken_for_few_photons():
    clean, added = disc(96, 96, 1.25).repeat(4, 0), []
    for kernel in ("body", "sharp"):
        scanner = Scanner(views=160, detectors=128, field_mm=167, photons=2e4, kernel=kernel)
        scanned = lower_dose(clean, 1.25, 0.5, scanner, range(4), measure=False)
        low, full = rescan(scanned, 1.25, GEOMETRY, 0.25, SCANNER, range(10, 14))
        added.append((low - full).std())
    assert added[1] == pytest.approx(added[0], rel=0.15)


def test_with_wide_pixels_the_scanner_sets_the_level_in_any_geometry():
    clean = disc(48, 48, 2.5).repeat(6, 0)
    expected = lower_dose(clean, 2.5, 0.25, SCANNER, range(6), measure=False)[:, 13:35, 13:35]
    low, full = rescan(clean, 2.5, GEOMETRY, 0.25, SCANNER, range(6))
    assert (middles(low) - middles(full)).std() == pytest.approx(expected.std(), rel=0.08)


def test_a_slice_does_not_depend_on_its_batch():
    slices = np.concatenate([disc(96, 96, 1.25, radius) for radius in (30, 50)])
    together = rescan(slices, 1.25, GEOMETRY, 0.1, SCANNER, [3, 4])[0]
    assert np.array_equal(together[1:], rescan(slices[1:], 1.25, GEOMETRY, 0.1, SCANNER, [4])[0])


def test_a_wire_between_two_rays_is_seen_in_every_view():
    image = np.full((1, 128, 128), -1000, np.float32)
    image[0, 40, 90] = 3000
    full = rescan(image, 0.7, GEOMETRY, 1, SCANNER, [0])[1][0]  # cells of 1.3 mm
    mass = full.sum(1)
    assert np.abs(mass - gaussian_filter1d(mass, 3, mode="wrap")).max() < 0.1 * mass.mean()
