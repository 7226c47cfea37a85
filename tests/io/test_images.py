import struct
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from quietscan.errors import QuietscanError
from quietscan.io.images import MAX_PIXELS, find_images, read_image

DEEP = np.random.default_rng(0).integers(0, 65536, (5, 7, 4), np.uint16)
BYTES = (DEEP >> 8).astype(np.uint8)


def png(samples, size=None):
    """A 16-bit PNG, which Pillow cannot write in colour. Rows are differences from the left."""

    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + zlib.crc32(kind + body).to_bytes(4)

    height, width, bands = samples.shape
    rows = samples.astype(">u2").view(np.uint8)
    rows = np.diff(rows, axis=1, prepend=np.uint8(0))
    header = struct.pack(
        ">IIBBBBB", *(size or (width, height)), 16, (0, 4, 2, 6)[bands - 1], 0, 0, 0
    )
    data = zlib.compress(b"".join(b"\1" + row.tobytes() for row in rows))
    return (
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", data) + chunk(b"IEND", b"")
    )


def lzw_tiff(path, samples, order, **options):
    """LZW of nothing but literals, with the table cleared before its codes could grow."""

    def strip(plane):
        codes = [c for byte in plane.astype(f"{order}u2").tobytes() for c in (256, byte)]
        bits = "".join(f"{code:09b}" for code in (*codes, 257))
        return np.packbits([*map(int, bits)]).tobytes()

    planes = samples if options.get("planarconfig") == "separate" else [samples]
    options |= {"shape": samples.shape, "dtype": "u2", "byteorder": order, "compression": "zlib"}
    tifffile.imwrite(path, map(strip, planes), photometric="rgb", **options)
    with tifffile.TiffFile(path, mode="r+") as file:
        file.pages.first.tags["Compression"].overwrite(5)


def assert_holds(path, samples):
    picture, colours = read_image(path), 1 if samples.shape[2] < 3 else 3
    assert picture.colour.dtype == samples.dtype
    np.testing.assert_array_equal(picture.colour, samples[..., :colours])
    np.testing.assert_array_equal(picture.samples, samples)
    levels = samples[..., :colours] / np.iinfo(samples.dtype).max * 255
    assert picture.levels().dtype == np.float32
    shown = ... if picture.valid is None else picture.valid
    np.testing.assert_allclose(picture.levels()[shown], levels[shown], atol=3e-5)
    np.testing.assert_array_equal(picture.rgb8, np.rint(levels).repeat(3 // colours, 2))


@pytest.mark.parametrize("bands", [1, 2, 3, 4])
def test_png_keeps_every_bit(tmp_path, bands):
    (tmp_path / "deep.PNG").write_bytes(png(DEEP[..., :bands]))
    assert_holds(tmp_path / "deep.PNG", DEEP[..., :bands])
    Image.fromarray(BYTES[..., :bands].squeeze()).save(tmp_path / "a.png")
    assert_holds(tmp_path / "a.png", BYTES[..., :bands])


@pytest.mark.parametrize("samples", [BYTES, DEEP, DEEP[..., :3], np.dstack([DEEP, DEEP])])
@pytest.mark.parametrize("photometric", ["rgb", "minisblack"])
@pytest.mark.parametrize("options", [{}, {"compression": "zlib", "predictor": 2, "byteorder": ">"}])
def test_tiff_in_either_layout(tmp_path, samples, photometric, options):
    options = {"photometric": photometric, "extrasamples": None, **options}
    tifffile.imwrite(tmp_path / "a.tif", samples, planarconfig="contig", tile=(16, 16), **options)
    assert_holds(tmp_path / "a.tif", samples)
    planes = np.moveaxis(samples, 2, 0)
    tifffile.imwrite(tmp_path / "a.tif", planes, planarconfig="separate", **options)
    assert_holds(tmp_path / "a.tif", samples)


@pytest.mark.parametrize("order", "<>")
def test_lzw_keeps_16_bits(tmp_path, order):
    lzw_tiff(tmp_path / "a.tif", DEEP[..., :3], order)
    assert_holds(tmp_path / "a.tif", DEEP[..., :3])
    lzw_tiff(tmp_path / "a.tif", np.moveaxis(DEEP[..., :3], 2, 0), order, planarconfig="separate")
    assert_holds(tmp_path / "a.tif", DEEP[..., :3])


@pytest.mark.parametrize("samples", [BYTES[..., :3], BYTES, DEEP[..., :1]])
@pytest.mark.parametrize("compression", ["tiff_lzw", "packbits"])
def test_compressed_tiff(tmp_path, samples, compression):
    Image.fromarray(samples.squeeze()).save(tmp_path / "a.tif", compression=compression)
    assert_holds(tmp_path / "a.tif", samples)


@pytest.mark.parametrize("samples", [BYTES[..., :1], DEEP[..., :1]])
def test_tiff_whose_zero_is_white(tmp_path, samples):
    tifffile.imwrite(tmp_path / "a.tif", ~samples[..., 0], photometric="miniswhite")
    assert_holds(tmp_path / "a.tif", samples)


@pytest.mark.parametrize("suffix", ["png", "gif", "tif", "bmp"])
def test_a_palette_gives_colours_not_indices(tmp_path, suffix):
    image = Image.fromarray(np.arange(35, dtype=np.uint8).reshape(5, 7))
    image.putpalette(BYTES[..., :3].tobytes())
    image.save(tmp_path / f"a.{suffix}")
    assert_holds(tmp_path / f"a.{suffix}", BYTES[..., :3])


@pytest.mark.parametrize("suffix", ["jpg", "tif"])
def test_cmyk(tmp_path, suffix):
    Image.new("CMYK", (8, 8), (0, 255, 155, 0)).save(tmp_path / f"a.{suffix}")
    np.testing.assert_allclose(
        read_image(tmp_path / f"a.{suffix}").rgb8[4, 4], (255, 0, 100), atol=2
    )


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["a.png", "a.jpg", "raw.tif", "tiff_lzw.tif"])
def test_orientation_is_undone_once(tmp_path, name, orientation):
    image = Image.fromarray(BYTES[..., :3])
    options = {"compression": name[:-4]} if name.endswith("tif") else {}
    image.save(tmp_path / f"plain-{name}", **options)
    with Image.open(tmp_path / f"plain-{name}") as plain:
        expected = Image.fromarray(np.asarray(plain))
    expected.getexif()[274] = orientation
    image.save(tmp_path / name, exif=expected.getexif(), **options)
    assert_holds(tmp_path / name, np.asarray(ImageOps.exif_transpose(expected)))


@pytest.mark.parametrize(
    ("dtype", "low", "high", "expected"),
    [
        ("u1", 0, 30, (0, 255)),
        ("u2", 0, 200, (0, 255)),
        ("u2", 100, 2047, (0, 2047)),
        ("u2", 100, 3000, (0, 4095)),
        ("u2", 6000, 25000, (0, 65535)),
        ("i2", -200, 10000, (0, 16383)),
        ("i2", -30000, 30000, (-32767, 32767)),
        ("f4", 0, 0.2, (0, 1)),
        ("f4", -0.2, 1.2, (0, 1)),
        ("f8", 0, 255, (0, 255)),
        ("f4", -25, 1, (-31, 0)),
    ],
)
def test_black_and_white_follow_the_data_but_not_a_hot_pixel(tmp_path, dtype, low, high, expected):
    samples = np.linspace(low, high, 6400).astype(dtype).reshape(80, 80)
    samples[40, 40] = 1e9 if dtype[0] == "f" else np.iinfo(dtype).max
    tifffile.imwrite(tmp_path / "a.tif", samples)
    assert read_image(tmp_path / "a.tif").range == expected


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "bmp", "webp", "gif"])
@pytest.mark.parametrize("kept", [0, 0.002, 0.02, 0.7])
def test_a_truncated_file_gets_one_line_without_its_name(tmp_path, suffix, kept):
    path = tmp_path / f"secret.{suffix}"
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (40, 40, 3), np.uint8)).save(path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(QuietscanError, match=r"^cannot read it: .*damaged.*$") as error:
        read_image(path, "it")
    assert "secret" not in str(error.value)


@pytest.mark.parametrize("side", [23_000, 100_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    assert 20_000**2 < MAX_PIXELS < side**2
    (tmp_path / "a.png").write_bytes(png(DEEP, (side, side)))
    tifffile.imwrite(tmp_path / "a.tif", BYTES[..., 0])
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as file:
        for tag in ("ImageWidth", "ImageLength"):
            file.pages.first.tags[tag].overwrite(side)
    for name in ("a.png", "a.tif"):
        with pytest.raises(QuietscanError, match="cut it into tiles"):
            read_image(tmp_path / name)


def test_finding_images_passes_over_strays_and_loops(tmp_path):
    wanted = ["B.JPG", "a/b/c.Tiff", "z.png"]
    for name in (*wanted, "Thumbs.db", "a/._c.png", "__MACOSX/z.png", ".git/x.png", "d.png/x.txt"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    assert find_images(tmp_path) == [tmp_path / name for name in wanted]
