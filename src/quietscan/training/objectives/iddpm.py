"""IDDPM's hybrid loss: a squared error for the mean, the variational bound for the variance."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor
from torch.nn import functional as F

from quietscan.models.blocks.diffusion import STEPS, Chain, GuidedDiffusion, short_chain
from quietscan.training.objective import NETWORK, Batch, Objective

# The bound is a sum over all times, of which each image draws one.
BOUND_WEIGHT = 0.001 * STEPS


def bound_term(error: Tensor, log_variance: Tensor, log_posterior: Tensor, last: Tensor) -> Tensor:
    """One term of the variational bound, in bits a pixel, for a mean that is off by `error`.

    It is the divergence of the reverse step from the posterior or, where `last`, the negative
    log-density of the undiffused image.
    """
    shared = log_variance + error.square() * (-log_variance).exp()
    divergence = (log_posterior - log_variance).exp() - log_posterior - 1
    return (shared + torch.where(last, math.log(2 * math.pi), divergence)) / (2 * math.log(2))


class Diffusion(Objective):
    """Trains on all 1,000 times, however few of them the network samples with."""

    network: GuidedDiffusion
    samples = True
    estimate = "the low-dose image"

    def __init__(self, network: GuidedDiffusion) -> None:
        super().__init__(network)
        self.chain = Chain(STEPS)
        self.notes = []
        if (steps := len(network.chain.times)) < STEPS:
            self.notes.append(f"samples in {steps} of its {STEPS:,} steps")
        if network.difference_scale:
            self.notes.append(f"diffuses the difference from {self.estimate}")
        if network.predicts == "velocity":
            self.notes.append("predicts velocity in place of noise")

    @contextmanager
    def validating(self, steps: int) -> Iterator[None]:
        with super().validating(steps), short_chain(self.network):
            yield

    def hybrid_loss(
        self, clean: Tensor, estimate: Tensor, guide: Tensor, unit: Tensor | float = 1.0
    ) -> Tensor:
        start = self.network.to_start(clean, estimate, unit)
        times = torch.randint(STEPS, (len(start),), device=start.device)
        transition = self.chain.at(times)
        noise = torch.randn_like(start)
        state = transition.signal * start + transition.noise * noise
        prediction, mix = self.network.predict(state, guide, times)
        # Detached, so that the bound trains the variance alone.
        mean = self.network.reverse_mean(state, prediction.detach(), transition)
        bound = bound_term(
            mean - transition.mean(start, state),
            transition.log_variance(mix),
            transition.log_posterior_variance,
            last=(times == 0).view(-1, 1, 1, 1),
        )
        target = self.network.target(start, noise, transition)
        self.report(prediction, target, trivial=0.0)
        return F.mse_loss(prediction, target) + BOUND_WEIGHT * bound.mean()

    def losses(self, batch: Batch, step: Tensor) -> Iterator[tuple[str, Tensor]]:
        yield NETWORK, self.hybrid_loss(batch.clean, batch.noisy, batch.noisy)


OBJECTIVE = Diffusion
CAPTURABLE = True
