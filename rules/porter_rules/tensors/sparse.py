import ast
import re
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .._analysis.context import is_for_nvidia, may_call_runtime
from .._analysis.syntax import called
from .._facts.targets import targets
from .._facts.vendors import MUSA

_PRODUCTS = ("spmm", "smm", "spaddmm", "saddmm")
_COMPUTES = (
    r"torch\.((h?spmm|[dh]?smm|s(sp)?addmm)|sparse\.(mm|(sampled_)?addmm|(log_)?softmax|spsolve)|optim\.SparseAdam)"
)
_MAKES = r"torch\.(sparse_\w+_tensor|sparse\.((?!Sparse)\w+Tensor|spdiags))"
_CONVERTS = r"to_sparse(_(coo|[bc]s[rc]))?"
_EMBEDS = r"torch\.nn\.(Embedding(Bag)?(\.from_pretrained)?|functional\.embedding(_bag)?)"
_REMEDY = "compute with it on the CPU, or make it dense before it moves to the GPU"


@python_rule(
    "sparse-tensor",
    targets=targets(lambda target: MUSA in target.plugins and target.uses_runtime),
    triggers=["sparse", "SparseAdam", *_PRODUCTS],
    nodes=[ast.Attribute, ast.Name, ast.keyword],
    safety=Safety.MANUAL,
)
def sparse_tensor(node: ast.Attribute | ast.Name | ast.keyword, file: PythonFile) -> Iterator[Finding]:
    """Reports sparse tensors, which torch_musa 2.7.1 can build and convert, but cannot add, multiply or make dense.

    A sparse operator is a blocker. Each place that makes a sparse tensor is reported too, since `adjacency @ x` does
    not show what it multiplies. Suppress the finding where the tensor stays on the CPU.

    Reported:
    ```python
    import torch

    table = torch.nn.Embedding(100, 8, sparse=True)
    hidden = torch.sparse.mm(adjacency.to_sparse(), hidden)
    ```
    """
    if not may_call_runtime(file, node) or is_for_nvidia(file, node):
        return
    if isinstance(node, ast.keyword):
        call = file.parent(node)
        embeds = isinstance(call, ast.Call) and re.fullmatch(_EMBEDS, file.resolve(call.func) or "")
        if embeds and node.arg == "sparse" and getattr(node.value, "value", True):
            yield file.report(node, "torch_musa 2.7.1 cannot apply a sparse gradient", "pass `sparse=False` on MUSA")
    elif isinstance(node.ctx, ast.Load):
        name = file.resolve(node, aliases=False) or ""
        if re.fullmatch(_COMPUTES, name):
            yield file.report(node, f"`{name}` fails on sparse tensors in torch_musa 2.7.1", _REMEDY, blocker=True)
        elif called(file, node) and (re.fullmatch(_MAKES, name) or re.fullmatch(_CONVERTS, getattr(node, "attr", ""))):
            yield file.report(node, "torch_musa 2.7.1 cannot add or multiply the sparse tensor made here", _REMEDY)
