"""Time the reading and rebinning of a Siemens-sized helix beside a plain loop; print JSON.

The files take 100 kB a view in the temporary folder. The plain loop, pydicom and NumPy on one view
at a time, runs for one slice. Times are CPU seconds.
"""

# Measured on one thread of an AMD EPYC, for 50,000 views and 158 slices: all headers take 20 s, and
# a slice 0.28 s, or 1.0 s with its simulated low dose. The plain loop takes 4.3 s a slice. The
# patient at full dose takes 63 s and 518 MB.
#
# The worst pixel's error away from edges, on three ellipsoids and a cloud that changes by 22 HU for
# each mm of z. --accuracy gives the first row.
#
#     Scan                                                      Pixel    Error, HU
#     736 × 64 elements, 2,304 views, pitch 0.6, flying spot    0.78 mm  5.6 (SD 1.5)
#     the tests' helices of pitch 0.6, and their axial scan     2 mm     3.4-7.0
#     the tests' helices of pitch 1.0 and 1.4                   2 mm     5.6-8.6
#     368 × 32 elements twice as large, 576 views, pitch 0.6-1  1.6 mm   10.7-11.4
#
# The aim of the rays, which cancels half of a slice's tilt, was chosen on this phantom.

import argparse
import json
import math
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
import torch
from scipy.ndimage import map_coordinates, maximum_filter, minimum_filter

from quietscan.data.projecting import Protocol, Sampling
from quietscan.io.ctpd import Stretch, read_ctpd
from quietscan.physics.geometry import Geometry
from quietscan.physics.helical import cell_rays, lift_mm
from quietscan.physics.projections import Projections, beam_of

sys.path.append(str(Path(__file__).parents[1]))
from tests.data.ctpd_files import SPOTS, Machine, truth, write_scan

THICKNESS_MM, FIELD_MM = 3.0, 400
PROTOCOL = Protocol(dose=0.25, field_mm=FIELD_MM, projections=Path())
GEOMETRY = Sampling(size=512, views=1152, detectors=768).geometry([PROTOCOL])
SPOTS["FFSZ"] = [(0, 0, 0), (0.0003, -0.66, 5.45)]
siemens = partial(Machine, 736, 64, 1.2858, 1.0947, centre=(369.625, 32.5), turn=2304, feed=23.0)


def plain_slice(stretch: Stretch, z_mm: float, geometry: Geometry) -> np.ndarray:
    """The same rebinning, for a pitch at which no ray misses the detector."""
    path, detector = stretch.path, stretch.path.detector
    offsets_mm = beam_of(geometry, 0.5).offsets_mm.numpy()
    step, stride = math.tau / geometry.views, path.spots * path.step
    reach = stride * max(1, round(step / stride)) / step
    sums, totals = np.zeros((2, geometry.views, geometry.detectors))
    cells, weights = np.arange(geometry.detectors), path.weights(z_mm)
    slope = path.mean_slope(z_mm)
    for index in np.flatnonzero(weights):
        file, view = pydicom.dcmread(stretch.files[index].path), path.views[index]
        stored = np.frombuffer(file.PixelData, "<u2").reshape(file.Rows, file.Columns)
        integrals = stored * float(file.RescaleSlope) + float(file.RescaleIntercept)
        table = np.pad(integrals.cumsum(0).cumsum(1), ((1, 0), (1, 0)))
        rays = cell_rays(path.views[index : index + 1], detector, offsets_mm)
        channel, width, to_axis, to_detector, heading = (values[0] for values in rays)
        rise, scale = z_mm - view["z"] - view["d_z"], to_detector / to_axis / detector.row_mm
        rise += lift_mm(slope, view["angle"] + heading, offsets_mm)
        row = view["row"] - view["d_z"] / detector.row_mm - rise * scale
        left, right = np.clip(channel + 0.5 + np.outer([-0.5, 0.5], width), 0, detector.channels)
        top, bottom = row + 0.5 + np.outer([-0.5, 0.5], np.maximum(THICKNESS_MM * scale, 1))
        corners = [[right, left, left, right], [bottom, top, bottom, top]]
        box = [1, 1, -1, -1] @ map_coordinates(table, corners, order=1, mode="nearest")
        value = (
            box / np.maximum((right - left) * (bottom - top), 1e-9) / np.hypot(1, rise / to_axis)
        )
        place = (view["angle"] + heading + np.arcsin(offsets_mm / geometry.source_mm)) / step
        for k in range(math.ceil(2 * reach)):
            ours = np.ceil(place - reach).astype(int) + k
            share = weights[index] * np.maximum(1 - np.abs(ours - place) / reach, 0)
            sums[ours % geometry.views, cells] += share * value
            totals[ours % geometry.views, cells] += share
    return sums / totals


def timed(call: Callable[..., Any], *arguments: object) -> tuple[Any, float]:
    start = time.process_time()
    return call(*arguments), time.process_time() - start


def speed(folder: Path, views: int, slices: int | None) -> dict[str, object]:
    machine = siemens(views=views, spots="FFSZ")
    one_view = machine.integrals((0, 100, 0, 0, 0))
    write_scan(folder, machine, measure=lambda _: one_view)
    scan, headers = timed(read_ctpd, folder)
    levels = scan.levels(THICKNESS_MM)
    done = levels[:slices]
    first = scan.sinogram(done[0], THICKNESS_MM, GEOMETRY)  # compiles
    each = np.mean([timed(scan.sinogram, n, THICKNESS_MM, GEOMETRY)[1] for n in done])
    lowered = timed(scan.lowered, done[0], THICKNESS_MM, GEOMETRY, 0.25, 10, 0)[1]
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    expected, plain = timed(plain_slice, scan.stretches[0], done[0] * THICKNESS_MM, GEOMETRY)
    return {
        "views": views,
        "slices": {"all": len(levels), "timed": len(done)},
        "seconds": {
            "headers": round(headers, 2),
            "slice": round(each, 3),
            "slice_with_simulated_dose": round(lowered, 3),
            "plain_slice": round(plain, 3),
        },
        "speedup_a_slice": round(plain / each, 1),
        "peak_mb": round(peak_mb),
        "largest_difference": float(np.abs(first - expected).max()),
    }


def accuracy(folder: Path) -> dict[str, float]:
    """Of a 1 mm slice of the tests' phantom, 3 mm or more from any edge."""
    write_scan(folder, siemens(views=2560, spots="FFSZ"))
    sinogram = torch.from_numpy(read_ctpd(folder).sinogram(100, 1.0, GEOMETRY))[None, None]
    pixel_mm = FIELD_MM / GEOMETRY.size
    image = Projections(sinogram, GEOMETRY, (pixel_mm,)).reconstruct(sinogram)[0, 0].numpy()
    sharp, cloud = truth(100, GEOMETRY.size, pixel_mm)
    flat = (maximum_filter(sharp, 9) == minimum_filter(sharp, 9)) & (sharp > -1000)
    error = (image - sharp - cloud)[flat]
    return {"mean_hu": error.mean(), "sd_hu": error.std(), "worst_hu": np.abs(error).max()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--views", type=int, default=50_000, help="3,000 or more")
    parser.add_argument("--slices", type=int, help="time only the first few")
    parser.add_argument("--accuracy", action="store_true", help="reconstruct a phantom instead")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.accuracy:
            result: object = accuracy(Path(scratch))
        else:
            result = speed(Path(scratch), options.views, options.slices)
    print(json.dumps(result, indent=2))
