"""The command line of denoise, simulate and score. Nothing heavy is imported before one runs."""

import json
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

Source = Annotated[
    Path, Argument(metavar="IN", help="CT scans in HU or photographs: a file, a folder or a zip.")
]
Target = Annotated[Path, Argument(metavar="OUT", help="Gets the format and the tree of IN.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace existing outputs; never inputs.")]
PixelSize = Annotated[float | None, Option(help="The pixel size of .npy slices, in mm.")]
AllBands = Annotated[
    bool, Option("--all-bands", help="Also change a raster's bands beyond its colours.")
]
Seed = Annotated[int, Option(help="The same seed gives the same files.")]
Threads = Annotated[int | None, Option(min=1, help="CPU threads; by default one for each core.")]


def denoise(
    source: Source,
    target: Target,
    weights: Annotated[
        Path | None,
        Option(help="A run's weights.safetensors; by default the built-in CT denoiser."),
    ] = None,
    strength: Annotated[
        float, Option(help="How much of the correction to apply, from 0 (none) to 1 (all).")
    ] = 1.0,
    dose: Annotated[
        float | None, Option(help="The scans' fraction of full dose, for dose-conditioned weights.")
    ] = None,
    sigma: Annotated[
        float | None, Option(help="Photographs' noise in levels out of 255; measured if not given.")
    ] = None,
    pixel_mm: PixelSize = None,
    resample: Annotated[
        bool, Option(help="Find the noise at the weights' pixel size, if the scan's is far off.")
    ] = True,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    threads: Threads = None,
    seed: Seed = 0,
    all_bands: AllBands = False,
    overwrite: Overwrite = False,
) -> None:
    """Denoise CT scans, or photographs with --weights. For research use only."""
    from quietscan.cli.denoise import Denoising, denoise_files
    from quietscan.models.weights import SHIPPED

    weights = weights or SHIPPED
    settings = Denoising(
        weights, dose, pixel_mm, resample, device, threads, seed, sigma, all_bands, strength
    )
    print(denoise_files(source, target, settings, overwrite))


def simulate(
    source: Source,
    target: Target,
    dose: Annotated[float | None, Option(help="For CT: the fraction of the dose to keep.")] = None,
    sigma: Annotated[
        float | None, Option(help="For photographs: the noise to add, in levels out of 255.")
    ] = None,
    kernel: Annotated[
        Literal["smooth", "body", "ramp", "sharp"] | None,
        Option(help="The CT noise's spectrum; by default that of each slice's own noise."),
    ] = None,
    pixel_mm: PixelSize = None,
    threads: Threads = None,
    seed: Seed = 0,
    all_bands: AllBands = False,
    overwrite: Overwrite = False,
) -> None:
    """Make lower-dose copies of CT scans, or noisy copies of photographs."""
    from quietscan.cli.simulate import Simulation, simulate_files

    settings = Simulation(dose, sigma, kernel, pixel_mm, threads, seed, all_bands)
    print(simulate_files(source, target, settings, overwrite))


def score(
    reference: Annotated[Path, Argument(help="The clean images: a file or a folder.")],
    test: Annotated[Path, Argument(help="The images to score, in the same format and tree.")],
    window: Annotated[
        tuple[float, float] | None,
        Option(metavar="LOW HIGH", help="Clip CT to this range in HU, and score over it."),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON, with each file's scores.")] = False,
) -> None:
    """Give the PSNR, SSIM and RMSE of images against their references."""
    from quietscan.cli.score import as_text, score_files

    scores = score_files(reference, test, window)
    print(json.dumps(scores, indent=2, allow_nan=False) if as_json else as_text(scores))
