"""`quietscan score`: PSNR, SSIM and RMSE of files against their references."""

import logging
import math
from collections import defaultdict
from collections.abc import Hashable
from pathlib import Path
from statistics import fmean
from typing import Any, cast

import numpy as np
import scipy  # the parts of these two load on first use
import skimage

from quietscan.cli.converting import counted
from quietscan.cli.pairing import Member, check_shapes, pair
from quietscan.data.stack import TISSUE_HU
from quietscan.errors import QuietscanError
from quietscan.evaluation import metrics
from quietscan.io.inputs import Inputs, find_inputs
from quietscan.io.outputs import tidy_ending
from quietscan.io.photo_files import Photo
from quietscan.io.picture import Picture
from quietscan.io.scan import Scan
from quietscan.io.series import AIR_HU
from quietscan.io.volumes import Array
from quietscan.progress import progress

log = logging.getLogger(__name__)

Window = tuple[float, float] | None
NAMES = ("psnr", "ssim", "rmse")
DECIMALS = 6
USUAL_RANGES = ((0, 1), (0, 255), (0, 65535))
BRIGHTNESS_FACTOR = 1.5  # noise and denoising change a mean by less, and another unit by more
WANG = {"gaussian_weights": True, "use_sample_covariance": False, "data_range": 255}
PHOTO_CONVENTION = (
    "8-bit RGB with a range of 255; SSIM with an 11 x 11 Gaussian window, averaged over the "
    "colours; without no-data; means over photographs"
)


def _ct_convention(window: Window, in_hu: bool) -> str:
    values, padding = ("HU", "; padding as air") if in_hu else ("values", "")
    span = f"unclipped {values}, with the range of each reference slice"
    if window:
        span = f"{values} clipped to {window[0]:g} to {window[1]:g}, with that range"
    return f"{span}{padding}; SSIM with a 7 x 7 uniform window; means over slices"


def _check_room(member: Member, shape: tuple[int, ...], side: int) -> None:
    if min(shape[:2]) < side:
        raise QuietscanError(f"{member} is too small for SSIM, which needs {side} x {side} pixels")


def _read_slices(ours: Member, theirs: Member, in_hu: bool) -> list[np.ndarray]:
    assert isinstance(ours.source, Scan) and isinstance(theirs.source, Scan)
    slices = ours.source.read(ours.index), theirs.source.read(theirs.index)
    if (np.isnan(slices[1].stored) & (slices[0].hu > TISSUE_HU)).any():
        raise QuietscanError(f"{theirs} has NaN where its reference has tissue: check what made it")
    _check_room(ours, slices[0].stored.shape, 7)
    return [np.where(one.padding & in_hu, AIR_HU, one.stored) for one in slices]


def _slice_scores(images: list[np.ndarray], window: Window) -> dict[str, float] | None:
    """None for a blank reference, whose 100 dB would swamp a mean."""
    if window:
        span, images = window[1] - window[0], [metrics.windowed(i, window) for i in images]
    else:
        low, span = images[0].min(), float(np.ptp(images[0])) or 1.0
        images = [(image - low) / span for image in images]
    if not np.ptp(images[0]):
        return None
    error = metrics.rmse(*images) * span
    return {"psnr": metrics.psnr(*images), "ssim": metrics.ssim(*images), "rmse": error}


def _test_range(reference: Picture, test: Picture, valid: np.ndarray) -> tuple[float, float] | None:
    """The black and white that make `test` as bright as its reference, or None if none do.

    Its own values cannot tell them: a little noise on 255 looks like a dark picture of 9 bits.
    """
    ranges = [reference.range]
    if reference.bits or reference.range in USUAL_RANGES:  # a guessed white converts to no other
        fixed = test.bits or test.samples.dtype == np.uint8
        ranges += [test.range] if fixed else USUAL_RANGES
    ours, theirs = (p.colour.mean(where=valid[..., None], dtype=float) for p in (reference, test))
    wanted = (ours - ranges[0][0]) / np.ptp(ranges[0])
    for black, white in ranges:
        if (
            wanted / BRIGHTNESS_FACTOR
            <= (theirs - black) / (white - black)
            <= wanted * BRIGHTNESS_FACTOR
        ):
            return black, white
    return None


def _photo_scores(ours: Member, theirs: Member) -> dict[str, float] | None:
    """Over the pixels that are data in the reference; None if it has none."""
    assert isinstance(ours.source, Photo) and isinstance(theirs.source, Photo)
    reference, test = ours.source.read(), theirs.source.read()
    check_shapes(ours, theirs, reference.samples.shape[:2], test.samples.shape[:2])
    _check_room(ours, reference.samples.shape, 11)
    whole = np.ones(reference.samples.shape[:2], bool)
    wanted, given = (
        whole if p.valid is None else np.asarray(p.valid.all(2)) for p in (reference, test)
    )
    if not wanted.any():
        return None
    if lost := int(np.count_nonzero(wanted & ~given)):
        raise QuietscanError(
            f"{theirs} has NaN or no-data in {counted(lost, 'pixel')} where its reference has "
            "data: check what made it"
        )
    range_, types = (
        _test_range(reference, test, wanted),
        [p.samples.dtype for p in (reference, test)],
    )
    if range_ is None and types[0] != types[1]:
        raise QuietscanError(
            f"{theirs} is {types[1]} and {ours} is {types[0]}, and their brightness does not tell "
            "which value is white: save both in the same type and unit"
        )
    images = reference.rgb8, test.rgb8_over(range_ or reference.range)
    if reference.valid is not None:
        return _valid_scores(ours, images, wanted)
    squares = (np.square(a - b.astype(float)).mean() for a, b in zip(*images, strict=True))
    return metrics.rgb_scores(*images) | {"rmse": math.sqrt(fmean(squares))}


def _valid_scores(
    ours: Member, images: tuple[np.ndarray, ...], valid: np.ndarray
) -> dict[str, float]:
    """SSIM is over the windows that hold nothing but data."""
    windows = scipy.ndimage.minimum_filter(valid, 11, mode="constant")
    if not windows.any():
        raise QuietscanError(f"{ours} has no 11 x 11 pixels of data for SSIM")
    errors, similarities = [], []
    for x, y in zip(*(np.moveaxis(image, 2, 0) for image in images), strict=True):
        errors.append(np.square(x[valid] - y[valid].astype(float)).mean())
        _, similarity = skimage.metrics.structural_similarity(x, y, full=True, **WANG)
        similarities.append(similarity[windows].mean())
    error = fmean(errors)
    psnr = min(metrics.PERFECT_DB, 10 * math.log10(255**2 / error) if error else math.inf)
    return {"psnr": psnr, "ssim": fmean(similarities), "rmse": math.sqrt(error)}


def _means(rows: list[dict[str, float]]) -> dict[str, float]:
    means = {name: round(fmean(row[name] for row in rows), DECIMALS) for name in NAMES}
    return means | {"images": len(rows)}


def _anatomies(references: list[Member]) -> dict[Hashable, str]:
    """What each series shows, which chooses the benchmark's window for it."""
    series = defaultdict(list)
    for member in references:
        series[member.series].append(member)
    return {name: _anatomy(own) for name, own in series.items()}


def _anatomy(slices: list[Member]) -> str:
    from quietscan.data.anatomy import anatomy_of  # its imports take longer than a photograph

    return anatomy_of(lambda n: cast(Scan, slices[n].source).read(slices[n].index).hu, len(slices))


def _scorable(path: Path) -> Inputs:
    inputs = find_inputs(path)
    if inputs.scans:
        why = "a photograph among CT scans"
        inputs.leave_out(lambda found: why if isinstance(found, Photo) else None)
    inputs.settle("score")
    return inputs


def _in_hu(references: Inputs) -> bool:
    """Arrays may be in any unit, such as 0 to 1. Those of one reference share theirs."""
    return not all(isinstance(scan, Array) and scan.doubt for scan in references.scans.values())


@tidy_ending()
def score_files(reference: Path, test: Path, window: Window = None) -> dict[str, Any]:
    if window and not -math.inf < window[0] < window[1] < math.inf:
        raise QuietscanError("--window takes LOW and a greater HIGH in HU, as --window -160 240")
    references, tests = _scorable(reference), _scorable(test)
    pairs, is_ct = pair(references, tests), bool(references.scans)
    if window and not is_ct:
        raise QuietscanError(f"--window is in HU, and {reference} holds photographs: leave it out")
    by_file, in_hu = defaultdict(list), _in_hu(references)
    anatomies = _anatomies([ours for ours, _ in pairs]) if is_ct and in_hu and not window else {}
    by_anatomy: dict[str, list[dict[str, float]]] = {anatomy: [] for anatomy in anatomies.values()}
    for ours, theirs in progress(pairs, "scoring", len(pairs)):
        if is_ct:
            row = _slice_scores(images := _read_slices(ours, theirs, in_hu), window)
            if anatomy := anatomies.get(ours.series):
                benchmark = _slice_scores(images, metrics.BENCHMARK[anatomy])
                by_anatomy[anatomy] += [benchmark] if benchmark else []
        else:
            row = _photo_scores(ours, theirs)
        if row is None:
            continue
        if not all(map(math.isfinite, row.values())):
            raise QuietscanError(
                f"{ours} or {theirs} has NaN or values too large to score: check them"
            )
        by_file[theirs.name.as_posix()].append(row)
    noun = "slice" if is_ct else "photograph"
    if not by_file:
        raise QuietscanError(
            f"every {noun} of {reference} is blank{' in that window' * bool(window)}"
        )
    if blank := len(pairs) - sum(map(len, by_file.values())):
        log.warning(f"Left out {counted(blank, noun)} whose reference is blank")
    windowed = {
        anatomy: _means(rows) | {"window": metrics.BENCHMARK[anatomy]}
        for anatomy, rows in by_anatomy.items()
        if rows
    }
    return _means([row for rows in by_file.values() for row in rows]) | {
        "units": ("HU" if in_hu else "array units") if is_ct else "grey levels",
        "window": window,
        "convention": _ct_convention(window, in_hu) if is_ct else PHOTO_CONVENTION,
        **({"anatomies": windowed} if anatomies else {}),
        "files": {name: _means(rows) for name, rows in sorted(by_file.items())},
    }


def as_text(scores: dict[str, Any]) -> str:
    images = counted(
        scores["images"], "photograph" if scores["units"] == "grey levels" else "slice"
    )
    return (
        f"psnr {scores['psnr']:.2f} dB\nssim {scores['ssim']:.4f}\n"
        f"rmse {scores['rmse']:.2f} {scores['units']}\n{images}: {scores['convention']}"
    ) + "".join(
        f"\nas {anatomy}, in {own['window'][0]:g} to {own['window'][1]:g} HU: "
        f"{own['psnr']:.2f} dB and SSIM {own['ssim']:.4f} over {counted(own['images'], 'slice')}"
        for anatomy, own in scores.get("anatomies", {}).items()
    )
