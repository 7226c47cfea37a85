"""The external test set: patients of a second collection, whom no network was trained on."""

from collections import defaultdict
from collections.abc import Collection, Iterator

import numpy as np

from quietscan.data.pairs import low_dose_folder, real_pair
from quietscan.data.splits import spread
from quietscan.data.stack import Slice, Stack


def with_low_dose(cohort: Stack, dose: float) -> dict[str, list[int]]:
    """The patients who were really scanned at `dose`, and their slices' indices at that dose."""
    found, folder = defaultdict(list), low_dose_folder(cohort.folder, dose)
    for index, row in enumerate(Stack(folder).slices if folder.is_dir() else ()):
        found[row.patient].append(index)
    return dict(sorted(found.items()))


def external_pairs(
    cohort: Stack, dose: float, slices: int, size: int | None, left_out: Collection[str]
) -> Iterator[tuple[Slice, tuple[np.ndarray, np.ndarray]]]:
    """Up to `slices` of each patient, whichever side of the cohort's own split they are on."""
    if not (patients := with_low_dose(cohort, dose)):
        return
    lows = Stack(low_dose_folder(cohort.folder, dose))
    partners = {(row.patient, row.slice): index for index, row in enumerate(cohort.slices)}
    for patient, own in patients.items():
        count = 0 if patient in left_out else min(slices, len(own))
        for index in (own[n] for n in spread(count, len(own))):
            partner = partners[patient, lows.slices[index].slice]
            for row, images in real_pair(lows, index, cohort, partner, size):
                yield row.model_copy(update={"split": "test"}), images
