import ast
import re
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .._analysis.context import may_call_runtime
from .._analysis.syntax import call_taking, identifier, in_runtime, is_static
from .._analysis.values import arrivals
from .._analysis.vendor_branches import is_vendor_specific
from .._facts.targets import RUNTIME_TARGETS
from .._facts.torch_cuda import DISPATCH_KINDS
from .._facts.vendors import PLUGINS

_OTHER_KEYS = ("CPU", "HPU", "MPS", "MTIA", "XLA", "XPU")
_PLUG_IN_KEYS = ("PrivateUse1", "MLU", "NPU", *map(str.upper, PLUGINS))
_REGISTERING = ("Library", "_scoped_library", "fallback", "get_kernel", "impl", "py_impl", "register_kernel")


@python_rule(
    "dispatch-key", targets=RUNTIME_TARGETS, triggers=["CUDA"], nodes=[ast.Constant, ast.Attribute], safety=Safety.SAFE
)
def dispatch_key(node: ast.Constant | ast.Attribute, file: PythonFile) -> Iterator[Finding]:
    """Registers an operator's CUDA kernel under the dispatch key of the backend in use.

    MUSA tensors dispatch to `PrivateUse1`, with no fallback. `AutogradCUDA`, `AutocastCUDA` and their kin are ported
    too, as strings and as members of `DispatchKey`.

    Before:
    ```python
    import torch

    library = torch.library.Library("demo", "IMPL")
    library.impl("scale", scale_on_card, "CUDA")
    library.impl("shift", shift_on_card, "CUDA")
    library.impl("shift", shift_on_host, "CPU")
    ```
    After:
    ```python
    import porter_runtime as prt
    import torch

    library = torch.library.Library("demo", "IMPL")
    library.impl("scale", scale_on_card, prt.dispatch_key("CUDA"))
    library.impl("shift", shift_on_card, prt.dispatch_key("CUDA", besides=["CPU"]))
    library.impl("shift", shift_on_host, "CPU")
    ```

    torch refuses a second kernel for one key, so `besides` lists the keys for which the file registers the same
    operator. An operator that already has a `PrivateUse1` kernel is left alone.
    """
    key = re.fullmatch(f"({'|'.join(DISPATCH_KINDS)})CUDA", _spelling(node, file))
    if not key:
        return

    taker = call_taking(file, node)
    if (taker and in_runtime(file, taker)) or is_static(file, node):
        return
    calls = list(_registrations(node, file))
    # A list of keys is no table of vendors that has to stay: `besides` is_vendor_specific its entries apart.
    if not (all(may_call_runtime(file, call) for call in calls) if calls else may_call_runtime(file, node)):
        return
    message = f"the dispatch key `{key[0]}` is CUDA's alone"
    if not calls:
        if key[1] or isinstance(node, ast.Attribute) or _is_named_a_key(node, file):
            yield file.report(node, message, "where it reaches torch, wrap it in `prt.dispatch_key(...)`")
    elif not any(_has_kernel(file, calls, key[1] + other) for other in _PLUG_IN_KEYS):
        quote = "'" if file.text(node).endswith("'") else '"'
        taken = ", ".join(quote + other + quote for other in _OTHER_KEYS if _has_kernel(file, calls, key[1] + other))
        closing = f", besides=[{taken}])" if taken else ")"
        yield file.fix(node, message, file.wrap(node, f"{file.runtime}.dispatch_key(", closing))


def _spelling(node: ast.AST, file: PythonFile) -> str:
    if isinstance(node, ast.Attribute):
        return node.attr if file.text(node.value).endswith("DispatchKey") else ""
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


def _registrations(node: ast.expr, file: PythonFile) -> Iterator[ast.Call]:
    """The calls that take this value as a dispatch key."""

    for end in arrivals(file, node) if file.uses_framework else ():
        call = call_taking(file, end)
        if call is not None:
            name = identifier(call)
            is_key = getattr(file.parent(end), "arg", "") == "dispatch_key" or name.startswith("_dispatch_")
            if is_key or name in _REGISTERING or name == "DispatchKeySet":
                yield call


def _operator(call: ast.Call, file: PythonFile) -> tuple[str, ...]:
    """What tells one operator's registrations from another's."""
    if getattr(call.func, "attr", "") == "py_impl":
        return (file.text(call.func),)
    names = (argument for argument in call.args[:2] if not re.search("CUDA|CPU|IMPL", _spelling(argument, file)))
    literal = next((name for name in names if _spelling(name, file)), None)
    subject = literal or (call.args[0] if call.args else call.func)
    return (file.text(subject).strip("\"'").rpartition("::")[2],)


def _has_kernel(file: PythonFile, calls: list[ast.Call], key: str) -> bool:
    """Whether the file registers one of these operators under `key` too, outside that vendor's own arm."""

    operators = {_operator(call, file) for call in calls}
    sites = (node for node in file.nodes_with(key) if isinstance(node, ast.expr) and _spelling(node, file) == key)
    others = (call for site in sites for call in _registrations(site, file) if not is_vendor_specific(file, call))
    return any(_operator(call, file) in operators for call in others)


def _is_named_a_key(node: ast.expr, file: PythonFile) -> bool:
    return b"dispatch_key" in file.data[file.lines.start(file.span(node)[0]) : file.span(node)[0]].lower()
