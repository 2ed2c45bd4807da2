"""Turns zeros back into `None` for the tensors that a backward pass did not reach.

A `Function` may give `None` for any input. Paddle demands a gradient for one that was computed, so it gets zeros.
"""

import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import paddle

Tensor = Any
Node = Any

FUNCTION_NODE = "GradNodePyLayer__Node"
# Paddle's graph does not lead back to its leaves.
_leaves = weakref.WeakValueDictionary[int, Any]()
_running: list["Pass"] = []


def note_leaf(tensor: Tensor) -> Tensor:
    """Remember a tensor that may come to hold a gradient."""
    _leaves[id(tensor)] = tensor
    return tensor


def _behind(nodes: Iterable[Node]) -> set[int]:
    """The nodes that get a gradient from these. A `Function` always runs, and says for itself what it hands on."""
    seen, waiting = set(), list(nodes)
    while waiting:
        if (node := waiting.pop()) is not None and node.node_ptr() not in seen:
            seen.add(node.node_ptr())
            waiting += () if node.name() == FUNCTION_NODE else node.next_functions
    return seen


def _is_among(tensor: Tensor, nodes: set[int]) -> bool:
    return tensor.grad_fn is not None and tensor.grad_fn.node_ptr() in nodes


def _has_a_number(grad: Tensor) -> bool:
    """Whether it is more than zeros, which an infinite slope turns into NaN."""
    return bool((grad.astype(paddle.bool) & ~paddle.isnan(grad)).any())


class Pass:
    """One backward pass."""

    def __init__(self, outputs: Sequence[Tensor]) -> None:
        self.given = [output.grad_fn for output in outputs]
        self.denied: list[Node] = []
        self.without_gradient: list[Tensor] = []

    def deny(self, node: Node) -> None:
        """Note that `node` is about to get zeros in the place of None."""
        if not self.denied:
            self.without_gradient = [leaf for leaf in list(_leaves.values()) if leaf.grad is None]
        self.denied.append(node)

    def missed(self, tensors: Sequence[Tensor]) -> list[bool]:
        """For each tensor, whether nothing but those zeros came to it."""
        nodes = _behind(self.denied) - _behind(self.given) if self.denied else set()
        return [bool(nodes) and _is_among(tensor, nodes) for tensor in tensors]

    def clear(self) -> None:
        """Drop the gradients that are only those zeros."""
        for leaf, is_missed in zip(self.without_gradient, self.missed(self.without_gradient), strict=True):
            # Another pass, inside this one or begun by Paddle code, may have added to it.
            if is_missed and leaf.grad is not None and not _has_a_number(leaf.grad):
                leaf.clear_gradient(False)


@contextmanager
def running(outputs: Sequence[Tensor]) -> Iterator[Pass]:
    """Surrounds a backward pass from `outputs`."""
    _running.append(Pass(outputs))
    try:
        yield _running[-1]
    finally:
        _running.pop()


def hand_on(node: Node, is_none: bool) -> None:
    """Note what a `Function` gives to the node of one of its inputs."""
    if _running:
        (_running[-1].deny if is_none else _running[-1].given.append)(node)
    elif is_none:
        # Paddle code began this pass.
        hosts = Pass([])
        hosts.deny(node)
        paddle.base.core.eager._add_backward_final_hook(hosts.clear)
