"""A reader can tell which method each row, point and curve is."""

import json
from itertools import combinations

import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

from quietscan.report.comparisons import figures
from quietscan.report.comparisons.compared import Compared
from tests.report.constructed import PARAMS, Project

RUNS = [f"{model}-{dose}" for model in ("redcnn", "edcnn", "n2n", "wgan") for dose in (25, 10)]
SCHEDULE = PARAMS["scales"]["smoke"]["denomamba"]["training"] | {"patience": None}


@pytest.fixture
def compare(tmp_path, monkeypatch):
    """Methods that are all as good and as fast."""
    monkeypatch.chdir(tmp_path)
    project, curve = Project(), [{"step": 10, "validation_l1_hu": 9}]
    training = {"images": 4, "parameters": {"schedule": SCHEDULE}, "seeds": {0: {"curve": curve}}}
    measures = {"height": 24, "width": 32, "device": "CPU", "seconds": 0.01}
    for run in RUNS:
        project.add(run, 2, model=run[:-3], data=f"main{run[-3:]}")
        project.layout.records(run).write_bytes(project.layout.records(RUNS[0]).read_bytes())
        facts = {"evaluation": {}, "training": training, "measures": measures}
        project.layout.facts(run).write_text(json.dumps(facts))
    against = {"name": RUNS[0], "score": "test"}
    return lambda labels: Compared("mine", project.study(), labels, ["main-25"], against)


def test_two_runs_of_one_network_have_different_labels(compare):
    labels = [e.row.label for e in compare(dict.fromkeys(RUNS[:3], "")).entrants]
    assert labels == ["RED-CNN (redcnn-25)", "RED-CNN (redcnn-10)", "EDCNN"]


@pytest.mark.parametrize("draw", [figures._quality_against_time, figures._curves])
@pytest.mark.parametrize("words", [0, 1, 2, 7])
def test_no_label_covers_another_or_leaves_the_page(compare, draw, words):
    labels = {run: f"Net {i}" + r" $\GAN$ (Wu, 2017)" * words for i, run in enumerate(RUNS)}
    figure = draw(compare(labels)).figure
    FigureCanvasAgg(figure).draw()
    texts = [t for t in figure.findobj(Text) if t.get_text().startswith(("Net ", "Quietscan"))]
    boxes = [text.get_window_extent() for text in texts]
    assert len(boxes) == len(RUNS) + 1
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
