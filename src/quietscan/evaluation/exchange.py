"""Noisy images as files for a method that runs elsewhere, and the files that it gives back.

A name ends in a hash of its input, so outputs of another split, dose or seed are never scored.
"""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import numpy as np

from quietscan.data.own import files_in
from quietscan.data.stack import Stack
from quietscan.errors import QuietscanError
from quietscan.evaluation.metrics import SOFT_TISSUE
from quietscan.io.arrays import SUFFIXES, read_array

LISTING = "inputs.csv"
NAMED = 5  # files in a message
# Denoising leaves an image's level and contrast about as they were. Other units do not.
LARGEST_SHIFT = {2: (200, "HU"), 3: (64, "grey levels")}  # by the number of axes
LARGEST_RESCALING = 20


def input_name(pairs: Stack, index: int, noisy: np.ndarray) -> str:
    content = hashlib.sha256(np.ascontiguousarray(noisy, "<f4").data).hexdigest()
    return f"{pairs.name}_{index + 1:04d}_{content[:8]}"


def input_names(sets: Iterable[Stack]) -> list[str]:
    return [input_name(s, i, s.pair(i)[0]) for s in sets for i in range(len(s))]


def _some(names: Collection[str]) -> str:
    more = f" and {len(names) - NAMED} more" * (len(names) > NAMED)
    return ", ".join(sorted(names)[:NAMED]) + more


def _turns(image: np.ndarray) -> list[np.ndarray]:
    """The image mirrored and turned in each way that keeps its shape."""
    others = [np.rot90(side, k) for side in (image, image[::-1]) for k in range(4)][1:]
    return [other for other in others if other.shape == image.shape]


def _fault(noisy: np.ndarray, output: np.ndarray) -> str | None:
    """Why `output` cannot be a denoised version of `noisy`."""
    if output.shape != noisy.shape:
        sizes = ("×".join(map(str, image.shape)) for image in (output, noisy))
        return "is {}, but its input is {}: save it at the input's size".format(*sizes)
    if not np.isfinite(output).all():
        return "holds NaN or infinity"
    limit, unit = LARGEST_SHIFT[noisy.ndim]
    # A method may clip to a window, so only what every window shows is compared.
    low, high = SOFT_TISSUE if unit == "HU" else (-np.inf, np.inf)
    shown = (noisy > low) & (noisy < high)
    shift = abs(np.median(output[shown] - noisy[shown])) if shown.any() else 0
    spans = np.ptp(output), np.ptp(noisy)
    shrunk = spans[0] <= 2 < limit < spans[1] and spans[0] > 0
    if shift > limit or shrunk or spans[0] > LARGEST_RESCALING * max(spans[1], limit):
        return f"runs from {output.min():g} to {output.max():g}: save it in {unit}, as its input is"
    errors = [np.abs(image - noisy).mean() for image in (output, *_turns(output))]
    if 2 * min(errors) < errors[0]:
        return "is mirrored, turned or transposed: save its rows and columns as they were read"
    return None


class Outputs:
    """A folder with one file for each of `names`, in any of its subfolders, and no other image."""

    def __init__(self, folder: Path, names: Sequence[str]) -> None:
        found = defaultdict(list)
        for file in files_in(folder):
            if file.suffix.lower() in SUFFIXES and "__MACOSX" not in file.parts:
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
                "run `quietscan export` again"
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
