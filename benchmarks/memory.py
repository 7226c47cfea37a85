"""Peak memory of `quietscan denoise` on long scans and a large scene, and the network's share of
its time. Needs 2 GB of temporary space.
"""

import argparse
import multiprocessing
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

PARTS = ("memory", "scene", "share")
FORMS = ("dicom", "a.nii", "a.nii.gz", "across.nii", "a.npy")


def apart(work: Callable[..., Any], *arguments: object) -> Any:
    """In a fresh process, which starts from the small peak of this one."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def make_weights(folder: Path, scene_model: str) -> None:
    from quietscan.models.weights import Card, Denoiser, save_model

    cheap = Card(model="redcnn", arguments={"width": 1, "kernel": 1})
    save_model(Denoiser(cheap), folder / "ct")
    arguments = {"width": 8, "layers": 2} if scene_model == "cheap" else {}
    name = "dncnn" if scene_model == "cheap" else scene_model
    scene = Card(model=name, arguments=arguments, units="RGB", scale=255, sigma=25)
    save_model(Denoiser(scene), folder / "rgb")


def make_scan(path: Path, count: int) -> None:
    import nibabel
    import numpy as np
    from pydicom import Dataset, uid

    body = np.hypot(*(np.indices((512, 512)) - 255.5)) < 200
    hu = np.where(body, np.random.default_rng(0).normal(40, 20, body.shape), -1000).astype("i2")
    volume = np.broadcast_to(hu, (count, *hu.shape))
    if path.suffix == ".npy":
        np.save(path, volume)
    elif path.stem == "across":  # the slices' axis is the fastest in the file
        nibabel.save(nibabel.Nifti1Image(volume, np.diag([0.8, 0.8, 0.8, 1])[[2, 1, 0, 3]]), path)
    elif path.suffix:
        nibabel.save(nibabel.Nifti1Image(volume.T, np.diag([0.8, 0.8, 2, 1])), path)
    else:
        path.mkdir()
        header = Dataset()
        header.update({"SOPClassUID": uid.CTImageStorage, "SeriesInstanceUID": uid.generate_uid()})
        header.update({"PixelSpacing": [0.8, 0.8], "RescaleSlope": 1, "RescaleIntercept": 0})
        for z in range(count):
            header.set_pixel_data(hu, "MONOCHROME2", 16)
            header.ImagePositionPatient = [0, 0, z]
            header.save_as(path / f"{z}.dcm", enforce_file_format=True)


def make_scene(path: Path, side: int) -> None:
    import numpy as np
    from PIL import Image

    levels = np.random.default_rng(0).integers(85, 171, (side, side, 3), np.uint8)
    Image.fromarray(levels).save(path, compress_level=1)


def denoise(source: Path, weights: Path) -> tuple[float, float, float]:
    """Peak MB, and the CPU seconds in the network and in all, with imports, on one thread."""
    import resource

    from quietscan.cli import file_commands as commands
    from quietscan.evaluation import user_scans

    inside, network = [], user_scans.run_network

    def timed(*arguments: Any) -> Any:
        start = time.process_time()
        result = network(*arguments)
        inside.append(time.process_time() - start)
        return result

    user_scans.run_network, sys.stdout = timed, None
    commands.denoise(source, source.parent / "out", weights, device="cpu", threads=1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    return peak, sum(inside), time.process_time()


def measure(make: Callable[[Path, int], None], name: str, size: int, weights: Path) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        apart(make, Path(folder, name), size)
        return apart(denoise, Path(folder, name), weights)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", type=Path, help="of a CT network, for its share of the time")
    parser.add_argument("--slices", type=int, default=1000)
    parser.add_argument("--side", type=int, default=4000)
    parser.add_argument("--scene-model", default="cheap", help="or a network at its paper's size")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    given = parser.parse_args()
    counts = given.slices // 10, given.slices
    with tempfile.TemporaryDirectory() as name:
        apart(make_weights, folder := Path(name), given.scene_model)
        for form in FORMS if "memory" in given.parts else ():
            (few, *_), (many, inside, whole) = (
                measure(make_scan, form, count, folder / "ct") for count in counts
            )
            print(
                f"{form}: {few:.0f} MB for {counts[0]} slices, {many:.0f} MB for {counts[1]}, "
                f"{many / few:.2f}x; {(whole - inside) / counts[1] * 1000:.0f} ms a slice outside",
                flush=True,
            )
        if "scene" in given.parts:
            peak, *_ = measure(make_scene, "scene.png", given.side, folder / "rgb")
            print(f"{given.side} x {given.side} scene, {given.scene_model}: {peak:.0f} MB")
    if "share" in given.parts:
        _, inside, whole = measure(make_scan, "dicom", given.slices, given.weights)
        print(f"{given.slices} DICOM slices: {inside / whole:.1%} of {whole:.0f} s in the network")


if __name__ == "__main__":
    main()
