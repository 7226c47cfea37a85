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
ValueRange = Annotated[
    tuple[float, float] | None,
    Option("--range", metavar="LOW HIGH", help="The values that outside weights see as 0 and 1."),
]
Threads = Annotated[int | None, Option(min=1, help="CPU threads; by default one for each core.")]


def denoise(
    source: Source,
    target: Target,
    weights: Annotated[
        Path | None,
        Option(
            help="A run's weights.safetensors, an .onnx file or an authors' checkpoint; "
            "by default the built-in CT denoiser."
        ),
    ] = None,
    value_range: ValueRange = None,
    strength: Annotated[
        float, Option(help="How much of the correction to apply, from 0 (none) to 1 (all).")
    ] = 1.0,
    dose: Annotated[
        float | None, Option(help="The scans' fraction of full dose, for dose-conditioned weights.")
    ] = None,
    sigma: Annotated[
        float | None,
        Option(
            help="Photographs' noise in levels out of 255; measured if not given. "
            "For outside CT weights that are told the noise, it is in HU."
        ),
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
    """Denoise CT scans, or photographs with --weights. For research use only.

    The weights decide whether CT or photographs are denoised, and files of the other kind are left
    out. An image of over 1024² pixels is denoised in overlapping tiles of up to 320². A smaller one
    is denoised whole, which takes up to 8 KB of memory a pixel.

    The built-in denoiser sees every scan as it is. The weights of a CT run record the noise and the
    pixel size of their training slices. A network that expects more noise than a scan has would
    remove anatomy, so on a cleaner slice its correction is multiplied by the ratio of the two noise
    variances. A full-dose scan with a sharp kernel can be as noisy as the training slices. It then
    gets the whole correction, and small nodules fade. Weights that record no noise are applied as
    they are, and those that need projections, such as PS³T's, are refused.

    If the pixel size differs from the weights' by over a factor of 1.4, the noise is found in a
    resampled copy, and the anatomy is never interpolated. Expect a poor result past a factor of 4,
    and noise that is finer than the weights' pixels stays. Without --pixel-mm, .npy slices are
    never resampled.

    Weights for photographs are trained for one noise level. If an image is grey, or its noise is
    not between 0.75 and 1.4 times that level, its fine detail is scaled to fit. Texture can pass
    for noise, and blurred noise for texture, so give --sigma if you know it.
    """
    from quietscan.cli.denoise import Denoising, denoise_files
    from quietscan.models.weights import SHIPPED

    settings = Denoising(
        *(weights or SHIPPED, dose, pixel_mm, resample, device, threads, seed),
        *(sigma, all_bands, strength, value_range),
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
    """Make lower-dose copies of CT scans, or noisy copies of photographs.

    The noise that is added to a CT slice has the level and texture of the slice's own. A slice with
    too little flat tissue to measure that in borrows it from the nearest slice of its series. If no
    slice can be measured, the command stops, so lower the dose before you crop.

    Slices that are not axial, are over 3 m wide or have oblong pixels are left out, and .npy pixels
    count as 0.7 mm unless you say otherwise. A DICOM header's tube current, exposure and CTDIvol
    are scaled to the new dose.

    Photographs get Gaussian noise, which their file's format then clips and rounds. An image's
    noise follows from the seed, its pixels and its position, and not from its name.
    """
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
    """Give the PSNR, SSIM and RMSE of images against their references.

    Each figure is a mean over slices or photographs. Files pair by their relative path, and slices
    by their position. An image without a partner of the same size, spacing and place is an error.

    CT is scored over each reference slice's own range, or in --window, with SSIM in 7 x 7 pixels
    and RMSE in HU. Without --window, each series is also scored in the window of the anatomy that
    its reference shows. That is told from the pixels, never the header, and an upper abdomen can
    pass for a chest. Padding counts as air, and slices whose reference is blank are left out.
    Arrays that are not in HU are scored in their own unit.

    Photographs are scored as 8-bit RGB, with SSIM in an 11 x 11 Gaussian window, over the pixels
    that hold data in the reference. The two files may differ in bit depth if their brightness tells
    which value is white.

    The JSON has psnr, ssim, rmse, images, units, window, convention, anatomies and files.
    """
    from quietscan.cli.score import as_text, score_files

    scores = score_files(reference, test, window)
    print(json.dumps(scores, indent=2, allow_nan=False) if as_json else as_text(scores))
