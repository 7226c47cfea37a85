"""The command line of inspect. Nothing heavy is imported before it runs."""

import json
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from quietscan.cli.file_commands import Overwrite, PixelSize, ValueRange
from quietscan.errors import QuietscanError

STATUS = {"passed": 0, "flagged": 1, "not measured": 3}


def inspect(
    before: Annotated[Path, Argument(help="A CT scan in HU: a file, a folder or a zip.")],
    after: Annotated[Path, Argument(help="What a denoiser made of it, in the same format.")],
    html: Annotated[
        Path | None, Option(metavar="FILE", help="Write a page with the findings and pictures.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON, with all figures.")] = False,
    slices: Annotated[int, Option(min=1, help="The most slices to examine in a series.")] = 32,
    lesions: Annotated[
        bool, Option("--lesions", help="Also test the built-in denoiser on inserted lesions.")
    ] = False,
    weights: Annotated[
        Path | None, Option(help="Test these weights on inserted lesions instead.")
    ] = None,
    value_range: ValueRange = None,
    strength: Annotated[float, Option(help="As given to denoise.")] = 1.0,
    dose: Annotated[float | None, Option(help="As given to denoise.")] = None,
    sigma: Annotated[float | None, Option(help="As given to denoise.")] = None,
    resample: Annotated[bool, Option(help="As given to denoise.")] = True,
    seed: Annotated[int, Option(help="As given to denoise.")] = 0,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    pixel_mm: PixelSize = None,
    overwrite: Overwrite = False,
) -> None:
    """Tell what a denoiser did to a CT scan, with no reference. For research use only.

    The exit status is 0 if all checks pass, 1 if one is flagged, 2 after an error, and 3 if none
    is flagged but one cannot be measured.

    Both scans need the same format, the same slices and square pixels. Each series is judged alone,
    and harm to slices that are not examined goes unseen. Padding, and metal with 10 mm around it,
    are left out. The lesion check counts only if the network's output is the scan after, to 0.6 HU,
    so repeat the options that denoise was given.

    Strong edges have a contrast of 500 HU or more, and faint ones of 60 to 250 HU. The lesions are
    discs of 3 mm and +100 HU, and of 6 mm and -30 HU, in up to four slices. Without --pixel-mm,
    .npy pixels count as 0.7 mm.

    The JSON lists `series`, each with `findings` that have a check, outcome, text and figures.
    """
    from quietscan.cli import inspecting

    denoising = None
    if lesions or weights:
        from quietscan.cli.denoise import Denoising
        from quietscan.models.weights import SHIPPED

        denoising = Denoising(
            weights or SHIPPED,
            dose,
            pixel_mm,
            resample,
            device,
            seed=seed,
            sigma=sigma,
            strength=strength,
            value_range=value_range,
        )
    elif (strength, dose, sigma, resample, seed, value_range) != (1, None, None, True, 0, None):
        raise QuietscanError("denoise's options serve the lesion check: add --lesions or --weights")
    results = inspecting.inspect_files(before, after, html, overwrite, slices, pixel_mm, denoising)
    record = inspecting.as_record(results)
    print(json.dumps(record, indent=2, allow_nan=False) if as_json else inspecting.as_text(results))
    raise Exit(STATUS[record["outcome"]])
