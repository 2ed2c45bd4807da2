"""Checks one call as the program makes it, and journals what that shows."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import torch

from ..journal import first_sentence
from ..places import Place
from ..precision import TF32, Switches
from ..process import Process, is_capturing
from .calls import Call, Results, UncheckedError, copied
from .judging import Verdict, judge, runs_on_cpu
from .kinds import Operator

_NOT_THE_KERNELS = re.compile("out of memory|single memory location|same device|device ordinal|deterministic")
"""Errors that the program or the machine is to answer for, and that copies on the host do not give."""
_PLAIN_KEYS = torch._C._dispatch_tls_local_include_set(), torch._C._dispatch_tls_local_exclude_set()


@contextmanager
def apart() -> Iterator[None]:
    """torch as it is outside any mode, autocast or default device, so that the CPU's results are the plain ones."""
    with (
        torch._C.DisableTorchFunction(),
        torch.inference_mode(False),
        torch._C._ForceDispatchKeyGuard(*_PLAIN_KEYS),
        torch.no_grad(),
    ):
        yield


class Checker:
    """One process's checks."""

    def __init__(self, process: Process) -> None:
        self._process = process
        self._journal = process.journal
        self.switches = Switches(process.plan["precision"])
        self._worst: dict[str, float] = {}
        self.faults: dict[str, tuple[Call, Any, Verdict]] = {}
        """The worst call of each wrong operator, with its device, if reproducers are wanted."""

    def check(self, call: Call, device: Any, place: Place, make: Callable[[], Any]) -> tuple[Any, Verdict | None]:
        """Make the call with `make`. Returns its result, and no verdict if it cannot be judged."""
        pick, before = call.sampled(), None
        call = Call(call.operator, {name: pick(value) for name, value in call.arguments.items()})
        with self._unchecked_if_failing(call.operator), apart():
            self._refuse_chance(call, device)
            before = call.on_host()
        try:
            returned = make()
        except (RuntimeError, TypeError) as error:
            self._refused(call, before, device, place, error)
            raise
        verdict = None
        if call.operator.falls_back(device.type):
            self._journal.write_once("fallback", operator=call.operator.name)
        if before is not None:
            with self._unchecked_if_failing(call.operator), apart():
                # A copy to the host may still be under way.
                if call.arguments.get("non_blocking"):
                    torch.empty(1, device=device).cpu()
                verdict = self._judged(before, on_host(call.results(pick(returned))), device, place)
        return returned, verdict

    def unchecked(self, name: str, reason: str) -> None:
        """Note what could not be checked."""
        self._journal.write_once("unchecked", name=name, reason=reason)

    def rounding(self, call: Call, device: Any) -> tuple[float, str]:
        """What the settings allow a call, and the setting that decides."""
        if not call.operator.product or all(tensor.dtype != torch.float32 for tensor in call.tensors()):
            return 0, ""
        is_on, setting = self.switches.of(device.type, call.operator.product)
        return TF32 if is_on else 0, setting

    @contextmanager
    def _unchecked_if_failing(self, operator: Operator) -> Iterator[None]:
        """No fault of a check may reach the program."""
        try:
            yield
        except UncheckedError as error:
            self.unchecked(operator.name, str(error))
        except Exception as error:
            self.unchecked(operator.name, f"its check failed: {first_sentence(error)}")

    def _refuse_chance(self, call: Call, device: Any) -> None:
        given = call.arguments
        if is_capturing(device.type):
            raise UncheckedError("captured in a graph")
        is_dropout = "dropout" in call.operator.base and call.operator.is_random
        rates = [name for name in call.operator.parameters if name in ("dropout", "dropout_p", *["p"] * is_dropout)]
        is_training = given.get("train", given.get("training", True)) is not False
        if is_training and any(given.get(name) for name in rates):
            raise UncheckedError("random" if is_dropout else "has dropout")
        if is_training and call.operator.is_random and not rates:
            raise UncheckedError("random")

    def _judged(self, call: Call, got: Results, device: Any, place: Place) -> Verdict:
        name, (rounding, setting) = call.operator.name, self.rounding(call, device)
        verdict = judge(call, got, rounding)
        self._process.checks[name] = self._process.checks.get(name, 0) + 1
        if rounding:
            self._journal.write_once("setting", setting=setting, operator=name)
        key = f"{name} {place}"
        if verdict.excess > max(1, 2 * self._worst.get(key, 0)):
            self._worst[key] = verdict.excess
            is_tf32 = (
                bool(setting) and not rounding and judge(call, got, TF32).excess <= 1 and verdict.error > TF32 / 16
            )
            fields = {**verdict._asdict(), "setting": setting, "is_tf32": is_tf32, "inputs": _described(call)}
            self._found("wrong-operator", call, device, place, **fields)
            if self._process.plan["reproducers"] and (name not in self.faults or verdict > self.faults[name][2]):
                self.faults[name] = call, device, verdict
        return verdict

    def _refused(self, call: Call, before: Call | None, device: Any, place: Place, error: Exception) -> None:
        said = first_sentence(error)
        is_mixed = any(tensor.device != device and tensor.dim() for tensor in call.tensors())
        is_missing = isinstance(error, NotImplementedError) and "Could not run" in said
        if not is_missing and before and not is_mixed and not _NOT_THE_KERNELS.search(str(error)):
            with apart():
                is_missing = runs_on_cpu(before)
        if is_missing:
            self._found("missing-kernel", call, device, place, said=said, inputs=_described(call))
            if self._process.plan["reproducers"] and before:
                self.faults.setdefault(call.operator.name, (before, device, Verdict(0, flaw=said)))

    def _found(self, rule: str, call: Call, device: Any, place: Place, **fields: Any) -> None:
        operator = call.operator
        topic = f"{operator.namespace}.{operator.base}"
        self._journal.write_once(
            "finding", rule=rule, topic=topic, place=place, operator=operator.name, device=str(device), **fields
        )
        self._process.tell()


def on_host(results: Results) -> Results:
    """On the host."""
    return {label: copied(tensor) for label, tensor in results.items()}


def _described(call: Call) -> str:
    shapes = []
    for tensor in list(call.tensors())[:3]:
        with suppress(RuntimeError):
            shapes.append(f"{str(tensor.dtype).removeprefix('torch.')}{list(tensor.shape)}")
    return ", ".join(shapes)
