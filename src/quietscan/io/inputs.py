"""The scans and photographs in a file or a folder tree."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from quietscan.errors import QuietscanError
from quietscan.io import side_files
from quietscan.io.ct import data_files, is_hidden, list_scan_files, log_left_out, root_of
from quietscan.io.dicom import STRAY
from quietscan.io.dicom_files import Dicom
from quietscan.io.dicom_series import vetted
from quietscan.io.images import is_image
from quietscan.io.itk_volumes import itk_format
from quietscan.io.nifti import NIFTI
from quietscan.io.photo_files import Photo
from quietscan.io.scan import Scan
from quietscan.io.series import LeftOut, LeftOutFiles, ScanFile
from quietscan.io.volumes import Array, ItkVolume, Nifti
from quietscan.progress import progress


@dataclass
class Inputs:
    """What `path` holds, by the path relative to it. `files` has those left out too."""

    path: Path
    files: list[ScanFile]
    data: set[Path] = field(default_factory=set)  # the files that detached headers name
    scans: dict[Path, Scan] = field(default_factory=dict)
    photos: dict[Path, Photo] = field(default_factory=dict)
    left_out: LeftOutFiles = field(default_factory=lambda: defaultdict(list))

    def leave_out(self, reason_for: Callable[[Scan | Photo], str | None]) -> None:
        for found in (self.scans, self.photos):
            for name in list(found):
                if reason := reason_for(found[name]):
                    self.left_out[reason].append(found.pop(name).file)

    def settle(self, verb: str) -> None:
        """Say what was left out, or refuse if that is everything."""
        if not self.scans and not self.photos:
            why = "; ".join(self.left_out) or "the folder is empty"
            raise QuietscanError(f"nothing to {verb} in {self.path}: {why}")
        log_left_out(self.left_out)


def named_format(path: Path) -> str | None:
    """The format that a file's name promises. DICOM files may have any other name."""
    if NIFTI.search(path.name):
        return Nifti.format
    if is_image(path):
        return Photo.format
    return Array.format if path.suffix.lower() == ".npy" else itk_format(path)


def find_inputs(path: Path, pixel_mm: float | None = None) -> Inputs:
    """Every file's header is checked here, before any work is done."""
    if pixel_mm is not None and not 0 < pixel_mm < math.inf:
        raise QuietscanError(f"--pixel-mm must be above 0, not {pixel_mm:g}")
    files, root = list_scan_files(path, private=False), root_of(path)
    inputs = Inputs(path, files, data_files(files))
    beside = {p for f in files if is_image(f.path) for p in side_files.find(f.path).values()}
    for file in progress(files, "headers", len(files)):
        name = file.home.relative_to(root)
        if file.path in inputs.data or file.path in beside:
            continue
        try:
            if root == path and is_hidden(name):
                raise LeftOut("hidden")
            match named_format(name):
                case Photo.format:
                    inputs.photos[name] = Photo(file)
                case Nifti.format:
                    inputs.scans[name] = Nifti(file)
                case Array.format:
                    inputs.scans[name] = Array(file, pixel_mm)
                case None:
                    inputs.scans[name] = Dicom(file)
                case _:
                    inputs.scans[name] = ItkVolume(file)
        except LeftOut as reason:
            said = str(reason).replace(STRAY, "not a scan or a photograph")
            inputs.left_out[said].append(file)
    _vet_dicom(inputs)
    return inputs


def _vet_dicom(inputs: Inputs) -> None:
    scans = {name: scan for name, scan in inputs.scans.items() if isinstance(scan, Dicom)}
    kept = defaultdict(list)
    for frame in vetted([f for scan in scans.values() for f in scan.frames], inputs.left_out):
        kept[frame.file].append(frame)
    for name, scan in scans.items():
        if len(kept[scan.file]) == len(scan.frames):
            scan.take(kept[scan.file])
        else:
            del inputs.scans[name]


def check_arrays(inputs: Inputs) -> None:
    """An array does not say its unit."""
    inputs.leave_out(lambda found: found.doubt if isinstance(found, Array) else None)
