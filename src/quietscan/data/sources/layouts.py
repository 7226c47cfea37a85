"""Reading the published CT sets, each by the way in which it marks its patients and doses."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pydicom

from quietscan.data.own import leaves
from quietscan.data.real_pairs import PairedSeries, paired
from quietscan.data.sources.catalogue import CATALOGUE, LDCT_DOSES
from quietscan.data.sources.ldct import LETTERS
from quietscan.data.sources.settings import Source
from quietscan.errors import QuietscanError
from quietscan.io.ct import read_ct
from quietscan.io.series import ScanFile

FULL = 1.0
PIGLET_SLICES, PIGLET_USED = 906, slice(20, 870)  # its authors leave out both ends
Folders = dict[str, dict[float, list[Path]]]  # by patient and dose


def _described(root: Path) -> Iterator[tuple[Path, int, str, str]]:
    """Each folder of DICOM files, with their number, and one's PatientID and SeriesDescription."""
    tags = ["PatientID", "SeriesDescription"]
    for folder, names in leaves(root):
        for file in (folder / name for name in names if (folder / name).is_file()):
            with ScanFile(file, f"a file in {root}").reading():
                if pydicom.misc.is_dicom(file):
                    header = pydicom.dcmread(file, stop_before_pixels=True, specific_tags=tags)  # type: ignore[arg-type]
                    patient, description = (str(header.get(tag, "")).strip() for tag in tags)
                    break
        else:
            continue
        yield folder, len(names), patient, description


def _aapm(root: Path, source: Source) -> Folders:
    """PatientID reads `Anonymous`, so the patient, dose and reconstruction come from the path."""
    found: dict[str, Folders] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for folder, _ in leaves(root):
        path = f"/{root.resolve().name}/{folder.relative_to(root).as_posix()}/"
        patients = re.findall(r"/(L\d{3})(?=/)", path)
        doses = re.findall(r"/(full|fd|quarter|qd)_([13]mm)", path.lower())
        if patients and doses and "Testing_" not in path:  # the test cases have no full dose
            word, thickness = doses[-1]
            kernel = "D45" if re.search("sharp|d45", path.lower()) else "B30"
            dose = FULL if word in ("full", "fd") else 0.25
            found[f"{thickness} {kernel}"][patients[-1]][dose].append(folder)
    if found and source.reconstruction not in found:
        raise QuietscanError(
            f"{root} holds AAPM's {' and '.join(sorted(found))}, but not {source.reconstruction}: "
            "set scales.<scale>.sources.aapm.reconstruction"
        )
    patients_found = found[source.reconstruction]
    doses_found = {FULL}.union(*patients_found.values())
    return {name: {dose: own[dose] for dose in doses_found} for name, own in patients_found.items()}


def _piglet(root: Path) -> Folders:
    """The FBP series. Numbers are compared whole, since "5" is also in "25", "50" and "0.625"."""
    found: dict[float, list[tuple[int, Path]]] = defaultdict(list)
    for folder, files, _, description in _described(root):
        text = re.sub(r"[\d.]+ ?MM", " ", description.upper())
        words = set(re.findall(r"[A-Z]+|\d+(?:\.\d+)?", text))
        if "FBP" in words and re.fullmatch(r"SE\d+", folder.name):
            named = [int(n) / 100 for n in ("50", "25", "10", "5") if n in words]
            for dose in [FULL] if "FULL" in words else named[:1]:
                found[dose].append((files, folder))
    if FULL not in found or len({f.parent for own in found.values() for _, f in own}) > 1:
        return {}
    # Of several series at one dose, the longest has the thin slices.
    longest = {d: [f for n, f in own if n == max(own)[0]] for d, own in sorted(found.items())}
    return {"piglet": longest}


def _ldct(root: Path, name: str) -> Folders:
    found: Folders = defaultdict(lambda: defaultdict(list, {FULL: []}))
    doses = {"full dose images": FULL, "low dose images": LDCT_DOSES[name]}
    for folder, _, patient, description in _described(root):
        dose = doses.get(description.lower())
        if dose and re.fullmatch(rf"{LETTERS[name]}\d{{3}}", patient):
            found[patient][dose].append(folder)
    return found


def published(
    name: str, root: Path, source: Source, skip: bool = False
) -> dict[str, list[PairedSeries]]:
    """The set's scans by patient, or nothing if `root` is not laid out as the set is."""
    if name == "aapm":
        found = _aapm(root, source)
    else:
        found = _piglet(root) if name == "piglet" else _ldct(root, name)
    scans = {}
    for patient in sorted(found)[: source.patients]:
        who, series = f"{CATALOGUE[name].title} {patient}", {}
        for dose, folders in sorted(found[patient].items()):
            if len(folders) != 1:
                raise QuietscanError(
                    f"{who} has {len(folders)} folders at {dose:.0%} dose in {root}, not one: "
                    "add the one that is missing, or move the others out"
                )
            series[dose] = read_ct(folders[0], private=True)
        scans[patient] = paired(series.pop(FULL), series, who, skip)
    if name == "piglet" and scans and len((whole := scans["piglet"][0]).full) == PIGLET_SLICES:
        used = range(PIGLET_SLICES)[PIGLET_USED]
        scans["piglet"] = [replace(whole, usable=[i for i in whole.usable if i in used])]
    return scans
