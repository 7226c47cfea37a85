import shutil

import pytest

from tests.workspace import ROOT


@pytest.fixture
def settings_folder(tmp_path, monkeypatch):
    """The working folder, with the shipped settings and the models that a sweep hashes."""
    monkeypatch.chdir(tmp_path)
    for name in ("params.yaml", "tuned.json"):
        shutil.copyfile(ROOT / name, name)
    shutil.copytree(ROOT / "src/quietscan/models", "src/quietscan/models")
    return tmp_path
