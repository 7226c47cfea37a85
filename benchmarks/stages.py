"""Run `dvc repro`, or a command that does, and print the time of each kind of stage as Markdown.

DVC starts each stage through $SHELL, which is here a script that times it. What is left of the
whole is DVC's own work, and that of anything else that the command does.
"""

# Seconds on 2 cores of a Zen 5. "Demo" gives the number of stages and their total. "Large" is the
# longest stage of its kind in a graph at `paper` scale with the smoke scale's networks. It had 3 GB
# of generated 512² DICOM slices on a loopback server, 400 test slices and 187 external ones at
# 256², and sinograms of 384². "Many" is the longest in OSSMDNet's study at smoke scale, with 4,043
# photographs of 64² and three seeds, which make 67,000 records.
#
#     Stage      Demo     Large  Many     Stage              Demo     Large  Many
#     train      73, 429  6.4    6.1      evaluate-external  25, 6.4  24
#     evaluate   73, 265  49     38       report             1, 4.2   4.0
#     measure    6, 27    4.6             outside            1, 2.9   4.6
#     filter     8, 22    23     3.7      download           1, 2.6
#     render     3, 22    7.2    5.5      trace              1, 2.2   2.4    2.2
#     prepare    5, 21    15              validate           1, 2.2   4.1    2.3
#     task       2, 18    15     2.4      project            1, 2.1   3.8
#     simulate   4, 16    14              photos             2, 1.2   0.8    3.5
#     fetch      5, 1.0   14              prepare-external   1, 1.1   6.8
#
# Each other kind takes under 2 s in all three, and DVC and make take 20 s of the demo. `download`
# brings only the demo's packages.

import argparse
import os
import resource
import shlex
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

TIMING_SHELL = """#!/usr/bin/env bash
[ "$DVC_STAGE" ] || exec /bin/sh "$@"
TIMEFORMAT="timed $DVC_STAGE %R %U %S"
{{ time /bin/sh "$@" 2>&3 3>&-; }} 3>&2 2>> {log}
"""


class Timing(NamedTuple):
    stage: str
    seconds: float
    cpu: float


def run(command: list[str]) -> tuple[int, Timing, list[Timing]]:
    """The command's status, its time and each stage's."""
    with tempfile.TemporaryDirectory() as folder:
        shell, log = Path(folder, "timing-shell"), Path(folder, "log")
        shell.write_text(TIMING_SHELL.format(log=shlex.quote(str(log))))
        shell.chmod(0o700)
        log.touch()
        start = time.perf_counter()
        status = subprocess.run(command, env=os.environ | {"SHELL": str(shell)}).returncode
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        whole = Timing("", time.perf_counter() - start, usage.ru_utime + usage.ru_stime)
        lines = log.read_text().replace(",", ".").splitlines()  # bash obeys the locale
    timed = (line.split() for line in lines if line.startswith("timed "))  # not bash's "Killed"
    return status, whole, [Timing(n, float(s), float(u) + float(k)) for _, n, s, u, k in timed]


def table(whole: Timing, stages: list[Timing]) -> str:
    kinds = defaultdict(list)
    for timing in stages:
        kinds[timing.stage.partition("@")[0]].append(timing)
    lines = ["| Stage | Count | Total, s | CPU, s | Longest, s |", "|---|---|---|---|---|"]
    for kind, own in sorted(kinds.items(), key=lambda item: -sum(t.seconds for t in item[1])):
        longest = max(own, key=lambda timing: timing.seconds)
        key = longest.stage.partition("@")[2]
        lines.append(
            f"| `{kind}` | {len(own)} | {sum(t.seconds for t in own):.1f} "
            f"| {sum(t.cpu for t in own):.1f} | {longest.seconds:.1f}{f' ({key})' * bool(key)} |"
        )
    between = whole.seconds - sum(t.seconds for t in stages), whole.cpu - sum(t.cpu for t in stages)
    lines.append(f"| DVC, and all outside the stages | | {between[0]:.1f} | {between[1]:.1f} | |")
    lines.append(f"| All | {len(stages)} | {whole.seconds:.1f} | {whole.cpu:.1f} | |")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", nargs=argparse.REMAINDER, help="such as `make repro`")
    status, *times = run(parser.parse_args().command or [sys.executable, "-m", "dvc", "repro"])
    print("", table(*times), sep="\n")
    sys.exit(status)


if __name__ == "__main__":
    main()
