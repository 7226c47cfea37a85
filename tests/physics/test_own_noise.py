import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

from benchmarks.doubling import factors
from quietscan import read_ct
from quietscan.physics.dose import Scanner, lower_dose
from quietscan.physics.phantoms.patient import phantom

QUICK = Scanner(views=180, photons=4.4e6)
RADIUS = np.hypot(*(np.indices((192, 192)) - 95.5))


def noisy_disc(level, cutoff, seed=0):
    """Water with the noise of a ramp that fades at `cutoff` cycles per pixel."""
    f = np.hypot(*np.meshgrid(*[np.fft.fftfreq(192)] * 2))
    white = np.fft.fft2(np.random.default_rng(seed).normal(size=f.shape))
    noise = np.fft.ifft2(white * np.sqrt(f) * np.exp(-((f / cutoff) ** 2))).real
    return np.where(RADIUS < 90, level * noise / noise.std(), -1000)


def fine_and_coarse(image):
    smooth = gaussian_filter(np.where(RADIUS < 90, image, 0), 1)
    return np.array([part[RADIUS < 70].std() for part in (image - smooth, smooth)])


@settings(max_examples=8)
@given(
    st.floats(1.5, 250), st.floats(0.25, 2), st.sampled_from([0.3, 0.6, 0.9]), st.floats(0.1, 0.7)
)
@example(250, 2, 0.6, 0.25)
@example(1.5, 0.25, 0.45, 0.25)
def test_noise_of_any_level_and_texture_grows_as_the_dose_says(level, cutoff, pixel_mm, dose):
    full = noisy_disc(level, cutoff)
    low = lower_dose(full[None], pixel_mm, dose, QUICK, [1])[0]
    assert fine_and_coarse(low) / fine_and_coarse(full) == pytest.approx(dose**-0.5, rel=0.12)


def test_a_chosen_kernel_keeps_its_texture_at_the_slices_level():
    full = noisy_disc(80, 0.3)
    scanner = QUICK.model_copy(update={"kernel": "sharp"})
    low = lower_dose(full[None], 0.7, 0.25, scanner, [1], own_kernel=False)[0]
    assert low[RADIUS < 70].std() == pytest.approx(160, rel=0.12)
    fine, coarse = fine_and_coarse(low) / fine_and_coarse(full)
    assert fine > 1.5 * coarse


@pytest.mark.parametrize("anatomy", ["abdomen", "chest"])
def test_quarter_dose_doubles_the_noise_of_a_scan_from_another_protocol(anatomy):
    body = phantom(anatomy, 3, 1)
    clean, levels = np.repeat(body.hu, 3, 0), np.array([1, 3, 8])
    full = lower_dose(clean, body.pixel_mm, 1 / (1 + levels**2), QUICK, [0, 1, 2], measure=False)
    low = lower_dose(full, body.pixel_mm, 0.25, QUICK, [3, 4, 5])
    before, after = ((scan - clean)[:, abs(body.hu[0]) < 200].std(1) for scan in (full, low))
    assert after / before == pytest.approx(2, rel=0.12)


def test_without_noise_the_scanner_sets_the_level():
    slices = np.stack([noisy_disc(30, 0.5) - 800, noisy_disc(0, 0.5), noisy_disc(30, 0.5)])
    measured, plain = (
        lower_dose(slices, 0.7, 0.25, QUICK, range(3), measure=m) for m in (True, False)
    )
    assert (measured == plain).all(axis=(1, 2)).tolist() == [False, True, False]


@pytest.mark.parametrize("around", [-850, 900])
@pytest.mark.parametrize("level", [8, 30])
def test_a_crop_of_lung_or_bone_is_doubled(around, level):
    crop = noisy_disc(level, 0.5)[64:128, 64:128] + around
    crop[:, :12] = -1000  # padding is not quiet tissue
    low = lower_dose(crop[None], 0.7, 0.25, QUICK, [1])[0]
    assert low[:, 12:].std() / crop[:, 12:].std() == pytest.approx(2, rel=0.15)


@pytest.mark.parametrize("patient", ["head-ge/head-01", "tcga-luad/TCGA-50-6594"])
def test_a_quiet_head_and_a_lung_kernel_are_doubled(samples, patient):
    series = read_ct(samples / "ct" / patient)[0]
    full, pixel_mm = series.read(len(series) // 2), series.pixel_mm[0]
    found = factors(full, lower_dose(full[None], pixel_mm, 0.25, Scanner(), [0])[0], pixel_mm)
    assert (found["noise"], found["grain"]) == pytest.approx((2, 2), rel=0.15)
