"""Whether IDDPM and SADiff work with the papers' sampler.

python benchmarks/diffusion.py predictors               # known predictors in place of a network
python benchmarks/diffusion.py train SCANS iddpm FILE   # or sadiff: narrow, for half an hour
python benchmarks/diffusion.py score SCANS FILE         # on the patients that training left out
"""

# Measured by `predictors`: the RMS distance in HU from a known mean after 1,000 steps, for images
# that spread by 10 HU about it. The exact predictor falls short of 10 at so narrow a spread.
#
#     Predicted noise              Without the clip  With it
#     exact                        8.9               8.9
#     5% too small                 9.5               9.5
#     0.05 too high                9.0               9.0
#     with a random error of 0.05  8.9               8.9
#     never beyond ±2.5            712               19
#     blind to the image's mean    1,699             721
#
# So the clip rescues single pixels that drift, but only training cures a drift of the whole image.
#
# Measured by `train` and `score`: the RMS error in HU on 16 crops of 32² from 11 patients, after
# one training on 40 others. The input's is 20.0. SADiff's first phase takes 2,000 of its steps, and
# alone reaches 16.7.
#
#     Network  Trained steps  Sampled without the clip  With it  In 10 steps  Mean of two samples
#     IDDPM    500            566                       300      394          234
#     IDDPM    7,561          22.4                      22.4     22.6         19.3
#     SADiff   2,500          1,756                     591      700          503
#     SADiff   8,653          21.7                      21.7     20.7         19.1
#
# Crops this small do not show whether a network holds the level of a whole slice.

import argparse
import itertools
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from quietscan import load_model, read_ct
from quietscan.data.batch import Batch
from quietscan.models.blocks.diffusion import (
    HIGHEST_HU,
    SHORT_STEPS,
    STEPS,
    Chain,
    GuidedDiffusion,
    short_chain,
)
from quietscan.models.context import Context
from quietscan.models.weights import SCALES, Card, Denoiser, save_model
from quietscan.physics.fanbeam import FanBeam
from quietscan.physics.geometry import Geometry
from quietscan.physics.projections import Projections
from quietscan.physics.units import LOWEST_HU
from quietscan.training.objectives.iddpm import Diffusion
from quietscan.training.objectives.sadiff import TwoPhases

SIDE, PIXEL_MM, NOISE_HU, SPREAD_HU = 32, 1.5, 20.0, 10.0
BATCH, RATE, FIRST_PHASE = 8, 1e-3, 2000
BEAM = FanBeam(SIDE, PIXEL_MM, views=48, detectors=48)
GEOMETRY = Geometry(size=SIDE, views=48, detectors=48, pitch_mm=BEAM.pitch_mm)
NARROW = {"width": 16, "multipliers": [1, 2, 2], "blocks": 1, "attention_levels": 0, "heads": 1}
ARGUMENTS = {"iddpm": NARROW, "sadiff": NARROW | {"sinogram_width": 8, "sinogram_layers": 3}}
FAULTS: dict[str, Callable[[Tensor], Tensor]] = {
    "exact": lambda noise: noise,
    "5% too small": lambda noise: 0.95 * noise,
    "0.05 too high": lambda noise: noise + 0.05,
    "random error of 0.05": lambda noise: noise + 0.05 * torch.randn_like(noise),
    "never beyond 2.5": lambda noise: noise.clamp(-2.5, 2.5),
    "blind to the mean": lambda noise: noise - noise.mean((2, 3), keepdim=True),
}


class Predictor(nn.Module):
    """The best estimate of the noise if images are normal about the guide, with a `fault`."""

    def __init__(self, fault: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.fault, self.chain = fault, Chain(STEPS)

    def forward(self, both: Tensor, times: Tensor) -> Tensor:
        (state, guide), at = both.chunk(2, 1), self.chain.at(times)
        variance = (at.signal * SPREAD_HU / SCALES["HU"]) ** 2 + at.noise**2
        noise = at.noise * (state - at.signal * guide) / variance
        return torch.cat([self.fault(noise), torch.zeros_like(noise)], 1)


def rms(errors: Tensor) -> float:
    return errors.square().mean().sqrt().item()


def without_and_with_clip(network: GuidedDiffusion, sample: Callable[[], Tensor]) -> Iterator:
    """Two samples from the same noise."""
    torch.manual_seed(0)
    with patch.object(network, "limits", return_value=(-torch.inf, torch.inf)):
        yield sample()
    torch.manual_seed(0)
    yield sample()


def predictors() -> None:
    print(f"RMS distance from the mean, in HU, without and with the clip; {SPREAD_HU} is right")
    guide = torch.full((4, 1, 64, 64), 40 / SCALES["HU"])
    for name, fault in FAULTS.items():
        network = GuidedDiffusion(Predictor(fault), STEPS, "noise", None)
        samples = without_and_with_clip(network, lambda n=network: n.sample(guide, guide))
        print(f"{name:22}", *(f"{rms(SCALES['HU'] * (s - guide)):9.1f}" for s in samples))


def halved_slices(scans: Path, held_out: bool) -> list[Tensor]:
    """Every fifth patient is held out."""
    patients = defaultdict(list)
    for series in read_ct(scans):
        for i in range(series.shape[0] if series.plane == "axial" else 0):
            hu = torch.from_numpy(series.read(i))
            patients[series.patient].append(F.avg_pool2d(hu[None], 2)[0])
    chosen = (name for i, name in enumerate(sorted(patients)) if (i % 5 == 0) == held_out)
    return [hu for name in chosen for hu in patients[name]]


def scanned(slices: list[Tensor], count: int, seed: int) -> list[Tensor]:
    """Crops of the body, each scanned by itself: noisy and clean images, then their sinograms."""
    rng, crops = np.random.default_rng(seed), []
    while len(crops) < count:
        hu = slices[rng.integers(len(slices))]
        top, left = (rng.integers(side - SIDE) for side in hu.shape)
        if (crop := hu[top : top + SIDE, left : left + SIDE]).median() > -500:
            crops.append(crop)
    full = BEAM.project((torch.stack(crops)[:, None] / 1000 + 1) * GEOMETRY.water_per_mm)
    noise = torch.from_numpy(rng.standard_normal(full.shape, np.float32))
    noise *= NOISE_HU / 1000 * GEOMETRY.water_per_mm / BEAM.fbp(noise[:64], GEOMETRY.kernel).std()
    scan = projections(full + noise)
    images = (scan.reconstruct(s).clamp(LOWEST_HU, HIGHEST_HU) for s in (scan.sinograms, full))
    return [*images, scan.sinograms, full]


def projections(sinograms: Tensor) -> Projections:
    return Projections(sinograms, GEOMETRY, (PIXEL_MM,) * len(sinograms))


def train(scans: Path, name: str, weights: Path, minutes: float) -> None:
    data = scanned(halved_slices(scans, held_out=False), 4000, seed=0)
    torch.manual_seed(0)
    model = Denoiser(Card(model=name, arguments=ARGUMENTS[name]))
    network = model.network
    objective = Diffusion(network) if name == "iddpm" else TwoPhases(network, FIRST_PHASE)
    objective.to(memory_format=torch.channels_last)
    betas = (0.5 if name == "iddpm" else 0.9, 0.999)
    adam, began = torch.optim.Adam(model.parameters(), betas=betas, fused=True), time.monotonic()
    for step in itertools.count():
        if (done := (time.monotonic() - began) / (60 * minutes)) >= 1:
            break
        adam.param_groups[0]["lr"] = RATE * 0.5 ** (done // 0.3)
        chosen = torch.randint(len(data[0]), (BATCH,))
        low, full, low_rays, full_rays = (tensor[chosen] for tensor in data)
        context = Context(projections=projections(low_rays))
        batch = Batch(model.normalise(low), model.normalise(full), context, full_rays)
        for _, loss in objective.losses(batch, torch.tensor(step)):
            adam.zero_grad()
            loss.backward()
            adam.step()
    model.card = model.card.model_copy(update={"steps": step})
    save_model(model, weights)


@torch.no_grad()
def score(scans: Path, weights: Path) -> None:
    low, full, rays, _ = scanned(halved_slices(scans, held_out=True), 16, seed=1)
    model, scan = load_model(weights), projections(rays)
    print(f"{model.card.model} after {model.card.steps} steps. RMS error in HU")
    print(f"input: {rms(low - full):.1f}")
    if model.card.model == "sadiff":
        first = model.network.guidance(model.normalise(low), scan)[0] * model.card.scale
        print(f"first phase alone: {rms(first - full):.1f}")
    for steps in (SHORT_STEPS, STEPS):
        with short_chain(model.network, steps):
            plain, clipped = without_and_with_clip(model.network, lambda: model(low, None, scan))
            print(f"{steps} steps: {rms(plain - full):.1f} without the clip,", end=" ")
            print(f"{rms(clipped - full):.1f} with it", flush=True)
    second = model(low, None, scan)
    print(f"mean of two samples: {rms((clipped + second) / 2 - full):.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    parsers = {run: commands.add_parser(run.__name__) for run in (predictors, train, score)}
    for run, command in parsers.items():
        command.set_defaults(run=run)
    for run in (train, score):
        parsers[run].add_argument("scans", type=Path)
    parsers[train].add_argument("name", choices=ARGUMENTS)
    parsers[train].add_argument("--minutes", type=float, default=30)
    for run in (train, score):
        parsers[run].add_argument("weights", type=Path)
    given = vars(parser.parse_args())
    given.pop("run")(**given)


if __name__ == "__main__":
    main()
