"""LDCT's series come from IDC's bucket, and failing that from NBIA."""

import json

import pytest

from quietscan.data.sources import ldct, tcia
from quietscan.data.sources.catalogue import CATALOGUE
from quietscan.data.sources.parts import DOWNLOADS, parts
from quietscan.data.sources.settings import Source
from quietscan.errors import QuietscanError
from tests.data.sources.project import fetch_set, missing
from tests.data.sources.server import BUCKET
from tests.data.sources.standins import (
    API,
    ldct_addresses,
    series_files,
    series_path,
    series_zip,
    serve_idc,
)

pytestmark = pytest.mark.usefixtures("project", "waits")
NAME, FILES = "ldct-abdomen", 12


@pytest.fixture
def served(site, monkeypatch, tmp_path):
    """Three short series, by both routes. Returns the settings, and each one's paths in IDC."""
    rows = [f"L00{n},full-images,2.25.{n},{FILES},0.1,folder-{n}" for n in (1, 2, 3)]
    (tmp_path / "pins.csv").write_text("\n".join(["heading", *rows]))
    monkeypatch.setattr(ldct, "PINS", tmp_path / "pins.csv")
    site.page, paths = 5, []
    for part in parts(NAME, Source()):
        site.files[series_path(part)] = series_zip(part)
        site.files[f"{BUCKET}/{part.pin.folder}/"] = b""  # a folder's marker
        paths.append(serve_idc(site, part.pin, series_files(part.pin)))
    return {"addresses": ldct_addresses(site)}, paths


def stored():
    files = (DOWNLOADS / NAME).rglob("*.dcm")
    return {file.relative_to(DOWNLOADS).as_posix(): file.read_bytes() for file in files}


def routes(source):
    return [json.loads(p.receipt.read_bytes())["via"] for p in parts(NAME, Source(**source))]


def asked_for(site, start):
    return [path for path, _ in site.asked if path.startswith(start)]


def test_idc_is_the_first_route_and_nbia_the_second():
    assert [address.via for address in CATALOGUE[NAME].addresses] == ["idc", "nbia"]


def test_idc_gives_every_page_of_a_series_and_needs_no_package(site, served, monkeypatch):
    monkeypatch.setattr(tcia, "find_spec", lambda _: None)
    fetch_set(NAME, served[0])
    expected = {file for part in parts(NAME, Source()) for file in series_files(part.pin)}
    assert set(stored().values()) == expected and len(expected) == 3 * FILES
    assert len(asked_for(site, f"{BUCKET}/?")) == 3 * 3 and not asked_for(site, API)


@pytest.mark.parametrize("fault", ["slow down", "cut", "page", "flipped"])
def test_idc_repeats_only_the_file_that_failed(site, served, waits, fault):
    source, paths = served
    path = paths[0][3]
    site.faults[path] = [site.files[path][::-1] if fault == "flipped" else fault]
    fetch_set(NAME, source)
    assert routes(source) == ["idc"] * 3 and site.files[path] in stored().values()
    assert len(asked_for(site, f"{BUCKET}/folder")) == 3 * FILES + 1 and waits == [2]


def test_idc_resumes_in_the_next_run_and_drops_a_file_that_was_cut(site, served):
    source, paths = served
    source = {"addresses": source["addresses"][:1], "tries": 1}
    site.faults[paths[1][5]] = ["slow down"]
    with pytest.raises(QuietscanError, match=r"L002/full-images: .*503"):
        fetch_set(NAME, source)
    cut, *kept = (DOWNLOADS / "partial").rglob("*.dcm")
    cut.write_bytes(b"")
    site.asked.clear()
    fetch_set(NAME, source)
    assert len(asked_for(site, f"{BUCKET}/folder")) == FILES - len(kept)
    assert not missing(NAME, source)


def test_an_idc_file_that_was_uploaded_in_pieces_is_checked_by_its_size(site, served):
    source, paths = served
    site.etags[paths[0][0]] = "0" * 32 + "-2"
    fetch_set(NAME, source)
    assert routes(source) == ["idc"] * 3


@pytest.mark.parametrize("fault", ["slow down", 403, "page", "a file is gone", "another series"])
def test_when_idc_fails_nbia_gives_the_same_files(site, served, fault):
    source, paths = served
    fetch_set(NAME, source)
    from_idc = stored()
    next((DOWNLOADS / NAME / "L002").rglob("*.dcm")).unlink()
    if fault == "a file is gone":
        del site.files[paths[1][0]]
    elif fault == "another series":
        site.files[paths[1][0]] = site.files[paths[0][0]]
    else:
        site.rule = lambda path: fault if path.startswith(BUCKET) else None
    fetch_set(NAME, source)
    assert routes(source) == ["idc", "nbia", "idc"] and stored() == from_idc


def test_a_dead_idc_costs_its_waits_once_and_is_used_when_it_is_back(
    site, served, waits, monkeypatch
):
    monkeypatch.setattr("quietscan.data.sources.fetching.AT_ONCE", 1)
    site.rule = lambda path: 500 if path.startswith(BUCKET) and "folder-3" not in path else None
    fetch_set(NAME, served[0])
    assert routes(served[0]) == ["nbia", "nbia", "idc"] and waits == [2, 4, 8]


def test_without_idc_and_tcia_utils_the_error_gives_both_causes(site, served, monkeypatch):
    monkeypatch.setattr(tcia, "find_spec", lambda _: None)
    site.rule = lambda _: 403
    with pytest.raises(QuietscanError, match=r"L003/full-images: .*403.*quietscan\[tcia\]"):
        fetch_set(NAME, served[0])
    with pytest.raises(QuietscanError, match=r"nothing was downloaded: .*only from NBIA"):
        fetch_set(NAME, {"mirror": site.url + API})


def test_what_nbia_gave_an_earlier_release_is_kept_and_can_be_repaired_from_idc(site, served):
    source, _ = served
    fetch_set(NAME, source)
    part = parts(NAME, Source())[0]
    receipt = json.loads(part.receipt.read_bytes())
    del receipt["via"]
    part.receipt.write_text(json.dumps(receipt | {"download": "sha256:0"}))
    site.asked.clear()
    fetch_set(NAME, source)
    assert not site.asked
    # Its files had other names, and so another hash.
    part.receipt.write_text(json.dumps(receipt | {"unpacked": "sha256:0"}))
    fetch_set(NAME, source)
    assert routes(source) == ["idc"] * 3


def test_the_pins_are_those_of_idcs_index():
    index = pytest.importorskip("idc_index_data").IDC_INDEX_PARQUET_FILEPATH
    import pandas as pd

    columns = ["SeriesInstanceUID", "PatientID", "SeriesDescription", "instanceCount"]
    columns += ["series_aws_url", "Manufacturer"]
    wanted = [("collection_id", "==", "ldct_and_projection_data")]
    rows = pd.read_parquet(index, columns=columns, filters=wanted).set_index(columns[0])
    patients = [own for name in (NAME, "ldct-chest") for own in ldct.pins(name).values()]
    assert sum(map(len, patients)) == 697
    for own in patients:
        for pin in own.values():
            patient, description, files, url, maker = rows.loc[pin.uid]
            kind = description.lower().replace(" dose ", "-")
            assert (pin.patient, pin.kind, pin.files) == (patient, kind, files)
            assert url == f"s3://idc-open-data/{pin.folder}/*"
            assert maker.upper().startswith("SIEMENS") == ("low-images" in own)
