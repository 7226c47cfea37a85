"""Noisy images as files for a method that runs elsewhere, and the files that it gives back.

A name ends in a hash of its input, so outputs of another split, dose or seed are never scored.
"""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import numpy as np
from scipy.ndimage import uniform_filter

from quietscan.data.own import files_in
from quietscan.data.stack import Stack
from quietscan.errors import QuietscanError
from quietscan.evaluation.metrics import SOFT_TISSUE
from quietscan.io.arrays import SUFFIXES, read_array

LISTING = "inputs.csv"
NAMED = 5  # files in a message
LARGEST_SHIFT = {2: 100, 3: 48}  # by the number of axes: in HU, and in grey levels
LARGEST_FACTOR = 50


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


def _contrast(image: np.ndarray) -> float:
    """The deviation of the means of 8×8 blocks, in which little noise is left."""
    return float(uniform_filter(image, (8, 8, 1)[: image.ndim]).std())


def _in_other_units(noisy: np.ndarray, output: np.ndarray, expected: np.ndarray) -> bool:
    """Denoising leaves an image's level and contrast about as they were."""
    limit, is_ct = LARGEST_SHIFT[noisy.ndim], noisy.ndim == 2
    shown = (noisy > SOFT_TISSUE[0]) & (noisy < SOFT_TISSUE[1]) if is_ct else np.isfinite(noisy)
    shift = abs(np.median((output - expected)[shown])) if shown.any() else 0
    before, after = _contrast(noisy), _contrast(output)
    rescaled = before > limit / 4 and not 1 / LARGEST_FACTOR < after / before < LARGEST_FACTOR
    return shift > limit or rescaled or (is_ct and (output.min(), output.max()) == (0, 255))


def _fault(noisy: np.ndarray, output: np.ndarray) -> str | None:
    """Why `output` cannot be a denoised version of `noisy`."""
    if output.shape != noisy.shape:
        sizes = ("×".join(map(str, image.shape)) for image in (output, noisy))
        return "is {}, but its input is {}: save it at the input's size".format(*sizes)
    if not np.isfinite(output).all():
        return "holds NaN or infinity"
    expected = noisy.clip(output.min(), output.max())  # a method may clip to a window
    errors = [np.abs(image - expected).mean() for image in (output, *_turns(output))]
    if 2 * min(errors) < errors[0]:
        return "is mirrored, turned or transposed: save its rows and columns as they were read"
    if _in_other_units(noisy, output, expected):
        unit = "HU" if noisy.ndim == 2 else "grey levels from 0 to 255"
        return f"runs from {output.min():g} to {output.max():g}: save it in {unit}, as its input is"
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
