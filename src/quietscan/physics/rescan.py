"""Full-dose and low-dose sinograms of slices that were stored only as images."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from scipy.ndimage import gaussian_filter

from quietscan.physics.dose import attenuation_of, block_means, missing_share, scanner_pitch_mm
from quietscan.physics.fanbeam import FanBeam
from quietscan.physics.geometry import Geometry
from quietscan.physics.own_noise import MEASURABLE_MM, own_noise
from quietscan.physics.photons import incident_photons, missing_noise
from quietscan.physics.projections import beam_of
from quietscan.physics.scanner import WATER_PER_MM, Scanner

RAY_SIGMA = 0.55  # of a cell: its aperture, the focal spot and the turn during one reading


def fan_radius_mm(geometry: Geometry) -> float:
    """Of the disc that every view sees."""
    half_angle = math.atan(geometry.detectors * geometry.pitch_mm / 2 / geometry.detector_mm)
    return geometry.source_mm * math.sin(half_angle)


def _cell_mm(geometry: Geometry) -> float:
    """A cell's width at the axis."""
    return geometry.pitch_mm * geometry.source_mm / geometry.detector_mm


def rescan(
    hu: np.ndarray,
    pixel_mm: float,
    geometry: Geometry,
    dose: float,
    scanner: Scanner,
    seeds: Sequence[int],
) -> tuple[np.ndarray, np.ndarray]:
    """(low, full) line integrals (slices, views, detectors) of slices (slices, H, W) in HU.

    `full` is the projection of the slices, with the noise that they have. `low` adds the variance
    that is missing at `dose`, at the level of each slice's own noise, as `lower_dose` does.
    Where pixels are too wide to show it, the slices are taken to come from `scanner`.
    """
    beam, attenuation = _on_the_table(hu, pixel_mm, geometry)
    # The projector's rays are only a pixel wide. Between wider cells, bone would leave streaks.
    lacking = math.sqrt(max((_cell_mm(geometry) / beam.pixel_mm) ** 2 - 1, 0))
    widened = gaussian_filter(attenuation.numpy(), RAY_SIGMA * lacking, axes=(1, 2))
    full = beam.project(torch.from_numpy(widened)).numpy()
    if dose == 1:
        return full, full
    # Noise in HU goes as 1 / (pitch √(views · photons)): keep the scanner's in this geometry.
    theirs = scanner_pitch_mm(scanner) * scanner.source_mm / scanner.detector_mm
    flux = scanner.views / geometry.views * (theirs / _cell_mm(geometry)) ** 2
    offsets_mm, noise = beam.offsets_mm.numpy(), np.empty_like(full)
    for index, (integrals, seed) in enumerate(zip(full, seeds, strict=True)):
        counts = flux * incident_photons(integrals, offsets_mm, scanner) * np.exp(-integrals)
        rng = np.random.default_rng(seed)
        noise[index] = missing_noise(counts, dose, scanner.electronic_variance, rng)
    if beam.pixel_mm <= MEASURABLE_MM:
        added = beam.fbp(torch.from_numpy(noise), "ramp").numpy() * (1000 / WATER_PER_MM)
        for index, image in enumerate(attenuation.numpy() * (1000 / WATER_PER_MM) - 1000):
            if own := own_noise(image, beam.pixel_mm):
                level = own.level_before_kernel(added[index], _cell_mm(geometry) / beam.pixel_mm)
                noise[index] *= missing_share(dose) * level
    return full + noise, full


def _on_the_table(
    hu: np.ndarray, pixel_mm: float, geometry: Geometry
) -> tuple[FanBeam, torch.Tensor]:
    """The slices' attenuation on a centred square grid within the fan, and that grid's beam."""
    radius_mm = fan_radius_mm(geometry)
    size = min(max(hu.shape[1:]), math.ceil(2 * radius_mm / pixel_mm))
    square = attenuation_of(hu.astype(np.float32))
    for axis in (1, 2):
        spare = size - square.shape[axis]
        if spare < 0:
            square = square.take(np.arange(size) + -spare // 2, axis)
        else:
            sides = [(spare // 2, spare - spare // 2) if a == axis else (0, 0) for a in range(3)]
            square = np.pad(square, sides)
    # What only some views see would streak the whole image.
    axis_mm = (np.arange(size) - (size - 1) / 2) * pixel_mm
    square[:, np.hypot(axis_mm[:, None], axis_mm) > radius_mm] = 0
    factor = max(1, int(_cell_mm(geometry) / pixel_mm))
    small = block_means(square, factor)
    return beam_of(geometry.model_copy(update={"size": small.shape[-1]}), factor * pixel_mm), small
