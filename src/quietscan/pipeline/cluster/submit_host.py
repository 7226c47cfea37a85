"""The submit host's part of a Snakemake run: it issues tickets and records receipts."""

import fcntl
import shutil
import sys
import uuid
from collections import defaultdict
from pathlib import Path

from quietscan.errors import QuietscanError
from quietscan.pipeline.cluster.messages import JOBS_LOCK, STATE, Receipt
from quietscan.pipeline.cluster.plan import Plan
from quietscan.pipeline.cluster.resources import Resources
from quietscan.pipeline.dvc_internals import Ledger

RUNS = STATE / "runs"


class Clerk:
    """Making one only asks DVC what is stale, so a dry run changes nothing."""

    def __init__(self) -> None:
        resources = Resources()
        self._setup = resources.site.setup or ""
        self._ledger = Ledger()
        self.steps = {step.name: step for step in self._ledger.steps()}
        requests = {name: resources.request(s) for name, s in self.steps.items() if s.pending}
        self.plan = Plan(str(RUNS / uuid.uuid4().hex[:12]), requests)

    def targets(self) -> dict[str, list[str]]:
        """For `all`, each stage and each `foreach` group, the files that say it is recorded."""
        targets: dict[str, list[str]] = defaultdict(list)
        for name, step in self.steps.items():
            for target in dict.fromkeys(["all", step.kind, name]):
                targets[target] += [self.plan.recorded(name)] if step.pending else []
        return targets

    def open(self) -> None:
        """Become the only Snakemake in this project, and take over from one that died."""
        STATE.mkdir(parents=True, exist_ok=True)
        # The system releases this lock when the process ends, however it ends.
        self._only_one = (STATE / "snakemake.lock").open("a+")
        try:
            fcntl.flock(self._only_one, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise QuietscanError("another Snakemake is running here; wait, or stop it") from None
        with JOBS_LOCK.open("a+") as jobs:
            try:
                fcntl.flock(jobs, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                _say("Waiting for the jobs of an earlier run, to keep their results.")
                fcntl.flock(jobs, fcntl.LOCK_EX)
            self.record_finished()
            # Without its ticket, an earlier run's job that is still queued ends as it starts.
            shutil.rmtree(RUNS, ignore_errors=True)
        self.plan.publish()

    def check(self, stage: str, on_cluster: bool) -> bool:
        """Write the stage's ticket; False, and an empty ticket, if there is nothing to run."""
        setup = self._setup if on_cluster and not self.steps[stage].local else ""
        path = Path(self.plan.ticket(stage))
        if ticket := self._ledger.check(stage, setup):
            ticket.save(path)
        else:
            path.touch()
        return ticket is not None

    def record(self, stage: str) -> None:
        self._record(Path(self.plan.receipt(stage)))

    def record_finished(self) -> None:
        """Record every job that ended while no Snakemake was there to see it."""
        for receipt in sorted(RUNS.rglob("*.receipt")):
            try:
                if self._record(receipt):
                    _say(f"Recorded {receipt.stem}, whose job had finished.")
            except QuietscanError as error:
                _say(str(error))
        self._ledger.reload()

    def _record(self, receipt: Path) -> bool:
        """An empty receipt leaves nothing to record."""
        if not receipt.stat().st_size:
            return False
        self._ledger.record(Receipt.load(receipt))
        receipt.write_text("")
        return True


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
