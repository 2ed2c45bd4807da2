import ast
import re
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .._analysis.context import implies, is_for_nvidia, is_guarded, may_call_runtime, tests_passed
from .._analysis.modules import imports_of
from .._analysis.naming import names_settings
from .._analysis.objects import Objects
from .._analysis.syntax import call_taking, called, class_around, identifier, is_in_annotation, is_self
from .._analysis.tensors import is_overridden, may_be_tensor
from .._analysis.vendor_tests import proves
from .._facts.targets import targets
from .._facts.vendors import MUSA

_COMPUTES = r"torch\.(h?spmm|[dh]?smm|s(sp)?addmm|sparse\.(mm|(sampled_)?addmm|(log_)?softmax|spsolve))"
_MAKES = r"torch\.(_?sparse_\w+_tensor(_unsafe)?|(cuda\.)?sparse\.((?!Sparse)\w+Tensor|spdiags|sum))"
_CONVERTS = r"to_torch_(sparse(_\w+)?|coo|cs[rc])_tensor"
"""Those of torch_sparse and torch_geometric."""
_METHODS = r"to_sparse(_(coo|[bc]s[rc]))?|to_dense|sparse_mask|smm|sspaddmm"
_EMBEDS = r"torch\.nn\.(Embedding(Bag)?(\.from_pretrained)?|functional\.embedding(_bag)?)"

_LACKS = "torch_musa 2.7.1 cannot add, multiply or densify a sparse tensor"
_REMEDY = "keep it on the CPU, or make it dense there and use dense operators; suppress this where it is on the CPU"
_GRADIENT = (
    "torch_musa 2.7.1 cannot apply a sparse gradient",
    'ask for it only if `device.type != "musa"`, and on MUSA use `Adam` in place of `SparseAdam`',
)


@python_rule(
    "sparse-tensor",
    targets=targets(lambda target: MUSA in target.plugins and target.uses_runtime),
    triggers=["sparse", "SparseAdam", "to_dense", "spmm", "smm", "spaddmm", "saddmm", "to_torch_"],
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

    Not reported: an operator or a `.to_dense()` of what was just moved to the CPU, code that runs only if
    `device.type != "musa"`, and code for one other vendor. Under `== "cpu"` or `is_cpu`, an operator does not block.
    """
    finding = _option(file, node) if isinstance(node, ast.keyword) else _use(file, node)
    if finding and _may_run_on_musa(file, node):
        yield finding


def _may_run_on_musa(file: PythonFile, node: ast.AST) -> bool:
    """Unlike a port, a report also concerns the arm that was written for MUSA."""
    for test, outcome in tests_passed(file, node):
        if implies(file, test, outcome, _rules_out_musa):
            return False
        if MUSA in proves(test, outcome, ()):
            return True
    return may_call_runtime(file, node) and not is_for_nvidia(file, node)


def _option(file: PythonFile, node: ast.keyword) -> Finding | None:
    if node.arg == "layout" and (file.resolve(node.value) or "").startswith("torch.sparse_"):
        is_reported = identifier(getattr(file.parent(node), "func", node)).startswith(("to_sparse", "sparse_"))
        return None if is_reported else file.report(node, _LACKS, _REMEDY)
    if not (node.arg == "sparse_grad" or (node.arg == "sparse" and _embeds(file, file.parent(node)))):
        return None
    is_off = isinstance(node.value, ast.Constant) and not node.value.value
    return None if is_off or implies(file, node.value, True, _rules_out_musa) else file.report(node, *_GRADIENT)


def _embeds(file: PythonFile, call: ast.AST | None) -> bool:
    """Whether it calls an embedding, or initialises a subclass of one."""
    if not isinstance(call, ast.Call):
        return False
    owner = class_around(file, call) if identifier(call.func) == "__init__" else None
    return any(re.fullmatch(_EMBEDS, file.resolve(each) or "") for each in (owner.bases if owner else [call.func]))


def _use(file: PythonFile, node: ast.Attribute | ast.Name) -> Finding | None:
    name, call = file.resolve(node, aliases=False) or "", called(file, node)
    if name == "torch.optim.SparseAdam":
        return file.report(node, *_GRADIENT, blocker=call is not None and not is_guarded(file, node, _asks_for_the_cpu))
    if re.fullmatch(_COMPUTES, name):
        # The operands are on one device, so the first tells it for all.
        if not (call and call.args and _is_moved_to_the_cpu(file, call.args[0])):
            message = f"`{name}` fails on sparse tensors in torch_musa 2.7.1"
            return file.report(node, message, _REMEDY, blocker=not is_guarded(file, node, _asks_for_the_cpu))
        return None
    makes = re.fullmatch(_MAKES, name) or re.fullmatch(_CONVERTS, name.rpartition(".")[2] or identifier(node))
    is_sparse = (makes and not _is_only_a_type(file, node)) or _is_sparse_method(file, node)
    return file.report(node, _LACKS, _REMEDY) if is_sparse else None


def _is_only_a_type(file: PythonFile, node: ast.expr) -> bool:
    listed = file.parent(node)
    taker = call_taking(file, listed if isinstance(listed, ast.Tuple) else node)
    return is_in_annotation(file, node) or (taker is not None and identifier(taker) == "isinstance")


def _is_sparse_method(file: PythonFile, node: ast.expr) -> bool:
    """Whether it is one of `_METHODS`, of what may be a tensor. One made on the CPU may be moved later."""
    if not (isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load) and re.fullmatch(_METHODS, node.attr)):
        return False
    if node.attr == "to_dense" and _is_moved_to_the_cpu(file, node.value):
        return False
    is_option = (is_self(node.value) or names_settings(identifier(node.value))) and not called(file, node)
    is_frames = getattr(node.value, "attr", None) == "sparse" and "pandas" in file.memo(imports_of)
    if is_option or is_frames or is_overridden(file, node.value, node.attr):
        return False
    is_unbound = (file.resolve(node.value) or "").startswith("torch.")
    return is_unbound or (may_be_tensor(file, node.value) and file.memo(Objects).uses_torch())


def _is_moved_to_the_cpu(file: PythonFile, node: ast.expr) -> bool:
    """Whether it is a call of `.cpu()` or `.to("cpu")`, or a variable that is given nothing else."""
    values = [binding.value for binding in file.bindings(node)] if isinstance(node, ast.Name) else [node]
    return bool(values) and all(
        isinstance(each, ast.Call) and ast.unparse(each).endswith((".cpu()", ".to('cpu')")) for each in values
    )


def _asks_for_the_cpu(test: ast.expr) -> bool:
    """It may ask about another tensor, or an offload, and so proves nothing."""
    return identifier(test) == "is_cpu" or _compares(test, ast.Eq, "cpu")


def _rules_out_musa(test: ast.expr, outcome: bool) -> bool:
    """Only a device's type does, since its name may be `"musa:0"`."""
    is_type = identifier(getattr(test, "left", test)).lower().endswith(("type", "kind"))
    return is_type and _compares(test, ast.NotEq if outcome else ast.Eq, MUSA)


def _compares(test: ast.expr, how: type[ast.cmpop], kind: str) -> bool:
    match test:
        case ast.Compare(ops=[op], comparators=[ast.Constant(value=value)]):
            return isinstance(op, how) and value == kind
    return False
