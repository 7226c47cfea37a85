import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from quietscan.models.blocks.diffusion import GuidedDiffusion, own_noise, short_chain
from quietscan.models.iddpm import IDDPM

KEPT = torch.from_numpy(np.cumprod(1 - np.linspace(1e-4, 0.02, 1000)))
TINY = {"width": 8, "multipliers": [1], "blocks": 1, "attention_levels": 0}
SPREAD = 0.02  # 10 HU


class Predictor(nn.Module):
    """The best estimate of the noise if images are normal about the guide, made `wrong`."""

    def __init__(self, wrong):
        super().__init__()
        self.wrong, self.times = wrong, []

    def forward(self, both, times):
        self.times.append(int(times[0]))
        state, guide = both.double().chunk(2, 1)
        kept = KEPT[times].view(-1, 1, 1, 1)
        noise = (1 - kept).sqrt() * (state - kept.sqrt() * guide) / (kept * SPREAD**2 + 1 - kept)
        return torch.cat([self.wrong(noise), -torch.ones_like(noise)], 1)


def sampler(wrong=lambda noise: noise, steps=1000, difference_scale=None):
    torch.manual_seed(0)
    return GuidedDiffusion(Predictor(wrong), steps, "noise", difference_scale)


def errors_hu(network, hu):
    guide = torch.full((1, 1, 48, 48), hu / 500)
    return 500 * (network.sample(guide, guide) - guide)


@pytest.mark.parametrize("hu", [-950, 40, 2000])
def test_the_clip_leaves_lung_tissue_and_bone_where_they_are(hu):
    errors = errors_hu(sampler(), hu)
    assert abs(errors.mean()) < 1
    assert 8 < errors.std() < 10.5


def test_metal_on_an_extended_scale_is_not_cut_off():
    assert errors_hu(sampler(steps=10), 9000).abs().max() < 40


@pytest.mark.parametrize(
    "wrong",
    [lambda e: 0.95 * e, lambda e: e + 0.05, lambda e: e.clamp(-2.5, 2.5)],
    ids=["too small", "biased", "saturating"],
)
def test_a_slightly_wrong_predictor_gives_a_slightly_wrong_image(wrong):
    assert errors_hu(sampler(wrong), 40).square().mean().sqrt() < 2 * 500 * SPREAD


@settings(max_examples=20)
@given(st.floats(-1, 1), st.floats(-50, 50), st.integers(1, 20), st.sampled_from([None, 0.05]))
def test_a_useless_predictor_stays_within_a_scanners_range(gain, bias, steps, difference_scale):
    network = sampler(lambda e: gain * e.tanh() + bias, steps, difference_scale)
    hu = errors_hu(network, 40) + 40
    assert hu.min() > -1024.1 and hu.max() < 3071.1


def test_the_clip_does_not_hide_weights_that_blew_up():
    assert errors_hu(sampler(lambda e: 1e6 * e, steps=3), 40).isnan().all()


def test_a_short_chain_spans_all_times_and_is_undone():
    network = sampler(steps=50)
    with pytest.raises(KeyError), short_chain(network):
        assert errors_hu(network, 40).abs().max() < 40
        raise KeyError
    assert network.unet.times == list(range(999, 0, -100))
    assert len(network.chain.times) == 50
    with short_chain(network, 200), short_chain(nn.Identity()):
        assert len(network.chain.times) == 50


def test_an_images_noise_comes_from_its_own_seed_whatever_is_in_its_batch():
    network, x = IDDPM(**TINY, sampling_steps=3, predicts="velocity"), torch.zeros(3, 1, 9, 11)
    with own_noise(network, [5, 6, 7]):
        together = network(x)
    for image, seed in zip(together, [5, 6, 7], strict=True):
        torch.manual_seed(seed)
        assert network(x[:1])[0].equal(image)
