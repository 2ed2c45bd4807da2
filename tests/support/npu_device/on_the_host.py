"""Runs a script with the CPU's kernels in the place of torch_npu's, which need the chip.

All else is the vendor's: its allocator, generators, streams, views, autocast and Python.
"""

import ctypes
import runpy
import sys
import warnings

import torch
from torch.utils._pytree import tree_leaves, tree_map

# These only make or describe a tensor.
_KEPT = "_pin_memory empty empty_like empty_strided is_pinned is_set_to record_stream resize_ set_"


def _on_host(value):
    """A CPU tensor over the same bytes."""
    if isinstance(value, torch.device):
        return torch.device("cpu")
    if not isinstance(value, torch.Tensor) or not value.is_npu:
        return value
    if not value.numel():
        return torch.empty(value.shape, dtype=value.dtype)
    storage = value.untyped_storage()
    memory = torch.frombuffer((ctypes.c_char * storage.nbytes()).from_address(storage.data_ptr()), dtype=value.dtype)
    return memory.as_strided(value.shape, value.stride(), value.storage_offset())


def _next_seed(generator):
    """Draws advance the vendor's own generator, so that saving and restoring its state has an effect."""
    generator.set_offset(generator.get_offset() + 4)
    return hash((generator.initial_seed(), generator.get_offset()))


def _product(left, right, out_dtype, *, out=None):
    """The CPU has no `out_dtype`."""
    result = left.to(out_dtype) @ right.to(out_dtype)
    return result if out is None else out.copy_(result)


def _kernel(operator):
    parameters = operator._schema.arguments

    def kernel(*args, **kwargs):
        given = dict(zip((parameter.name for parameter in parameters), args, strict=False)) | kwargs
        places = [getattr(value, "device", value) for value in tree_leaves(given)]
        device = next(place for place in places if isinstance(place, torch.device) and place.type == "npu")
        generator = kwargs.pop("generator", None) or torch.npu.default_generators[device.index or 0]
        host_args, host_kwargs = tree_map(_on_host, (args, kwargs))
        with torch.random.fork_rng([], device_type="cpu"):
            if torch.Tag.nondeterministic_seeded in operator.tags:
                torch.default_generator.manual_seed(_next_seed(generator))
            results = (_product if operator.__name__.partition("_")[0] in ("mm.dtype", "bmm.dtype") else operator)(
                *host_args, **host_kwargs
            )
        owners = dict(zip(map(id, (*host_args, *host_kwargs.values())), (*args, *kwargs.values()), strict=True))

        def back(result):
            if not isinstance(result, torch.Tensor):
                return result
            owner = owners.get(id(result))
            tensor = torch.empty(0, dtype=result.dtype, device=device) if owner is None else owner
            if tensor.data_ptr() != result.data_ptr() or tensor.shape != result.shape:
                _on_host(tensor.resize_(result.shape)).copy_(result)
            return tensor

        return tree_map(back, results)

    return kernel


def _replace_kernels(library):
    for name in torch._C._dispatch_get_registrations_for_dispatch_key("PrivateUse1"):
        space, _, full = name.partition("::")
        packet, _, overload = full.partition(".")
        operator = getattr(getattr(torch.ops.aten, packet, None), overload or "default", None)
        if space == "aten" and operator and packet not in _KEPT.split() and not operator.is_view:
            library.impl(operator, _kernel(operator), "PrivateUse1", allow_override=True)
    # torch_npu gives these derivatives of its own, which the CPU lacks.
    for name in ("linear", "matmul", "scaled_dot_product_attention"):
        operator = getattr(torch.ops.aten, name).default
        library.impl(operator, operator.decompose, "AutogradPrivateUse1", allow_override=True)


if __name__ == "__main__":
    kernels = torch.library.Library("aten", "IMPL")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        _replace_kernels(kernels)
    sys.argv = sys.argv[1:]
    runpy.run_path(sys.argv[0], run_name="__main__")
