"""Which published projections are taken, and how they become slices as they arrive."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from quietscan.data.cohort_settings import Cohort
from quietscan.data.layout import Layout
from quietscan.data.sinogram_stack import SinogramStack
from quietscan.data.sources import ldct
from quietscan.data.sources.parts import DOWNLOADS, RAW_AT_ONCE, contents
from quietscan.data.sources.settings import Source
from quietscan.data.stack import Stack
from quietscan.errors import QuietscanError
from quietscan.files import digest
from quietscan.io.ctpd import read_ctpd
from quietscan.pipeline import projection_sets
from quietscan.pipeline.data_sets import projection_patients, transient_bytes, wanted
from tests.data.ctpd_files import SMALL, write_scan
from tests.data.sources.made import packed
from tests.data.sources.project import run_stage, set_params
from tests.data.sources.server import BUCKET
from tests.data.sources.standins import API, ldct_addresses, serve_idc

pytestmark = pytest.mark.usefixtures("project", "waits")
PAPER, AT = Layout("paper", study="ps3t"), "scales.paper"
SHARES = {"train": 0.7, "val": 0.15, "test": 0.15}
LIMITS = {"train": 700, "val": 75, "test": 60}


def kinds(cohort):
    return {part.name.partition("/")[2] for part in wanted(PAPER, cohort)[0].parts}


def test_one_setting_gives_15_test_patients_and_only_the_series_that_are_needed():
    set_params(Path(), **{f"{AT}.sources": {"ldct-abdomen": {}, "ldct-chest": {}, "ldct-head": {}}})
    set_params(Path(), **{f"{AT}.cohorts.{a}.limits": LIMITS for a in ("abdomen", "chest")})
    images, projections = {"full-images", "low-images"}, {"full-projections", "low-projections"}
    assert (kinds("abdomen"), kinds("chest")) == (images, {"full-images"})
    assert projection_patients(PAPER, "chest") == {}
    set_params(Path(), **{"sinograms.ps3t.source": "projections"})
    assert (kinds("abdomen"), kinds("chest")) == (images | projections, projections)
    assert [projection_patients(Layout("paper"), a) for a in ("abdomen", "chest", "head")] == [
        {"train": 7, "val": 1, "test": 15},
        {"train": 8, "val": 1, "test": 15},
        {},
    ]
    needs = [*wanted(PAPER, "abdomen"), *wanted(PAPER, "chest")]
    raw = [[part for part in need.parts if part.rebinning] for need in needs]
    sizes = [sum(getattr(p, size) for p in own) for size in ("download", "unpacked") for own in raw]
    sizes += (transient_bytes([need]) for need in needs)
    assert [round(size / 1e9) for size in sizes] == [167, 59, 22, 18, 26, 8]  # as the docs say


@settings(max_examples=15)
@given(
    st.sampled_from(["ldct-abdomen", "ldct-chest"]),
    st.fixed_dictionaries({split: st.integers(1, 1200) for split in SHARES}),
    st.integers(0, 99),
)
def test_the_limits_are_filled_by_the_smallest_series_whatever_the_seed(name, limits, seed):
    cohort, pins = Cohort(shares=SHARES, limits=limits), ldct.pins(name)
    sides, other = (ldct.projection_sides(name, Source(), cohort, 3, s) for s in (seed, 100))
    assert sides.keys() == other.keys()
    for split, limit in limits.items():
        assert sum(ldct.slices_in(pins[p], 3) for p in sides if sides[p] == split) >= limit
    assert [*sides.values()].count("test") >= min(15, limits["test"])
    rest = [p for p in pins.keys() - sides - {"L049", "L148"} if "low-images" in pins[p]]
    taken, left = ([pins[p]["full-projections"].size for p in group] for group in (sides, rest))
    assert max(taken) <= min(left)


@pytest.mark.parametrize(("source", "count"), [(Source(), 48), (Source(projections=100), 96)])
def test_the_four_faulty_patients_are_never_taken(source, count):
    sides = ldct.projection_sides("ldct-abdomen", source, Cohort(shares=SHARES), 3, 0)
    assert len(sides) == count and not sides.keys() & {"L035", "L049", "L144", "L148"}


@pytest.fixture
def served(site, monkeypatch, tmp_path):
    """Five chest patients in IDC, of whom the limits need the first three. Returns their files."""
    rows, files = ["heading"], {}
    for n in range(1, 6):
        for k, kind in enumerate(
            ["full-images", "low-images", "full-projections", "low-projections"]
        ):
            rows.append(f"C00{n},{kind},2.25.{n}{k},{SMALL.views if k > 1 else 6},0.0{n},{n}-{k}")
    (tmp_path / "pins.csv").write_text("\n".join(rows))
    monkeypatch.setattr(ldct, "PINS", tmp_path / "pins.csv")
    for n, own in enumerate(ldct.pins("ldct-chest").values()):
        for k, pin in enumerate([own["full-projections"], own["low-projections"]]):
            machine, name = replace(SMALL, radius=595.0 - 9 * n - k), f"{pin.patient}/{pin.kind}"
            changes = {0x0020000E: ("UI", pin.uid)}
            files[name] = write_scan(tmp_path / name, machine, changes=changes)
            serve_idc(site, pin, [file.read_bytes() for file in files[name]])
    set_params(
        Path(),
        **{
            "sinograms.ps3t.source": "projections",
            f"{AT}.sources.ldct-chest": {"addresses": ldct_addresses(site)},
            f"{AT}.ps3t.sinograms": {"size": 32, "views": 48, "detectors": 48},
            f"{AT}.cohorts.chest.limits": {"train": 2, "val": 1, "test": 1},
        },
    )
    return files


def projected():
    shutil.rmtree(PAPER.pairs(), ignore_errors=True)
    run_stage("project", "ps3t")
    return [SinogramStack(PAPER.pairs(name)) for name in ("train/all", "val/all", "test/chest")]


def listed(site):
    """The series that were asked for since the last call."""
    found = {path.partition("prefix=")[2][:3] for path, _ in site.asked if "prefix=" in path}
    site.asked.clear()
    return found


def raw_files():
    return [*DOWNLOADS.rglob("*.dcm")]


def test_idc_projections_become_the_slices_of_their_raw_files_which_then_go(site, served):
    run_stage("fetch", "chest")
    run_stage("prepare", "chest")
    assert not raw_files() and not len(Stack(PAPER.cohort("chest")))
    assert listed(site) == {f"{n}-{k}" for n in (1, 2, 3) for k in (2, 3)}
    stacks = projected()
    assert [len(stack) for stack in stacks] == [2, 1, 1]
    assert sorted(stack.slices[0].patient for stack in stacks) == ["C001", "C002", "C003"]
    for stack in stacks:
        row = stack.slices[0]
        assert row.source == "Mayo LDCT chest (its own low dose) (scanner's projections)"
        for dose in ("low", "full"):
            scan = read_ctpd(served[f"{row.patient}/{dose}-projections"][0].parent)
            expected = scan.sinogram(scan.levels(3)[row.slice], 3, stack.geometry)
            assert np.array_equal(stack.sinogram(dose, 0), expected)

    set_params(Path(), seed=1, **{f"{AT}.cohorts.chest.limits.test": 2})
    set_params(Path(), **{f"{AT}.ps3t.sinograms.size": 16})
    run_stage("fetch", "chest")
    assert listed(site) == {"4-2", "4-3"} and [len(stack) for stack in projected()] == [2, 1, 2]


@pytest.mark.parametrize("change", ["views", "code"])
def test_slices_of_other_settings_are_never_used(site, served, caplog, monkeypatch, change):
    run_stage("fetch", "chest")
    first = listed(site)
    if change == "views":
        set_params(Path(), **{f"{AT}.ps3t.sinograms.views": 24})
    else:
        monkeypatch.setattr(projection_sets, "CODE", projection_sets.CODE[1:])
    with pytest.raises(QuietscanError, match="fetch@chest"):
        projected()
    run_stage("fetch", "chest")
    assert caplog.text.count(f"with other {change}, so their raw files are needed again") == 1
    assert listed(site) == first
    assert projected()[0].sinogram("low", 0).shape == (24 if change == "views" else 48, 48)


def test_another_dose_is_simulated_from_the_full_dose_alone(site, served):
    set_params(Path(), **{"sinograms.ps3t.anatomies.chest.dose": 0.5})
    run_stage("fetch", "chest")
    assert listed(site) == {"1-2", "2-2", "3-2"}
    train = projected()[0]
    scan = read_ctpd(served[f"{train.slices[0].patient}/full-projections"][0].parent)
    full = scan.sinogram(scan.levels(3)[train.slices[0].slice], 3, train.geometry)
    np.testing.assert_allclose(train.sinogram("full", 0), full, atol=1e-5)
    noise = train.sinogram("low", 0) - full
    assert abs(noise.mean()) < 1e-3 < noise.std() and "own low" not in train.slices[0].source


def test_projections_fall_back_from_idc_to_nbia(site, served):
    site.rule = lambda path: 404 if "prefix=2-3" in path else None
    files = {file.name: file.read_bytes() for file in served["C002/low-projections"]}
    site.files[f"{API}/getImage?NewFileNames=Yes&SeriesInstanceUID=2.25.23"] = packed(".zip", files)
    run_stage("fetch", "chest")
    parts = json.loads((PAPER.data / "fetched/chest/receipts.json").read_bytes())["chest"]["parts"]
    assert [name for name in parts if parts[name]["via"] == "nbia"] == ["C002/low-projections"]
    assert not raw_files()


def test_raw_files_that_an_earlier_release_kept_are_used_and_stay(site, served):
    for part in (replace(part, rebinning=None) for part in wanted(PAPER, "chest")[0].parts):
        shutil.copytree(served[part.name][0].parent, part.folder)
        facts = {"from": part.pin.uid, "download": "", "checked": None, "unpacked": ""}
        part.receipt.parent.mkdir(parents=True, exist_ok=True)
        part.receipt.write_text(json.dumps(facts | contents(part.folder)))
    before = digest(DOWNLOADS / "ldct-chest")
    run_stage("fetch", "chest")
    assert not site.asked and digest(DOWNLOADS / "ldct-chest") == before
    assert [len(stack) for stack in projected()] == [2, 1, 1]


def spoil(site, start):
    for path in [path for path in site.files if path.startswith(f"{BUCKET}/{start}")]:
        site.files[path] = site.files[path].replace(b"CYLINDRICAL", b"FLAT       ")


def test_a_patient_who_cannot_be_rebinned_is_named_and_can_be_replaced(site, served):
    spoil(site, "2-3")
    for _ in range(2):
        site.asked.clear()
        with pytest.raises(
            QuietscanError, match=r"(?s)1 of 6.*C002/low-projections.*FLAT.*leave_out"
        ):
            run_stage("fetch", "chest")
    assert len(site.asked) == 1  # the listing: its files were kept
    set_params(Path(), **{f"{AT}.sources.ldct-chest.leave_out": ["C002"]})
    run_stage("fetch", "chest")
    assert sorted(stack.slices[0].patient for stack in projected()) == ["C001", "C003", "C004"]
    assert not raw_files()


def test_a_fault_in_every_series_does_not_fill_the_disk(site, served):
    spoil(site, "")
    set_params(Path(), **{f"{AT}.cohorts.chest.limits": {}})
    with pytest.raises(QuietscanError, match=r"(?s)10 of 10.*not started"):
        run_stage("fetch", "chest")
    assert len(raw_files()) < 2 * RAW_AT_ONCE * SMALL.views
