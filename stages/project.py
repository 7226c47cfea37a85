"""Make the PS³T study's low-dose and full-dose sinograms, and reconstruct both."""

import torch

from quietscan import params, stage
from quietscan.data.projecting import Protocol, Sampling, projected, write_study
from quietscan.data.stack import SPLITS, Anatomy, Stack
from quietscan.layout import Layout
from quietscan.physics.scanner import Scanner


def main() -> None:
    layout, seed = Layout.from_params("ps3t"), params.read("seed", int)
    at = f"scales.{layout.scale}"
    torch.set_num_threads(params.read(f"{at}.threads", int))
    protocols = params.read("ps3t.anatomies", dict[Anatomy, Protocol])
    geometry = params.read(f"{at}.ps3t.sinograms", Sampling).geometry(protocols.values())
    for split in SPLITS:
        pairs = {}
        for name, protocol in protocols.items():
            scanner = params.read(f"{at}.scanners.{name}", Scanner)
            cohort = Stack(layout.cohort(name))
            pairs[name] = projected(cohort, split, name, protocol, scanner, geometry, seed)
        write_study(layout, geometry, split, pairs)


if __name__ == "__main__":
    stage.run(main)
