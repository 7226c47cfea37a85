"""Why a SLURM job ended without its outcome, and what follows from that."""

import re
from enum import Enum, auto

from quietscan.pipeline.cluster.messages import OUT_OF_TIME
from quietscan.pipeline.cluster.plan import Request
from quietscan.pipeline.cluster.slurm import Status

FORGOTTEN = Status("no longer known to SLURM")


class Cause(Enum):
    """Each value follows the job's name in a sentence."""

    TIME = "ran out of time"
    MEMORY = "ran out of memory"
    LOST = "was lost"
    CANCELLED = "was cancelled"
    FAILED = "failed"
    CERTAIN = "failed as it would again"
    TOO_LONG = "asks for more time than SLURM allows"
    QUEUE_FULL = "found no room in the queue"
    UNHEARD = "did not reach SLURM"
    STUCK = "is stuck in SLURM"


class Next(Enum):
    GO_ON = auto()  # in another job, which does not count as a retry
    RETRY = auto()
    GIVE_UP = auto()


ENDED = {
    "TIMEOUT": Cause.TIME,
    "OUT_OF_MEMORY": Cause.MEMORY,
    "CANCELLED": Cause.CANCELLED,
    "FAILED": Cause.FAILED,
    "DEADLINE": Cause.FAILED,
    "COMPLETED": Cause.LOST,  # as it left no outcome
    "BOOT_FAIL": Cause.LOST,
    "NODE_FAIL": Cause.LOST,
    "PREEMPTED": Cause.LOST,
    "REVOKED": Cause.LOST,
    FORGOTTEN.state: Cause.LOST,
    # SLURM has put these back in the queue, but will not start them by itself.
    "REQUEUE_HOLD": Cause.LOST,
    "RESV_DEL_HOLD": Cause.LOST,
    "SPECIAL_EXIT": Cause.LOST,
}
# A job may stay in these for any time. All other states should soon pass.
LASTING = {"PENDING", "CONFIGURING", "RUNNING", "SUSPENDED", "STOPPED"}

TOO_LONG = "PartitionTimeLimit|MaxWallDuration|MinutesPerJob|time limit is invalid"
NEVER_STARTS = (
    r"Per(Job|Node)|QOSMin|NotAllowed|Invalid|NeverSatisfied|BadConstraints|MaxMemPerLimit"
    r"|Partition(Config|MinNodes|MaxNodes)"
)
IN_REASONS = {Cause.TOO_LONG: TOO_LONG, Cause.LOST: "requeued held|requeued in held"}
IN_REFUSALS = {
    Cause.TOO_LONG: TOO_LONG,
    Cause.QUEUE_FULL: "SubmitJob",
    Cause.UNHEARD: "Unable to contact|Socket timed out|Zero Bytes|standby mode|try again",
}
IN_LOGS = {
    Cause.CERTAIN: r"(?m)^error: .*(diverged|gives NaN|run Snakemake again|was withdrawn)",
    Cause.MEMORY: r"exceeded (virtual )?memory limit|oom.kill|(\b|Array)MemoryError|t allocate mem",
    Cause.TIME: f"DUE TO TIME LIMIT|{OUT_OF_TIME}",
    # Preemption with a grace time looks like this.
    Cause.LOST: "was stopped by SIGTERM",
    Cause.FAILED: "failed with exit status",
}


def _found(patterns: dict[Cause, str], text: str) -> Cause | None:
    return next((cause for cause, pattern in patterns.items() if re.search(pattern, text)), None)


def ended_by(status: Status) -> Cause | None:
    """None while the job may still run."""
    if status.state == "PENDING":
        return _found(IN_REASONS, status.reason)
    return ENDED.get(status.state)


def refused_by(message: str) -> Cause:
    return _found(IN_REFUSALS, message) or Cause.FAILED


def may_last(status: Status) -> bool:
    """Whether to wait for as long as SLURM says so."""
    never_starts = status.state == "PENDING" and re.search(NEVER_STARTS, status.reason)
    return status.state in LASTING and not never_starts


def explained(cause: Cause, status: Status, log: str) -> Cause:
    """The job's log may know better than a state that says little."""
    told = _found(IN_LOGS, log)
    if status.state == "CANCELLED":  # as some clusters end a job that is over its memory
        return told if told is Cause.MEMORY else cause
    return told if told and status.state in ("FAILED", FORGOTTEN.state) else cause


def prepare_next(cause: Cause, request: Request, progressed: bool) -> Next:
    """Change the request if that can help. `progressed` is whether the job saved new work."""
    match cause:
        case Cause.TIME:
            longer = request.double_time()
            return Next.GO_ON if progressed else Next.RETRY if longer else Next.GIVE_UP
        case Cause.MEMORY:
            return Next.RETRY if request.double_memory() else Next.GIVE_UP
        case Cause.TOO_LONG:
            return Next.GO_ON if request.halve_time() else Next.GIVE_UP
        case Cause.LOST:
            return Next.GO_ON if progressed else Next.RETRY
        case Cause.QUEUE_FULL | Cause.UNHEARD:
            return Next.GO_ON
        case Cause.CANCELLED | Cause.FAILED:
            return Next.RETRY
        case Cause.CERTAIN | Cause.STUCK:
            return Next.GIVE_UP
