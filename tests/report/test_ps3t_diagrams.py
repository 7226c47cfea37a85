import pytest

from quietscan.studies.ps3t.diagrams import DIAGRAMS
from tests.models.ps3t_cases import small


def labels(network):
    pages = {number: draw(network, "demo") for number, draw in DIAGRAMS.items()}
    return {n: "|".join(text.get_text() for text in page.axes.texts) for n, page in pages.items()}


def test_figures_follow_the_configuration():
    network = small("ps3t", rays=3, window=5, image_width=12, image_depth=7, image_heads=3)
    shown = labels(network)
    assert list(shown) == [1, 2, 3]
    assert f"{sum(p.numel() for p in network.state_dict().values()):,} parameters" in shown[1]
    assert "3 rays → 8" in shown[1]
    assert "5 tokens, 2 × 4 channels" in shown[2]
    for label in ("2×2 pixels → 12", "× 7", "4×4 tokens, 3 × 4 channels", "12 → 24 → 12"):
        assert label in shown[3]


@pytest.mark.parametrize(
    ("change", "figure", "gone"),
    [
        ({"attention": False}, 1, "(Eqs. 4–6)"),
        ({"attention": False}, 2, "Softmax"),
        ({"state_space": False}, 1, "(Eqs. 7–10)"),
        ({"attention": False, "state_space": False}, 1, "FBP"),
    ],
)
def test_an_ablated_part_is_left_out(change, figure, gone):
    assert gone in labels(small("ps3t"))[figure]
    assert gone not in labels(small("ps3t", **change))[figure]
