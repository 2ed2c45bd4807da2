"""Fingerprints the values that instrumented modules show, and their gradients."""

from __future__ import annotations

import sys
import threading
import warnings
import weakref
from collections.abc import Callable, Iterator, Mapping
from dataclasses import is_dataclass
from itertools import count, islice
from typing import Any, NamedTuple

import torch

from ..patching import around
from ..precision import TF32, Switches
from ..process import Process
from ..work import Weight
from .callees import FRAMEWORKS, filling, home, may_not_fill
from .fingerprints import MOST_PARAMETERS, OF_A_PARAMETER, eps_of, fingerprint, on_host
from .instrument import Expression
from .ledger import Ledger
from .sources import Sources
from .updates import Updates, parameters_of
from .values import FIRST_STEPS, Print

__torch_code__ = True

_MOST_OCCURRENCES = 64
_MOST_PARTS = 16
_PLAIN = (type(None), bool, int, str, slice, type, type(sys), type(...))


def _is_recorded(step: int) -> bool:
    """The first steps, where drift is least, and then 16, 128, 1024 and so on."""
    return step < FIRST_STEPS or (step >= 16 and step.bit_count() == 1 and step.bit_length() % 3 == 2)


class _Shown(NamedTuple):
    """What an operand gave, until its expression asks."""

    values: list[int]
    hides: str = ""
    owner: Callable[[], Any] = lambda: None
    """Gives a callee, or a layer whose method is called. A layer that the program drops is not kept."""


class _Known(NamedTuple):
    tensor: Callable[[], Any]
    version: object
    number: int
    fingerprint: Print | None
    """None for a layer's parameter, which has no value of its own."""
    hook: Any


class Recorder:
    """One process's."""

    def __init__(self, process: Process, sources: Sources) -> None:
        self._process, self._sources = process, sources
        self._switches = Switches(process.plan["precision"])
        self._skipped: set[int] = set()
        self._met: set[int] = set()
        self._shown: dict[int, _Shown] = {}
        self._known: dict[int, _Known] = {}
        self._ledger = Ledger(process.journal, sources.expressions)
        self._occurrences = self._ledger.occurrences
        updates = Updates(process, self._ledger)
        process.before_step.append(updates.stepping)
        process.after_step += [updates.stepped, self._stepped]
        process.at_fork += [self._ledger.restart, self._known.clear, self._shown.clear]
        if process.has_dispatcher:
            around(torch.utils, "swap_tensors", self._swap)
        skipped, slowly = self._skipped, self._see

        def see(number: int, value: Any) -> Any:
            return value if number in skipped else slowly(number, value)

        self.see = see

    def _see(self, number: int, value: Any) -> Any:
        expression = self._sources.expressions[number]
        if may_not_fill(expression):
            value = filling(value, self._process.plan["plumbing"])
        if not self._is_listening():
            return value
        self._occurrences[number] += 1
        self._met.add(number)
        is_last = self._occurrences[number] >= _MOST_OCCURRENCES
        if (is_last or not _is_recorded(self._ledger.step)) and not may_not_fill(expression):
            self._skipped.add(number)
        if self._occurrences[number] <= _MOST_OCCURRENCES:
            try:
                self._shown[number] = self._record(number, expression, value)
            except Exception as error:
                self._ledger.unchecked(f"`{expression.name}`", error)
            if is_last:
                self._process.journal.write_once("capped", expression=number, step=self._ledger.step)
        return value

    def _is_listening(self) -> bool:
        """Other threads have no fixed order. What backward computes again, each framework does in its own way."""
        if threading.current_thread() is not threading.main_thread() or self._process.is_loader():
            return False
        if self._process.has_dispatcher:
            return bool(torch._C._current_graph_task_id() == -1)
        frame = sys._getframe()
        while frame.f_back and not _is_backward(frame):
            frame = frame.f_back
        return frame.f_back is None

    def _record(self, number: int, expression: Expression, value: Any) -> _Shown:
        operands = [self._shown.pop(each, _Shown([], "all")) for each in expression.operands]
        if expression.kind == "callee":
            return _Shown([], owner=lambda: value)
        if isinstance(value, _PLAIN):
            return _Shown([])
        if isinstance(value, torch.nn.Module):
            return _Shown([], owner=weakref.ref(value))
        if isinstance(value, torch.optim.Optimizer) and expression.kind == "call":
            self._write_set(number, "parameters", parameters_of(value))
        tensors = list(islice(_tensors(value), _MOST_PARTS + 1))
        if not tensors:
            return _Shown([], "" if isinstance(value, (torch.dtype, torch.device, torch.Size)) else "number")
        inputs = [each for operand in operands for each in operand.values]
        made: dict[str, Any] = {"hides": min((each.hides for each in operands if each.hides), default="")}
        layer = None
        if expression.kind == "call":
            owners = (each.owner() for each in operands[:2])
            layer = next((each for each in owners if isinstance(each, torch.nn.Module)), None)
            made |= self._called(number, operands, layer, inputs)
        rounding = 0.0 if expression.kind == "operand" else self._rounding(expression, layer, made, tensors[0][1])
        values = [
            self._value(number, expression, part, tensor, inputs, rounding, made)
            for part, tensor in tensors[:_MOST_PARTS]
        ]
        return _Shown(values, "all" if len(tensors) > _MOST_PARTS else "")

    def _called(self, number: int, operands: list[_Shown], layer: Any, inputs: list[int]) -> dict[str, Any]:
        """What may lie within a call. A layer whose source is not traced has its parameters added to `inputs`."""
        callee = operands[0].owner()
        if layer is None or getattr(getattr(layer.forward, "__code__", None), "co_filename", "") in self._sources.paths:
            is_method = len(operands) > 1 and len(operands[1].values) == 1 and not home(callee)
            return {} if layer is None and (is_method or home(callee) in FRAMEWORKS) else {"hides": "all", "depth": 4}
        named = [(name, each) for name, each in layer.named_parameters() if each.is_floating_point()]
        chosen = named[:: len(named) // MOST_PARAMETERS + 1]
        written = self._write_set(number, "parameters", [each for _, each in named])
        inputs += written + self._write_set(number, "buffers", [b for b in layer.buffers() if b.is_floating_point()])
        for name, parameter in chosen:
            known = self._known_as(parameter)
            # Its gradient is this call's to answer for, and not that of a line that only filled it.
            if parameter.requires_grad and (known is None or known.fingerprint is not None):
                self._follow(
                    parameter,
                    None,
                    -1,
                    None,
                    self._hook(number, self._ledger.key(number, name), parameter, written[0], name),
                )
        is_single = home(type(layer)) in FRAMEWORKS and not any(True for _ in layer.children()) and len(named) <= 2
        return {"name": type(layer).__name__, "depth": 0 if is_single else max(len(named) // 2, 4)}

    def _write_set(self, number: int, part: str, tensors: list[Any]) -> list[int]:
        """One value for them all, if there are any."""
        if not tensors:
            return []
        arrays = (on_host(each, OF_A_PARAMETER) for each in tensors)
        print_ = fingerprint(arrays, [len(tensors)], max(map(eps_of, tensors)))
        return [self._ledger.write(number, self._ledger.key(number, part), "parameters", print_, [], name=part)]

    def _known_as(self, tensor: Any) -> _Known | None:
        known = self._known.get(id(tensor))
        return known if known and known.tensor() is tensor else None

    def _follow(self, tensor: Any, version: object, value: int, print_: Print | None, hook: Any) -> None:
        if known := self._known_as(tensor):
            # Frameworks differ on whose gradient an earlier hook gets, once the tensor has been written to.
            _unhook(known)
        self._known[id(tensor)] = _Known(weakref.ref(tensor), version, value, print_, hook)

    def _swap(self, swap: Callable[..., None], *tensors: Any, **named: Any) -> None:
        """torch refuses a tensor to which there is a weak reference."""
        for tensor in (*tensors, *named.values()):
            if self._known_as(tensor):
                _unhook(self._known.pop(id(tensor)))
        swap(*tensors, **named)

    def _rounding(self, expression: Expression, layer: Any, made: dict[str, Any], tensor: Any) -> float:
        """The coarsest arithmetic that the settings allow within an expression."""
        kind = tensor.device.type
        inside = (
            f"{expression.name} {' '.join(type(each).__name__ for each in layer.modules()) if layer else ''}".lower()
        )
        words = {"convolution": ("conv",), "rnn": ("rnn", "lstm", "gru")}
        words["matmul"] = ("mm", "matmul", "linear", "einsum", "att", "transformer", "cell", "dist", *words["rnn"])
        products = [
            each for each in words if (made.get("depth") and not layer) or any(w in inside for w in words[each])
        ]
        if not products:
            return 0.0
        is_tf32 = any(self._switches.of(kind, product)[0] for product in products)
        cast = torch.finfo(torch.get_autocast_dtype(kind)).eps if torch.is_autocast_enabled(kind) else 0
        return float(max(cast, TF32 * is_tf32))

    def _value(
        self, number: int, at: Expression, part: str, tensor: Any, inputs: list[int], rounding: float, made: Any
    ) -> int:
        known, version = self._known_as(tensor), _version(tensor)
        if known and known.fingerprint and version is not None and known.version == version:
            print_ = known.fingerprint
        else:
            eps = eps_of(tensor)
            print_ = fingerprint([on_host(tensor)], list(tensor.shape), eps and max(eps, rounding))
        key = self._ledger.key(number, part)
        if known and known.fingerprint and known.fingerprint._replace(eps=0) == print_._replace(eps=0):
            if at.kind != "operand":
                self._ledger.write(number, key, "result", known.fingerprint, [known.number], is_passed_on=True)
            return known.number
        if at.kind == "operand":
            value = self._ledger.write(number, key, "operand", print_, [])
        else:
            value = self._ledger.write(number, key, "result", print_, inputs, **made)
            self._count(number, at, tensor, is_computed=bool(inputs) and at.name not in ("to", "Subscript"))
        hook = self._hook(number, key, tensor, value) if tensor.requires_grad else None
        self._follow(tensor, version, value, print_, hook)
        return value

    def _count(self, number: int, at: Expression, tensor: Any, is_computed: bool) -> None:
        weight = Weight.PRODUCT if tensor.requires_grad else Weight.ARITHMETIC if is_computed else Weight.MOVE
        tally = self._process.work.setdefault((str(tensor.device), weight), [0, 0])
        tally[0], tally[1] = tally[0] + 1, tally[1] + max(tensor.numel(), 1)
        if tally[0] == 1 and tensor.device.type == "cpu":
            self._process.journal.write("on_cpu", weight=weight, place={"path": at.path, "span": at.span, "via": ""})
        self._process.tell_soon()

    def _hook(self, number: int, key: str, tensor: Any, value: int, name: str = "") -> Any:
        passes, is_leaf = count(), bool(tensor.is_leaf)

        def take(gradient: Any) -> None:
            if gradient is not None and (index := next(passes)) < 4:
                try:
                    print_ = fingerprint([on_host(gradient)], list(gradient.shape), eps_of(gradient))
                except Exception as error:
                    self._ledger.unchecked("a gradient", error)
                else:
                    self._ledger.write(
                        number, f"{key} gradient {index}", "gradient", print_, [value], name=name, is_leaf=is_leaf
                    )

        return tensor.register_hook(take)

    def _stepped(self, _: Any) -> None:
        if self._process.steps != self._ledger.step:
            for known in self._known.values():
                _unhook(known)
            for table in (self._known, self._occurrences, self._skipped):
                table.clear()
            self._ledger.step = self._process.steps
            if not _is_recorded(self._ledger.step):
                self._skipped |= {n for n in self._met if not may_not_fill(self._sources.expressions[n])}


def _unhook(known: _Known) -> None:
    if known.hook:
        # Paddle warns where a write has already taken the hook away.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            known.hook.remove()


def _tensors(value: Any, part: str = "", depth: int = 3) -> Iterator[tuple[str, Any]]:
    if isinstance(value, torch.Tensor):
        if value.device.type != "meta":
            yield part, value
    elif depth and (isinstance(value, list | tuple | Mapping) or is_dataclass(value)) and not isinstance(value, type):
        # No method of the program's is called, since a lazy mapping would import all that it names.
        parts = value if isinstance(value, list | tuple | dict) else getattr(value, "__dict__", {})
        items = dict.items(parts) if isinstance(parts, dict) else enumerate(parts)
        for label, item in islice(items, 4 * _MOST_PARTS):
            if isinstance(label, int | str):
                yield from _tensors(item, f"{part}[{label!r}]", depth - 1)


def _is_backward(frame: Any) -> bool:
    return frame.f_code.co_name in ("backward", "grad") and frame.f_globals["__name__"].startswith(FRAMEWORKS)


def _version(tensor: Any) -> object:
    """Changes with each write. None where that cannot be told."""
    return tensor._version if type(tensor).__module__.startswith("torch") and not tensor.is_inference() else None
