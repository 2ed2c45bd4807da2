import ast
import re
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .._analysis.context import is_for_nvidia, is_guarded, may_call_runtime
from .._analysis.modules import imports_of
from .._analysis.syntax import called, class_around, identifier, is_self
from .._facts.targets import targets
from .._facts.vendors import MUSA

_COMPUTES = r"torch\.(h?spmm|[dh]?smm|s(sp)?addmm|sparse\.(mm|(sampled_)?addmm|(log_)?softmax|spsolve))"
_MAKES = r"torch\.(_?sparse_\w+_tensor(_unsafe)?|sparse\.((?!Sparse)\w+Tensor|spdiags))"
_METHODS = r"to_sparse(_(coo|[bc]s[rc]))?|to_dense|sparse_mask|smm|sspaddmm"
_EMBEDS = r"torch\.nn\.(Embedding(Bag)?(\.from_pretrained)?|functional\.embedding(_bag)?)"
_ELSEWHERE = r"""== *["']cpu["']|!= *["']musa["']"""

_LACKS = "torch_musa 2.7.1 cannot add, multiply or densify a sparse tensor"
_REMEDY = "keep it on the CPU, or make it dense there and use dense operators; suppress this where it is on the CPU"
_GRADIENT = (
    "torch_musa 2.7.1 cannot apply a sparse gradient",
    "on MUSA, ask for dense gradients, and use `Adam` in place of `SparseAdam`",
)


@python_rule(
    "sparse-tensor",
    targets=targets(lambda target: MUSA in target.plugins and target.uses_runtime),
    triggers=["sparse", "SparseAdam", "to_dense", "spmm", "smm", "spaddmm", "saddmm"],
    nodes=[ast.Attribute, ast.Name, ast.keyword],
    safety=Safety.MANUAL,
)
def sparse_tensor(node: ast.Attribute | ast.Name | ast.keyword, file: PythonFile) -> Iterator[Finding]:
    """Reports sparse tensors, which torch_musa 2.7.1 can build and convert, but cannot add, multiply or make dense.

    A sparse operator is a blocker. Calls that make a sparse tensor are reported too, since `adjacency @ x` does not
    show what it multiplies.

    Reported:
    ```python
    import torch

    table = torch.nn.Embedding(100, 8, sparse=True)
    hidden = torch.sparse.mm(adjacency.to_sparse(), hidden)
    ```

    Not reported: an operator whose first operand comes from `.cpu()` or `.to_dense()`, `.cpu().to_sparse()`, code
    under a test with `== "cpu"`, and the package `torch_sparse`.
    """
    finding = _option(file, node) if isinstance(node, ast.keyword) else _use(file, node)
    if (
        finding
        and may_call_runtime(file, node)
        and not is_for_nvidia(file, node)
        and not is_guarded(file, node, lambda test: re.search(_ELSEWHERE, file.text(test)))
    ):
        yield finding


def _option(file: PythonFile, node: ast.keyword) -> Finding | None:
    if node.arg == "layout" and (file.resolve(node.value) or "").startswith("torch.sparse_"):
        is_reported = identifier(getattr(file.parent(node), "func", node)).startswith(("to_sparse", "sparse_"))
        return None if is_reported else file.report(node, _LACKS, _REMEDY)
    if not (node.arg == "sparse_grad" or (node.arg == "sparse" and _embeds(file, file.parent(node)))):
        return None
    is_off = isinstance(node.value, ast.Constant) and not node.value.value
    is_chosen = re.search(_ELSEWHERE, file.text(node.value))
    return None if is_off or is_chosen else file.report(node, *_GRADIENT)


def _embeds(file: PythonFile, call: ast.AST | None) -> bool:
    """Whether it calls an embedding, or initialises a subclass of one."""
    if not isinstance(call, ast.Call):
        return False
    owner = class_around(file, call) if identifier(call.func) == "__init__" else None
    return any(re.fullmatch(_EMBEDS, file.resolve(each) or "") for each in (owner.bases if owner else [call.func]))


def _use(file: PythonFile, node: ast.Attribute | ast.Name) -> Finding | None:
    name, call = file.resolve(node, aliases=False) or "", called(file, node)
    is_used = call or isinstance(file.parent(node), ast.Assign)
    if name == "torch.optim.SparseAdam":
        return file.report(node, *_GRADIENT, blocker=call is not None)
    if re.fullmatch(_COMPUTES, name):
        if not (call and call.args and _comes_from(file, call.args[0], "cpu", "to_dense")):
            return file.report(node, f"`{name}` fails on sparse tensors in torch_musa 2.7.1", _REMEDY, blocker=True)
    elif is_used and (re.fullmatch(_MAKES, name) or (not name and _is_sparse_method(file, node))):
        return file.report(node, _LACKS, _REMEDY)
    return None


def _is_sparse_method(file: PythonFile, node: ast.expr) -> bool:
    """Whether it is one of `_METHODS`, of what may be a tensor on the GPU. pandas has `frame.sparse.to_dense`."""
    return (
        isinstance(node, ast.Attribute)
        and re.fullmatch(_METHODS, node.attr) is not None
        and "torch" in file.memo(imports_of)
        and not (is_self(node.value) or identifier(node.value) == "sparse" or _comes_from(file, node.value, "cpu"))
    )


def _comes_from(file: PythonFile, node: ast.expr, *methods: str) -> bool:
    """Whether it is a call of one of `methods`, or a variable that is given nothing else."""
    values = [binding.value for binding in file.bindings(node)] if isinstance(node, ast.Name) else [node]
    return bool(values) and all(isinstance(each, ast.Call) and identifier(each.func) in methods for each in values)
