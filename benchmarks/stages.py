"""Run `dvc repro`, or a command that does, and print the time of each kind of stage as Markdown.

DVC starts each stage through $SHELL, which is here a script that times it. What is left of the
whole is DVC's own work, and that of anything else that the command does.
"""

# Seconds on 2 cores of a Zen 5: the demo's stages and their total, and then the longest stage with
# 160 test slices of 448² and the smoke scale's networks.
#
#     Stage      Demo     Large      Stage              Demo    Large
#     train      73, 521  7.3        evaluate-external  25, 6.2
#     evaluate   73, 277  17         report             1, 4.8
#     measure    7, 36    4.4        outside            1, 2.7  16
#     prepare    5, 27    15         project            1, 2.6
#     render     3, 25               download           1, 2.6
#     filter     8, 23    23         validate           1, 2.6  3.1
#     simulate   4, 20    7.4        trace              1, 2.5  2.6
#     task       2, 19               compare            1, 1.8  1.9
#
# Each other kind takes under 2 s in all, and DVC and make take 24 s.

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
