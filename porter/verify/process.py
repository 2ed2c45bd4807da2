"""One Python process of a verified program."""

from __future__ import annotations

import atexit
import os
import sys
import time
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

from .journal import Event, Journal
from .patching import around
from .places import Places


def is_capturing(device_type: str) -> bool:
    """Whether the GPU's work goes into a graph, so that nothing may be copied to or from it."""
    module = getattr(sys.modules["torch"], device_type, None)
    return device_type != "cpu" and bool(getattr(module, "is_current_stream_capturing", bool)())


class Process:
    """The plan, the journal, and the count of optimizer steps."""

    def __init__(self, plan: dict[str, Any]) -> None:
        self.plan = plan
        self.journal = Journal(plan["journals"])
        self.places = Places(plan["plumbing"])
        self.steps = 0
        self.work: dict[tuple[str, int], list[int]] = {}
        """Calls and elements, for each device and each `Weight` of work."""
        self.checks: dict[str, int] = {}
        """How often each operator was checked."""
        self.before_step: list[Callable[[Any], None]] = []
        self.after_step: list[Callable[[Any], None]] = []
        self.at_end: list[Callable[[], None]] = []
        self.at_fork: list[Callable[[], None]] = []
        self._steps: WeakKeyDictionary[Any, int] = WeakKeyDictionary()
        self._rank: int | None = int(os.environ["RANK"]) if os.environ.get("RANK", "").isdecimal() else None
        self._due = 0.0
        self._pid = os.getpid()

    def start(self) -> None:
        """Call this once torch is loaded."""
        import torch

        self.has_dispatcher = torch.Tensor.__module__ == "torch"
        """False where another framework stands in for torch."""
        around(torch.optim.Optimizer, "__init__", self._follow)
        if self.has_dispatcher:
            around(torch.optim.Optimizer, "__setstate__", self._follow_copy)
        # That is how multiprocessing ends a forked process.
        around(os, "_exit", self._exit)
        atexit.register(self._end)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forked)
        self.tell()

    def is_loader(self) -> bool:
        """Whether this is a worker of a DataLoader, whose business is on the CPU."""
        data = sys.modules.get("torch.utils.data")
        return hasattr(data, "get_worker_info") and data.get_worker_info() is not None  # type: ignore[union-attr]

    def tell_soon(self) -> None:
        """`tell`, if that was a while ago. A crash then loses little of the counts."""
        if time.monotonic() > self._due:
            self.tell()

    def tell(self, **more: Any) -> None:
        """Write the counts so far."""
        self._due = time.monotonic() + 1
        group = sys.modules.get("torch.distributed")
        if hasattr(group, "is_initialized") and group.is_initialized():  # type: ignore[union-attr]
            self._rank = group.get_rank()  # type: ignore[union-attr]
        children = sys.modules.get("multiprocessing")
        state: Event = {
            "rank": self._rank,
            "is_child": os.getpid() != self._pid or bool(children and children.parent_process()),
            "has_dispatcher": self.has_dispatcher,
            "steps": self.steps,
            "work": [[*key, *counts] for key, counts in list(self.work.items()) if counts[0]],
            "checks": dict(self.checks),
        }
        self.journal.write("state", **state, **more)

    def _follow(self, construct: Callable[..., None], optimizer: Any, *args: Any, **kwargs: Any) -> None:
        construct(optimizer, *args, **kwargs)
        self._steps.setdefault(optimizer, 0)
        optimizer.register_step_pre_hook(self._stepping)
        optimizer.register_step_post_hook(self._stepped)

    def _follow_copy(self, restore: Callable[..., None], optimizer: Any, state: Any) -> None:
        """One that is copied or unpickled has lost its hooks. One that only loads a state keeps them."""
        if optimizer in self._steps:
            restore(optimizer, state)
        else:
            self._follow(restore, optimizer, state)

    def _stepping(self, optimizer: Any, *_: Any) -> None:
        for call in self.before_step:
            call(optimizer)

    def _stepped(self, optimizer: Any, *_: Any) -> None:
        # A program with several optimizers is as far as the one that is ahead.
        self._steps[optimizer] = self._steps.get(optimizer, 0) + 1
        self.steps = max(self.steps, self._steps[optimizer])
        for call in self.after_step:
            call(optimizer)
        if self.steps == 1:
            self.tell()
        self.tell_soon()
        if self.plan["steps"] and self.steps >= self.plan["steps"]:
            self.journal.write_once("stopped")
            raise SystemExit(0)

    def _forked(self) -> None:
        self.journal.restart()
        self.steps = 0
        self._steps.update(dict.fromkeys(self._steps, 0))
        self.work.clear()
        self.checks.clear()
        for call in self.at_fork:
            call()

    def _has_gpu(self) -> bool:
        """Asked only at the end, since it may start a driver."""
        torch = sys.modules["torch"]
        return bool(getattr(torch, "accelerator", torch.cuda).is_available()) if self.has_dispatcher else False

    def _exit(self, leave: Callable[[int], None], status: int) -> None:
        try:
            self._end()
        finally:
            leave(status)

    def _end(self) -> None:
        if not self.is_loader():
            self.tell(has_gpu=self._has_gpu())
            while self.at_end:
                self.at_end.pop(0)()
