import ast
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .._analysis.context import may_call_runtime
from .._analysis.syntax import call_taking, called, identifier, words
from .._analysis.tensors import is_cuda_move, is_move_of_base, is_unbound, may_be_tensor
from .._analysis.values import arrivals
from .._facts.targets import RUNTIME_TARGETS

_MESSAGE = "`.cuda()` moves to CUDA only"
_MODELS = (("model",), ("module",), ("net",), ("tensor",))
_SETS_A_FLAG = rb"""(?m)(?:\.|^[ \t]+)cuda *(?::[^=\n]+)?=(?!=)|^[ \t]+cuda *: *bool|["']--cuda["']"""
_CALLERS = ("apply", "map", "partial", "submit", "tree_map")


@python_rule(
    "cuda-method", targets=RUNTIME_TARGETS, triggers=["cuda"], nodes=[ast.Attribute, ast.Call], safety=Safety.SAFE
)
def cuda_method(node: ast.Attribute | ast.Call, file: PythonFile) -> Iterator[Finding]:
    """Turns `.cuda()` into a move to whichever backend is present.

    The helper takes the same arguments, and on CUDA it is the same call. An object that is not torch's, or whose class
    the project gave a `cuda` method, gets that method. `Module.cuda(m)` goes on passing over it.

    Before:
    ```python
    import torch

    model = torch.nn.Linear(4, 4).cuda()
    batch = batch.cuda(rank, non_blocking=True)
    ```
    After:
    ```python
    import porter_runtime as prt
    import torch

    model = prt.to_device(torch.nn.Linear(4, 4))
    batch = prt.to_device(batch, rank, non_blocking=True)
    ```
    """
    if isinstance(node, ast.Call):
        yield from _by_name(node, file)
    elif not is_cuda_move(file, node):
        if node.attr == "cuda" and _is_bound_and_called_later(node, file):
            yield file.fix(
                node,
                _MESSAGE,
                file.replace(
                    node, f"{file.use('functools')}.partial({file.runtime}.to_device, {file.text(node.value)})"
                ),
            )
    elif is_move_of_base(file, node) or is_unbound(file, node):
        # `to_device` would hand the object to its own class's override.
        yield file.fix(node, _MESSAGE, file.member_to_call(node, f"{file.runtime}.unbound_move"))
    elif call := called(file, node):
        yield file.fix(call, _MESSAGE, file.member_to_call(call, f"{file.runtime}.to_device"))


def _is_bound_and_called_later(node: ast.Attribute, file: PythonFile) -> bool:
    """`move = x.cuda`, and then `move()`. Most such attributes are flags, as `args.cuda` is."""
    if not isinstance(node.ctx, ast.Load) or isinstance(file.parent(node), ast.Attribute):
        return False
    ends = arrivals(file, node, through_calls=False)
    takers = filter(None, (call_taking(file, end) for end in ends))
    is_called = any(called(file, end) for end in ends) or any(
        identifier(call) in _CALLERS and call.args[:1] and call.args[0] in ends for call in takers
    )
    # Put in a table or an attribute, it is known only by its object's name, and in a project with no such flag.
    is_kept = isinstance(file.parent(node), ast.Dict | ast.Assign) and words(identifier(node.value))[-1:] in _MODELS
    is_kept = is_kept and not file.project.search("python", _SETS_A_FLAG, b"cuda")
    return (is_called or is_kept) and may_be_tensor(file, node.value) and may_call_runtime(file, node)


def _by_name(call: ast.Call, file: PythonFile) -> Iterator[Finding]:
    """`getattr(x, "cuda")()` and `operator.methodcaller("cuda")`."""
    texts = [getattr(each, "value", None) for each in call.args[:2]]
    if "cuda" not in texts or not may_call_runtime(file, call):
        return
    name = file.resolve(call.func)
    is_fetched = name == "builtins.getattr" and texts[1:] == ["cuda"] and may_be_tensor(file, call.args[0])
    if (name == "operator.methodcaller" and texts[0] == "cuda") or (
        is_fetched and any(called(file, end) for end in arrivals(file, call, through_calls=False))
    ):
        yield file.report(call, _MESSAGE, "call `porter_runtime.to_device` on the object")
