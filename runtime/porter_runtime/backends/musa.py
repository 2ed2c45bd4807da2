"""Moore Threads, through torch_musa."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from ..tables import COMPILERS, LOADABLE_LIBRARIES, MOST_MUSA_GRAPHS, MUSA_VARIABLES, TRITON_LACKS
from .base import Backend

_LIBRARIES = COMPILERS["musa"].libraries
_MUDNN_TF32 = "backends.mudnn.allow_tf32"


class Musa(Backend):
    """torch's PrivateUse1 device, renamed `musa`."""

    lacks = TRITON_LACKS["musa"]
    variables = MUSA_VARIABLES
    libraries = MappingProxyType(
        {name: (_LIBRARIES[name], _LIBRARIES[name].removesuffix("rt")) for name in LOADABLE_LIBRARIES}
    )
    # In torch_musa 2.7 muDNN's switch also governs products and attention.
    tf32 = MappingProxyType({"matmul": ("backends.musa.matmul.allow_tf32", _MUDNN_TF32), "conv": (_MUDNN_TF32,)})
    most_graphs = MOST_MUSA_GRAPHS

    @property
    def collectives(self) -> str:
        return _LIBRARIES["nccl"]

    @property
    def toolkit_version(self) -> str | None:
        digits = super().toolkit_version
        if digits is None or not digits.isdigit():
            return digits
        return f"{int(digits) // 10000}.{int(digits) // 100 % 100}.{int(digits) % 100}"

    def card_properties(self, own: Mapping[str, Any]) -> dict[str, Any]:
        return {"warp_size": 128 if (own["major"], own["minor"]) <= (2, 2) else 32}


BACKEND = Musa
