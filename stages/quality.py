"""Measure task-based image quality of both CT studies' main methods on phantom scans."""

from statistics import median

from quietscan.data.layout import Layout
from quietscan.data.opening import open_stack
from quietscan.data.stack import Stack
from quietscan.evaluation.quality.methods import assess_study
from quietscan.evaluation.quality.scanning import Scans, protocol_of, unfit
from quietscan.evaluation.quality.schema import QualityFile
from quietscan.evaluation.quality.settings import MAIN_PAIRS, TASK, Quality
from quietscan.files import write_json
from quietscan.ops.compute import computing
from quietscan.physics.scanner import Scanner
from quietscan.pipeline import params, stage
from quietscan.pipeline.recipes import read_hardware
from quietscan.seeds import derive_seed


def main() -> None:
    layout, seed = Layout.from_params("ps3t"), params.read("seed", int)
    at, found = f"scales.{layout.scale}", QualityFile(studies={})
    count = params.read(f"{at}.ps3t.quality", Quality).scans
    cohorts = {"denomamba": params.read("sets.main-25.cohort", str), "ps3t": "abdomen"}
    scanned_mm = median(row.pixel_mm for row in Stack(layout.cohort(cohorts["denomamba"])).slices)
    with computing(read_hardware(layout.scale)) as compute:
        for study, pairs in MAIN_PAIRS.items():
            scanner = params.read(f"{at}.scanners.{cohorts[study]}", Scanner)
            training = open_stack(layout.of(study).pairs("train", pairs))
            protocol = protocol_of(training, scanner, scanned_mm)
            if reason := unfit(protocol):
                found.skipped[study] = reason
                continue
            scans = Scans(protocol, count, derive_seed(seed, TASK, study))
            found.studies[study] = assess_study(layout.of(study), scans, compute.device)
    write_json(layout.task(TASK), found.model_dump())


if __name__ == "__main__":
    stage.run(main)
