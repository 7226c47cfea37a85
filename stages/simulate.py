"""Make one set of low-dose and full-dose pairs from a cohort."""

import torch

from quietscan.data.pairs import PairSet, Size, simulate_pairs
from quietscan.data.stack import SPLITS, Stack
from quietscan.physics.scanner import Scanner
from quietscan.pipeline import params, stage
from quietscan.progress import progress
from quietscan.seeds import derive_seed


def main(name: str) -> None:
    entry = params.read(f"sets.{name}", dict)
    layout = params.layout(entry.pop("study"))
    at = f"scales.{layout.scale}"
    torch.set_num_threads(params.read(f"{at}.threads", int))
    pairs = PairSet(**entry)
    scanner = params.read(f"{at}.scanners.{pairs.cohort}", Scanner)
    size = params.read(f"{at}.resize", Size | None)
    seed = derive_seed(params.read("seed", int), "noise", name)
    cohort = Stack(layout.cohort(pairs.cohort))
    for split in SPLITS:
        made = simulate_pairs(cohort, split, pairs, scanner, size, seed)
        total = sum(row.split == split for row in cohort.slices)
        Stack.write(
            layout.pairs(split, name), ["low", "full"], progress(made, f"{name} {split}", total)
        )


if __name__ == "__main__":
    stage.run(main)
