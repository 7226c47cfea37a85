"""CT training pairs whose dose, noise and small lesions are drawn afresh for every patch.

A real slice has noise of its own, so no clean image is at hand. But at dose d, the added noise is
on average 1 - d of all the noise, if both have one spectrum (Moran et al. 2020, Noisier2Noise).
The target is therefore the input less the added noise over 1 - d: it is right on average.
"""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from scipy.ndimage import gaussian_filter

from quietscan.arguments import Settings
from quietscan.data.anatomy import anatomy_of
from quietscan.data.listed_slices import Found
from quietscan.data.pairs import Dose
from quietscan.data.stack import Slice, Split, Stack
from quietscan.io.series import FLOOR_HU
from quietscan.physics.dose import lower_dose, missing_share
from quietscan.physics.own_noise import own_noise
from quietscan.physics.phantoms.patient import phantom
from quietscan.physics.ramp import WINDOWS
from quietscan.physics.scanner import Scanner
from quietscan.progress import progress
from quietscan.seeds import derive_seed

FIELD_DOSE = 0.2  # of the one simulated scan that all of a slice's noise is cut from
SHIFT = 20  # pixels; so near, the level and the streaks of the noise are much the same
BODY_HU = -930  # lungs lie above this
PHANTOMS = ("abdomen", "head", "chest")
PHANTOM_NOISE_HU = (2.0, 80.0)
FOREIGN_LEVELS = (2.5, 6.0)  # times the slice's own noise, which then hardly counts
LESION_MM, LESION_HU = (2.0, 8.0), (30.0, 250.0)


class Mixture(Settings):
    """Each slice has `versions` at other pixel sizes and kernels, or more if its patient has few.

    A `foreign` share of patches gets a phantom's noise, and a `lesions` share gets lesions.
    """

    doses: tuple[Dose, Dose]
    versions: PositiveInt
    phantoms: NonNegativeInt
    pixel_mm: tuple[PositiveFloat, PositiveFloat]
    foreign: float
    lesions: float


@dataclass(frozen=True)
class Version:
    """`noise` is like the slice's own, and `SHIFT` larger on each side. `live` is 0 in padding."""

    row: Slice
    hu: np.ndarray
    live: np.ndarray
    noise: np.ndarray


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def disc(
    shape: tuple[int, ...], centre: Sequence[float], diameter: float, rim: float
) -> np.ndarray:
    """1 inside and 0 outside, with an edge that is `rim` wide. All lengths are in pixels."""
    down, across = (
        np.arange(n, dtype=np.float32) - at for n, at in zip(shape, centre, strict=True)
    )
    beyond = np.sqrt(down[:, None] ** 2 + across**2) - diameter / 2
    return np.clip(0.5 - beyond / rim, 0, 1).astype(np.float32)


def _noise_of(hu: np.ndarray, pixel_mm: float, scanner: Scanner, seed: int) -> np.ndarray:
    low = lower_dose(hu[None], pixel_mm, FIELD_DOSE, scanner, [seed])[0]
    return (low - hu) / missing_share(FIELD_DOSE)


def _version(row: Slice, layers: np.ndarray, mixture: Mixture, rng: np.random.Generator) -> Version:
    """`layers` are image, noise and live mask. Image and noise change alike, to stay a match."""
    zoom = 1.0
    if (kind := rng.random()) < 0.6:
        zoom = _log_uniform(rng, 0.7, 2.5 if kind < 0.12 else 1.3)
        finest, widest = mixture.pixel_mm
        zoom = min(max(zoom, row.pixel_mm / widest), row.pixel_mm / finest)
        sides = [round(side * zoom) for side in layers.shape[1:]]
        tensor = torch.from_numpy(layers)[None]
        layers = torch.nn.functional.interpolate(tensor, sides, mode="bicubic")[0].numpy()
    images, live = layers[:2], layers[2] > 0.5
    if rng.random() < 0.5:
        sigma = rng.uniform(0.5, 1.0) * max(zoom, 1)
        detail = images - gaussian_filter(images, (0, sigma, sigma))
        images = images + (_log_uniform(rng, 0.3, 3.5) - 1) * detail
    size = dict(zip(("height", "width"), live.shape, strict=True))
    row = row.model_copy(update=size | {"pixel_mm": row.pixel_mm / zoom})
    return Version(row, images[0].copy(), live, np.pad(images[1], SHIFT, "reflect"))


def _row(split: Split, source: str, patient: str, hu: np.ndarray, pixel_mm: float) -> Slice:
    return Slice(
        split=split,
        origin="synthetic" if source == "phantom" else "real",
        source=source,
        patient=patient,
        slice=0,
        height=hu.shape[0],
        width=hu.shape[1],
        anatomy=anatomy_of(lambda _: hu, 1),
        pixel_mm=pixel_mm,
    )


def _real_versions(slices: Sequence[Found], mixture: Mixture, seed: int) -> Iterator[Version]:
    counts = Counter(one.row.patient for one in slices)
    for one in progress(slices, "slices", len(slices)):
        if not own_noise(one.hu, one.pixel_mm):  # added noise would be unlike its own
            continue
        stream = derive_seed(seed, one.row.instance)
        layers = np.stack(
            [one.hu, _noise_of(one.hu, one.pixel_mm, Scanner(), stream), ~one.padding]
        )
        row = _row(one.row.split, one.row.collection, one.row.patient, one.hu, one.pixel_mm)
        rng = np.random.default_rng(stream)
        for _ in range(mixture.versions * (1 if counts[one.row.patient] > 5 else 2)):
            yield _version(row, layers, mixture, rng)


def _phantom_versions(split: Split, mixture: Mixture, seed: int) -> Iterator[Version]:
    for index in progress(range(mixture.phantoms), "phantoms", mixture.phantoms):
        stream = derive_seed(seed, split, index)
        drawn = phantom(PHANTOMS[index % len(PHANTOMS)], stream, 1)
        hu, scanner = drawn.hu[0], Scanner.model_validate({"kernel": [*WINDOWS][index % 4]})
        noise = _noise_of(hu, drawn.pixel_mm, scanner, stream)
        layers = np.stack([hu, noise / noise[hu > BODY_HU].std(), np.ones_like(hu)])
        row = _row(split, "phantom", f"phantom-{index}", hu, drawn.pixel_mm)
        rng = np.random.default_rng(stream)
        for _ in range(2 * mixture.versions):
            yield _version(row, layers, mixture, rng)


def _drawn_noise(
    version: Version, cut: Callable[[np.ndarray], np.ndarray], rng: np.random.Generator
) -> np.ndarray:
    """A mix of two nearby parts of the field. Half a turn keeps the direction of the streaks."""
    (height, width), angle = version.hu.shape, rng.uniform(0, 2 * np.pi)
    one, other = (
        cut(version.noise[top : top + height, left : left + width])
        for top, left in rng.integers(0, 2 * SHIFT + 1, (2, 2))
    )
    return float(np.cos(angle)) * one + float(np.sin(angle)) * other[::-1, ::-1]


class FreshNoise(Stack):
    """Slices of one split and phantoms, held in memory. It gives patches only."""

    def __init__(self, slices: Sequence[Found], mixture: Mixture, seed: int) -> None:
        self.mixture = mixture
        self.phantoms = [*_phantom_versions(slices[0].row.split, mixture, seed)]
        self.versions = [*_real_versions(slices, mixture, seed), *self.phantoms]
        self.slices = [version.row for version in self.versions]

    def digest(self) -> str:
        total = hashlib.sha256()
        for version in self.versions:
            total.update(version.hu.data)
            total.update(version.noise.data)
        return total.hexdigest()

    def image(self, name: str, index: int) -> np.ndarray:
        return self.versions[index].hu

    def has_content(self, pixel: np.ndarray) -> bool:
        return bool(pixel > BODY_HU)

    def _foreign_noise(self, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        """From the middle of a phantom, with a deviation of 1."""
        version = self.phantoms[rng.integers(len(self.phantoms))]
        top, left = (np.subtract(version.hu.shape, shape) * rng.uniform(0.2, 0.8, 2)).astype(int)
        region = np.s_[top : top + shape[0], left : left + shape[1]]
        noise = _drawn_noise(version, lambda field: field[region], rng)
        return noise / noise.std()

    def _with_lesions(
        self, hu: np.ndarray, pixel_mm: float, rng: np.random.Generator
    ) -> np.ndarray:
        for _ in range(rng.integers(1, 4) if rng.random() < self.mixture.lesions else 0):
            centre = (rng.random(2) * np.subtract(hu.shape, 1)).tolist()
            if (under := hu[round(centre[0]), round(centre[1])]) > BODY_HU:
                sign = -1 if under > -300 and rng.random() < 0.4 else 1
                diameter = _log_uniform(rng, *LESION_MM) / pixel_mm
                lesion = disc(hu.shape, centre, diameter, _log_uniform(rng, 0.7, 3))
                hu = hu + sign * _log_uniform(rng, *LESION_HU) * lesion
        return hu

    def pair(
        self,
        index: int,
        cut: Callable[[np.ndarray], np.ndarray] = np.asarray,
        rng: np.random.Generator | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        version, rng = self.versions[index], rng or np.random.default_rng(index)
        hu = self._with_lesions(cut(version.hu), version.row.pixel_mm, rng)
        noise, dose = _drawn_noise(version, cut, rng), 0.0
        if version.row.origin == "synthetic":
            noise *= _log_uniform(rng, *PHANTOM_NOISE_HU)
        elif self.phantoms and rng.random() < self.mixture.foreign:
            level = float(noise.std()) * _log_uniform(rng, *FOREIGN_LEVELS)
            noise = level * self._foreign_noise(hu.shape, rng)
        else:
            dose = _log_uniform(rng, *self.mixture.doses)
            noise *= missing_share(dose)
        hu = np.maximum(hu, FLOOR_HU)
        noisy = np.maximum(hu + noise * cut(version.live), FLOOR_HU)
        gain, offset = rng.uniform(0.9, 1.1), rng.uniform(-20, 20)
        return gain * noisy + offset, gain * (noisy - (noisy - hu) / (1 - dose)) + offset
