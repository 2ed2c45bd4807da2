"""What `porter run` has a module call.

The program keeps its word `cuda`: torch gets it translated, and tests get it back.
"""

from collections import OrderedDict
from typing import Any

from . import _names
from ._devices import translate
from .tables import DEVICE_KEYWORDS

__all__ = ["DEVICE_TYPE", "as_cuda", "keyed", "keywords", "positions", "translate", "type_as_cuda"]

DEVICE_TYPE = _TYPE = _names.DEVICE_TYPE
_PREFIX = f"{_TYPE}:"


def as_cuda(value: Any, besides: tuple[str, ...] = ()) -> Any:
    """A value that is about to be compared with `"cuda"`, with this backend's name as CUDA's."""
    # Where the CPU plays the GPU, a program that says "cpu" still means it.
    return value if _TYPE == "cpu" else type_as_cuda(value, besides)


def type_as_cuda(value: Any, besides: tuple[str, ...] = ()) -> Any:
    """`as_cuda` for the type of a device, which only torch can have named."""
    # As in `translate`, a number's `type` is not taken.
    if isinstance(value, int):
        return value
    if type(value) in (list, tuple, set):
        return type(value)([type_as_cuda(item, besides) for item in value])
    if type(value) is not str or _TYPE in besides or not (value == _TYPE or value.startswith(_PREFIX)):
        return value
    return "cuda" + value[len(_TYPE) :]


def keywords(given: Any) -> Any:
    """The `**` of a call of torch's."""
    return {key: translate(value) if key in DEVICE_KEYWORDS else value for key, value in given.items()}


def positions(given: Any) -> Any:
    """The `*` of a call of `.to`."""
    return [translate(value) for value in given]


class _Keyed(dict[Any, Any]):
    """Gives CUDA's entry for this backend, unless that has its own."""

    def __missing__(self, key: Any) -> Any:
        if key == _TYPE and super().__contains__("cuda"):
            return self["cuda"]
        raise KeyError(key)

    def __contains__(self, key: Any) -> bool:
        return super().__contains__(key) or (key == _TYPE and super().__contains__("cuda"))

    def get(self, key: Any, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def copy(self) -> "_Keyed":
        return _Keyed(self)

    def __reduce__(self) -> Any:
        # `torch.load` refuses a call of `dict` unless it is told to trust the file.
        return OrderedDict, (), None, None, iter(self.items())


def keyed(table: dict[Any, Any]) -> dict[Any, Any]:
    """A table that is written with the key `"cuda"`."""
    return table if _TYPE in ("cpu", "cuda") else _Keyed(table)
