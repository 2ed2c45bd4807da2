import ast
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .._analysis.context import assumes_cuda, may_call_runtime
from .._analysis.syntax import argument, identifier, words
from .._facts.targets import CPU_TARGETS, target_of

_DISTRIBUTES = ("set_device", "DistributedDataParallel", "init_process_group")
_TRIGGERS = (*_DISTRIBUTES, "safetensors")
_LOADERS = {"safe_open": 2, "load_file": 1, "load_model": 3}
"""Where each of safetensors' loaders takes its device."""
_CARDS = ("card", "device", "gpu")
_NUMBERS = ("id", "idx", "index")


@python_rule("card-number", targets=CPU_TARGETS, triggers=_TRIGGERS, nodes=[ast.Module], safety=Safety.SAFE)
def card_number(module: ast.Module, file: PythonFile) -> Iterator[Finding]:
    """Lets a rank that distributed code uses as a device mean the CPU, where that plays the accelerator.

    torch reads a bare number as a GPU of the accelerator, whichever that is, and raises where there is none. On an
    accelerator the helper returns the number.

    Before:
    ```python
    import torch

    torch.distributed.init_process_group("nccl")
    model = model.to(local_rank)
    ```
    After:
    ```python
    import porter_runtime as prt
    import torch

    torch.distributed.init_process_group("nccl")
    model = model.to(prt.translate(local_rank))
    ```

    A number is known by its name, such as `rank`, `gpu` or `device_id`, in a file that speaks of CUDA and
    selects a GPU or joins a group, and in any file where one of safetensors' loaders is given it.
    """
    if not target_of(file).uses_runtime:
        return
    distributes = file.uses_framework and any(file.lines_with(word) for word in _DISTRIBUTES) and assumes_cuda(file)
    loaded = [each for each in _loaders_devices(file) if _is_a_number(each) or identifier(each) == "current_device"]
    for value in (*loaded, *filter(_is_a_number, _devices(file) if distributes else ())):
        if may_call_runtime(file, value):
            message = "a GPU's number raises where the CPU plays the accelerator"
            yield file.fix(value, message, file.wrap(value, f"{file.runtime}.translate(", ")"))


def _loaders_devices(file: PythonFile) -> Iterator[ast.expr]:
    for name, position in _LOADERS.items():
        for call in file.nodes_with(name):
            dotted = file.resolve(call.func) or "" if isinstance(call, ast.Call) else ""
            if isinstance(call, ast.Call) and dotted.startswith("safetensors.") and dotted.endswith(f".{name}"):
                yield from filter(None, [argument(call, position, "device")])


def _devices(file: PythonFile) -> Iterator[ast.expr]:
    """What the file passes to `.to()`, and to torch's functions as `device=`."""

    for call in dict.fromkeys([*file.nodes_with("to"), *file.nodes_with("device")]):
        if isinstance(call, ast.Call):
            is_move = getattr(call.func, "attr", "") == "to"
            value = argument(call, 0 if is_move else None, "device")
            name = "" if is_move or value is None else file.resolve(call.func) or ""
            if value and (is_move or (name.startswith("torch.") and not name.startswith("torch.cuda."))):
                yield value


def _is_a_number(value: ast.expr) -> bool:

    if isinstance(value, ast.Constant):
        return type(value.value) is int
    *first, last = words(identifier(value)) or ("",)
    return last in ("rank", "gpu") or (last in _NUMBERS and bool(first) and first[-1] in _CARDS)
