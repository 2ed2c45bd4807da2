"""What an operator is, read off its schema and torch's dispatcher."""

import re
from typing import Any

import torch

from ..work import Weight

_PRODUCTS = {
    "matmul": r"_?((add|badd|scaled_|grouped_)?b?mm|(add)?mv|matmul|linear|einsum|addmm_activation|trilinear)_?$"
    r"|.*(attention|transformer|euclidean_dist)",
    "convolution": r".*conv(olution|_?(transpose)?\dd)",
    "rnn": r"(?!.*fused).*(rnn|lstm|gru)",
}
_NO_VALUES = re.compile(
    r"(new_)?empty|resize_|set_$|record_stream|_?(is_|pin_memory|assert|has_)|sym_|_nested_tensor_from_mask_left"
    r"|_use_(cudnn|miopen)|_fused_sdp_choice|_unsafe_view|unsafe_(split|chunk)|_linalg_check_errors|_cudnn_init_dropout_state"
)
_MOVES = re.compile(r"(_to_copy|to|copy_|clone|contiguous|_local_scalar_dense|item|fill_|zero_|new_\w+|\w+_like)$")
_NO_RESULTS = ("prim", "profiler", "debug_mode_ops")
_IMPLICIT, _EXPLICIT = "CompositeImplicitAutograd", "CompositeExplicitAutograd"


class Operator:
    """One overload."""

    def __init__(self, overload: Any) -> None:
        self.overload = overload
        self.schema = overload._schema
        self.namespace, _, self.base = self.schema.name.partition("::")
        self.name = str(overload).removesuffix(".default")
        self.call = overload._op
        self.parameters = [argument.name for argument in self.schema.arguments]
        self.is_random = torch.Tag.nondeterministic_seeded in overload.tags
        self.product = next((kind for kind, names in _PRODUCTS.items() if re.match(names, self.base)), "")
        # In inference mode `contiguous` and its kin come whole, and may copy.
        is_view = (overload.is_view and not self._has(_IMPLICIT)) or torch.Tag.inplace_view in overload.tags
        self.has_values = not (is_view or self.namespace in _NO_RESULTS or _NO_VALUES.match(self.base))
        """False for what only makes room, or another view."""
        self.varying = frozenset(
            index for index, each in enumerate(self.schema.arguments) if re.search("number|Tensor", str(each.type))
        )
        """The arguments in which a number is a value, such as a learning rate, and picks no other path in a kernel."""
        is_lenient = self.namespace == "aten" and torch._C._should_allow_numbers_as_tensors(self.base)
        self.strict = [
            index
            for index, each in enumerate(self.schema.arguments)
            if str(each.type) == "Tensor" and not (each.kwarg_only or is_lenient)
        ]
        """The arguments that cannot be given a number for a tensor."""

    @property
    def weight(self) -> Weight:
        """What its calls count as."""
        if self.product:
            return Weight.PRODUCT
        takes_tensors = any("Tensor" in str(argument.type) for argument in self.schema.arguments)
        return Weight.ARITHMETIC if takes_tensors and not (self.is_random or _MOVES.match(self.base)) else Weight.MOVE

    @property
    def written(self) -> list[str]:
        """The arguments that it changes and does not return. Batch norm's schema is silent about its statistics."""
        returned = {name for each in self.schema.returns if each.alias_info for name in each.alias_info.before_set}
        return [
            each.name
            for each in self.schema.arguments
            if (each.alias_info and each.alias_info.is_write and returned.isdisjoint(each.alias_info.before_set))
            or (each.name.startswith("running_") and "backward" not in self.base)
        ]

    @property
    def runs_on_cpu(self) -> bool:
        """Whether it is safe to call again on the CPU. A collective, or a library's Python, does more than compute."""
        return self.namespace == "aten" or (self._has("CPU") and not re.search("c10d|symm_mem|dtensor", self.namespace))

    def falls_back(self, device_type: str) -> bool:
        """Whether a backend that ran it has no kernel for it, and so borrowed the CPU's."""
        key = torch._C._dispatch_key_for_device(device_type)
        has_fallback = torch._C._dispatch_has_backend_fallback(torch._C._parse_dispatch_key(key))
        if not (has_fallback and self._has("CPU")) or any(map(self._has, (key, _IMPLICIT, _EXPLICIT))):
            return False
        if not self._has(f"{_EXPLICIT}NonFunctional"):
            return True
        # It hands its work to its form with `out=`, unless that was generated from it.
        packet = getattr(getattr(torch.ops, self.namespace), self.base.removesuffix("_"), self.overload.overloadpacket)
        forms = [getattr(packet, name) for name in packet.overloads()]
        has_own_out = any(form._schema.is_mutable and torch.Tag.generated not in form.tags for form in forms)
        return has_own_out and not any(self._has(key, form) for form in forms)

    def _has(self, key: str, overload: Any = None) -> bool:
        name = (overload or self.overload).name()
        return bool(torch._C._dispatch_has_kernel(name) and torch._C._dispatch_has_kernel_for_dispatch_key(name, key))
