"""`quietscan sources`, against stand-ins."""

import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

from quietscan.cli.main import app
from quietscan.data.sources import probing
from quietscan.data.sources.catalogue import CATALOGUE
from quietscan.data.sources.parts import DOWNLOADS, parts
from quietscan.data.sources.settings import Source
from tests.data.sources.project import set_params
from tests.data.sources.server import BUCKET
from tests.data.sources.standins import (
    API,
    ldct_addresses,
    series_path,
    serve,
    serve_hub,
    serve_idc,
)

pytestmark = pytest.mark.usefixtures("project")
AID = "/datasets/isaaccorley/aid/resolve/main/AID.zip"


@pytest.fixture
def site(site):
    sources = {name: serve(site, name, patients=1) for name in CATALOGUE}
    for name in ("ldct-abdomen", "ldct-chest"):
        sources[name] = {"addresses": ldct_addresses(site), "patients": 1}
        for part in parts(name, Source(patients=1)):
            serve_idc(site, part.pin, [b"DICM"] * part.files)
            site.files[series_path(part)] = b"PK\3\4"
    sources["aid"]["mirror"] = None
    serve_hub(site, AID, site.files["/aid/AID.zip"])
    serve_hub(site, "/timm/vgg19.tv_in1k/resolve/main/model.safetensors", b"weights")
    set_params(Path(), scale="smoke", **{"scales.paper.sources": sources})
    return site


def check():
    result = CliRunner().invoke(app, ["sources"], catch_exceptions=False)
    failing = re.findall(r"(?m)^(\S+) +FAILS", result.output)
    return result.exit_code, failing, result.output


def test_every_address_is_asked_for_its_first_bytes_only(hub):
    status, failing, text = check()
    assert (status, failing, text.count("  works  ")) == (0, [], 1 + 2 * 2 + 9 + 1)
    assert re.search(r"piglet +- +on request", text) and not DOWNLOADS.exists()
    listings = (f"{BUCKET}/?", "/s/")
    assert {span for path, span in hub.asked if not path.startswith(listings)} == {"bytes=0-63"}


def test_the_check_passes_with_a_dead_idc_while_nbia_works_and_not_after(hub):
    hub.rule = lambda path: "slow down" if path.startswith(BUCKET) else None
    assert check()[:2] == (0, ["ldct-abdomen", "ldct-chest"])
    hub.rule = lambda path: 410 if path.startswith((BUCKET, API)) else None
    status, _, text = check()
    assert status == 1 and "No address works for ldct-abdomen, ldct-chest." in text


def test_a_page_a_changed_file_and_a_silent_server_are_each_named(hub, monkeypatch):
    monkeypatch.setattr(probing, "DEADLINE_S", 3)
    serve_hub(hub, AID, b"another file")
    hub.faults["/boxcloud/quarter"] = ["page"]
    hub.rule = lambda path: hub.closing.wait() and 500 if "kodim24" in path else None
    status, failing, text = check()
    assert (status, failing) == (1, ["aapm", "kodak24", "aid"])
    assert all(words in text for words in ("a web page", "no answer within 3 s", "its checksum is"))
