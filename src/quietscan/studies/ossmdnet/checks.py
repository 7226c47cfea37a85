"""The paper's numbers against one another, and against arithmetic."""

import re
from collections.abc import Iterator

import numpy as np

from quietscan.report.claims.cross_checks import (
    CrossCheck,
    Found,
    apart,
    concluded,
    last_digit,
    lines_of,
    outcome,
    repeated,
    span,
)
from quietscan.report.claims.paper import Paper


def _kappa(paper: Paper) -> Found:
    """κ = (accuracy − chance) / (1 − chance), and chance moves by no more than the error rate."""
    lines = [line for line in lines_of(paper, 3) if float(line["kappa"]) < 100]
    errors = np.array([1 - float(line["accuracy"]) / 100 for line in lines])
    chance = 1 - errors / [1 - float(line["kappa"]) / 100 for line in lines]
    listed = ", ".join(f"{line['label']} {c:.2f}" for line, c in zip(lines, chance, strict=True))
    found = (
        f"Taken as agreement with the clean image's map, the rows give: {listed}. The paper calls "
        "its scores normalised, and ratios to another baseline need not fit."
    )
    implied = 100 * (1 - errors / (1 - np.median(chance)))
    return concluded(
        found,
        outcome(max(chance - errors) <= min(chance + errors)),
        f"Table 3's accuracies and kappas imply chance agreements of {span([*chance], 2)} for one "
        "scene.",
        max(apart(k, float(line["kappa"])) for k, line in zip(implied, lines, strict=True)),
    )


def cross_checks(paper: Paper) -> Iterator[CrossCheck]:
    on, fields = ["scored_on", "sigma", "key"], ["psnr", "ssim"]
    for first, second in ((1, 4), (1, 5), (4, 5)):
        found = repeated(lines_of(paper, first), lines_of(paper, second), on, fields)
        check = "A network has the same scores in both tables."
        yield f"tables-{first}-{second}", f"Tables {first} and {second}", check, *found
    (claim,) = (claim for claim in paper.claims if claim.id == "aid-25-mambair")
    panels = paper.matching(["natural/*", "remote/*"])
    parts, fits, texts, means, sizes = [], [], [], [], []
    for metric, stated in claim.stated.items():
        cells = [paper.cells(panel, metric) for panel in panels]
        gains = [float(each[claim.of]) - float(each[claim.over[0]]) for each in cells]
        digits, mean = paper.metrics[metric].digits, float(np.mean(gains))
        parts.append(
            f"In {metric.upper()} the abstract has {stated}; the {len(gains)} settings give "
            f"{span(gains, digits)}, with a mean of {mean:.{digits}f}."
        )
        fits.append(abs(mean - float(stated)) <= 1.5 * last_digit(stated))
        name = f"{paper.metrics[metric].unit} {metric.upper()}".lstrip()
        texts.append(f"{stated} {name}")
        means.append(f"{mean:.{digits}f}")
        sizes.append(apart(mean, float(stated)))
    check = "The abstract gives one gain over MambaIR for several data sets."
    finding = (
        f"The abstract gives a gain of {' and '.join(texts)} over MambaIR, but the means of "
        f"Tables 1 and 2 are {' and '.join(means)}."
    )
    found = concluded(" ".join(parts), outcome(all(fits)), finding, max(sizes))
    yield "headline-mean", "Abstract, Tables 1 and 2", check, *found
    check = "Accuracy and kappa give each row about the same chance agreement."
    yield "kappa", "Table 3", check, *_kappa(paper)
    variants = lines_of(paper, 4)
    local = [line["label"] for line in variants if line["local_text"] != variants[0]["local_text"]]
    flat = [line["label"] for line in variants if not re.search("[2-9]", line["stacks_text"])]
    yield (
        "variant-names",
        "4.6, Table 4",
        "The text calls the variant without the local block v4, and the one without stacking v5.",
        *concluded(
            f"In the table they are {' and '.join([*local, *flat])}.",
            outcome([*local, *flat] == ["OSSMDNet-v4", "OSSMDNet-v5"]),
            "The text and Table 4 give two of the variants different numbers.",
        ),
    )
