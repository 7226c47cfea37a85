"""Small sets of noisy and clean images, for tests of training and evaluation."""

import numpy as np

from quietscan.data.stack import Slice, Stack


def row(patient="p0", index=0, size=(24, 24), **changes):
    fields = {"split": "test", "origin": "synthetic", "source": "ramps", "anatomy": "abdomen"}
    sizes = {"height": size[0], "width": size[1], "pixel_mm": 1.0, "dose": 0.25}
    return Slice(**fields | sizes | changes, patient=patient, slice=index)


def make_pairs(folder, rows, noise=30, seed=0):
    rng = np.random.default_rng(seed)

    def pair(r):
        full = np.linspace(-100, 200, r.width) + rng.uniform(-30, 30) + np.zeros((r.height, 1))
        return r, (full + noise * rng.standard_normal(full.shape), full)

    Stack.write(folder, ["low", "full"], map(pair, rows))
    return Stack(folder)
