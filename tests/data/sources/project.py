"""A folder with only params.yaml, from which nothing but loopback can be reached."""

import functools
import json
import runpy
import socket
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from quietscan.data.sources.catalogue import CATALOGUE
from quietscan.data.sources.parts import parts, pending
from quietscan.data.sources.settings import Source
from tests.data.sources.server import serving
from tests.workspace import ROOT

RUNS = ("redcnn-25", "redcnn-10", "ps3t", "dncnn-natural-25")


@functools.cache
def _params():
    """The project's own, cut down to what these tests read: parsing it is most of their time."""
    document = YAML(typ="safe").load(ROOT / "params.yaml")
    document |= {"scale": "paper", "results": "reports", "seed": 0, "repeats": 1}
    for section, drops in (("scans", "data/scans"), ("datasets", "data/sets")):
        document[section] = {name: f"{drops}/{name}" for name in document[section]}
    del document["scales"]["demo"]
    document["runs"] = {name: run for name, run in document["runs"].items() if name in RUNS}
    document["tasks"] = {}
    for scale in document["scales"].values():
        del scale["ossmdnet"]["photos"]
        for study in map(scale.get, document["studies"]):
            models = study["models"].items()
            study["models"] = {k: v for k, v in models if k in ("redcnn", "ps3t", "dncnn")}
    paper = document["scales"]["paper"]
    paper |= {"sources": {}, "threads": 1, "resize": None}
    paper["scanners"]["main"] = {"views": 48}
    return json.dumps(document)


def set_params(folder, **overrides):
    """As `tests.workspace.set_params`, in the JSON that is also YAML."""
    document = json.loads((folder / "params.yaml").read_text())
    for key, value in overrides.items():
        *parents, last = key.split(".")
        functools.reduce(lambda node, part: node.setdefault(part, {}), parents, document)[last] = (
            value
        )
    (folder / "params.yaml").write_text(json.dumps(document))


def run_stage(name, *words):
    runpy.run_path(str(ROOT / "stages" / f"{name}.py"))["main"](*words)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """At paper scale, with no sources until a test adds those that it serves."""
    resolve, strays = socket.getaddrinfo, []

    def loopback_only(host, *rest, **options):
        if host != "127.0.0.1":
            strays.append(host)  # raised in a thread, the error alone might never be seen
            raise AssertionError(f"a test asked for {host}")
        return resolve(host, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    monkeypatch.setenv("no_proxy", "*")
    (folder := tmp_path / "project").mkdir()
    (folder / "params.yaml").write_text(_params())
    monkeypatch.chdir(folder)
    yield folder
    assert not strays


@pytest.fixture
def waits(monkeypatch):
    """The seconds that downloads would have slept for."""
    monkeypatch.setattr("quietscan.data.sources.retrying.sleep", (slept := []).append)
    return slept


@pytest.fixture
def hub(site, monkeypatch):
    """`site` as the Hugging Face Hub, just as HF_ENDPOINT would make it."""
    from huggingface_hub import constants

    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, site.url)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", site.url)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setenv("HF_TOKEN", "hf_test")
    return site


def fetch_set(name, source):
    """Run the stage that fetches one set, with these settings for it."""
    settings = source if isinstance(source, dict) else source.model_dump()
    set_params(Path(), **{"scales.paper.sources": {name: settings}})
    photos = json.loads(Path("params.yaml").read_text())["photos"]
    domains = (domain for domain, entry in photos.items() if name in entry["sets"])
    run_stage("fetch", CATALOGUE[name].cohort or next(domains))


def missing(name, source):
    return pending(parts(name, Source(**source) if isinstance(source, dict) else source))


@pytest.fixture
def site():
    with serving() as served:
        yield served
