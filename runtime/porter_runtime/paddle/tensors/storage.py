"""Storages: the memory behind tensors, as safetensors and checkpoint code see it."""

import math
import os
from typing import Any

import numpy as np
import paddle

from .. import meta, places
from . import dtypes, factories, shapes
from .core import Tensor, count, filled
from .registry import FUNCTIONS, METHODS, method
from .writing import rebind, write

TAKES_SPARSE = True


class UntypedStorage:
    """Bytes, held as a tensor that lies in them or as an array that is mapped from a file."""

    def __init__(self, source: Any = 0, *, device: Any = None) -> None:
        if isinstance(source, int):
            source = FUNCTIONS["empty"](source, dtype=paddle.uint8, device=device or "cpu")
        self._source = source if isinstance(source, paddle.Tensor) else np.asarray(source, np.uint8)

    @classmethod
    def from_file(cls, filename: Any, shared: bool = False, nbytes: int = 0) -> "UntypedStorage":
        size = nbytes or os.path.getsize(filename)
        return cls(np.memmap(filename, np.uint8, "r+" if shared else "c", shape=size) if size else 0)

    @property
    def device(self) -> Any:
        return places.device_of(self._source.place) if isinstance(self._source, paddle.Tensor) else places.device("cpu")

    def nbytes(self) -> int:
        if meta.is_meta(self._source):
            return count(self._source) * dtypes.itemsize(self._source.dtype)
        if isinstance(self._source, np.ndarray):
            return int(self._source.size)
        return int(self._source._holder_size()) if self._source._is_initialized() else 0

    size = __len__ = nbytes

    def element_size(self) -> int:
        return 1

    def data_ptr(self) -> int:
        if isinstance(self._source, np.ndarray):
            return int(self._source.ctypes.data)
        return int(self._source.data_ptr() - self._source._offset()) if self._source._is_initialized() else 0

    def as_tensor(self, dtype: Any = paddle.uint8) -> Tensor:
        """All of the memory, shared, as one row."""
        source = factories.from_numpy(self._source) if isinstance(self._source, np.ndarray) else self._source
        if not self.nbytes():
            return filled(source, [0], 0, dtype)
        whole = paddle.as_strided(source, [self.nbytes() // dtypes.itemsize(source.dtype)], [1], 0)
        return whole if whole.dtype == dtype else whole.view(dtype)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(self._source, np.ndarray) or not isinstance(key, slice):
            found = (self._source if isinstance(self._source, np.ndarray) else self.as_tensor())[key]
            return UntypedStorage(found) if isinstance(key, slice) else int(found)
        if not self._source.place.is_cpu_place():
            raise NotImplementedError("on Paddle only a storage on the CPU can be sliced")
        return UntypedStorage(np.from_dlpack(self.as_tensor())[key])

    def tolist(self) -> list[Any]:
        return list(self.as_tensor().tolist())

    def clone(self) -> "UntypedStorage":
        return UntypedStorage(self.as_tensor().clone())

    def copy_(self, source: "UntypedStorage", non_blocking: bool = False) -> "UntypedStorage":
        write(self.as_tensor(), factories.moved_to(source.as_tensor(), places.place(self.device)))
        return self

    def to(self, *, device: Any, non_blocking: bool = False) -> "UntypedStorage":
        moved = factories.moved_to(whole := self.as_tensor(), places.place(device))
        return self if moved is whole else UntypedStorage(moved)

    def cpu(self) -> "UntypedStorage":
        return self.to(device="cpu")

    def untyped(self) -> "UntypedStorage":
        return self


class TypedStorage:
    """The same, counted in elements."""

    def __init__(self, *, wrap_storage: UntypedStorage, dtype: Any, _internal: bool = False) -> None:
        self._untyped_storage, self.dtype, self.device = wrap_storage, dtype, wrap_storage.device
        self.data_ptr, self.nbytes, self.untyped = wrap_storage.data_ptr, wrap_storage.nbytes, wrap_storage.untyped

    def element_size(self) -> int:
        return dtypes.itemsize(self.dtype)

    def size(self) -> int:
        return self.nbytes() // self.element_size()

    __len__ = size

    def tolist(self) -> list[Any]:
        return list(self.untyped().as_tensor(self.dtype).tolist())


@method()
def set_(self: Tensor, source: Any = None, storage_offset: int = 0, size: Any = None, stride: Any = None) -> Tensor:
    if isinstance(source, UntypedStorage | TypedStorage):
        source = source.untyped().as_tensor(self.dtype)
    source = filled(self, [0], 0) if source is None else source.detach()
    if size is not None:
        stride = stride or [math.prod(size[dim + 1 :]) for dim in range(len(size))]
        source = shapes.as_strided(source, size, stride, storage_offset)
    return rebind(self, source)


METHODS.update(
    untyped_storage=lambda self: UntypedStorage(self.detach()),
    storage=lambda self: TypedStorage(wrap_storage=UntypedStorage(self.detach()), dtype=self.dtype),
)
FUNCTIONS.update(
    UntypedStorage=UntypedStorage,
    TypedStorage=TypedStorage,
    is_storage=lambda obj: isinstance(obj, UntypedStorage | TypedStorage),
)
