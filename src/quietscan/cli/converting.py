"""What denoise and simulate share: each image is read, changed and written, one after another."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from quietscan.errors import QuietscanError
from quietscan.io.inputs import Inputs
from quietscan.io.outputs import staged
from quietscan.io.picture import Picture
from quietscan.io.scan import Derivation, Slice
from quietscan.progress import progress

log = logging.getLogger(__name__)

# Slices of one file and the next come as one stream, so that they can be worked on in batches.
ChangeSlices = Callable[[Iterator[Slice]], Iterator[np.ndarray]]
ChangePhoto = Callable[[Picture], np.ndarray]  # to new `Picture.levels`


def check_dose(dose: float | None) -> None:
    if dose is not None and not 0 < dose <= 1:
        raise QuietscanError(f"--dose is a fraction above 0 and at most 1, as 0.25, not {dose:g}")


def check_sigma(sigma: float | None) -> None:
    if sigma is not None and not 0 <= sigma <= 255:
        raise QuietscanError(f"--sigma is in grey levels from 0 to 255, not {sigma:g}")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def convert(
    inputs: Inputs,
    outputs: dict[Path, Path],
    overwrite: bool,
    how: Derivation,
    change_slices: ChangeSlices,
    change_photo: ChangePhoto,
    all_bands: bool = False,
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
            samples = picture.with_levels(change_photo(picture))
            for band in picture.further_bands if all_bands else ():
                alone = replace(picture, samples=samples, bands=(band,))
                samples = alone.with_levels(change_photo(alone))
            if picture.further_bands and not all_bands:  # they may hold classes, flags or heights
                kept = ", ".join(str(band + 1) for band in picture.further_bands)
                log.warning(f"{photo.file.label}: bands left unchanged: {kept}; see --all-bands")
            photo.write(drafts[name], picture, samples)
    amounts = {"slice": total, "photograph": len(inputs.photos)}
    return " and ".join(counted(count, noun) for noun, count in amounts.items() if count)
