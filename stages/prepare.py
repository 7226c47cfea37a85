"""Gather one cohort's slices, split by patient."""

from pathlib import Path

import torch

from quietscan.data.cohorts import Cohort, folder_slices, stand_in_slices, write_cohort
from quietscan.data.own import own_scans
from quietscan.data.sources.catalogue import OF_COHORT
from quietscan.data.sources.folders import opened
from quietscan.physics.scanner import Scanner
from quietscan.pipeline import params, stage
from quietscan.pipeline.data_sets import locate, source


def main(name: str) -> None:
    layout = params.layout()
    at = f"scales.{layout.scale}"
    torch.set_num_threads(params.read(f"{at}.threads", int))
    cohort = params.read(f"{at}.cohorts.{name}", Cohort)
    scanner = params.read(f"{at}.scanners.{name}", Scanner)
    seed = params.read("seed", int) + cohort.seed_offset
    own = own_scans(name, params.read(f"scans.{name}", Path), layout)
    published = source(layout, OF_COHORT[name]) if name in OF_COHORT else None
    folder = locate(layout, OF_COHORT[name]) if published else own and opened(name, own)
    if folder:
        slices = folder_slices(folder, cohort, seed, name, published)
    else:
        slices = stand_in_slices(cohort, scanner, seed, layout.data / "packaged")
    write_cohort(layout.cohort(name), slices)


if __name__ == "__main__":
    stage.run(main)
