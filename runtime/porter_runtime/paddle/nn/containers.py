"""Modules that hold other modules or parameters."""

from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping
from operator import index as as_index
from typing import Any

import paddle

from .module import Module
from .parameter import Parameter

__all__ = ["ModuleDict", "ModuleList", "ParameterDict", "ParameterList", "Sequential"]


class _Numbered(Module):
    """Children in order, named by their positions."""

    def __len__(self) -> int:
        return len(self._modules)

    def __iter__(self) -> Iterator[Any]:
        yield from self._modules.values()

    def __getitem__(self, index: Any) -> Any:
        return self._slice(index) if isinstance(index, slice) else list(self)[as_index(index)]

    def _slice(self, index: slice) -> Any:
        raise NotImplementedError

    def __setitem__(self, index: int, module: Any) -> None:
        setattr(self, list(self._modules)[index], module)

    def __delitem__(self, index: Any) -> None:
        modules = list(self)
        del modules[index]
        self._renumber(modules)

    def __iadd__(self, modules: Iterable[Any]) -> Any:
        return self.extend(modules)

    def _renumber(self, modules: list[Any]) -> Any:
        self._modules.clear()
        return self.extend(modules)

    def append(self, module: Any) -> Any:
        self.add_module(str(len(self)), module)
        return self

    def extend(self, modules: Iterable[Any]) -> Any:
        for module in list(modules):
            self.append(module)
        return self

    def insert(self, index: int, module: Any) -> Any:
        modules = list(self)
        modules.insert(index, module)
        return self._renumber(modules)

    def pop(self, key: Any) -> Any:
        module = self[key]
        del self[key]
        return module


class Sequential(_Numbered):
    def __init__(self, *args: Any) -> None:
        super().__init__()
        named = args[0].items() if len(args) == 1 and isinstance(args[0], OrderedDict) else enumerate(args)
        for name, module in named:
            self.add_module(str(name), module)

    def _slice(self, index: slice) -> Any:
        return type(self)(OrderedDict(list(self._modules.items())[index]))

    def __add__(self, other: Iterable[Any]) -> "Sequential":
        return Sequential(*self, *other)

    def __mul__(self, times: int) -> "Sequential":
        return Sequential(*list(self) * times)

    def forward(self, input: Any) -> Any:
        for module in self._modules.values():
            input = module(input)
        return input


class ModuleList(_Numbered):
    def __init__(self, modules: Iterable[Any] | None = None) -> None:
        super().__init__()
        self.extend(() if modules is None else modules)

    def _slice(self, index: slice) -> Any:
        return type(self)(list(self)[index])

    def __add__(self, other: Iterable[Any]) -> "ModuleList":
        return ModuleList([*self, *other])


def _as_parameter(value: Any) -> Any:
    return Parameter(value) if isinstance(value, paddle.Tensor) and not isinstance(value, Parameter) else value


class ParameterList(Module):
    def __init__(self, values: Iterable[Any] | None = None) -> None:
        super().__init__()
        self._size = 0
        self.extend(() if values is None else values)

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(self._size))

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return type(self)(list(self)[index])
        return getattr(self, str(range(self._size)[index]))

    def __setitem__(self, index: int, value: Any) -> None:
        setattr(self, str(range(self._size)[index]), _as_parameter(value))

    def append(self, value: Any) -> Any:
        self._size += 1
        self[-1] = value
        return self

    def extend(self, values: Iterable[Any]) -> Any:
        for value in list(values):
            self.append(value)
        return self

    __iadd__ = extend


class _Keyed(Module):
    """Members by name."""

    def _table(self) -> Any:
        raise NotImplementedError

    def __len__(self) -> int:
        return len(self._table())

    def __iter__(self) -> Iterator[str]:
        yield from self._table()

    def __contains__(self, key: str) -> bool:
        return key in self._table()

    def __getitem__(self, key: str) -> Any:
        return self._table()[key]

    def __setitem__(self, key: str, value: Any) -> None:
        raise NotImplementedError

    def __delitem__(self, key: str) -> None:
        del self._table()[key]

    def keys(self) -> Any:
        return self._table().keys()

    def values(self) -> Any:
        return self._table().values()

    def items(self) -> Any:
        return self._table().items()

    def clear(self) -> None:
        self._table().clear()

    def pop(self, key: str) -> Any:
        return self._table().pop(key)

    def update(self, members: Any) -> None:
        for key, value in members.items() if isinstance(members, Mapping | _Keyed) else members:
            self[key] = value


class ModuleDict(_Keyed):
    def __init__(self, modules: Any = None) -> None:
        super().__init__()
        self.update(modules or ())

    def _table(self) -> Any:
        return self._modules

    def __setitem__(self, key: str, value: Any) -> None:
        self.add_module(key, value)


class ParameterDict(_Keyed):
    def __init__(self, parameters: Any = None) -> None:
        super().__init__()
        self.update(parameters or ())

    def _table(self) -> Any:
        return self._parameters

    def __setitem__(self, key: str, value: Any) -> None:
        self.register_parameter(key, _as_parameter(value))

    def get(self, key: str, default: Any = None) -> Any:
        return self._parameters.get(key, default)

    def update(self, members: Any) -> None:
        # torch sorts the keys of a plain dict, which decides the order of `parameters()`.
        super().update(sorted(members.items()) if type(members) is dict else members)
