"""How often numbered tiles are told to be of one scene, and unrelated images are; prints JSON.

Each photograph below FOLDER gives a row of two tiles. Whole ones are compared in order of size.
"""

# Measured on 129 public photographs, with tiles of 128²: 126 overlapping and 72 adjoining pairs are
# recognised, and none of 16,512 unrelated pairs.

import argparse
import json
from itertools import pairwise, permutations
from pathlib import Path

import numpy as np

from quietscan.data.mosaics import CONTINUES, continuation
from quietscan.io.images import find_images, read_image

SIDE = 128


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    images = [read_image(file).rgb8 for file in find_images(parser.parse_args().folder)]
    large = [image for image in images if min(image.shape[:2]) >= 2 * SIDE]
    tiles = [image[:SIDE, :SIDE] for image in large]
    pairs = {
        "adjoining": [(i[:SIDE, :SIDE], i[:SIDE, SIDE : 2 * SIDE]) for i in large],
        "overlapping": [(i[:SIDE, :SIDE], i[:SIDE, SIDE - 20 : 2 * SIDE - 20]) for i in large],
        "unrelated tiles": permutations(tiles, 2),
        "unrelated images": pairwise(sorted(images, key=np.shape)),
    }
    for kind, own in pairs.items():
        scores = np.array([continuation(*two) for two in own])
        joined = int((scores >= CONTINUES).sum())
        print(json.dumps({kind: len(scores), "joined": joined, "highest": scores.max().round(3)}))


if __name__ == "__main__":
    main()
