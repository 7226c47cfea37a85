"""Run one order, on any node: `python -m quietscan.pipeline.cluster.job ORDER OUTCOME [LATENCY]`.

On a compute node, LATENCY is the seconds to wait for what the submit host wrote to show there.
"""

import fcntl
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from quietscan.errors import QuietscanError
from quietscan.pipeline.cluster import gpus
from quietscan.pipeline.cluster.messages import JOBS_LOCK, OUT_OF_TIME, Order, Outcome
from quietscan.pipeline.cluster.stamps import comes_true, contents_of_trees, stamp_trees

SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
TIME_IS_UP = signal.SIGUSR1  # from SLURM, shortly before the limit
# Only a login shell is sure to know `module`. Its profile must not undo what the job inherited.
LOGIN_SHELL = 'exec bash --login -c "$0" 99< <(export -p)'
AS_INHERITED = '{ eval "$(cat <&99)" 2> /dev/null; exec 99<&-; cd "$PWD"; }'
WATCH_INTERVAL_S = 0.5
WATCH_SHARE = 0.01  # of the time, at most, goes into looking at the inputs


def run(order_path: Path, outcome_path: Path, latency_s: float | None = None) -> None:
    """Run the stage as `dvc repro` would, and write an outcome if its outputs can be trusted."""
    comes_true(order_path.exists, latency_s or 0)
    with _locks(order_path) as locks:
        if outcome_path.exists():
            return  # SLURM can start a job twice, after a requeue or a submission that timed out
        order = Order.load(order_path)
        _require_same_inputs(order, latency_s or 0)
        _remove_outputs(order)
        with gpus.taking_one(order.gpus) as own_gpu:
            _execute(order, locks, own_gpu, latency_s or 0)
        _require_same_inputs(order, latency_s or 0)
        if missing := [output for output in order.outputs if not Path(output).exists()]:
            raise QuietscanError(f"{order.stage} did not write {', '.join(missing)}")
        stamp = stamp_trees(order.outputs)
        contents = "" if latency_s is None else contents_of_trees(order.outputs)
        Outcome(order.stage, order.key, stamp, order.outputs, contents).save(outcome_path)


@contextmanager
def _locks(order_path: Path) -> Iterator[list[int]]:
    """Keep a new Snakemake waiting, and wait for an earlier attempt that is still saving."""
    with JOBS_LOCK.open("a+") as jobs:
        fcntl.flock(jobs, fcntl.LOCK_SH)
        if not order_path.exists():
            raise QuietscanError(f"{order_path} was withdrawn: a newer Snakemake has taken over")
        with order_path.open("r+") as stage:
            fcntl.flock(stage, fcntl.LOCK_EX)
            yield [jobs.fileno(), stage.fileno()]


def _require_same_inputs(order: Order, patience_s: float) -> None:
    """A network file system may fail to show a file for a while, which looks like an edit."""
    if comes_true(lambda: not order.edited_inputs(), patience_s):
        return
    if edited := order.edited_inputs():
        raise QuietscanError(
            f"{order.stage} is not recorded: {', '.join(edited)} changed after its job was "
            "submitted; run Snakemake again"
        )


def _remove_outputs(order: Order) -> None:
    """An earlier attempt may have left some."""
    for output in map(Path, set(order.outputs) - set(order.persistent)):
        if output.is_dir() and not output.is_symlink():
            shutil.rmtree(output)
        else:
            output.unlink(missing_ok=True)


def _execute(order: Order, locks: list[int], variables: dict[str, str], latency_s: float) -> None:
    received = []

    def pass_on(number: int, _frame: object) -> None:
        received.append(signal.Signals(number))
        _signal_descendants(signal.SIGTERM if number == TIME_IS_UP else number)

    for number in (*SIGNALS, TIME_IS_UP):
        signal.signal(number, pass_on)
    merged = os.environ | order.environment | variables
    environment = {name: value for name, value in merged.items() if value is not None}
    # The stage inherits the locks, so it counts as running even if this process is killed.
    with subprocess.Popen(
        _command(order), cwd=order.wdir, env=environment, pass_fds=locks
    ) as shell:
        try:
            _watch(order, shell, latency_s)
        except QuietscanError:
            _signal_descendants(signal.SIGTERM)
            raise
    if TIME_IS_UP in received:
        raise QuietscanError(f"{order.stage} {OUT_OF_TIME}")
    if received:
        raise QuietscanError(f"{order.stage} was stopped by {received[0].name}")
    if shell.returncode:
        raise QuietscanError(f"{order.stage} failed with exit status {shell.returncode}")


def _command(order: Order) -> list[str]:
    """With a trap, a signalled shell waits for its command, which may have a state to save."""
    trap = f"trap 'exit 1' {' '.join(number.name for number in SIGNALS)}"
    this_python = f"export PATH={shlex.quote(str(Path(sys.executable).absolute().parent))}:$PATH"
    setup = [AS_INHERITED, f"{{ {order.setup}\n}}"] if order.setup else []
    commands = [f"( {trap}\n{command}\n)" for command in order.commands]
    script = " && ".join([trap, *setup, this_python, *commands])
    return ["bash", "-c", LOGIN_SHELL, script] if setup else ["bash", "-c", script]


def _watch(order: Order, shell: subprocess.Popen[bytes], latency_s: float) -> None:
    """Wait for the shell, but raise when an input changes: the result would be thrown away."""
    interval = WATCH_INTERVAL_S
    while True:
        with suppress(subprocess.TimeoutExpired):
            shell.wait(interval)
            return
        start = time.monotonic()
        edited = order.edited_inputs()
        interval = max(WATCH_INTERVAL_S, (time.monotonic() - start) / WATCH_SHARE)
        if edited:
            # An editor may be halfway through saving the parameter file.
            _require_same_inputs(order, max(latency_s, 0.1))


def _signal_descendants(number: int) -> None:
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


if __name__ == "__main__":
    try:
        run(Path(sys.argv[1]), Path(sys.argv[2]), *map(float, sys.argv[3:]))
    except QuietscanError as error:
        sys.exit(f"error: {error}")
