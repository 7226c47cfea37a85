"""Wall time of the commands and of the functions that read and build, on a small and a large
input, each in a new process. Run it in a project in which the demo has run.
"""

import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from commands import apart, make_scan, make_scene

RUNS = Path("runs/demo").resolve()
CT = RUNS / "denomamba/denomamba-25/weights.safetensors"
RGB = RUNS / "ossmdnet/ossmdnet-natural-25/weights.safetensors"
SLICES, SIDES = (1, 100), (256, 2000)


def report(label: str, *arguments: object) -> None:
    start = time.perf_counter()
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
    print(f"{time.perf_counter() - start:7.2f} s  {label}", flush=True)


def command(*arguments: object, on: str = "") -> None:
    label = f"{arguments[0]}, {on}" if on else shlex.join(map(str, arguments))
    report(label, "-m", "quietscan", *arguments)


def function(label: str, call: str) -> None:
    report(label, "-c", f"import quietscan; quietscan.{call}")


def on_files(clean: Path, on: str, noise: tuple[str, float], weights: Path) -> None:
    noisy, denoised = (clean.with_name(f"{step}-{clean.name}") for step in ("noisy", "denoised"))
    command("simulate", clean, noisy, *noise, on=on)
    command("denoise", noisy, denoised, "--weights", weights, on=on)
    command("score", clean, denoised, on=on)


def main() -> None:
    for line in ("--help", "check", "plan", "audit", "diff HEAD"):
        command(*line.split())
    function("load_model, demo size", f"load_model({str(CT)!r})")
    function("build_model, paper size", "build_model('denomamba')")
    with tempfile.TemporaryDirectory() as name:
        command("init", Path(name, "project"), on="a new folder")
        for count in SLICES:
            apart(make_scan, scan := Path(name, f"dicom{count}"), count)
            function(f"read_ct, {count} slices", f"read_ct({str(scan)!r})[0].hu")
            on_files(scan, f"{count} slices", ("--dose", 0.25), CT)
        for side in SIDES:
            apart(make_scene, scene := Path(name, f"{side}.png"), side)
            on_files(scene, f"{side} x {side} pixels", ("--sigma", 25), RGB)


if __name__ == "__main__":
    main()
