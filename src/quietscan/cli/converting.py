"""What denoise and simulate share: each image is read, changed and written, one after another."""

from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np

from quietscan.errors import QuietscanError
from quietscan.io.images import Picture
from quietscan.io.inputs import Inputs
from quietscan.io.outputs import staged
from quietscan.io.scan import Derivation, Slice
from quietscan.progress import progress

# Slices of one file and the next come as one stream, so that they can be worked on in batches.
ChangeSlices = Callable[[Iterator[Slice]], Iterator[np.ndarray]]
ChangePhoto = Callable[[Picture, str], np.ndarray]  # to its colours in 0..255; given its name


def check_dose(dose: float | None) -> None:
    if dose is not None and not 0 < dose <= 1:
        raise QuietscanError(f"--dose is a fraction above 0 and at most 1, as 0.25, not {dose:g}")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def convert(
    inputs: Inputs,
    outputs: dict[Path, Path],
    overwrite: bool,
    how: Derivation,
    change_slices: ChangeSlices,
    change_photo: ChangePhoto,
) -> str:
    """Write all outputs or none. Returns what was written, in words."""
    total = sum(len(scan.places) for scan in inputs.scans.values())
    slices = progress(change_slices(chain.from_iterable(inputs.scans.values())), "slices", total)
    with staged(outputs, overwrite) as drafts:
        for name, scan in inputs.scans.items():
            scan.write(drafts[name], islice(slices, len(scan.places)), how)
        next(slices, None)  # ends the progress bar
        for name, photo in progress(inputs.photos.items(), "photographs", len(inputs.photos)):
            picture = photo.read()
            photo.write(drafts[name], picture, change_photo(picture, photo.file.label))
    amounts = {"slice": total, "photograph": len(inputs.photos)}
    return " and ".join(counted(count, noun) for noun, count in amounts.items() if count)
