"""The parameters and multiply-accumulates of an ONNX model."""

import math
from typing import Any

import numpy as np
import torch

from quietscan.models.outside.onnx_files import (
    PARAMETERS,
    constants,
    graphs,
    metadata,
    start_session,
)
from quietscan.models.outside.onnx_network import TRIAL_VALUE, OnnxNetwork

PRODUCTS = {"Conv", "ConvTranspose", "Gemm", "MatMul", "Einsum", "Attention"}
UNCOUNTED = {
    *("RNN", "GRU", "LSTM", "DeformConv", "ConvInteger", "MatMulInteger"),
    *("QLinearConv", "QLinearMatMul"),
}
WITHOUT_WEIGHTS = {"Resize", "Upsample", "Pad", "Clip"}  # their stored inputs are settings


def onnx_parameters(network: OnnxNetwork) -> int:
    """The stored floating-point arrays. Exporting folds some, so our files record the count."""
    from onnx import TensorProto

    if recorded := metadata(network.model).get(PARAMETERS):
        return int(recorded)
    nodes = (node for graph in graphs(network.model.graph) for node in graph.node)
    read = {name for node in nodes if node.op_type not in WITHOUT_WEIGHTS for name in node.input}
    # Whole numbers are shapes and indices, but for the bytes of quantised weights.
    others = (TensorProto.INT32, TensorProto.INT64, TensorProto.BOOL)
    return sum(
        math.prod(tensor.dims)
        for name, tensor in constants(network.model).items()
        if name in read and tensor.dims and tensor.data_type not in others
    )


def _operations(node: Any, shapes: dict[str, list[int]]) -> int | None:
    inputs, output = [shapes[name] for name in node.input if name], shapes[node.output[0]]
    match node.op_type, inputs:
        case "Conv", [_, weight, *_]:
            return math.prod(output) * math.prod(weight[1:])
        case "ConvTranspose", [image, weight, *_]:
            return math.prod(image) * math.prod(weight[1:])
        case "Gemm", [first, *_]:
            return math.prod(first) * output[1]
        case "MatMul", [first, _]:
            return math.prod(output) * first[-1]
        case "Attention", [query, key, *_]:
            return (math.prod(query) + math.prod(output)) * key[-2]
        case "Einsum", [_]:
            return 0
        case "Einsum", [first, second] if b"." not in node.attribute[0].s:
            letters = filter(str.isalpha, node.attribute[0].s.decode())
            return math.prod(dict(zip(letters, first + second, strict=False)).values())
    return None


def onnx_operations(network: OnnxNetwork, size: tuple[int, ...]) -> int | None:
    """For one image, over all its tiles. None if the model has products that we cannot count.

    The shapes come from a run, since inference loses them at the first padding that is computed.
    """
    from onnx import TensorProto, helper, inliner

    model = inliner.inline_local_functions(network.model)
    for depth, graph in enumerate(graphs(model.graph)):
        for node in graph.node:
            foreign = node.domain not in ("", "ai.onnx")
            if foreign or node.op_type in UNCOUNTED or (depth and node.op_type in PRODUCTS):
                return None
    products = [node for node in model.graph.node if node.op_type in PRODUCTS]
    names = sorted({name for node in products for name in (*node.input, node.output[0]) if name})
    for name in names:
        model.graph.node.append(helper.make_node("Shape", [name], [f"shape of {name}"]))
        model.graph.output.append(
            helper.make_tensor_value_info(f"shape of {name}", TensorProto.INT64, None)
        )
    down, across = network.tiling(size)
    tile = np.zeros((network.inputs.colours, down[0][0].stop, across[0][0].stop))
    session = start_session(model, network.path.parent, torch.get_num_threads())
    _, *found = session.run(None, network.inputs.feed(tile, TRIAL_VALUE))
    shapes = {name: shape.tolist() for name, shape in zip(names, found, strict=True)}
    total = 0
    for node in products:
        if (count := _operations(node, shapes)) is None:
            return None
        total += count
    return total * len(down) * len(across) // (network.inputs.image.shape[0] or 1)
