import numpy as np
import pytest

from quietscan.cli.score import score_files
from quietscan.errors import QuietscanError


@pytest.mark.parametrize("window", [None, (-160, 240)])
def test_a_blank_slice_does_not_raise_the_score(tmp_path, window):
    rng, air = np.random.default_rng(0), np.full((16, 16), -1000.0)
    body = np.where(np.eye(16) > 0, air, rng.normal(40, 50, air.shape))
    noisy = body + rng.normal(0, 20, body.shape)

    def score(reference, test):
        np.save(tmp_path / "a.npy", reference), np.save(tmp_path / "b.npy", test)
        return score_files(tmp_path / "a.npy", tmp_path / "b.npy", window)

    assert score([body, air], [noisy, air]) == score([body], [noisy])
    with pytest.raises(QuietscanError, match="is blank"):
        score([air], [noisy])
