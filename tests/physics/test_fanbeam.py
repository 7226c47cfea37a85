"""The projector against the exact chords of four discs.

Measured errors of `fbp` in HU, at least 8 mm from any edge, with 720 views of 736 cells:

    Exact sinogram           Kernel  Mean  Worst 5 × 5 region  Pixel SD  Worst pixel
    at each cell's centre    ramp    0.01  1.9                 2.4       13.6
    at each cell's centre    body    0.01  1.1                 0.9       5.8
    averaged over each cell  ramp    0.00  1.0                 1.4       7.6
    averaged over each cell  body    0.00  0.5                 0.5       2.8

Single pixels err by aliasing of the ideal edges. More views or a smoother kernel reduce that, and a
finer pitch raises it.
"""

from typing import get_args

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import avg_pool2d

from quietscan import FanBeam
from quietscan.errors import QuietscanError
from quietscan.ops.agreement import relative_error
from quietscan.physics.scanner import WATER_PER_MM, Kernel

METHODS = ("project", "backproject", "fbp")
# x, y and radius in mm, and the step in HU at the edge; no symmetry hides a flip or a turn.
DISCS = [(5, -8, 150, 1000), (60, 30, 35, 300), (-70, 20, 28, -200), (-10, -85, 24, 50)]


def exact_sinogram(beam):
    """Chords through the discs, from the geometry as FanBeam's docstring states it."""
    turn = np.exp(2j * np.pi * np.arange(beam.views) / beam.views)[:, None]
    cells = (np.arange(beam.detectors) - (beam.detectors - 1) / 2) * beam.pitch_mm
    source, heading = beam.source_mm * turn, (1j * cells - beam.detector_mm) * turn
    total = 0
    for x, y, radius, step in DISCS:
        miss = ((x + 1j * y - source) * heading.conj()).imag / abs(heading)
        total += 2 * np.sqrt(np.maximum(radius**2 - miss**2, 0)) * step
    return torch.tensor(total * WATER_PER_MM / 1000).float()


def phantom(beam):
    """The discs in 1/mm with area-weighted edges, and where they are 8 mm from any edge."""
    axis = (np.arange(beam.size) - (beam.size - 1) / 2) * beam.pixel_mm
    image, flat = 0, True
    for x, y, radius, step in DISCS:
        depth = radius - np.hypot(axis - x, axis[:, None] - y)
        image += step * np.clip(depth / beam.pixel_mm + 0.5, 0, 1)
        flat &= abs(depth) > 8
    return torch.tensor(image * WATER_PER_MM / 1000).float(), torch.tensor(flat & (image > 0))


def noise(beam, method, *batch):
    shape = (beam.size, beam.size) if method == "project" else (beam.views, beam.detectors)
    return torch.randn(*batch, *shape, generator=torch.Generator().manual_seed(0))


def test_projections_match_exact_chords():
    beam = FanBeam(256, 1.4, 90, 400)
    exact = exact_sinogram(beam)
    assert (beam.project(phantom(beam)[0]) - exact).norm() < 5e-3 * exact.norm()


@pytest.mark.parametrize(
    ("views", "options"),
    [(720, {}), (1440, {"source_mm": 400, "detector_mm": 700, "pitch_mm": 1.0})],
)
def test_fbp_of_an_exact_sinogram_is_within_3_hu_in_every_flat_region(views, options):
    """Ideal edges alias, which moves single pixels further; a region here is 5 x 5 pixels."""
    beam = FanBeam(512, 0.7, views, 736, **options)
    truth, flat = phantom(beam)
    error_hu = (beam.fbp(exact_sinogram(beam)) - truth) * 1000 / WATER_PER_MM
    regions = avg_pool2d(error_hu.where(flat, torch.nan)[None], 5, stride=1)
    assert regions.nan_to_num().abs().max() < 3
    assert regions.nanmean().abs() < 0.1


def test_fbp_is_within_3_hu_at_every_flat_pixel_when_cells_have_a_width():
    beam = FanBeam(512, 0.7, 720, 736)
    truth, flat = phantom(beam)
    sinogram = exact_sinogram(FanBeam(512, 0.7, 720, 736 * 8)).view(720, 736, 8).mean(2)
    error_hu = (beam.fbp(sinogram, "body") - truth)[flat] * 1000 / WATER_PER_MM
    assert error_hu.abs().max() < 3


def test_kernels_go_from_sharp_to_smooth_and_keep_the_level():
    beam = FanBeam(48, 7.0, 90, 96)
    truth, flat = phantom(beam)
    order = ["sharp", "ramp", "body", "smooth"]
    assert set(order) == set(get_args(Kernel))
    levels = [beam.fbp(noise(beam, "fbp"), kernel).std() for kernel in order]
    assert levels == sorted(set(levels), reverse=True)
    for kernel in order:
        image = beam.fbp(exact_sinogram(beam), kernel)
        assert relative_error(image[flat].mean(), truth[flat].mean()) < 3e-3


@given(st.integers(2, 70), st.floats(0.2, 8), st.integers(1, 60), st.integers(2, 120))
def test_dot_product(size, pixel_mm, views, detectors):
    beam = FanBeam(size, pixel_mm, views, detectors)
    image = noise(beam, "project", 2)
    projected = beam.project(image).double()
    # Half of it lies along the projection, which keeps the product away from zero.
    sinogram = (noise(beam, "backproject", 2) + projected / projected.std()).float()
    backward = (image.double() * beam.backproject(sinogram)).sum()
    assert relative_error((projected * sinogram).sum(), backward) < 1e-5


@pytest.mark.parametrize("method", METHODS)
def test_gradients_match_finite_differences_and_numba_matches_them(method):
    beam = FanBeam(5, 20.0, 6, 9)
    function, single = getattr(beam, method), noise(beam, method, 2).requires_grad_()
    double = single.detach().double().requires_grad_()
    assert torch.autograd.gradcheck(function, double, fast_mode=True)
    assert torch.autograd.gradgradcheck(function, double, fast_mode=True)
    for x in (single, double):
        function(x).mul_(2).square().sum().backward()
    assert relative_error(single.grad, double.grad) < 1e-5


@pytest.mark.parametrize("method", METHODS)
def test_any_leading_axes_strides_and_precision(method):
    beam = FanBeam(9, 3.0, 10, 14)
    function, x = getattr(beam, method), noise(beam, method, 2, 3).bfloat16().float()
    expected = function(x)
    assert expected.shape[:2] == (2, 3)
    assert torch.equal(function(x[1, 2]), expected[1, 2])
    assert torch.equal(function(x.mT.contiguous().mT), expected)
    assert function(x[:0]).shape == expected[:0].shape
    with torch.autocast("cpu", torch.bfloat16):
        assert torch.equal(function(x.bfloat16()), expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: FanBeam(0, 1.0, 4, 4), "size must be a whole number"),
        (lambda: FanBeam(8, 1.0, 4.5, 4), "views must be a whole number"),
        (lambda: FanBeam(8, float("nan"), 4, 4), "pixel_mm must be a length"),
        (lambda: FanBeam(8, 1.0, 4, 4, pitch_mm=0), "pitch_mm must be a length"),
        (lambda: FanBeam(512, 2.0, 4, 4), "would pass through it"),
        (lambda: FanBeam(8, 1.0, 4, 6).project(torch.zeros(8, 9)), r"must end in \(8, 8\)"),
        (lambda: FanBeam(8, 1.0, 4, 6).fbp(torch.zeros(6, 4)), r"must end in \(4, 6\)"),
        (lambda: FanBeam(8, 1.0, 4, 6).fbp(torch.zeros(4, 6), "bdy"), "did you mean 'body'"),
    ],
)
def test_bad_arguments_name_themselves(call, message):
    with pytest.raises(QuietscanError, match=message):
        call()
