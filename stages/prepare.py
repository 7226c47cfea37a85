"""Gather one cohort's full-dose slices, split by patient."""

from pathlib import Path

import torch

from quietscan import params, stage
from quietscan.data.cohorts import Cohort, folder_slices, stand_in_slices, without_leaks
from quietscan.data.own import own_scans
from quietscan.data.stack import Stack
from quietscan.layout import Layout
from quietscan.physics.scanner import Scanner
from quietscan.progress import progress


def main(name: str) -> None:
    layout, seed = Layout.from_params(), params.read("seed", int)
    at = f"scales.{layout.scale}"
    torch.set_num_threads(params.read(f"{at}.threads", int))
    cohort = params.read(f"{at}.cohorts.{name}", Cohort)
    scanner = params.read(f"{at}.scanners.{name}", Scanner)
    if folder := own_scans(name, params.read(f"scans.{name}", Path), layout):
        slices = folder_slices(folder, cohort, seed, name)
    else:
        slices = stand_in_slices(cohort, scanner, seed, layout.data / "packaged")
    checked = progress(without_leaks(slices), f"preparing {name}")
    Stack.write(layout.cohort(name), ["full"], ((row, [image]) for row, image in checked))


if __name__ == "__main__":
    stage.run(main)
