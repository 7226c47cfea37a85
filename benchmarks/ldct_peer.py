"""Scoring and RED-CNN on the CPU, beside ldct-benchmark's own code. Prints JSON.

Install the peer first, with `pip install ldct-benchmark`. The images are phantoms of 512² with the
noise of a quarter dose, and both RED-CNNs have the same random weights.
"""

# Measured on 2 threads of a Zen 5, with ldct-benchmark 0.0.15. A slice's scores take 13 ms in both.
# RED-CNN takes 2.5 s against the peer's 3.6, and 1.9 against 2.2 with --keep-memory. The two
# outputs differ by 0.002 HU at most. docs/results.md says how the scores differ.

import json
from collections.abc import Callable

import numpy as np
import torch
from ldctbench.evaluate import compute_metric
from ldctbench.methods.redcnn.network import Model
from timing import best_seconds, set_up_allocator

from quietscan.evaluation.metrics import ct_scores
from quietscan.evaluation.networks import run_network
from quietscan.models.context import Context
from quietscan.models.weights import Card, Denoiser
from quietscan.physics.dose import Scanner, lower_dose
from quietscan.physics.phantoms.patient import phantom
from quietscan.pipeline.provenance import processor

EXAMS = {"abdomen": "L", "chest": "C", "head": "N"}
METRICS = {"PSNR": "psnr_bench", "SSIM": "ssim_bench", "RMSE": "rmse_hu"}
OFFSET_HU = 1024  # the peer's images hold HU plus this


def pair(anatomy: str) -> tuple[np.ndarray, np.ndarray]:
    made = phantom(anatomy, seed=0, slices=1)
    return made.hu[0], lower_dose(made.hu, made.pixel_mm, 0.25, Scanner(), [0])[0]


def timed(ours: Callable[[], object], theirs: Callable[[], object], repeats: int) -> dict:
    own, peer = (1e3 * best_seconds(call, repeats=repeats) for call in (ours, theirs))
    return {"ms": round(own, 1), "peer_ms": round(peer, 1), "ratio": round(peer / own, 2)}


def scoring(anatomy: str) -> dict:
    """Ours finds eight metrics in the time given, and the peer three of them."""
    full, low = pair(anatomy)
    images = [image[None, None] + OFFSET_HU for image in (full, low)]

    def theirs() -> dict[str, list[float]]:
        return compute_metric(*images, [*METRICS], exam_type=EXAMS[anatomy])

    own, peer = ct_scores(full, low, anatomy), theirs()
    excess = {key: round(own[key] - peer[name][0], 5) for name, key in METRICS.items()}
    return timed(lambda: ct_scores(full, low, anatomy), theirs, 20) | {"ours_minus_peer": excess}


def redcnn() -> dict:
    torch.manual_seed(0)
    peer, model = Model(None).eval(), Denoiser(Card(model="redcnn", arguments={})).eval()
    model.network.load_state_dict(
        dict(zip(model.network.state_dict(), peer.parameters(), strict=True))
    )
    model.to(memory_format=torch.channels_last)  # as `load_model` leaves it
    low, scale = pair("abdomen")[1], model.card.scale

    def ours() -> np.ndarray:
        return run_network(model, low, Context(), torch.device("cpu"))

    @torch.no_grad()
    def theirs() -> np.ndarray:
        return peer(torch.from_numpy(low / scale)[None, None])[0, 0].numpy() * scale

    difference = float(np.abs(ours() - theirs()).max())
    return timed(ours, theirs, 3) | {"largest_difference_hu": round(difference, 4)}


if __name__ == "__main__":
    setting = {"keep_memory": set_up_allocator(__doc__), "threads": torch.get_num_threads()}
    print(json.dumps({"cpu": processor(), **setting}))
    for anatomy in EXAMS:
        print(json.dumps({"scoring": anatomy, **scoring(anatomy)}))
    print(json.dumps({"network": "redcnn", **redcnn()}))
