"""`quietscan denoise`: a trained network on a user's own files."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from quietscan.cli import mismatch
from quietscan.cli.converting import check_dose, check_sigma, convert, counted
from quietscan.cli.photo_denoising import denoise_picture
from quietscan.errors import QuietscanError
from quietscan.evaluation.networks import run_network
from quietscan.files import digest
from quietscan.io.inputs import Inputs, check_arrays, find_inputs
from quietscan.io.outputs import plan, tidy_ending
from quietscan.io.photo_files import Photo
from quietscan.io.picture import Picture
from quietscan.io.scan import Derivation, Slice
from quietscan.models.context import Context
from quietscan.models.weights import Denoiser, load_model
from quietscan.ops.compute import computing
from quietscan.ops.hardware import Device, Hardware
from quietscan.seeds import derive_seed

log = logging.getLogger(__name__)

SMALLEST_SIDE = 32  # networks without padding, or with several strides, fail on less


@dataclass(frozen=True)
class Denoising:
    weights: Path
    dose: float | None = None
    pixel_mm: float | None = None
    resample: bool = True
    device: Device = "auto"
    threads: int | None = None
    seed: int = 0
    sigma: float | None = None
    all_bands: bool = False


@dataclass(frozen=True)
class Runner:
    model: Denoiser
    device: torch.device
    settings: Denoising

    def network(self, image: np.ndarray) -> np.ndarray:
        dose, (height, width) = self.settings.dose, image.shape[:2]
        if min(height, width) < SMALLEST_SIDE:
            missing = [(0, max(0, SMALLEST_SIDE - side)) for side in (height, width)]
            image = np.pad(image, [*missing, (0, 0)][: image.ndim], "symmetric")
        context = Context(None if dose is None else torch.tensor([dose]))
        result = run_network(self.model, image, context, self.device)[:height, :width]
        if not np.isfinite([result.min(), result.max()]).all():
            raise QuietscanError(f"{self.settings.weights} gives NaN or infinity: train it again")
        return result

    def slices(self, stream: Iterator[Slice]) -> Iterator[np.ndarray]:
        trained_mm = self.model.card.pixel_mm if self.settings.resample else None
        for one in stream:
            torch.manual_seed(one.seed(self.settings.seed))  # diffusion models draw noise
            shape = mismatch.working_shape(one.place, trained_mm)
            yield one.replaced(mismatch.denoised_at(shape, self.network, one.hu))

    def photo(self, picture: Picture) -> np.ndarray:
        torch.manual_seed(derive_seed(self.settings.seed))
        return denoise_picture(self.network, picture, self.model.card.sigma, self.settings.sigma)


def _usable_model(settings: Denoising) -> Denoiser:
    check_dose(settings.dose)
    check_sigma(settings.sigma)
    model, path = load_model(settings.weights), settings.weights
    takes = getattr(model.network, "takes", None)
    if takes == "projections":
        raise QuietscanError(
            f"{path} works on a scan's projections, which image files do not hold: "
            "give the weights of a network for images"
        )
    if takes == "dose" and settings.dose is None:
        raise QuietscanError(f"{path} is dose-conditioned: give the scans' dose, as --dose 0.25")
    if takes != "dose" and settings.dose is not None:
        log.warning(f"--dose has no effect, as {path} is not dose-conditioned")
    return model


def _remark_on_pixels(inputs: Inputs, trained_mm: float | None, resample: bool) -> None:
    places = [place for scan in inputs.scans.values() for place in scan.places]
    remarks = Counter(mismatch.pixel_remark(place, trained_mm, resample) for place in places)
    for remark, count in remarks.items():
        if remark:
            log.warning(f"{counted(count, 'slice')}: {remark}")


@tidy_ending()
def denoise_files(source: Path, target: Path, settings: Denoising, overwrite: bool) -> str:
    model = _usable_model(settings)
    card, for_photos = model.card, model.card.units == "RGB"
    kinds = ("photographs", "CT") if for_photos else ("CT", "photographs")
    wrong = f"the weights {settings.weights} are for {kinds[0]}, not for {kinds[1]}"
    inputs = find_inputs(source, settings.pixel_mm)
    inputs.leave_out(lambda found: None if isinstance(found, Photo) == for_photos else wrong)
    check_arrays(inputs)
    inputs.settle("denoise")
    outputs = plan(inputs, target, overwrite, settings.weights)
    _remark_on_pixels(inputs, card.pixel_mm, settings.resample)

    weights = digest(settings.weights)
    how = Derivation(
        "denoised",
        f"Denoised by Quietscan with the network {card.model}, weights {weights[:12]}.",
        ("113087", "Smoothing"),
        recipe=repr((weights, settings.dose, settings.resample, settings.seed)),
    )
    threads = settings.threads or torch.get_num_threads()
    with computing(Hardware(threads=threads, device=settings.device, backend="auto")) as compute:
        runner = Runner(model.to(compute.device), compute.device, settings)
        try:
            written = convert(
                inputs, outputs, overwrite, how, runner.slices, runner.photo, settings.all_bands
            )
        except torch.OutOfMemoryError:
            raise QuietscanError(
                "the GPU ran out of memory: free it, or add --device cpu"
            ) from None
    return f"Denoised {written}: {target}"
