"""Image quality against a reference, in each convention that the tables name."""

import math
from collections.abc import Callable

import numpy as np

PERFECT_DB = 100.0  # stands for the infinite PSNR of identical images
SOFT_TISSUE = (-160.0, 240.0)
# ldct-benchmark's windows and its range for RMSE, in HU.
BENCHMARK = {"abdomen": (-150.0, 250.0), "chest": (-1350.0, 150.0), "head": (0.0, 80.0)}
BENCHMARK_RANGE = (-1024.0, 1900.0)
METRICS = {
    "HU": (
        *("psnr", "ssim", "rmse"),
        *("psnr_bench", "ssim_bench", "rmse_hu"),
        *("psnr_soft", "ssim_soft"),
    ),
    "RGB": ("psnr", "ssim"),
}
_BELL = np.exp(-0.5 * (np.arange(-5, 6) / 1.5) ** 2)
_BELL /= _BELL.sum()


def windowed(hu: np.ndarray, window: tuple[float, float]) -> np.ndarray:
    low, high = window
    return (np.clip(hu, low, high, dtype=np.float64) - low) / (high - low)


def rmse(reference: np.ndarray, test: np.ndarray) -> float:
    return math.sqrt(np.square(reference - test).mean())


def psnr(reference: np.ndarray, test: np.ndarray) -> float:
    """In dB, for images whose range is 1."""
    return -20 * math.log10(max(rmse(reference, test), 10 ** (-PERFECT_DB / 20)))


def _mean7(image: np.ndarray) -> np.ndarray:
    """The mean of every whole 7×7 window."""
    for _ in range(2):
        two = image[:-1] + image[1:]
        image = (two[:-5] + two[2:-3] + two[4:-1] + image[6:]).T
    return image / 49


def _gaussian11(image: np.ndarray) -> np.ndarray:
    """The mean of every whole 11×11 window, weighted by a Gaussian of σ 1.5."""
    for _ in range(2):
        image = (np.lib.stride_tricks.sliding_window_view(image, 11, 0) @ _BELL).T
    return image


# scikit-image's SSIM, which the tests hold this to, takes 4.5 times the CPU time at 512² (2.4 times
# with the Gaussian window). That would add 40 s to the demo.
def _ssim(
    reference: np.ndarray,
    test: np.ndarray,
    mean: Callable[[np.ndarray], np.ndarray],
    side: int,
    correction: float,
) -> float:
    total, band, rim = 0.0, 32, side - 1  # a band of rows stays in the processor's cache
    for top in range(0, len(reference) - rim, band):
        x, y = reference[top : top + band + rim], test[top : top + band + rim]
        mean_x, mean_y = mean(x), mean(y)
        product, squares = mean_x * mean_y, mean_x**2 + mean_y**2
        covariance = (mean(x * y) - product) * correction
        variances = (mean(x * x + y * y) - squares) * correction
        above = (2 * product + 0.01**2) * (2 * covariance + 0.03**2)
        total += (above / ((squares + 0.01**2) * (variances + 0.03**2))).sum()
    return float(total) / math.prod(length - rim for length in reference.shape)


def ssim(reference: np.ndarray, test: np.ndarray) -> float:
    """As scikit-image's default (7×7 uniform window, sample covariance), for a range of 1."""
    return _ssim(reference, test, _mean7, 7, 49 / 48)


def eight_bit(image: np.ndarray) -> np.ndarray:
    return image if image.dtype == np.uint8 else np.rint(image.clip(0, 255)).astype(np.uint8)


def rgb_scores(reference: np.ndarray, test: np.ndarray) -> dict[str, float]:
    """The standard protocol for (H, W, 3) in grey levels: rounded to 8 bits, no border cropped.

    PSNR is over all values. SSIM is Wang's, with a Gaussian window, averaged over the channels.
    """
    errors, similarities = [], []
    for channel in range(reference.shape[2]):
        pair = [eight_bit(image[..., channel]) / 255 for image in (reference, test)]
        errors.append(rmse(*pair) ** 2)
        similarities.append(_ssim(pair[0], pair[1], _gaussian11, 11, 1))
    error = max(float(np.mean(errors)), 10 ** (-PERFECT_DB / 10))
    return {"psnr": -10 * math.log10(error), "ssim": float(np.mean(similarities))}


def ct_scores(reference: np.ndarray, test: np.ndarray, anatomy: str) -> dict[str, float]:
    """Every CT metric for two slices (H, W) in HU."""
    images = [np.asarray(image, np.float64) for image in (reference, test)]
    low, span = images[0].min(), max(np.ptp(images[0]), 1.0)
    own_range = [(image - low) / span for image in images]
    scores = {"rmse": rmse(*own_range), "rmse_hu": rmse(*np.clip(images, *BENCHMARK_RANGE))}
    for suffix, pair in (
        ("", own_range),
        ("_bench", [windowed(image, BENCHMARK[anatomy]) for image in images]),
        ("_soft", [windowed(image, SOFT_TISSUE) for image in images]),
    ):
        scores |= {f"psnr{suffix}": psnr(*pair), f"ssim{suffix}": ssim(*pair)}
    return scores
