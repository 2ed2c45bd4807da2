"""What the rules for `torch.utils.cpp_extension` share."""

import ast

from porter.rule import PythonFile

MODULE = "torch.utils.cpp_extension"

BY_STACK = frozenset(
    {"CUDAExtension", "CUDA_HOME", "CUDNN_HOME", "include_paths", "library_paths", "load", "load_inline"}
)
"""The names that bind a build to CUDA. `BuildExtension` does so only beside one of them."""


def helper(file: PythonFile) -> str:
    """The module that takes the place of torch's."""
    return f"{file.options.runtime_module}.build"


def member(file: PythonFile, node: ast.AST) -> str | None:
    """The name in torch's module that an expression means, whether or not it has been ported."""
    for meaning in file.candidates(node):
        module, _, name = meaning.rpartition(".")
        if module in (MODULE, helper(file)):
            return name
    return None


def argument(call: ast.Call, name: str, position: int | None = None) -> ast.expr | None:
    """What a call passes for a parameter."""
    if position is not None and position < len(call.args):
        return None if any(isinstance(arg, ast.Starred) for arg in call.args) else call.args[position]
    return next((keyword.value for keyword in call.keywords if keyword.arg == name), None)
