import ast
import re
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .._analysis.context import is_for_nvidia, may_call_runtime
from .._analysis.syntax import argument, call_taking, called, cuda_member, identifier
from .._analysis.tensors import may_be_tensor
from .._analysis.values import arrivals, reads
from .._facts.runtime import tables
from .._facts.targets import targets

_TYPES = ("torch.float64", "torch.double", "torch.complex128", "torch.cdouble")
_FACTORY = (
    r"torch\.(arange|as_tensor|empty|eye|from_numpy|full|linspace|logspace|ones|rand|randint|randn|randperm|tensor"
    r"|zeros|\w*Tensor|\w+_window)"
)
_KEEPERS = ("Buffer", "Parameter", "register_buffer")
"""What a module keeps is moved with it."""
_MOVES = ("cuda", "to", "to_device")
_WITHOUT = ", ".join(sorted(name for name, lacks in tables.TRITON_LACKS.items() if "float64" in lacks))


@python_rule(
    "float64",
    targets=targets(lambda target: "fill" in target.kernels),
    triggers=["float64", "double", "complex128", "DoubleTensor", "dtype=float"],
    nodes=[ast.Attribute, ast.keyword],
    safety=Safety.MANUAL,
)
def float64(node: ast.Attribute | ast.keyword, file: PythonFile) -> Iterator[Finding]:
    """Reports a float64 tensor that may be made on the GPU, since the Triton-only chips have no such type.

    Reported (`--target triton`):
    ```python
    import torch

    def angles(width, device):
        return torch.arange(width, dtype=torch.float64, device=device)
    ```

    One that is made on the CPU is reported only if it is seen to be moved as it is, or to be kept by a module. A test
    of a type is not reported, nor a NumPy array, whose type does not show.
    """
    if _is_made_on_the_gpu(node, file) and may_call_runtime(file, node) and not is_for_nvidia(file, node):
        remedy = "use float32, or compute this on the CPU and move the result as float32"
        yield file.report(node, f"there is no float64 in the Triton kernels of {_WITHOUT}", remedy)


def _is_made_on_the_gpu(node: ast.Attribute | ast.keyword, file: PythonFile) -> bool:
    if isinstance(node, ast.keyword):
        # torch takes Python's `float` for float64.
        call = call_taking(file, node.value) if (node.arg, file.text(node.value)) == ("dtype", "float") else None
        return call is not None and _torchs_name(call, file).startswith("torch.") and not _stays_on_the_cpu(call, file)
    if node.attr == "DoubleTensor":
        return cuda_member(file, node) is not None and identifier(call_taking(file, node) or node) != "isinstance"
    if file.resolve(node) in _TYPES:
        takers = (call_taking(file, end) for end in arrivals(file, node))
        return any(call and _converts(call, file) and not _stays_on_the_cpu(call, file) for call in takers)
    call = called(file, node) if node.attr == "double" else None
    is_cast = call is not None and not call.args and b"torch" in file.data and may_be_tensor(file, node.value)
    return call is not None and is_cast and not _stays_on_the_cpu(call, file)


def _converts(call: ast.Call, file: PythonFile) -> bool:
    is_named = any(each.arg and each.arg.endswith("dtype") for each in call.keywords)
    return is_named or identifier(call) in ("set_default_dtype", "to", "type")


def _stays_on_the_cpu(call: ast.Call, file: PythonFile) -> bool:
    if _gives_a_device(call, file):
        return re.search("cpu|[\"']meta", file.text(argument(call, None, "device") or call.args[0])) is not None
    uses: list[ast.expr] = [call]
    if isinstance(statement := file.parent(call), ast.Assign) and isinstance(name := statement.targets[0], ast.Name):
        uses = [read for read in reads(file, name, name.id) if _latest_value(read, file) is call]
    return _starts_on_the_cpu(call, file) and not any(_is_moved_as_it_is(use, file) for use in uses)


def _is_moved_as_it_is(tensor: ast.expr, file: PythonFile) -> bool:
    after = file.parent(tensor)
    onward = called(file, after) if isinstance(after, ast.Attribute) else call_taking(file, tensor)
    if onward is None or identifier(onward) not in (*_MOVES, *_KEEPERS):
        return False
    is_to = identifier(onward) == "to"
    kind = argument(onward, 1, "dtype") if is_to else None
    return _moves(onward, file) and (kind is None or file.resolve(kind) in _TYPES)


def _latest_value(read: ast.Name, file: PythonFile) -> ast.expr | None:
    """What the variable was last given before this read, unless that was in a branch which may not have run."""
    given = {file.statement(each.node): each.value for each in file.bindings(read) if isinstance(each.node, ast.Name)}
    earlier = (each for each in given if each and file.span(each)[1] <= file.span(read)[0])
    latest = max(earlier, key=file.span, default=None)
    around = {*file.ancestors(read)}
    blocks = (block for each in around for _, block in ast.iter_fields(each) if isinstance(block, list))
    has_run = any(latest in block and not around.isdisjoint(block) for block in blocks)
    return given[latest] if latest and has_run else None


def _torchs_name(call: ast.Call, file: PythonFile) -> str:
    return (file.resolve(call.func) or "").replace(f"{file.options.runtime_module}.ops.", "torch.")


def _gives_a_device(call: ast.Call, file: PythonFile) -> bool:
    is_first = identifier(call) == "to" and bool(call.args) and file.resolve(call.args[0]) not in _TYPES
    return argument(call, None, "device") is not None or (is_first and len(call.args) + len(call.keywords) > 1)


def _moves(call: ast.Call, file: PythonFile) -> bool:
    return identifier(call) != "to" or any(
        re.search("(?i)dev|cuda|card", file.text(each)) for each in (*call.args, *call.keywords)
    )


def _starts_on_the_cpu(node: ast.expr, file: PythonFile) -> bool:
    if isinstance(node, ast.Name) and (value := _latest_value(node, file)):
        return _starts_on_the_cpu(value, file)
    if not isinstance(node, ast.Call):
        return False
    if re.fullmatch(_FACTORY, _torchs_name(node, file)):
        return argument(node, None, "device") is None
    if not isinstance(node.func, ast.Attribute) or (node.func.attr in _MOVES and _moves(node, file)):
        return False
    return node.func.attr == "cpu" or _starts_on_the_cpu(node.func.value, file)
