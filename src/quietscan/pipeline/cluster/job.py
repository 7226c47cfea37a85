"""Run one order, on any node: `python -m quietscan.pipeline.cluster.job ORDER OUTCOME`."""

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
from quietscan.pipeline.cluster.messages import JOBS_LOCK, Order, Outcome
from quietscan.pipeline.cluster.stamps import stamp_trees

SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
WATCH_INTERVAL_S = 0.5
WATCH_SHARE = 0.01  # of the time, at most, goes into looking at the inputs


def run(order_path: Path, outcome_path: Path) -> None:
    """Run the stage as `dvc repro` would, and write an outcome if its outputs can be trusted."""
    with _locks(order_path) as locks:
        order = Order.load(order_path)
        _require_same_inputs(order)
        _remove_outputs(order)
        _execute(order, locks)
        _require_same_inputs(order)
        if missing := [output for output in order.outputs if not Path(output).exists()]:
            raise QuietscanError(f"{order.stage} did not write {', '.join(missing)}")
        Outcome(order.stage, order.key, stamp_trees(order.outputs)).save(outcome_path)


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


def _require_same_inputs(order: Order) -> None:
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


def _execute(order: Order, locks: list[int]) -> None:
    received = []

    def pass_on(number: int, _frame: object) -> None:
        received.append(signal.Signals(number).name)
        _signal_descendants(number)

    for number in SIGNALS:
        signal.signal(number, pass_on)
    merged = os.environ | order.environment
    environment = {name: value for name, value in merged.items() if value is not None}
    # The stage inherits the locks, so it counts as running even if this process is killed.
    with subprocess.Popen(
        ["bash", "-c", _script(order)], cwd=order.wdir, env=environment, pass_fds=locks
    ) as shell:
        try:
            _watch(order, shell)
        except QuietscanError:
            _signal_descendants(signal.SIGTERM)
            raise
    if received:
        raise QuietscanError(f"{order.stage} was stopped by {received[0]}")
    if shell.returncode:
        raise QuietscanError(f"{order.stage} failed with exit status {shell.returncode}")


def _script(order: Order) -> str:
    """With a trap, a signalled shell waits for its command, which may have a state to save."""
    trap = f"trap 'exit 1' {' '.join(number.name for number in SIGNALS)}"
    this_python = f"export PATH={shlex.quote(str(Path(sys.executable).absolute().parent))}:$PATH"
    setup = [f"{{ {order.setup}\n}}"] if order.setup else []
    commands = [f"( {trap}\n{command}\n)" for command in order.commands]
    return " && ".join([trap, *setup, this_python, *commands])


def _watch(order: Order, shell: subprocess.Popen[bytes]) -> None:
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
            time.sleep(0.1)  # an editor may be halfway through saving the parameter file
            _require_same_inputs(order)


def _signal_descendants(number: int) -> None:
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


if __name__ == "__main__":
    try:
        run(*map(Path, sys.argv[1:]))
    except QuietscanError as error:
        sys.exit(f"error: {error}")
