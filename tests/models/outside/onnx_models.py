"""Small ONNX files, written by hand as other people's exporters write them."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

node = helper.make_node
FREE = ("n", 1, "h", "w")


def write(path, nodes, shape=FREE, dtype=np.float32, told=None, outputs=("y",), **stored):
    """From `x`, and the inputs whose shapes `told` has, to `outputs`."""
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    shapes = {"x": shape} | (told or {})
    graph = helper.make_graph(
        nodes,
        "test",
        [helper.make_tensor_value_info(name, kind, own) for name, own in shapes.items()],
        [helper.make_tensor_value_info(name, kind, None) for name in outputs],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in stored.items()],
    )
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
    return path


def box(colours=1, dtype=np.float32):
    return np.full((colours, 1, 3, 3), 1 / 9, dtype)


def blur(path, shape=FREE, dtype=np.float32, channels_last=False, before=(), after=(), **stored):
    """The mean of 3×3 pixels, between nodes that are each (operation, further inputs)."""
    colours = shape[3 if channels_last else 1]
    steps = [
        *((step, {}) for step in before),
        (("Conv", "box"), {"pads": [1] * 4, "group": colours}),
    ]
    steps += [(step, {}) for step in after]
    if channels_last:
        there, back = ((("Transpose",), {"perm": p}) for p in ([0, 3, 1, 2], [0, 2, 3, 1]))
        steps = [there, *steps, back]
    names = ["x", *map(str, range(len(steps) - 1)), "y"]
    nodes = [
        node(operation, [names[k], *inputs], [names[k + 1]], **attributes)
        for k, ((operation, *inputs), attributes) in enumerate(steps)
    ]
    return write(path, nodes, shape, dtype, box=box(colours, dtype), **stored)


def with_data_file(path):
    """Moves the weights to a file beside `path`, and gives that."""
    data = path.with_name("weights.data")
    model = onnx.load(path)
    onnx.save(model, path, save_as_external_data=True, location=data.name, size_threshold=0)
    return data


def adding_sigma(path, colours, shape, name="sigma"):
    nodes = [node("Add", ["x", name], ["y"])]
    return write(path, nodes, ("n", colours, "h", "w"), told={name: shape})
