"""The gradient and parameter helpers of `torch.nn.utils`."""

import math
from typing import Any

import paddle

from ..functional._common import Tensor, widened
from ..tensors.factories import device_of
from ..tensors.norms import vector_norm
from ..tensors.writing import write

__all__ = """
    clip_grad_norm clip_grad_norm_ clip_grad_value_ clip_grads_with_norm_ get_total_norm parameters_to_vector skip_init
    vector_to_parameters
""".split()


def _listed(tensors: Any) -> list[Tensor]:
    return [tensors] if isinstance(tensors, paddle.Tensor) else list(tensors)


def grads_of(parameters: Any) -> list[Tensor]:
    """The gradients that exist. Writing to one changes the parameter's."""
    return [parameter.grad.detach() for parameter in _listed(parameters) if parameter.grad is not None]


def grouped(tensorlistlist: list[list[Any]], with_indices: bool = False) -> dict[Any, tuple[list[Any], list[int]]]:
    """Parallel lists, split by the device and dtype of the tensors in the first."""
    groups: dict[Any, list[int]] = {}
    for at, tensor in enumerate(tensorlistlist[0]):
        groups.setdefault((device_of(tensor), tensor.dtype), []).append(at)
    return {
        key: ([[row[at] for at in indices] if row else [] for row in tensorlistlist], indices if with_indices else [])
        for key, indices in groups.items()
    }


def get_total_norm(tensors: Any, norm_type: Any = 2.0, error_if_nonfinite: bool = False, foreach: Any = None) -> Tensor:
    norms = [vector_norm(widened(tensor.detach()), float(norm_type), None) for tensor in _listed(tensors)]
    total = vector_norm(paddle.stack(norms), float(norm_type), None) if norms else paddle.zeros([])
    if error_if_nonfinite and not total.isfinite():
        raise RuntimeError(f"the gradients cannot be clipped, as their {norm_type}-norm is non-finite")
    return total


def clip_grads_with_norm_(parameters: Any, max_norm: float, total_norm: Tensor, foreach: Any = None) -> None:
    factor = (float(max_norm) / (total_norm + 1e-6)).clip(max=1.0)
    for grad in grads_of(parameters):
        write(grad, grad * factor.astype(grad.dtype))


def clip_grad_norm_(
    parameters: Any, max_norm: float, norm_type: Any = 2.0, error_if_nonfinite: bool = False, foreach: Any = None
) -> Tensor:
    parameters = _listed(parameters)
    total = get_total_norm(grads_of(parameters), norm_type, error_if_nonfinite)
    clip_grads_with_norm_(parameters, max_norm, total)
    return total


clip_grad_norm = clip_grad_norm_


def clip_grad_value_(parameters: Any, clip_value: float, foreach: Any = None) -> None:
    for grad in grads_of(parameters):
        write(grad, grad.clip(-float(clip_value), float(clip_value)))


def parameters_to_vector(parameters: Any) -> Tensor:
    return paddle.concat([parameter.flatten() for parameter in parameters])


def vector_to_parameters(vec: Tensor, parameters: Any) -> None:
    start = 0
    for parameter in parameters:
        stop = start + math.prod(parameter.shape)
        write(parameter.detach(), vec.detach()[start:stop].reshape(parameter.shape))
        start = stop


def skip_init(module_cls: Any, *args: Any, **kwargs: Any) -> Any:
    """Paddle has no meta device, so the layer is initialised, with the random stream put back afterwards."""
    from ..autograd import fork_rng

    with fork_rng():
        return module_cls(*args, **kwargs)
