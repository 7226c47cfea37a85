import hashlib
import os
import zipfile

import pytest

from quietscan.data.packaged import Packaged, fetch
from quietscan.errors import QuietscanError


def test_a_wheel_is_checked_by_hash_and_fetched_once(tmp_path, monkeypatch):
    wheel = tmp_path / "scans-1.0-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as file:
        file.writestr("scans/data/a.dcm", "pixels")
        file.writestr("scans/data/b c.JPG", "colours")
        file.writestr("scans-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\n")
        file.writestr(
            "scans-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: scans\nVersion: 1.0\n"
        )
    for name, value in {
        "NO_INDEX": "1",
        "FIND_LINKS": tmp_path.as_uri(),
        "CONFIG_FILE": os.devnull,
    }.items():
        monkeypatch.setenv(f"PIP_{name}", value)

    def get(sha256, target, member="scans/data/a.dcm"):
        scan = Packaged(wheel="scans==1.0", sha256=sha256, member=member)
        fetch(scan, tmp_path / target, tmp_path / "kept")
        return (tmp_path / target / "a.dcm").read_text()

    with pytest.raises(QuietscanError, match="DO NOT MATCH THE HASHES"):
        get("0" * 64, "wrong")
    assert not any((tmp_path / "kept").iterdir())
    right = hashlib.sha256(wheel.read_bytes()).hexdigest()
    assert get(right, "first") == "pixels"
    wheel.unlink()
    assert get(right, "second", ["scans/data/a.dcm", "scans/data/b c.JPG"]) == "pixels"
    assert (tmp_path / "second" / "b c.JPG").read_text() == "colours"
