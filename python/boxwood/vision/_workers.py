"""Runs PyTorch so that its results do not depend on the number of threads."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import torch

from boxwood import _core
from boxwood._api.messages import progress


def select_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


class Workers:
    """Parallelizes over whole images, since PyTorch's own threads make summation order depend on their count."""

    def __init__(self, pool: ThreadPoolExecutor) -> None:
        self.pool = pool
        self._last_report = time.monotonic()

    def map_shards[Result](
        self, work: Callable[[Any], Result], items: Sequence[Any], device: torch.device
    ) -> list[Result]:
        """Apply `work` to each small shard of `items`, and return the results in order.

        Retain few of the returned tensors: each keeps the allocator from reusing megabytes of its thread's heap.
        """
        size, run = (2, self.pool.map) if device.type == "cpu" else (32, map)
        return list(run(work, [items[start : start + size] for start in range(0, len(items), size)]))

    def report(self, text: str) -> None:
        """Log progress at most every 2 seconds, so that short operations stay silent."""
        if time.monotonic() - self._last_report >= 2:
            self._last_report = time.monotonic()
            progress(text)


@contextmanager
def start_workers(threads: int | None) -> Iterator[Workers]:
    original_thread_count = torch.get_num_threads()
    pool = ThreadPoolExecutor(_core.thread_count(threads), initializer=torch.set_num_threads, initargs=(1,))
    torch.set_num_threads(1)
    try:
        with torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True, allow_tf32=False):
            yield Workers(pool)
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(original_thread_count)
