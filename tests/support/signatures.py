"""Calls `prt.gpu` in each way that `torch.cuda` allows, on a vendor's module of which only the signatures are left."""

import inspect
import itertools
from inspect import Parameter
from types import ModuleType
from unittest import mock

import torch

from .runtime_copy import load_runtime

_PRIVATE = ("_dump_snapshot", "_lazy_call", "_record_memory_history", "_sleep", "_snapshot")
_CONSTRUCTORS = ("__init__", "__new__")
_received = []
_numbers = itertools.count(10)


def _hollow_function(function, name):
    signature = inspect.signature(function)

    def record(*args, **kwargs):
        bound = signature.bind(*args, **kwargs).arguments
        rest = next((bound[key] for key in bound if signature.parameters[key].kind is Parameter.VAR_KEYWORD), {})
        _received.append(bound | rest)
        return object.__new__(args[0]) if name == "__new__" else None if name == "__init__" else 2

    record.__signature__ = signature
    return record


def _methods(kind):
    """Those written in Python. The base of a class that this build lacks only raises."""
    bases = [base for base in kind.__mro__ if base.__module__ != "torch._utils"]
    members = {name: getattr(base, name) for base in reversed(bases) for name in vars(base) if hasattr(base, name)}
    return {name: each for name, each in members.items() if inspect.isfunction(each) and _is_called(name)}


def _is_called(name):
    return name in _CONSTRUCTORS or not name.startswith("_")


def _hollow(value, name):
    if isinstance(value, type):
        return type(name, (), {key: _hollow_function(method, key) for key, method in _methods(value).items()})
    return _hollow_function(value, name)


def _find(module, name):
    """A function or a class, if it is written in Python."""
    value = getattr(module, name, None) or getattr(getattr(module, "memory", None), name, None)
    is_class = isinstance(value, type) and not _methods(value).keys().isdisjoint(_CONSTRUCTORS)
    return value if is_class or inspect.isfunction(value) else None


def _parameters(function, skip=0):
    parameters = list(inspect.signature(function).parameters.values())[skip:]
    return [each for each in parameters if each.kind is Parameter.POSITIONAL_OR_KEYWORD]


def _usual(parameters):
    return {each.name: next(_numbers) if each.default is each.empty else each.default for each in parameters}


def _faults(call, parameters, path, lacking):
    """Defaults must always pass. Any other value must arrive under its own name, or be refused by name."""
    required = [each for each in parameters if each.default is each.empty]
    changes = [(required, None), (parameters, None), *((parameters, each) for each in parameters)]
    for (used, changed), by_position in itertools.product(changes, (True, False)):
        given = _usual(used) | ({changed.name: next(_numbers)} if changed else {})
        _received.clear()
        try:
            call(*given.values()) if by_position else call(**given)
        except NotImplementedError as error:
            if not changed or changed.default is changed.empty or f"{path}({changed.name}=" not in str(error):
                yield f"{path}{given}: {error}"
            else:
                lacking.add(f"{path}({changed.name}=)")
        except TypeError as error:
            yield f"{path}{given}: {error}"
        else:
            names = {key for each in _received for key in each if changed and each[key] == given[changed.name]}
            may_be_respelt = changed and (changed.name == "device" or changed.default is changed.empty)
            if changed and not (names if may_be_respelt else changed.name in names):
                yield f"{path}{given}: `{changed.name}` arrived as {names or 'nothing'}"


def compare(kind, module):
    """How many calls were compared, what went wrong, and the keywords that were refused since `module` lacks them."""
    names = [name for name in (*torch.cuda.__all__, *_PRIVATE) if "Storage" not in name and name != "cudart"]
    pairs = {name: _find(module, name.replace("CUDA", kind.upper())) for name in names if _find(torch.cuda, name)}
    hollow = ModuleType(kind)
    vars(hollow).update({name: _hollow(value, name) for name, value in pairs.items() if value})
    hollow.device_count, hollow.is_available = lambda: 2, lambda: True
    vars(hollow).update(dict.fromkeys(("current_allocated_memory", "driver_allocated_memory"), lambda: 0))
    faults, lacking, count = [], set(), 0
    with mock.patch.object(torch, kind, hollow, create=True), load_runtime(PORTER_BACKEND=kind) as prt:
        for name in filter(pairs.get, pairs):
            original, ours, path = _find(torch.cuda, name), getattr(prt.gpu, name), f"torch.cuda.{name}"
            if isinstance(original, type):
                methods = _methods(original)
                parameters = _parameters(methods.get("__new__") or methods["__init__"], 1)
                instance = object.__new__(ours)
                shared = (key for key in methods if key not in _CONSTRUCTORS and key in _methods(pairs[name]))
                calls = [(getattr(instance, key), _parameters(methods[key], 1), f"{path}.{key}") for key in shared]
                calls.append((ours, parameters, path))
            else:
                calls = [(ours, _parameters(original), path)]
            faults += [fault for call in calls for fault in _faults(*call, lacking)]
            count += len(calls)
    return count, faults, sorted(each.removeprefix("torch.cuda.") for each in lacking)
