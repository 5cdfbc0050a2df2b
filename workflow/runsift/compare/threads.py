"""Sharing out work on samples, so that one thread goes on while the other waits for a file or a helper."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_threads(
    work: Callable[[Item], Result], items: Iterable[Item], reads_samples: Callable[[Item], bool]
) -> list[Result]:
    """The results in order. Other items would only wait for each other, so this thread does them."""
    # Snakemake sets it to the job's cores.
    with ThreadPoolExecutor(1 if os.environ.get("OMP_NUM_THREADS") == "1" else 2) as pool:
        started = [(item, pool.submit(work, item) if reads_samples(item) else None) for item in items]
        return [future.result() if future else work(item) for item, future in started]
