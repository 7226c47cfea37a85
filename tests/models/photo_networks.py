"""Small forms of the networks for photographs."""

import torch

SMALL = {
    "dncnn": {"width": 8, "layers": 3},
    "drunet": {"width": 8, "levels": 2, "depth": 1},
    "scunet": {"width": 8, "levels": 1, "depth": 2, "window": 4},
    "restormer": {"width": 4, "encoder": [1, 1, 1], "decoder": [1, 1, 1]},
    "mambair": {"width": 6, "groups": 1, "depth": 2, "state": 2},
    "ossmdnet": {"width": 6, "groups": 1, "depth": 2, "state": 2},
}


def parameters(network):
    return sum(p.numel() for p in network.parameters())


@torch.no_grad()
def stirred(network):
    """The network away from its initial weights, which silence some layers."""
    torch.manual_seed(0)
    for parameter in network.parameters():
        parameter += 0.2 * torch.randn_like(parameter)
    return network.eval()
