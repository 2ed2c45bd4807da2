"""Sees every operator, counts it, and has each site checked a few times for each shape and dtype."""

import gc
import sys
import threading
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode, is_traceable_wrapper_subclass_type

from ..patching import around
from ..places import Place
from ..process import Process
from .amp import MixedPrecision
from .calls import NUMBERS, Call, boxed, labelled
from .checking import Checker
from .kinds import Operator

_TENSORS = (torch.Tensor, torch.nn.Parameter)
_CPU = torch.device("cpu")
_MOST_KEPT = 100_000
_current_node = torch._C._current_autograd_node
_is_jit_tracing = torch._C._is_tracing
_next_node_number = torch.autograd._get_sequence_nr


class Site:
    """One operator at one place, on tensors of one shape, layout and dtype."""

    __slots__ = ("calls", "code", "device", "dtype", "due", "left", "place", "size", "step", "tally", "tries")

    def __init__(self, code: object, place: Place) -> None:
        self.code = code
        """Kept, since the site is known by its `id`."""
        self.place = place
        self.device, self.dtype = _CPU, None
        self.tally, self.size = [0, 0], 0
        self.calls = self.tries = self.due = self.step = 0
        self.left: float = 0
        """The checks that are still to come."""


class Watch(TorchDispatchMode):
    """The mode. It is on the stack of every thread from the import of torch to the end."""

    supports_higher_order_operators = True

    def __init__(self, process: Process) -> None:
        super().__init__()
        self._process = process
        self._checker = Checker(process)
        self._amp = MixedPrecision(process)
        self._operators: dict[int, Operator] = {}
        self._sites: dict[tuple[Any, ...], Site] = {}
        self._forward: dict[int, Site] = {}
        """The site that made each node of autograd's graph, by the node's number."""
        self._has_checked = False
        self._engine = torch.autograd._engine_run_backward.__code__

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        """`torch.compile` still compiles, so that the program's results stay its own."""
        return True

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        # torch's way of that imports Dynamo at the first operator, and slows every one. `start` has another.
        return False

    def start(self) -> None:
        """Watch this thread, and those that start later."""
        frames = torch._C._dynamo.eval_frame
        if hasattr(frames, "set_code_exec_strategy"):
            never = frames._FrameExecStrategy(frames._FrameAction.SKIP, frames._FrameAction.SKIP)
            frames.set_code_exec_strategy(Watch.__torch_dispatch__.__code__, never)
        around(threading.Thread, "_bootstrap_inner", self._in_thread)
        around(torch.autograd, "_engine_run_backward", self._backward)
        self._amp.start()
        self._process.at_fork += [self._sites.clear, self._checker.faults.clear]
        self._process.at_end.append(self._end)
        torch._C._push_on_torch_dispatch_stack(self)

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        operator = self._operators.get(id(func))
        if operator is None:
            if not isinstance(func, torch._ops.OpOverload):
                self._checker.unchecked(str(func), "takes a function")
                return func(*args, **kwargs)
            operator = self._operators[id(func)] = Operator(func)
        if types and any(map(is_traceable_wrapper_subclass_type, types)):
            # Such as a DTensor, whose operators on plain tensors then come by.
            return NotImplemented
        for index in operator.strict:
            # torch hands a mode the number in place of a tensor that TorchScript made of one.
            if type(args[index]) in NUMBERS:
                args = (*args[:index], boxed(args[index]), *args[index + 1 :])
        if _is_jit_tracing():
            # What is asked of a tensor now would go into the graph.
            return operator.call(*args, **kwargs)
        node = _current_node()
        frame = self._process.places.caller(sys._getframe(1) if sys._getframe().f_back else None, node and self._engine)
        origin = self._origin(node) if node and not frame else None
        key = [id(func), id(frame.f_code), frame.f_lasti] if frame else [id(func), origin and id(origin.place)]
        if operator.has_values:
            _add_signature(key, operator, args, kwargs)
        site = self._sites.get(known := tuple(key)) or self._new_site(known, operator, frame, origin, args, kwargs)
        if node is None:
            # The node is made before its operator gets here.
            self._forward.setdefault(_next_node_number() - 1, site)
            if len(self._forward) > 2 * _MOST_KEPT:
                self._forward = dict(list(self._forward.items())[_MOST_KEPT:])
            if operator.product:
                self._amp.saw(operator, site.device.type, site.dtype)
        site.calls += 1
        site.tally[0] += 1
        site.tally[1] += site.size
        if site.left > 0 and (site.calls >= site.due or self._process.steps > site.step):
            return self._checked(site, operator, args, kwargs)
        return operator.call(*args, **kwargs)

    def _origin(self, node: Any) -> Site | None:
        """A write through a view adds its node only afterwards, so the nearest earlier one stands in."""
        number = node._sequence_nr()
        return next(filter(None, map(self._forward.get, range(number, number - 4, -1))), None)

    def _new_site(self, key: Any, operator: Operator, frame: Any, origin: Site | None, args: Any, kwargs: Any) -> Site:
        process = self._process
        if len(self._sites) > _MOST_KEPT:
            self._sites.clear()
        if origin:
            site = Site(origin, {**origin.place, "is_backward": True})
        else:
            caller = frame or process.places.caller(sys._getframe(1))
            site = Site(frame and frame.f_code, process.places.of(caller))
        tensors = [tensor for _, tensor in labelled("", [*args, *kwargs.values()])]
        devices = [*(tensor.device for tensor in tensors), kwargs.get("device") or _CPU]
        is_real = not any(device.type == "meta" for device in devices) and not _is_fake()
        if not is_real:
            return site
        self._sites[key] = site
        if operator.has_values and not process.is_loader():
            site.device = _indexed(next((device for device in devices if device != _CPU), _CPU))
            site.dtype = tensors[0].dtype if tensors else None
            site.size = max([1, *(tensor.numel() for tensor in tensors)])
            site.tally = process.work.setdefault((str(site.device), operator.weight), [0, 0])
            if site.device != _CPU:
                site.left = process.plan["checks"] or float("inf")
            elif not site.tally[0]:
                process.journal.write("on_cpu", weight=operator.weight, place=site.place)
        process.tell_soon()
        return site

    def _checked(self, site: Site, operator: Operator, args: Any, kwargs: Any) -> Any:
        if _is_fake():
            return operator.call(*args, **kwargs)
        call = Call(operator, {**dict(zip(operator.parameters, args, strict=False)), **kwargs})
        site.tries += 1
        site.step, site.left = self._process.steps, site.left - 1
        # The checks are spread out, since a first step has many zeros and a model many layers alike.
        if self._process.plan["checks"]:
            site.due = site.calls + (1 if site.tries == 1 else 16)
        self._has_checked = True
        returned, verdict = self._checker.check(call, site.device, site.place, lambda: operator.call(*args, **kwargs))
        if (verdict is None or verdict.is_blank) and site.tries <= 2:
            site.left += 1
        return returned

    def _backward(self, run: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Backward follows from forward. Where nothing in either was due for a check, it runs unwatched."""
        is_due, self._has_checked = self._has_checked or not self._process.checks, False
        if is_due or not self._is_on_top():
            return run(*args, **kwargs)
        torch._C._pop_torch_dispatch_stack(None)
        try:
            return run(*args, **kwargs)
        finally:
            torch._C._push_on_torch_dispatch_stack(self)

    def _in_thread(self, run: Callable[..., None], thread: threading.Thread) -> None:
        torch._C._push_on_torch_dispatch_stack(self)
        try:
            run(thread)
        finally:
            self._stop()

    def _is_on_top(self) -> bool:
        depth = torch._C._len_torch_dispatch_stack()
        return bool(depth) and torch._C._get_dispatch_stack_at(depth - 1) is self

    def _stop(self) -> None:
        if self._is_on_top():
            torch._C._pop_torch_dispatch_stack(None)

    def _end(self) -> None:
        self._stop()
        dynamo = sys.modules.get("torch._dynamo.utils")
        if dynamo and dynamo.counters["stats"]["unique_graphs"]:
            self._checker.unchecked("the kernels that torch.compile made", "TORCH_COMPILE_DISABLE=1 checks their parts")
        if (triton := sys.modules.get("triton.compiler.compiler")) is not None:
            for name in {each.name for each in gc.get_objects() if type(each) is triton.CompiledKernel}:
                if not name.startswith("triton_"):
                    self._checker.unchecked(name, "a Triton kernel")
        if self._checker.faults:
            from .reproducers import write_all

            write_all(self._process, self._checker)


def _add_signature(key: list[Any], operator: Operator, args: Any, kwargs: dict[str, Any]) -> None:
    """Add all that may pick another path in a kernel."""
    for index, value in enumerate(args):
        kind = type(value)
        if kind is list:
            if value and isinstance(value[0], torch.Tensor):
                key += len(value), value[-1].dtype, value[-1].numel()
                value, kind = value[0], torch.Tensor
            elif index not in operator.varying:
                key += map(str, value) if value and type(value[0]) is not int else value
                continue
            else:
                value = next((each for each in value if isinstance(each, torch.Tensor)), None)
        if kind in _TENSORS or isinstance(value, torch.Tensor):
            try:
                key += value.shape, value.dtype, value.device, value.requires_grad, value.stride()
            except RuntimeError:
                key += value.layout, value.dtype, value.device
        elif kind in (bool, str, torch.dtype) or (kind is int and index not in operator.varying):
            key.append(value)
    if kwargs:
        key += [value for value in kwargs.values() if type(value) in (bool, str, torch.dtype, torch.device)]


def _is_fake() -> bool:
    """Whether the tensors are make-believe, as when shapes are worked out."""
    return torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.FAKE) is not None


def _indexed(device: Any) -> Any:
    return device if device.index is not None or device == _CPU else torch.empty(0, device=device).device
