"""The pinned series of Mayo's LDCT collection, and whose projections a cohort takes."""

import csv
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from quietscan.data.cohort_settings import Cohort
from quietscan.data.sources.catalogue import MB
from quietscan.data.sources.settings import Source
from quietscan.data.splits import split_patients
from quietscan.data.stack import Split

PINS = Path(__file__).with_name("ldct.csv")
LETTERS = {"ldct-abdomen": "L", "ldct-chest": "C", "ldct-head": "N"}
IMAGE_SPACING_MM = {"L": 3.0, "C": 1.0}
TEST_PATIENTS = 15  # what a 70/15/15 split of an anatomy's hundred patients tests on
# As github.com/YCL92/TMD-LDCT reports them. Their images are still used.
FAULTY_PROJECTIONS = {
    "L035": "its two series do not match",
    "L049": "its low-dose series has a quarter of the views",
    "L144": "its headers give wrong photon counts",
    "L148": "a low-dose view has a broken header",
}


@dataclass(frozen=True)
class Pin:
    """One series. `kind` is such as `full-images`, and `folder` is in IDC's bucket."""

    patient: str
    kind: str
    uid: str
    files: int
    size: float  # bytes
    folder: str


def pins(name: str) -> dict[str, dict[str, Pin]]:
    """A set's series, by patient in the order of their ids, and by kind."""
    found: dict[str, dict[str, Pin]] = defaultdict(dict)
    with PINS.open(encoding="utf-8") as file:
        _, *rows = csv.reader(line for line in file if not line.startswith("#"))
    for patient, kind, uid, files, megabytes, folder in sorted(rows):
        if patient.startswith(LETTERS[name]):
            found[patient][kind] = Pin(
                patient, kind, uid, int(files), float(megabytes) * MB, folder
            )
    return dict(found)


def slices_in(series: Mapping[str, Pin], thickness_mm: float) -> int:
    """About how many slices a patient's projections give: they cover what the images do."""
    images = series["full-images"]
    return int(images.files * IMAGE_SPACING_MM[images.patient[0]] / thickness_mm)


def _enough(limit: int, lengths: list[int]) -> int:
    """How many patients hold `limit` slices, even if they are the shortest."""
    return 1 + sum(total < limit for total in accumulate(sorted(lengths)))


def projection_sides(
    name: str, source: Source, cohort: Cohort, thickness_mm: float, seed: int
) -> dict[str, Split]:
    """The patients whose projections are used, each with their split.

    They are the fewest that fill the cohort's limits, and of those the smallest. Only the pins
    decide who they are, so another seed needs no other download.
    """
    left_out = {*FAULTY_PROJECTIONS, *source.leave_out}
    sound = {patient: own for patient, own in pins(name).items() if patient not in left_out}
    if source.projections:
        return split_patients(
            [*sound][: source.projections][: source.patients], cohort.shares, seed
        )
    # Only the Siemens patients have both doses as images and projections, as the paper's do.
    siemens = [patient for patient, own in sound.items() if "low-images" in own]
    siemens.sort(key=lambda patient: sound[patient]["full-projections"].size)
    splits = [split for split, share in cohort.shares.items() if share]
    if not all(split in cohort.limits for split in splits):
        return split_patients(siemens[: source.patients], cohort.shares, seed)
    lengths = [slices_in(sound[patient], thickness_mm) for patient in siemens]
    counts = {split: _enough(cohort.limits[split], lengths) for split in splits}
    if "test" in counts:
        counts["test"] = max(counts["test"], min(TEST_PATIENTS, cohort.limits["test"]))
    return split_patients(siemens[: sum(counts.values())][: source.patients], counts, seed)
