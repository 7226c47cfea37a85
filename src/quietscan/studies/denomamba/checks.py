"""The paper's numbers against one another, and against arithmetic."""

import math
from collections.abc import Iterator

from quietscan.report.claims.cross_checks import (
    RMSE_RULE,
    CrossCheck,
    apart,
    concluded,
    lines_of,
    outcome,
    repeated,
    rmse_against_psnr,
    span,
)
from quietscan.report.claims.paper import Paper


def cross_checks(paper: Paper) -> Iterator[CrossCheck]:
    lines, spread = lines_of(paper, *range(1, 8)), lines_of(paper, 1, 2, 3, 4)
    yield "rmse-psnr", "Tables 1–7", RMSE_RULE, *rmse_against_psnr(lines, percent=True)
    implied = [100 * math.log(10) / 20 * float(line["psnr_sd"]) for line in spread]
    printed = [100 * float(line["rmse_sd"]) / float(line["rmse"]) for line in spread]
    ratios = [a / b for a, b in zip(implied, printed, strict=True)]
    yield (
        "rmse-spread",
        "Tables 1–4",
        "A deviation of 1 dB in PSNR is one of about 12% in RMSE.",
        *concluded(
            f"The PSNRs' deviations give {span(implied, 0)}% of the mean RMSE, and the printed "
            f"ones are {span(printed, 0)}%.",
            outcome(all(0.5 < ratio < 2 for ratio in ratios)),
            f"The PSNRs' deviations imply {span(ratios, 1)} times the printed deviations of RMSE.",
            max(apart(ratio, 1) for ratio in ratios),
        ),
    )
    middle = ("denomamba", "stages-4", "width-48", "depth-2")
    first, *others = (line for line in lines_of(paper, 5, 6, 7) if line["key"] in middle)
    found = repeated([first], others, ["scored_on"], ["psnr", "ssim", "rmse"])
    yield "full-model", "Tables 5–7", "The whole model has one score in all ablations.", *found
    columns = [name for name in lines_of(paper, 6)[0] if name in (*paper.metrics, "parameters")]
    yield (
        "parameter-counts",
        "5.3, Table 6",
        "The text says that the table lists each variant's parameter count.",
        *concluded(
            f"Its columns are {', '.join(map(str.upper, columns))}.",
            outcome("parameters" in columns),
            "Table 6 lacks the parameter counts that the text says it lists.",
        ),
    )
