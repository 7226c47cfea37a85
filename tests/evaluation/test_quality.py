import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter
from scipy.stats import ncx2

from quietscan.evaluation.quality import phantom
from quietscan.evaluation.quality.detection import detectability, observe
from quietscan.evaluation.quality.measure import frequencies, measure
from quietscan.evaluation.quality.noise import fluctuations, power_spectrum
from quietscan.evaluation.quality.transfer import distances, half_frequency, transfer
from quietscan.evaluation.statistics import mean_interval
from quietscan.physics.fanbeam import FanBeam

SIZE, PIXEL = 136, 1.5


def drawn(discs, size, pixel_mm, fine=6):
    """Each pixel is the mean of fine × fine points."""
    along = ((np.arange(size * fine) + 0.5) / fine - size / 2) * pixel_mm
    image = sum(
        d.contrast * ((along - d.x) ** 2 + (along[:, None] - d.y) ** 2 < d.radius**2) for d in discs
    )
    return image.reshape(size, fine, size, fine).mean(axis=(1, 3))


def blurred(disc, size, pixel_mm, sigma):
    """A disc under a Gaussian, exactly: the chance that a normal point falls inside it."""
    return disc.contrast * ncx2.cdf(
        (disc.radius / sigma) ** 2, 2, (distances(size, pixel_mm, disc) / sigma) ** 2
    )


@pytest.fixture(scope="module")
def inserts():
    return drawn(phantom.filled(SIZE, PIXEL)[1:], SIZE, PIXEL)


@pytest.fixture(scope="module")
def white():
    return np.random.default_rng(0).normal(0, 20, (40, SIZE, SIZE))


@given(st.integers(4, 24), st.floats(0.2, 4), st.floats(0, 2))
def test_the_spectrum_of_any_noise_integrates_to_its_variance(side, pixel_mm, smoothing):
    images = gaussian_filter(np.random.default_rng(1).normal(5, 9, (3, side, side)), smoothing)
    spectrum = power_spectrum(fluctuations(images), pixel_mm).mean(axis=0)
    integral = spectrum.sum() / (side * pixel_mm) ** 2
    assert integral == pytest.approx(images.var(axis=0, ddof=1).mean())


def test_the_stored_radial_spectrum_integrates_to_the_variance_of_smooth_noise(white, inserts):
    noise = gaussian_filter(white, (0, 1, 1))
    found, rings = measure(noise + inserts, noise, PIXEL), frequencies(PIXEL)
    variance = 20**2 / (4 * np.pi)  # of white noise under a Gaussian of one pixel
    assert np.trapezoid(2 * np.pi * rings * found.nps, rings) == pytest.approx(variance, 0.05)
    assert np.mean(found.variance) == pytest.approx(variance, 0.05)
    centroid = 1 / (2 * np.pi**1.5 * PIXEL)  # of exp(−4π²σ²f²) over f > 0
    assert np.mean(found.mean_frequency) == pytest.approx(centroid, 0.05)


@pytest.mark.parametrize(("pixel_mm", "sigma"), [(0.75, 0.6), (0.75, 2), (3.125, 2.5)])
def test_the_transfer_function_of_a_gaussian_blur_matches_its_formula(pixel_mm, sigma):
    disc, f50 = phantom.INSERTS["soft"], np.sqrt(np.log(2) / 2) / (np.pi * sigma)
    at = np.linspace(0, 1.5 * f50, 40)
    ttf = transfer(blurred(disc, round(150 / pixel_mm), pixel_mm, sigma), pixel_mm, disc, at)
    assert ttf == pytest.approx(np.exp(-2 * (np.pi * sigma * at) ** 2), 0.05)
    assert half_frequency(ttf, at) == pytest.approx(f50, 0.05)


def test_f50_and_bias_are_found_through_noise_that_differs_between_the_two_scans(white):
    sigmas = {"soft": 2.5, "bone": 1.5}
    edges = sum(blurred(phantom.INSERTS[name], SIZE, PIXEL, s) for name, s in sigmas.items())
    found = measure(white[:20] / 10 + 3, white[20:] / 10 + 3 + 1.1 * edges, PIXEL)
    for name, sigma in sigmas.items():
        assert np.mean(found.f50[name]) == pytest.approx(0.1874 / sigma, 0.05)
    bias = {name: np.mean(values) for name, values in found.bias_hu.items()}
    assert bias == pytest.approx({"water": 3, "soft": 8, "bone": 93}, abs=0.2)


def test_d_prime_in_white_noise_matches_its_closed_form_and_blur_does_not_raise_it(white, inserts):
    def d_prime(blur):
        found = measure(
            *(gaussian_filter(i, (0, blur, blur)) for i in (white, white + inserts)), PIXEL
        )
        return detectability(np.array(found.signal), np.array(found.signal_variance)).mean()

    ideal = np.linalg.norm(drawn([phantom.LESION], 9, PIXEL)) / 20
    assert d_prime(0) == pytest.approx(ideal, 0.05)
    assert 0.9 * ideal < d_prime(1.5) < 1.02 * ideal


def test_the_interval_of_d_prime_covers_its_true_value():
    signal, rng = drawn([phantom.Disc(0, 0, 1.5, 1)], 7, 1), np.random.default_rng(2)

    def d_primes(scans):
        noise = rng.standard_normal((scans, 46, 7, 7))
        return detectability(*observe(noise, noise + signal, 1.5))

    truth = d_primes(3000).mean()
    bounds = [mean_interval(d_primes(10)) for _ in range(400)]
    assert 0.92 <= np.mean([low <= truth <= high for _, low, high in bounds]) <= 0.98


def test_a_method_that_erases_everything_scores_zero_and_not_nan():
    found = measure(*np.zeros((2, 3, 32, 32)), 12.5)
    assert found.f50["soft"] == found.mean_frequency == [0] * 3
    assert not detectability(np.array(found.signal), np.array(found.signal_variance)).any()


def test_the_exact_sinogram_is_what_the_projector_makes_of_the_drawn_phantom():
    beam, discs = FanBeam(64, 2, 24, 64), [phantom.Disc(25, -10, 20, 1000)]
    exact = phantom.water_paths(discs, 24, beam.cells_mm.numpy(), beam.source_mm, beam.detector_mm)
    projected = beam.project(torch.from_numpy(drawn(discs, 64, 2) / 1000)).numpy()
    assert np.linalg.norm(projected - exact) < 0.05 * np.linalg.norm(exact)
