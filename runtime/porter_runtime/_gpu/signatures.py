"""Makes a backend's function or class take the arguments of its equivalent in `torch.cuda`.

The two signatures are compared when a name is first used. Where they agree, the backend's own object is used as it is.
"""

import inspect
from collections.abc import Callable, Mapping
from inspect import Parameter
from typing import Any

import torch

from .._twin import extended
from ..errors import UnsupportedError
from . import stack, stand_ins

Call = Callable[..., Any]
Parameters = Mapping[str, Parameter]

_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
# What a backend with no class of its own gets. It is written in C, and so cannot be asked.
_NEUTRAL_EVENT = inspect.signature(lambda self, *, enable_timing=False, blocking=False, interprocess=False: None)


def conformed(native: Any, original: Any, path: str) -> Any:
    """`native`, taking the arguments of `original`, which is what torch has at `path`."""
    if not isinstance(native, type):
        return _function(native, _parameters(native), _parameters(original), path)
    if not isinstance(original, type):
        return native
    methods: dict[str, Call] = {}
    for name, method in vars(original).items():
        own = inspect.getattr_static(native, name, None)
        if not name.startswith("_") and inspect.isfunction(method) and inspect.isfunction(own):
            adapter = _function(own, _parameters(own), _parameters(method), f"{path}.{name}")
            methods |= {} if adapter is own else {name: adapter}
    constructors = _constructors(native, original, path)
    if constructors and not methods:
        return _with_own_objects(
            native, constructors, _function(_make, _constructor(native), _constructor(original), path)
        )
    if methods and not hasattr(native, "__getattr__"):
        methods["__getattr__"] = _explains_absence(original, path)
    return extended(native, constructors | methods) if methods else native


def _make(self: type, /, *args: Any, **kwargs: Any) -> Any:
    return self(*args, **kwargs)


def _with_own_objects(native: Any, constructors: dict[str, Any], make: Call) -> type:
    """A subclass that, called itself, gives an object of the backend's class: Dynamo and C code know no other."""
    for_subclasses = constructors.get("__new__", lambda cls, *args, **kwargs: native.__new__(cls))

    def __new__(cls: type, /, *args: Any, **kwargs: Any) -> Any:
        return make(native, *args, **kwargs) if cls is made else for_subclasses(cls, *args, **kwargs)

    made = extended(native, constructors | {"__new__": __new__})
    return made


def _parameters(call: Any) -> Parameters | None:
    return inspect.signature(call).parameters if inspect.isfunction(call) else None


def _constructor(kind: type) -> Parameters | None:
    if kind is getattr(torch, "Event", None):
        return _NEUTRAL_EVENT.parameters
    methods = (getattr(base, name) for base in kind.__mro__ for name in ("__init__", "__new__") if name in vars(base))
    found = next(filter(None, map(_parameters, methods)), None)
    if found is None:
        return None
    first, *rest = found.values()
    return {each.name: each for each in (first.replace(name="self"), *rest)}


def _constructors(native: type, original: type, path: str) -> dict[str, Any]:
    """Python hands the caller's arguments to both `__new__` and `__init__`, so each that reads them is adapted."""
    own, cudas = _constructor(native), _constructor(original)
    methods = {name: getattr(native, name) for name in ("__new__", "__init__")}
    if inspect.isfunction(methods["__init__"]) and not inspect.isfunction(methods["__new__"]):
        del methods["__new__"]
    adapters = {
        name: _function(call, own, cudas, path) for name, call in methods.items() if call is not getattr(object, name)
    }
    return {name: adapter for name, adapter in adapters.items() if adapter is not methods[name]}


def _explains_absence(original: type, path: str) -> Call:
    def __getattr__(self: Any, name: str) -> Any:
        if not name.startswith("_") and hasattr(original, name):
            raise stand_ins.missing(f"{path}.{name}")
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    return __getattr__


def _named(parameters: Parameters) -> list[Parameter]:
    return [each for each in parameters.values() if each.kind not in _VARIADIC]


def _agree(own: Parameters, cudas: Parameters) -> bool:
    """Whether each call that CUDA's takes means the same to the backend's."""
    theirs = _named(own)
    return len(theirs) >= len(_named(cudas)) and all(
        (mine.name, mine.kind) == (its.name, its.kind) and (mine.default is mine.empty or its.default is not its.empty)
        for mine, its in zip(_named(cudas), theirs, strict=False)
    )


def _respellings(own: Parameters, cudas: Parameters) -> dict[str, str]:
    """The backend's name for each parameter that it has.

    Another name in the same place is the same parameter only if it cannot be some other option.
    """
    names = {each.name: each.name for each in _named(cudas) if each.name in own}
    for mine, its in zip(_named(cudas), _named(own), strict=False):
        is_plain = mine.default is mine.empty or mine.name == "device"
        if is_plain and mine.name not in own and its.name not in cudas:
            names[mine.name] = its.name
    return names


def _function(call: Call, own: Parameters | None, cudas: Parameters | None, path: str) -> Call:
    if own is None or cudas is None or _agree(own, cudas) or _hands_on(cudas):
        return call
    # A vendor's function hands its arguments to one that may lack some. The runtime's own ignore them.
    if _hands_on(own) and (not _named(own) or call.__module__.startswith(f"{__package__}.")):
        return call
    names = _respellings(own, cudas)
    places = [each.name for each in cudas.values() if each.kind in _POSITIONAL]
    defaults = {each.name: each.default for each in _named(cudas)}
    # What CUDA's lets a caller leave out, and the backend's does not.
    required = {its: defaults[mine] for mine, its in names.items() if own[its].default is Parameter.empty}
    required = {name: value for name, value in required.items() if value is not Parameter.empty}
    # A method of C takes its object by position alone.
    leading = [name for name, each in own.items() if each.kind is Parameter.POSITIONAL_ONLY or name == "self"]
    takes_any = any(each.kind is Parameter.VAR_KEYWORD for each in own.values())

    def adapter(*args: Any, **kwargs: Any) -> Any:
        if len(args) > len(places):
            raise TypeError(f"{path}() takes at most {len(places)} positional arguments")
        given = dict(required)
        for name, value in dict(**dict(zip(places, args, strict=False)), **kwargs).items():
            if name in names or name not in defaults:
                given[names.get(name, name)] = value
            elif not _changes_nothing(name, value, defaults[name]):
                if not takes_any:
                    raise UnsupportedError(f"`{path}({name}={value!r})` has no equivalent on {stack.BACKEND.name}")
                given[name] = value
        return call(*[given.pop(name) for name in leading if name in given], **given)

    return adapter


def _hands_on(parameters: Parameters) -> bool:
    return any(each.kind is Parameter.VAR_POSITIONAL for each in parameters.values())


def _changes_nothing(name: str, value: Any, default: Any) -> bool:
    if name == "device" and stack.BACKEND.module.device_count() <= 1:
        return True
    return value is default or (isinstance(value, int | float | str) and value == default)
