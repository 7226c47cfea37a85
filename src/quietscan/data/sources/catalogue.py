"""Each data set's title, size, terms and route. Light, so that tables can import it."""

from dataclasses import dataclass
from typing import Literal

from quietscan.data.sources.settings import Address

OWN_SCANS = "own scans"
# A pair's `source` ends in this when its low dose came from the data, not from our simulation.
REAL_LOW_DOSE = " (its own low dose)"
MB, GB = 10**6, 10**9
HUB = "hf://datasets"
LDCT = (
    Address(url="https://idc-open-data.s3.amazonaws.com", via="idc"),
    Address(url="https://nbia.cancerimagingarchive.net/nbia-api/services/v4", via="nbia"),
)


@dataclass(frozen=True)
class File:
    """A file below the set's address. Without a known checksum, its `images` are counted."""

    name: str
    checksum: str | None = None
    images: int | None = None


@dataclass(frozen=True)
class DataSet:
    """Sizes are in bytes. Those of photographs that are given in MB or GB are estimates."""

    title: str
    terms: str
    route: Literal["files", "box", "tcia", "gated"]
    addresses: tuple[Address, ...]  # in the order in which they are tried; if gated, where to ask
    download: int
    unpacked: int
    cohort: str | None = None  # None for photographs
    files: tuple[File, ...] = ()
    inside: str | None = None  # the folder of clean images, where there are other versions too
    names: str | None = None  # a pattern for the clean images, where mirrors lack that folder
    password: str | None = None

    @property
    def missing(self) -> str:
        """For a gated set: what is missing, where to ask and where to put it."""
        return (
            f"The {self.title} data are missing: they are given out only on request. Ask at "
            f"{self.addresses[0].url}, put them in data/scans/{self.cohort} and run again."
        )


CATALOGUE = {
    "aapm": DataSet(
        "AAPM 2016",
        "public since 2021; credit Mayo Clinic, the AAPM and the NIBIB",
        "box",
        (Address(url="https://aapm.app.box.com/s/eaw4jddb53keg1bptavvvd1sf4x3pe9h"),),
        download=1490 * MB,
        unpacked=2510 * MB,
        cohort="main",
    ),
    "piglet": DataSet(
        "Piglet",
        "non-commercial use, on request",
        "gated",
        (Address(url="https://github.com/xinario/SAGAN/issues/8"),),
        download=0,
        unpacked=0,
        cohort="piglet",
    ),
    "ldct-abdomen": DataSet(
        "Mayo LDCT abdomen", "CC BY 4.0", "tcia", LDCT, 12200 * MB, 12200 * MB, "abdomen"
    ),
    "ldct-chest": DataSet(
        "Mayo LDCT chest", "CC BY 4.0", "tcia", LDCT, 26000 * MB, 26000 * MB, "chest"
    ),
    "ldct-head": DataSet(
        "Mayo LDCT head",
        "controlled access, on request",
        "gated",
        (Address(url="https://doi.org/10.7937/9NPB-2637"),),
        download=0,
        unpacked=0,
        cohort="head",
    ),
    "div2k": DataSet(
        "DIV2K",
        "academic research",
        "files",
        (Address(url="https://data.vision.ee.ethz.ch/cvl/DIV2K"),),
        download=3_530_603_713,
        unpacked=3540 * MB,
        files=(
            File(
                "DIV2K_train_HR.zip",
                "sha256:9d0b9c463f6e35b6c62cc6a930ee2224f670b34c1df841a57670f9acf0f6c335",
            ),
        ),
        inside="DIV2K_train_HR",
    ),
    "flickr2k": DataSet(
        "Flickr2K",
        "none stated",
        "files",
        (
            Address(url=f"{HUB}/yangtao9009/Flickr2K", file="Flickr2K.zip"),
            Address(url=f"{HUB}/goodfellowliu/Flickr2K", file="Flickr2K.zip"),
            Address(url="https://cv.snu.ac.kr/research/EDSR"),  # reported dead since 2024
        ),
        download=11_645_004_887,
        unpacked=12 * GB,
        files=(File("Flickr2K.tar", images=2650),),
        inside="Flickr2K_HR",
        names=r"\d{6}\.png",
    ),
    "cbsd68": DataSet(
        "CBSD68",
        "non-commercial research",
        "files",
        (Address(url="https://github.com/clausmichele/CBSD68-dataset/archive/refs/heads"),),
        download=250 * MB,
        unpacked=25 * MB,
        files=(File("master.zip", images=68),),
        inside="original_png",
    ),
    "kodak24": DataSet(
        "Kodak24",
        "unrestricted, says its host",
        "files",
        (Address(url="https://r0k.us/graphics/kodak/kodak"),),
        download=16 * MB,
        unpacked=16 * MB,
        files=tuple(File(f"kodim{n:02}.png", images=1) for n in range(1, 25)),
    ),
    "mcmaster": DataSet(
        "McMaster",
        "research",
        "files",
        (Address(url="https://www4.comp.polyu.edu.hk/~cslzhang/DATA"),),
        download=14 * MB,
        unpacked=14 * MB,
        files=(File("McM.zip", images=18),),
        password="McM_CDM",  # printed on the set's own page
    ),
    "urban100": DataSet(
        "Urban100",
        "CC BY 4.0",
        "files",
        (Address(url=f"{HUB}/eugenesiow/Urban100/data"),),
        download=140 * MB,
        unpacked=140 * MB,
        files=(File("Urban100_HR.tar.gz", images=100),),
        inside="Urban100_HR",
    ),
    "dota": DataSet(
        "DOTA",
        "academic use only",
        "files",
        (Address(url=f"{HUB}/torchgeo/dota@672e63236622f7da6ee37fca44c50ac368b77cab"),),
        download=14 * GB,
        unpacked=14 * GB,
        files=(
            File("dotav1.0_images_train.tar.gz", "md5:363b472dc3c71e7fa2f4a60223b437ea"),
            File("dotav1.0_images_val.tar.gz", "md5:42293219ba61d61c417ae558bbe1f2ba"),
        ),
    ),
    "aid": DataSet(
        "AID",
        "none stated",
        "files",
        (Address(url=f"{HUB}/isaaccorley/aid"),),
        download=2700 * MB,
        unpacked=2700 * MB,
        files=(
            File(
                "AID.zip", "sha256:79345ef1766e85f7b92cf556c809c4f32ff24228ae71aadf96780f74f48c26a4"
            ),
        ),
    ),
    "whu-rs19": DataSet(
        "WHU-RS19",
        "none stated",
        "files",
        (Address(url="https://github.com/CAPTAIN-WHU/BED4RS/raw/main/datasets"),),
        download=102_429_601,
        unpacked=110 * MB,
        files=(
            File(
                "WHU-RS19.zip",
                "sha256:1b6dc34bcc7ea50c45c7fc74cd41ece25121412eaa923c9b4a30b482c1347cf0",
            ),
        ),
    ),
}
# AAPM's slices at each thickness, in each dose and kernel.
AAPM_SLICES = {"3mm": 2378, "1mm": 5936}
LDCT_DOSES = {"ldct-abdomen": 0.25, "ldct-chest": 0.1, "ldct-head": 0.25}
PHOTOS = [name for name, entry in CATALOGUE.items() if not entry.cohort]
OF_COHORT = {entry.cohort: name for name, entry in CATALOGUE.items() if entry.cohort}


def title(source: str) -> str:
    """A manifest's `source` without the remarks in brackets."""
    return source.partition(" (")[0]


def kind_of(source: str) -> Literal["published", "own", "stand-in"]:
    """What a manifest's `source` names, whatever remarks follow it in brackets."""
    if title(source) == OWN_SCANS:
        return "own"
    return "published" if any(title(source) == e.title for e in CATALOGUE.values()) else "stand-in"
