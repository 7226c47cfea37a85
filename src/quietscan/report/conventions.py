"""The labels, metric columns, row marks and credits that studies share."""

from collections.abc import Iterable, Sequence

from quietscan.data.sources.catalogue import CATALOGUE, OF_COHORT, kind_of
from quietscan.report.table import Column, Mark, Row

INPUT = "input"
CT_LABELS = {INPUT: "Low-dose input", "nlmeans": "NL-means"}

OWN_RANGE = "reference slice's min-max range"
OWN_RANGE_TEXT = (
    "The paper's convention as we read it: both images scaled by the reference's min–max range."
)
PARAMETERS = Column("parameters", "Parameters", digits=0)
SECONDS = Column("seconds", "Time", "s", digits=3)
IN_OWN_RANGE = [
    Column("psnr", "PSNR", "dB", 1, convention=OWN_RANGE),
    Column("ssim", "SSIM", "%", 1, factor=100, convention=OWN_RANGE),
    Column("rmse", "RMSE", "%", -1, digits=3, factor=100, convention=OWN_RANGE),
]
BENCHMARK = [
    Column("psnr_bench", "PSNR", "dB", 1, convention="ldct-benchmark"),
    Column("ssim_bench", "SSIM", "%", 1, factor=100, convention="ldct-benchmark"),
    Column("rmse_hu", "RMSE", "HU", -1, convention="ldct-benchmark"),
]
SOFT_PSNR = Column("psnr_soft", "Soft-tissue PSNR", "dB", 1, convention="window -160..240 HU")
D_PRIME = Column("d_prime", "d'", better=1, convention="channelised Hotelling observer")
WINDOWED = (
    "ldct-benchmark's convention (PSNR and SSIM in each anatomy's window, RMSE in HU), "
    "and PSNR in the soft-tissue window, −160…240 HU."
)

OUR_READING = Mark(
    "our reading",
    "built from its description, as we found no public code for it.",
    "†",
    "the result rests on our reading of {}",
)
REDUCED = Mark("reduced network", "not at the paper's size.", "‡")
UNDER_TRAINED = Mark(
    "under-trained", "its mean soft-tissue PSNR at its training dose does not beat the input's."
)

CREDITS = {
    "LIDC-IDRI": "Scan from LIDC-IDRI (The Cancer Imaging Archive, "
    "doi:10.7937/K9/TCIA.2015.LO9QL9SX), CC BY 3.0, shown with noise added and removed.",
}


def credits_for(sources: Sequence[str]) -> list[str]:
    """What the licences of these sources ask a figure to say."""
    return [credit for name, credit in CREDITS.items() if name in " ".join(sources)]


def figure_label(
    scale: str, sources: Sequence[str], rows: Iterable[Row], credits: Sequence[str] = ()
) -> str:
    """What a figure says on its own: its scale and data, its marks, and what licences ask for."""
    stand_in = ", on stand-in data" * ("stand-in" in map(kind_of, sources))
    marks = dict.fromkeys(f"{m.symbol} {m.name}" for row in rows for m in row.marks if m.symbol)
    key = [f"{'; '.join(marks)}."] * bool(marks)
    return " ".join([f"Quietscan at {scale} scale{stand_in}.", *key, *credits])


def may_be_papers(sources: Sequence[str]) -> bool:
    """Whether these are published scans, or the user's, which could be the paper's too."""
    return bool(sources) and all(kind_of(source) != "stand-in" for source in sources)


def data_sentence(origin: str, sources: Sequence[str], papers: str) -> str:
    """Where the images come from, and how they stand to the paper's data set, called `papers`."""
    role = "in the place of " if may_be_papers(sources) else "a stand-in for "
    role = "" if {*map(kind_of, sources)} == {"published"} else role
    return f"{origin.capitalize()} images: {', '.join(sources)}, {role}the paper's {papers} data."


def how_to_fill(cohort: str) -> str:
    """What to do about a cohort without scans."""
    entry = CATALOGUE[OF_COHORT[cohort]]
    advice = f"Put its scans in data/scans/{cohort} and run make repro."
    return entry.missing if entry.route == "gated" else advice
