"""Every way in which a download goes wrong ends in a repair, or in an error that names it."""

import hashlib
import json
from pathlib import Path

import pytest

from quietscan.data.layout import Layout
from quietscan.data.sources import transfer
from quietscan.data.sources.catalogue import CATALOGUE, PHOTOS
from quietscan.data.sources.ldct import PINS
from quietscan.data.sources.parts import DOWNLOADS, parts
from quietscan.data.sources.settings import Source
from quietscan.errors import QuietscanError
from quietscan.pipeline.data_sets import locate
from tests.data.sources.made import lay_out, packed, photo
from tests.data.sources.project import fetch_set, missing, run_stage, set_params
from tests.data.sources.standins import SHARE, series_path, series_zip, serve

pytestmark = pytest.mark.usefixtures("project")
PAPER = Layout("paper")
FAULTS = [500, "page", "stall", "cut", b"PK\3\4 and no more"]
L004 = parts("ldct-abdomen", Source(patients=1))


@pytest.fixture(autouse=True)
def quick(monkeypatch, waits, project):
    set_params(project, **{"scales.paper.cohorts.abdomen.shares": {"train": 1}})  # of one patient
    monkeypatch.setattr(transfer, "CHUNK", 256)


def served(site, name, fault=None, **settings):
    """The set's settings, and the path of its last part."""
    source = serve(site, name, patients=1) | {"tries": 2} | settings
    source |= {"timeout_s": 0.3, "tries": 3} if fault == "stall" else {}
    last = {"aapm": "/boxcloud/quarter", "ldct-abdomen": series_path(L004[-1])}
    for part in L004 if name == "ldct-abdomen" else []:
        series_zip(part)  # made now, not within a timeout
    return Source(**source), last.get(name) or f"/{name}/{CATALOGUE[name].files[-1].name}"


def files_of(folder):
    return {
        f.relative_to(folder).as_posix(): f.read_bytes() for f in folder.rglob("*.*") if f.is_file()
    }


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("name", ["div2k", "aapm", "ldct-abdomen"])
def test_a_passing_fault_is_repaired(site, name, fault):
    source, path = served(site, name, fault)
    site.faults[path] = [fault]
    fetch_set(name, source)
    assert not missing(name, source) and not site.faults[path]
    assert not [file for file in (DOWNLOADS / "partial").rglob("*") if file.is_file()]


def test_a_series_that_is_pinned_anew_is_fetched_anew(site, monkeypatch, tmp_path):
    source, _ = served(site, "ldct-abdomen")
    fetch_set("ldct-abdomen", source)
    (tmp_path / "pins.csv").write_text(PINS.read_text().replace(L004[0].pin.uid, "1.2.3"))
    monkeypatch.setattr("quietscan.data.sources.ldct.PINS", tmp_path / "pins.csv")
    assert [part.pin.uid for part in missing("ldct-abdomen", source)] == ["1.2.3"]


@pytest.mark.parametrize("fault", [*FAULTS, 404])
def test_a_lasting_fault_names_the_series_and_finishes_nothing(site, fault):
    source, path = served(site, "ldct-abdomen", fault)
    site.faults[path] = [fault] * 9
    with pytest.raises(QuietscanError, match="Mayo LDCT abdomen L004/low-images"):
        fetch_set("ldct-abdomen", source)
    assert [part.name for part in missing("ldct-abdomen", source)] == ["L004/low-images"]
    assert not L004[1].folder.exists() and not L004[1].receipt.exists()


@pytest.mark.parametrize("fault", [500, "page", photo("a.png")[:-40]])
def test_a_set_with_one_file_missing_cannot_be_read(site, project, fault):
    source, path = served(site, "kodak24", checksums={})
    set_params(project, **{"scales.paper.sources.kodak24": source.model_dump()})
    site.faults[path] = [fault] * 9
    with pytest.raises(QuietscanError, match="Kodak24 kodim24"):
        run_stage("fetch", "natural")
    assert not (PAPER.data / "fetched").exists()
    with pytest.raises(QuietscanError, match=r"kodim24\.png is missing"):
        locate(PAPER, "kodak24")


def test_a_cut_transfer_resumes_in_the_next_run_and_is_never_fetched_again(site):
    source, path = served(site, "div2k", tries=1)
    site.faults[path] = ["cut"]
    with pytest.raises(QuietscanError, match="cut"):
        fetch_set("div2k", source)
    fetch_set("div2k", source)
    fetch_set("div2k", source)
    assert site.asked == [(path, None), (path, f"bytes={len(site.files[path]) // 512 * 256}-")]
    stored = [file for file in DOWNLOADS.rglob("*") if file.is_file() and file.suffix != ".json"]
    assert sorted(file.name for file in stored) == [f"{n:04}.png" for n in range(1, 7)]


def test_a_transfer_that_was_killed_at_its_last_byte_is_kept(site):
    source, path = served(site, "div2k", tries=1)
    site.faults[path] = ["cut"]
    with pytest.raises(QuietscanError, match="cut"):
        fetch_set("div2k", source)
    next(DOWNLOADS.rglob("download.partial")).write_bytes(site.files[path])
    fetch_set("div2k", source)
    assert site.asked[1:] == [(path, f"bytes={len(site.files[path])}-")] and not missing(
        "div2k", source
    )


def test_a_file_that_changed_is_not_joined_to_its_old_start(site):
    source, path = served(site, "urban100", checksums={}, tries=1)
    site.faults[path] = ["cut"]
    with pytest.raises(QuietscanError):
        fetch_set("urban100", source)
    new = {f"Urban100_HR/{n}.png": photo(f"{n}.png", 8) for n in range(100)}
    site.files[path] = packed(path, new)
    fetch_set("urban100", source)
    (part,) = parts("urban100", source)
    assert files_of(part.folder) == new
    recorded = json.loads(part.receipt.read_bytes())["download"]
    assert recorded == f"sha256:{hashlib.sha256(site.files[path]).hexdigest()}"


@pytest.mark.parametrize(
    ("name", "words", "asked"),
    [
        ("div2k", "DIV2K_train_HR.zip: its checksum", 2),
        ("dota", "md5:", 4),
        ("cbsd68", "3 images, not 68", 1),
    ],
)
def test_other_content_than_the_published_is_refused(site, name, words, asked):
    source, _ = served(site, name, checksums={}, tries=5)
    with pytest.raises(QuietscanError, match=words):
        fetch_set(name, source)
    # A wrong checksum may be a fault in transit, and a wrong count cannot.
    assert not (DOWNLOADS / name).exists() and len(site.asked) == asked


def test_a_half_filled_or_empty_folder_is_fetched_again(site):
    source, _ = served(site, "ldct-abdomen")
    L004[0].folder.mkdir(parents=True)
    fetch_set("ldct-abdomen", source)
    whole = files_of(DOWNLOADS / "ldct-abdomen")
    assert len(whole) == 2 * 99
    next(L004[1].folder.iterdir()).unlink()
    fetch_set("ldct-abdomen", source)
    assert files_of(DOWNLOADS / "ldct-abdomen") == whole
    assert sorted(path for path, _ in site.asked) == sorted(series_path(L004[n]) for n in (0, 1, 1))


def test_files_that_differ_from_their_recorded_hash_are_repaired_or_refused(site):
    source, path = served(site, "urban100", checksums={})
    (part,) = parts("urban100", source)
    first, second = (
        {f"Urban100_HR/{n}.png": photo(f"{n}.png", side) for n in range(100)} for side in (8, 9)
    )
    site.files[path] = packed(path, first)
    fetch_set("urban100", source)
    (part.folder / ".DS_Store").write_text("left by a file manager")
    fetch_set("urban100", source)
    assert len(site.asked) == 1
    file = part.folder / "Urban100_HR" / "0.png"
    file.write_bytes(file.read_bytes()[::-1])
    fetch_set("urban100", source)
    assert files_of(part.folder) == first

    file.unlink()
    site.files[path] = packed(path, second)
    for _ in range(2):
        with pytest.raises(QuietscanError, match="differs from what was downloaded before"):
            fetch_set("urban100", source)
    assert missing("urban100", source) and not file.exists()
    part.receipt.unlink()
    fetch_set("urban100", source)
    assert files_of(part.folder) == second


def test_a_short_or_foreign_series_does_not_count(site):
    source, path = served(site, "ldct-abdomen")
    for content, words in (
        (packed(".zip", {"1-1.dcm": b"x"}), "1 images, not 99"),
        (series_zip(L004[0]), "not those of series"),
    ):
        site.files[path] = content
        with pytest.raises(QuietscanError, match=words):
            fetch_set("ldct-abdomen", source)
        assert not L004[1].folder.exists()


def test_a_box_page_that_changed_is_an_error(site):
    source, _ = served(site, "aapm")
    with pytest.raises(QuietscanError, match="no folder named 1mm b30"):
        fetch_set("aapm", source.model_copy(update={"reconstruction": "1mm B30"}))
    site.faults[f"/s/{SHARE}/folder/1?page=1"] = ["page"] * 9
    with pytest.raises(QuietscanError, match=r"AAPM 2016 3mm B30/full, .*: Box sent a page"):
        fetch_set("aapm", source)


def test_every_set_of_photographs_arrives_without_its_other_versions(site, project):
    set_params(project, **{"scales.paper.sources": {name: serve(site, name) for name in PHOTOS}})
    for domain in ("natural", "remote"):
        run_stage("fetch", domain)
    counts = {name: len(files_of(locate(PAPER, name))) for name in PHOTOS}
    assert list(counts.values()) == [6, 6, 3, 24, 3, 3, 9, 4, 4]
    assert (locate(PAPER, "mcmaster") / "McM.zip/McM/2.tif").read_bytes() == photo("McM/2.tif")
    assert not list(DOWNLOADS.rglob("*x2.png")) and not list(DOWNLOADS.rglob("noisy25"))


@pytest.mark.parametrize("as_archive", [False, True])
def test_a_copy_that_is_here_takes_the_downloads_place(site, project, tmp_path, as_archive):
    own, receipts = tmp_path / ("own.tar.gz" if as_archive else "own"), []
    changes = {"scales.paper.sources.cbsd68": serve(site, "cbsd68"), "datasets.cbsd68": str(own)}
    set_params(project, **changes)
    for clean in (photo("1.png"), photo("2.png")):
        files = {"Doe/original_png/a.png": clean, "Doe/noisy5/a.png": b"noisy"}
        own.write_bytes(packed(own.name, files)) if as_archive else lay_out(own, files)
        run_stage("fetch", "natural")
        assert files_of(locate(PAPER, "cbsd68")) == {"a.png": clean}
        receipts.append(Path("data/paper/fetched/natural/receipts.json").read_text())
    assert receipts[0] != receipts[1] and "Doe" not in receipts[0] and not site.asked


def test_a_link_in_a_drop_folder_is_refused_unless_it_is_to_a_file(tmp_path):
    own = lay_out(tmp_path / "own", {"original_png/a.png": b"clean", "noisy5/a.png": b"noisy"})
    (drop := Path("data/sets/cbsd68")).mkdir(parents=True)
    (drop / "link").symlink_to(own)
    with pytest.raises(QuietscanError, match="cbsd68 holds a link to a folder"):
        run_stage("fetch", "natural")
    (drop / "link").unlink()
    (drop / "a.png").symlink_to(own / "original_png/a.png")
    run_stage("fetch", "natural")
    assert files_of(locate(PAPER, "cbsd68")) == {"a.png": b"clean"}


def test_what_a_trial_mirror_gave_does_not_count_as_the_real_set(site):
    source, _ = served(site, "div2k")
    fetch_set("div2k", source)
    assert not missing("div2k", source)
    assert missing("div2k", Source()) == parts("div2k", Source())


def test_a_sound_archive_with_another_count_is_kept_until_it_is_accepted(site):
    accepted, _ = served(site, "cbsd68")
    with pytest.raises(QuietscanError, match=r"not 68; to accept it.*checksums"):
        fetch_set("cbsd68", accepted.model_copy(update={"checksums": {}}))
    fetch_set("cbsd68", accepted)
    assert len(site.asked) == 1 and not missing("cbsd68", accepted)
