"""Networks for the built-in denoiser, at equal cost: `python benchmarks/architectures.py SCANS`.

Each gets the recipe's data and loss, and about 50 s worth of steps. Its gain is on the validation
slices at quarter dose, with three quarters of the noise that it finds removed.
"""

# Measured with one seed. So short a trial favours small networks, and says nothing of the papers.
#
#     Network                       Steps  Gain, dB  CPU time a slice, s
#     QuietNet, widths 32, 64, 96   1,300  3.65      0.09                 (chosen)
#     QuietNet, widths 48, 96, 128  700    3.51      0.19
#     RED-CNN, width 16             1,100  3.55      0.14
#     DenoMamba, width 8            150    3.02      0.56

import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from denoiser import at_dose, gain
from ruamel.yaml import YAML

from quietscan.data.fresh_noise import FreshNoise, Mixture
from quietscan.data.listed_slices import find_slices
from quietscan.evaluation.user_scans import denoise_slice
from quietscan.models.weights import SHIPPED
from quietscan.ops.compute import keep_freed_memory
from quietscan.training.checkpoints import Checkpoint
from quietscan.training.objectives.relative import Relative
from quietscan.training.settings import Recipe
from quietscan.training.trainer import Trainer

MAMBA = {"width": 8, "encoder": [1, 1, 1, 2], "decoder": [1, 1, 1, 1], "token": 8}
CANDIDATES = [
    ("quietnet", {}, {"steps": 1300}),
    ("quietnet", {"widths": [48, 96, 128]}, {"steps": 700}),
    ("redcnn", {"width": 16}, {"steps": 1100, "learning_rate": 0.0015}),
    ("denomamba", MAMBA, {"steps": 150, "learning_rate": 0.015, "fan_in_power": 0.75}),
]


def main(scans: str) -> None:
    torch.set_num_threads(1)
    keep_freed_memory()
    plan = YAML(typ="safe").load(SHIPPED.with_name("recipe.yaml"))
    listing, training = SHIPPED.with_name("slices.csv"), plan["training"]
    pairs = FreshNoise(find_slices(listing, Path(scans), "train"), Mixture(**plan["mixture"]), 0)
    cases = [(one.hu, at_dose(one, 0.25)) for one in find_slices(listing, Path(scans), "val")]
    for model, network, own in CANDIDATES:
        short = {"warmup": own["steps"] // 20, "curve_points": 1, "validation_images": 8}
        schedule = training["schedule"] | short | own
        recipe = Recipe(**training | {"model": model, "network": network, "schedule": schedule})
        with mock.patch("quietscan.training.trainer.objective_class", lambda _: Relative):
            trainer = Trainer(recipe, pairs, pairs, torch.device("cpu"))
        began = time.process_time()
        with tempfile.TemporaryDirectory() as folder:
            trainer.fit(Checkpoint(Path(folder, "checkpoint.safetensors"), {}))
        trained = time.process_time()
        finder = trainer.model.train()  # in which mode QuietNet too removes all that it finds
        gains = [gain(a, b, denoise_slice(finder, b, strength=0.75).hu) for a, b in cases]
        each = (time.process_time() - trained) / len(cases)
        print(
            f"{model} {network}: {np.mean(gains):.2f} dB after {trained - began:.0f} s; "
            f"{each:.2f} s a slice",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
