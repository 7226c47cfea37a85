"""Time each `quietscan` command on a small and a large input, and print a Markdown table.

Each runs in a new process, so its start counts. Run this in a project in which the demo has run:
it works on a copy, which needs 2 GB of temporary space.
"""

# Seconds on 2 cores of a Zen 5, for the commands that docs/performance.md does not list:
#
#     Command             Small  Large      Command     Small  Large
#     inspect             0.9    8.4        check       2.2
#     simulate, photo     0.4               plan        1.2    1.6
#     denoise, photo      1.9               stages      0.4    0.4
#     score, photo        0.4               sources     0.3
#     onnx                8.5               audit       2.2    4.3
#     --help              0.1               diff        0.8    0.8
#     init, use           0.3               reproduced  0.8    0.8
#     export              17                report             19
#     sweep, two tries    30                keep        1.5    1.6

import argparse
import io
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

from memory import apart

INPUTS = """\
CT: 2 slices of 384² in MetaImage, and 120 of 640² in a zip of run-length DICOM.
Photographs: 333 × 251 in JPEG, and 3,000 × 2,200 in 16-bit TIFF."""
RESULTS = ("params.yaml", "dvc.lock", "data/demo", "runs/demo", "reports/demo")
# The arguments on a small and a large input. A row may read what an earlier one wrote.
ON_FILES = {
    "`simulate`, CT": (
        "simulate few.mha low.mha --dose 0.4",
        "simulate many.zip low --dose 0.4",
    ),
    "`denoise`, CT": ("denoise low.mha denoised.mha", "denoise low denoised"),
    "`score`, CT": ("score few.mha denoised.mha", "score many.zip denoised"),
    "`inspect`": (
        "inspect low.mha denoised.mha",
        "inspect low denoised --lesions --html page.html",
    ),
    "`simulate`, photograph": (
        "simulate small.jpg noisy.jpg --sigma 25",
        "simulate large.tif noisy.tif --sigma 25",
    ),
    "`denoise`, photograph": (
        "denoise noisy.jpg denoised.jpg --weights rgb.safetensors",
        "denoise noisy.tif denoised.tif --weights rgb.safetensors",
    ),
    "`score`, photograph": ("score small.jpg denoised.jpg", "score large.tif denoised.tif"),
    "`onnx`": ("onnx ct.safetensors ct.onnx", ""),
    "`--help`": ("--help", ""),
    "`init`": ("init new", ""),
}
ON_RESULTS = {
    "`check`": ("check", ""),
    "`plan`: smoke, paper": ("plan --scale smoke", "plan --scale paper"),
    "`stages`: one study's headline, all": ("stages ps3t/headline", "stages headline"),
    "`sources`, with nothing to ask": ("sources --scale smoke", ""),
    "`audit`: one study, all": ("audit --study ps3t", "audit"),
    "`diff`: one study, all": ("diff HEAD --study ps3t", "diff HEAD"),
    "`reproduced`: one study, all": ("reproduced --study ps3t", "reproduced"),
    "`report`": ("", "report"),
    "`keep`: one run, all": ("keep ps3t --reason timing", "keep --reason timing"),
}
IN_NEW_PROJECT = {
    "`use`": ("use --scale smoke", ""),
    "`export`, making the smoke scale's images": ("export built-in ../exported", ""),
    "`sweep`, two tries at the smoke scale": ("sweep ct", ""),
}
TO_SWEEP = {
    "runs": "tuned: {comparison: ct, study: denomamba, model: redcnn, data: main-25, "
    "score: test/main-25, tries: {network.width: [4, 6]}}",
    "rows": "ct-tuned: {comparison: ct, run: tuned}",
}


def make_scans(folder: Path) -> None:
    import numpy as np
    import SimpleITK
    from pydicom import Dataset, uid
    from scipy.ndimage import gaussian_filter

    from quietscan.physics.phantoms.patient import phantom

    def scanned(anatomy: str, slices: int, size: int) -> tuple[np.ndarray, float]:
        body = phantom(anatomy, 7, slices, size)
        noise = gaussian_filter(
            np.random.default_rng(7).normal(0, 35, body.hu.shape), 0.7, axes=(1, 2)
        )
        return (body.hu + noise).astype("i2"), round(body.pixel_mm, 3)

    hu, pixel_mm = scanned("chest", 2, 384)
    image = SimpleITK.GetImageFromArray(hu)
    image.SetSpacing((pixel_mm, pixel_mm, 5))
    SimpleITK.WriteImage(image, folder / "few.mha")

    hu, pixel_mm = scanned("abdomen", 6, 640)
    header = Dataset()
    header.update({"SOPClassUID": uid.CTImageStorage, "SeriesInstanceUID": uid.generate_uid()})
    header.update({"PixelSpacing": [pixel_mm] * 2, "RescaleSlope": 1, "RescaleIntercept": 0})
    with zipfile.ZipFile(folder / "many.zip", "w") as archive:
        for index, values in enumerate(hu):
            header.set_pixel_data(values, "MONOCHROME2", 16)
            header.compress(uid.RLELossless)
            for z in range(index, 120, len(hu)):
                header.ImagePositionPatient, header.SOPInstanceUID = [0, 0, z], uid.generate_uid()
                header.save_as(file := io.BytesIO(), enforce_file_format=True)
                archive.writestr(f"{z}.dcm", file.getvalue())
            del header.file_meta


def make_photographs(folder: Path) -> None:
    import numpy as np
    import tifffile
    from PIL import Image
    from skimage import data

    Image.fromarray(data.coffee()).resize((333, 251)).save(folder / "small.jpg")
    large = np.pad(
        data.immunohistochemistry(), ((0, 2200 - 512), (0, 3000 - 512), (0, 0)), "reflect"
    )
    tifffile.imwrite(folder / "large.tif", large.astype("u2") * 257, compression="zlib")


def make_weights(folder: Path) -> None:
    """The demo's OSSMDNet costs the same untrained."""
    from quietscan.models.weights import SHIPPED, Card, Denoiser, save_model
    from quietscan.pipeline.recipes import read_recipe

    shutil.copyfile(SHIPPED, folder / "ct.safetensors")
    arguments = read_recipe("ossmdnet-natural-25", "demo").network
    card = Card(model="ossmdnet", arguments=arguments, units="RGB", scale=255, sigma=25)
    save_model(Denoiser(card), folder / "rgb.safetensors")


def copy_project(target: Path) -> None:
    """Some commands write, so they get a copy of the commit, and of the results as they are now."""
    subprocess.run(["git", "clone", "--quiet", ".", target], check=True)
    for part in map(Path, RESULTS):
        if part.is_dir():
            shutil.copytree(part, target / part, dirs_exist_ok=True)
        else:
            shutil.copyfile(part, target / part)


def add_run_to_sweep(project: Path) -> None:
    file = project / "params.yaml"
    for section, entry in TO_SWEEP.items():
        heading = f"\n{section}:\n"
        file.write_text(file.read_text("utf-8").replace(heading, f"{heading}  {entry}\n"), "utf-8")


def cells(arguments: str, folder: Path) -> str:
    """Seconds, CPU seconds and peak MB. A failure's message goes to the standard error."""
    if not arguments:
        return "| |"
    command, start = (
        [sys.executable, "-m", "quietscan", *shlex.split(arguments)],
        time.perf_counter(),
    )
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=folder, text=True, **pipes) as process:
        said = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    # 1 and 3 are what a check found.
    if os.waitstatus_to_exitcode(status) not in (0, 1, 3) or "Traceback" in said:
        print(f"quietscan {arguments}: {said}", file=sys.stderr)
        return "failed | |"
    return (
        f"{seconds:.1f} ({usage.ru_utime + usage.ru_stime:.1f}) | {usage.ru_maxrss / 976.6:.0f} |"
    )


def print_rows(rows: dict[str, tuple[str, str]], folder: Path) -> None:
    for label, sizes in rows.items():
        print(f"| {label} |", *(cells(arguments, folder) for arguments in sizes), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--without-demo", action="store_true", help="leave out those that read results"
    )
    without_demo = parser.parse_args().without_demo
    print(f"{INPUTS}\n\n| Command | Small, s (CPU) | MB | Large, s (CPU) | MB |\n{'|---' * 5}|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for make in (make_scans, make_photographs, make_weights):
            apart(make, folder)
        # Numba compiles its kernels once, which is no part of a command's time.
        cells("simulate few.mha warm.mha --dose 0.4", folder)
        cells("denoise small.jpg warm.jpg --weights rgb.safetensors", folder)
        print_rows(ON_FILES, folder)
        add_run_to_sweep(folder / "new")
        print_rows(IN_NEW_PROJECT, folder / "new")
        if not without_demo:
            copy_project(folder / "project")
            print_rows(ON_RESULTS, folder / "project")


if __name__ == "__main__":
    main()
