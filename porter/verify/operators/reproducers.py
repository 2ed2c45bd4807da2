"""Writes a script for each bad operator, with the smallest inputs on which it was still bad."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import torch

from ..journal import first_sentence
from ..process import Process
from . import references
from .calls import Call, copied, labelled, span_of
from .checking import Checker, apart, on_host
from .judging import Verdict, cast, judge, runs_on_cpu

_MOST_TRIES = 300
_MOST_INLINE = 64
_HEAD = '''"""{about}

Seen with {versions}. The exit status is 1 while the fault is there.
"""

import sys
from math import inf, nan
from pathlib import Path

{imports}

DEVICE = "{device}"
{setup}

def tensor(values, dtype, shape, stride, device=DEVICE):
    return torch.as_tensor(values, dtype=dtype).to(device).as_strided(shape, stride)


arguments = {{
{arguments}
}}
returned = torch.ops.{operator}(**arguments)
'''
_COMPARISON = """got = {result}.cpu()
expected = {expected}
print("got", got, "expected, from the CPU", expected, sep="\\n")
"""
_NUMBERS = """got = got.to(expected.dtype)
allowed = {allowed:.3g} * expected[expected.isfinite()].abs().max().item() if expected.isfinite().any() else 0
sys.exit(got.shape != expected.shape or not torch.allclose(got, expected, rtol=0, atol=allowed, equal_nan=True))
"""
_EXACT = "sys.exit(got.dtype != expected.dtype or not torch.equal(got, expected))\n"


def write_all(process: Process, checker: Checker) -> None:
    """This runs as the program ends, since a kernel may not survive the inputs that are tried."""
    for name, (call, device, verdict) in checker.faults.items():
        fault = _Fault(checker, device, is_refusal=not verdict.excess)
        try:
            # The first rank to get here writes it, or one's script might lie beside another's data.
            os.mkdir(f"{process.plan['journals']}-{name}")
        except OSError:
            continue
        try:
            with apart():
                # The call as it was comes first, in case a smaller one crashes.
                for each in (call, None):
                    path = fault.write(each or fault.shrunk(call), verdict, process.plan["reproducers"])
                    process.journal.write_once("reproducer", operator=name, path=path)
        except Exception as error:
            checker.unchecked(f"the reproducer of {name}", f"it could not be written: {first_sentence(error)}")


class _Fault:
    def __init__(self, checker: Checker, device: Any, is_refusal: bool) -> None:
        self._checker, self._device, self._is_refusal = checker, device, is_refusal

    def shrunk(self, call: Call) -> Call:
        """Halve sizes for as long as the fault stays."""
        tries = 0
        while tries < _MOST_TRIES:
            for smaller in _smaller(call):
                tries += 1
                if self._verdict(smaller):
                    call = smaller
                    break
            else:
                break
        plainer = (call.mapped(torch.Tensor.contiguous).mapped(torch.clone), call.mapped(torch.clone))
        return next((each for each in plainer if self._verdict(each)), call)

    def _verdict(self, call: Call) -> Verdict | None:
        """None unless the fault shows. The CPU goes first, and turns away arguments that do not fit."""
        with suppress(Exception):
            references.run(cast(call, torch.float32))
            moved = call.mapped(self._placed).mapped(lambda _: self._device, torch.device)
            try:
                got = on_host(moved.results(call.operator.call(**moved.arguments)))
            except (RuntimeError, TypeError) as error:
                return Verdict(0, flaw=str(error)) if self._is_refusal and runs_on_cpu(call) else None
            verdict = judge(call, got, self._checker.rounding(call, self._device)[0])
            return verdict if verdict.excess > 2 and not self._is_refusal else None
        return None

    def _placed(self, tensor: Any) -> Any:
        return copied(tensor, self._device)

    def write(self, call: Call, verdict: Verdict, folder: str) -> str:
        """Returns the script's path."""
        verdict = self._verdict(call) or verdict
        name, device = call.operator.name, self._device
        path = os.path.join(folder, f"{name.replace('.', '_')}.py")
        stored: list[Any] = []
        plugin = getattr(torch, device.type).__name__.partition(".")[0]
        packages = [__import__(each) for each in dict.fromkeys(("torch", plugin))]
        _, setting = self._checker.rounding(call, device)
        arguments = [f'    "{key}": {self._spelt(value, stored)},' for key, value in call.arguments.items()]
        tail = "" if self._is_refusal else self._comparison(call, verdict, stored)
        setup = [f"{setting} = {self._checker.switches.value(setting)!r}"] if setting else []
        setup += ['STORED = torch.load(Path(__file__).with_suffix(".pt"), weights_only=True)'] * bool(stored)
        head = _HEAD.format(
            about=f"`{name}` {'fails' if self._is_refusal else 'is wrong'} on {device.type}.",
            versions=" and ".join(f"{each.__name__} {getattr(each, '__version__', '')}".strip() for each in packages),
            imports="\n".join(f"import {each.__name__}" for each in packages),
            device=device.type,
            setup="".join(f"{line}\n" for line in setup),
            arguments="\n".join(arguments),
            operator=call.operator.overload,
        )
        data = f"{path.removesuffix('.py')}.pt"
        with suppress(FileNotFoundError):
            os.unlink(data)
        if stored:
            torch.save(stored, data)
        with open(path, "w", encoding="utf-8") as stream:
            stream.write(head + tail)
        return path

    def _comparison(self, call: Call, verdict: Verdict, stored: list[Any]) -> str:
        source, bracket, rest = verdict.label.partition("[")
        if source.isdecimal():
            result = f"returned[{source}]" if len(call.operator.schema.returns) > 1 else "returned"
        else:
            result = f'arguments["{source}"]'
        expected = None
        with suppress(Exception):
            expected = references.run(cast(call, torch.float64))[verdict.label]
        if expected is None or verdict.is_coarse or not (expected.is_floating_point() or expected.is_complex()):
            expected = references.run(call.mapped(torch.clone))[verdict.label]
        text = _COMPARISON.format(
            result=f"torch.as_tensor({result}{bracket}{rest})", expected=self._spelt(expected, stored, ', "cpu"')
        )
        if verdict.is_coarse:
            return f"{text}sys.exit(got.dtype != expected.dtype)\n"
        if not (expected.is_floating_point() or expected.is_complex()):
            return text + _EXACT
        # An error of the whole may lie below that at any one element, by as much as the largest exceeds the rest.
        finite = expected[expected.isfinite()].abs()
        evenness = float(finite.square().mean().sqrt() / finite.max()) if finite.any() else 1
        return text + _NUMBERS.format(allowed=(verdict.allowed or 0.01) * evenness)

    def _spelt(self, value: Any, stored: list[Any], device: str = "") -> str:
        if isinstance(value, list):
            return f"[{', '.join(self._spelt(item, stored) for item in value)}]"
        if isinstance(value, torch.device):
            return "torch.device(DEVICE)"
        if not isinstance(value, torch.Tensor):
            return repr(value)
        flat = value.resolve_conj().as_strided((span_of(value),), (1,))
        if flat.numel() > _MOST_INLINE:
            stored.append(flat.clone())
        values = f"STORED[{len(stored) - 1}]" if flat.numel() > _MOST_INLINE else flat.tolist()
        return f"tensor({values}, {value.dtype}, {list(value.shape)}, {list(value.stride())}{device})"


def _smaller(call: Call) -> Iterator[Call]:
    """Calls with one size halved. Sizes that are equal may have to stay so, and are first halved together."""
    lists = {name: value for name, value in call.arguments.items() if isinstance(value, list)}
    count = max((len(list(labelled("", value))) for value in lists.values()), default=0)
    for half in (slice(count // 2), slice(count // 2, None)) if count > 1 else ():
        halves = {name: value[half] for name, value in lists.items() if len(value) == count}
        yield Call(call.operator, {**call.arguments, **halves})
    tensors = list(call.tensors())
    # The CPU's kernels for gradients trust the indices and sizes that they are given.
    if "backward" in call.operator.base and any(not tensor.is_floating_point() for tensor in tensors):
        return
    for size in sorted({size for tensor in tensors for size in tensor.shape if size > 1}, reverse=True):
        for start in (0, size - size // 2):
            halved = call.mapped(lambda tensor: _narrowed(tensor, size, start))  # noqa: B023
            named = {name: value for name, value in halved.arguments.items() if "size" in name or "shape" in name}
            sizes = Call(call.operator, named).mapped(lambda each: each // 2 if each == size else each, int)  # noqa: B023
            yield Call(call.operator, {**halved.arguments, **sizes.arguments})


def _narrowed(tensor: Any, size: int, start: int) -> Any:
    for dim in range(tensor.dim()):
        if tensor.size(dim) == size:
            tensor = tensor.narrow(dim, start, size // 2)
    return tensor
