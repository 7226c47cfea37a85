"""Our own networks as ONNX files."""

import copy
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from torch import Tensor

from quietscan.errors import QuietscanError
from quietscan.models.blocks.diffusion import GuidedDiffusion
from quietscan.models.outside.onnx_denoiser import load_onnx
from quietscan.models.outside.onnx_files import CARD, PARAMETERS, graphs, is_onnx
from quietscan.models.outside.size import parameters_of, skipped_scans
from quietscan.models.weights import Denoiser

OPSET = 18
# The traced sides are odd and large, so that no padding is empty and no map is one pixel wide.
TRACED, CHECKED = (131, 149), ((64, 128), (45, 38))
TOLERANCE = 1e-3  # of the network's correction: 0.01 dB
DOSE = torch.tensor([0.25])


def _image(model: Denoiser, size: tuple[int, int]) -> Tensor:
    """A noisy slope, from air to bone or from black to white."""
    colours, low, high = (1, -1000, 1000) if model.card.units == "HU" else (3, 0, 255)
    noise = torch.randn((1, colours, *size), generator=torch.Generator().manual_seed(0))
    return torch.linspace(low, high, size[1]) + 25 * noise


def _obstacle(model: Denoiser) -> str | None:
    if getattr(model.network, "takes", None) == "projections":
        return "it works on a scan's projections, and ONNX has no back-projection"
    if isinstance(model.network, GuidedDiffusion):
        return "it samples its result from seeded noise, in many steps"
    if getattr(model.network, "tile", None):
        return "the steps by which it cuts an image into tiles depend on the image's size"
    with skipped_scans() as scans:
        model(_image(model, CHECKED[0]), DOSE)
    return "ONNX has no operation for its selective scan" if scans else None


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter's remarks are on its own workings, and the check that follows is ours."""
    before = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)


def _nanmedian(x: Any) -> Any:
    """PyTorch's exporter lacks this, by which some networks measure an image's noise."""
    from onnxscript import opset18

    op: Any = opset18
    values = op.Reshape(x, op.Constant(value_ints=[-1]))
    values = op.Compress(values, op.Not(op.IsNaN(values)), axis=0)
    count = op.Shape(values)
    ordered, _ = op.TopK(values, count, largest=0)
    ordered = op.Concat(ordered, op.Constant(value_floats=[torch.nan]), axis=0)  # if there is none
    lower_middle = op.Div(
        op.Sub(op.Squeeze(count), op.Constant(value_int=1)), op.Constant(value_int=2)
    )
    return op.Gather(ordered, lower_middle)


def _traced(model: Denoiser) -> Any:
    """The `ModelProto` of the network, which sees the values that the card gives it."""
    takes, free = getattr(model.network, "takes", None), torch.export.Dim.DYNAMIC
    inputs = {"image": _image(model, TRACED) / model.card.scale} | ({takes: DOSE} if takes else {})
    try:
        with _quiet():
            program = torch.onnx.export(
                model.network,
                tuple(inputs.values()),
                input_names=list(inputs),
                output_names=["denoised"],
                dynamic_shapes=({2: free, 3: free}, None)[: len(inputs)],
                custom_translation_table={torch.ops.aten.nanmedian.default: _nanmedian},
                opset_version=OPSET,
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        reason = str(error.__cause__ or error).strip().splitlines()[0]
        raise QuietscanError(f"PyTorch's exporter says: {reason}") from error
    assert program is not None
    return program.model_proto


def _labelled(proto: Any, model: Denoiser) -> bytes:
    for graph in graphs(proto.graph):
        for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info):
            part.ClearField("metadata_props")  # stack traces, with the user's own paths
    proto.metadata_props.add(key=CARD, value=model.card.model_dump_json())
    proto.metadata_props.add(key=PARAMETERS, value=str(parameters_of(model)))
    return proto.SerializeToString()


def _check(model: Denoiser, path: Path) -> None:
    exported = load_onnx(path, None, None)
    for size in CHECKED:
        image = _image(model, size)
        expected = model(image, DOSE)
        error, correction = (
            (other - expected).square().mean().sqrt() for other in (exported(image, DOSE), image)
        )
        if not error <= TOLERANCE * correction + 1e-5 * model.card.scale:
            raise QuietscanError(
                f"at {size[0]} × {size[1]} pixels, the exported file differs from the network by "
                f"{error:.3g} {model.card.units}"
            )


@torch.no_grad()
def export_onnx(model: Denoiser, path: Path) -> None:
    """Write `path`, with the card in its metadata, if it agrees with the network at other sizes.

    Its input `image` is (1, channels, H, W) on the network's scale. A second one, (1,), is the
    `dose` as a fraction, or `sigma` on that scale.
    """
    if not is_onnx(path) or path.is_dir():
        raise QuietscanError(f"{path} must be a file whose name ends in .onnx")
    model = copy.deepcopy(model).cpu().eval()
    try:
        if obstacle := _obstacle(model):
            raise QuietscanError(obstacle)
        content = _labelled(_traced(model), model)
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".", dir=path.parent) as folder:
            (trial := Path(folder, path.name)).write_bytes(content)
            _check(model, trial)
            trial.replace(path)
    except QuietscanError as error:
        raise QuietscanError(f"{model.card.model} cannot be exported to ONNX: {error}") from error
