"""Whether values are in HU, where their file does not say."""

from collections.abc import Iterable

import numpy as np

from quietscan.io.series import FLOOR_HU, LOWEST_HU

NOT_HU = "values are not in HU"
OFFSET = f"{NOT_HU}: soft tissue lies near 1000, as in HU + 1024, so subtract that offset"
# Any CT holds some fat or air. Masks, MRI and normalised volumes stay above this.
FAT_HU = -50.0
LUNG_HU = -400.0
# Fat and muscle in HU + 1000 or HU + 1024, with a band as wide on either side.
BANDS = (450, 700, 900, 1150, 1300, 1550)


def shows_air(image: np.ndarray) -> bool:
    """Much air that is not one value, as padding would be. That settles that it is in HU."""
    air = (image > LOWEST_HU) & (image < LUNG_HU) & (image != image[0, 0]) & (image != FLOOR_HU)
    return bool(air.mean() > 0.1)


def doubt_about(images: Iterable[np.ndarray], least_tissue: float = 0.02) -> str | None:
    """Why these images (H, W) are not in HU, or None if they are.

    Bone in HU spreads over hundreds of values, so a narrow peak near 1000 that outweighs the air
    and fills `least_tissue` of the field is soft tissue with an offset.
    """
    has_fat, air, total, bands = False, 0, 0, np.zeros(len(BANDS) - 1, int)
    for image in images:
        if shows_air(image):
            return None
        has_fat |= bool(((image > LOWEST_HU) & (image < FAT_HU)).any())
        y, x = ((np.arange(side) + 0.5) / side - 0.5 for side in image.shape)
        field = image[y[:, None] ** 2 + x**2 < 0.25]  # padding lies outside this ellipse
        air += int(np.count_nonzero((field > LOWEST_HU) & (field < LUNG_HU)))
        bands += np.histogram(field[(field >= BANDS[0]) & (field <= BANDS[-1])], BANDS)[0]
        total += field.size
    below, peak, above = bands[::2]
    if peak > max(1.5 * (below + above), air, least_tissue * total):
        return OFFSET
    return None if has_fat else NOT_HU
