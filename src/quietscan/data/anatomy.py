"""Which part of the body a scan shows, told from its pixels. benchmarks/anatomy.py checks it."""

from collections import Counter
from collections.abc import Callable

import numpy as np
from scipy import ndimage
from skimage.measure import block_reduce
from skimage.morphology import convex_hull_image

from quietscan.data.splits import spread
from quietscan.data.stack import Anatomy
from quietscan.io.series import AIR_HU

SIDE = 128  # pixels are averaged down to about this many, which also removes the noise
SLICES = 9
LUNG_HU, BONE_HU = (-950, -400), 500  # gas in the bowel lies below lung
# Shares of the body's cross-section.
HEAD_BONE, CHEST_LUNG = 0.06, 0.05


def _of_slice(hu: np.ndarray) -> Anatomy | None:
    small = block_reduce(hu, max(1, max(hu.shape) // SIDE), np.mean, cval=AIR_HU)
    parts, count = ndimage.label(small > LUNG_HU[1])
    if not count:
        return None
    body = convex_hull_image(parts == 1 + np.bincount(parts.ravel())[1:].argmax())
    if (small[body] > BONE_HU).mean() > HEAD_BONE:
        return "head"
    # The opening drops the rims of skin and gas, where pixels mix air with tissue.
    lung = ndimage.binary_opening((small > LUNG_HU[0]) & (small < LUNG_HU[1]))
    return "chest" if lung[body].mean() > CHEST_LUNG else "abdomen"


def anatomy_of(read: Callable[[int], np.ndarray], count: int) -> Anatomy:
    """What most of a series' `count` axial slices show; `read` gives one of them in HU."""
    votes = Counter(filter(None, (_of_slice(read(i)) for i in spread(min(SLICES, count), count))))
    return max(sorted(votes), key=votes.__getitem__, default="abdomen")
