"""`quietscan denoise`: the built-in CT denoiser, or other weights, on a user's own files."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch

from quietscan.cli import mismatch
from quietscan.cli.converting import check_dose, check_sigma, convert, counted
from quietscan.cli.photo_denoising import denoise_picture, picture_sigma
from quietscan.errors import QuietscanError
from quietscan.evaluation.user_scans import denoise_image, denoise_slice
from quietscan.files import digest
from quietscan.io.inputs import Inputs, check_arrays, find_inputs
from quietscan.io.outputs import plan, tidy_ending
from quietscan.io.photo_files import Photo
from quietscan.io.picture import Picture
from quietscan.io.scan import Derivation, Slice
from quietscan.models.outside.denoiser import OutsideDenoiser, ValueRange
from quietscan.models.outside.loading import files_of, load_outside
from quietscan.models.weights import SHIPPED, Denoiser
from quietscan.ops.compute import computing
from quietscan.ops.hardware import Device, Hardware
from quietscan.seeds import derive_seed

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Denoising:
    weights: Path = SHIPPED
    dose: float | None = None
    pixel_mm: float | None = None
    resample: bool = True
    device: Device = "auto"
    threads: int | None = None
    seed: int = 0
    sigma: float | None = None
    all_bands: bool = False
    strength: float = 1.0
    value_range: ValueRange | None = None


@dataclass(frozen=True)
class Runner:
    model: Denoiser
    device: torch.device
    settings: Denoising
    shares: list[float] = field(default_factory=list)  # of the correction, for each slice

    def _finite(self, result: np.ndarray) -> np.ndarray:
        if not np.isfinite([result.min(), result.max()]).all():
            advice = "check --range" if self.settings.value_range else "train it again"
            raise QuietscanError(f"{self.settings.weights} gives NaN or infinity: {advice}")
        return result

    def network(self, image: np.ndarray) -> np.ndarray:
        how = self.settings
        return self._finite(denoise_image(self.model, image, how.strength, how.dose, self.device))

    def slices(self, stream: Iterator[Slice]) -> Iterator[np.ndarray]:
        how = self.settings
        for one in stream:
            torch.manual_seed(one.seed(how.seed))  # diffusion models draw noise
            pixel_mm = one.place.pixel_mm if how.resample else None
            done = denoise_slice(self.model, one.hu, pixel_mm, how.strength, how.dose, self.device)
            self.shares.append(done.share)
            yield one.replaced(self._finite(done.hu))

    def photo(self, picture: Picture) -> np.ndarray:
        torch.manual_seed(derive_seed(self.settings.seed))
        card, sigma = self.model.card, self.settings.sigma
        if card.sigma is not None or getattr(self.model.network, "takes", None) != "sigma":
            return denoise_picture(self.network, picture, card.sigma, sigma)
        # Weights for any level of noise are told each picture's own.
        if (sigma := picture_sigma(picture)) is None:
            raise QuietscanError("a picture is too small to show its noise: give --sigma")
        self.model.card = card.model_copy(update={"sigma": sigma})
        try:
            return denoise_picture(self.network, picture, sigma, sigma)
        finally:
            self.model.card = card


def usable_model(settings: Denoising) -> Denoiser:
    check_dose(settings.dose)
    check_sigma(settings.sigma)
    if not 0 <= settings.strength <= 1:
        raise QuietscanError(f"--strength is from 0 to 1, as 0.5, not {settings.strength:g}")
    model = load_outside(settings.weights, None, settings.value_range, settings.sigma)
    path, takes = settings.weights, getattr(model.network, "takes", None)
    if takes == "sigma" and model.card.units == "HU" and model.card.sigma is None:
        raise QuietscanError(f"{path} is told the scans' noise: give it in HU, as --sigma 20")
    if takes == "projections":
        raise QuietscanError(
            f"{path} works on a scan's projections, which image files do not hold: "
            "give the weights of a network for images"
        )
    if takes == "dose" and settings.dose is None:
        raise QuietscanError(f"{path} is dose-conditioned: give the scans' dose, as --dose 0.25")
    if takes != "dose" and settings.dose is not None:
        log.warning(f"--dose has no effect, as {path} is not dose-conditioned")
    if model.card.trained_on is None and isinstance(model, OutsideDenoiser):
        for note in model.card.notes:
            log.warning(f"{path}: {note}")
    return model


def _remark_on_pixels(inputs: Inputs, trained_mm: float | None, resample: bool) -> None:
    places = [place for scan in inputs.scans.values() for place in scan.places]
    remarks = Counter(mismatch.pixel_remark(place, trained_mm, resample) for place in places)
    for remark, count in remarks.items():
        if remark:
            log.warning(f"{counted(count, 'slice')}: {remark}")


@tidy_ending()
def denoise_files(source: Path, target: Path, settings: Denoising, overwrite: bool) -> str:
    model = usable_model(settings)
    card, for_photos = model.card, model.card.units == "RGB"
    kinds = ("photographs", "CT") if for_photos else ("CT", "photographs")
    wrong = f"the weights {settings.weights} are for {kinds[0]}, not for {kinds[1]}"
    if settings.weights == SHIPPED:
        wrong = "the built-in denoiser is for CT, so photographs need --weights"
    inputs = find_inputs(source, settings.pixel_mm)
    inputs.leave_out(lambda found: None if isinstance(found, Photo) == for_photos else wrong)
    check_arrays(inputs)
    inputs.settle("denoise")
    files = files_of(settings.weights)
    outputs = plan(inputs, target, overwrite, *files)
    _remark_on_pixels(inputs, card.pixel_mm, settings.resample)

    weights = digest(*files)
    options = f", strength {settings.strength:g}" * (settings.strength != 1)
    if settings.value_range and isinstance(model, OutsideDenoiser):
        options += ", range {:g} to {:g}".format(*settings.value_range)
    if card.sigma is not None and getattr(model.network, "takes", None) == "sigma":
        options += f", sigma {card.sigma:g}"
    how = Derivation(
        "denoised",
        f"Denoised by Quietscan with the network {card.model}, weights {weights[:12]}{options}.",
        ("113087", "Smoothing"),
        recipe=repr((weights, settings.dose, settings.resample, settings.seed)) + options,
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
    if remark := mismatch.noise_remark(model, settings.weights, runner.shares):
        log.warning(remark)
    return f"Denoised {written}: {target}"
