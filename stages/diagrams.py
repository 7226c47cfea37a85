"""Draw a study's architecture, as configured at this scale, as PNG and PDF."""

from collections.abc import Callable, Mapping
from typing import Any

import torch

from quietscan.data.layout import Layout
from quietscan.models.registry import build_model
from quietscan.pipeline import params, stage, studies
from quietscan.report.canvas import Canvas
from quietscan.studies.denomamba import diagrams as denomamba
from quietscan.studies.ossmdnet import diagrams as ossmdnet
from quietscan.studies.ps3t import diagrams as ps3t

DRAW: dict[str, Callable[..., Mapping[int, Canvas]]] = {
    "denomamba": denomamba.draw,
    "ps3t": ps3t.draw,
    "ossmdnet": ossmdnet.draw,
}


def main(study: str) -> None:
    layout = Layout.from_params(study)
    key = studies.key(study, f"models.{study}.network", layout.scale)
    with torch.device("meta"):
        network = build_model(study, **params.read(key, dict[str, Any]))
    for number, canvas in DRAW[study](network, layout.scale).items():
        canvas.save(layout.report / f"figure{number}")


if __name__ == "__main__":
    stage.run(main)
