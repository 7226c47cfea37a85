"""Noisy images as files for a method that runs elsewhere, and the files that it gives back.

A name ends in a hash of its input, so outputs of another split, dose or seed are never scored.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import numpy as np
from scipy.ndimage import uniform_filter

from quietscan.data.own import files_in
from quietscan.data.stack import Stack
from quietscan.errors import QuietscanError
from quietscan.io.arrays import SUFFIXES, read_array

LISTING = "inputs.csv"
# The file of a test image, a phantom scan or an output.
IMAGE_FILE = re.compile(rf".+_\d{{2,}}_[0-9a-f]{{8}}({'|'.join(SUFFIXES)})", re.IGNORECASE)
NAMED = 5  # files in a message
LARGEST_SHIFT = {2: 100, 3: 48}  # by the number of axes: in HU, and in grey levels
LARGEST_FACTOR = 3
CLIPPED_SHARE = 0.05


def input_name(pairs: Stack, index: int, noisy: np.ndarray) -> str:
    content = hashlib.sha256(np.ascontiguousarray(noisy, "<f4").data).hexdigest()
    return f"{pairs.name}_{index + 1:04d}_{content[:8]}"


def input_names(sets: Iterable[Stack]) -> list[str]:
    return [input_name(s, i, s.pair(i)[0]) for s in sets for i in range(len(s))]


def own_files(folder: Path) -> list[Path]:
    """Without the copies that a Mac's ZIP, Jupyter or a file manager's bin keep in subfolders."""

    def is_own(file: Path) -> bool:
        return not any(p.startswith((".", "__MACOSX")) for p in file.relative_to(folder).parts)

    return [*filter(is_own, files_in(folder))]


def _some(names: Collection[str]) -> str:
    more = f" and {len(names) - NAMED} more" * (len(names) > NAMED)
    return ", ".join(sorted(names)[:NAMED]) + more


def _rearranged(image: np.ndarray) -> list[np.ndarray]:
    """The image mirrored and turned in each way that keeps its shape."""
    others = [np.rot90(side, k) for side in (image, image[::-1]) for k in range(4)][1:]
    return [other for other in others if other.shape == image.shape]


def _in_other_units(before: np.ndarray, after: np.ndarray) -> bool:
    """Denoising leaves an image's level and contrast about as they were."""
    limit = LARGEST_SHIFT[before.ndim]
    has_contrast = before.std() > limit / 4
    rescaled = has_contrast and not 1 / LARGEST_FACTOR < after.std() / before.std() < LARGEST_FACTOR
    clipped = (before < after.min() - 2 * limit).mean() > CLIPPED_SHARE
    return bool(abs(np.median(after - before)) > limit or rescaled or clipped)


def _fault(noisy: np.ndarray, output: np.ndarray) -> str | None:
    """Why `output` cannot be a denoised version of `noisy`."""
    if output.shape != noisy.shape:
        sizes = ("×".join(map(str, image.shape)) for image in (output, noisy))
        return "is {}, but its input is {}: save it at the input's size".format(*sizes)
    if not np.isfinite(output).all():
        return "holds NaN or infinity"
    # Smoothed, the two differ by little else than a mistake.
    before, after = (uniform_filter(i, (7, 7, 1)[: noisy.ndim]) for i in (noisy, output))

    def fits_better(other: np.ndarray) -> bool:
        return 2 * np.abs(other - before).mean() < np.abs(after - before).mean()

    if any(map(fits_better, _rearranged(after))):
        return "is mirrored, turned or transposed: save its rows and columns as they were read"
    if noisy.ndim == 3 and fits_better(after[..., ::-1]):
        return "has red and blue swapped, as OpenCV writes them: save it as RGB"
    if not _in_other_units(before, after):
        return None
    unit = "grey levels from 0 to 255"
    if noisy.ndim == 2:
        unit = "HU, and where the method clips to a window, put the input's values back"
    return f"runs from {output.min():g} to {output.max():g}: save it in {unit}"


class Outputs:
    """A folder with one file for each of `names`, in any of its subfolders, and no other image."""

    def __init__(self, folder: Path, names: Sequence[str]) -> None:
        found = defaultdict(list)
        for file in own_files(folder):
            if file.suffix.lower() in SUFFIXES:
                found[file.stem].append(file)
        faults = {
            "it lacks": {*names} - found.keys(),
            "no input is called": [f.name for n in found.keys() - {*names} for f in found[n]],
            "it has several files for": [n for n in found if len(found[n]) > 1],
        }
        if any(faults.values()):
            said = "; ".join(f"{what} {_some(own)}" for what, own in faults.items() if own)
            raise QuietscanError(
                f"{folder} does not hold one output for each test image: {said}. Give each the "
                f"name of its input, as {' or '.join(SUFFIXES)}. If the test images have changed, "
                "export them again"
            )
        self._files = {name: found[name][0] for name in sorted(names)}
        self.files = [*self._files.values()]

    def read(self, name: str, noisy: np.ndarray) -> np.ndarray:
        output = read_array(self._files[name])
        if fault := _fault(noisy, output):
            raise QuietscanError(f"{self._files[name]} {fault}")
        return output

    def denoise(self, lows: Sequence[np.ndarray], pairs: Stack, indices: Sequence[int]) -> list:
        named = zip(indices, lows, strict=True)
        return [self.read(input_name(pairs, index, low), low) for index, low in named]
