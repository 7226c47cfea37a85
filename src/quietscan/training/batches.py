"""Training batches. Each depends on the seed and its step alone, so resuming needs no position."""

import functools
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

from quietscan.data.batch import Batch, as_tensor, context_of, sinograms
from quietscan.data.sinogram_stack import SinogramStack
from quietscan.data.stack import Stack
from quietscan.errors import QuietscanError
from quietscan.seeds import derive_seed
from quietscan.training.settings import Schedule

DRAWS = 4  # for a patch centred on tissue; the few that miss teach the network air


@functools.lru_cache(maxsize=4)
def _epoch_order(seed: int, epoch: int, images: int) -> np.ndarray:
    return np.random.default_rng(derive_seed(seed, "epoch", epoch)).permutation(images)


def _grown(image: np.ndarray, side: int) -> np.ndarray:
    if min(image.shape[:2]) >= side:
        return image
    grow = [(0, max(side - own, 0)) for own in image.shape[:2]]
    return np.pad(image, grow + [(0, 0)] * (image.ndim - 2), "symmetric")


class Sampler:
    """Batches are in the stack's own units."""

    def __init__(self, stack: Stack, schedule: Schedule, seed: int) -> None:
        self.stack, self.schedule, self.seed = stack, schedule, seed
        sizes = {(row.height, row.width) for row in stack.slices}
        if not sizes:
            raise QuietscanError(f"{stack.folder} has no images: give its cohort some to train on")
        if schedule.patch is None and schedule.batch > 1 and len(sizes) > 1:
            raise QuietscanError(f"{stack.folder} mixes image sizes: set a patch, or a batch of 1")

    def _patch(self, index: int, side: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        full = _grown(self.stack.image("full", index), side)
        for _ in range(DRAWS):
            top, left = rng.integers(0, np.subtract(full.shape[:2], side - 1))
            if self.stack.has_content(full[top + side // 2, left + side // 2]):
                break
        region = np.s_[top : top + side, left : left + side]
        return self.stack.pair(index, lambda image: _grown(image, side)[region], rng)

    def _example(self, index: int, rng: np.random.Generator) -> np.ndarray:
        side = self.schedule.patch
        pair = np.stack(self._patch(index, side, rng) if side else self.stack.pair(index, rng=rng))
        if self.schedule.augment:
            pair = np.flip(pair, tuple(axis for axis in (1, 2) if rng.random() < 0.5))
            if rng.random() < 0.5 and pair.shape[1] == pair.shape[2]:
                pair = pair.swapaxes(1, 2)
        return pair

    def batch(self, step: int) -> Batch:
        rng = np.random.default_rng(derive_seed(self.seed, "batch", step))
        size, images = self.schedule.batch, len(self.stack)
        places = (divmod(n, images) for n in range(step * size, (step + 1) * size))
        indices = [int(_epoch_order(self.seed, epoch, images)[place]) for epoch, place in places]
        noisy, clean = map(as_tensor, np.stack([self._example(i, rng) for i in indices], 1))
        context = context_of(self.stack, indices, self.schedule.whole_images)
        if context.projections and isinstance(self.stack, SinogramStack):
            return Batch(noisy, clean, context, sinograms(self.stack, "full", indices))
        return Batch(noisy, clean, context)

    def batches(self, steps: range, device: torch.device) -> Iterator[Batch]:
        """On a GPU, each batch is read and pinned while the one before it trains."""
        if device.type == "cpu":
            yield from map(self.batch, steps)
            return
        with ThreadPoolExecutor(1) as pool:

            def ahead(step: int) -> Batch:
                return self.batch(step).moved(torch.Tensor.pin_memory)

            coming = pool.submit(ahead, steps.start)
            for step in steps:
                ready, coming = coming.result(), pool.submit(ahead, step + 1)
                yield ready.moved(lambda tensor: tensor.to(device, non_blocking=True))
