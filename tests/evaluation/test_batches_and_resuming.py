import shutil
import signal
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from quietscan.data.layout import Layout
from quietscan.errors import QuietscanError
from quietscan.evaluation import evaluator
from quietscan.evaluation.evaluator import evaluate
from quietscan.evaluation.networks import denoiser
from quietscan.evaluation.pace import Pace
from quietscan.evaluation.schema import Method
from quietscan.evaluation.tiling import WHOLE_UP_TO
from quietscan.models.weights import Card, Denoiser
from tests.models.ps3t_cases import shaken
from tests.pairs import make_pairs, row

LAYOUT, METHOD, CPU = Layout("smoke"), Method(run="r", model="m"), torch.device("cpu")
ROWS = [row(f"p{i // 3}", i, size=(24, 32 if i % 3 else 24)) for i in range(7)]
IDDPM = {"width": 8, "multipliers": [1], "blocks": 1, "attention_levels": 0, "sampling_steps": 3}
KILLED = """
import os, signal
from quietscan.data.layout import Layout
from quietscan.data.stack import Stack
from quietscan.evaluation.evaluator import evaluate
from quietscan.evaluation.schema import Method

def denoise(lows, pairs, indices):
    if indices == [2]:
        os.kill(os.getpid(), signal.SIGKILL)
    return [low / 2 for low in lows]

layout, same = Layout("smoke"), lambda *_: "x"
evaluate(Method(run="r", model="m"), {0: denoise}, [Stack(layout.pairs("test", "a"))], layout, same)
"""


def same(*_):
    return "x"


@pytest.fixture
def pairs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return make_pairs(LAYOUT.pairs("test", "a"), ROWS)


class Halving:
    def __init__(self, stop_at=None):
        self.seen, self.stop_at = [], stop_at

    def __call__(self, lows, pairs, indices):
        if self.stop_at in indices:
            raise KeyboardInterrupt
        self.seen += indices
        return [low / 2 for low in lows]


def taken_outputs():
    """The files' bytes. They are deleted, as DVC does before it runs a stage."""
    folders = [LAYOUT.metrics("r").parent, LAYOUT.samples("r")]
    files = {file: file.read_bytes() for folder in folders for file in folder.iterdir()}
    for folder in folders:
        shutil.rmtree(folder)
    assert len(files) == 3
    return files


def network(name, **arguments):
    torch.manual_seed(0)
    return shaken(Denoiser(Card(model=name, arguments=arguments)), 0.02).eval()


@given(st.lists(st.sampled_from([(8, 8), (8, 9), (600, 600), (2000, 2000)])), st.integers(1, 9))
def test_batches_hold_each_image_once_with_its_like_and_within_memory(sizes, most):
    batches = list(Pace(most, 0).batches([row(size=size) for size in sizes]))
    assert sorted(i for batch in batches for i in batch) == list(range(len(sizes)))
    for batch in batches:
        [(height, width)] = {sizes[i] for i in batch}
        assert len(batch) == 1 or len(batch) <= min(most, WHOLE_UP_TO / (height * width))
    assert sum(sizes[batch[0]] == (8, 8) for batch in batches) == -(-sizes.count((8, 8)) // most)


@pytest.mark.parametrize("pace", [Pace(1, 0), Pace(2, 3)])
@pytest.mark.parametrize("stop_at", [None, 0, 4, 6])
def test_neither_pace_nor_interruption_changes_a_byte(pairs, pace, stop_at):
    evaluate(METHOD, {0: Halving(), 1: Halving()}, [pairs], LAYOUT)
    assert pd.read_csv(LAYOUT.records("r"))["slice"].tolist() == 2 * [*range(7)]
    expected, first, stopped = taken_outputs(), Halving(), Halving(stop_at)
    if stop_at is not None:
        with pytest.raises(KeyboardInterrupt):
            evaluate(METHOD, {0: first, 1: stopped}, [pairs], LAYOUT, same, pace)
        assert not LAYOUT.metrics("r").exists()
    stopped.stop_at = None
    evaluate(METHOD, {0: first, 1: stopped}, [pairs], LAYOUT, same, pace)
    assert taken_outputs() == expected
    assert sorted(first.seen) == sorted(stopped.seen) == list(range(7))


def test_finished_work_survives_sigkill(pairs):
    assert subprocess.run([sys.executable, "-c", KILLED], check=False).returncode == -signal.SIGKILL
    evaluate(METHOD, {0: (rest := Halving())}, [pairs], LAYOUT, same)
    assert rest.seen == [2, 4, 5]
    resumed = taken_outputs()
    evaluate(METHOD, {0: Halving()}, [pairs], LAYOUT)
    assert taken_outputs() == resumed


@pytest.mark.parametrize("change", ["identity", "no identity", "data", "batch"])
def test_work_of_another_evaluation_is_not_taken_up(pairs, change):
    identity = {} if change == "no identity" else {"identity": same}
    with pytest.raises(KeyboardInterrupt):
        evaluate(METHOD, {0: Halving(5)}, [pairs], LAYOUT, **identity)
    pairs = make_pairs(pairs.folder, ROWS, seed=int(change == "data"))
    again, pace = Halving(), Pace(2 if change == "batch" else 1, 0)
    identity = {"identity": lambda *_: "y"} if change == "identity" else identity
    evaluate(METHOD, {0: again}, [pairs], LAYOUT, pace=pace, **identity)
    # The last image is a batch by itself at either pace.
    assert sorted(again.seen) == list(range(6 if change == "batch" else 7))


def test_a_new_seed_and_a_new_set_are_scored_alone(pairs):
    evaluate(METHOD, {0: Halving()}, [pairs], LAYOUT, same)
    other, first, second = make_pairs(LAYOUT.pairs("test", "b"), ROWS[:2]), Halving(), Halving()
    evaluate(METHOD, {0: first, 1: second}, [pairs, other], LAYOUT, same)
    assert (len(first.seen), len(second.seen)) == (2, 9)
    added = LAYOUT.records("r").read_bytes()
    evaluate(METHOD, {0: Halving(), 1: Halving()}, [pairs, other], LAYOUT)
    assert LAYOUT.records("r").read_bytes() == added


def test_the_next_batch_is_denoised_while_the_last_is_scored(pairs, monkeypatch):
    denoising, ct_scores = threading.Semaphore(0), evaluator.ct_scores

    def denoise(lows, pairs, indices):
        if indices != [0]:
            denoising.release(2)
        return lows

    def waiting_scores(*arguments):
        assert denoising.acquire(timeout=20)
        return ct_scores(*arguments)

    monkeypatch.setattr(evaluator, "ct_scores", waiting_scores)
    assert evaluate(METHOD, {0: denoise}, [pairs], LAYOUT, pace=Pace(1, 1))["batch"] == 1


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize(
    ("name", "arguments"), [("redcnn", {"width": 4}), ("iddpm", IDDPM | {"predicts": "velocity"})]
)
def test_a_networks_image_does_not_depend_on_its_batch(pairs, name, arguments, device):
    denoise, indices = denoiser(network(name, **arguments), torch.device(device), 0), [1, 2, 4]
    lows = [pairs.image("low", i).astype(np.float32) for i in indices]
    alone = [denoise([low], pairs, [i])[0] for low, i in zip(lows, indices, strict=True)]
    np.testing.assert_allclose(denoise(lows, pairs, indices), alone, atol=0.01)


@pytest.mark.parametrize(("name", "arguments"), [("redcnn", {"width": 4}), ("iddpm", IDDPM)])
def test_weights_that_blew_up_get_no_score_and_poor_ones_do(pairs, name, arguments):
    model = network(name, **arguments)
    denoisers = {0: denoiser(shaken(model, 0.15), CPU, 0)}
    evaluate(METHOD, denoisers, [pairs], LAYOUT)
    assert pd.read_csv(LAYOUT.records("r")).rmse_hu.mean() > 100
    taken_outputs()
    shaken(model, 30 if name == "iddpm" else 3)
    with pytest.raises(QuietscanError, match=r"^r (has diverged|gives NaN).* image 1 of data/"):
        evaluate(METHOD, denoisers, [pairs], LAYOUT)
    assert not LAYOUT.metrics("r").exists()
