import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from quietscan import build_model, use_backend
from quietscan.errors import QuietscanError
from quietscan.models.blocks.attention import GlobalAttention, TransposedAttention
from quietscan.models.blocks.bicubic import enlarge
from quietscan.models.blocks.fusion import ConvFusion
from quietscan.models.blocks.hourglass import GatedConv
from quietscan.models.blocks.mamba import ChannelScan, PixelScan
from quietscan.models.denomamba import FuseSSM
from quietscan.models.denomamba_released import RasterConv

SMALL = {"width": 4, "encoder": [1, 1], "decoder": [1, 1], "state": 4}
PARTS = {PixelScan, ChannelScan, GatedConv, ConvFusion, GlobalAttention, TransposedAttention}
WHOLE = {PixelScan, ChannelScan, GatedConv, ConvFusion}


def small(name="denomamba", **overrides):
    """With a random head, since a new network returns its input whatever is inside."""
    torch.manual_seed(0)
    model = build_model(name, **SMALL | overrides)
    torch.nn.init.normal_(model.head.weight)
    return model


def on_meta(name="denomamba", **overrides):
    with torch.device("meta"):
        return build_model(name, **overrides)


def test_paper_size_has_the_published_layout():
    model = on_meta()
    assert [len(s) for s in model.encoder] == [4, 6, 6, 8]
    assert [len(s) for s in model.decoder] == [6, 6, 4, 2]
    assert [s[0].cfm.second.in_channels for s in model.encoder] == [48, 96, 192, 384]
    assert [s[0].cfm.second.in_channels for s in model.decoder] == [192, 96, 48, 48]
    assert model.encoder[0][0].spatial.scans[0].A_log.shape == (96, 16)


def test_released_network_has_the_known_parameter_count_and_no_channel_scan():
    model = on_meta("denomamba_released")
    assert sum(p.numel() for p in model.parameters()) == 112_703_268
    assert not any(isinstance(m, ChannelScan) for m in model.modules())


@pytest.mark.parametrize(
    ("overrides", "widths", "encoder", "decoder"),
    [
        ({"stages": 3}, [48, 96, 192], [4, 6, 8], [6, 4, 2]),
        ({"stages": 5}, [48, 96, 192, 384, 768], [4, 6, 6, 6, 8], [6, 6, 6, 4, 2]),
        ({"width_factor": 0.6667}, [32, 64, 128, 256], [4, 6, 6, 8], [6, 6, 4, 2]),
        ({"width_factor": 1.1667}, [56, 112, 224, 448], [4, 6, 6, 8], [6, 6, 4, 2]),
        ({"depth_factor": 0.5}, [48, 96, 192, 384], [2, 3, 3, 4], [3, 3, 2, 1]),
        ({"depth_factor": 1.5}, [48, 96, 192, 384], [6, 9, 9, 12], [9, 9, 6, 3]),
    ],
)
def test_table_7_variants(overrides, widths, encoder, decoder):
    model = on_meta(**overrides)
    assert [s[0].cfm.second.in_channels for s in model.encoder] == widths
    assert ([len(s) for s in model.encoder], [len(s) for s in model.decoder]) == (encoder, decoder)


@pytest.mark.parametrize(
    ("overrides", "parts", "paths"),
    [
        ({}, WHOLE, 3),
        ({"spatial": False}, WHOLE - {PixelScan}, 2),
        ({"channel": False}, WHOLE - {ChannelScan, GatedConv}, 2),
        ({"gcn": False}, WHOLE - {GatedConv}, 3),
        ({"cfm": False}, WHOLE - {ConvFusion}, None),
        ({"identity": False}, WHOLE, 2),
        ({"mixer": "vit"}, {GlobalAttention, GatedConv, ConvFusion}, 3),
        ({"mixer": "efficient"}, {TransposedAttention, GatedConv, ConvFusion}, 3),
    ],
)
def test_each_ablation_removes_what_it_names_and_uses_the_rest(overrides, parts, paths):
    model, ran, fused = small(**overrides), set(), []
    for module in model.modules():
        module.register_forward_hook(lambda m, *_: ran.add(type(m)))
    for block in (m for m in model.modules() if isinstance(m, FuseSSM) and m.cfm):
        block.register_forward_pre_hook(lambda _, args: fused.append(args[0]))
        block.cfm.register_forward_pre_hook(lambda _, args: fused.append(args[0]))
    model(torch.randn(2, 1, 8, 8)).square().sum().backward()
    assert ran & PARTS == {type(m) for m in model.modules()} & PARTS == parts
    assert all(p.grad is not None and p.grad.any() for p in model.parameters())
    for z, pooled in zip(fused[::2], fused[1::2], strict=True):
        assert len(pooled) == paths
        assert any(path is z for path in pooled) == overrides.get("identity", True)


def influence(layer, x):
    """Whether each output element depends on each element of x: x's shape twice, no batch."""
    gate = torch.ones_like(x)
    return torch.autograd.functional.jacobian(lambda v: layer(v, gate), x)[0, :, :, :, 0] != 0


def test_eq_13_scans_channels_from_first_to_last():
    torch.manual_seed(0)
    reach = influence(ChannelScan(4), torch.randn(1, 6, 2, 3))
    earlier = torch.ones(6, 6).tril().bool()
    assert torch.equal(reach[:, 1, 1, :, 1, 1], earlier)
    assert torch.equal(reach.any(dim=(1, 2, 4, 5)), earlier)


def test_eq_9_scans_pixels_in_row_order():
    torch.manual_seed(0)
    reach = influence(PixelScan(3, 1, 4), torch.randn(1, 3, 2, 3)).any(dim=(0, 3))
    assert torch.equal(reach.view(6, 6), torch.ones(6, 6).tril().bool())


def test_released_convolution_is_causal_along_the_raster():
    conv, x = RasterConv(3), torch.randn(2, 3, 4, 5)
    padded = F.pad(x.flatten(2), (3, 0))
    expected = F.conv1d(padded, conv.weight[:, :, 0], conv.bias, groups=3)
    assert torch.allclose(conv(x).flatten(2), expected, atol=1e-6)


def test_transposed_attention_matches_its_definition():
    layer, x = TransposedAttention(6, 2), torch.randn(2, 6, 3, 5)
    q, k, v = layer.qkv(x).reshape(2, 3, 2, 3, 15).unbind(1)
    q, k = (F.normalize(t, dim=-1) for t in (q, k))
    expected = layer.out(((q @ k.mT).softmax(-1) @ v).reshape(x.shape))
    assert torch.allclose(layer(x), expected, atol=1e-6)


@given(width=st.integers(1, 12), shares=st.lists(st.floats(0, 1), min_size=1, max_size=3))
def test_the_fusion_can_hold_any_weights_of_eq_6(width, shares):
    torch.manual_seed(0)
    fusion = ConvFusion(width, shares).double()
    paths = list(torch.randn(len(shares), 2, width, 4, 5).double())
    pooled = torch.cat(paths, 1)
    expected = fusion.second(fusion.first(pooled)) + fusion.direct(pooled)
    fusion.convert_plain_weights()
    assert torch.allclose(fusion(paths), expected, atol=1e-12)


def test_a_step_of_adam_moves_the_fusions_gain_alike_at_every_width():
    def moved(width, rate=1e-4):
        fusion, paths = ConvFusion(width, [1 / 3] * 3), [torch.ones(1, width, 1, 1)] * 3
        before = fusion(paths).mean()
        before.backward()
        torch.optim.Adam(fusion.direct.parameters(), rate).step()
        return (before - fusion(paths).mean()).item() / rate

    assert moved(384) == pytest.approx(moved(48), rel=0.01)


def test_the_fusion_carries_its_inputs_in_float32_under_autocast():
    fusion, x = ConvFusion(4, [0.5, 0.5]), torch.randn(1, 4, 3, 3)
    for layer in (fusion.direct, fusion.second):
        torch.nn.init.zeros_(layer.weight)
    with torch.autocast("cpu", torch.bfloat16):
        assert torch.equal(fusion([x, x]), x)


@given(height=st.integers(1, 9), width=st.integers(1, 9), factor=st.integers(1, 5))
def test_enlargement_is_pytorchs_bicubic(height, width, factor):
    x = torch.randn(2, 3, height, width, dtype=torch.float64)
    assert torch.allclose(enlarge(x, factor), F.interpolate(x, scale_factor=factor, mode="bicubic"))


@pytest.mark.parametrize(
    ("size", "batches"),
    [((8, 12), [12]), ((9, 14), [12, 4, 6, 2]), ((3, 8), [4]), ((3, 2), [2])],
)
def test_tiles_are_denoised_alone_but_share_a_batch(size, batches):
    model, seen = small(mixer="vit", tile=4, dose_conditioned=True), []
    torch.nn.init.normal_(model.encoder[0][0].dose_gain)
    x, dose = torch.randn(2, 1, *size), torch.tensor([0.1, 0.3])
    strips = [torch.cat([model(t, dose) for t in s.split(4, 3)], 3) for s in x.split(4, 2)]
    model.stem.register_forward_pre_hook(lambda _, args: seen.append(len(args[0])))
    assert torch.allclose(model(x, dose), torch.cat(strips, 2), atol=1e-4)
    assert seen == batches


def test_downsampling_drops_fine_detail():
    x = torch.randn(1, 1, 8, 16)
    stripes = torch.tensor([1.0, -1.0]).repeat(8)
    halved = small(mixer="vit", downsample=2)
    assert torch.allclose(halved(x + stripes), halved(x), atol=1e-4)


@pytest.mark.parametrize("size", [(481, 321), (1, 1), (17, 5)])
@pytest.mark.parametrize(
    ("name", "overrides"),
    [
        ("denomamba", {}),
        ("denomamba", {"mixer": "vit", "downsample": 2, "token": 8}),
        ("denomamba", {"mixer": "vit", "tile": 128, "token": 8}),
        ("denomamba", {"mixer": "efficient"}),
        ("denomamba_released", {}),
    ],
)
def test_any_image_size(name, overrides, size):
    with torch.no_grad():
        y = small(name, **overrides)(torch.randn(1, 1, *size))
    assert y.shape == (1, 1, *size)
    assert y.isfinite().all()


def gradients(model, x):
    return torch.cat(
        [
            g.flatten()
            for g in torch.autograd.grad(model(x).square().mean(), list(model.parameters()))
        ]
    )


@pytest.mark.parametrize("name", ["denomamba", "denomamba_released"])
def test_fast_kernels_and_checkpointing_change_no_gradient(name):
    x = torch.randn(2, 1, 10, 12)
    with use_backend("reference"):
        expected = gradients(small(name).double(), x.double()).float()
    for model in (small(name), small(name, checkpoint=True)):
        assert (gradients(model, x) - expected).abs().max() < 1e-4 * expected.abs().max()


def test_dose_conditioning_needs_and_uses_the_dose():
    model, x = small(dose_conditioned=True), torch.randn(1, 1, 8, 8)
    with pytest.raises(QuietscanError, match="dose"):
        model(x)
    torch.nn.init.normal_(model.encoder[0][0].dose_gain)
    assert not torch.allclose(model(x, torch.tensor([0.1])), model(x, torch.tensor([0.25])))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["denomamba", "denomamba_released"])
def test_paper_size_takes_a_training_step(name):
    model = build_model(name)
    optimiser, x = torch.optim.Adam(model.parameters(), 1e-6), torch.randn(1, 1, 16, 16)
    before = model(x).abs().mean()
    before.backward()
    optimiser.step()
    assert model(x).abs().mean() < before


def test_mistakes_name_the_nearest_choice():
    with pytest.raises(QuietscanError, match="did you mean 'denomamba'"):
        build_model("DenoMamba")
    with pytest.raises(QuietscanError, match="'widht': did you mean 'width'"):
        build_model("denomamba", widht=8)
    with pytest.raises(QuietscanError, match="did you mean 'vit'"):
        build_model("denomamba", mixer="ViT ")
