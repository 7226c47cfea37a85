"""BM3D (Dabov et al., 2007), from its authors' package, which is an optional extra."""

from importlib.util import find_spec

import numpy as np

from quietscan.errors import QuietscanError

# The opponent colours, at unit length so that each has the noise of a band. Blocks are matched in
# the first. The package's own transform divides by zero on a grey picture.
OPPONENT = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]])
SMALLEST_SIDE = 16  # it refuses less than a block


def require_bm3d() -> None:
    if find_spec("bm3d") is None:
        raise QuietscanError(
            "BM3D is not installed, as its licence (Tampere University) allows only non-commercial "
            "use and asks you to cite its authors. If that suits you: pip install 'quietscan[bm3d]'"
        )


def bm3d(image: np.ndarray, sigma: float) -> np.ndarray:
    """(H, W) in HU or (H, W, 3) in grey levels, whose white noise is `sigma`, as float32."""
    require_bm3d()
    import bm3d as package

    profile = package.BM3DProfile()
    profile.num_threads = 1  # more threads add in an order that differs from run to run
    height, width = image.shape[:2]
    missing = [(0, max(0, SMALLEST_SIDE - side)) for side in (height, width)]
    seen = np.pad(image.astype(float), [*missing, (0, 0)][: image.ndim], "symmetric")
    if image.ndim == 2:
        result = package.bm3d(seen, sigma, profile)
    else:
        result = package.bm3d(seen @ OPPONENT.T, sigma, profile) @ OPPONENT
    return result[:height, :width].astype(np.float32)
