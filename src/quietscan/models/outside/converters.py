"""The authors' weights in our networks. Key names and shapes are those of their public code."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import nn

from quietscan.errors import QuietscanError
from quietscan.models.outside.checkpoints import Checkpoint
from quietscan.models.registry import build_model

Layers = Any  # a module of ours, whose parts a type checker cannot follow
Converted = tuple[nn.Module, dict[str, Any], int]  # the network, its arguments and its colours
ONE_BY_ONE = (1, 1)
BATCH_NORM_EPSILON = 1e-4  # of DnCNN's authors


def _built(model: str, arguments: dict[str, Any]) -> Layers:
    return build_model(model, **arguments).requires_grad_(False)


def _colours(file: Checkpoint, stem: str, noise_maps: int = 0) -> int:
    """The authors also released networks for grey images, which differ in their two end layers."""
    if (colours := file.length(f"{stem}.weight", 1) - noise_maps) not in (1, 3):
        raise QuietscanError(f"its key {stem}.weight is for {colours} colours, not for 1 or 3")
    return colours


def _end(file: Checkpoint, name: str, like: nn.Conv2d, inputs: int = 0, outputs: int = 0) -> Layers:
    """Their first or last layer, which is like ours but for its `inputs` or `outputs`."""
    channels = inputs or like.in_channels, outputs or like.out_channels
    layer = nn.Conv2d(*channels, 3, padding=1, bias=like.bias is not None).requires_grad_(False)
    file.fill(name, layer)
    return layer


def _fold_batch_norm(file: Checkpoint, name: str, layer: Layers) -> None:
    keys = ("weight", "bias", "running_mean", "running_var")
    gain, shift, mean, variance = (file.take(f"{name}.{key}", layer.bias.shape) for key in keys)
    file.taken.add(f"{name}.num_batches_tracked")  # older files have none
    gain = gain / (variance + BATCH_NORM_EPSILON).sqrt()
    layer.weight.mul_(gain.view(-1, 1, 1, 1))
    layer.bias.copy_((layer.bias - mean) * gain + shift)


def dncnn(file: Checkpoint) -> Converted:
    norms = file.count("model.*.running_var")
    layers, colours = file.count("model.*.") - norms, _colours(file, "model.0")
    arguments = {"width": file.length("model.0.weight", 0), "layers": layers}
    network, place = _built("dncnn", arguments), 2
    network.body[0] = _end(file, "model.0", network.body[0], inputs=colours)
    for layer in network.body[1:]:
        file.fill(f"model.{place}", layer)
        if norms:
            _fold_batch_norm(file, f"model.{place + 1}", layer)
        place += 3 if norms else 2
    network.head = _end(file, f"model.{place}", network.head, outputs=colours)
    return network, arguments, colours


def _residual_unet(
    file: Checkpoint, unet: Layers, block: Callable[[Checkpoint, str, Layers], None]
) -> None:
    names = ("down1", "down2", "down3", "body", "up3", "up2", "up1")
    for name, stage in zip(names, (*unet.encoder, unet.bottom, *unet.decoder), strict=True):
        for place, layer in enumerate(stage):
            resamples = isinstance(layer, nn.Conv2d | nn.ConvTranspose2d)
            (Checkpoint.fill if resamples else block)(file, f"m_{name}.{place}", layer)


def _residual(file: Checkpoint, name: str, block: Layers) -> None:
    file.fill(f"{name}.0", block.first)
    file.fill(f"{name}.2", block.second)


def drunet(file: Checkpoint) -> Converted:
    arguments = {"width": file.length("m_head.weight", 0), "depth": file.count("m_body.*.")}
    network, colours = _built("drunet", arguments), _colours(file, "m_head", noise_maps=1)
    unet = network.unet
    unet.stem = _end(file, "m_head", unet.stem, inputs=colours + 1)
    _residual_unet(file, unet, lambda file, name, block: _residual(file, f"{name}.res", block))
    unet.head = _end(file, "m_tail", unet.head, outputs=colours)
    return network, arguments, colours


def _swin_conv(file: Checkpoint, name: str, block: Layers) -> None:
    file.fill(f"{name}.conv1_1", block.split, kernel=ONE_BY_ONE)
    file.fill(f"{name}.conv1_2", block.merge, kernel=ONE_BY_ONE)
    _residual(file, f"{name}.conv_block", block.conv)
    swin, attention = block.swin, block.swin.attention
    for key, layer in {
        "ln1": swin.norm,
        "msa.embedding_layer": attention.qkv,
        "msa.linear": attention.out,
        "ln2": swin.mlp[0],
        "mlp.0": swin.mlp[1],
        "mlp.2": swin.mlp[3],
    }.items():
        file.fill(f"{name}.trans_block.{key}", layer)
    span = 2 * attention.window - 1
    key = f"{name}.trans_block.msa.relative_position_params"
    attention.position.weight.copy_(file.take(key, (attention.heads, span, span)).flatten(1).T)


def scunet(file: Checkpoint) -> Converted:
    arguments = {"width": file.length("m_head.0.weight", 0), "depth": file.count("m_body.*.")}
    network, colours = _built("scunet", arguments), _colours(file, "m_head.0")
    network.stem = _end(file, "m_head.0", network.stem, inputs=colours)
    _residual_unet(file, network, _swin_conv)
    network.head = _end(file, "m_tail.0", network.head, outputs=colours)
    return network, arguments, colours


def _hourglass(
    file: Checkpoint, model: str, block: Callable[[Checkpoint, str, Layers], None]
) -> Converted:
    """Restormer's frame, which DenoMamba's authors kept, with its names."""
    down = ["encoder_level1", "encoder_level2", "encoder_level3", "latent"]
    up = ["decoder_level3", "decoder_level2", "decoder_level1", "refinement"]
    depths = [file.count(f"{name}.*.") for name in down]
    arguments = {
        "width": file.length("patch_embed.proj.weight", 0),
        "encoder": depths,
        "decoder": [*depths[2::-1], file.count("refinement.*.")],
    }
    network, colours = _built(model, arguments), _colours(file, "patch_embed.proj")
    network.stem = _end(file, "patch_embed.proj", network.stem, inputs=colours)
    for name, stage in zip(down + up, (*network.encoder, *network.decoder), strict=True):
        for place, layer in enumerate(stage):
            block(file, f"{name}.{place}", layer)
    for level in (1, 2, 3):
        file.fill(f"down{level}_{level + 1}.body", network.down[level - 1])
        file.fill(f"up{level + 1}_{level}.body", network.up[3 - level])
    for level in (3, 2):
        file.fill(f"reduce_chan_level{level}", network.halve[3 - level], kernel=ONE_BY_ONE)
    network.head = _end(file, "output", network.head, outputs=colours)
    return network, arguments, colours


def _gated(file: Checkpoint, name: str, norm: str, layer: Layers) -> None:
    file.fill(f"{name}.{norm}.body", layer.norm)
    file.fill(f"{name}.ffn.project_in", layer.gate[0], layer.value[0], kernel=ONE_BY_ONE)
    file.fill(f"{name}.ffn.dwconv", layer.gate[1], layer.value[1])
    file.fill(f"{name}.ffn.project_out", layer.out, kernel=ONE_BY_ONE)


def _transformer(file: Checkpoint, name: str, block: Layers) -> None:
    norm, attention = block.attend
    file.fill(f"{name}.norm1.body", norm)
    attention.temperature.copy_(file.take(f"{name}.attn.temperature", attention.temperature.shape))
    file.fill(f"{name}.attn.qkv", attention.qkv[0], kernel=ONE_BY_ONE)
    file.fill(f"{name}.attn.qkv_dwconv", attention.qkv[1])
    file.fill(f"{name}.attn.project_out", attention.out, kernel=ONE_BY_ONE)
    _gated(file, name, "norm2", block.feed)


def restormer(file: Checkpoint) -> Converted:
    return _hourglass(file, "restormer", _transformer)


def _copy(file: Checkpoint, name: str, parameters: Iterable[tuple[str, Layers]]) -> None:
    for key, parameter in parameters:
        parameter.copy_(file.take(f"{name}.{key}", parameter.shape))


def _mamba(file: Checkpoint, name: str, layer: Layers) -> None:
    file.fill(f"{name}.norm", layer.norm)
    name, (scan,) = f"{name}.mamba", layer.scans
    file.fill(f"{name}.in_proj", layer.embed, layer.gate)
    _copy(file, f"{name}.conv1d", [("weight", layer.conv.weight[:, 0]), ("bias", layer.conv.bias)])
    file.fill(f"{name}.x_proj", scan.x_proj)
    file.fill(f"{name}.dt_proj", scan.dt_proj)
    _copy(file, name, [("dt_proj.bias", scan.dt_bias), ("A_log", scan.A_log), ("D", scan.D)])
    file.fill(f"{name}.out_proj", layer.out)


def _fuse_ssm(file: Checkpoint, name: str, block: Layers) -> None:
    paths = (("norm1", "mamba_normal", block.spatial), ("norm2", "mamba_trp", block.channel[0]))
    for norm, mamba, layers in paths:
        file.fill(f"{name}.{norm}.body", layers[0])
        _mamba(file, f"{name}.{mamba}", layers[1])
    _gated(file, name, "norm3", block.channel[1])
    fusion = block.cfm
    file.fill(f"{name}.cc.skip.0", fusion.direct, kernel=ONE_BY_ONE)
    file.fill(f"{name}.cc.block.0", fusion.first)
    file.fill(f"{name}.cc.block.1", fusion.second)
    fusion.convert_plain_weights()
    file.take(f"{name}.project_out.weight", (*fusion.direct.weight.shape, 1, 1))  # never called


def denomamba_released(file: Checkpoint) -> Converted:
    return _hourglass(file, "denomamba_released", _fuse_ssm)


def _cross_scan(file: Checkpoint, name: str, scan: Layers) -> None:
    def take(key: str, parameter: torch.Tensor, stacked: bool) -> None:
        directions = parameter.unflatten(0, (4, -1))
        theirs = file.take(f"{name}.{key}", directions.shape if stacked else parameter.shape)
        # Theirs run along rows, down columns, and then back each way; ours turn back at once.
        directions.copy_(theirs.reshape(directions.shape)[[0, 2, 1, 3]])

    take("x_proj_weight", scan.x_proj.weight, stacked=True)
    take("dt_projs_weight", scan.dt_weight, stacked=True)
    take("dt_projs_bias", scan.dt_bias, stacked=True)
    take("A_logs", scan.A_log, stacked=False)
    take("Ds", scan.D, stacked=False)


def _state_space_block(file: Checkpoint, name: str, block: Layers) -> None:
    (first_norm, mixer, _), (second_norm, local, attention) = (half.branch for half in block)
    _copy(file, name, [("skip_scale", block[0].scale), ("skip_scale2", block[1].scale)])
    file.fill(f"{name}.self_attention.in_proj", mixer.embed, mixer.gate)
    _cross_scan(file, f"{name}.self_attention", mixer.scan)
    for key, layer in {
        "ln_1": first_norm,
        "self_attention.conv2d": mixer.conv,
        "self_attention.out_norm": mixer.norm,
        "self_attention.out_proj": mixer.out,
        "ln_2": second_norm,
        "conv_blk.cab": local,
    }.items():
        file.fill(f"{name}.{key}", layer)
    file.fill(f"{name}.conv_blk.cab.3.attention.1", attention.gate[0], kernel=ONE_BY_ONE)
    file.fill(f"{name}.conv_blk.cab.3.attention.3", attention.gate[2], kernel=ONE_BY_ONE)


def mambair(file: Checkpoint) -> Converted:
    blocks, width = "layers.0.residual_group.blocks", file.length("conv_first.weight", 0)
    inner = file.length(f"{blocks}.0.self_attention.conv2d.weight", 0)
    arguments = {
        "width": width,
        "groups": file.count("layers.*."),
        "depth": file.count(f"{blocks}.*."),
        "state": file.length(f"{blocks}.0.self_attention.A_logs", 1),
        "expand": -(-1000 * inner // width) / 1000,  # rounded up, as the network rounds down
    }
    network = _built("mambair", arguments)
    for key, layer in {
        "conv_first": network.stem,
        "patch_embed.norm": network.first_norm,
        "norm": network.last_norm,
        "conv_after_body": network.fuse,
        "conv_last": network.head,
    }.items():
        file.fill(key, layer)
    for number, group in enumerate(network.groups):
        for place, block in enumerate(group.blocks):
            _state_space_block(file, f"layers.{number}.residual_group.blocks.{place}", block)
        file.fill(f"layers.{number}.conv", group.conv)
    return network, arguments, 3
