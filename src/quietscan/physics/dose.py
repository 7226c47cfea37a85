"""Lower-dose CT images from full-dose ones: project, draw the missing noise, reconstruct it."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

from quietscan.errors import QuietscanError
from quietscan.physics.fanbeam import FanBeam, shadow_mm
from quietscan.physics.own_noise import own_noise
from quietscan.physics.photons import incident_photons, missing_noise
from quietscan.physics.scanner import WATER_PER_MM, Scanner

__all__ = ["Scanner", "lower_dose"]

BATCH = 16
# Line integrals only set the noise's variance, which is smooth: a coarse scan finds them.
COARSE_MM = 2.5
COARSE_VIEWS = 180
# An image whose corners reach beyond this share of the source's distance gets a larger gantry.
LARGEST_REACH = 0.7


def lower_dose(
    hu: np.ndarray,
    pixel_mm: float,
    dose: float | Sequence[float] | np.ndarray,
    scanner: Scanner,
    seeds: Sequence[int] | np.ndarray,
    *,
    measure: bool = True,
    own_kernel: bool = True,
) -> np.ndarray:
    """Slices (slices, H, W) in HU as they would be at `dose` times their own dose.

    `dose` is one fraction in (0, 1] or one for each slice. A slice's float32 result depends on that
    slice, its dose and its seed alone. The added noise has the level and spectrum of the slice's
    own; without `own_kernel` the spectrum is `scanner`'s. Without `measure`, or where its noise
    cannot be measured, the slice is taken to come from `scanner`, whose photons set the level.
    """
    doses = _checked_doses(hu, pixel_mm, dose, seeds)
    result = np.array(hu, dtype=np.float32, order="C")
    lowered = np.flatnonzero(doses < 1).tolist()
    owns = {i: own for i in lowered if measure and (own := own_noise(result[i], pixel_mm))}
    imitating = [*owns] if own_kernel else []
    groups = (
        (imitating, _broadband(scanner, pixel_mm)),
        (sorted({*lowered} - {*imitating}), scanner),
    )
    for indices, source in groups:
        for start in range(0, len(indices), BATCH):
            batch = indices[start : start + BATCH]
            noise = _noise_hu(
                result[batch], pixel_mm, source, doses[batch], [seeds[i] for i in batch]
            )
            for index, added in zip(batch, noise, strict=True):
                if own := owns.get(index):
                    like = own.imitated(added) if own_kernel else own.level(added) * added
                    added = missing_share(doses[index]) * like
                result[index] += added
    return result


def attenuation_of(hu: np.ndarray) -> np.ndarray:
    """In 1/mm, and never below that of a vacuum."""
    return np.maximum(hu / 1000 + 1, 0) * WATER_PER_MM


def missing_share(dose: float) -> float:
    """The deviation of the noise that a slice lacks at `dose`, over that of its own."""
    return math.sqrt(1 / dose - 1)


def _broadband(scanner: Scanner, pixel_mm: float) -> Scanner:
    """The scanner with noise at every frequency that the pixels hold, to filter any kernel from."""
    cell_mm = scanner_pitch_mm(scanner) * scanner.source_mm / scanner.detector_mm
    detectors = round(scanner.detectors * max(1.0, cell_mm / pixel_mm))
    return scanner.model_copy(update={"kernel": "ramp", "detectors": detectors})


def scanner_pitch_mm(scanner: Scanner) -> float:
    width_mm = shadow_mm(scanner.field_mm / 2, scanner.source_mm, scanner.detector_mm)
    return width_mm / scanner.detectors


def covering_beam(size: int, pixel_mm: float, scanner: Scanner) -> FanBeam:
    """The scanner's geometry, with as many cells of its pitch as an image of this size needs."""
    side_mm = size * pixel_mm
    corner_mm = side_mm / math.sqrt(2)
    pitch_mm = scanner_pitch_mm(scanner)
    growth = max(1.0, corner_mm / (LARGEST_REACH * scanner.source_mm))
    source_mm, detector_mm = growth * scanner.source_mm, growth * scanner.detector_mm
    radius_mm = min(corner_mm, max(scanner.field_mm, side_mm) / 2)
    detectors = max(2, round(shadow_mm(radius_mm, source_mm, detector_mm) / pitch_mm))
    return FanBeam(
        size,
        pixel_mm,
        scanner.views,
        detectors,
        source_mm=source_mm,
        detector_mm=detector_mm,
        pitch_mm=pitch_mm,
    )


def _checked_doses(
    hu: np.ndarray,
    pixel_mm: float,
    dose: float | Sequence[float] | np.ndarray,
    seeds: Sequence[int] | np.ndarray,
) -> np.ndarray:
    if hu.ndim != 3 or 0 in hu.shape[1:]:
        raise QuietscanError(f"dose insertion needs (slices, H, W), not shape {hu.shape}")
    if not 0 < pixel_mm < math.inf:
        raise QuietscanError(f"the pixel size must be above 0 mm, not {pixel_mm}")
    doses = np.asarray(dose, dtype=np.float64)
    if doses.shape not in ((), (len(hu),)) or len(seeds) != len(hu):
        raise QuietscanError(
            f"{len(hu)} slices need one seed each and one dose, or one each; "
            f"got {len(seeds)} seeds and {doses.size} doses"
        )
    for value in doses.flat:
        if not 0 < value <= 1:
            raise QuietscanError(f"dose must be above 0 and at most 1 (full dose), not {value:g}")
    for index, image in enumerate(hu):
        if not np.isfinite(image).all():
            raise QuietscanError(f"slice {index} holds NaN or infinity; set those pixels to -1000")
    return np.broadcast_to(doses, len(hu))


def _noise_hu(
    hu: np.ndarray, pixel_mm: float, scanner: Scanner, doses: np.ndarray, seeds: list[int]
) -> np.ndarray:
    """The noise (slices, H, W) that slices from `scanner` lack at their doses."""
    height, width = hu.shape[1:]
    beam = covering_beam(max(height, width), pixel_mm, scanner)
    top, left = (beam.size - height) // 2, (beam.size - width) // 2
    inside = np.s_[:, top : top + height, left : left + width]
    attenuation = np.zeros((len(hu), beam.size, beam.size), np.float32)
    attenuation[inside] = attenuation_of(hu)
    return _noise_images(attenuation, beam, scanner, doses, seeds)[inside] * (1000 / WATER_PER_MM)


def _noise_images(
    attenuation: np.ndarray, beam: FanBeam, scanner: Scanner, doses: np.ndarray, seeds: list[int]
) -> np.ndarray:
    """The reconstructed noise of each slice; like `attenuation`, (slices, size, size) in 1/mm."""
    coarse, integrals = _coarse_scan(attenuation, beam)
    offsets_mm = coarse.offsets_mm.numpy()
    cells = np.interp(beam.cells_mm.numpy(), coarse.cells_mm.numpy(), np.arange(coarse.detectors))
    views = np.arange(beam.views) * coarse.views / beam.views
    noise = np.empty((len(attenuation), beam.views, beam.detectors), np.float32)

    def draw(index: int) -> None:
        counts = incident_photons(integrals[index], offsets_mm, scanner) * np.exp(-integrals[index])
        counts = _sample_rows(_sample_rows(counts.astype(np.float32).T, cells).T, views)
        rng = np.random.default_rng(seeds[index])
        noise[index] = missing_noise(counts, doses[index], scanner.electronic_variance, rng)

    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        list(pool.map(draw, range(len(noise))))
    return beam.fbp(torch.from_numpy(noise), scanner.kernel).numpy()


def _coarse_scan(attenuation: np.ndarray, beam: FanBeam) -> tuple[FanBeam, np.ndarray]:
    """A coarser beam over the same detector, and the slices' sinograms in it."""
    factor = min(max(1, int(COARSE_MM / beam.pixel_mm)), max(1, beam.size // 32))
    small = block_means(attenuation, factor)
    pixel_mm, width_mm = factor * beam.pixel_mm, beam.detectors * beam.pitch_mm
    detectors = math.ceil(width_mm * beam.source_mm / beam.detector_mm / pixel_mm)
    coarse = FanBeam(
        small.shape[-1],
        pixel_mm,
        min(beam.views, COARSE_VIEWS),
        detectors,
        source_mm=beam.source_mm,
        detector_mm=beam.detector_mm,
        pitch_mm=width_mm / detectors,
    )
    return coarse, coarse.project(small).numpy()


def block_means(attenuation: np.ndarray, factor: int) -> torch.Tensor:
    """Square slices with pixels `factor` times as wide, filled up with vacuum on all sides."""
    fill = -attenuation.shape[-1] % factor
    sides = (fill // 2, fill - fill // 2)
    padded = torch.from_numpy(np.pad(attenuation, ((0, 0), sides, sides)))
    return torch.nn.functional.avg_pool2d(padded, factor)


def _sample_rows(table: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Rows at fractional positions, by linear interpolation; the first row follows the last."""
    table, below = np.ascontiguousarray(table), positions.astype(np.intp)
    share = (positions - below).astype(np.float32)[:, None]
    return table[below] * (1 - share) + table[(below + 1) % len(table)] * share
