"""A tiny form of each network that trains as one replayed graph, and a call of it."""

import torch

from quietscan import build_model

HOURGLASS = {"width": 4, "encoder": [1, 1], "decoder": [1, 1]}
GROUPS = {"width": 4, "groups": 1, "depth": 2, "state": 2}
CT = {
    "denomamba": ("denomamba", HOURGLASS | {"state": 2, "dose_conditioned": True}),
    "vit-down": ("denomamba", HOURGLASS | {"mixer": "vit", "downsample": 2}),
    "vit-patch": ("denomamba", HOURGLASS | {"mixer": "vit", "tile": 8}),
    "vit-efficient": ("denomamba", HOURGLASS | {"mixer": "efficient", "cfm": False}),
    "released": ("denomamba_released", HOURGLASS | {"state": 2}),
    "redcnn": ("redcnn", {"width": 2}),
    "n2n": ("n2n", {"width": 2, "levels": 2}),
    "edcnn": ("edcnn", {"width": 2, "blocks": 2}),
    "wgan": ("wgan", {"width": 2, "layers": 3}),
    "dugan": ("dugan", {"width": 2, "layers": 2}),
    "uformer": ("uformer", {"width": 4, "depths": [1, 1, 2], "window": 4}),
    "litformer": ("litformer", {"width": 4, "levels": 1}),
    "vimednet": ("vimednet", {"width": 4, "levels": 0, "depth": 1, "state": 2}),
}
PHOTOS = {
    "dncnn": ("dncnn", {"width": 2, "layers": 2}),
    "drunet": ("drunet", {"width": 4, "levels": 1, "depth": 1}),
    "scunet": ("scunet", {"width": 4, "levels": 1, "depth": 2, "window": 4}),
    "restormer": ("restormer", HOURGLASS),
    "mambair": ("mambair", GROUPS),
    "ossmdnet": ("ossmdnet", GROUPS),
}
NETWORKS = CT | PHOTOS


def network_and_inputs(name, device):
    model, arguments = NETWORKS[name]
    torch.manual_seed(0)
    network = build_model(model, **arguments).to(device, memory_format=torch.channels_last)
    x = torch.rand(2, 1 if name in CT else 3, 15, 16, device=device)
    told = [torch.full((2,), 0.25, device=device)] if getattr(network, "takes", None) else []
    return network, (x.contiguous(memory_format=torch.channels_last), *told)
