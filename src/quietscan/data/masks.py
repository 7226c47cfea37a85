"""A user's own labels for Table 3: a mask, and the image that it is of."""

from pathlib import Path

import numpy as np

from quietscan.data.layout import Layout
from quietscan.data.own import require_private
from quietscan.data.scenes import data_box
from quietscan.errors import QuietscanError
from quietscan.io.images import find_images, read_image

FOLDER = Path("data", "sets", "classes")
CLASSES = 3
UNLABELLED = -1


def given_files(layout: Layout) -> dict[str, Path]:
    """Those of `image` and `mask` that are in the drop folder."""
    found = find_images(FOLDER)
    named = {path.stem.lower(): path for path in found}
    if len(named) < len(found) or named.keys() - {"image", "mask"}:
        raise QuietscanError(
            f"{FOLDER} takes one image.* and one mask.*: rename or remove the rest"
        )
    if named:
        require_private(str(FOLDER), layout)
    return named


def read_mask(path: Path, shape: tuple[int, ...], image: Path | None = None) -> np.ndarray:
    """(H, W) of 0, 1 and 2, from red, green and blue, or from the grey levels 1, 2 and 3.

    A mask of the whole `image` is cropped as that was, to its data.
    """
    picture, box = read_image(path), np.s_[:, :]
    if image and picture.colour.shape[:2] != shape[:2]:
        scene = read_image(image)
        shape, box = scene.samples.shape, data_box(scene)
    if picture.colour.shape[:2] != shape[:2]:
        (height, width), wanted = picture.colour.shape[:2], f"{shape[1]}×{shape[0]}"
        raise QuietscanError(f"{path} is {width}×{height} but its image is {wanted}: redraw it")
    values = picture.colour
    if (values == values[..., :1]).all():
        labels = np.where(values[..., 0] <= CLASSES, values[..., 0].astype(int) - 1, UNLABELLED)
    else:
        # Blends at the edge of a stroke are left unlabelled.
        rgb = picture.rgb8
        pure = ((rgb >= 192).sum(2) == 1) & ((rgb < 64).sum(2) == 2)
        labels = np.where(pure, rgb.argmax(2), UNLABELLED)
    if picture.valid is not None:
        labels[~picture.valid.any(2)] = UNLABELLED
    if picture.alpha is not None:
        alpha = picture.samples[..., picture.alpha]
        labels[alpha < alpha.max() / 2] = UNLABELLED
    labels = labels[box]
    if min(np.count_nonzero(labels == label) for label in range(CLASSES)) < 2:
        raise QuietscanError(
            f"{path} does not mark three classes: paint them pure red, green and blue, or give "
            "them the grey levels 1, 2 and 3"
        )
    return labels
