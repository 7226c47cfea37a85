"""Counts of parameters and multiply-accumulates, against counts by hand."""

import numpy as np
import pytest
import torch
from torch import nn

from quietscan.models.blocks.mamba import ChannelScan, PixelScan
from quietscan.models.blocks.windows import WindowAttention
from quietscan.models.outside.denoiser import OutsideDenoiser
from quietscan.models.outside.onnx_network import OnnxNetwork
from quietscan.models.outside.size import operations_of, parameters_of
from quietscan.models.weights import Card, Denoiser
from tests.models.outside.onnx_models import blur, node, with_data_file, write
from tests.models.ps3t_cases import SMALL, disc_batch
from tests.models.small_networks import CT, NETWORKS


def built(model, arguments, **card):
    return Denoiser(Card(model=model, arguments=arguments, **card)).eval()


class Calling(nn.Module):
    def __init__(self, layer, call):
        super().__init__()
        self.layer, self.call = layer, call

    def forward(self, x):
        self.call(self.layer, x)
        return x


def count(layer, call, *shape):
    model = OutsideDenoiser(Card(model="layer", arguments={}), Calling(layer, call)).eval()
    return operations_of(model, torch.zeros(shape))


def test_convolutions():
    model = built("dncnn", {"width": 4, "layers": 3}, units="RGB")
    weights = 9 * (3 * 4 + 4 * 4 + 4 * 3)
    assert parameters_of(model) == weights + 4 + 4 + 3
    assert operations_of(model, torch.zeros(2, 3, 5, 7)) == 2 * 35 * weights


def test_restormer_has_its_published_count_and_the_attention_that_this_leaves_out():
    side, blocks = 16, [(4, 0, 48, 1), (12, 1, 96, 2), (12, 2, 192, 4), (8, 3, 384, 8)]
    blocks += [(8, 0, 96, 1)]  # how many, their level, their channels and their heads
    attention = sum(2 * n * (side >> level) ** 2 * c**2 // heads for n, level, c, heads in blocks)
    ours = operations_of(built("restormer", {}, units="RGB"), torch.zeros(1, 3, side, side))
    assert (ours - attention) * (256 / side) ** 2 == pytest.approx(140.99e9, rel=1e-4)


def test_a_scan_takes_three_for_each_state_channel_and_step():
    def gated(layer, x):
        return layer(x, x)

    pixels, inner, rank, state = 35, 6, 2, 4
    products = inner * (rank + 2 * state) + rank * inner
    expected = pixels * (products + 3 * inner * state)
    assert count(PixelScan(inner, rank, state), gated, 1, inner, 5, 7) == expected
    expected = inner * (2 * state + 3 * pixels * state)
    assert count(ChannelScan(state), gated, 1, inner, 5, 7) == expected


def test_attention():
    tokens, width = 16, 6
    expected = tokens * 4 * width**2 + 2 * tokens**2 * width
    ours = WindowAttention(width, 2, 4, 0)
    assert count(ours, lambda layer, x: layer(x), 1, 4, 4, width) == expected
    pytorchs = nn.TransformerEncoderLayer(width, 2, 5, batch_first=True)
    feeding = 2 * tokens * width * 5
    assert count(pytorchs, lambda layer, x: layer(x[0]), 1, 1, tokens, width) == expected + feeding


def test_every_sampling_step_counts_and_a_prior_counts_once():
    batch = disc_batch()
    models = [built("sadiff", SMALL["sadiff"] | {"sampling_steps": n}) for n in (1, 1000)]
    before = torch.get_rng_state()
    one, all_ = (operations_of(m, batch.noisy, None, batch.context.projections) for m in models)
    assert torch.equal(torch.get_rng_state(), before)
    step = count(models[0].network.unet, lambda unet, x: unet(x, torch.zeros(2)), 2, 4, 14, 14)
    views, detectors = 24, 21
    layers = ((2 * 4, 4), (4 * 4, 2), (4 * 1, 0))  # pairs of channels, and the margin left
    prior = 2 * 9 * sum(pairs * (views + m) * (detectors + m) for pairs, m in layers)
    assert (one, all_) == (prior + step, prior + 1000 * step)


@pytest.mark.parametrize("name", NETWORKS)
def test_every_network_has_a_count_for_each_image(name):
    model, colours = built(*NETWORKS[name], sigma=25), 1 if name in CT else 3
    one, two = (
        operations_of(model, torch.zeros(n, colours, 24, 24), torch.ones(n)) for n in (1, 2)
    )
    assert two == 2 * one > 0


def onnx_counts(path, *size):
    model = OutsideDenoiser(Card(model="onnx", arguments={}), OnnxNetwork(path))
    return parameters_of(model), operations_of(model, torch.zeros(2, 1, *size))


def test_onnx_products(tmp_path):
    nodes = [
        node("Conv", ["x", "down", "bias"], ["a"], strides=[2, 2]),  # (1, 3, 4, 4)
        node("MatMul", ["a", "across"], ["b"]),  # (1, 3, 4, 5)
        node("Einsum", ["b", "back"], ["c"], equation="nchw,wv->nchv"),  # (1, 3, 4, 4)
        node("Reshape", ["c", "rows"], ["d"]),
        node("Gemm", ["d", "mix"], ["e"], transB=1),
        node("Reshape", ["e", "maps"], ["f"]),
        node("ConvTranspose", ["f", "up"], ["g"], strides=[2, 4]),
        node("Mul", ["g", "gain"], ["y"]),
    ]
    shapes = {"down": (3, 1, 2, 2), "bias": (3,), "across": (4, 5), "back": (5, 4)}
    shapes |= {"mix": (8, 16), "up": (3, 1, 2, 4), "gain": ()}
    stored = {name: np.ones(shape, np.float32) for name, shape in shapes.items()}
    path = write(
        tmp_path / "a.onnx", nodes, (1, 1, 8, 8), rows=[3, 16], maps=[1, 3, 4, 2], **stored
    )
    each = 16 * 12 + 12 * 20 + 12 * 20 + 3 * 128 + 8 * 24
    assert onnx_counts(path, 8, 8) == (12 + 3 + 20 + 20 + 128 + 24, 2 * each)
    assert onnx_counts(path, 8, 14)[1] == 2 * 2 * each  # in two tiles


def test_onnx_with_a_data_file_and_a_fixed_batch(tmp_path):
    with_data_file(path := blur(tmp_path / "a.onnx", (4, 1, "h", "w")))
    assert onnx_counts(path, 5, 7) == (9, 2 * 35 * 9)


def test_onnx_products_that_cannot_be_counted_give_none(tmp_path):
    nodes = [node("Einsum", ["x", "eye"], ["y"], equation="...w,wv->...v")]
    path = write(tmp_path / "a.onnx", nodes, (1, 1, 4, 4), eye=np.eye(4, dtype=np.float32))
    assert onnx_counts(path, 4, 4) == (16, None)
