"""Spreads jobs over processes, and outlives the death of one."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress

from .plan import Job
from .work import Result, Worker

_BYTES_A_PROCESS = 150_000
"""Less than this is ported sooner than a process is started."""
_BYTES_A_BATCH = 100_000
_FILES_A_BATCH = 32

_worker: Worker


def results(
    jobs: Sequence[Job], worker: Worker, processes: int | None, warn: Callable[[str], None]
) -> Generator[Result, None, None]:
    """Each job's result, in no fixed order. `processes` is None for as many as repay their start."""
    sizes = {job: _size(job.path) for job in jobs} if processes != 1 and len(jobs) > 1 else {}
    count = min(processes or min(_cores(), sum(sizes.values()) // _BYTES_A_PROCESS), len(sizes))
    if count < 2:
        yield from map(worker, jobs)
        return
    left = dict.fromkeys(jobs)
    for result in _in_pool(_batches(sizes), worker, count):
        del left[result.job]
        yield result
    if left:
        warn("a worker process died; going on one file at a time")
    while left:
        # One process takes the files in order, so the first with no result is the one that killed it.
        for result in _in_pool([[job] for job in left], worker, 1):
            del left[result.job]
            yield result
        if left:
            del left[job := next(iter(left))]
            yield Result(job, error="left as it was: the worker process that ported it died")


def _size(path: str) -> int:
    with suppress(OSError):
        return os.stat(path).st_size
    return 0


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _batches(sizes: dict[Job, int]) -> list[list[Job]]:
    """The largest files first, so that no process is left alone with one at the end. A file's jobs stay together."""
    batches: list[list[Job]] = []
    room = 0
    for job in sorted(sizes, key=sizes.__getitem__, reverse=True):
        if not batches or ((room <= 0 or len(batches[-1]) >= _FILES_A_BATCH) and job.path != batches[-1][-1].path):
            batches.append([])
            room = _BYTES_A_BATCH
        batches[-1].append(job)
        room -= sizes[job]
    return batches


def _in_pool(batches: list[list[Job]], worker: Worker, count: int) -> Generator[Result, None, None]:
    """The results that arrive before the end, or before a process dies."""
    import multiprocessing
    from concurrent.futures import as_completed
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    others = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(count, context, _start, (worker,))
    try:
        with suppress(BrokenProcessPool):
            futures = (pool.submit(_port_batch, batch) for batch in batches)
            for future in as_completed(futures) if count > 1 else futures:
                yield from future.result()
    finally:
        for process in set(multiprocessing.active_children()) - others:
            process.kill()
        pool.shutdown()


def _start(worker: Worker) -> None:
    global _worker
    _worker = worker
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    import multiprocessing

    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _port_batch(batch: list[Job]) -> list[Result]:
    return [_worker(job) for job in batch]
