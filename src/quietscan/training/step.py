"""The one training step, for the CPU and the GPU. Nothing in it waits for the device."""

import logging
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from quietscan.data.batch import Batch
from quietscan.models.weights import Denoiser
from quietscan.seeds import derive_seed
from quietscan.training.compiling import CompiledBlocks, compilable_blocks
from quietscan.training.objective import NETWORK, Objective
from quietscan.training.optimiser import Adam
from quietscan.training.replay import Replay, layout
from quietscan.training.settings import Recipe

log = logging.getLogger(__name__)


class Step:
    """Updates every part on one batch, and returns the fields of a `Reading` as one tensor.

    `state` is all that a step changes. `images` is the number of training images.
    """

    def __init__(
        self, recipe: Recipe, model: Denoiser, objective: Objective, images: int, capture: bool
    ) -> None:
        self.seed, self.schedule, self.images = recipe.seed, recipe.schedule, images
        self.model, self.objective = model, objective
        self.optimisers = {k: Adam(part, self.schedule) for k, part in objective.parts().items()}
        self.state = nn.ModuleDict({"objective": objective, "adam": nn.ModuleDict(self.optimisers)})
        # Such as BatchNorm's, which no loss shows. A mask may be infinite on purpose.
        stored = objective.state_dict()
        self.buffers = [
            buffer
            for name, buffer in objective.named_buffers()
            if name in stored and buffer.is_floating_point() and buffer.isfinite().all()
        ]
        self.device = next(objective.parameters()).device
        self.number = torch.zeros((), dtype=torch.int64, device=self.device)
        # Adam's kernel takes its rate in float64 on the CPU, and only in float32 on a GPU.
        self.rate = self.number.double() if self.device.type == "cpu" else self.number.float()
        self.replay, self.replayed = Replay(self._update) if capture else None, False
        blocks = compilable_blocks(model.network) if self.schedule.compile else []
        self.compiled = CompiledBlocks(blocks) if blocks else None
        self.compiled_for: set[str] = set()

    def __call__(self, pairs: Batch, step: int) -> Tensor:
        self._compile_for(pairs, step)
        return self._run(pairs, step)

    def trial(self, pairs: Batch, step: int) -> Tensor:
        """What the step would return, leaving the state as it is."""
        self._compile_for(pairs, step)
        return self._run_and_undo(pairs, step)

    def stop_compiling(self) -> None:
        self.compiled = None
        self.replay = self.replay and Replay(self._update)  # its graph may hold compiled blocks

    def _compile_for(self, pairs: Batch, step: int) -> None:
        """Compilation can fail halfway through a step, so it happens in one that does not count."""
        if not self.compiled or layout(pairs) in self.compiled_for:
            return
        self.compiled_for.add(layout(pairs))
        try:
            self._run_and_undo(pairs, step)
        except Exception as error:  # a fault of the step itself comes again without compiling
            reason = str(error).partition("\n")[0]
            log.warning("The blocks cannot be compiled (%s): going on uncompiled", reason)
            self.stop_compiling()

    def _run_and_undo(self, pairs: Batch, step: int) -> Tensor:
        before = {name: x.to("cpu", copy=True) for name, x in self.state.state_dict().items()}
        try:
            return self._run(pairs, step)
        finally:
            self.state.load_state_dict(before)

    def _run(self, pairs: Batch, step: int) -> Tensor:
        seed = derive_seed(self.seed, "step", step)
        self.number.fill_(step)
        self.rate.fill_(self.schedule.rate(step, self.images))
        if self.replay:
            reading, self.replayed = self.replay(pairs, seed)
            return reading
        torch.manual_seed(seed)
        return self._update(pairs)

    def _update(self, pairs: Batch) -> Tensor:
        noisy, clean = map(self.model.normalise, (pairs.noisy, pairs.clean))

        def report(_: nn.Module, __: Any, output: Any) -> None:
            if isinstance(output, Tensor) and output.shape == clean.shape:
                self.objective.report(output, clean, noisy)

        total, self.objective.errors = clean.new_zeros(1), clean.new_zeros(2)
        finite = total == 0
        losses = self.objective.losses(replace(pairs, noisy=noisy, clean=clean), self.number)
        mixed = self.schedule.mixed_precision and self.device.type == "cuda"
        with (
            self.model.network.register_forward_hook(report),
            self.compiled.in_use() if self.compiled else nullcontext(),
        ):
            while True:
                with torch.autocast(self.device.type, torch.bfloat16, enabled=mixed):
                    part, loss = next(losses, (NETWORK, None))
                if loss is None:
                    break
                finite &= self.optimisers[part].step(loss, self.rate)
                if part == NETWORK:
                    total += loss.detach()
        if self.buffers:
            finite &= nn.utils.get_total_norm(self.buffers, foreach=True).isfinite()
        return torch.cat([total, self.objective.errors, finite.float()])
