"""The scans and photographs in a file or a folder tree."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from quietscan.errors import QuietscanError
from quietscan.io import side_files
from quietscan.io.ct import list_files, log_left_out
from quietscan.io.dicom_files import Dicom
from quietscan.io.images import is_image
from quietscan.io.nifti import NIFTI
from quietscan.io.photo_files import Photo
from quietscan.io.scan import Scan
from quietscan.io.series import LeftOut, ScanFile
from quietscan.io.volumes import Array, Nifti
from quietscan.progress import progress

log = logging.getLogger(__name__)


@dataclass
class Inputs:
    """What `path` holds, by the path relative to it. `files` has those left out too."""

    path: Path
    files: list[ScanFile]
    scans: dict[Path, Scan] = field(default_factory=dict)
    photos: dict[Path, Photo] = field(default_factory=dict)
    left_out: dict[str, list[ScanFile]] = field(default_factory=lambda: defaultdict(list))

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
    return Array.format if path.suffix.lower() == ".npy" else None


def find_inputs(path: Path, pixel_mm: float | None = None) -> Inputs:
    """Every file's header is checked here, before any work is done."""
    if pixel_mm is not None and not 0 < pixel_mm < math.inf:
        raise QuietscanError(f"--pixel-mm must be above 0, not {pixel_mm:g}")
    # Named by their paths, but with no header text in any message.
    files = [ScanFile(file.path, file.label, private=True) for file in list_files(path, False)]
    inputs, root = Inputs(path, files), path if path.is_dir() else path.parent
    beside = {p for f in files if is_image(f.path) for p in side_files.find(f.path).values()}
    for file in progress(files, "headers", len(files)):
        if file.path in beside:
            continue
        name = file.path.relative_to(root)
        try:
            if path.is_dir() and any(part.startswith((".", "@eaDir")) for part in name.parts):
                raise LeftOut("hidden")
            match named_format(name):
                case Photo.format:
                    inputs.photos[name] = Photo(file)
                case Nifti.format:
                    inputs.scans[name] = Nifti(file)
                case Array.format:
                    inputs.scans[name] = Array(file, pixel_mm)
                case _:
                    inputs.scans[name] = Dicom(file)
        except LeftOut as reason:
            said = str(reason).replace("neither DICOM nor NIfTI", "not a scan or a photograph")
            inputs.left_out[said].append(file)
    return inputs


def check_arrays(inputs: Inputs) -> None:
    """An array says neither its unit nor which axis its slices lie along."""
    why = "values are not in HU, where air is -1000"
    inputs.leave_out(lambda found: why if isinstance(found, Array) and not found.in_hu else None)
    for scan in inputs.scans.values():
        count, (height, width) = len(scan.places), scan.places[0].shape
        if isinstance(scan, Array) and count == height > width:
            log.warning(
                f"{scan.file.label} is read as {count} slices of {height} x {width}; "
                "if its slices are the last axis, move that to the front"
            )
