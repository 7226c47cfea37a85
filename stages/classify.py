"""Classify the pixels of one aerial scene, as each method has denoised it."""

from typing import Any

import numpy as np
from PIL import Image

from quietscan.data.layout import Layout
from quietscan.data.masks import given_files
from quietscan.evaluation.classification import classify
from quietscan.evaluation.confusion import SIGMA, TASK, compared_runs, maps_folder
from quietscan.files import write_json
from quietscan.pipeline import params, stage


def main() -> None:
    layout = Layout.from_params("ossmdnet")
    filters, runs = (
        params.read(f"ossmdnet.{kind}", dict[str, dict[str, Any]]) for kind in ("filters", "runs")
    )
    names = compared_runs(filters, runs, "remote", SIGMA)
    mask = given_files(layout).get("mask")
    result, arrays = classify(layout, names, mask, params.read("seed", int))
    folder = maps_folder(layout)
    folder.mkdir(parents=True, exist_ok=True)
    Image.fromarray(arrays.pop("scene")).save(folder / "scene.png")  # to paint a mask over
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)
    write_json(layout.task(TASK), result.model_dump())


if __name__ == "__main__":
    stage.run(main)
