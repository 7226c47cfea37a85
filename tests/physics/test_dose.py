import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from benchmarks.dose import spectrum, water_disc
from quietscan.errors import QuietscanError
from quietscan.io.ct import read_ct
from quietscan.physics.dose import covering_beam, lower_dose
from quietscan.physics.scanner import WATER_PER_MM, Scanner

SMALL = Scanner(views=48, detectors=96)
# The slices on which the default photon count was set.
ABDOMENS = [
    "covid-19-ny-sbu/A062055/19001127-136.dcm",
    "covid-19-ny-sbu/A062055/19001228-131.dcm",
    "hcc-tace-seg/HCC_006/1-043.dcm",
    *(f"tcga-luad/*/ID_{n:04}_*" for n in (10, 11, 12, 16, 43, 47, 70, 72, 84)),
    *(f"tcga-lusc/*/ID_{n:04}_*" for n in (22, 25, 28, 82, 94)),
]


def ellipse(height, width, pixel_mm, half_width_mm, half_height_mm, slices=1):
    y, x = ((np.arange(n) - (n - 1) / 2) * pixel_mm for n in (height, width))
    inside = np.hypot(x / half_width_mm, y[:, None] / half_height_mm) < 1
    return np.where(inside, 0.0, -1000.0)[None].repeat(slices, 0)


def added(hu, pixel_mm, dose, scanner):
    return lower_dose(hu, pixel_mm, dose, scanner, range(len(hu)), measure=False) - hu


def test_quarter_dose_keeps_a_noisy_discs_mean_and_doubles_its_noise():
    figures = water_disc(Scanner(), size=128, pixel_mm=2.4, slices=3)
    assert abs(figures["mean_shift_hu"]) < 1
    assert figures["noise_ratio"] == pytest.approx(2, rel=0.05)


def test_noise_at_a_discs_centre_matches_the_closed_form():
    """The ramp passes 1/12 of white noise, and interpolation leaves 2/3 - 2/π² of that."""
    scanner = Scanner(kernel="ramp", views=120, exposure_control=0, bowtie=1, photons=1e6)
    noise = added(ellipse(128, 128, 2.0, 120, 120, 16), 2.0, 0.1, scanner)[:, 54:74, 54:74]
    beam = covering_beam(128, 2.0, scanner)
    pitch_mm = beam.pitch_mm * beam.source_mm / beam.detector_mm
    counts = 0.1 * 1e6 * np.exp(-240 * WATER_PER_MM)
    variance = 0.9 / counts * (1 + 1.1 * scanner.electronic_variance / counts)
    expected = np.pi / pitch_mm * np.sqrt(variance * (2 / 3 - 2 / np.pi**2) / 12 / 120)
    assert noise.std() == pytest.approx(expected * 1000 / WATER_PER_MM, rel=0.04)


def test_streaks_run_along_the_longest_path():
    noise = added(ellipse(200, 500, 0.7, 170, 65), 0.7, 0.25, Scanner(views=180))
    centre = noise[0, 60:140, 200:300]
    assert np.diff(centre, axis=0).std() > 1.3 * np.diff(centre, axis=1).std()


def test_noise_lies_where_the_patient_is():
    hu = np.roll(ellipse(64, 96, 4.0, 60, 60, 4), (14, -28), (1, 2))
    noise = added(hu, 4.0, 0.25, SMALL.model_copy(update={"bowtie": 1, "exposure_control": 0}))
    for mirrored in (hu[:, ::-1], hu[:, :, ::-1], hu[:, ::-1, ::-1]):
        assert noise[hu == 0].std() > 1.3 * noise[mirrored == 0].std()


@pytest.mark.parametrize(("kernel", "low", "high"), [("body", 0.33, 0.40), ("sharp", 0.55, 0.65)])
def test_the_spectrum_is_clinical(kernel, low, high):
    """The bounds are mean frequencies in real scans with body and with bone kernels."""
    hu = ellipse(192, 192, 0.66, 60, 60)
    noise = added(hu, 0.66, 0.25, Scanner(kernel=kernel))
    assert low < spectrum(noise, hu == 0, 0.66)["mean_frequency_per_mm"] < high


@pytest.mark.slow
def test_default_photons_give_the_published_abdomen_level(samples):
    psnr = []
    for seed, pattern in enumerate(ABDOMENS):
        (path,) = (samples / "ct").glob(pattern)
        (series,) = read_ct(path)
        low = lower_dose(series.hu, series.pixel_mm[0], 0.25, Scanner(), [seed], measure=False)
        error = low.clip(-150, 250) - series.hu.clip(-150, 250)
        psnr.append(10 * np.log10(400**2 / np.mean(error**2)))
    assert np.mean(psnr) == pytest.approx(29.1, abs=0.2)


def test_a_slice_depends_on_its_seed_and_not_on_its_batch_or_the_threads():
    hu = ellipse(90, 70, 2.0, 60, 80, 19) + np.arange(19)[:, None, None]
    doses, scanner = np.linspace(0.1, 1, 19), Scanner(views=96)
    threads = torch.get_num_threads()
    try:
        torch.set_num_threads(2)
        together = lower_dose(hu, 2.0, doses, scanner, range(19))
        torch.set_num_threads(1)
        for i in (0, 7, 17):
            assert np.array_equal(
                lower_dose(hu[i, None], 2.0, doses[i], scanner, [i])[0], together[i]
            )
    finally:
        torch.set_num_threads(threads)
    assert np.array_equal(together[18], hu[18])
    assert not np.array_equal(lower_dose(hu[:1], 2.0, doses[0], scanner, [1])[0], together[0])


@settings(max_examples=20)
@given(
    st.integers(1, 90),
    st.integers(1, 90),
    st.sampled_from([0.2, 0.7, 2.0, 5.0, 14.0]),
    st.floats(1e-4, 0.99),
    st.sampled_from([-3024, -1000, 0, 30_000]),
)
def test_any_slice_gets_finite_noise_and_full_dose_changes_nothing(height, width, mm, dose, value):
    hu = np.full((2, height, width), value, np.int16)
    low = lower_dose(hu, mm, [dose, 1.0], SMALL, [0, 1])
    assert low.dtype == np.float32 and low.shape == hu.shape
    assert np.isfinite(low).all() and (low[0] != value).any()
    assert (low[1] == value).all() and (hu == value).all()


def test_metal_does_not_shift_the_tissue_around_it():
    hu = ellipse(64, 64, 5.0, 150, 150, 16)
    hu[:, 28:36, 28:36] = 30_000
    noise = added(hu, 5.0, 0.1, SMALL)[hu == 0]
    assert abs(noise.mean()) < 0.03 * noise.std()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"hu": np.zeros((8, 8))}, r"\(slices, H, W\)"),
        ({"hu": np.full((1, 8, 8), np.nan)}, "slice 0 holds NaN"),
        ({"pixel_mm": 0}, "pixel size"),
        ({"dose": 0}, "above 0"),
        ({"dose": 25}, "at most 1"),
        ({"dose": [0.5, 0.5]}, "2 doses"),
        ({"seeds": []}, "0 seeds"),
    ],
)
def test_bad_arguments_name_themselves(change, message):
    arguments = {"hu": np.zeros((1, 8, 8)), "pixel_mm": 1, "dose": 0.5, "seeds": [0], **change}
    with pytest.raises(QuietscanError, match=message):
        lower_dose(scanner=SMALL, **arguments)


@pytest.mark.parametrize(
    "bad", [{"photon": 1e5}, {"photons": 0}, {"kernel": "b30"}, {"source_mm": 200}, {"views": 0}]
)
def test_a_scanner_checks_its_settings(bad):
    with pytest.raises(ValidationError, match=next(iter(bad))):
        Scanner(**bad)


def test_the_scanner_imports_nothing_heavy():
    script = "import sys, quietscan.physics.scanner; assert not {'torch', 'numba'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", script], check=True)
