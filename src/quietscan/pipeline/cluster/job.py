"""Run one ticket, on any node: `python -m quietscan.pipeline.cluster.job TICKET RECEIPT`."""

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
from quietscan.pipeline.cluster.messages import JOBS_LOCK, Receipt, Ticket
from quietscan.pipeline.cluster.stamps import stamp_trees

SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
WATCH_INTERVAL_S = 0.5
WATCH_SHARE = 0.01  # of the time, at most, goes into looking at the inputs


def run(ticket_path: Path, receipt_path: Path) -> None:
    """Run the stage as `dvc repro` would, and write a receipt if its outputs can be trusted."""
    with _locks(ticket_path) as locks:
        ticket = Ticket.load(ticket_path)
        _require_same_inputs(ticket)
        _remove_outputs(ticket)
        _execute(ticket, locks)
        _require_same_inputs(ticket)
        if missing := [output for output in ticket.outputs if not Path(output).exists()]:
            raise QuietscanError(f"{ticket.stage} did not write {', '.join(missing)}")
        Receipt(ticket.stage, ticket.key, stamp_trees(ticket.outputs)).save(receipt_path)


@contextmanager
def _locks(ticket_path: Path) -> Iterator[list[int]]:
    """Keep a new Snakemake waiting, and wait for an earlier attempt that is still saving."""
    with JOBS_LOCK.open("a+") as jobs:
        fcntl.flock(jobs, fcntl.LOCK_SH)
        if not ticket_path.exists():
            raise QuietscanError(f"{ticket_path} was withdrawn: a newer Snakemake has taken over")
        with ticket_path.open("r+") as stage:
            fcntl.flock(stage, fcntl.LOCK_EX)
            yield [jobs.fileno(), stage.fileno()]


def _require_same_inputs(ticket: Ticket) -> None:
    if edited := ticket.edited_inputs():
        raise QuietscanError(
            f"{ticket.stage} is not recorded: {', '.join(edited)} changed after its job was "
            "submitted; run Snakemake again"
        )


def _remove_outputs(ticket: Ticket) -> None:
    """An earlier attempt may have left some."""
    for output in map(Path, set(ticket.outputs) - set(ticket.persistent)):
        if output.is_dir() and not output.is_symlink():
            shutil.rmtree(output)
        else:
            output.unlink(missing_ok=True)


def _execute(ticket: Ticket, locks: list[int]) -> None:
    received = []

    def pass_on(number: int, _frame: object) -> None:
        received.append(signal.Signals(number).name)
        _signal_descendants(number)

    for number in SIGNALS:
        signal.signal(number, pass_on)
    merged = os.environ | ticket.environment
    environment = {name: value for name, value in merged.items() if value is not None}
    # The stage inherits the locks, so it counts as running even if this process is killed.
    with subprocess.Popen(
        ["bash", "-c", _script(ticket)], cwd=ticket.wdir, env=environment, pass_fds=locks
    ) as shell:
        try:
            _watch(ticket, shell)
        except QuietscanError:
            _signal_descendants(signal.SIGTERM)
            raise
    if received:
        raise QuietscanError(f"{ticket.stage} was stopped by {received[0]}")
    if shell.returncode:
        raise QuietscanError(f"{ticket.stage} failed with exit status {shell.returncode}")


def _script(ticket: Ticket) -> str:
    """With a trap, a signalled shell waits for its command, which may have a state to save."""
    trap = f"trap 'exit 1' {' '.join(number.name for number in SIGNALS)}"
    this_python = f"export PATH={shlex.quote(str(Path(sys.executable).absolute().parent))}:$PATH"
    setup = [f"{{ {ticket.setup}\n}}"] if ticket.setup else []
    commands = [f"( {trap}\n{command}\n)" for command in ticket.commands]
    return " && ".join([trap, *setup, this_python, *commands])


def _watch(ticket: Ticket, shell: subprocess.Popen[bytes]) -> None:
    """Wait for the shell, but raise when an input changes: the result would be thrown away."""
    interval = WATCH_INTERVAL_S
    while True:
        with suppress(subprocess.TimeoutExpired):
            shell.wait(interval)
            return
        start = time.monotonic()
        edited = ticket.edited_inputs()
        interval = max(WATCH_INTERVAL_S, (time.monotonic() - start) / WATCH_SHARE)
        if edited:
            time.sleep(0.1)  # an editor may be halfway through saving the parameter file
            _require_same_inputs(ticket)


def _signal_descendants(number: int) -> None:
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


if __name__ == "__main__":
    try:
        run(*map(Path, sys.argv[1:]))
    except QuietscanError as error:
        sys.exit(f"error: {error}")
