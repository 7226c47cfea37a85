"""A GPU of its own for each job on one machine. On a cluster, SLURM sees to that."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle, islice

from quietscan.pipeline.cluster.messages import STATE

VISIBLE = "CUDA_VISIBLE_DEVICES"


def places(jobs: int) -> list[str]:
    """The GPU of each of `jobs` at a time. If there are fewer GPUs, they are shared evenly."""
    if (chosen := os.environ.get(VISIBLE)) is not None:
        gpus = chosen.split(",")
    else:
        import torch  # slow to import, and jobs have no need of it here

        gpus = list(map(str, range(torch.cuda.device_count())))
    return list(islice(cycle(gpus), jobs))


@contextmanager
def taking_one(gpus: list[str]) -> Iterator[dict[str, str]]:
    """Hold a free one of `places`, if there are any, and yield the variable that selects it."""
    while gpus:
        for number, gpu in enumerate(gpus):
            with (STATE / f"gpu-{number}.lock").open("a+") as lock:
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    continue
                yield {VISIBLE: gpu}
                return
        time.sleep(0.1)
    yield {}
