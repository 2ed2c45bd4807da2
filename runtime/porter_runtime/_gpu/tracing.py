"""Whether Dynamo is tracing."""

from collections.abc import Callable

import torch

from .._twin import lookup

is_compiling: Callable[[], bool] = lookup(torch, "compiler.is_compiling") or bool
"""Before torch 2.3, always false."""
