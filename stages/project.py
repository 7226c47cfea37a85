"""Make a study's low-dose and full-dose sinograms, and reconstruct both."""

import torch

from quietscan.data.cohort_settings import Cohort
from quietscan.data.projecting import (
    Origin,
    Protocols,
    Sampling,
    check_cohorts,
    projected,
    write_study,
)
from quietscan.data.raw_cohorts import check_patients, find_patients, rebinned
from quietscan.data.sources.catalogue import OF_COHORT
from quietscan.data.stack import SPLITS, Stack
from quietscan.physics.scanner import Scanner
from quietscan.pipeline import params, stage
from quietscan.pipeline.data_sets import need_of


def main(study: str) -> None:
    layout, seed = params.layout(study), params.read("seed", int)
    at = f"scales.{layout.scale}"
    torch.set_num_threads(params.read(f"{at}.threads", int))
    protocols = params.read(f"sinograms.{study}.anatomies", Protocols)
    geometry = params.read(f"{at}.{study}.sinograms", Sampling).geometry(protocols.values())
    scanners = {a: params.read(f"{at}.scanners.{a}", Scanner) for a in protocols}
    how = {a: (a, protocols[a], scanners[a], geometry, seed) for a in protocols}
    if params.read(f"sinograms.{study}.source", Origin) == "images":
        stacks = {a: Stack(layout.cohort(a)) for a in protocols}
        check_cohorts(stacks.values())
        pairs = {s: {a: projected(stacks[a], s, *how[a]) for a in protocols} for s in SPLITS}
    else:
        cohorts = {a: params.read(f"{at}.cohorts.{a}", Cohort) for a in protocols}
        published = {a: need_of(layout, OF_COHORT[a]).projections(study) for a in protocols}
        found = {
            a: find_patients(layout, a, protocols[a], cohorts[a], seed, *published[a])
            for a in protocols
        }
        check_patients([patient for own in found.values() for patient in own])
        pairs = {
            s: {a: rebinned(found[a], s, cohorts[a].limits.get(s), *how[a]) for a in protocols}
            for s in SPLITS
        }
    for split in SPLITS:
        write_study(layout, geometry, split, pairs[split])


if __name__ == "__main__":
    stage.run(main)
