"""Images as bare numbers, with no orientation, scaling or colour profile to interpret."""

from pathlib import Path

import numpy as np
import tifffile

from quietscan.errors import QuietscanError
from quietscan.io.images import DAMAGE, DAMAGE_IN_CODECS, read_image

SUFFIXES = (".tif", ".tiff", ".npy", ".png")


def write_array(path: Path, image: np.ndarray) -> None:
    """(H, W) or (H, W, 3) as a TIFF of 32-bit floats."""
    kind = "rgb" if image.ndim == 3 else "minisblack"
    tifffile.imwrite(path, np.asarray(image, np.float32), photometric=kind)


def read_array(path: Path) -> np.ndarray:
    """As float32, without axes of length 1, and with three leading channels moved last."""
    try:
        match path.suffix.lower():
            case ".npy":
                stored = np.load(path, allow_pickle=False)
            case ".png":
                stored = read_image(path).colour
            case _:
                stored = tifffile.imread(path)
        image = np.squeeze(stored).astype(np.float32, casting="same_kind")
    except (*DAMAGE, *DAMAGE_IN_CODECS) as error:
        raise QuietscanError(f"cannot read {path} as an image ({error}): save it again") from None
    return np.moveaxis(image, 0, 2) if image.ndim == 3 and len(image) == 3 else image
