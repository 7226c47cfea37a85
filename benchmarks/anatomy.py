"""How often the anatomy that pixels tell agrees with two sets of labels; prints JSON.

FOLDER holds public scans, as `<collection>/<patient>/`.
"""

# Measured on 84 public series, of which 80 are single slices and one is a head. The thresholds were
# chosen with these series in view. The pixels agree with 76 of 84 labels that a model gave from
# pictures: 5 upper abdomens with some lung count as chest, and 3 slices of shoulders as abdomen.
# They agree with 58 of 83 headers, which name the whole examination, at whose edge many slices lie.

import argparse
import json
from collections import Counter
from pathlib import Path

from quietscan import read_ct
from quietscan.data.anatomy import anatomy_of

# Model-labelled, from a picture of each middle slice: `patient@position`. All others show a chest.
HEADS = "head-01@10"
ABDOMENS = """
A062055@-320 A062055@-325 A067967@1650 A067967@-934 HCC_006@-174 TCGA-17-Z011@-445 TCGA-17-Z021@-342
TCGA-17-Z031@-404 TCGA-17-Z034@-552 TCGA-17-Z034@-427 TCGA-17-Z050@-874 TCGA-17-Z058@-606
TCGA-17-Z058@-474 TCGA-38-6178@-267 TCGA-50-8460@-214 TCGA-50-8460@-475 TCGA-50-8460@-795
TCGA-34-5231@-314 TCGA-34-5234@-246 TCGA-51-4080@-918 TCGA-51-6867@-222 TCGA-51-6867@-948
TCGA-60-2723@-507 TCGA-60-2724@-586 TCGA-60-2725@-298 TCGA-92-8063@-363
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    labels = dict.fromkeys(ABDOMENS.split(), "abdomen") | {HEADS: "head"}
    counts: dict[str, Counter[str]] = {"model-labelled": Counter(), "header": Counter()}
    for patient in sorted(parser.parse_args().folder.glob("*/*/")):
        for series in read_ct(patient):
            told = anatomy_of(series.read, len(series))
            label = labels.get(f"{patient.name}@{round(series.positions[0])}", "chest")
            counts["model-labelled"][f"{label} told as {told}"] += 1
            counts["header"][f"{series.anatomy} told as {told}"] += 1
    print(json.dumps(counts, indent=2, sort_keys=True))


if __name__ == "__main__":
    main()
