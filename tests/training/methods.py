"""Every method at a tiny size, with data of its kind."""

import numpy as np

from quietscan.data.photo_stack import PhotoStack
from quietscan.data.stack import Item
from quietscan.training.objectives.perceptual_files import download
from tests.pairs import make_pairs, row
from tests.training.small import trainer

HOURGLASS = {"width": 4, "encoder": [1, 1], "decoder": [1, 1]}
MAMBA = HOURGLASS | {"state": 2}
DIFFUSION = {"width": 8, "multipliers": [1, 1], "blocks": 1, "attention_levels": 1, "heads": 1}
CT = {
    "redcnn": {"width": 2},
    "n2n": {"width": 4, "levels": 1},
    "edcnn": {"width": 4, "edges": 4, "blocks": 1},
    "wgan": {"width": 4, "layers": 3},
    "dugan": {"width": 4, "layers": 2},
    "iddpm": DIFFUSION | {"sampling_steps": 2},
    "uformer": {"width": 4, "depths": [1, 2, 1], "window": 4, "expand": 2},
    "litformer": {"width": 4, "levels": 1},
    "vimednet": {"width": 8, "levels": 1, "depth": 1, "state": 2, "expand": 1},
    "denomamba": MAMBA,
    "denomamba conditioned, recomputing": MAMBA | {"dose_conditioned": True, "checkpoint": True},
    "denomamba vit-down": MAMBA | {"mixer": "vit", "downsample": 2},
    "denomamba vit-patch": MAMBA | {"mixer": "vit", "tile": 8},
    "denomamba vit-efficient": MAMBA | {"mixer": "efficient"},
    "denomamba_released": MAMBA,
}
PHOTOS = {
    "dncnn": {"width": 4, "layers": 3},
    "drunet": {"width": 4, "levels": 1, "depth": 1},
    "scunet": {"width": 4, "levels": 1, "depth": 2, "window": 4},
    "restormer": HOURGLASS,
    "mambair": {"width": 6, "groups": 1, "depth": 2, "state": 2, "drop_path": 0.5},
    "ossmdnet": {"width": 4, "groups": 1, "depth": 1, "state": 2},
}
METHODS = CT | PHOTOS


def method_trainer(name, folder, device="cpu", **changes):
    model, objective, sigma = name.split()[0], {}, None
    if name in PHOTOS:
        sigma, photo = 25, np.random.default_rng(0).integers(0, 256, (24, 24, 3), np.uint8)
        item = Item(**{key: getattr(row(), key) for key in Item.model_fields})
        PhotoStack.write(folder / "photos", ["full"], [(item, [photo])])
        pairs = PhotoStack(folder / "photos", sigma)
    else:
        pairs = make_pairs(folder / "ct", [row(index=i, dose=(i + 1) / 10) for i in range(3)])
    if model == "wgan":
        download(None, folder / "vgg")
        objective = {"perceptual": str(folder / "vgg"), "width": 2, "tile": 32, "critic_steps": 2}
    if model == "dugan":
        objective = {"width": 2, "levels": 1, "cutmix_warmup": 6}
    given = {"model": model, "network": METHODS[name], "objective": objective, "sigma": sigma}
    quick = {"batch": 2, "validation_images": 2, "curve_points": 1}
    return trainer(pairs, device, **given | quick | changes)
