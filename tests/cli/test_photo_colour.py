"""A photograph comes back in the colours, and the way up, that a viewer showed it."""

import struct
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, PngImagePlugin

from quietscan.io.images import read_image

RNG = np.random.default_rng(0)
PHOTO = RNG.integers(1, 256, (12, 16, 3), np.uint8)
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


@pytest.mark.parametrize("orientation", [1, 6])
@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.webp", "a.tif"])
@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_the_profile_and_the_way_up_are_kept(run, name, orientation, mode):
    exif, image = Image.Exif(), Image.fromarray(PHOTO).convert(mode)
    exif[274] = orientation
    xmp = f'<x tiff:Orientation="{orientation}" rights="mine"/>'.encode()
    image.save(name, exif=exif, icc_profile=PROFILE, xmp=xmp)
    run("simulate", name, "out", "--sigma", 0)
    with Image.open(f"out/{name}") as after:
        assert after.info["icc_profile"] == PROFILE
        assert name[2:] in ("png", "tif") or b"mine" in after.info["xmp"]
    shown = [read_image(Path(path)).rgb8.astype(int) for path in (name, f"out/{name}")]
    assert shown[0].shape == ((16, 12, 3) if orientation == 6 else (12, 16, 3))
    assert np.abs(shown[0] - shown[1]).max() <= (4 if name == "a.jpg" else 0)


@pytest.mark.parametrize("samples", [PHOTO, PHOTO[..., 0].astype(np.uint16) * 257])
def test_a_png_keeps_its_gamma_and_its_transparent_colour(run, samples):
    chunks, key = PngImagePlugin.PngInfo(), samples[0, 0].tolist()
    chunks.add(b"gAMA", (100_000).to_bytes(4))
    key = tuple(key) if samples.ndim == 3 else key
    Image.fromarray(samples).save("a.png", pnginfo=chunks, transparency=key)
    run("simulate", "a.png", "b.png", "--sigma", 25)
    with Image.open("b.png") as after:
        assert (after.info["gamma"], after.info["transparency"]) == (1, key)
        clear = [np.atleast_3d(np.asarray(image) == key).all(2) for image in (samples, after)]
    np.testing.assert_array_equal(*clear)


def grey_ink_profile():
    """An ICC profile by which all four inks give black, and fewer give L* = 50: sRGB 119."""
    table = b"mft1" + bytes(4) + bytes([4, 3, 2, 0]) + (np.eye(3) * 65536).astype(">i4").tobytes()
    table += bytes(range(256)) * 4 + bytes([128] * 45 + [0, 128, 128]) + bytes(range(256)) * 3
    header = bytearray(PROFILE[:128])
    header[:4], header[8:24] = (144 + len(table)).to_bytes(4), b"\2\0\0\0prtrCMYKLab "
    return bytes(header) + struct.pack(">I4s2I", 1, b"A2B0", 144, len(table)) + table


@pytest.mark.parametrize("name", ["a.jpg", "a.tif"])
def test_inks_become_the_colours_that_their_profile_says(run, name):
    Image.new("CMYK", (8, 8), (0, 255, 155, 0)).save(name, icc_profile=grey_ink_profile())
    run("simulate", name, "out", "--sigma", 0)
    with Image.open(f"out/{name}") as after:
        assert after.mode == "RGB" and not after.info.get("icc_profile")
        np.testing.assert_allclose(np.asarray(after), 119, atol=2)


def test_premultiplied_colours_become_plain_ones(run):
    tifffile.imwrite(
        "a.tif", np.full((8, 8, 4), (10, 20, 51, 51), "u1"), extrasamples=["assocalpha"]
    )
    run("simulate", "a.tif", "b.tif", "--sigma", 0)
    with Image.open("b.tif") as after:
        assert after.getpixel((0, 0)) == (50, 100, 255, 51)


def test_a_deep_colour_ppm_keeps_every_bit(run):
    content = b"P6 16 12 65535\n" + RNG.integers(0, 65536, PHOTO.shape).astype(">u2").tobytes()
    Path("a.ppm").write_bytes(content)
    run("simulate", "a.ppm", "b.ppm", "--sigma", 0)
    assert Path("b.ppm").read_bytes() == content
