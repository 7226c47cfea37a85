"""The scans of the quality phantom that go with a test set: with its pixels, dose and noise."""

import hashlib
from dataclasses import dataclass
from statistics import median

from quietscan.data.folds import fold_digest
from quietscan.data.layout import Layout
from quietscan.data.stack import Stack
from quietscan.evaluation.quality.scanning import Protocol, Scans, protocol_of, unfit
from quietscan.physics.scanner import Scanner
from quietscan.pipeline import params
from quietscan.seeds import derive_seed

SCANS = 10


@dataclass(frozen=True)
class Phantom:
    """`names` are those of its images as files, by the scan's index and whether it has inserts."""

    protocol: Protocol
    seed: int
    names: dict[tuple[int, bool], str]

    def scans(self) -> Scans:
        return Scans(self.protocol, SCANS, self.seed)


def phantom_for(layout: Layout, pairs: Stack) -> Phantom | None:
    """None for photographs, for a later fold, and for images that cannot hold the phantom."""
    if pairs.units != "HU" or pairs.fold > 1 or not len(pairs):
        return None
    cohort, scanned_mm = pairs.name, None  # a set of sinograms has its cohort's name
    if entry := params.entries("sets", layout.study).get(pairs.name):
        cohort = entry["cohort"]
        scanned_mm = median(row.pixel_mm for row in Stack(layout.cohort(cohort)).slices)
    scanner = params.read(f"scales.{layout.scale}.scanners.{cohort}", Scanner)
    if unfit(protocol := protocol_of(pairs, scanner, scanned_mm)):
        return None
    seed = derive_seed(params.read("seed", int), "phantom", pairs.name)
    # Not a hash of its pixels, which another processor may round differently.
    made_of = repr([seed, fold_digest(pairs.folder), scanner.model_dump()])
    tag = hashlib.sha256(made_of.encode()).hexdigest()[:8]
    names = {
        (index, filled): f"phantom_{pairs.name}_{2 * index + filled + 1:02d}_{tag}"
        for index in range(SCANS)
        for filled in (False, True)
    }
    return Phantom(protocol, seed, names)
