"""Find the CT series in a file or folder tree, and whose they are."""

import logging
import os
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import scipy

from quietscan.errors import QuietscanError
from quietscan.io.archives import Unpacked, is_zip
from quietscan.io.dicom import Frame, read_frames
from quietscan.io.dicom_series import stack, vetted
from quietscan.io.itk_volumes import data_file, itk_format, read_itk
from quietscan.io.nifti import NIFTI, read_nifti
from quietscan.io.series import LeftOut, LeftOutFiles, ScanFile, Series

log = logging.getLogger("quietscan.data.ct")  # the name that users filter by

# Matched against an ID's letters and digits. A numbered pseudonym such as ANON017 is a real ID.
PLACEHOLDER = re.compile(
    r"(anon(ym(ous|e|i[sz]ed)?)?|deidentified|unknown|removed|redacted|none|null|na|no|"
    r"empty|blank|default|dummy|test)?(patient)?(id|name)?|0+|x+"
)
NAMES_SHOWN = 3


def read_ct(path: str | os.PathLike[str], private: bool = False) -> list[Series]:
    """The CT series in a file, a zip or a folder tree, sorted by patient.

    Pixels are read on demand. No message quotes a header. With `private`, none quotes a name below
    `path` either: a file goes by its number in sorted order. docs/files.md has the rules.
    """
    path = Path(path)
    root = root_of(path)
    frames: dict[str, list[Frame]] = defaultdict(list)
    volumes: list[tuple[str, Series]] = []
    left_out: LeftOutFiles = defaultdict(list)
    files = list_scan_files(path, private)
    data = data_files(files)
    for file in (file for file in files if file.path not in data):
        *folders, name = file.home.relative_to(root).parts
        folder = folders[0] if folders else root.resolve().name
        try:
            if name.startswith("._"):
                raise LeftOut("a macOS resource fork")
            if stem := volume_stem(name):
                grid, voxels = (read_nifti if NIFTI.search(name) else read_itk)(file)
                owner = folder if folders else stem
                volumes += [(owner, series) for series in grid.series(voxels, owner)]
            else:
                frames[folder] += read_frames(file)
        except LeftOut as reason:
            left_out[str(reason)].append(file)

    frames = {folder: vetted(members, left_out) for folder, members in frames.items()}
    names = _patient_names(frames)
    by_patient: dict[str, list[Frame]] = defaultdict(list)
    for folder, members in frames.items():
        for frame in members:
            by_patient[names[_owner(frame, folder)]].append(frame)
    found = [replace(series, patient=names.get(owner, owner)) for owner, series in volumes]
    for patient, members in by_patient.items():
        stacks, copies = stack(members, patient)
        found += stacks
        for copy in copies:
            left_out["a copy of another file"].append(copy)

    log_left_out(left_out)
    if not found:
        why = f" (left out: {'; '.join(left_out)})" if left_out else ""
        raise QuietscanError(f"no CT images in {path}{why}; give CT scans in HU")
    return sorted(found, key=lambda series: series.patient)


def root_of(path: Path) -> Path:
    """What the names of the files in `path` are relative to."""
    return path if path.is_dir() or is_zip(path) else path.parent


def volume_stem(name: str) -> str | None:
    """The name of a NIfTI, NRRD or MetaImage file without its extension."""
    if NIFTI.search(name):
        return NIFTI.sub("", name)
    return Path(name).stem if itk_format(Path(name)) else None


def data_files(files: list[ScanFile]) -> set[Path]:
    """Those that hold the voxels of a detached header."""
    found = set()
    for file in (file for file in files if itk_format(file.path)):
        with file.reading():
            found |= {data_file(file.path)} - {file.path}
    return found


def list_scan_files(path: Path, private: bool) -> list[ScanFile]:
    """The files in `path`, with what a zip holds in its place."""
    files = []
    for file in list_files(path, private):
        hidden = file.path != path and is_hidden(file.path.relative_to(path))
        if hidden or not is_zip(file.path):
            files.append(file)
            continue
        unpacked = Unpacked(file.path, file.label)
        members = list_files(unpacked.folder, private=True)
        for number, member in enumerate(members, 1):
            label = f"file {number} of {len(members)} in {file.label}"
            inner = ScanFile(member.path, label, unpacked)
            files.append(inner if private else replace(inner, label=str(inner.home)))
    return files


def is_hidden(name: Path) -> bool:
    return any(part.startswith((".", "@eaDir")) for part in name.parts)


def list_files(path: Path, private: bool) -> list[ScanFile]:
    if not path.exists():
        raise QuietscanError(f"{path} does not exist; give a file or a folder")
    if not path.is_dir():
        return [ScanFile(path, str(path))]

    def refuse(fault: OSError) -> None:
        where = f"a folder in {path}" if private else fault.filename
        raise QuietscanError(f"cannot list {where} ({fault.strerror}); check it") from None

    paths, visited = [], set()
    for folder, children, names in os.walk(path, onerror=refuse, followlinks=True):
        children.sort()
        if (real := Path(folder).resolve()) in visited:  # a link back up, or a second link
            children.clear()
            continue
        visited.add(real)
        # Opening a pipe would wait for ever; a broken link is reported when it is read.
        paths += [p for p in (Path(folder, n) for n in names) if p.is_file() or not p.exists()]
    return [
        ScanFile(p, f"file {number} of {len(paths)} in {path}" if private else str(p))
        for number, p in enumerate(sorted(paths), 1)
    ]


def log_left_out(left_out: LeftOutFiles) -> None:
    for reason, files in left_out.items():
        more = len(files) - NAMES_SHOWN
        shown = ", ".join(file.label for file in files[:NAMES_SHOWN])
        log.warning("Left out %s: %s", f"{shown} and {more} more" if more > 0 else shown, reason)


def _has_id(frame: Frame) -> bool:
    return not PLACEHOLDER.fullmatch(re.sub(r"[\W_]", "", frame.patient_id).lower())


def _owner(frame: Frame, folder: str) -> str:
    return frame.patient_id if _has_id(frame) else folder


def _patient_names(frames: dict[str, list[Frame]]) -> dict[str, str]:
    """One name for all the IDs and folders that are the same person.

    In doubt they are joined: two people as one patient cost a split little, the reverse leaks.
    """
    ids: set[str] = set()
    clues: dict[tuple[str, str], set[str]] = defaultdict(set)
    for folder, members in frames.items():
        clues["folder", folder].add(folder)
        for frame in members:
            owner = _owner(frame, folder)
            if _has_id(frame):
                ids.add(owner)
            clues["spelling", owner.casefold()].add(owner)
            clues["folder", folder].add(owner)
            if frame.study:
                clues["study", frame.study].add(owner)
    people = scipy.cluster.hierarchy.DisjointSet(
        owner for owners in clues.values() for owner in owners
    )
    for (kind, _), owners in clues.items():
        if kind == "spelling" or len({owner.casefold() for owner in owners & ids}) <= 1:
            for owner in owners:
                people.merge(owner, min(owners))
    return {owner: min(same & ids or same) for same in people.subsets() for owner in same}
