"""Ordered work on every core. Pillow, hashlib and the engines all release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from functools import partial
from itertools import chain
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

MANY_JOBS = 4000


def cores() -> int:
    """As `os.process_cpu_count` from Python 3.13 on. A pod sees all its node's cores, so it is told its share."""
    if (told := os.environ.get("PYTHON_CPU_COUNT", "")).isdigit():
        return max(1, int(told))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_ahead(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    workers: int | None = None,
    executor: Callable[[int], Executor] = ThreadPoolExecutor,
) -> Iterator[Result]:
    """Like `Executor.map`, but only a few items ahead of the reader, so that memory stays flat."""
    workers = workers or cores()
    pending: deque[Future[Result]] = deque()
    with executor(workers) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def map_in_batches(
    work: Callable[[Item], Result], items: Sequence[Item], executor: Callable[[int], Executor] = ThreadPoolExecutor
) -> Iterator[Result]:
    """`map_ahead` for work so short that handing over each item would cost as much."""
    size = min(32, 1 + len(items) // (8 * cores()))
    batches = (items[start : start + size] for start in range(0, len(items), size))
    return chain.from_iterable(map_ahead(partial(_each, work), batches, executor=executor))


def executor_for(jobs: int) -> Callable[[int], Executor]:
    """With many small jobs, threads would queue for the interpreter. Processes take a moment to start."""
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    spawning = partial(ProcessPoolExecutor, mp_context=multiprocessing.get_context("spawn"))
    return spawning if jobs > MANY_JOBS else ThreadPoolExecutor


def _each(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    return [work(item) for item in items]
