"""Tiny stand-ins for every source, in its real layout and served by its real protocol."""

import functools
import hashlib
import json
import uuid
from contextlib import contextmanager

from quietscan.data.sources.catalogue import CATALOGUE
from quietscan.data.sources.parts import parts
from quietscan.data.sources.settings import Source
from tests.data.sources.made import lay_out, locked_zip, packed, photo, series
from tests.data.sources.server import BUCKET, serving

AAPM_PATIENTS = ("L067", "L096", "L109", "L143")
SHARE = "eaw4jddb53keg1bptavvvd1sf4x3pe9h"
API = "/nbia-api/services/v4"
PIGLET_SERIES = {
    "FULL DOSE FBP 0.625": 1.0,
    "50% FBP 0.625": 0.5,
    "25% FBP 0.625": 0.25,
    "10% FBP 0.625": 0.1,
    "5% FBP 0.625": 0.05,
    "10% ASIR 0.625": 0.4,
    "FULL DOSE VEO 0.625": 2.0,
}
PHOTOS = {
    "DIV2K_train_HR.zip": [f"DIV2K_train_HR/{n:04}.png" for n in range(1, 7)],
    "Flickr2K.tar": [f"Flickr2K/Flickr2K_HR/{n:06}.png" for n in range(1, 7)]
    + [f"Flickr2K/Flickr2K_LR_bicubic/X2/{n:06}x2.png" for n in range(1, 7)],
    "master.zip": [
        f"CBSD68-dataset-master/CBSD68/{folder}/{n:04}.png"
        for folder in ("noisy25", "original_png")
        for n in range(3)
    ],
    "Urban100_HR.tar.gz": [f"Urban100_HR/img_{n:03}.png" for n in range(1, 4)],
    "dotav1.0_images_train.tar.gz": [f"train/images/P{n:04}.png" for n in range(6)],
    "dotav1.0_images_val.tar.gz": [f"val/images/P{n:04}.png" for n in range(6, 9)],
    "AID.zip": [f"AID/{c}/{c.lower()}_{n}.jpg" for c in ("Airport", "Beach") for n in (1, 2)],
    "WHU-RS19.zip": [f"WHU-RS19/{c}/{c}-0{n}.jpg" for c in ("Farmland", "Port") for n in (1, 2)],
}


def aapm_files(word, kernel="B30", slices=4):
    """One dose of 3 mm slices. The quarter dose's names run against its positions."""
    folder, dose = f"{word}_3mm{'_sharp' * (kernel != 'B30')}", 1.0 if word == "full" else 0.25
    files = {}
    for patient in AAPM_PATIENTS:
        made = series(patient, slices, dose, kernel, PatientID="Anonymous")
        for number, content in enumerate(made if dose == 1 else made[::-1], 1):
            name = f"{patient}_{word[0].upper()}D_3_1.CT.0002.{number:04}.2015.12.22.IMA"
            files[f"{folder}/{patient}/{folder}/{name}"] = content
    return files


def piglet_files(slices=4):
    return {
        f"DICOM/PA0/ST0/SE{number}/IM{index}": content
        for number, (text, dose) in enumerate(PIGLET_SERIES.items())
        for index, content in enumerate(
            series("piglet", slices, dose, signed=True, SeriesDescription=text)
        )
    }


def ldct_series(patient, kind, slices, uid=None):
    anatomy, low = {"L": ("ABDOMEN", 0.25), "C": ("CHEST", 0.1), "N": ("HEAD", 0.25)}[patient[0]]
    word, _, what = kind.title().partition("-")
    elements = {"SeriesDescription": f"{word} Dose {what}", "BodyPartExamined": anatomy}
    elements |= {"SeriesInstanceUID": uid} if uid else {}
    return series(patient, slices, 1.0 if word == "Full" else low, **elements)


def head_files(slices=3):
    """As TCIA's Data Retriever saves them."""
    return {
        f"LDCT-and-Projection-data/{patient}/08-23-2018-NA/{n}.0-{kind}/1-{index:02}.dcm": content
        for patient in ("N005", "N012", "N021")
        for n, kind in enumerate(("full-images", "low-images"))
        for index, content in enumerate(ldct_series(patient, kind, slices))
    }


@functools.cache
def series_files(pin):
    return ldct_series(pin.patient, pin.kind, pin.files, pin.uid)


def series_zip(part):
    return _series_zip(part.pin)


@functools.cache
def _series_zip(pin):
    made = series_files(pin)
    files = {f"1-{number:03}.dcm": content for number, content in enumerate(made[::-1], 1)}
    return packed(".zip", files | {"LICENSE": b"CC BY 4.0"})


def series_path(part):
    return f"{API}/getImage?NewFileNames=Yes&SeriesInstanceUID={part.pin.uid}"


def serve_idc(site, pin, contents):
    """One series as IDC's bucket has it, under names in no order. Returns the files' paths."""
    names = (uuid.uuid5(uuid.NAMESPACE_OID, f"{pin.uid}.{n}") for n in range(len(contents)))
    paths = [f"{BUCKET}/{pin.folder}/{name}.dcm" for name in names]
    site.files |= dict(zip(paths, contents, strict=True))
    return paths


def ldct_addresses(site):
    return [{"url": site.url + BUCKET, "via": "idc"}, {"url": site.url + API, "via": "nbia"}]


def serve_hub(site, path, content):
    """A large file, which the Hub sends on to its store. `path` is as in its `resolve` address."""
    site.files[path] = f"/store/{hashlib.sha256(content).hexdigest()}"
    site.files[site.files[path]] = content
    return site.files[path]


def _checksum(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def _box_page(site, path, *pages):
    for number, items in enumerate(pages, 1):
        listing = [dict(zip(("type", "name", "id"), item, strict=True)) for item in items]
        data = {"/app-api/enduserapp/shared-folder": {"items": listing, "pageCount": len(pages)}}
        text = f"<html><script>Box.postStreamData = {json.dumps(data)};</script></html>"
        site.files[f"/s/{SHARE}{path}?page={number}"] = text.encode()


def _serve_aapm(site):
    _box_page(site, "", [("file", "Readme.docx", 9)], [("folder", "Patient_Data", 1)])
    folders = [("folder", "Testing_Image_Data", 8), ("folder", "Training_Image_Data", 2)]
    _box_page(site, "/folder/1", folders)
    _box_page(site, "/folder/2", [("folder", "3mm B30", 3), ("folder", "3mm D45", 4)])
    _box_page(site, "/folder/3", [("file", "full_3mm.zip", 5), ("file", "quarter_3mm.zip", 6)])
    checksums = {}
    for word, number in (("full", 5), ("quarter", 6)):
        query = f"rm=box_download_shared_file&shared_name={SHARE}&file_id=f_{number}"
        site.files[f"/index.php?{query}"] = f"/boxcloud/{word}"
        site.files[f"/boxcloud/{word}"] = packed(".zip", aapm_files(word))
        checksums[word] = _checksum(site.files[f"/boxcloud/{word}"])
    return {"mirror": f"{site.url}/s/{SHARE}", "checksums": checksums}


def serve(site, name, patients=3):
    """Put one set on `site`, and return its entry for `sources`."""
    entry = CATALOGUE[name]
    settings = {"megabytes": 1, "timeout_s": 30}
    if entry.route == "gated":
        return {}
    if entry.route == "box":
        return settings | _serve_aapm(site)
    if entry.route == "tcia":  # with as many slices as the real series, whose counts are pinned
        for part in parts(name, Source(patients=patients)):
            site.files[series_path(part)] = functools.partial(series_zip, part)
        return settings | {"mirror": site.url + API, "patients": patients}
    checksums = {}
    for file in (file.name for file in entry.files):
        if file == "McM.zip":
            content = locked_zip(tuple(f"McM/{n}.tif" for n in range(1, 4)), "McM_CDM")
        else:
            content = (
                packed(file, {n: photo(n) for n in PHOTOS[file]}) if file in PHOTOS else photo(file)
            )
        site.files[f"/{name}/{file}"] = content
        checksums[file] = _checksum(content)
    return settings | {"mirror": f"{site.url}/{name}", "checksums": checksums}


def lay_out_gated(project):
    lay_out(project / "data" / "scans" / "piglet", piglet_files())
    lay_out(project / "data" / "scans" / "head", head_files())


@contextmanager
def stand_ins(project, gated=False):
    """Serve every source. Yields the overrides of params.yaml that point `paper` scale at them."""
    with serving() as site:
        if gated:
            lay_out_gated(project)
        sources = {name: serve(site, name) for name in CATALOGUE}
        yield {"scale": "paper", "scales.paper.sources": sources, "scales.paper.perceptual": None}
