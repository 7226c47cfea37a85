import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.distributions import Normal, kl_divergence

from quietscan.errors import QuietscanError
from quietscan.models.blocks.diffusion import Chain
from quietscan.models.context import Context
from quietscan.models.iddpm import IDDPM
from quietscan.training.objective import Batch
from quietscan.training.objectives.iddpm import Diffusion, bound_term

KEPT = np.cumprod(1 - np.linspace(1e-4, 0.02, 1000))
TINY = {"width": 8, "multipliers": [1], "blocks": 1}


class Oracle(nn.Module):
    """The best possible network, if what is diffused is normal about twice the guiding image."""

    def __init__(self, spread, predicts):
        super().__init__()
        self.spread, self.predicts = spread, predicts

    def forward(self, both, times):
        state, guide = both.double().chunk(2, 1)
        kept = torch.from_numpy(KEPT)[times].view(-1, 1, 1, 1)
        signal, level = kept.sqrt(), (1 - kept).sqrt()
        noise = level * (state - signal * 2 * guide) / (kept * self.spread**2 + 1 - kept)
        start = (state - level * noise) / signal
        answer = noise if self.predicts == "noise" else signal * noise - level * start
        return torch.cat([answer, torch.zeros_like(answer)], 1)


def with_oracle(spread, predicts, **arguments):
    torch.manual_seed(0)
    network = IDDPM(**TINY, predicts=predicts, **arguments)
    network.unet = Oracle(spread, predicts)
    return network


@given(st.integers(2, 1000), st.data())
def test_posterior_is_that_of_bayes_rule(steps, data):
    chain = Chain(steps)
    i = data.draw(st.integers(1, steps - 1))
    before, after = KEPT[chain.times[i - 1]], KEPT[chain.times[i]]
    start, state, ratio = 0.7, -1.3, after / before
    variance = 1 / (1 / (1 - before) + ratio / (1 - ratio))
    mean = variance * (before**0.5 * start / (1 - before) + ratio**0.5 * state / (1 - ratio))
    step = chain.at(torch.tensor([i]))
    assert chain.times[-1] == 999
    assert step.mean(start, state).item() == pytest.approx(mean, abs=1e-5)
    bounds = step.log_variance(torch.tensor([-1.0, 1.0])).exp().flatten()
    assert bounds.tolist() == pytest.approx([variance, 1 - ratio], rel=1e-4)


@pytest.mark.parametrize("predicts", ["noise", "velocity"])
def test_the_full_chain_samples_a_known_distribution(predicts):
    samples = with_oracle(0.5, predicts)(torch.full((1, 1, 64, 64), 0.4))
    assert samples.mean().item() == pytest.approx(0.8, abs=0.03)
    assert samples.std().item() == pytest.approx(0.5, rel=0.05)


def test_one_step_gives_the_mean_and_the_difference_is_added_back():
    network = with_oracle(0.5, "velocity", sampling_steps=1, difference_scale=0.1)
    x = torch.randn(2, 1, 8, 8)
    torch.testing.assert_close(network(x), 1.2 * x, atol=2e-3, rtol=0)


@pytest.mark.parametrize("predicts", ["noise", "velocity"])
def test_a_perfect_network_leaves_only_the_cost_of_its_variance(predicts):
    objective = Diffusion(with_oracle(0.0, predicts, difference_scale=0.1))
    noisy = torch.randn(64, 1, 4, 4)
    ((_, right),) = objective.losses(Batch(noisy, 1.2 * noisy, Context()), 0)
    ((_, wrong),) = objective.losses(Batch(noisy, noisy, Context()), 0)
    assert abs(right) < 1e-3
    assert wrong > 1


def test_bound_terms_match_torch_distributions():
    torch.manual_seed(0)
    error, log_model, log_true = torch.randn(3, 50)
    model, true = Normal(error, (log_model / 2).exp()), Normal(0, (log_true / 2).exp())
    for last, nats in (
        (False, kl_divergence(true, model)),
        (True, -model.log_prob(torch.zeros(50))),
    ):
        bits = bound_term(error, log_model, log_true, torch.tensor(last))
        torch.testing.assert_close(bits * math.log(2), nats)


def test_the_bound_trains_the_variance_and_not_the_mean(monkeypatch):
    def head_gradient():
        torch.manual_seed(0)
        objective = Diffusion(IDDPM(**TINY))
        x = torch.randn(4, 1, 8, 8)
        ((_, loss),) = objective.losses(Batch(x, x, Context()), 0)
        loss.backward()
        return objective.network.unet.head[-1].weight.grad

    hybrid = head_gradient()
    monkeypatch.setattr("quietscan.training.objectives.iddpm.BOUND_WEIGHT", 0.0)
    simple = head_gradient()
    assert hybrid[0].equal(simple[0])
    assert hybrid[1].any()
    assert not simple[1].any()


def test_notes_name_each_departure_from_the_paper():
    assert Diffusion(IDDPM(**TINY)).notes == []
    reduced = IDDPM(**TINY, sampling_steps=3, predicts="velocity", difference_scale=0.1)
    notes = " ".join(Diffusion(reduced).notes)
    assert all(words in notes for words in ("3 of its 1,000", "difference", "velocity"))


@pytest.mark.parametrize("steps", [0, 1001])
def test_sampling_steps_outside_the_chain_are_refused(steps):
    with pytest.raises(QuietscanError, match="give 1 to 1000"):
        IDDPM(**TINY, sampling_steps=steps)
