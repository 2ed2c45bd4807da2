"""Names that libraries import at the top and need only for sharding. They can be imported, subclassed and tested for
with `isinstance`. Calling one raises, and `porter check` reports them as missing."""

from functools import cache
from typing import Any

from ..errors import UnsupportedError

NAMES = {
    "torch.distributed": "DeviceMesh init_device_mesh",
    "torch.distributed.device_mesh": "DeviceMesh init_device_mesh",
    "torch.distributed.tensor": (
        "DTensor DeviceMesh Partial Placement Replicate Shard distribute_module distribute_tensor"
    ),
    "torch.distributed.tensor.parallel": "ParallelStyle parallelize_module",
}


@cache
def _placeholder(name: str) -> type:
    def refuse(cls: type, *args: Any, **kwargs: Any) -> Any:
        raise UnsupportedError(f"Paddle has no {name}. Shard with `paddle.distributed` instead.")

    return type(name, (), {"__new__": refuse})


def members(module: str) -> dict[str, Any]:
    """What this provides to the torch module `module`."""
    return {name: _placeholder(name) for name in NAMES[module].split()}
