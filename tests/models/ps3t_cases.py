"""Small networks and batches for the tests of the PS³T study."""

import torch

from quietscan.data.batch import Batch
from quietscan.models.context import Context
from quietscan.models.registry import build_model
from quietscan.physics.geometry import Geometry
from quietscan.physics.projections import Projections

SMALL = {
    "ps3t": {"width": 8, "heads": 2, "rays": 2, "window": 4, "expand": 2, "patch": 2}
    | {"image_width": 8, "image_depth": 2, "image_heads": 1, "image_window": 4},
    "drl": {"width": 4},
    "gedformer": {"width": 8, "depth": 2, "heads": 2, "window": 4, "patch": 2},
    "sadiff": {"width": 8, "multipliers": [1, 1], "blocks": 1, "attention_levels": 0, "heads": 1}
    | {"sinogram_width": 4, "sinogram_layers": 2, "sampling_steps": 2}
    | {"predicts": "velocity", "difference_scale": 1.0},
}
PIXEL_MM = 20.0


def small(name, **changes):
    torch.manual_seed(0)
    return build_model(name, **SMALL[name] | changes)


@torch.no_grad()
def shaken(network, by=0.1):
    """As if trained: no layer is silent, so gradients reach them all."""
    generator = torch.Generator().manual_seed(1)
    for parameter in network.parameters():
        parameter += by * torch.randn(parameter.shape, generator=generator)
    return network


def disc_batch(views=24, detectors=21, deepest=5.0, device="cpu"):
    """Two scans of a centred disc, whose central ray has the line integral `deepest`."""
    geometry = Geometry(size=14, views=views, detectors=detectors, pitch_mm=760 / detectors)
    chords = (1 - torch.linspace(-1.6, 1.6, detectors) ** 2).clamp_min(0).sqrt()
    full = (deepest * chords).expand(2, 1, views, -1).contiguous()
    noise = torch.randn(full.shape, generator=torch.Generator().manual_seed(2))
    low, full = (full + 0.05 * noise).to(device), full.to(device)
    projections = Projections(low, geometry, (PIXEL_MM, PIXEL_MM))
    noisy, clean = (projections.reconstruct(s).clamp_min(-1024) / 500 for s in (low, full))
    return Batch(noisy, clean, Context(projections=projections), full)
