"""One figure for how noisy a slice looks to a network. It compares slices, and nothing more.

Unlike `own_noise`, it has an answer for every slice, however small or full of edges.
"""

import numpy as np
from scipy.ndimage import gaussian_filter
from skimage.measure import block_reduce

BLUR, BLOCK = 1.5, 8  # pixels
TISSUE_HU = -300
CALMEST = 0.25  # of the blocks; the others may hold edges


def noise_level(hu: np.ndarray) -> float:
    """In HU: the fine detail in the calm blocks of tissue, or of the whole slice if it has none."""
    hu = np.asarray(hu, np.float32)
    hu = np.pad(hu, [(0, -side % BLOCK) for side in hu.shape], "symmetric")
    power = block_reduce((hu - gaussian_filter(hu, BLUR, truncate=3)) ** 2, BLOCK, np.mean)
    tissue = block_reduce(hu, BLOCK, np.mean) > TISSUE_HU
    return float(np.sqrt(np.quantile(power[tissue] if tissue.any() else power, CALMEST)))
