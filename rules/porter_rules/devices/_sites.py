"""What every device rule checks before it speaks, and the edit that they share."""

import ast

from porter.rule import Edit, PythonFile

from .._sites import is_decorated, is_ours
from ._foreign import OWN_DEVICES
from ._libraries import Library, kind_of
from ._modules import imports_of
from ._objects import Objects

_KERNELS = (
    ("numba.", "jit"),
    ("cutlass.", ".jit"),
    ("cutlass.", ".kernel"),
    ("warp.", ".kernel"),
    ("taichi.", ".kernel"),
)


def is_off_limits(file: PythonFile, node: ast.AST) -> bool:
    """Whether `node` is one vendor's own code, or in a kernel, whose compiler cannot call the runtime."""
    if not is_ours(file, node):
        return True
    return any(getattr(parent, "decorator_list", None) for parent in file.ancestors(node)) and any(
        is_decorated(file, node, *decorator) for decorator in _KERNELS
    )


def is_no_tensor(file: PythonFile, receiver: ast.expr) -> bool:
    """Whether an object is a library's module, or was made by a library that has devices of its own."""
    objects = file.memo(Objects)
    dotted = file.resolve(receiver, aliases=False)
    if dotted and not dotted.startswith("builtins.") and not objects.is_own(file, dotted):
        return "." not in dotted or kind_of(dotted) is not Library.UNKNOWN
    has_foreign = not OWN_DEVICES.isdisjoint(file.memo(imports_of))
    return has_foreign and kind_of(objects.library_of(file, receiver) or "") is Library.FOREIGN


def is_annotation(file: PythonFile, node: ast.AST) -> bool:
    """Whether `node` is in a `Literal[...]`, which is a type and no value."""
    subscripts = (parent for parent in file.ancestors(node) if isinstance(parent, ast.Subscript))
    return any(file.text(subscript.value).endswith("Literal") for subscript in subscripts)


def translated(file: PythonFile, node: ast.expr) -> Edit:
    """The edit that sends an expression through `prt.translate`.

    It replaces the whole expression, so that when two literals ask for it at once, only one has its way.
    """
    text = file.text(node)
    is_bare_yield = isinstance(node, ast.Yield | ast.YieldFrom) or (isinstance(node, ast.Tuple) and text[0] != "(")
    return file.replace(node, f"{file.runtime}.translate({f'({text})' if is_bare_yield else text})")
