"""How many images an evaluation denoises at once, and what it does meanwhile."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Self, TypeVar

from quietscan.data.stack import Item
from quietscan.evaluation.tiling import WHOLE_UP_TO

T = TypeVar("T")
GPU_BATCH = 8


@dataclass(frozen=True)
class Pace:
    """Up to `batch` images at once, while `threads` others read and score."""

    batch: int
    threads: int

    @classmethod
    def on(cls, device_type: str, threads: int) -> Self:
        """A CPU's cores are all denoising, and work beside that would only spoil the timing."""
        return cls(GPU_BATCH, threads) if device_type == "cuda" else cls(1, 0)

    def batches(self, rows: Sequence[Item]) -> Iterator[list[int]]:
        """Indices of images of one size. A batch takes no more memory than the largest image.

        They follow from the manifest alone, as a GPU may round differently in another batch.
        """
        alike = defaultdict(list)
        for index, row in enumerate(rows):
            alike[row.height, row.width].append(index)
        for (height, width), indices in alike.items():
            size = max(1, min(self.batch, WHOLE_UP_TO // (height * width)))
            yield from (indices[i : i + size] for i in range(0, len(indices), size))

    def map(self, work: Callable[..., T], arguments: Iterable[tuple]) -> Iterator[T]:
        """The results in order. Unlike an executor's `map`, it runs only `threads` calls ahead."""
        pending: deque[Future[T]] = deque()
        with ThreadPoolExecutor(max(self.threads, 1)) as pool:
            for one in arguments:
                pending.append(pool.submit(work, *one))
                if len(pending) > self.threads:
                    yield pending.popleft().result()
            yield from (future.result() for future in pending)


ONE_BY_ONE = Pace(1, 0)
