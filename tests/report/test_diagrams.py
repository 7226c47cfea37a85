import pytest

from quietscan.models.registry import build_model
from quietscan.studies.denomamba.diagrams import draw_block, draw_hourglass

SMALL = {"width": 6, "encoder": [1, 2, 3], "decoder": [4, 2, 1], "state": 5, "expand": 3}


def labels(page):
    return [text.get_text() for text in page.axes.texts]


def test_hourglass_follows_the_configuration():
    network = build_model("denomamba", **SMALL)
    shown = labels(draw_hourglass(network, "demo"))
    assert [label.split("\n") for label in shown if "× FuseSSM" in label] == [
        ["Encoder 1", "1 × FuseSSM", "H × W × 6"],
        ["Encoder 2", "2 × FuseSSM", "H/2 × W/2 × 12"],
        ["Encoder 3", "3 × FuseSSM", "H/4 × W/4 × 24"],
        ["Decoder 3", "4 × FuseSSM", "H/2 × W/2 × 12"],
        ["Decoder 2", "2 × FuseSSM", "H × W × 6"],
        ["Decoder 1", "1 × FuseSSM", "H × W × 6"],
    ]
    assert shown.count("Down") == shown.count("Up") == 2
    assert f"{sum(p.numel() for p in network.state_dict().values()):,}" in shown


@pytest.mark.parametrize(
    ("change", "gone"),
    [
        ({"spatial": False}, "SSM along the pixels\nN = 5"),
        ({"channel": False}, "SSM along the channels\nN = 5"),
        ({"gcn": False}, "ReLU"),
        ({"cfm": False}, "Concat"),
        ({"identity": False}, "Identity"),
        ({"mixer": "efficient"}, "Linear\n6 → 18"),
    ],
)
def test_block_leaves_out_what_the_network_lacks(change, gone):
    assert gone in labels(draw_block(build_model("denomamba", **SMALL), "demo"))
    assert gone not in labels(draw_block(build_model("denomamba", **SMALL, **change), "demo"))
