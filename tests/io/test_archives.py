import io
import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from quietscan.io.archives import Damaged, Unfit, unpack
from tests.data.sources.made import locked_zip, packed, photo

FILES = {f"set/{n}.png": photo(f"{n}.png", 24) for n in range(3)}


def opened(folder, content, **options):
    (folder / "archive").write_bytes(content)
    unpack(folder / "archive", folder / "in" / "out", **options)
    found = (file for file in (folder / "in").rglob("*") if file.is_file())
    return {file.relative_to(folder / "in" / "out").as_posix(): file.read_bytes() for file in found}


@pytest.mark.parametrize("kind", [".zip", ".tar"])
def test_no_path_leads_out(tmp_path, kind):
    for name in ("../x.png", "a/../../x.png", "..\\x.png", str(tmp_path / "x.png")):
        with pytest.raises(Unfit, match="leads out"):
            opened(tmp_path, packed(kind, {name: b"x"}))
    assert not list(tmp_path.rglob("*x.png"))


def test_links_bombs_and_locked_files_are_refused(tmp_path):
    link, stream = tarfile.TarInfo("link"), io.BytesIO()
    link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
    with tarfile.open(fileobj=stream, mode="w") as archive:
        archive.addfile(link)
    for content, words in (
        (stream.getvalue(), "link"),
        (packed(".tar.gz", {"zeros": bytes(10**6)}), "200 times"),
        (locked_zip(("1.tif",), "secret"), "password"),
    ):
        with pytest.raises(Unfit, match=words):
            opened(tmp_path, content)


def test_what_a_mac_adds_is_passed_over(tmp_path):
    litter = {"__MACOSX/set/._0.png": b"x", "set/.DS_Store": b"x"}
    assert opened(tmp_path, packed(".zip", FILES | litter)) == FILES


@given(st.sampled_from([".zip", ".tar", ".tar.gz"]), st.integers(0, 20), st.sampled_from([0, 77]))
def test_a_cut_archive_is_whole_or_damaged(tmp_path_factory, kind, blocks, extra):
    try:
        found = opened(tmp_path_factory.mktemp("cut"), packed(kind, FILES)[: 512 * blocks + extra])
    except Damaged:
        assert 512 * blocks + extra < len(packed(kind, FILES))
    else:
        assert found == FILES
