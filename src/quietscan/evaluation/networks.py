"""A trained network as something that the evaluator can score."""

import inspect
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch

from quietscan.data.batch import as_images, as_tensor, context_of
from quietscan.data.stack import Stack
from quietscan.evaluation.evaluator import Denoise, by_fold
from quietscan.evaluation.schema import Method
from quietscan.evaluation.tiling import in_tiles
from quietscan.models.blocks.diffusion import own_noise
from quietscan.models.context import Context
from quietscan.models.weights import Denoiser, load_model
from quietscan.seeds import derive_seed


def describe(run: str, model: Denoiser, variant: set[str]) -> Method:
    """`variant` names the arguments that make the run an ablation and not a reduced network."""
    card, defaults = model.card, inspect.signature(type(model.network)).parameters
    resized = [
        name
        for name, value in card.arguments.items()
        if name not in {*variant, "checkpoint"}
        and not np.array_equal(value, defaults[name].default)
    ]
    return Method(
        run=run,
        model=card.model,
        trained_on=card.trained_on,
        parameters=sum(p.numel() for p in model.parameters()),
        paper_size=not resized,
        steps=card.steps,
        notes=card.notes,
    )


@torch.inference_mode()
def _run_batch(
    model: Denoiser, images: np.ndarray, context: Context, device: torch.device
) -> np.ndarray:
    """Always in float32: the papers' differences are smaller than half precision's rounding."""
    torch.backends.cudnn.allow_tf32 = False
    context = context.moved(lambda tensor: tensor.to(device))
    return as_images(model(as_tensor(images).to(device), context.dose, context.projections))


def run_network(
    model: Denoiser, image: np.ndarray, context: Context, device: torch.device
) -> np.ndarray:
    """Denoise one image, (H, W) in HU or (H, W, 3) in grey levels; a large one in tiles."""

    def denoise(part: np.ndarray) -> np.ndarray:
        return _run_batch(model, part[None], context, device)[0]

    return denoise(image) if context.projections else in_tiles(denoise, image)


def denoisers_of(weights: Mapping[int, Sequence[Path]], device: torch.device) -> dict[int, Denoise]:
    """For each seed, from its weights of each fold."""
    return {
        seed: by_fold({n: denoiser(load_model(f), device, seed) for n, f in enumerate(files, 1)})
        for seed, files in weights.items()
    }


def denoiser(model: Denoiser, device: torch.device, seed: int) -> Denoise:
    model.to(device)

    def denoise(lows: Sequence[np.ndarray], pairs: Stack, indices: Sequence[int]) -> list:
        rows, context = [pairs.slices[i] for i in indices], context_of(pairs, indices)
        seeds = [derive_seed(seed, "sampling", row.patient, row.slice) for row in rows]
        torch.manual_seed(seeds[0])  # for a user's network that draws
        with own_noise(model.network, seeds):
            if len(lows) == 1:
                return [run_network(model, lows[0], context, device)]
            return list(_run_batch(model, np.stack(lows), context, device))

    return denoise
