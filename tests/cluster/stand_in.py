"""SLURM's commands, acting out a script: `python stand_in.py FOLDER COMMAND ARGUMENTS`.

FOLDER/script.json has, for a stage, what becomes of its first jobs. Any further job really runs,
and ends well. The words and formats are those of SLURM 22.05.
"""

import fcntl
import json
import re
import subprocess
import sys
from pathlib import Path

NO_CONTROLLER = "Unable to contact slurm controller (connect failure)"
PARTITIONS = ["plain*|1-00:00:00|6000", "plain*|1-00:00:00|3000", "long|infinite|64000"]


def option(arguments, name):
    if name in arguments:
        return arguments[arguments.index(name) + 1]
    return next(word.split("=", 1)[1] for word in arguments if word.startswith(f"{name}="))


def sbatch(cluster, arguments):
    stage = option(arguments, "--comment").removeprefix("rule_job.")
    planned = cluster["stages"].get(stage)
    job = planned.pop(0) if planned else {"runs": True, "sacct": "COMPLETED"}
    cluster["jobs"].append(job | {"stage": stage, "arguments": arguments, "cancelled": False})
    number = len(cluster["jobs"])
    if "refusal" in job:
        sys.exit(f"sbatch: error: {job['refusal']}")
    with Path(option(arguments, "--output").replace("%j", str(number))).open("w") as log:
        print(job.get("log", ""), file=log, flush=True)
        if job.get("runs"):
            subprocess.run(["sh", "-c", option(arguments, "--wrap")], stdout=log, stderr=log)
    if job.get("saves"):
        run = stage.partition("@")[2]
        Path(f".work/scores/smoke/study/{run}").mkdir(parents=True, exist_ok=True)
        Path(f".work/scores/smoke/study/{run}/{number}.json").touch()
    print(number)


def squeue(cluster, arguments):
    """A job shows each line of its `squeue` once. `stays` repeats the last until scancel."""
    assert option(arguments, "--format") == "%i|%T|%r"
    cluster["checks"] += 1
    if cluster["checks"] <= cluster["outage"]:
        sys.exit(f"slurm_load_jobs error: {NO_CONTROLLER}")
    for number, job in enumerate(cluster["jobs"], 1):
        if (lines := job.get("squeue")) and not job["cancelled"]:
            print(f"{number}|{lines[0] if job.get('stays') and len(lines) == 1 else lines.pop(0)}")


def sacct(cluster, arguments):
    assert option(arguments, "--format") == "JobIDRaw,State"
    if not cluster["accounting"]:
        sys.exit("Slurm accounting storage is disabled")
    if cluster["checks"] <= cluster["outage"]:
        sys.exit("sacct: error: Problem talking to the database: Connection refused")
    for number in option(arguments, "--jobs").split(","):
        if state := cluster["jobs"][int(number) - 1].get("sacct"):
            print(f"{number}|{state}")


def scancel(cluster, arguments):
    for number in filter(re.compile(r"\d+").fullmatch, arguments):
        cluster["jobs"][int(number) - 1]["cancelled"] = True


def sinfo(_cluster, arguments):
    plain = arguments == ["-o", "%P"]
    assert plain or option(arguments, "--format") == "%P|%l|%m"
    print(*(["PARTITION", "plain*", "long"] if plain else PARTITIONS), sep="\n")


def scontrol(_cluster, _arguments):
    print("MaxArraySize            = 1001\nMinJobAge               = 2 sec")


COMMANDS = {each.__name__: each for each in (sbatch, squeue, sacct, scancel, sinfo, scontrol)}

if __name__ == "__main__":
    with Path(sys.argv[1], "script.json").open("r+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        state = json.load(file)
        try:
            COMMANDS[sys.argv[2]](state, sys.argv[3:])
        finally:
            file.seek(0)
            file.truncate()
            json.dump(state, file)
