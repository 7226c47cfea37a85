import pytest

from tests.pairs import make_pairs, row


@pytest.fixture
def pairs(tmp_path):
    return make_pairs(tmp_path / "pairs", [row(index=i, dose=(i + 1) / 10) for i in range(6)])
