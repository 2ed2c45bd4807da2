"""Porter rewrites projects that assume CUDA so that they also run on other stacks."""

__version__ = "0.1.0"
