"""The three generative objectives, under a loop as plain as their contract allows."""

from copy import deepcopy
from importlib import import_module

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from torch import nn

from quietscan.errors import QuietscanError
from quietscan.models.context import Context
from quietscan.training.objective import NETWORK, Batch
from quietscan.training.objectives import dugan
from quietscan.training.objectives.discriminator import UNetDiscriminator
from quietscan.training.objectives.dugan import critic_loss, cutmix_mask
from quietscan.training.objectives.perceptual_files import download
from quietscan.training.objectives.wgan import build_critic, gradient_penalty, to_tiles

SMALL = {
    "wgan": ({"width": 4, "layers": 3}, {"width": 2, "tile": 32, "critic_steps": 2}),
    "dugan": ({"width": 4, "layers": 2}, {"width": 2, "levels": 2, "cutmix_warmup": 1}),
    "iddpm": ({"width": 8, "multipliers": [1, 2], "blocks": 1, "attention_levels": 0}, {}),
}


@pytest.fixture
def build(tmp_path):
    download(None, tmp_path)

    def objective(name, network, options, seed=0):
        torch.manual_seed(seed)
        model = import_module(f"quietscan.models.{name}")
        module = import_module(f"quietscan.training.objectives.{model.OBJECTIVE}")
        folder = {"perceptual": str(tmp_path)} if name == "wgan" else {}
        return module.OBJECTIVE(model.NETWORK(**network), **options, **folder)

    return objective


def train(objective, steps, device="cpu", autocast=False):
    """Sign descent, which is like Adam but keeps no state. Returns each (part, loss)."""
    history = []
    for step in steps:
        torch.manual_seed(step)
        clean = torch.randn(2, 1, 32, 32, device=device)
        batch = Batch(clean + 0.1 * torch.randn_like(clean), clean, Context())
        losses = objective.losses(batch, torch.tensor(step, device=device))
        while True:
            with torch.autocast(device, torch.bfloat16, enabled=autocast):
                name, loss = next(losses, (None, None))
            if name is None:
                break
            parameters = list(objective.parts()[name].parameters())
            slopes = torch.autograd.grad(loss, parameters)
            with torch.no_grad():
                for parameter, slope in zip(parameters, slopes, strict=True):
                    parameter -= 1e-4 * slope.sign()
            history.append((name, loss.detach()))
    return history


def check_training(objective, **settings):
    before = {name: deepcopy(list(part.parameters())) for name, part in objective.parts().items()}
    history = train(objective, range(1, 3), **settings)
    assert all(loss.isfinite() and loss.dtype == torch.float32 for _, loss in history)
    for name, part in objective.parts().items():
        assert not all(map(torch.equal, part.parameters(), before[name])), name


@pytest.mark.slow
def test_critics_have_the_parameter_counts_of_the_public_code(build):
    with torch.device("meta"):
        wgan, dual = build("wgan", {}, {}), build("dugan", {}, {})
    critics = [wgan.critic, dual.image_critic, dual.edge_critic]
    counts = [sum(p.numel() for p in critic.parameters()) for critic in critics]
    assert counts == [7_699_905, 57_213_839, 57_213_839]


@pytest.mark.parametrize(
    ("name", "order"),
    [
        ("wgan", ["critic", "critic", NETWORK]),
        ("dugan", ["image_critic", "edge_critic", NETWORK]),
        ("iddpm", [NETWORK]),
    ],
)
def test_order_of_updates(build, name, order):
    assert [part for part, _ in train(build(name, *SMALL[name]), [0])] == order


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("name", SMALL)
def test_every_part_trains_under_bfloat16_autocast(build, name, device):
    check_training(build(name, *SMALL[name]).to(device), device=device, autocast=True)


@pytest.mark.slow
@pytest.mark.parametrize("name", SMALL)
def test_every_part_trains_at_paper_size(build, name):
    check_training(build(name, {}, {}))


@pytest.mark.parametrize("name", SMALL)
def test_resumes_exactly_from_its_state_dict(build, name):
    unbroken, resumed = build(name, *SMALL[name]), build(name, *SMALL[name], seed=1)
    train(unbroken, range(2))
    resumed.load_state_dict(unbroken.state_dict())
    assert train(resumed, range(2, 5)) == train(unbroken, range(2, 5))
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), rtol=0, atol=0)


@pytest.mark.slow
@pytest.mark.parametrize("name", SMALL)
def test_learns_to_denoise(build, name):
    network, options = SMALL[name]
    if name == "iddpm":
        network = network | {"sampling_steps": 2, "predicts": "velocity", "difference_scale": 0.1}
    objective = build(name, network, options)
    optimisers = {k: torch.optim.Adam(v.parameters(), 3e-3) for k, v in objective.parts().items()}

    def pairs():
        clean = nn.functional.interpolate(torch.randn(4, 1, 3, 3) / 4, 32, mode="bilinear")
        return Batch(clean + 0.1 * torch.randn_like(clean), clean, Context())

    for step in range(80):
        for part, loss in objective.losses(pairs(), torch.tensor(step)):
            optimisers[part].zero_grad()
            loss.backward()
            optimisers[part].step()
    test = pairs()
    assert (objective.network(test.noisy) - test.clean).square().mean() < 0.1**2 / 2


def test_wgan_critic_learns_to_score_real_images_above_generated_ones(build):
    objective = build("wgan", SMALL["wgan"][0], {"width": 4, "tile": 32, "critic_steps": 60})
    clean = torch.zeros(4, 1, 32, 32)
    noisy = torch.randn_like(clean)
    optimiser = torch.optim.Adam(objective.critic.parameters(), 3e-3, betas=(0.5, 0.9))
    for name, loss in objective.losses(Batch(noisy, clean, Context()), 0):
        if name != NETWORK:
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
    gap = objective.critic(clean).mean() - objective.critic(noisy).mean()
    assert gap > 10  # A critic of slope 1 can reach the images' distance, about 32.


@given(st.floats(0.1, 5))
def test_gradient_penalty_of_a_linear_critic(slope):
    critic = nn.Sequential(nn.Flatten(), nn.Linear(16, 1))
    nn.init.constant_(critic[1].weight, slope / 4)
    penalty = gradient_penalty(critic, torch.randn(3, 1, 4, 4), torch.randn(3, 1, 4, 4))
    assert penalty.item() == pytest.approx((slope - 1) ** 2, abs=1e-4)


def test_tiles_are_the_squares_of_the_image():
    x = torch.randn(2, 1, 8, 12)
    expected = [x[b, :, i : i + 4, j : j + 4] for b in (0, 1) for i in (0, 4) for j in (0, 4, 8)]
    assert to_tiles(x, 4).equal(torch.stack(expected))


def test_the_smallest_tile_works_and_a_smaller_one_is_refused():
    assert build_critic(2, 29)(torch.zeros(3, 1, 29, 29)).shape == (3, 1)
    with pytest.raises(QuietscanError, match="at least 29"):
        build_critic(2, 28)


@given(st.integers(0, 1000), st.integers(1, 40), st.integers(1, 40))
def test_cutmix_cuts_at_most_one_box(seed, h, w):
    torch.manual_seed(seed)
    cut = cutmix_mask(h, w, "cpu") == 0
    labels, boxes = ndimage.label(cut.numpy())
    assert cut.shape == (h, w)
    assert boxes <= 1
    assert all(cut[box].all() for box in ndimage.find_objects(labels))


def test_cutmix_phases_in_to_half_of_the_steps(build, monkeypatch):
    objective = build("dugan", SMALL["dugan"][0], {"width": 2, "levels": 1, "cutmix_warmup": 10})
    seen = []
    monkeypatch.setattr(dugan, "critic_loss", lambda *given: seen.append(bool(given[-1])))
    x = torch.zeros(1, 1, 4, 4)
    for step in [0] * 20 + [50] * 100:
        next(objective.losses(Batch(x, x, Context()), torch.tensor(step)))
    assert not any(seen[:20])
    assert 35 < sum(seen[20:]) < 65


def test_discriminator_loss_of_a_critic_that_reads_the_answer_off_each_pixel():
    def critic(x):
        return x.amin((2, 3)), x

    real, fake = torch.ones(2, 1, 4, 4), torch.zeros(2, 1, 4, 4)
    mask = torch.ones(4, 4)
    mask[0] = 0
    assert critic_loss(critic, real, fake, fake, mask, True) == 0
    assert critic_loss(critic, real, fake, real, mask, False) == 2
    assert critic_loss(critic, fake, real, fake, mask, False) == 4
    # The collage is the reverse of its mask, which adds 1, but agrees with its sources.
    assert critic_loss(critic, fake, real, fake, mask, True) == 5


def test_discriminator_is_spectrally_normalised_and_takes_any_size():
    torch.manual_seed(0)
    critic = UNetDiscriminator(width=2, levels=2)
    whole, pixels = critic(torch.randn(3, 1, 17, 5))
    assert (whole.shape, pixels.shape) == ((3, 1), (3, 1, 17, 5))
    for layer in critic.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            norm = torch.linalg.matrix_norm(layer.weight.flatten(1), 2)
            assert norm.item() == pytest.approx(1, abs=0.1)


def test_dugan_edges_are_sobel_magnitudes(build):
    x = torch.randn(9, 11)
    down, across = (ndimage.sobel(x.numpy(), axis, mode="constant") / 4 for axis in (0, 1))
    edges = build("dugan", *SMALL["dugan"]).edges(x[None, None])
    torch.testing.assert_close(edges[0, 0], torch.from_numpy(down**2 + across**2 + 1e-4).sqrt())
