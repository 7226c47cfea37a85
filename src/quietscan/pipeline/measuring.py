"""Measuring one row of a comparison: any kind of method, on the same image and phantom scans."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import torch

from quietscan.data.batch import as_tensor, context_of
from quietscan.data.layout import Layout
from quietscan.evaluation.exchange import Outputs
from quietscan.evaluation.measures import Measures, first_pairs, seconds_of
from quietscan.evaluation.networks import run_network
from quietscan.evaluation.quality.detection import detectability
from quietscan.evaluation.quality.measure import measure, stored
from quietscan.evaluation.quality.methods import assess, denoisers
from quietscan.evaluation.quality.schema import Measured
from quietscan.evaluation.tiling import WHOLE_UP_TO
from quietscan.models.context import Context
from quietscan.models.outside.onnx_network import OnnxNetwork
from quietscan.models.outside.size import operations_of
from quietscan.models.weights import Denoiser, load_model
from quietscan.ops.compute import Compute
from quietscan.pipeline import outside, params
from quietscan.pipeline.comparisons import find_method
from quietscan.pipeline.phantoms import SCANS, Phantom, phantom_for
from quietscan.pipeline.provenance import processor


def _d_prime(found: Measured) -> list[float]:
    return stored(detectability(found.signal, found.signal_variance))


def _of_outputs(outputs: Outputs, phantom: Phantom) -> Measured:
    scans = phantom.scans()
    plain, filled = (
        np.array([outputs.read(phantom.names[i, f], scans.scan(i, f)[0]) for i in range(SCANS)])
        for f in (False, True)
    )
    return measure(plain, filled, phantom.protocol.pixel_mm)


def _operations(
    model: Denoiser, image: np.ndarray, context: Context, device: torch.device
) -> int | None:
    told = context.moved(lambda tensor: tensor.to(device))
    return operations_of(
        model.to(device), as_tensor(image[None]).to(device), told.dose, told.projections
    )


def measure_method(layout: Layout, key: str, sets: Sequence[str], compute: Compute) -> Measures:
    """`key` is the method's entry in params.yaml."""
    section, entry = find_method(key)
    name, pairs = entry["name"], first_pairs(layout, sets, entry["score"], entry.get("sigma"))
    image, phantom = np.array(pairs.pair(0)[0], np.float32), phantom_for(layout, pairs)
    context, device = context_of(pairs, [0]), compute.device
    if image.shape[0] * image.shape[1] > WHOLE_UP_TO and not context.projections:
        side = math.isqrt(WHOLE_UP_TO)  # a larger image goes through in tiles
        image = image[:side, :side]
    on_cpu = f"{processor()} (threads: {torch.get_num_threads()})"
    named = compute.facts().get("device", on_cpu)
    found = Measures(height=image.shape[0], width=image.shape[1], device=named)
    model = load_model(layout.weights(name)) if section == "runs" else None
    if section != "outside":
        by_seed = dict(denoisers(layout, name, device))
    elif isinstance(opened := outside.open_method(layout, name), Outputs):
        found.d_prime = [_d_prime(_of_outputs(opened, phantom))] if phantom else []
        return found
    else:
        model = opened.to(device)
        by_seed = {params.read("seed", int): partial(run_network, model, device=device)}
    if entry.get("model") != "input":
        work = partial(by_seed[min(by_seed)], image, context)
        # Filters and ONNX models run on the processor at every scale.
        if not model or isinstance(model.network, OnnxNetwork):
            found.device = on_cpu
        found.seconds = float(f"{seconds_of(work):.3g}")
    if phantom:
        scans = phantom.scans()
        found.d_prime = [_d_prime(assess(name, own, scans, seed)) for seed, own in by_seed.items()]
    found.operations = _operations(model, image, context, device) if model else None
    return found
