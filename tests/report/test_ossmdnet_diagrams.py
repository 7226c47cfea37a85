import pytest
import torch

from quietscan import build_model
from quietscan.studies.ossmdnet.diagrams import DIAGRAMS

SMALL = {"width": 6, "groups": 3, "depth": 2, "state": 5, "expand": 3}


def texts(figure, **changes):
    with torch.device("meta"):
        network = build_model("ossmdnet", **SMALL, **changes)
    return DIAGRAMS[figure](network, "demo").axes.texts


def labels(figure, **changes):
    return {text.get_text() for text in texts(figure, **changes)}


def test_architecture_follows_the_configuration():
    wanted = {"3 × DFEG\nH × W × 6", "2 × DFEM", "Conv 1×1\n6 → 18", "Four spatial scans\nN = 5"}
    assert wanted <= labels(1)


@pytest.mark.parametrize(
    ("figure", "part", "gone"),
    [
        (1, "oss", "OSSModule"),
        (2, "oss", "H forward"),
        (1, "channel_attention", "Channel\nattention"),
        (1, "local", "GELU"),
        (1, "stacked", "2 × DFEM"),
    ],
)
def test_what_the_network_lacks_is_left_out(figure, part, gone):
    assert gone in labels(figure) - labels(figure, **{part: False})


def test_each_scan_takes_its_second_step_in_the_direction_of_its_name():
    shown = texts(2)
    first, second = (
        torch.tensor([text.get_position() for text in shown if text.get_text() == step])
        for step in "12"
    )
    names = [text.get_text() for text in shown if text.get_text().endswith("ward")]
    assert dict(zip(names, (second - first).sign().tolist(), strict=True)) == {
        "W forward": [1, 0],
        "W backward": [-1, 0],
        "H forward": [0, 1],
        "H backward": [0, -1],
        "Channel forward": [1, 0],
        "Channel backward": [-1, 0],
    }
