"""Peak memory and time of the `prepare` stage as a folder of scans grows."""

# Measured: 200 DICOM slices of 512² peak at 321 MB and 2,000 at 330 MB. Each takes 10 ms of one AMD
# EPYC core.

import argparse
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset
from ruamel.yaml import YAML

ROOT = Path(__file__).resolve().parents[1]
PATIENTS = 10


def write_scans(folder: Path, slices: int, side: int) -> None:
    rng = np.random.default_rng(0)
    disc = np.where(np.hypot(*(np.indices((side, side)) - side / 2)) < 0.4 * side, 1024, 0)
    for number in range(slices):
        patient, place = number % PATIENTS, number // PATIENTS
        header = Dataset()
        header.file_meta = FileMetaDataset()
        header.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
        header.SOPClassUID, header.Modality = uid.CTImageStorage, "CT"
        header.PatientID, header.SeriesInstanceUID = f"P{patient}", f"2.25.{patient + 1}"
        header.BodyPartExamined = "ABDOMEN"
        header.ImagePositionPatient, header.PixelSpacing = [0, 0, place], [0.7, 0.7]
        header.RescaleSlope, header.RescaleIntercept = 1, -1024
        pixels = (disc + rng.integers(0, 40, disc.shape)).astype(np.uint16)
        header.set_pixel_data(pixels, "MONOCHROME2", 16)
        (folder / f"P{patient}").mkdir(parents=True, exist_ok=True)
        header.save_as(folder / f"P{patient}" / f"{place}.dcm", enforce_file_format=True)


def prepare(slices: int, side: int) -> tuple[float, float, float]:
    """The stage's peak memory in MB, and its CPU and wall seconds."""
    yaml = YAML(typ="safe")
    document = yaml.load(ROOT / "params.yaml") | {"scale": "paper"}
    document["scans"]["main"] = "data/scans/main"
    document["scales"]["paper"] |= {"sources": {}, "threads": 1}
    document["scales"]["paper"]["cohorts"]["main"]["limits"] = {}
    yaml.dump(document, Path("params.yaml"))
    shutil.rmtree("data", ignore_errors=True)
    write_scans(Path("data/scans/main"), slices, side)
    start = time.perf_counter()
    command = [sys.executable, str(ROOT / "stages" / "prepare.py"), "main"]
    _, status, used = os.wait4(os.posix_spawn(sys.executable, command, os.environ), 0)
    wall = time.perf_counter() - start
    assert not status and Path("data/paper/cohorts/main/full.i16").stat().st_size == (
        2 * slices * side**2
    )
    return used.ru_maxrss * 1024 / 1e6, used.ru_utime + used.ru_stime, wall


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slices", type=int, nargs="+", default=[200, 1100, 2000])
    parser.add_argument("--side", type=int, default=512)
    options = parser.parse_args()
    print("slices  peak MB  x first  CPU s  wall s  CPU ms for each further slice")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        rows = []
        for slices in options.slices:
            peak, cpu, wall = prepare(slices, options.side)
            more = f"{1000 * (cpu - rows[-1][2]) / (slices - rows[-1][0]):.1f}" if rows else ""
            rows.append((slices, peak, cpu))
            print(f"{slices:6} {peak:8.0f} {peak / rows[0][1]:8.2f} {cpu:6.1f} {wall:7.1f}  {more}")


if __name__ == "__main__":
    main()
