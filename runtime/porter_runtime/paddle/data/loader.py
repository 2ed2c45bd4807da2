"""`DataLoader`, in this process or in forked workers."""

import multiprocessing
import pickle
import random
import traceback
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from itertools import cycle, islice, repeat
from types import ModuleType
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import paddle

from .. import places, rng
from .collate import default_collate, default_convert
from .datasets import IterableDataset
from .samplers import BatchSampler, RandomSampler, SequentialSampler, batch_count, batches, draw_seed

__all__ = ["DataLoader", "get_worker_info"]

T_co = TypeVar("T_co", covariant=True)


class WorkerInfo(NamedTuple):
    id: int
    num_workers: int
    seed: int
    dataset: Any


_worker_info: WorkerInfo | None = None


def get_worker_info() -> WorkerInfo | None:
    return _worker_info


class DataLoader(Generic[T_co]):
    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Any = None,
        batch_sampler: Any = None,
        num_workers: int = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Callable[[int], None] | None = None,
        multiprocessing_context: Any = None,
        generator: Any = None,
        *,
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
        pin_memory_device: str = "",
        in_order: bool = True,
    ) -> None:
        self._streams = isinstance(dataset, IterableDataset)
        if bool(shuffle) + (sampler is not None) + (batch_sampler is not None) + self._streams > 1:
            raise ValueError("shuffle, sampler, batch_sampler and an IterableDataset are mutually exclusive")
        if batch_sampler is not None and (batch_size != 1 or drop_last):
            raise ValueError("batch_sampler option is mutually exclusive with batch_size and drop_last")
        if sampler is None and not self._streams:
            sampler = RandomSampler(dataset, generator=generator) if shuffle else SequentialSampler(dataset)
        if batch_sampler is not None:
            batch_size = None
        elif batch_size is not None:
            batch_sampler = BatchSampler(sampler, batch_size, drop_last)
        self.dataset, self.batch_size, self.drop_last = dataset, batch_size, drop_last
        self.sampler, self.batch_sampler, self.generator = sampler, batch_sampler, generator
        self.collate_fn = collate_fn or (default_convert if batch_sampler is None else default_collate)
        self.num_workers, self.worker_init_fn, self.timeout = num_workers, worker_init_fn, timeout
        self.prefetch_factor, self.persistent_workers, self.pin_memory = prefetch_factor, persistent_workers, pin_memory
        self._seed: int | None = None

    @property
    def _index_sampler(self) -> Any:
        return self.sampler if self.batch_sampler is None else self.batch_sampler

    def __len__(self) -> int:
        if self._streams:
            return batch_count(len(self.dataset), self.batch_size or 1, self.drop_last)
        return len(self._index_sampler)

    def __iter__(self) -> Iterator[Any]:
        requests = repeat(None) if self._streams else iter(self._index_sampler)
        # torch seeds persistent workers once. These are forked for each pass, so they take the next seeds.
        persists = self.persistent_workers and self._seed is not None
        self._seed = seed = (self._seed or 0) + self.num_workers if persists else draw_seed(self.generator)
        forks = self.num_workers > 0
        if forks and places.ACCELERATOR and _holds_gpu_tensor(self.dataset, set()):
            warnings.warn(
                "this dataset holds tensors on the GPU, which a forked worker cannot use, so it is loaded in this "
                'process. Make them with `device="cpu"`.',
                stacklevel=2,
            )
            forks = False
        return _Pass(self, _from_workers(self, requests, seed) if forks else self._fetch(requests))

    def _fetch(self, requests: Iterator[Any]) -> Iterator[Any]:
        if self._streams:
            stream = batches(self.dataset, self.batch_size, self.drop_last) if self.batch_size else self.dataset
            return (self.collate_fn(batch) for _, batch in zip(requests, stream, strict=False))
        return (self.collate_fn(self._samples(request)) for request in requests)

    def _samples(self, request: Any) -> Any:
        if self.batch_sampler is None:
            return self.dataset[request]
        together = getattr(self.dataset, "__getitems__", None)
        return together(request) if together else [self.dataset[index] for index in request]


def _holds_gpu_tensor(value: Any, seen: set[int], depth: int = 8) -> bool:
    """A factory without `device=` puts its tensor on the GPU. Of a long collection only the first few are looked at."""
    if isinstance(value, paddle.Tensor):
        return bool(places.device_of(value.place).type == places.ACCELERATOR)
    if id(value) in seen:
        return False
    seen.add(id(value))
    if isinstance(value, list | tuple):
        parts: Any = value[:4]
    elif isinstance(value, dict):
        parts = islice(value.values(), 16)
    else:
        parts = () if isinstance(value, type | ModuleType) else getattr(value, "__dict__", {}).values()
    return depth > 0 and any(_holds_gpu_tensor(part, seen, depth - 1) for part in parts)


class _Pass:
    def __init__(self, loader: DataLoader[Any], items: Iterator[Any]) -> None:
        self._loader, self._items = loader, items

    def __iter__(self) -> "_Pass":
        return self

    def __next__(self) -> Any:
        return next(self._items)

    def __len__(self) -> int:
        return len(self._loader)


class _Failure(NamedTuple):
    kind: type[Exception]
    trace: str


def _work(loader: DataLoader[Any], info: WorkerInfo, requests: Any, answers: Any) -> None:
    global _worker_info
    _worker_info = info
    try:
        # A forked process cannot use its parent's card.
        paddle.device.set_device("cpu")
        places.set_default_device(None)
        places.is_forked_worker = True
        random.seed(info.seed)
        np.random.seed(info.seed % 2**32)
        rng.default_generator.manual_seed(info.seed)
        if loader.worker_init_fn is not None:
            loader.worker_init_fn(info.id)
        for batch in loader._fetch(requests.get() for _ in repeat(None)):
            answers.send_bytes(pickle.dumps([batch]))
        answers.send_bytes(pickle.dumps([]))
    except Exception as error:
        kind = type(error) if type(error).__module__ == "builtins" else RuntimeError
        answers.send_bytes(pickle.dumps(_Failure(kind, traceback.format_exc())))


class _Worker:
    def __init__(self, loader: DataLoader[Any], number: int, seed: int) -> None:
        context = multiprocessing.get_context("fork")
        self.number, self.finished, self.requests = number, False, context.Queue()
        self._answers, sending = context.Pipe(duplex=False)
        info = WorkerInfo(number, loader.num_workers, seed + number, loader.dataset)
        self._process = context.Process(target=_work, args=(loader, info, self.requests, sending), daemon=True)
        self._process.start()
        sending.close()

    def answer(self, timeout: float) -> list[Any]:
        """The next batch in a list, which is empty at the end of a stream."""
        if not self._answers.poll(timeout or None):
            raise RuntimeError(f"DataLoader timed out: no batch came in {timeout} seconds")
        try:
            answer: list[Any] | _Failure = pickle.loads(self._answers.recv_bytes())
        except EOFError:
            raise RuntimeError(f"DataLoader worker {self.number} exited unexpectedly") from None
        if isinstance(answer, _Failure):
            raise answer.kind(f"Caught in DataLoader worker process {self.number}.\nOriginal {answer.trace}")
        self.finished = not answer
        return answer

    def stop(self) -> None:
        self.requests.cancel_join_thread()
        self.requests.close()
        self._process.kill()
        self._process.join()


def _from_workers(loader: DataLoader[Any], requests: Iterator[Any], seed: int) -> Iterator[Any]:
    workers = [_Worker(loader, number, seed) for number in range(loader.num_workers)]
    waiting: deque[_Worker] = deque()

    def ask(worker: _Worker) -> None:
        for request in requests:
            worker.requests.put(request)
            waiting.append(worker)
            return

    try:
        for worker, _ in zip(cycle(workers), range(len(workers) * (loader.prefetch_factor or 2))):
            ask(worker)
        while waiting:
            worker = waiting.popleft()
            for batch in () if worker.finished else worker.answer(loader.timeout):
                ask(worker)
                yield batch
    finally:
        for worker in workers:
            worker.stop()
