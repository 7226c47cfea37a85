"""Time FanBeam beside scikit-image's iradon, and print milliseconds per slice as JSON."""

# Measured on 2 threads of a Zen 3, in batches of 16 slices of 512² with 720 views of 736 cells: fbp
# 16.7 ms a slice, project 31.2 and backproject 23.5. iradon takes 749 when it is credited with
# perfect scaling over the threads. The target is 25 times iradon's speed.

import argparse
import json
from collections.abc import Callable

import numpy as np
import torch
from skimage.transform import iradon
from timing import best_seconds

from quietscan.physics.dose import lower_dose
from quietscan.physics.fanbeam import FanBeam
from quietscan.physics.scanner import Scanner

SIZE, PIXEL_MM, VIEWS, DETECTORS = 512, 0.7, 720, 736


def measure(device: str, batch: int, repeats: int) -> dict[str, object]:
    beam = FanBeam(SIZE, PIXEL_MM, VIEWS, DETECTORS)
    axis = torch.linspace(-1, 1, SIZE)
    disc = (torch.hypot(axis, axis[:, None]) < 0.8).float().repeat(batch, 1, 1)
    images, hu = disc.to(device), 1000 * (disc.numpy() - 1)
    sinograms = beam.project(images)
    calls: dict[str, Callable[[], object]] = {
        "fbp": lambda: beam.fbp(sinograms),
        "project": lambda: beam.project(images),
        "backproject": lambda: beam.backproject(sinograms),
    }
    if device == "cpu":
        calls["lower_dose"] = lambda: lower_dose(hu, PIXEL_MM, 0.25, Scanner(), range(batch))
    seconds = {name: best_seconds(call, device, repeats) / batch for name, call in calls.items()}

    # iradon has one thread, so it is credited with perfect scaling over as many as we use.
    threads = torch.get_num_threads()
    columns = np.ascontiguousarray(sinograms[0].cpu().numpy().T)
    degrees = np.linspace(0, 360, VIEWS, endpoint=False)
    alone = best_seconds(
        lambda: iradon(columns, degrees, SIZE, circle=False), repeats=repeats, warm=False
    )
    seconds["iradon"] = alone / threads
    return {
        "device": device,
        "threads": threads,
        "shape": {"batch": batch, "size": SIZE, "views": VIEWS, "detectors": DETECTORS},
        "ms_per_slice": {name: round(1e3 * value, 3) for name, value in seconds.items()},
        "fbp_speedup": round(seconds["iradon"] / seconds["fbp"], 1),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--batch", type=int, default=16)
    parser.add_argument("--repeats", type=int, default=3)
    print(json.dumps(measure(**vars(parser.parse_args())), indent=2))
