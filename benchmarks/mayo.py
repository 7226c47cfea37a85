"""Score weights on real quarter-dose pairs: `python benchmarks/mayo.py FOLDER WEIGHTS`.

FOLDER holds `*_input.npy` and `*_target.npy`, each (HU + 1024) / 4096. NL-means gets its best
strength on these very pairs, which favours it.
"""

import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch

from quietscan import load_model
from quietscan.evaluation.filters import STRENGTHS_HU, nl_means
from quietscan.evaluation.metrics import SOFT_TISSUE, psnr, windowed


def read_pairs(folder: Path) -> list[list[np.ndarray]]:
    """Each slice's low-dose and full-dose image, in HU."""
    return [
        [
            np.load(f) * 4096 - 1024
            for f in (low, low.with_name(low.name.replace("input", "target")))
        ]
        for low in sorted(folder.glob("*_input.npy"))
    ]


def main(folder: str, weights: str) -> None:
    pairs = read_pairs(Path(folder))
    model = load_model(weights)

    def network(low: np.ndarray) -> np.ndarray:
        with torch.inference_mode():
            return model(torch.from_numpy(low)[None, None])[0, 0].numpy()

    def scores(denoise: Callable[[np.ndarray], np.ndarray]) -> list[float]:
        return [
            psnr(*(windowed(i, SOFT_TISSUE) for i in (full, denoise(low)))) for low, full in pairs
        ]

    rows = {
        "input": scores(np.asarray),
        "nlmeans": max(
            (scores(partial(nl_means, strength=h)) for h in STRENGTHS_HU[8:22]), key=sum
        ),
        model.card.model: scores(network),
    }
    for name, values in rows.items():
        each = [round(v, 2) for v in values]
        print(
            json.dumps(
                {"method": name, "psnr_soft": round(float(np.mean(values)), 2), "each": each}
            )
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
