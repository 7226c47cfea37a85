import pytest
from torch import nn

from quietscan.data.layout import Layout
from quietscan.evaluation.saved_scores import SavedScores
from quietscan.pipeline.cluster.saved_work import SavedWork
from quietscan.training.checkpoints import Checkpoint, Position

LAYOUT = Layout("smoke", study="study")
pytestmark = pytest.mark.usefixtures("inside")


def save(run, repeat, **position):
    Checkpoint(LAYOUT.checkpoint(run, repeat), {}).save(nn.Linear(1, 1), Position(**position))


def grew(work):
    grown = work.has_grown()
    work.note()
    return grown


def test_a_training_has_progressed_only_if_it_stands_elsewhere():
    save("a", 0, step=5)
    work = SavedWork("train@a", "smoke")
    save("a", 0, step=5, seconds=60)
    save("a-2", 0, step=9)
    assert not grew(work)
    for repeat, position in [(0, {"step": 6}), (0, {"step": 6, "validated": 6}), (1, {"step": 1})]:
        save("a", repeat, **position)
        assert [grew(work), grew(work)] == [True, False]


@pytest.mark.parametrize(
    "stage, layout",
    [("evaluate@a", LAYOUT), ("filter@a-photos", LAYOUT), ("evaluate-external@a", LAYOUT.external)],
)
def test_a_scoring_has_progressed_with_each_batch(toy, stage, layout):
    with (toy.root / "params.yaml").open("a") as file:
        file.write("filters: {a-photos: {study: study, name: a}}\n")
    work, saved = SavedWork(stage, "smoke"), SavedScores(layout.saved_scores("a"), [])
    assert not grew(work)
    for batch in ("first", "second"):
        saved.save(batch, [], {})
        assert [grew(work), grew(work)] == [True, False]
