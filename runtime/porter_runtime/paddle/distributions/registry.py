"""Transforms from unconstrained numbers into the region of a constraint."""

from typing import Any

from . import constraints, transforms
from .transforms import AffineTransform, ComposeTransform, ExpTransform


def _into(constraint: Any, simplex: type) -> Any:
    if constraint is constraints.real:
        return transforms.identity_transform
    if constraint is constraints.simplex:
        return simplex()
    if isinstance(constraint, constraints.independent):
        base = _into(constraint.base_constraint, simplex)
        return transforms.IndependentTransform(base, constraint.reinterpreted_batch_ndims)
    if not constraint.is_discrete:
        if isinstance(constraint, constraints.greater_than_eq):
            return ComposeTransform([ExpTransform(), AffineTransform(constraint.lower_bound, 1)])
        if isinstance(constraint, constraints.less_than):
            return ComposeTransform([ExpTransform(), AffineTransform(constraint.upper_bound, -1)])
        if isinstance(constraint, constraints.interval):
            low, high = constraint.lower_bound, constraint.upper_bound
            return ComposeTransform([transforms.SigmoidTransform(), AffineTransform(low, high - low)])
    raise NotImplementedError(f"Cannot transform into {constraint} on Paddle")


def biject_to(constraint: Any) -> Any:
    return _into(constraint, transforms.StickBreakingTransform)


def transform_to(constraint: Any) -> Any:
    return _into(constraint, transforms.SoftmaxTransform)
