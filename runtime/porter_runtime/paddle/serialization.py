"""`torch.save` and `torch.load` in torch's own file format, so that checkpoints pass both ways."""

import _compat_pickle
import io
import os
import pickle
import zipfile
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from importlib import import_module
from typing import IO, Any, ClassVar

import numpy as np
import paddle

from . import meta, places, unreached
from .nn.parameter import Parameter
from .tensors.size import Size

Tensor = Any
_LEGACY_MAGIC = 0x1950A86A20F9469CFC6C
_DTYPES = {
    "Double": "float64", "Float": "float32", "Half": "float16", "BFloat16": "bfloat16", "Long": "int64", "Int": "int32",
    "Short": "int16", "Char": "int8", "Byte": "uint8", "Bool": "bool", "ComplexFloat": "complex64",
    "ComplexDouble": "complex128",
}  # fmt: skip


class _StorageType:
    dtype: ClassVar[str]


STORAGES = {
    f"{kind}Storage": type(f"{kind}Storage", (_StorageType,), {"dtype": dtype}) for kind, dtype in _DTYPES.items()
}
globals().update(STORAGES)
__all__ = ["load", "save", *STORAGES]


@dataclass
class _Storage:
    values: Any
    location: str
    place: Any = None


def _rebuild_tensor_v2(
    storage: _Storage, offset: int, size: Any, stride: Any, requires_grad: bool = False, *rest: Any
) -> Tensor:
    values = storage.values
    if meta.is_place(storage.place):
        return meta.empty(size, paddle.to_tensor(values[:0]).dtype)
    view = np.ndarray(size, values.dtype, values, offset * values.itemsize, [step * values.itemsize for step in stride])
    # Paddle reads uint16 as bfloat16.
    tensor = paddle.to_tensor(np.array(view, order="C"), place=storage.place, stop_gradient=not requires_grad)
    return unreached.note_leaf(tensor) if requires_grad else tensor


def _rebuild_parameter(data: Tensor, requires_grad: bool, *rest: Any) -> Tensor:
    return Parameter(data, requires_grad)


_rebuild_tensor, _rebuild_parameter_with_state = _rebuild_tensor_v2, _rebuild_parameter


def _name_in_torch(value: Any) -> str | None:
    """The module and name by which torch's pickles refer to `value`, if they do."""
    if isinstance(value, paddle.dtype):
        return f"torch\n{str(value).rpartition('.')[2]}"
    return _GLOBALS.get(id(value))


_GLOBALS = {
    **{id(value): f"torch\n{name}" for name, value in {**STORAGES, "Size": Size, "device": places.device}.items()},
    **{id(function): f"torch._utils\n{function.__name__}" for function in (_rebuild_tensor_v2, _rebuild_parameter)},
}


class _Pickler(pickle._Pickler):
    """The pure Python pickler, as only it can write a name other than an object's own."""

    def __init__(self, file: IO[bytes], protocol: int, archive: zipfile.ZipFile) -> None:
        super().__init__(file, protocol)
        self._archive = archive

    def save(self, obj: Any, save_persistent_id: bool = True) -> None:
        if name := _name_in_torch(obj):
            self.write(pickle.GLOBAL + f"{name}\n".encode())  # type: ignore[attr-defined]
        else:
            super().save(obj, save_persistent_id)  # type: ignore[misc,unused-ignore]

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Parameter):
            return _rebuild_parameter, (value.detach(), not value.stop_gradient, OrderedDict())
        if isinstance(value, paddle.Tensor):
            values = np.array(value.numpy(), order="C")
            strides = tuple(step // values.itemsize for step in values.strides)
            storage = _Storage(values, str(value.device))
            return _rebuild_tensor_v2, (storage, 0, values.shape, strides, not value.stop_gradient, OrderedDict())
        if isinstance(value, paddle.Size | Size):
            return Size, (tuple(value),)
        if isinstance(value, places.device):
            return places.device, (str(value),)
        return NotImplemented

    def persistent_id(self, value: Any) -> Any:
        if not isinstance(value, _Storage):
            return None
        key, values = str(len(self._archive.filelist)), value.values
        self._archive.writestr(f"archive/data/{key}", values.tobytes())
        value.values = None
        dtype = "bfloat16" if values.dtype == np.uint16 else values.dtype.name
        kind = next(kind for kind in STORAGES.values() if kind.dtype == dtype)  # type: ignore[attr-defined]
        return "storage", kind, key, value.location, values.size


def save(obj: Any, f: Any, pickle_module: Any = pickle, pickle_protocol: int = 2, **format_options: Any) -> None:
    with zipfile.ZipFile(f, "w") as archive:
        _Pickler(data := io.BytesIO(), pickle_protocol, archive).dump(obj)
        archive.writestr("archive/data.pkl", data.getvalue())
        archive.writestr("archive/byteorder", "little")
        archive.writestr("archive/version", "3\n")


_SAFE = {
    *("collections.OrderedDict", "collections.Counter", "_codecs.encode", "torch.Size", "torch.device"),
    *("builtins.set", "builtins.bytearray", "builtins.complex"),
    *(f"torch.{name}" for name in (*STORAGES, *_DTYPES.values())),
    *(f"torch._utils._rebuild_{name}" for name in ("tensor", "tensor_v2", "parameter", "parameter_with_state")),
}
_added: dict[str, Any] = {}


def add_safe_globals(safe_globals: Iterable[Any]) -> None:
    """Let `load` make these under `weights_only`."""
    for item in safe_globals:
        _added[item[1] if isinstance(item, tuple) else f"{item.__module__}.{item.__qualname__}"] = item


def get_safe_globals() -> list[Any]:
    return list(_added.values())


clear_safe_globals = _added.clear


@contextmanager
def safe_globals(safe_globals: Iterable[Any]) -> Iterator[None]:
    """`add_safe_globals`, for one block."""
    before = get_safe_globals()
    add_safe_globals(safe_globals)
    try:
        yield
    finally:
        clear_safe_globals()
        add_safe_globals(before)


class _Unpickler(pickle.Unpickler):
    def __init__(
        self, file: IO[bytes], read: Callable[[str, Any, int], Any], map_location: Any, restricted: bool, **options: Any
    ) -> None:
        super().__init__(file, **{"encoding": "utf-8", **options})
        self._read, self._map_location, self._restricted = read, map_location, restricted
        self.storages: dict[str, _Storage] = {}

    def find_class(self, module: str, name: str) -> Any:
        if module.startswith("torch.nn.") and hasattr(source := import_module(module), name):
            module, name = (found := getattr(source, name)).__module__, found.__qualname__
        home = _compat_pickle.IMPORT_MAPPING.get(module, module)
        path = ".".join(_compat_pickle.NAME_MAPPING.get((module, name), (home, name)))
        if self._restricted and path not in _SAFE and path not in _added:
            raise pickle.UnpicklingError(
                f"Weights only load failed: {path} is not an allowed global. If you trust the file, pass "
                "`weights_only=False`, or allow it with `torch.serialization.add_safe_globals`."
            )
        return super().find_class(module, name)

    def persistent_load(self, saved: Any) -> Any:
        if saved[0] == "module":
            return saved[1]
        _, kind, key, location, count, *_ = saved
        if key not in self.storages:
            values = self._read(key, np.dtype("uint16" if kind.dtype == "bfloat16" else kind.dtype), count)
            self.storages[key] = _Storage(values, location, places.place(self._target(location)))
        return self.storages[key]

    def _target(self, location: str) -> Any:
        if isinstance(self._map_location, dict):
            return self._map_location.get(location, location)
        if callable(self._map_location):
            # It is given a stand-in for the storage, and only the device of its answer counts.
            moved = self._map_location(paddle.zeros([1], device=paddle.CPUPlace()), location)
            return location if moved is None else moved.place
        return location if self._map_location is None else self._map_location


def load(
    f: Any,
    map_location: Any = None,
    pickle_module: Any = None,
    *,
    weights_only: bool | None = None,
    mmap: bool | None = None,
    **pickle_load_args: Any,
) -> Any:
    restricted = pickle_module is None if weights_only is None else weights_only

    def unpickler(file: IO[bytes], read: Callable[[str, Any, int], Any]) -> _Unpickler:
        return _Unpickler(file, read, map_location, restricted, **pickle_load_args)

    with open(f, "rb") if isinstance(f, str | os.PathLike) else nullcontext(f) as file:
        start, is_zip = file.tell(), file.read(2) == b"PK"
        file.seek(start)
        if not is_zip:
            return _load_legacy(file, unpickler)
        with zipfile.ZipFile(file) as archive:
            root = archive.namelist()[0].partition("/")[0]
            if f"{root}/constants.pkl" in archive.namelist():
                raise RuntimeError(
                    "This is a TorchScript archive, which Paddle cannot run. Save its state_dict instead."
                )
            data = io.BytesIO(archive.read(f"{root}/data.pkl"))
            return unpickler(
                data, lambda key, dtype, _: np.frombuffer(archive.read(f"{root}/data/{key}"), dtype)
            ).load()


def _load_legacy(file: IO[bytes], unpickler: Callable[..., _Unpickler]) -> Any:
    """The format before torch 1.6 has the numbers after the objects, so it takes one pass to find them."""

    def blank(key: str, dtype: Any, count: int) -> Any:
        return np.zeros(count, dtype)

    if unpickler(file, blank).load() != _LEGACY_MAGIC:
        raise RuntimeError("Invalid magic number; this is not a file that torch.save wrote.")
    for _ in ("protocol", "system"):
        unpickler(file, blank).load()
    start, scout = file.tell(), unpickler(file, blank)
    scout.load()
    found = {}
    for key in unpickler(file, blank).load():
        file.read(8)
        empty = scout.storages[key].values
        found[key] = np.frombuffer(file.read(empty.nbytes), empty.dtype)
    end = file.tell()
    file.seek(start)
    result = unpickler(file, lambda key, dtype, count: found[key]).load()
    file.seek(end)
    return result
