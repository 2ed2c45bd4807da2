"""`torch.autograd.functional`, one backward pass for each element of the output."""

from collections.abc import Callable
from typing import Any

import paddle

from .autograd import Variable, enable_grad, grad

__all__ = ["hessian", "jacobian"]


def jacobian(func: Callable[..., Any], inputs: Any, create_graph: bool = False, *, vectorize: bool = False) -> Any:
    given = inputs if isinstance(inputs, tuple) else (inputs,)
    leaves = [one.clone() if create_graph and not one.stop_gradient else Variable(one, True) for one in given]

    def of(output: Any) -> Any:
        rows = [
            [paddle.zeros_like(leaf) for leaf in leaves]
            if element.stop_gradient
            else grad(element, leaves, retain_graph=True, create_graph=create_graph, materialize_grads=True)
            for element in output.reshape([-1])
        ]
        blocks = [paddle.stack(block).reshape([*output.shape, *block[0].shape]) for block in zip(*rows, strict=True)]
        return tuple(blocks) if isinstance(inputs, tuple) else blocks[0]

    with enable_grad():
        outputs = func(*leaves)
        return tuple(map(of, outputs)) if isinstance(outputs, tuple) else of(outputs)


def hessian(func: Callable[..., Any], inputs: Any, create_graph: bool = False, *, vectorize: bool = False) -> Any:
    def slope(*leaves: Any) -> Any:
        at = leaves if isinstance(inputs, tuple) else leaves[0]
        return jacobian(lambda *values: func(*values).reshape([]), at, create_graph=True)

    return jacobian(slope, inputs, create_graph)
