"""The aliases that annotations take from `torch.nn.common_types`."""

from typing import Any


def members(module: str) -> dict[str, Any]:
    """What this provides to the torch module `module`."""
    sizes = {f"_size_{count}_t": int | tuple[int, ...] for count in ("any", 1, 2, 3, 4, 5, 6)}
    return sizes | {f"_ratio_{count}_t": float | tuple[float, ...] for count in ("any", 2, 3)}
