"""Task-based image quality of two CT studies' main methods, on scans of a phantom."""

from statistics import median
from typing import Annotated

import torch
from pydantic import Field

from quietscan.arguments import Settings
from quietscan.data.opening import open_stack
from quietscan.data.stack import Stack
from quietscan.evaluation.quality.methods import assess_study
from quietscan.evaluation.quality.scanning import Scans, protocol_of, unfit
from quietscan.evaluation.quality.schema import QualityFile
from quietscan.physics.scanner import Scanner
from quietscan.report.setup import Setup
from quietscan.seeds import derive_seed
from quietscan.studies.ps3t.compared import TASK, main_methods, main_pairs


class Quality(Settings):
    """Each of the `scans` is made twice with the same noise: with the inserts and without."""

    scans: Annotated[int, Field(ge=2, le=1000)]


SETTINGS = Quality


def measure(setup: Setup, settings: Quality, device: torch.device) -> QualityFile:
    found = QualityFile(studies={})
    for study, pairs in main_pairs(setup).items():
        layout, cohort, scanned_mm = setup.layout.of(study), "abdomen", None
        if entry := setup.setup_of(study).sets.get(pairs):  # images, which may have been resized
            cohort = entry["cohort"]
            scanned_mm = median(row.pixel_mm for row in Stack(layout.cohort(cohort)).slices)
        scanner = Scanner(**setup.value(f"scales.<scale>.scanners.{cohort}"))
        protocol = protocol_of(open_stack(layout.pairs("train", pairs)), scanner, scanned_mm)
        if reason := unfit(protocol):
            found.skipped[study] = reason
            continue
        scans = Scans(protocol, settings.scans, derive_seed(setup.value("seed"), TASK, study))
        found.studies[study] = assess_study(layout, main_methods(setup, study), scans, device)
    return found
