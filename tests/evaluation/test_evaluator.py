import json

import numpy as np
import pandas as pd
import pytest

from quietscan.data.layout import Layout
from quietscan.errors import QuietscanError
from quietscan.evaluation.evaluator import evaluate
from quietscan.evaluation.filters import STRENGTHS_HU, nl_means, tune
from quietscan.evaluation.metrics import ct_scores
from quietscan.evaluation.networks import describe
from quietscan.evaluation.schema import Method, MetricFile
from quietscan.models.weights import Card, Denoiser
from tests.pairs import make_pairs, row

LAYOUT, METHOD = Layout("smoke"), Method(run="r", model="m")


@pytest.fixture
def pairs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    real = [row("a", i, origin="real") for i in range(3)]
    return make_pairs(
        LAYOUT.pairs("test", "set"), [*real, row("b", origin="real"), row("c", size=(20, 30))]
    )


def test_the_metric_file_summarises_the_records_by_origin(pairs):
    evaluate(METHOD, {7: lambda low, *_: low}, [pairs], LAYOUT)
    text = LAYOUT.metrics("r").read_text()
    assert text == json.dumps(json.loads(text), indent=2, sort_keys=True) + "\n"
    blocks = MetricFile.model_validate_json(text).seeds["7"]["test/set"]
    real = pd.read_csv(LAYOUT.records("r")).query("origin == 'real'")
    assert (blocks["real"].images, blocks["real"].patients) == (4, 2)
    assert blocks["real"].psnr.mean == pytest.approx(real.psnr.mean(), abs=1e-6)
    assert blocks["real"].psnr.sd == pytest.approx(real.psnr.std(), abs=1e-6)
    assert blocks["real"].rmse_hu.mean == pytest.approx(30, rel=0.05)
    assert blocks["synthetic"].psnr.sd is None
    shown = np.load(LAYOUT.samples("r") / "test.set.real.npy")
    assert np.array_equal(shown, pairs.image("low", 1))


def test_a_non_finite_image_is_an_error_and_not_a_score(pairs):
    with pytest.raises(QuietscanError, match="r gives NaN"):
        evaluate(METHOD, {0: lambda lows, *_: [lows[0] * np.nan]}, [pairs], LAYOUT)
    assert not LAYOUT.metrics("r").exists()


def test_tuning_finds_the_best_strength(pairs):
    def score(strength):
        images = (
            (pairs.image("full", i), nl_means(pairs.image("low", i), strength)) for i in range(5)
        )
        return np.mean([ct_scores(*pair, "head")["psnr_soft"] for pair in images])

    assert tune(pairs, 2) == max(STRENGTHS_HU, key=score)


def test_a_reduced_network_is_never_called_paper_size():
    def paper_size(variant, **arguments):
        model = Denoiser(Card(model="redcnn", arguments=arguments))
        return describe("r", model, variant).paper_size

    assert paper_size(set())
    assert paper_size(set(), width=96)
    assert paper_size({"width"}, width=8)
    assert not paper_size(set(), width=8)
