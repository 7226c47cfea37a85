"""The Gaussian diffusion of Nichol and Dhariwal (2021), shared by training and sampling."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

from quietscan.errors import QuietscanError
from quietscan.models.weights import SCALES
from quietscan.physics.units import LOWEST_HU

STEPS = 1000
SHORT_STEPS = 10  # for validation
HIGHEST_HU = 3071  # of a scanner's 12 bits
BLOWN_UP = 100.0  # mean size of a predicted noise, which should be 0.8
Predicts = Literal["noise", "velocity"]


@dataclass(frozen=True)
class Transition:
    """A step between two times of the chain; each field broadcasts against (batch, 1, H, W).

    At the later time x = signal · start + noise · ε, where `start` is the undiffused image.
    """

    signal: Tensor
    noise: Tensor
    start_weight: Tensor
    state_weight: Tensor
    log_posterior_variance: Tensor
    log_beta: Tensor

    def mean(self, start: Tensor, x: Tensor) -> Tensor:
        """The mean at the earlier time, given both ends (their Eq. 11)."""
        return self.start_weight * start + self.state_weight * x

    def log_variance(self, mix: Tensor) -> Tensor:
        """The learned variance, which runs between its two bounds as `mix` does from -1 to 1."""
        return torch.lerp(self.log_posterior_variance, self.log_beta, (mix + 1) / 2)


class Chain(torch.nn.Module):
    """The linear schedule, seen at `steps` evenly spaced times that end in pure noise."""

    def __init__(self, steps: int) -> None:
        super().__init__()
        times = torch.arange(1, steps + 1) * STEPS // steps - 1
        betas = torch.linspace(1e-4, 0.02, STEPS, dtype=torch.float64)
        after = (1 - betas).cumprod(0)[times]
        before = torch.cat([after.new_ones(1), after[:-1]])
        beta = 1 - after / before
        posterior = beta * (1 - before) / (1 - after)
        # The first posterior variance is zero, so its neighbour stands in under the logarithm.
        posterior[0] = posterior[min(1, steps - 1)].clamp(min=1e-20)
        columns = [
            after.sqrt(),
            (1 - after).sqrt(),
            before.sqrt() * beta / (1 - after),
            (1 - beta).sqrt() * (1 - before) / (1 - after),
            posterior.log(),
            beta.log(),
        ]
        self.times = torch.nn.Buffer(times, persistent=False)
        self.table = torch.nn.Buffer(torch.stack(columns).float(), persistent=False)

    def at(self, index: Tensor) -> Transition:
        """The transitions that end at `times[index]`, for `index` of shape (batch,)."""
        return Transition(*self.table[:, index, None, None, None])


class GuidedDiffusion(torch.nn.Module):
    """A sampler of images (batch, 1, H, W), whose `unet` sees the state and then a guide's maps.

    With `difference_scale`, what is diffused is the difference from a first estimate, over that
    many times `unit`, which may be one for each image.
    """

    def __init__(
        self,
        unet: torch.nn.Module,
        sampling_steps: int,
        predicts: Predicts,
        difference_scale: float | None,
    ) -> None:
        super().__init__()
        if not 1 <= sampling_steps <= STEPS:
            name = type(self).__name__.lower()
            raise QuietscanError(f"{name}: sampling_steps is {sampling_steps}; give 1 to {STEPS}")
        self.predicts, self.difference_scale = predicts, difference_scale
        self.unet = unet
        self.chain = Chain(sampling_steps)
        self.generators: list[torch.Generator] = []

    def to_start(self, clean: Tensor, estimate: Tensor, unit: Tensor | float = 1.0) -> Tensor:
        """What is diffused for this pair of images."""
        return (
            (clean - estimate) / (self.difference_scale * unit) if self.difference_scale else clean
        )

    def target(self, start: Tensor, noise: Tensor, step: Transition) -> Tensor:
        """What `predict` should give for the state made from `start` and `noise`."""
        return noise if self.predicts == "noise" else step.signal * noise - step.noise * start

    def predict(self, state: Tensor, guide: Tensor, times: Tensor) -> tuple[Tensor, Tensor]:
        """The estimate of `target`, and where the variance lies between its bounds; float32."""
        both = torch.cat([state, guide], 1).contiguous(memory_format=torch.channels_last)
        prediction, mix = self.unet(both, times).float().chunk(2, 1)
        return prediction, mix

    def start_from(self, state: Tensor, prediction: Tensor, step: Transition) -> Tensor:
        """The estimate of what was diffused."""
        if self.predicts == "noise":
            return (state - step.noise * prediction) / step.signal
        return step.signal * state - step.noise * prediction

    def reverse_mean(self, state: Tensor, prediction: Tensor, step: Transition) -> Tensor:
        """The mean of the state one step earlier, unclipped as their loss has it."""
        return step.mean(self.start_from(state, prediction, step), state)

    def limits(self, estimate: Tensor, unit: Tensor | float) -> tuple[Tensor, Tensor]:
        """What is diffused for the darkest and for the brightest image."""
        lowest = torch.full_like(estimate, LOWEST_HU / SCALES["HU"])
        # Scanners with an extended scale show metal above the usual top.
        highest = estimate.amax((1, 2, 3), keepdim=True).clamp_min(HIGHEST_HU / SCALES["HU"])
        return self.to_start(lowest, estimate, unit), self.to_start(highest, estimate, unit)

    def draw(self, like: Tensor) -> Tensor:
        """Standard normal noise: each image's from its own generator, if it has one."""
        if not self.generators:
            return torch.randn_like(like)
        own = zip(torch.empty_like(like), self.generators, strict=True)
        return torch.stack([image.normal_(generator=generator) for image, generator in own])

    def sample(self, estimate: Tensor, guide: Tensor, unit: Tensor | float = 1.0) -> Tensor:
        """Run the chain back from pure noise. A U-Net that has blown up gives NaN."""
        state, limits = self.draw(estimate), self.limits(estimate, unit)
        for i in reversed(range(len(self.chain.times))):
            index = torch.full((len(state),), i, device=state.device)
            step = self.chain.at(index)
            prediction, mix = self.predict(state, guide, self.chain.times[index])
            start = self.start_from(state, prediction, step)
            # Only an error in the noise is magnified on its way to `start`, by up to 158.
            if self.predicts == "noise":
                # The clip would pass off any weights as a poor network.
                blown_up = prediction.abs().mean((1, 2, 3), keepdim=True) > BLOWN_UP
                start = start.clamp(*limits).masked_fill(blown_up, torch.nan)
            state = step.mean(start, state)
            if i:
                state = state + (step.log_variance(mix) / 2).exp() * self.draw(state)
        return estimate + self.difference_scale * unit * state if self.difference_scale else state


@contextmanager
def short_chain(network: torch.nn.Module, steps: int = SHORT_STEPS) -> Iterator[None]:
    """Within this, a diffusion model samples in at most `steps` steps. Others are unchanged."""
    if not isinstance(network, GuidedDiffusion) or len(network.chain.times) <= steps:
        yield
        return
    whole, network.chain = network.chain, Chain(steps).to(network.chain.table.device)
    try:
        yield
    finally:
        network.chain = whole


@contextmanager
def own_noise(network: torch.nn.Module, seeds: Sequence[int]) -> Iterator[None]:
    """Within this, a diffusion model draws each image's noise from that image's seed alone."""
    if not isinstance(network, GuidedDiffusion):
        yield
        return
    network.generators = [torch.Generator(network.chain.table.device).manual_seed(s) for s in seeds]
    try:
        yield
    finally:
        network.generators = []
