"""Make one set of low-dose and full-dose pairs from a cohort."""

from itertools import product

import torch

from quietscan.data.folds import folds_of, in_fold
from quietscan.data.leaks import refuse_shared_scans
from quietscan.data.pairs import PairSet, Size, simulate_pairs
from quietscan.data.stack import SPLITS, Stack
from quietscan.physics.scanner import Scanner
from quietscan.pipeline import params, stage
from quietscan.progress import progress
from quietscan.seeds import derive_seed

TRAINED_ON = "main"  # dvc.yaml makes this stage wait for that cohort


def main(name: str) -> None:
    entry = params.read(f"sets.{name}", dict)
    study = entry.pop("study")
    layout = params.layout(study)
    at = f"scales.{layout.scale}"
    torch.set_num_threads(params.read(f"{at}.threads", int))
    pairs = PairSet(**entry)
    scanner = params.read(f"{at}.scanners.{pairs.cohort}", Scanner)
    size = params.read(f"{at}.resize", Size | None)
    seed = derive_seed(params.read("seed", int), "noise", name)
    cohort = Stack(layout.cohort(pairs.cohort))
    in_study = {other["cohort"] for other in params.entries("sets", study).values()}
    if TRAINED_ON in in_study - {pairs.cohort}:
        refuse_shared_scans([Stack(layout.cohort(TRAINED_ON)), cohort])
    for fold, split in product(folds_of(cohort.folder), SPLITS):
        slices = Stack(in_fold(cohort.folder, fold))
        made = simulate_pairs(slices, split, pairs, scanner, size, seed)
        made = progress(made, f"{name} {split}", sum(row.split == split for row in slices.slices))
        Stack.write(in_fold(layout.pairs(split, name), fold), ["low", "full"], made)


if __name__ == "__main__":
    stage.run(main)
