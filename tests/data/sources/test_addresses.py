"""Several addresses, servers that are busy or away, and runs in which some parts fail."""

import socket
import threading
import time
from email.utils import formatdate
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from quietscan.data.layout import Layout
from quietscan.data.sources import retrying, transfer
from quietscan.data.sources.catalogue import CATALOGUE, PHOTOS
from quietscan.data.sources.parts import AT_ONCE, DOWNLOADS, Copy, visible_files
from quietscan.data.sources.settings import Address
from quietscan.errors import QuietscanError
from quietscan.pipeline.data_sets import locate
from tests.data.sources.made import packed, photo
from tests.data.sources.project import fetch_set, missing, run_stage, set_params
from tests.data.sources.standins import _checksum, serve, serve_hub

pytestmark = pytest.mark.usefixtures("project", "waits")
PAPER, DIV2K = Layout("paper"), "/div2k/DIV2K_train_HR.zip"
FLICKR = "/datasets/yangtao9009/Flickr2K/resolve/main/Flickr2K.zip"


def images_of(name):
    folder = locate(PAPER, name)
    return {f.relative_to(folder).as_posix(): f.read_bytes() for f in visible_files(folder)}


def flickr_zip(count):
    names = (f"{n:06}.png" for n in range(count, 0, -1))
    return packed(".zip", {f"Flickr2K/{n}": photo(f"Flickr2K/Flickr2K_HR/{n}") for n in names})


def test_a_dead_first_address_gives_way_to_a_zip_of_the_same_images(site, waits):
    fetch_set("flickr2k", serve(site, "flickr2k"))
    from_tar = images_of("flickr2k")
    site.files["/other/Flickr2K.zip"] = content = flickr_zip(6)
    other = {"url": f"{site.url}/other", "file": "Flickr2K.zip", "checksum": _checksum(content)}
    with socket.socket() as dead:  # ours, and not listening
        dead.bind(("127.0.0.1", 0))
        first = {"url": f"http://127.0.0.1:{dead.getsockname()[1]}"}
        fetch_set("flickr2k", {"addresses": [first, other], "megabytes": 1})
    assert images_of("flickr2k") == from_tar and len(from_tar) == 6
    assert site.asked[-1][0] == "/other/Flickr2K.zip" and waits == [2, 4, 8]


def test_flickr2k_comes_from_the_hub_by_default_with_the_token_and_resumes(hub, waits, monkeypatch):
    monkeypatch.setattr(transfer, "CHUNK", 4096)
    content = packed(".zip", {f"Flickr2K/{n:06}.png": b"image" for n in range(1, 2651)})
    stored = serve_hub(hub, FLICKR, content)
    hub.faults[FLICKR], hub.faults[stored] = [(429, {"Retry-After": "77"})], ["cut"]
    fetch_set("flickr2k", {"megabytes": 1})
    assert len(images_of("flickr2k")) == 2650 and waits == [77, 4]
    assert hub.asked[-1] == (stored, f"bytes={len(content) // 8192 * 4096}-")
    assert set(hub.tokens) == {"Bearer hf_test"}
    assert not missing("flickr2k", {"mirror": hub.url})


def test_the_hubs_own_checksum_is_checked(hub):
    hub.files[serve_hub(hub, FLICKR, b"what the Hub has")] = flickr_zip(2)
    source = {"addresses": [CATALOGUE["flickr2k"].addresses[0].model_dump()], "megabytes": 1}
    with pytest.raises(QuietscanError, match=f"not {_checksum(b'what the Hub has')}"):
        fetch_set("flickr2k", source)


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("urban100", "eugenesiow/Urban100/resolve/main/data"),
        ("aid", "isaaccorley/aid/resolve/main"),
        ("dota", "torchgeo/dota/resolve/672e63236622f7da6ee37fca44c50ac368b77cab"),
    ],
)
def test_the_hubs_sets_are_asked_for_at_their_published_paths(hub, name, path):
    source = serve(hub, name) | {"mirror": None}
    for file in CATALOGUE[name].files:
        serve_hub(hub, f"/datasets/{path}/{file.name}", hub.files.pop(f"/{name}/{file.name}"))
    fetch_set(name, source)
    assert not missing(name, source)


@pytest.mark.parametrize("as_date", [False, True])
def test_a_429_is_waited_out_for_as_long_as_it_asks(site, waits, as_date):
    after = formatdate(time.time() + 600, usegmt=True) if as_date else "600"
    site.faults[DIV2K] = [(429, {"Retry-After": after}), (429, {"Retry-After": "soon"})]
    fetch_set("div2k", serve(site, "div2k"))
    assert waits == [pytest.approx(600, abs=30), 4] and len(images_of("div2k")) == 6


@pytest.mark.parametrize("second_works", [True, False])
def test_a_429_that_asks_for_an_hour_gives_the_next_address_its_turn(site, waits, second_works):
    source = serve(site, "div2k")
    site.faults[DIV2K] = [(429, {"Retry-After": "3600"})]
    if second_works:
        site.files[DIV2K.replace("div2k", "other")] = site.files[DIV2K]
    source["addresses"] = [{"url": source.pop("mirror")}, {"url": f"{site.url}/other"}]
    fetch_set("div2k", source)
    assert waits == ([] if second_works else [pytest.approx(3600, abs=60)])
    assert len(images_of("div2k")) == 6


def test_a_429_that_asks_for_a_day_is_an_error_at_once(site, waits):
    site.faults[DIV2K] = [(429, {"Retry-After": "86400"})]
    with pytest.raises(QuietscanError, match=r"429, and asks us to wait for 24\.0 hours"):
        fetch_set("div2k", serve(site, "div2k"))
    assert not waits


def test_an_outage_of_nine_minutes_is_ridden_out(site, waits):
    site.rule = lambda _: 503 if sum(waits) < 9 * 60 else None
    fetch_set("div2k", serve(site, "div2k"))
    assert 9 * 60 <= sum(waits) <= 10 * 60 and len(images_of("div2k")) == 6


def test_a_lasting_outage_is_not_waited_for_again_by_every_part(site, waits):
    site.rule = lambda _: 503
    with pytest.raises(QuietscanError, match="24 of 24 parts") as error:
        fetch_set("kodak24", serve(site, "kodak24"))
    assert all(f"kodim{n:02}.png" in str(error.value) for n in range(1, 25))
    assert 600 <= sum(waits) <= AT_ONCE * 610 and len(site.asked) < AT_ONCE * 15 + 20


def test_several_parts_are_fetched_at_once(site):
    together = threading.Barrier(AT_ONCE, timeout=20)
    site.rule = lambda _: None if together.wait() >= 0 else 500
    fetch_set("kodak24", serve(site, "kodak24"))
    assert len(images_of("kodak24")) == 24 and not together.broken


def test_all_else_is_finished_and_the_advice_for_a_test_set_works(site):
    sources = {name: serve(site, name) for name in PHOTOS[:6]}
    set_params(Path(), **{"scales.paper.sources": sources})
    site.faults[DIV2K], site.faults["/cbsd68/master.zip"] = [404], [404] * 9
    with pytest.raises(QuietscanError, match="2 of 29 parts") as error:
        run_stage("fetch", "natural")
    assert [name for name in sources if missing(name, sources[name])] == ["div2k", "cbsd68"]
    text = str(error.value)
    assert "DIV2K DIV2K_train_HR.zip: " in text and "CBSD68 master.zip: " in text
    assert text.count("To go on without") == 1 and "delete scales.paper.sources.cbsd68" in text
    del sources["cbsd68"]
    set_params(Path(), **{"scales.paper.sources": sources, "scales.paper.ossmdnet.photos": {}})
    site.asked.clear()
    run_stage("fetch", "natural")
    run_stage("photos", "natural")
    assert site.asked == [(DIV2K, None)] and not [*(DOWNLOADS / "partial").glob("div2k")]
    assert PAPER.of("ossmdnet").pairs("test", "natural", "cbsd68").is_dir()


@pytest.mark.parametrize(
    ("name", "settings", "words"),
    [
        ("dota", {"file": "dota.zip"}, "only a set of one archive"),
        ("aid", {"file": "other.zip"}, "give its `checksum`"),
        ("aapm", {"url": "hf://datasets/some/one"}, "only photographs"),
        ("aid", {"fiel": "other.zip"}, "did you mean 'file'"),
    ],
)
def test_an_address_that_cannot_work_is_refused_before_any_request(site, name, settings, words):
    with pytest.raises(QuietscanError, match=words):
        fetch_set(name, {"addresses": [{"url": site.url} | settings]})
    assert not site.asked


@given(st.lists(st.none() | st.integers(0, 7), min_size=1, max_size=3), st.integers(1, 6))
def test_a_part_arrives_exactly_if_some_address_works_within_its_tries(needs, tries):
    """Each address refuses, or works after so many faults."""
    copies = [Copy(Address(url=f"http://127.0.0.1/{n}"), "file") for n in range(len(needs))]
    asked = []

    def attempt(copy):
        asked.append(copy)
        if (faults := needs[copies.index(copy)]) is None:
            raise transfer.Refusal("no")
        if asked.count(copy) <= faults:
            raise transfer.Fault("later")
        return True

    try:
        arrived = retrying.Retrier().first("part", copies, attempt, tries)
    except QuietscanError as error:
        arrived = False
        assert all(copy.address.url in str(error) for copy in copies)
    assert arrived == any(faults is not None and faults < tries for faults in needs)
    assert max(map(asked.count, copies)) <= tries
